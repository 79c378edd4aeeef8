"""How fast the console catches up, and how soon it shows a key."""

import os
import pty
import re
import select
import statistics
import subprocess
import termios
import time
from contextlib import closing
from typing import Callable

from bench.lab import Lab, Log
from bench.measure import Sample, figure, percentile_99
from bench.suites.idle import cpu_seconds
from support.paths import PROGRAM

TRIALS, MOST_TRIALS, PATIENCE_S = 200, 1000, 60


class Console:
    """On a bare pseudo-terminal, so that no emulator's time is counted."""

    def __init__(self, lab: Lab, *arguments: object) -> None:
        self._terminal, theirs = pty.openpty()
        termios.tcsetwinsize(theirs, (50, 160))
        self.process = subprocess.Popen(
            [str(word) for word in (PROGRAM, *arguments)], stdin=theirs, stdout=theirs,
            env={**lab.rowtap.env, "TERM": "xterm-256color"})
        os.close(theirs)
        self.was_live = False

    def _read(self) -> bytes:
        written = os.read(self._terminal, 1 << 16)
        self.was_live |= b"LIVE" in written
        return written

    def wait_for(self, pattern: str) -> None:
        recent = b""
        while not re.search(pattern.encode(), recent):
            assert select.select([self._terminal], [], [], PATIENCE_S)[0], f"no {pattern}"
            recent = recent[-200:] + self._read()

    def press(self, keys: str) -> None:
        os.write(self._terminal, keys.encode())

    def milliseconds(self, action: Callable[[], object], pattern: str) -> float:
        """From the action to the pattern's appearance in what the console writes."""
        while select.select([self._terminal], [], [], 0.005)[0]:
            self._read()
        began = time.perf_counter()
        action()
        self.wait_for(pattern)
        return 1000 * (time.perf_counter() - began)

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._terminal)


def catch_up(lab: Lab, log: Log) -> Sample:
    began = time.perf_counter()
    with closing(Console(lab, *log.source())) as console:
        console.wait_for(" END ")
        wall = time.perf_counter() - began
        pid = console.process.pid
        with open(f"/proc/{pid}/status") as status:
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        return Sample(wall, cpu_seconds(pid), peak / 1024)


def _open(lab: Lab, log: Log) -> Console:
    return Console(lab, log.server.url, "--from", log.file.name, "--exclude", "*.t1*")


def _first_screen(lab: Lab, log: Log) -> float:
    began = time.perf_counter()
    with closing(_open(lab, log)) as console:
        console.wait_for("Quit")
        return 1000 * (time.perf_counter() - began)


def _press_while_behind(console: Console, keys: list[float], toggles: list[float]) -> None:
    console.wait_for("Quit")
    while True:
        keys.append(console.milliseconds(lambda: console.press("f"), "HITS"))
        toggles.append(console.milliseconds(lambda: console.press(" "), "off"))
        toggles.append(console.milliseconds(lambda: console.press(" "), "hidden by"))
        keys.append(console.milliseconds(lambda: console.press("f"), "Seek"))
        if console.was_live or len(keys) >= MOST_TRIALS:
            return


def respond(lab: Lab) -> None:
    """the console's delays while it catches up on 10,000 tables and fills its scrollback"""
    keys: list[float] = []
    toggles: list[float] = []
    with lab.log("tables", "mysql") as log:
        figure("first screen", statistics.median(_first_screen(lab, log) for _ in range(lab.runs)),
               "ms", below=300)
        while len(keys) < TRIALS:
            with closing(_open(lab, log)) as console:
                _press_while_behind(console, keys, toggles)
    figure("key to screen, 99th percentile", percentile_99(keys), "ms", below=30)
    figure("filter toggle, 99th percentile", percentile_99(toggles), "ms", below=100)


BENCHMARKS = {"console": respond}
