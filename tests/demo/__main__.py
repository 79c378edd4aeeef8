"""Opens the console on a busy shop. Quitting removes the servers and all their data."""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Optional

from demo.traffic import Traffic
from support import install
from support.database import Database
from support.flavours import Flavour
from support.lifetime import exit_on_signals
from support.mongodb import MongoDB
from support.mysql import MySQL
from support.paths import PROGRAM, ROOT

NO_MONGODB = "To forward to MongoDB, put mongod or micromamba on PATH"


def find_program(name: str, conda_name: str) -> Optional[Path]:
    """From PATH, or else from conda-forge. MariaDB under MySQL's name does not count."""
    found = shutil.which(name)
    if found and "maria" not in Path(found).resolve().name:
        return Path(found).resolve()
    try:
        return install.prefix(conda_name) / "bin" / name
    except install.Unavailable:
        return None


def find_mysql() -> Flavour:
    daemon = find_program("mysqld", "mysql-8.4")
    if daemon:
        return Flavour.at(daemon)
    if not shutil.which("mariadbd", path="/usr/sbin"):
        subprocess.run([ROOT / "dev", "install", "mariadb"], check=True)
    return Flavour.named("mariadb")


def run_console(mysql: MySQL, mongodb: Optional[MongoDB], arguments: list[str]) -> int:
    environment = {**os.environ, "XDG_STATE_HOME": str(mysql.folder / "state")}
    hint = f"Try p, Enter, f, :seek -30s. {NO_MONGODB}"
    if mongodb:
        environment["ROWTAP_TO"] = mongodb.url
        hint = f"Try p, Enter, f, :seek -30s, and :forward {mongodb.url}"
    # Ctrl-C is the console's to answer. Unlike SIG_IGN, a handler is not inherited.
    signal.signal(signal.SIGINT, lambda *_: None)
    with subprocess.Popen([str(PROGRAM), mysql.url, "--hint", hint, *arguments],
                          env=environment) as console:
        try:
            console.wait()
        finally:
            console.terminate()
    return console.returncode


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev demo", description=__doc__, allow_abbrev=False,
                                     epilog="Any other option goes to the console.")
    parser.add_argument("--rate", type=float, default=60, help="transactions a second (60)")
    parser.add_argument("--no-console", action="store_true",
                        help="print the URLs and keep the shop busy until Ctrl-C")
    options, console_arguments = parser.parse_known_args()
    if not options.no_console and not (sys.stdin.isatty() and sys.stdout.isatty()):
        parser.error("the console needs a terminal; --no-console runs the shop without it")
    exit_on_signals()
    flavour, mongod = find_mysql(), find_program("mongod", "mongodb")
    print("Starting throw-away servers on 127.0.0.1", file=sys.stderr)
    with ExitStack() as stack:
        mysql = stack.enter_context(MySQL(flavour=flavour))
        mongodb = stack.enter_context(MongoDB(program=mongod)) if mongod else None
        stack.enter_context(Traffic(Database(mysql, "shop"), options.rate))
        print(f"  {'MariaDB' if mysql.is_mariadb else 'MySQL  '}  {mysql.url}\n"
              f"  MongoDB  {mongodb.url if mongodb else f'none. {NO_MONGODB}.'}", flush=True)
        if options.no_console:
            signal.pause()
        status = run_console(mysql, mongodb, console_arguments)
    return status


if __name__ == "__main__":
    sys.exit(main())
