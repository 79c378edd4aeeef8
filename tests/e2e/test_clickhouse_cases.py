"""Each case ends with ClickHouse equal to SELECT."""

import pytest

from support.clickhouse_mirror import Mirror


def stream_case(case, db, clickhouse, rowtap):
    mirror = Mirror(rowtap, db, clickhouse)
    with case.loaded(db):
        mirror.catch_up("--from", db.start)
        mirror.assert_equal()


@pytest.mark.cases()
def test_case(case, db, clickhouse, rowtap):
    stream_case(case, db, clickhouse, rowtap)


@pytest.mark.cases("zero-dates", "no-primary-key", "awkward-names", "foreign-key-cascades",
                   "alter-history", "truncate-and-rowless-ddl")
@pytest.mark.servers("mysql")
@pytest.mark.parametrize("clickhouse", ["clickhouse-18"], indirect=True)
def test_case_on_an_old_server(case, db, clickhouse, rowtap):
    stream_case(case, db, clickhouse, rowtap)
