"""Judges a MongoDB mirror against SELECT, by its own statement of the document mapping."""

import base64
import datetime
import decimal
import re
from collections import Counter
from typing import Any, Hashable, Iterable, Optional
from urllib.parse import unquote

import pymongo.errors
from bson import Decimal128, ObjectId

from support.database import Database
from support.mongodb import MongoDB
from support.mysql import quote_name
from support.runner import Process, Result, Rowtap
from support.values import Row, parse_json
from support.waiting import wait_until

DECIMAL128 = decimal.Context(prec=34, rounding=decimal.ROUND_HALF_UP)
BYTES = re.compile("binary|blob|geom|point|linestring|polygon")


def form(value: Any) -> Hashable:
    """A hashable form of a BSON value that keeps its kind, its digits and the order of its keys."""
    if isinstance(value, dict):
        return ("document", *((name, form(item)) for name, item in value.items()))
    if isinstance(value, list):
        return ("array", *map(form, value))
    if isinstance(value, Decimal128):
        return ("decimal", str(value.to_decimal()))
    if isinstance(value, float):
        return ("double", float(value).hex())
    if isinstance(value, int):
        return ("bool", value) if isinstance(value, bool) else ("integer", int(value))
    scalar: Hashable = value
    return scalar


def _decimal(text: str) -> tuple[Decimal128, bool]:
    nearest = DECIMAL128.create_decimal(text)
    return Decimal128(nearest), nearest == decimal.Decimal(text)


def _moment(text: str) -> tuple[Optional[datetime.datetime], bool]:
    try:
        moment = datetime.datetime.fromisoformat(text)
    except ValueError:
        return None, False
    lost = moment.microsecond % 1000
    return moment.replace(microsecond=moment.microsecond - lost), not lost


def _json(value: Any) -> tuple[Any, bool]:
    if isinstance(value, (dict, list)):
        parts = [_json(item) for item in (value.values() if isinstance(value, dict) else value)]
        items, exact = [item for item, _ in parts], all(exact for _, exact in parts)
        if isinstance(value, list):
            return items, exact
        names = [name.replace("\0", "%00") for name in value]
        return dict(zip(names, items)), exact and names == list(value)
    if isinstance(value, float):
        text = repr(value)
        is_double = "e" in text.lower() or (
            decimal.Decimal(text) == decimal.Decimal(repr(float(value)))
            and (text.endswith(".0") or not text.endswith("0")))
        return (float(value), True) if is_double else _decimal(text)
    if isinstance(value, int) and not -2**63 <= value < 2**63:
        return _decimal(str(value))
    return value, True


def _natural(kind: str, value: Any) -> tuple[Any, bool]:
    """The BSON value for one that `Database.rows` gave, and whether it is exact."""
    if value is None:
        return None, True
    if kind == "json":
        document, exact = _json(parse_json(value))
        return document, exact and document is not None
    if kind == "decimal" or (isinstance(value, int) and value >= 2**63):
        return _decimal(str(value))
    if kind in ("date", "datetime", "timestamp"):
        return _moment(value)
    if BYTES.search(kind):
        return base64.b64decode(value), True
    return value, True


def _key(db: Database, table: str) -> list[str]:
    indexes: dict[str, list[tuple[str, bool]]] = {}
    for index in db.sql(f"SHOW INDEX FROM {quote_name(table)}"):
        usable = not int(index[1]) and index[4] is not None and index[9] != "YES"
        # A prefix makes no key of a unique index, and a long one is MariaDB's hash.
        usable &= index[2] == "PRIMARY" or (index[7] is None and index[10] != "HASH")
        indexes.setdefault(index[2], []).append((index[4], usable))
    for parts in indexes.values():
        if all(usable for _, usable in parts):
            return [name for name, _ in parts if name != "row_end"]
    return []


def expected_documents(db: Database, table: str) -> list[Row]:
    """With the columns' own names, and `_id` and `_exact` under the names 0 and 1."""
    kinds = {name: re.split(rb"[( ]", declared if isinstance(declared, bytes)
                            else declared.encode())[0].decode()
             for name, declared, *_ in db.sql(f"SHOW COLUMNS FROM {quote_name(table)}")}
    key = _key(db, table)
    documents = []
    for row in db.rows(table, json_as_text=True):
        document: dict[Any, Any] = {}
        for name, value in row.items():
            document[name], exact = _natural(kinds[name], value)
            if not exact:
                document.setdefault(1, {})[name] = value
        parts = {name: document.get(1, {}).get(name, document[name]) for name in key}
        if key:
            document[0] = parts if len(key) > 1 else parts[key[0]]
        documents.append(document)
    return documents


def _unescaped(fields: Row) -> Row:
    return {unquote(name): value for name, value in fields.items()}


def read_file(mongodb: MongoDB, identity: ObjectId) -> bytes:
    """The contents of a GridFS file, or nothing if it is not there."""
    records = mongodb.client.rowtap
    if not records["fs.files"].find_one(identity):
        return b""
    return b"".join(chunk["data"] for chunk in
                    records["fs.chunks"].find({"files_id": identity}).sort("n"))


