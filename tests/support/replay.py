"""Applies changes, as `tail` prints them, to tables in memory."""

from collections import defaultdict
from typing import Hashable, Iterable, Optional

from support.values import Change, Row, exact


class Table:
    """A multiset of rows, indexed by whichever columns the last change identified a row by."""

    def __init__(self) -> None:
        self._columns: Optional[list[str]] = None
        self._index: dict[Hashable, list[Row]] = defaultdict(list)

    def rows(self) -> list[Row]:
        return [row for rows in self._index.values() for row in rows]

    def add(self, row: Row) -> None:
        self._index[self._identity(row)].append(row)

    def take(self, image: Row, columns: list[str]) -> Optional[Row]:
        if columns != self._columns:
            rows, self._columns = self.rows(), columns
            self._index.clear()
            for row in rows:
                self.add(row)
        matches = self._index[self._identity(image)]
        return matches.pop() if matches else None

    def _identity(self, row: Row) -> Hashable:
        return exact([row.get(name) for name in self._columns or []])


class Replay:
    """Fails on a change to a row that it does not hold, or whose before image is wrong.

    DDL is not applied, except TRUNCATE; after it, a table's before images are not checked.
    With `strict` off, inserts overwrite and missing rows pass, as after at-least-once delivery.
    """

    def __init__(self, changes: Iterable[Change] = (), strict: bool = True) -> None:
        self._tables: dict[tuple[str, str], Table] = defaultdict(Table)
        self._altered: set[tuple[str, str]] = set()
        self._strict = strict
        for change in changes:
            self.apply(change)

    def rows(self, database: str, table: str) -> list[Row]:
        return self._tables[database, table].rows()

    def apply(self, change: Change) -> None:
        name = (change.get("db", ""), change.get("table", ""))
        if change["op"] == "truncate":
            self._tables.pop(name, None)
        elif change["op"] == "ddl":
            if self._tables[name].rows():
                self._altered.add(name)
        elif change["op"] in ("insert", "snapshot"):
            if change.get("key") and not self._strict:
                self._tables[name].take(change["after"], list(change["key"]))
            self._tables[name].add(change["after"])
        else:
            assert change["op"] in ("update", "delete"), f"cannot replay {change!r:.1000}"
            row = self._remove(name, change)
            if change["op"] == "update":
                self._tables[name].add({**row, **change["after"]})

    def _remove(self, name: tuple[str, str], change: Change) -> Row:
        before: Row = change["before"]
        row = self._tables[name].take(before, list(change.get("key") or before))
        if self._strict:
            assert row is not None, f"no such row: {change!r:.1000}"
            wrong = [column for column in before.keys() & row.keys()
                     if exact(before[column]) != exact(row[column])]
            assert not wrong or name in self._altered, \
                f"the before image has the wrong {wrong}: {change!r:.1000}\nheld: {row!r:.1000}"
        return {**(row or {}), **before}
