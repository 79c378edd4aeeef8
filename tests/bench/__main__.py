"""Measures rowtap against yardsticks. The sides run in turn, and medians are compared."""

import argparse
import importlib
import pkgutil
import sys
import time
import traceback
from typing import Callable

from bench import measure, suites
from bench.lab import Lab
from bench.workloads import WORKLOADS
from support.install import Unavailable
from support.lifetime import exit_on_signals

Benchmark = Callable[[Lab], None]
FIRST = ["tail", "tail-stock", "tail-mariadb", "tail-special", "scan"]


def find_benchmarks(listed_in: str) -> dict[str, Benchmark]:
    modules = (importlib.import_module(f"{suites.__name__}.{found.name}")
               for found in pkgutil.iter_modules(suites.__path__))
    found = {name: run for module in modules
             for name, run in getattr(module, listed_in, {}).items()}
    return {**{name: found[name] for name in FIRST if name in found}, **found}


def succeeds(name: str, benchmark: Benchmark, options: argparse.Namespace) -> bool:
    measure.section(f"`{name}`: {benchmark.__doc__}")
    began = time.monotonic()
    try:
        with Lab(options.scale, options.runs, options.workload or list(WORKLOADS)) as lab:
            benchmark(lab)
    except Exception as failure:
        print(f"\n{name} FAILED", flush=True)
        print(failure if isinstance(failure, Unavailable) else traceback.format_exc(),
              file=sys.stderr)
        return False
    print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    return True


def main() -> None:
    usual = find_benchmarks("BENCHMARKS")
    benchmarks = {**usual, **find_benchmarks("ON_REQUEST")}
    listing = "\n".join(f"  {name:<16}{run.__doc__}" for name, run in benchmarks.items())
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__,
                                     epilog=f"benchmarks:\n{listing}",
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: {', '.join(usual)}")
    parser.add_argument("--workload", action="append", choices=WORKLOADS, help="default: all")
    parser.add_argument("--scale", type=float, default=1, help="size of the workloads (1)")
    parser.add_argument("--runs", type=int, default=3, help="runs of each side (3)")
    options = parser.parse_intermixed_args()
    for name in set(options.names) - set(benchmarks):
        parser.error(f"there is no benchmark named {name}; these exist:\n{listing}")
    if options.scale <= 0 or options.runs < 1:
        parser.error("--scale and --runs must be above zero")
    exit_on_signals()
    failed = [name for name in options.names or usual
              if not succeeds(name, benchmarks[name], options)]
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
