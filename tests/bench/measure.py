"""Times commands, and prints how they compare, as Markdown."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from itertools import chain, repeat
from typing import Callable, Mapping, Optional, Sequence

from support.daemon import spawn


class Table:
    """A Markdown table that is printed a row at a time. A negative width aligns to the right."""

    open: Optional["Table"] = None

    def __init__(self, *columns: tuple[str, int]) -> None:
        self._columns = columns

    def add(self, *cells: str) -> None:
        if Table.open is not self:
            Table.open = self
            print()
            self.add(*(name for name, _ in self._columns))
            self.add(*("-" * width if width > 0 else "-" * (-width - 1) + ":"
                       for _, width in self._columns))
        padded = (cell.ljust(width) if width > 0 else cell.rjust(-width)
                  for cell, (_, width) in zip(chain(cells, repeat("")), self._columns))
        print(f"| {' | '.join(padded)} |", flush=True)


RACES = Table(("", 42), ("seconds", -7), ("k rows/s", -8), ("CPU s", -5), ("peak MB", -7),
              ("ratio", -6), ("target", 22))
FIGURES = Table(("", 56), ("measured", -16), ("target", 18))


@dataclass(frozen=True)
class Sample:
    wall_s: float
    cpu_s: Optional[float] = None
    peak_mb: Optional[float] = None


@dataclass(frozen=True)
class Side:
    """One way to do a job. `target` is how many times the yardstick's speed it should reach."""

    label: str
    run: Callable[[], Sample]
    target: Optional[float] = None
    most_mb: Optional[float] = None


def time_command(command: Sequence[object], env: Optional[Mapping[str, str]] = None) -> Sample:
    """Runs a command with its output thrown away. It must succeed."""
    with tempfile.NamedTemporaryFile("r") as peak, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        # A child of Python inherits Python's peak memory, so the small `time` stands between.
        process = spawn(["time", "-f", "%M", "-o", peak.name, *command],
                        env=env, stdout=subprocess.DEVNULL, stderr=errors)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - began
        errors.seek(0)
        assert process.returncode == 0, f"{command[0]} failed: {errors.read()}"
        return Sample(wall_s, usage.ru_utime + usage.ru_stime, int(peak.read()) / 1024)


def time_call(function: Callable[[], object]) -> Sample:
    began = time.perf_counter()
    function()
    return Sample(time.perf_counter() - began)


def _median(values: list[Optional[float]]) -> Optional[float]:
    known = [value for value in values if value is not None]
    return statistics.median(known) if known else None


def _number(value: Optional[float], digits: int) -> str:
    return "" if value is None else f"{value:,.{digits}f}"


def _verdict(target: str, met: bool) -> str:
    return f"{target} {'met' if met else 'MISSED'}"


def medians(runs: int, sides: Sequence[Side]) -> list[Sample]:
    """Runs the sides in turn, `runs` times over."""
    rounds = [[side.run() for side in sides] for _ in range(runs)]
    return [Sample(statistics.median(sample.wall_s for sample in samples),
                   _median([sample.cpu_s for sample in samples]),
                   _median([sample.peak_mb for sample in samples])) for samples in zip(*rounds)]


def race(title: str, rows: int, runs: int, yardstick: Side, sides: Sequence[Side]) -> None:
    everyone = [yardstick, *sides]
    samples = medians(runs, everyone)
    RACES.add(f"**{title}**")
    for side, sample in zip(everyone, samples):
        ratio = samples[0].wall_s / sample.wall_s
        verdicts = []
        if side.target:
            verdicts.append(_verdict(f"{side.target:.2g}x", ratio >= side.target))
        if side.most_mb and sample.peak_mb:
            verdicts.append(_verdict(f"{side.most_mb:g} MB", sample.peak_mb <= side.most_mb))
        RACES.add(side.label, _number(sample.wall_s, 3), _number(rows / sample.wall_s / 1000, 0),
                  _number(sample.cpu_s, 2), _number(sample.peak_mb, 0),
                  "" if side is yardstick else f"{ratio:.2f}x", ", ".join(verdicts))


def figure(title: str, value: float, unit: str, below: Optional[float] = None) -> None:
    """Prints a measurement that has no yardstick."""
    FIGURES.add(title, f"{value:.1f} {unit}",
                _verdict(f"under {below:g}", value < below) if below else "")


def percentile_99(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[98]


def section(title: str) -> None:
    Table.open = None
    print(f"\n### {title}", flush=True)
