"""Starts throw-away servers, prints how to reach them, and removes them at Ctrl-C."""

import argparse
import signal
import sys
from contextlib import ExitStack

from support.install import Unavailable
from support.lifetime import exit_on_signals
from support.mongodb import MongoDB
from support.mysql import PROFILES, MySQL


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev servers", description=__doc__, allow_abbrev=False,
                                     epilog="Any other --option=value goes to mysqld.")
    parser.add_argument("names", nargs="+", choices=[*PROFILES, "mongodb"], metavar="NAME",
                        help=", ".join([*PROFILES, "mongodb"]))
    arguments, options = parser.parse_known_args()
    exit_on_signals()
    with ExitStack() as stack:
        for name in arguments.names:
            if name == "mongodb":
                print(f"{name}\n  url      {stack.enter_context(MongoDB()).url}")
                continue
            server = stack.enter_context(MySQL(name, *options))
            print(f"{name}\n  url      {server.url}\n  binlogs  {server.binlogs}\n"
                  f"  client   {server.tool('mysql')} --no-defaults -uroot -S {server.socket}"
                  " --default-character-set=utf8mb4")
        print("Ready. Ctrl-C removes the servers.", flush=True)
        signal.pause()


if __name__ == "__main__":
    try:
        main()
    except Unavailable as missing:
        sys.exit(str(missing))
