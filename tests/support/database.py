"""A database that one test has to itself."""

import itertools
from typing import Iterable, Union

from support.mysql import MySQL, Session, quote_name
from support.oracle import select_rows
from support.replay import Replay
from support.values import Change, Row, assert_same_rows

_numbers = itertools.count(1)


class Database(Session):
    """A new, empty database and a session in it. `start` is the position just after CREATE."""

    def __init__(self, server: MySQL, name: str = "") -> None:
        self.server = server
        self.name = name or f"t{next(_numbers):04}"
        self.url = server.url
        server.sql(f"CREATE DATABASE {quote_name(self.name)}")
        self.start = server.position()
        super().__init__(server.socket, self.name)

    def reconnect(self) -> None:
        """Opens the session anew: after a restart, or to pick up changed globals."""
        self.close()
        super().__init__(self.server.socket, self.name)

    def connect(self) -> Session:
        return self.server.connect(self.name)

    def script(self, script: Union[str, bytes]) -> None:
        self.server.script(script, self.name)

    def position(self) -> str:
        return self.server.position()

    def tables(self) -> list[str]:
        return [name for name, kind in self.sql("SHOW FULL TABLES") if kind != "VIEW"]

    def rows(self, table: str, json_as_text: bool = False) -> list[Row]:
        return select_rows(self.server, self.name, table, json_as_text)

    def assert_replays(self, changes: Iterable[Change], *tables: str, strict: bool = True) -> None:
        """Checks that the changes, applied to empty tables, give what SELECT gives."""
        replay = Replay(changes, strict)
        names = tables or self.tables()
        assert names, "there is no table to compare"
        for table in names:
            assert_same_rows(replay.rows(self.name, table), self.rows(table), table)

    def drop(self) -> None:
        self.close()
        if self.server.running:
            self.server.sql(f"SET lock_wait_timeout=60, foreign_key_checks=0;"
                            f"DROP DATABASE IF EXISTS {quote_name(self.name)}")
