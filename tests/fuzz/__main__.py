"""Fuzzes one target, or each in turn. What it learns is kept in build-asan/corpus for next time."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from fuzz.targets import BUILD, ENVIRONMENT, TARGETS


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("name", nargs="?", default="all", choices=["all", *TARGETS],
                        metavar="NAME", help=", ".join(["all", *TARGETS]))
    parser.add_argument("seconds", nargs="?", type=int, default=600, metavar="SECONDS",
                        help="for each target (default 600)")
    arguments = parser.parse_args()
    for name in TARGETS if arguments.name == "all" else [arguments.name]:
        corpus = BUILD / "corpus" / name
        corpus.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory() as scratch:
            command = TARGETS[name].command(
                Path(scratch), f"-max_total_time={arguments.seconds}", "-timeout=60", corpus)
            if subprocess.run(command, env=ENVIRONMENT).returncode:
                print(f"To run that input again: {command[0]} {command[1]} FILE", file=sys.stderr)
                return 1
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
