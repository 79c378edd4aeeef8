"""What a benchmark works with: servers that hold the workloads' logs, and the program."""

import hashlib
import json
import os
import sys
import tempfile
from contextlib import ExitStack, closing, contextmanager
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
    """A workload's changes and nothing else, from `file` to the end of the server's binlog."""

    workload: str
    server: MySQL
    file: Path
    changes: int

    @property
    def files(self) -> list[Path]:
        return [file for file in self.server.binlog_files() if file >= self.file]

    @property
    def title(self) -> str:
        size = sum(file.stat().st_size for file in self.files)
        return f"{self.workload}: {self.changes:,} changes, {size / 1e6:.0f} MB"

    def source(self, tls: bool = False) -> list[object]:
        """The arguments that make rowtap read this log from the server."""
        return [self.server.url, f"--ssl-mode={'REQUIRED' if tls else 'DISABLED'}",
                "--from", self.file.name, "--until", "now"]


def _record(name: str, server: MySQL, scale: float, contents: Path) -> None:
    print(f"Writing the {name} workload on {server.name}, to keep in {contents.parent}",
          file=sys.stderr)
    workload = {**workloads.WORKLOADS, **workloads.SPECIAL}[name]
    with server:
        with Database(server, DATABASE) as database:
            workload.prepare(database, scale)
            file = server.rotate()
            changes = workload.run(database, scale)
        (contents / "log.json").write_text(json.dumps({"file": file.name, "changes": changes}))
        server.save(contents)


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

    @contextmanager
    def log(self, name: str, profile: str = "mysql-full", *options: str,
            scale: float = 1) -> Iterator[Log]:
        """A workload's log, written under these server options, at a share of the lab's scale."""
        scale *= self.scale
        recipe = hashlib.sha256(Path(workloads.__file__).read_bytes()).hexdigest()[:8]
        contents = install.cached(
            CACHE / "bench" / f"{name}-{profile}{''.join(options)}-{scale:g}-{recipe}",
            lambda folder: _record(name, MySQL(profile, *ROOMY, *options), scale, folder))
        facts = json.loads((contents / "log.json").read_text())
        with MySQL(profile, *ROOMY, contents=contents) as server:
            # Or the kernel would write out the copy of the server's files during a measurement.
            os.sync()
            yield Log(name, server, server.binlogs / facts["file"], facts["changes"])

    def logs(self, profile: str = "mysql-full", *options: str, scale: float = 1) -> Iterator[Log]:
        """Each chosen workload's log in turn, on a server that runs until the next is asked for."""
        for name in self.workloads:
            with self.log(name, profile, *options, scale=scale) as log:
                yield log

    def time(self, *arguments: object) -> Sample:
        return measure.time_command([PROGRAM, *arguments], self.rowtap.env)

    def side(self, label: str, *arguments: object, **limits: float) -> Side:
        """rowtap with these arguments, as one side of a race."""
        return Side(label, lambda: self.time(*arguments), **limits)

    def race(self, log: Log, yardstick: Side, *sides: Side) -> None:
        measure.race(log.title, log.changes, self.runs, yardstick, sides)
