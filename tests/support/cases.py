"""The SQL scripts of tests/cases: inputs of the kinds that break binlog readers."""

import re
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Iterator

from support.database import Database
from support.paths import ROOT

FOLDER = ROOT / "tests" / "cases"


@dataclass(frozen=True)
class Case:
    name: str
    what: str
    servers: list[str]
    settings: dict[str, object]
    sql: str

    @contextmanager
    def loaded(self, database: Database) -> Iterator[None]:
        """Runs the script, and keeps the globals that it needs set for the with-block."""
        with database.server.globals(**self.settings):
            database.script(self.sql)
            yield

    def run(self, database: Database) -> None:
        with self.loaded(database):
            pass


def load_case(name: str) -> Case:
    sql = (FOLDER / f"{name}.sql").read_text(encoding="utf-8")
    header = dict(re.findall(r"^-- (what|servers|globals): (.*)$", sql, re.MULTILINE))
    settings: dict[str, object] = {
        variable: int(value) if value.isdigit() else value
        for variable, value in re.findall(r"(\w+)=(\S+)", header.get("globals", ""))}
    servers = header["servers"].split()
    # GTIDs leave their mark on a server's log, so these cases get the server that has them on.
    if settings.pop("gtid_mode", None):
        settings.pop("enforce_gtid_consistency", None)
        servers = ["mysql-gtid" if server == "mysql" else server for server in servers]
    return Case(name, header["what"], servers, settings, sql)


def case_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.sql"))
