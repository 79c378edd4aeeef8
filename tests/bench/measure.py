"""Times commands, and prints how they compare."""

import os
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from typing import Callable, Mapping, Optional, Sequence

from support.daemon import spawn

ROW = "{:<34}{:>9}{:>10}{:>9}{:>9}{:>9}  {}"
HEADING = ROW.format("", "seconds", "k rows/s", "CPU s", "peak MB", "ratio", "target")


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


def race(title: str, rows: int, runs: int, yardstick: Side, sides: Sequence[Side]) -> None:
    """Runs all sides in turn, once to warm up and then `runs` times, and prints the medians."""
    everyone = [yardstick, *sides]
    rounds = [[side.run() for side in everyone] for _ in range(runs + 1)][1:]
    yardstick_s = statistics.median(samples[0].wall_s for samples in rounds)
    print(title)
    for side, samples in zip(everyone, zip(*rounds)):
        wall_s = statistics.median(sample.wall_s for sample in samples)
        peak_mb = _median([sample.peak_mb for sample in samples])
        ratio = yardstick_s / wall_s
        verdicts = []
        if side.target:
            verdicts.append(_verdict(f"{side.target:.2g}x", ratio >= side.target))
        if side.most_mb and peak_mb:
            verdicts.append(_verdict(f"{side.most_mb:g} MB", peak_mb <= side.most_mb))
        print(ROW.format(f"  {side.label}", _number(wall_s, 3), _number(rows / wall_s / 1000, 0),
                         _number(_median([sample.cpu_s for sample in samples]), 2),
                         _number(peak_mb, 0), "" if side is yardstick else f"{ratio:.2f}x",
                         ", ".join(verdicts)).rstrip(), flush=True)


def figure(title: str, value: float, unit: str, below: float) -> None:
    """Prints a measurement that has a limit and no yardstick."""
    print(f"{title}: {value:.2f} {unit}; {_verdict(f'under {below:g}', value < below)}", flush=True)
