"""Runs forwards from one database to MongoDB."""

import json
from pathlib import Path
from typing import Any, Optional

from support.database import Database
from support.mirror import assert_mirrored, wait_until_mirrored
from support.mongodb import MongoDB
from support.runner import Process, Result, Rowtap


class Forward:
    """One command line, which a test runs several times. `source` may be changed between runs."""

    def __init__(self, rowtap: Rowtap, db: Database, mongodb: MongoDB) -> None:
        self.rowtap = rowtap
        self.db = db
        self.mongodb = mongodb
        self.source: object = db.url
        self.to = mongodb.url
        self.include = db.name

    def arguments(self, *more: object) -> list[object]:
        return ["forward", self.source, "--include", self.include, "--to", self.to, *more]

    def start(self, *more: object, **options: Any) -> Process:
        """Returns once it has saved a checkpoint, and so has its place in the log."""
        process = self.rowtap.start(*self.arguments(*more), **options)
        process.wait_until(self.checkpoint_files, "a checkpoint")
        return process

    def run(self, *more: object, until: str = "now", status: Optional[int] = 0) -> Result:
        return self.rowtap(*self.arguments("--until", until, *more), status=status)

    def catch_up(self, *more: object) -> Result:
        """Runs until now, after which every collection must equal its table."""
        result = self.run(*more)
        assert_mirrored(self.mongodb, self.db)
        return result

    def wait_until_equal(self, process: Process) -> None:
        wait_until_mirrored(self.mongodb, self.db, process=process)

    def collection(self, table: str) -> Any:
        return self.mongodb.client[self.db.name][table]

    def ids(self, table: str) -> list[Any]:
        return [document["_id"] for document in self.mongodb.documents(self.db.name, table)]

    def checkpoint_files(self) -> list[Path]:
        return sorted(self.rowtap.state.glob("*.json"))

    def checkpoint(self) -> Any:
        (path,) = self.checkpoint_files()
        return json.loads(path.read_text())["checkpoint"]

    def heartbeat(self) -> Any:
        records = self.mongodb.client.rowtap
        return records.heartbeats.find_one() or {}


def fill(db: Database, table: str, count: int, values: str = "n, n") -> None:
    """Inserts `values`, an expression list over n, for n from 1 to `count`."""
    digits = " UNION ALL ".join(f"SELECT {digit} AS d" for digit in range(10))
    places = range(len(str(count - 1)))
    number = " + ".join(f"p{place}.d * {10 ** place}" for place in places)
    sources = ", ".join(f"({digits}) p{place}" for place in places)
    db.sql(f"INSERT INTO {table} SELECT {values} FROM (SELECT 1 + {number} AS n FROM {sources}) s"
           f" WHERE n <= {count}")
