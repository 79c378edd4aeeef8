"""Judges a ClickHouse mirror: what FINAL prints of its live rows, against MySQL's SELECT."""

import base64
import re
from collections import Counter
from decimal import Decimal
from typing import Any, Hashable, Iterable, Optional
from urllib.parse import unquote

from support.clickhouse import Cell, ClickHouse, ClickHouseError, quote
from support.database import Database
from support.mysql import quote_name
from support.runner import Process, Result, Rowtap
from support.values import float32, parse_json

OWN_COLUMNS = {"_sign", "_version", "_source", "_stored", "_row", "_copy"}
BYTES = re.compile("binary|blob|geom|point|linestring|polygon")
NUMBERS = re.compile("(tiny|small|medium|big)?int|decimal|year|bit")


def _form(kind: str, text: Cell) -> Hashable:
    """Numbers compare by value, since ClickHouse prints 2.50 as 2.5. All else is as printed."""
    if text is None or (kind == "vector" and text == b"[]"):
        return None
    if kind == "vector":
        return tuple(map(float32, parse_json(text)))
    if kind in ("float", "double"):
        return (float32(float(text)) if kind == "float" else float(text)).hex()
    return Decimal(text.decode()) if NUMBERS.fullmatch(kind) else text


def _printed(kind: str, value: Any) -> Cell:
    if value is None:
        return None
    return base64.b64decode(value) if BYTES.search(kind) else str(value).encode()


def _find(names: Iterable[str], name: str) -> Optional[str]:
    """A long name is cut, and ends in a hash."""
    return next((found for found in names if unquote(found) == name
                 or (found.find("%~") > 0 and name.startswith(found.partition("%~")[0]))), None)


def _database(clickhouse: ClickHouse, name: str) -> str:
    names = [str(found) for found, in clickhouse.sql("SHOW DATABASES")]
    return _find(set(names) - {"rowtap", "system"}, name) or "none"


def differences(clickhouse: ClickHouse, db: Database, table: str, to: str = "") -> list[str]:
    """`to` is "database.table", for a table that is merged into that."""
    database_name, table_name = to.split(".") if to else (db.name, table)
    database = _database(clickhouse, database_name)
    stored = _find(clickhouse.tables(database), table_name)
    if not stored:
        return [f"{table}: not in ClickHouse"]
    kinds = {name: re.split(rb"[( ]", declared if isinstance(declared, bytes)
                            else declared.encode())[0].decode()
             for name, declared, *_ in db.sql(f"SHOW COLUMNS FROM {quote_name(table)}")}
    present = set(clickhouse.columns(database, stored)) - OWN_COLUMNS
    columns = [_find(present, name) or "" for name in kinds]
    if not all(columns) or (len(present) > len(columns) and not to):
        return [f"{table}: has the columns {sorted(present)}, and MySQL has {list(kinds)}"]
    source = f" AND _source = '{db.name}.{table}'" if to else ""
    got = Counter(tuple(map(_form, kinds.values(), row)) for row in clickhouse.cells(
        f"SELECT {', '.join(map(quote, columns))} FROM {quote(database)}.{quote(stored)} FINAL "
        f"WHERE _sign = 1{source}"))
    wanted = Counter(tuple(_form(kind, _printed(kind, row[name])) for name, kind in kinds.items())
                     for row in db.rows(table, json_as_text=True))
    return [f"{table}: {label} {times} x {row!r:.1500}"
            for label, surplus in (("missing   ", wanted - got), ("unexpected", got - wanted))
            for row, times in surplus.most_common(3)]


def all_differences(clickhouse: ClickHouse, db: Database) -> list[str]:
    """A table that only ClickHouse has is one too."""
    names = db.tables()
    assert names, "there is no table to compare"
    try:
        stored = clickhouse.tables(_database(clickhouse, db.name))
        return [*(line for table in names for line in differences(clickhouse, db, table)),
                *(f"{table}: not in MySQL" for table in stored
                  if not any(_find([table], name) for name in names))]
    except ClickHouseError as error:
        return [str(error)]  # it may have been replaced while it was being read


class Mirror:
    """Runs the commands that keep one database's mirror, always with the same rules."""

    def __init__(self, rowtap: Rowtap, db: Database, clickhouse: ClickHouse,
                 *rules: object) -> None:
        self.rowtap, self.db, self.clickhouse = rowtap, db, clickhouse
        self.rules = list(rules) if "--include" in rules else ["--include", db.name, *rules]
        self.to = clickhouse.url

    def words(self, command: str, *more: object) -> list[object]:
        return [command, self.db.url, *self.rules, "--to", self.to, *more]

    def catch_up(self, *more: object, **options: Any) -> Result:
        return self.rowtap(*self.words("forward", "--until", "now", *more), **options)

    def follow(self, *more: object) -> Process:
        return self.rowtap.start(*self.words("forward", *more))

    def verify(self, *more: object, **options: Any) -> Result:
        return self.rowtap(*self.words("verify", *more), **options)

    def wait_until_equal(self, process: Process) -> None:
        process.wait_until(lambda: not all_differences(self.clickhouse, self.db),
                           "the mirror to equal MySQL")

    def assert_equal(self) -> None:
        """By this file's comparison, and by rowtap's."""
        found = all_differences(self.clickhouse, self.db)
        assert not found, "\n".join(found)
        assert self.verify().out == ""

    def rows(self, table: str, columns: str = "*") -> list[tuple[Optional[str], ...]]:
        return sorted(self.clickhouse.sql(
            f"SELECT {columns} FROM {self.db.name}.{table} FINAL WHERE _sign = 1"), key=str)

    def types(self, table: str) -> dict[str, str]:
        return self.clickhouse.columns(self.db.name, table)