def _read_document(mongodb: MongoDB, stored: Row, has_key: bool) -> Row:
    identity, exact = stored.pop("_id"), stored.pop("_exact", None)
    document: dict[Any, Any] = _unescaped(stored)
    if exact is not None:
        document[1] = _unescaped(exact)
    if has_key:
        document[0] = _unescaped(identity) if isinstance(identity, dict) else identity
    for name, value in list(document.items()):
        if isinstance(value, dict) and isinstance(value.get("gridfs"), ObjectId):
            content = read_file(mongodb, value["gridfs"])
            if len(content) != value["length"]:
                continue
            kind = value["type"]
            document[name] = content if kind == "binary" else _natural(kind, content.decode())[0]
    return document


def _find(names: Iterable[str], name: str) -> Optional[str]:
    return next((found for found in names if unquote(found) == name), None)


def differences(mongodb: MongoDB, db: Database, table: str, to: str = "",
                merged: bool = False) -> list[str]:
    """How the collection differs from the table. `to` is "database.collection" after a route."""
    database_name, collection_name = to.split(".", 1) if to else (db.name, table)
    database = mongodb.client[_find(mongodb.client.list_database_names(), database_name) or "none"]
    collection = _find(database.list_collection_names(), collection_name)
    stored = list(database[collection].find()) if collection else []
    if merged:
        stored = [{**document, "_id": document["_id"]["key"]} for document in stored
                  if document["_id"]["table"] == f"{db.name}.{table}"]
    has_key = bool(_key(db, table))

    def count(documents: Iterable[Row]) -> "Counter[Hashable]":
        return Counter(frozenset((name, form(value)) for name, value in document.items())
                       for document in documents)

    got = count(_read_document(mongodb, document, has_key) for document in stored)
    wanted = count(expected_documents(db, table))
    return [f"{table}: {label} {times} x {sorted(fields, key=lambda f: str(f[0]))!r:.1500}"
            for label, surplus in (("missing   ", wanted - got), ("unexpected", got - wanted))
            for fields, times in surplus.most_common(3) if isinstance(fields, frozenset)]


def all_differences(mongodb: MongoDB, db: Database, *tables: str) -> list[str]:
    """With no tables named: of all, and any collection that has no table is one too."""
    names = tables or db.tables()
    assert names, "there is no table to compare"
    found = [line for table in names for line in differences(mongodb, db, table)]
    database = _find(mongodb.client.list_database_names(), db.name)
    if database and not tables:
        found += [f"{name}: no such table" for name in
                  mongodb.client[database].list_collection_names() if unquote(name) not in names]
    return found


def assert_mirrored(mongodb: MongoDB, db: Database, *tables: str) -> None:
    found = all_differences(mongodb, db, *tables)
    assert not found, "\n".join(found)


def wait_until_mirrored(mongodb: MongoDB, db: Database, *tables: str, process: Any = None) -> None:
    """For a forward that is running. With its `process`, fails as soon as that ends."""
    def is_equal() -> bool:
        try:
            return not all_differences(mongodb, db, *tables)
        except pymongo.errors.OperationFailure:
            return False  # replaced while it was being read

    try:
        if process:
            process.wait_until(is_equal, "the mirror to equal MySQL")
        else:
            wait_until(is_equal, "the mirror to equal MySQL")
    except AssertionError as failure:
        raise AssertionError("\n".join([str(failure), *all_differences(mongodb, db, *tables)]))


class Mirror:
    """Runs the commands that keep one database's mirror, always with the same rules."""

    def __init__(self, rowtap: Rowtap, db: Database, mongodb: MongoDB, *rules: object) -> None:
        self.rowtap, self.db, self.mongodb = rowtap, db, mongodb
        self.rules = list(rules) if "--include" in rules else ["--include", db.name, *rules]
        self.to = mongodb.url

    def _words(self, command: str, *more: object) -> list[object]:
        return [command, self.db.url, *self.rules, "--to", self.to, *more]

    def catch_up(self, *more: object, **options: Any) -> Result:
        """Copies, or resumes, up to the present."""
        return self.rowtap(*self._words("forward", "--until", "now", *more), **options)

    def follow(self, *more: object, **options: Any) -> Process:
        return self.rowtap.start(*self._words("forward", *more), **options)

    def verify(self, *more: object, **options: Any) -> Result:
        return self.rowtap(*self._words("verify", *more), **options)

    def heartbeat(self) -> Row:
        found: Row = self.mongodb.client.rowtap.heartbeats.find_one(sort=[("seen", -1)]) or {}
        return found

    def wait_for_delivery(self, process: Process) -> None:
        """Until the forward has saved the present end of the log, with no copy left to make."""
        def order(position: str) -> tuple[str, int]:
            file, _, offset = position.partition(":")
            return file, int(offset or 0)

        def has_passed() -> bool:
            beat = self.heartbeat()
            return (beat.get("pid") == process.pid and beat["state"] == "RUNNING"
                    and order(beat["position"]) >= end)

        end = order(self.db.position())
        process.wait_until(has_passed, "the forward to catch up")

    def assert_equal(self) -> None:
        """By this file's comparison, and by rowtap's."""
        assert_mirrored(self.mongodb, self.db)
        assert self.verify().out == ""
