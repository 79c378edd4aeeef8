"""Each case ends with ClickHouse equal to SELECT."""

import pytest

from support.cases import case_names, load_case
from support.clickhouse_mirror import Mirror


def stream_case(case, db, clickhouse, rowtap):
    mirror = Mirror(rowtap, db, clickhouse)
    with case.loaded(db):
        mirror.catch_up("--from", db.start)
        mirror.assert_equal()


@pytest.mark.parametrize("case, server", [pytest.param(case, case.servers[0], id=case.name)
                                          for case in map(load_case, case_names())],
                         indirect=["server"])
def test_case(case, db, clickhouse, rowtap):
    stream_case(case, db, clickhouse, rowtap)


@pytest.mark.cases("zero-dates", "no-primary-key", "foreign-key-cascades", "alter-history")
@pytest.mark.servers("mysql")
@pytest.mark.parametrize("clickhouse", ["clickhouse-18"], indirect=True)
def test_case_on_an_old_server(case, db, clickhouse, rowtap):
    stream_case(case, db, clickhouse, rowtap)
