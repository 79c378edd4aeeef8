"""How fast the console catches up, and how soon it shows a key or a commit."""

import itertools
import os
import pty
import re
import select
import subprocess
import termios
import time
from contextlib import closing
from typing import Callable

from bench.lab import Lab, Log
from bench.measure import Sample, Side, figure
from bench.suites.idle import cpu_seconds
from bench.suites.scan import TARGET, dump_alone
from support.database import Database
from support.mysql import MySQL
from support.paths import PROGRAM
from support.writer import BusyWriter

TABLES, TRIALS, PATIENCE_S = 10_000, 100, 120


class Console:
    """On a bare pseudo-terminal, so that no emulator's time is counted."""

    def __init__(self, lab: Lab, *arguments: object) -> None:
        self._terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 160))
        self.process = subprocess.Popen(
            [str(word) for word in (PROGRAM, *arguments)], stdin=theirs, stdout=theirs,
            env={**lab.rowtap.env, "TERM": "xterm-256color"})
        os.close(theirs)

    def wait_for(self, pattern: str) -> None:
        recent = b""
        while not re.search(pattern.encode(), recent):
            assert select.select([self._terminal], [], [], PATIENCE_S)[0], f"no {pattern}"
            recent = recent[-200:] + os.read(self._terminal, 1 << 16)

    def press(self, keys: str) -> None:
        os.write(self._terminal, keys.encode())

    def milliseconds(self, action: Callable[[], object], pattern: str) -> float:
        """From the action to the pattern's appearance in what the console writes."""
        while select.select([self._terminal], [], [], 0.005)[0]:
            os.read(self._terminal, 1 << 16)
        began = time.perf_counter()
        action()
        self.wait_for(pattern)
        return 1000 * (time.perf_counter() - began)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._terminal)


def worst_but_one(times: list[float]) -> float:
    return sorted(times)[-2]


def catch_up(lab: Lab) -> None:
    """the console reading a whole log, against the dump alone"""
    def read(log: Log) -> Sample:
        began = time.perf_counter()
        with closing(Console(lab, *log.source())) as console:
            console.wait_for(" END ")
            wall = time.perf_counter() - began
            pid = console.process.pid
            with open(f"/proc/{pid}/status") as status:
                peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
            return Sample(wall, cpu_seconds(pid), peak / 1024)

    for log in lab.logs():
        lab.race(log, dump_alone(log), Side("console", lambda: read(log), target=TARGET))


def fill_tables(database: Database, count: int) -> None:
    database.sql("CREATE TABLE seed (id INT PRIMARY KEY, note VARCHAR(100)) ENGINE=MEMORY")
    database.many("INSERT INTO seed VALUES (%s, %s)", [(n, "x" * 80) for n in range(200)])
    for number in range(count):
        database.sql(f"CREATE TABLE t{number} ENGINE=BLACKHOLE SELECT * FROM seed")


def time_keys(console: Console) -> None:
    keys, toggles = [], []
    for _ in range(TRIALS // 2):
        keys.append(console.milliseconds(lambda: console.press("f"), "HITS"))
        toggles.append(console.milliseconds(lambda: console.press(" "), "off"))
        toggles.append(console.milliseconds(lambda: console.press(" "), "hidden by"))
        keys.append(console.milliseconds(lambda: console.press("f"), "Seek"))
    figure("key to screen, 99th percentile", worst_but_one(keys), "ms", below=30)
    figure("filter toggle, 99th percentile", worst_but_one(toggles), "ms", below=100)


def time_commits(lab: Lab, database: Database) -> None:
    database.sql("CREATE TABLE probe (id INT PRIMARY KEY, word TEXT)")
    numbers = itertools.count()

    def time_one(console: Console) -> float:
        number = next(numbers)
        letter = "JKQWXZ"[number % 6]  # no two neighbours share one, so that all of it is redrawn
        insert = f"INSERT INTO probe VALUES ({number}, '{letter}{letter.lower()}{letter}')"
        return console.milliseconds(lambda: database.sql(insert), f"{letter}{letter.lower()}")

    with closing(Console(lab, database.url, "--include", "*.probe")) as console:
        console.wait_for("LIVE")
        with BusyWriter(database, pause_s=0):
            times = [time_one(console) for _ in range(TRIALS)]
    figure("commit to screen, 99th percentile", worst_but_one(times), "ms", below=100)


def respond(lab: Lab) -> None:
    """the console's delays, with 10,000 tables and a full scrollback"""
    database = Database(lab.enter_context(MySQL()), "many")
    fill_tables(database, int(TABLES * lab.scale))
    began = time.perf_counter()
    with closing(Console(lab, database.url, "--from", database.start,
                         "--exclude", "*.t1*")) as console:
        console.wait_for("Quit")
        figure("first screen", 1000 * (time.perf_counter() - began), "ms", below=300)
        time_keys(console)
    time_commits(lab, database)


BENCHMARKS = {"console-catch-up": catch_up, "console-respond": respond}
