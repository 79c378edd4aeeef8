"""How soon a commit shows, while sysbench commits 2,000 transactions a second."""

import subprocess
import time
from contextlib import closing, contextmanager
from typing import Callable, Iterator

from bench.lab import DATABASE, Lab
from bench.measure import figure, percentile_99
from bench.suites.console import Console
from bench.workloads import sysbench
from support.daemon import spawn
from support.database import Database
from support.mysql import MySQL
from support.waiting import PATIENCE_S

RATE, TRIALS, LIMIT_MS = 2000, 200, 100
POLL_S = 0.002


@contextmanager
def _busy(database: Database) -> Iterator[None]:
    def count() -> int:
        return int(database.value("SELECT COUNT(*) FROM sbtest1"))

    before, began = count(), time.perf_counter()
    load = spawn(sysbench(database, "oltp_insert", f"--rate={RATE}", "--threads=4", "--time=0",
                          "run"),
                 stdout=subprocess.DEVNULL)
    try:
        yield
    finally:
        load.kill()
        load.wait()
    figure("the load meanwhile", (count() - before) / (time.perf_counter() - began), "commits/s")


def _report(title: str, time_one: Callable[[int], float]) -> None:
    times = sorted(map(time_one, range(TRIALS)))
    figure(f"{title}, median", times[TRIALS // 2], "ms")
    figure(f"{title}, 99th percentile", percentile_99(times), "ms", below=LIMIT_MS)


def _to_screen(lab: Lab, database: Database) -> None:
    def time_one(number: int) -> float:
        letter = "JKQWXZ"[number % 6]  # no two neighbours share one, so that all of it is redrawn
        insert = f"INSERT INTO probe (word) VALUES ('{letter}{letter.lower()}{letter}')"
        return console.milliseconds(lambda: database.sql(insert), f"{letter}{letter.lower()}")

    with closing(Console(lab, database.url, "--include", "*.probe")) as console:
        console.wait_for("LIVE")
        with _busy(database):
            _report("commit to screen", time_one)


def _to_mongodb(lab: Lab, database: Database) -> None:
    def time_one(_number: int) -> float:
        began = time.perf_counter()
        key = database.value("INSERT INTO probe (word) VALUES ('x'); SELECT LAST_INSERT_ID()")
        while not lab.mongodb.client[DATABASE].probe.find_one(key):
            assert time.perf_counter() - began < PATIENCE_S, f"no row arrived: {forward.err}"
            time.sleep(POLL_S)
        return 1000 * (time.perf_counter() - began)

    forward = lab.rowtap.start("forward", database.url, "--to", lab.mongodb.url)
    time_one(0)  # waits for the first copy
    with _busy(database):
        _report("commit to MongoDB", time_one)


def latency(lab: Lab) -> None:
    """from a commit to the screen and to MongoDB, at 2,000 transactions a second"""
    database = Database(lab.enter_context(MySQL()), DATABASE)
    database.sql("CREATE TABLE probe (id SERIAL PRIMARY KEY, word TEXT)")
    subprocess.run(sysbench(database, "oltp_insert", "--table-size=0", "prepare"), check=True,
                   stdout=subprocess.DEVNULL)
    _to_screen(lab, database)
    _to_mongodb(lab, database)


BENCHMARKS = {"latency": latency}
