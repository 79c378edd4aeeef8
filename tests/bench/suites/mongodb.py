"""Forwarding, against a client that has its documents ready and only sends them in batches."""

import json
import shutil
from collections import defaultdict
from typing import Any, Iterator

import bson
from bson.raw_bson import RawBSONDocument

from bench.lab import DATABASE, Lab, Log
from bench.measure import Sample, Side, race, time_call
from support.oracle import select_rows

BATCH = 1000
CHANGES_SCALE = 0.2
ITEMS_FIELD = {"insert": "documents", "update": "updates", "delete": "deletes"}

# A write command's name, its collection, and its items, already encoded.
Batch = tuple[str, str, list[Any]]


def _encoded(document: dict[str, Any]) -> Any:
    return RawBSONDocument(bson.encode(document))


def _upserts_and_deletes(lab: Lab, log: Log) -> Iterator[Batch]:
    """Full batches for each table and command: kinder to the yardstick than the true order."""
    pending: dict[tuple[str, str], list[Any]] = defaultdict(list)
    for line in lab.rowtap("tail", *log.source()).raw.splitlines():
        change = json.loads(line)
        command = "update" if "after" in change else "delete"
        write = {"u": change["after"], "upsert": True} if "after" in change else {"limit": 1}
        items = pending[command, change["table"]]
        items.append(_encoded(dict(write, q={"_id": change["key"]["id"]})))
        if len(items) == BATCH:
            yield command, change["table"], pending.pop((command, change["table"]))
    yield from ((command, table, items) for (command, table), items in pending.items())


def _inserts(log: Log) -> Iterator[Batch]:
    for table, in log.server.sql(f"SHOW TABLES FROM {DATABASE}"):
        documents = [_encoded(dict(row, _id=next(iter(row.values()))))
                     for row in select_rows(log.server, DATABASE, table)]
        for first in range(0, len(documents), BATCH):
            yield "insert", table, documents[first:first + BATCH]


def _ready_made(lab: Lab, label: str, batches: list[Batch]) -> Side:
    def send() -> None:
        for command, table, items in batches:
            reply = lab.mongodb.client[DATABASE].command(command, table, ordered=False,
                                                         **{ITEMS_FIELD[command]: items})
            assert "writeErrors" not in reply, reply["writeErrors"][0]

    def run() -> Sample:
        lab.mongodb.clear()
        return time_call(send)

    return Side(label, run)


def _forward(lab: Lab, source: list[object], target: float) -> Side:
    def run() -> Sample:
        lab.mongodb.clear()
        shutil.rmtree(lab.rowtap.state, ignore_errors=True)
        sample = lab.time("forward", *source, "--to", lab.mongodb.url)
        assert lab.mongodb.client[DATABASE].list_collection_names(), "nothing was forwarded"
        return sample

    return Side("forward", run, target, most_mb=100)


def changes(lab: Lab) -> None:
    """changes into MongoDB, against batched upserts of ready-made documents"""
    for log in lab.logs(scale=CHANGES_SCALE):
        lab.race(log, _ready_made(lab, "batched upserts", list(_upserts_and_deletes(lab, log))),
                 _forward(lab, log.source(), target=2))


def copy(lab: Lab) -> None:
    """the first copy into MongoDB, and verify, against insertMany of ready-made documents"""
    for log in lab.logs():
        batches = list(_inserts(log))
        rows = sum(len(items) for _, _, items in batches)
        source = [log.server.url, "--ssl-mode=DISABLED"]
        race(f"{log.workload}: {rows:,} rows", rows, lab.runs,
             _ready_made(lab, "insertMany", batches),
             [_forward(lab, [*source, "--until", "now"], target=0.7),
              lab.side("verify", "verify", *source, "--to", lab.mongodb.url)])


BENCHMARKS = {"mongodb": changes, "mongodb-copy": copy}
