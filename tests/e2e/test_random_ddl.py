"""Random DDL sequences against information_schema. ROWTAP_SEED chooses others."""

import os

import pytest

from support.random_ddl import LITERALS, RandomDdl, RandomKeys
from support.values import assert_same_rows

SEED = int(os.environ.get("ROWTAP_SEED", "1"))
SERVERS = ("mysql", "mariadb", "mariadb-full", "mysql-5.7", "mysql-8.0", "mysql-9")
ADDRESSES = [LITERALS[kind].strip("'") for kind in ("uuid", "inet4", "inet6")]


def length(server):
    return 120 if server.is_mariadb or server.version[:2] == (8, 4) else 30


def inserts(changes, ddl):
    rows = [change for change in changes if change["op"] == "insert"]
    assert [row["table"] for row in rows] == [expected.table for expected in ddl.expected]
    return zip(rows, ddl.expected)


def lowered(names):
    return {name.lower() for name in names}


def assert_exact(change, expected):
    assert list(change["after"]) == list(expected.row), expected.story
    assert_same_rows([change["after"]], [expected.row], expected.story)
    assert set(change["key"] or ()) == expected.key, expected.story


@pytest.mark.servers(*SERVERS)
@pytest.mark.parametrize("generator, share", [(RandomDdl, 0.8), (RandomKeys, 0.4)])
def test_following_ddl_needs_no_catalog(db, rowtap, generator, share):
    ddl = generator(db, SEED)
    ddl.create_tables()
    ddl.run(int(length(db.server) * share))
    result = rowtap("tail", *db.server.binlog_files(), "--from", db.start, "--include", db.name)
    for change, expected in inserts(result.changes, ddl):
        assert_exact(change, expected)


@pytest.mark.servers(*SERVERS)
def test_going_backwards_never_guesses(db, rowtap):
    ddl = RandomDdl(db, SEED + 1000)
    db.sql("SET sql_log_bin = 0")
    ddl.create_tables()
    db.sql("SET sql_log_bin = 1")
    ddl.run(length(db.server) // 3)
    named = 0
    for change, expected in inserts(rowtap.tail(db), ddl):
        for place, (name, right) in enumerate(zip(change["after"], expected.row)):
            # A changed column is spelled as the ALTER spelled it.
            assert name.lower() in (right.lower(), f"@{place + 1}"), expected.story
            named += name == right
        keys = [set(), *map(lowered, [expected.key, *expected.hashed])]
        assert lowered(change["key"] or ()) in keys, expected.story
        for value, right in zip(change["after"].values(), expected.row.values()):
            # Without its type, a UUID or an address is binary.
            if type(value) is type(right) and type(value) in (int, str) and right not in ADDRESSES:
                assert value == right, expected.story
    assert named > 0
