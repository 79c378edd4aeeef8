"""Where the sources, the program and the cached servers are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rowtap"
PROGRAM = Path(os.environ.get("ROWTAP") or ROOT / "build" / "rowtap").absolute()
ORACLE_PROGRAM = ROOT / "build-oracle" / "rowtap"
