"""Measures rowtap against yardsticks. The sides run in turn, and medians are compared."""

import argparse
import importlib
import pkgutil
import sys
from typing import Callable

from bench import measure, suites
from bench.lab import Lab
from bench.workloads import WORKLOADS
from support.install import Unavailable
from support.lifetime import exit_on_signals

Benchmark = Callable[[Lab], None]


def find_benchmarks() -> dict[str, Benchmark]:
    modules = (importlib.import_module(f"{suites.__name__}.{found.name}")
               for found in pkgutil.iter_modules(suites.__path__))
    return {name: run for module in modules for name, run in module.BENCHMARKS.items()}


def main() -> None:
    benchmarks = find_benchmarks()
    listing = "\n".join(f"  {name:<16}{run.__doc__}" for name, run in benchmarks.items())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__,
                                     epilog=f"benchmarks:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="default: all but soak")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="default: all")
    parser.add_argument("--scale", type=float, default=1, help="size of the workloads (1)")
    parser.add_argument("--runs", type=int, default=5, help="measured runs of each side (5)")
    options = parser.parse_intermixed_args()
    for name in set(options.names) - set(benchmarks):
        parser.error(f"there is no benchmark named {name}; these exist:\n{listing}")
    if options.scale <= 0 or options.runs < 1:
        parser.error("--scale and --runs must be above zero")
    exit_on_signals()
    for name in options.names or [name for name in benchmarks if name != "soak"]:
        print(f"\n== {name}: {benchmarks[name].__doc__}\n{measure.HEADING}", flush=True)
        with Lab(options.scale, options.runs, options.workload or list(WORKLOADS)) as lab:
            benchmarks[name](lab)


if __name__ == "__main__":
    try:
        main()
    except Unavailable as missing:
        sys.exit(str(missing))
