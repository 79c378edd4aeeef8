"""How time and memory follow the size of the input, from the smallest to ten times as much."""

import json
import shutil
from typing import Any

from bench.lab import DATABASE, Lab, Log
from bench.measure import Sample, Side, figure, medians
from support.database import Database
from support.mysql import MySQL

TENFOLD = {"the log": ("bulk", "mysql-full"), "one transaction": ("one-transaction", "mysql-full"),
           "the tables": ("tables", "mysql")}
MORE_MEMORY_MB = 8
SMALL_RUNS = 5


def _without_history(lab: Lab, *arguments: object) -> Side:
    def run() -> Sample:
        shutil.rmtree(lab.rowtap.state, ignore_errors=True)
        return lab.time(*arguments)

    return Side("", run)


def _time_tail(lab: Lab, workload: str, profile: str, scale: float) -> Sample:
    with lab.log(workload, profile, scale=scale) as log:
        return medians(lab.runs, [_without_history(lab, "tail", *log.source())])[0]


def tenfold(lab: Lab) -> None:
    """tail on ten times the input"""
    for what, (workload, profile) in TENFOLD.items():
        small, large = (_time_tail(lab, workload, profile, scale) for scale in (0.1, 1))
        assert small.peak_mb and large.peak_mb
        figure(f"ten times {what}: {small.wall_s:.2f} s to {large.wall_s:.2f} s",
               large.wall_s / small.wall_s, "times", below=10)
        figure(f"ten times {what}: growth from {small.peak_mb:.0f} MB",
               large.peak_mb - small.peak_mb, "MB",
               below=None if workload == "tables" else MORE_MEMORY_MB)


def _bytes_sent(server: MySQL) -> int:
    return int(server.sql("SHOW GLOBAL STATUS LIKE 'Bytes_sent'")[0][1])


def _last_change(lab: Lab, log: Log, index: int) -> Any:
    files = log.files
    return json.loads(lab.rowtap("tail", log.server.url, "--from", files[index].name,
                                 "--until", files[index + 1].name).raw.splitlines()[-1])


def seek(lab: Lab) -> None:
    """seeking to a time at the end of a binlog file"""
    file_bytes = int(16_000_000 * lab.scale)
    with lab.log("bulk", "mysql-full", f"--max-binlog-size={file_bytes}") as log:
        moment = _last_change(lab, log, len(log.files) // 2)["time"]
        before = _bytes_sent(log.server)
        sample, = medians(lab.runs, [lab.side("", "tail", log.server.url, "--from", moment,
                                              "--until", moment)])
        sent = (_bytes_sent(log.server) - before) / lab.runs
        figure(f"seek among {len(log.files)} files of {file_bytes / 1e6:.0f} MB",
               1000 * sample.wall_s, "ms")
        figure("sent by the server, with what it sent ahead", sent / file_bytes, "files")


def start_up(lab: Lab) -> None:
    """each command on a log of one change, from MySQL as it comes"""
    database = Database(lab.enter_context(MySQL()), DATABASE)
    database.sql("CREATE TABLE t (id INT PRIMARY KEY, note TEXT)")
    file = database.server.rotate()
    database.sql("INSERT INTO t VALUES (1, 'one')")
    source = [database.url, "--from", file.name, "--until", "now"]
    mirror = [database.url, "--to", lab.mongodb.url]
    commands: dict[str, list[object]] = {
        "--version": ["--version"],
        "tail, from the file": ["tail", file],
        **{name: [name, *source] for name in ("tail", "top", "undo")},
        "check": ["check", database.url],
        "forward to files": ["forward", *source, "--to", f"file://{lab.folder}/out"],
        "forward to MongoDB": ["forward", *mirror, "--until", "now", "--adopt"],
        "verify": ["verify", *mirror],
    }
    for label, arguments in commands.items():
        figure(label, 1000 * medians(SMALL_RUNS, [_without_history(lab, *arguments)])[0].wall_s,
               "ms")


BENCHMARKS = {"tenfold": tenfold, "seek": seek, "start-up": start_up}
