"""The harness's own judges: if these could not fail, no other test could."""

import socket

import pymysql
import pytest

from support.replay import Replay
from support.values import Float32, assert_same_rows, parse_json
from support.waiting import wait_until
from support.writer import BusyWriter


@pytest.mark.servers("mysql", "mariadb")
def test_oracle_gives_the_json_mapping(db):
    db.sql("""
        CREATE TABLE t (u BIGINT UNSIGNED, b BIT(9), f FLOAT, d DOUBLE, n DECIMAL(6,2) ZEROFILL,
            at DATETIME(3), s VARCHAR(5) CHARSET latin1, raw BINARY(3), h INT INVISIBLE DEFAULT 7);
        INSERT INTO t VALUES (18446744073709551615, 257, 1.00000012, 0.1e0 + 0.2e0, 1.5,
            '2020-01-02 03:04:05.6', 'é', x'ff')""")
    assert db.rows("t") == [{
        "u": 18446744073709551615, "b": 257, "f": 1.0000001, "d": 0.30000000000000004,
        "n": "1.50", "at": "2020-01-02 03:04:05.600", "s": "é", "raw": "/wAA", "h": 7}]


@pytest.mark.parametrize("actual, expected", [
    ([{"j": parse_json("0.10000000000000000001")}], [{"j": parse_json("0.1")}]),
    ([{"f": 1.0}], [{"f": Float32(1.00000012)}]),
    ([{"j": [True]}], [{"j": [1]}]),
    ([{"n": "1"}], [{"n": 1}]),
    ([{}], [{"n": None}]),
    ([{"n": 1}], [{"n": 1}, {"n": 1}]),
])
def test_rows_that_differ_slightly_are_told_apart(actual, expected):
    assert_same_rows(expected, expected)
    with pytest.raises(AssertionError, match="missing"):
        assert_same_rows(actual, expected)


def change(op, key=None, **images):
    return {"op": op, "db": "d", "table": "t", "key": key, **images}


def test_replay_changes_one_of_several_equal_rows():
    insert = change("insert", after={"n": 1})
    replay = Replay([insert, insert, insert, change("delete", before={"n": 1}),
                     change("update", before={"n": 1}, after={"n": 2})])
    assert_same_rows(replay.rows("d", "t"), [{"n": 1}, {"n": 2}])


def test_replay_refuses_a_gap_in_the_changes():
    insert = change("insert", {"id": 1}, after={"id": 1, "n": 1})
    with pytest.raises(AssertionError, match="wrong"):
        Replay([insert, change("delete", {"id": 1}, before={"id": 1, "n": 2})])
    with pytest.raises(AssertionError, match="no such row"):
        Replay([insert, change("delete", {"id": 2}, before={"id": 2, "n": 1})])


def test_the_test_user_cannot_write(db):
    with BusyWriter(db) as writer:
        writer.wait_for_steps(3)
    with pymysql.connect(host=db.server.host, port=db.server.port, user=db.server.user,
                         password=db.server.password, database=db.name) as connection:
        assert connection.cursor().execute("SELECT * FROM busy") == len(db.rows("busy"))
        with pytest.raises(pymysql.OperationalError, match="denied"):
            connection.cursor().execute("DELETE FROM busy")


def test_proxy_cuts_at_the_exact_byte(mysql, proxy):
    link = proxy(mysql.port)
    link.cut_after(10)
    with socket.create_connection((mysql.host, link.port)) as client:
        assert len(client.makefile("rb").read()) == 10
    wait_until(lambda: link.cuts == 1)
