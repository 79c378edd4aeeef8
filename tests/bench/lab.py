"""What a benchmark works with: servers that hold the workloads' logs, and the program."""

import hashlib
import json
import sys
import tempfile
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Iterator

from bench import measure, workloads
from bench.measure import Sample, Side
from support import install
from support.database import Database
from support.mongodb import MongoDB
from support.mysql import MySQL
from support.paths import CACHE, PROGRAM
from support.runner import Rowtap

DATABASE = "bench"
ROOMY = ["--innodb-buffer-pool-size=512M"]


@dataclass(frozen=True)
class Log:
    """One binlog file that holds a workload's changes and nothing else, and its server."""

    workload: str
    server: MySQL
    file: Path
    changes: int

    @property
    def title(self) -> str:
        return (f"{self.workload} on {self.server.name}: {self.changes:,} changes, "
                f"{self.file.stat().st_size / 1e6:.0f} MB")

    def source(self, tls: bool = False) -> list[object]:
        """The arguments that make rowtap read this log from the server."""
        return [self.server.url, f"--ssl-mode={'REQUIRED' if tls else 'DISABLED'}",
                "--from", self.file.name, "--until", "now"]


class Lab(ExitStack):
    """Lasts for one benchmark, and then removes all that was started for it."""

    def __init__(self, scale: float, runs: int, workload_names: list[str]) -> None:
        super().__init__()
        self.scale = scale
        self.runs = runs
        self.workloads = workload_names
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="rowtap-bench-")))
        self.rowtap = self.enter_context(closing(Rowtap(PROGRAM, self.folder)))

    @cached_property
    def mongodb(self) -> MongoDB:
        return self.enter_context(MongoDB())

    def logs(self, profile: str = "mysql-full") -> Iterator[Log]:
        """Each chosen workload's log in turn, on a server that runs until the next is asked for."""
        recipe = hashlib.sha256(Path(workloads.__file__).read_bytes()).hexdigest()[:8]
        for name in self.workloads:
            contents = install.cached(CACHE / "bench" / f"{name}-{profile}-{self.scale:g}-{recipe}",
                                      lambda folder: self._record(name, profile, folder))
            facts = json.loads((contents / "log.json").read_text())
            with MySQL(profile, *ROOMY, contents=contents) as server:
                yield Log(name, server, server.binlogs / facts["file"], facts["changes"])

    def time(self, *arguments: object) -> Sample:
        return measure.time_command([PROGRAM, *arguments], self.rowtap.env)

    def side(self, label: str, *arguments: object, **limits: float) -> Side:
        """rowtap with these arguments, as one side of a race."""
        return Side(label, lambda: self.time(*arguments), **limits)

    def race(self, log: Log, yardstick: Side, *sides: Side) -> None:
        measure.race(log.title, log.changes, self.runs, yardstick, sides)

    def _record(self, name: str, profile: str, contents: Path) -> None:
        print(f"Writing the {name} workload on {profile}, to keep in {contents.parent}",
              file=sys.stderr)
        workload = workloads.WORKLOADS[name]
        with MySQL(profile, *ROOMY) as server:
            with Database(server, DATABASE) as database:
                workload.prepare(database, self.scale)
                file = server.rotate()
                changes = workload.run(database, self.scale)
            assert file == server.binlog_files()[-1], "at this scale the log outgrows one file"
            (contents / "log.json").write_text(json.dumps({"file": file.name, "changes": changes}))
            server.save(contents)
