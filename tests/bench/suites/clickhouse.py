"""Forwarding into ClickHouse, against the server's own speed at taking rows that are ready."""

import shutil
from urllib.parse import quote

from bench.lab import DATABASE, Lab
from bench.measure import Sample, Side, time_call
from support.clickhouse import ClickHouse

ROWS_IN_AN_INSERT = 100_000


def changes(lab: Lab) -> None:
    """the bulk workload into ClickHouse, against inserts of as many ready-made rows"""
    clickhouse = lab.enter_context(ClickHouse())
    table = f"{DATABASE}.items"

    with lab.log("bulk") as log:
        def forward() -> Sample:
            clickhouse.clear()
            shutil.rmtree(lab.rowtap.state, ignore_errors=True)
            sample = lab.time("forward", *log.source(), "--to", clickhouse.url)
            assert (clickhouse.value(f"SELECT count() FROM {table} FINAL WHERE _sign = 1")
                    == str(log.server.value(f"SELECT COUNT(*) FROM {table}")))
            return sample

        forward()
        rows = min(ROWS_IN_AN_INSERT, log.changes // 4)
        ready = clickhouse.send(f"SELECT * FROM {table} FINAL WHERE _sign = 1 LIMIT {rows} "
                                "FORMAT RowBinary".encode())

        def insert() -> None:
            for _ in range(round(log.changes / rows)):
                clickhouse.send(ready, "/?async_insert=0&query="
                                + quote(f"INSERT INTO {table} FORMAT RowBinary"))

        def ready_made() -> Sample:
            clickhouse.sql(f"TRUNCATE TABLE {table}")
            return time_call(insert)

        lab.race(log, Side("RowBinary inserts", ready_made), Side("forward", forward))


BENCHMARKS = {"clickhouse": changes}
