"""The ClickHouse mirror: its types, tables that a user made, DDL, versions and faults."""

import json
import signal
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import quote

import pytest

from support.clickhouse import PASSWORD, USER, ClickHouseError
from support.clickhouse_mirror import Mirror, differences
from support.database import Database
from support.failover import fail_over, replicate
from support.forwarding import fill
from support.stand_ins import self_signed, serve

on_both = pytest.mark.parametrize("clickhouse", ["clickhouse", "clickhouse-18"], indirect=True)
SHAPE = "_sign Int8, _version UInt64) ENGINE = ReplacingMergeTree(_version)"

# MySQL's type, two values, and the type on ClickHouse 26 and, if it differs, on 18.
TYPES = [
    ("TINYINT", "-128", "127", "Int8"),
    ("SMALLINT UNSIGNED", "0", "65535", "UInt16"),
    ("MEDIUMINT", "-8388608", "8388607", "Int32"),
    ("BIGINT", "-9223372036854775808", "9223372036854775807", "Int64"),
    ("BIGINT UNSIGNED", "0", "18446744073709551615", "UInt64"),
    ("BIT(9)", "0", "511", "UInt16"),
    ("BIT(64)", "1", "18446744073709551615", "UInt64"),
    ("YEAR", "0", "2155", "UInt16"),
    ("DECIMAL(9, 9)", "-0.999999999", "0.000000001", "Decimal(9, 9)"),
    ("DECIMAL(18, 2)", "-9999999999999999.99", "2.5", "Decimal(18, 2)"),
    ("DECIMAL(38, 5)", f"-{'9' * 33}.99999", "4294967296", "Decimal(38, 5)"),
    ("DECIMAL(65, 30)", f"-{'9' * 35}.{'9' * 30}", f"1.{'0' * 29}1", "Decimal(65, 30)", "String"),
    ("FLOAT", "0.7", "-3.4e38", "Float32"),
    ("DOUBLE", "1e-300", "-1.7976931348623157e308", "Float64"),
    ("DATE", "'1970-01-02'", "'2105-12-31'", "Date32", "Date"),
    ("DATETIME", "'1970-01-02'", "'2105-12-31 23:59:59'", "DateTime64(0, 'UTC')",
     "DateTime('UTC')"),
    ("DATETIME(6)", "'1000-01-01 00:00:00.5'", "'9999-12-31 23:59:59.999999'",
     "DateTime64(6, 'UTC')", "String"),
    ("TIMESTAMP(3)", "'1970-01-01 00:00:01'", "'2038-01-19 03:14:07.999'", "DateTime64(3, 'UTC')",
     "String"),
    ("TIME(2)", "'-838:59:59'", "'00:00:00.01'", "String"),
    ("VARCHAR(9) CHARSET utf8mb4", "''", r"'é\t\\\'😀'", "String"),
    ("BINARY(3)", "x'00'", "x'ff0a27'", "String"),
    ("ENUM('a', 'it''s')", "1", "2", "LowCardinality(String)", "String"),
    ("SET('a', 'b')", "''", "3", "LowCardinality(String)", "String"),
    ("JSON", "'null'", """'{"a": [1.50, "é"]}'""", "String"),
    ("POINT", "POINT(0, 0)", "POINT(1, 2)", "String"),
]


def make_by_hand(clickhouse, db, definition):
    clickhouse.sql(f"CREATE DATABASE IF NOT EXISTS {db.name}")
    clickhouse.sql(f"CREATE TABLE {db.name}.{definition}")


@on_both
def test_types_hold_their_values_and_widen_for_odd_dates(rowtap, db, clickhouse):
    columns = ", ".join(f"c{i} {kind[0]} NOT NULL, n{i} {kind[0]} NULL"
                        for i, kind in enumerate(TYPES))
    db.sql(f"CREATE TABLE t (id INT PRIMARY KEY, {columns})")
    db.sql(f"INSERT INTO t VALUES (1, {', '.join(f'{kind[1]}, {kind[2]}' for kind in TYPES)}),"
           f"(2, {', '.join(f'{kind[2]}, NULL' for kind in TYPES)})")
    db.sql("CREATE TABLE days (day DATE PRIMARY KEY, until DATE, at DATETIME NOT NULL);"
           "INSERT INTO days VALUES ('2020-01-01', '2021-01-01', '2022-01-01 01:02:03'),"
           "('2020-01-02', NULL, '2022-01-01')")
    mirror = Mirror(rowtap, db, clickhouse)
    assert "becomes" not in mirror.catch_up().err
    mirror.assert_equal()
    types = mirror.types("t")
    assert [types[f"c{i}"] for i in range(len(TYPES))] == [
        kind[-1 if clickhouse.is_old else 3] for kind in TYPES]

    db.sql("DELETE FROM t WHERE id = 1; SET sql_mode = ''; DELETE FROM days WHERE until IS NULL;"
           "INSERT INTO days VALUES ('1899-12-31', '9999-12-31', '0000-00-00')")
    assert "the column until of" in mirror.catch_up().err
    mirror.assert_equal()
    assert list(mirror.types("days").values())[:3] == ["String", "Nullable(String)", "String"]


def test_keys_that_read_alike_stay_apart(rowtap, db, clickhouse):
    db.sql("CREATE TABLE word (k VARCHAR(9) PRIMARY KEY, v INT); INSERT INTO word VALUES ('a', 1);"
           "CREATE TABLE kanji (k VARCHAR(9) CHARSET cp932 COLLATE cp932_bin PRIMARY KEY, v INT);"
           "CREATE TABLE zero (k DOUBLE PRIMARY KEY); INSERT INTO zero VALUES (0);"
           "INSERT INTO kanji VALUES ('a', 0)")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.catch_up()
    db.sql("UPDATE word SET k = 'A'; UPDATE zero SET k = -0e0;"
           "INSERT INTO kanji VALUES (x'81E0', 1), (x'8790', 2)")
    mirror.catch_up()
    mirror.assert_equal()
    assert mirror.rows("kanji", "k, v") == [("a", "0"), ("≒", "1"), ("≒", "2")]


@on_both
def test_names_are_only_text(rowtap, new_db, mysql, clickhouse):
    db = new_db(mysql, "system")
    long = "表" * 40
    db.sql(f"CREATE TABLE `.inner'``\\` (_sign INT PRIMARY KEY, _version INT, `%5Fsign` INT,"
           f" _part INT, `a``); DROP TABLE x; --` INT, `{{x:Int8}}` INT, `new\nline` INT);"
           f"CREATE TABLE {long} ({long} INT);"
           f"INSERT INTO `.inner'``\\` VALUES (7, 1, 2, 3, 4, 5, 6); INSERT INTO {long} VALUES (1)")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.catch_up()
    mirror.assert_equal()
    assert "%2Einner'`\\" in clickhouse.tables("%73ystem")


@on_both
def test_key_columns_named_like_keywords(rowtap, db, clickhouse):
    key = [f"`{word}`" for word in "NOT inf infinity nan true false null interval".split()]
    db.sql(f"CREATE TABLE t ({' INT, '.join(key)} INT, n INT, PRIMARY KEY ({', '.join(key)}));"
           "CREATE TABLE plain (id INT PRIMARY KEY, `not` INT)")
    fill(db, "t", 3, ", ".join(f"n + {number}" for number in range(len(key) + 1)))
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.catch_up()
    db.sql("DELETE FROM t WHERE `NOT` = 1")
    mirror.catch_up()
    mirror.assert_equal()
    db.sql("ALTER TABLE t MODIFY n BIGINT")
    mirror.catch_up()
    mirror.assert_equal()
    assert "not" in mirror.types("plain") and ("interval" in mirror.types("t")) != clickhouse.is_old


@on_both
def test_a_dot_does_not_make_a_column_part_of_another(rowtap, db, clickhouse):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, `a.null` INT, a DATE, s TEXT, `s.size` INT,"
           " `z.y` INT); INSERT INTO t VALUES (1, 2, '2020-01-01', 'word', 3, 4);"
           "CREATE TABLE later (id INT PRIMARY KEY, a INT); INSERT INTO later VALUES (1, 2)")
    mirror = Mirror(rowtap, db, clickhouse)
    for statement in ("DO 1", "SET sql_mode = ''; INSERT INTO t (id, a) VALUES (2, '0000-00-00');"
                      "ALTER TABLE later ADD `a.b` INT; UPDATE later SET `a.b` = 5",
                      "ALTER TABLE t DROP s, ADD z INT; ALTER TABLE later DROP a"):
        db.sql(statement)
        mirror.catch_up()
        mirror.assert_equal()


@pytest.mark.servers("mysql-9")
def test_vectors_with_dots_keep_their_own_lengths(rowtap, db, clickhouse):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.catch_up()
    db.sql("ALTER TABLE t ADD `v.a` VECTOR(2), ADD `v.b` VECTOR(2);"
           "INSERT INTO t VALUES (2, TO_VECTOR('[1]'), TO_VECTOR('[2, 3]'))")
    mirror.catch_up()
    mirror.assert_equal()


def test_rows_that_break_a_constraint_are_rejected(rowtap, db, clickhouse, tmp_path):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    make_by_hand(clickhouse, db, "t (id Int32, n Nullable(Int32), day Date DEFAULT today(),"
                 " mine Int8 TTL day + 1, CONSTRAINT positive CHECK _sign = 0 OR n > 0,"
                 f" {SHAPE} ORDER BY id")
    mirror = Mirror(rowtap, db, clickhouse)
    fill(db, "t", 9, "n, 1")
    mirror.catch_up()
    db.sql("BEGIN; DELETE FROM t WHERE id = 2; UPDATE t SET n = IF(id IN (1, 6), -id, 7);"
           "UPDATE t SET n = NULL WHERE id = 9; COMMIT")
    refusal = mirror.catch_up(status=1).err
    assert "t id=1 at" in refusal and "`positive`" in refusal
    letters = tmp_path / "letters"
    mirror.catch_up("--dead-letter", letters)
    assert [json.loads(line)["after"] for line in letters.read_text().splitlines()] == [
        {"id": 1, "n": -1}, {"id": 6, "n": -6}, {"id": 9, "n": None}]
    assert mirror.rows("t", "id, n") == [(n, "1" if n in "169" else "7") for n in "13456789"]

    clickhouse.sql(f"ALTER TABLE {db.name}.t ADD CONSTRAINT strict CHECK n IS NOT NULL")
    db.sql("BEGIN; DELETE FROM t WHERE id = 3; UPDATE t SET n = 8 WHERE id = 4; COMMIT")
    assert "CHECK _sign = 0 OR" in mirror.catch_up("--dead-letter", letters, status=1).err


@on_both
def test_a_keyless_table_is_copied_in_place_without_showing_rows_twice(rowtap, db, clickhouse,
                                                                       proxy):
    columns = ", ".join(f"c{i} {kind[0]}" for i, kind in enumerate(TYPES))
    row = f"({', '.join(kind[1] for kind in TYPES)})"
    db.sql(f"CREATE TABLE a ({columns}); INSERT INTO a VALUES {row}, {row};"
           "INSERT INTO a VALUES (); CREATE TABLE b LIKE a; INSERT INTO b SELECT * FROM a")
    gate = proxy(clickhouse.port)
    mirror = Mirror(rowtap, db, clickhouse, "--route", f"all.t:{db.name}.*")
    mirror.to = gate.route(clickhouse.url)
    mirror.catch_up()
    db.sql("ALTER TABLE a MODIFY c0 SMALLINT")
    gate.hold(b") SELECT ")
    process = mirror.follow()
    process.wait_until(lambda: gate.holding, "the end of the copy")
    assert clickhouse.sql("SELECT count(), sum(_sign) FROM all.t FINAL") == [("9", "6")]
    process.kill()
    gate.cut()
    gate.resume()
    mirror.catch_up()
    assert [line for name in "ab" for line in differences(clickhouse, db, name, "all.t")] == []
    assert clickhouse.value("SELECT count(c19) FROM all.t FINAL WHERE _sign = 0") == "0"


@on_both
def test_a_users_table_is_filled_but_no_value_is_altered(rowtap, db, clickhouse, tmp_path):
    db.sql("CREATE TABLE t (id BIGINT PRIMARY KEY, n INT, price DECIMAL(10, 3), day DATE,"
           " at DATETIME(3), state VARCHAR(9), rate DECIMAL(30, 2), unwanted INT);"
           "INSERT INTO t VALUES (1, 255, 1.25, '2020-02-29', '2021-07-01 12:00:00', 'it''s', 19.9,"
           " 0)")
    make_by_hand(clickhouse, db, "t (ID UInt32, n UInt8, price Decimal(9, 2), day Date,"
                 " at DateTime('Europe/Berlin'), state Enum8('new' = -1, 'it\\'s' = 2),"
                 f" rate Float64, mine String DEFAULT 'x', {SHAPE}"
                 " PARTITION BY toYYYYMM(day) ORDER BY ID")
    mirror = Mirror(rowtap, db, clickhouse)
    assert "left out: unwanted" in mirror.catch_up().err
    first = ("1", "255", "1.25", "2020-02-29", "2021-07-01 12:00:00", "it's", "19.9", "x")
    assert mirror.rows("t", "ID, n, price, day, at, state, rate, mine") == [first]
    types = mirror.types("t")

    misfits = ["n = 256", "n = -1", "n = NULL", "price = 1.259", "day = '1960-01-01'",
               "day = '9999-12-31'", "at = '2021-07-01 12:00:00.001'", "at = '2021-03-28 02:30:00'",
               "state = 'old'", "rate = 1234567890123456.78"]
    for number, misfit in enumerate(misfits, 10):
        db.sql(f"CREATE TEMPORARY TABLE one SELECT * FROM t WHERE id = 1;"
               f"UPDATE one SET id = {number}, {misfit}; INSERT INTO t SELECT * FROM one;"
               "DROP TEMPORARY TABLE one")
    refusal = mirror.catch_up(status=1).err
    assert "t id=10 at" in refusal and "n is a UInt8, which cannot hold 256" in refusal
    letters = tmp_path / "letters"
    mirror.catch_up("--dead-letter", letters)
    assert [json.loads(line)["after"]["id"] for line in letters.read_text().splitlines()] == [
        *range(10, 20)]
    assert mirror.rows("t", "ID") == [("1",)]
    assert len(mirror.verify(status=1).lines) == len(misfits)

    db.sql("SET sql_log_bin = 0; UPDATE t SET id = 2 WHERE id = 1; DELETE FROM t WHERE id >= 10;"
           "SET sql_log_bin = 1; ALTER TABLE t ADD later INT DEFAULT 5")
    mirror.catch_up()
    assert mirror.rows("t", "ID, later") == [("2", "5")]
    assert mirror.verify().out == ""
    db.sql("DROP TABLE t")
    mirror.catch_up()
    assert mirror.rows("t") == [] and mirror.types("t") == {**types, "later": "Nullable(Int32)"}


def test_one_insert_may_span_many_partitions(rowtap, db, clickhouse):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    fill(db, "t", 101)  # ClickHouse's default limit is 100
    make_by_hand(clickhouse, db, f"t (id Int32, n Int32, {SHAPE} PARTITION BY id ORDER BY id")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.catch_up()
    mirror.assert_equal()


@on_both
def test_a_deleted_row_is_marked_in_its_own_partition(rowtap, db, clickhouse):
    db.sql("CREATE TABLE parent (id INT PRIMARY KEY); INSERT INTO parent VALUES (1), (2);"
           "CREATE TABLE t (note TEXT, day DATE, id INT PRIMARY KEY, parent INT,"
           " FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);"
           "CREATE TABLE bag (note TEXT, day DATE, id INT, parent INT)")
    columns = "note Nullable(String), day Date, id Int32, parent Nullable(Int32)"
    for name, more, key in ("t", "", "id"), ("bag", "_row UUID, _copy UInt64,", "_row, _copy"):
        make_by_hand(clickhouse, db, f"{name} ({columns}, {more} {SHAPE}"
                     f" PARTITION BY toYYYYMM(day) ORDER BY ({key})")
        fill(db, name, 7, "'private', '2027-01-05' + INTERVAL n MONTH, n, 1 + (n = 2)")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.catch_up()

    def delete(number, logged):
        db.sql(f"SET sql_log_bin = {logged:d}; DELETE FROM t WHERE id = {number};"
               f"DELETE FROM bag WHERE id = {number}; SET sql_log_bin = 1")

    def assert_gone():
        mirror.assert_equal()
        for name in "t", "bag":
            clickhouse.sql(f"OPTIMIZE TABLE {db.name}.{name} FINAL")
            stored = clickhouse.sql(f"SELECT id FROM {db.name}.{name} WHERE note = 'private'")
            assert sorted(stored) == sorted((str(row["id"]),) for row in db.rows(name))

    delete(1, logged=True)
    db.sql("DELETE FROM parent WHERE id = 2")
    mirror.catch_up()
    assert_gone()
    delete(3, logged=False)
    mirror.verify("--repair", status=None)
    assert_gone()
    delete(4, logged=False)
    mirror.catch_up("--restart")
    assert_gone()
    db.sql("SET binlog_row_image = MINIMAL; DELETE FROM t WHERE id = 5")
    mirror.catch_up()
    mirror.assert_equal()


def test_tables_of_another_shape_are_refused(rowtap, db, clickhouse):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
    mirror = Mirror(rowtap, db, clickhouse)
    for definition, cause in [
            ("t (id Int32) ENGINE = MergeTree ORDER BY id", "not in the shape of a mirror"),
            (f"t (id Int32, n Int32, {SHAPE} ORDER BY (id, n)", "must be ordered by (`id`)"),
            (f"t (id Int32, {SHAPE} ORDER BY intDiv(id, 10)", "must be ordered by (`id`)"),
            (f"t (id Int32, d Date, {SHAPE} ORDER BY id TTL d + 1", "has a TTL"),
            (f"t (id Int32, d Date, {SHAPE} ORDER BY id "
             "TTL addDays(d, 1) RECOMPRESS CODEC(ZSTD(1)), d + 2", "has a TTL"),
            (f"t (id Int32, d Date COMMENT 'a, (b', n Int32 TTL d + 1, {SHAPE} ORDER BY id",
             f"the column n of {db.name}.t in ClickHouse has a TTL"),
            (f"t (id Int32, n IPv4, {SHAPE} ORDER BY id", "IPv4, which rowtap cannot write")]:
        make_by_hand(clickhouse, db, definition)
        assert cause in mirror.catch_up(status=1).err
        clickhouse.sql(f"DROP TABLE {db.name}.t")

    make_by_hand(clickhouse, db, f"t (id Int64, n Nullable(Int64), {SHAPE} ORDER BY id")
    clickhouse.sql(f"INSERT INTO {db.name}.t VALUES (1, 5, 1, 4e18), (2, 5, 1, 4e18)")
    assert "--adopt" in mirror.catch_up("--restart", status=1).err
    mirror.catch_up("--restart", "--adopt")
    mirror.assert_equal()


def test_ddl_keeps_readers_rows_and_a_users_index(rowtap, db, clickhouse):
    def identity(table):
        return clickhouse.value(f"SELECT uuid FROM system.tables WHERE name = '{table}'")

    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c INT)")
    fill(db, "t", 3000, "n, n, n, n")
    mirror = Mirror(rowtap, db, clickhouse)
    process = mirror.follow("--copy-rate", 3000)
    mirror.wait_until_equal(process)
    clickhouse.sql(f"ALTER TABLE {db.name}.t ADD INDEX by_a a TYPE minmax")
    first_identity = identity("t")
    db.sql("UPDATE t SET a = 0 WHERE id = 1")
    mirror.wait_until_equal(process)
    db.sql("ALTER TABLE t RENAME COLUMN b TO bb, DROP c, ADD d VARCHAR(9) DEFAULT 'word' FIRST,"
           " ADD e INT NOT NULL DEFAULT -1; RENAME TABLE t TO u; UPDATE u SET e = 2 WHERE id = 1")
    mirror.wait_until_equal(process)
    assert identity("u") == first_identity, "it was copied"

    db.sql("ALTER TABLE u MODIFY bb DECIMAL(9, 2) NOT NULL")
    counts = set()

    def is_replaced():
        counts.add(mirror.rows("u", "count()")[0][0])
        return mirror.types("u")["bb"] == "Decimal(9, 2)"

    process.wait_until(is_replaced, "the new copy")
    assert counts == {"3000"}
    assert "INDEX by_a" in clickhouse.value(f"SHOW CREATE TABLE {db.name}.u")
    db.sql("ALTER TABLE u DROP PRIMARY KEY, ADD PRIMARY KEY (e, id); DELETE FROM u WHERE id > 9")
    mirror.wait_until_equal(process)
    clickhouse.sql(f"DROP TABLE {db.name}.u")
    db.sql("DELETE FROM u WHERE id = 2")
    mirror.wait_until_equal(process)
    process.stop()
    clickhouse.sql(f"TRUNCATE TABLE {db.name}.u")
    mirror.catch_up()
    mirror.assert_equal()


@pytest.mark.parametrize("maker", ["rowtap", "user"])
def test_a_new_copy_resumes_after_being_killed(rowtap, db, clickhouse, maker):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    fill(db, "t", 30000)
    if maker == "user":
        make_by_hand(clickhouse, db, f"t (id Int64, n Nullable(Int64), {SHAPE} ORDER BY id")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.catch_up()
    db.sql("SET sql_log_bin = 0; DELETE FROM t WHERE id IN (1, 29999); SET sql_log_bin = 1;"
           "ALTER TABLE t MODIFY n BIGINT")
    process = mirror.follow("--copy-rate", 500)
    (checkpoint,) = rowtap.state.glob("*.json")
    process.wait_until(lambda: '"sweep"' in checkpoint.read_text(), "part of the copy")
    process.kill()
    assert mirror.rows("t", "count()") == [("30000",)]
    db.sql("UPDATE t SET n = 0 WHERE id IN (2, 29998); DELETE FROM t WHERE id = 3")
    assert "resuming the copy" in mirror.catch_up().err
    mirror.assert_equal()


def test_a_new_lease_holder_outranks_the_last(rowtap, db, clickhouse, mongodb):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.catch_up("--state", mongodb.url)
    late = int(mirror.rows("t", "_version")[0][0]) + 30 * 10**6
    db.sql("UPDATE t SET n = 2")
    mirror.catch_up("--state", mongodb.url)
    clickhouse.sql(f"INSERT INTO {db.name}.t VALUES (1, 1, 1, {late})")
    assert mirror.rows("t", "n") == [("2",)]


def test_a_frozen_holders_late_truncate_is_refused(rowtap, db, clickhouse, mongodb, proxy):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    gate = proxy(clickhouse.port)
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.to = gate.route(clickhouse.url)
    lease = ["--state", mongodb.url, "--name", "pair"]
    holder = mirror.follow(*lease)
    mirror.wait_until_equal(holder)
    gate.hold(b"max_table_size_to_drop")
    db.sql("TRUNCATE t; INSERT INTO t VALUES (2)")
    holder.wait_until(lambda: gate.holding, "the TRUNCATE")
    holder.popen.send_signal(signal.SIGSTOP)
    mongodb.client.rowtap.checkpoints.update_one({}, {"$unset": {"expires": ""}})
    mirror.to = clickhouse.url
    mirror.wait_until_equal(mirror.follow(*lease))
    gate.resume()
    holder.popen.send_signal(signal.SIGCONT)
    holder.wait_for_err("(code 372)")
    assert mirror.rows("t", "id") == [("2",)]


def test_versions_rise_through_a_failover(rowtap, private_server, clickhouse):
    primary, standby = private_server("mysql-gtid"), private_server("mysql-gtid")
    replicate(standby, primary)
    # The standby's positions are then lower than the primary's.
    primary.sql("FLUSH BINARY LOGS; FLUSH BINARY LOGS")
    db = Database(primary)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)")
    mirror = Mirror(rowtap, db, clickhouse)
    process = mirror.follow("--standby", standby.url)
    mirror.wait_until_equal(process)
    db.sql("UPDATE t SET n = n + 10")
    mirror.wait_until_equal(process)
    highest = int(clickhouse.value(f"SELECT max(_version) FROM {db.name}.t"))
    fail_over(db, standby)
    db.sql("UPDATE t SET n = 0 WHERE id = 1; UPDATE t SET id = 3 WHERE id = 2")
    mirror.wait_until_equal(process)
    assert "failed over" in process.stop().err
    assert min(int(version) for version, in mirror.rows("t", "_version")) > highest


def test_merged_tables_keep_their_rows_apart(rowtap, db, clickhouse):
    for name in "ab":
        db.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, n SMALLINT);"
               f"INSERT INTO {name} VALUES (1, 1), (2, 2), (3, 3)")
    mirror = Mirror(rowtap, db, clickhouse, "--route", f"all.t:{db.name}.*")
    mirror.catch_up()
    db.sql("ALTER TABLE a MODIFY id BIGINT, MODIFY n INT, ADD m INT NOT NULL DEFAULT 7;"
           "UPDATE a SET n = 100000, id = 5000000000 WHERE id = 1; DELETE FROM a WHERE id = 2;"
           "TRUNCATE b; INSERT INTO b VALUES (3, 9)")
    mirror.catch_up()
    assert [line for name in "ab" for line in differences(clickhouse, db, name, "all.t")] == []
    assert mirror.verify().out == ""


def test_repair_beats_any_version_and_loses_to_later_changes(rowtap, db, clickhouse):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE heap (n INT);"
           "INSERT INTO t VALUES (1, 1), (2, 2), (3, 3); INSERT INTO heap VALUES (1), (1)")
    mirror = Mirror(rowtap, db, clickhouse)
    process = mirror.follow()
    mirror.wait_until_equal(process)
    far = 4 * 10**18
    clickhouse.sql(f"INSERT INTO {db.name}.t VALUES (1, 9, 1, {far}), (2, 2, 0, {far}),"
                   f" (4, 4, 1, {far})")
    db.sql("SET sql_log_bin = 0; UPDATE heap SET n = 2 LIMIT 1; SET sql_log_bin = 1")
    found = [line.split()[::2] for line in mirror.verify("--repair").lines]
    assert sorted(words for words in found if "id=" in words[1]) == [
        ["differs", "id=1"], ["extra", "id=4"], ["missing", "id=2"]]
    assert len(found) == 5
    db.sql("UPDATE t SET n = n + 10; INSERT INTO t VALUES (4, 0); DELETE FROM heap WHERE n = 2")
    mirror.wait_until_equal(process)
    process.stop()
    db.sql("UPDATE t SET n = 0")
    mirror.catch_up("--restart")
    mirror.assert_equal()


@on_both
def test_a_column_altered_under_a_forward_is_not_misread(rowtap, db, clickhouse):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT NOT NULL); INSERT INTO t VALUES (1, 1)")
    mirror = Mirror(rowtap, db, clickhouse)
    process = mirror.follow()
    mirror.wait_until_equal(process)
    clickhouse.sql(f"ALTER TABLE {db.name}.t MODIFY COLUMN n Float32")
    db.sql("INSERT INTO t VALUES (2, 2)")
    mirror.wait_until_equal(process)


def test_inserts_are_few_and_too_many_parts_is_waited_out(rowtap, db, clickhouse):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    make_by_hand(clickhouse, db, f"t (id Int32, {SHAPE} ORDER BY id SETTINGS "
                 "parts_to_throw_insert = 1")
    clickhouse.sql(f"SYSTEM STOP MERGES {db.name}.t")
    mirror = Mirror(rowtap, db, clickhouse)
    db.sql("INSERT INTO t VALUES (0)")
    process = mirror.follow()
    mirror.wait_until_equal(process)
    for number in range(1, 200):
        db.sql("INSERT INTO t VALUES (%s)", number)
    process.wait_for_err("Too many parts")
    clickhouse.sql(f"ALTER TABLE {db.name}.t MODIFY SETTING parts_to_throw_insert = 1000")
    mirror.wait_until_equal(process)
    assert int(clickhouse.value(f"SELECT uniqExact(_part) FROM {db.name}.t")) < 20


@on_both
def test_logins(rowtap, db, clickhouse):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    mirror = Mirror(rowtap, db, clickhouse)

    def login(text):
        mirror.to = clickhouse.url.replace("//", f"//{text}@")

    login(f"{USER}:wrong-secret")
    refusal = mirror.catch_up(status=1).err
    assert "CLICKHOUSE_PASSWORD" in refusal and "secret" not in refusal
    assert "secret" not in rowtap(*mirror.words("check"), status=1).out
    login("reader")
    assert "the account needs" in mirror.catch_up(status=1).err
    login(f"{USER}:{quote(PASSWORD, safe='')}")
    said = mirror.catch_up("--name", "n").err
    kept = "".join(path.read_text() for path in rowtap.state.rglob("*.json"))
    assert "w0rd" not in said + kept + str(clickhouse.sql("SELECT * FROM rowtap.records"))
    login(USER)
    mirror.catch_up(env={"CLICKHOUSE_PASSWORD": PASSWORD})
    login("reader")
    mirror.assert_equal()
    mirror.to = clickhouse.url + "/shop"
    assert "--route" in mirror.catch_up(status=2).err


def test_the_manuals_rights_are_enough(rowtap, new_db, mysql, clickhouse):
    db = new_db(mysql, "narrow")
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, u CHAR(36), at DATETIME); CREATE TABLE s (n INT);"
           "INSERT INTO t VALUES (1, UUID(), NOW()); INSERT INTO s VALUES (1)")
    make_by_hand(clickhouse, db, f"t (id Int128, u UUID, at DateTime('Asia/Tokyo'), {SHAPE}"
                 " ORDER BY id")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.to = clickhouse.url.replace("//", "//narrow@")
    mirror.catch_up()
    mirror.assert_equal()
    heartbeat = clickhouse.value("SELECT document FROM rowtap.records FINAL"
                                 " WHERE kind = 'heartbeat'")
    assert json.loads(heartbeat)["stopped"] == "reached its end"
    db.sql("TRUNCATE t; ALTER TABLE s MODIFY n BIGINT")
    mirror.catch_up()
    mirror.assert_equal()


def test_a_profile_that_reports_progress_hides_no_failed_insert(rowtap, db, clickhouse):
    """The first header of progress comes after the status 200."""
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror = Mirror(rowtap, db, clickhouse)
    mirror.to = clickhouse.url.replace("//", "//chatty@")
    mirror.catch_up()
    clickhouse.sql(f"ALTER TABLE {db.name}.t ADD CONSTRAINT small CHECK id < 2")
    db.sql("INSERT INTO t VALUES (2)")
    assert "small" in mirror.catch_up(status=1, timeout=30).err
    clickhouse.sql(f"ALTER TABLE {db.name}.t DROP CONSTRAINT small")
    mirror.catch_up()
    mirror.assert_equal()


def test_tls_and_an_error_after_status_200(rowtap, db, clickhouse, cleanup, tmp_path):
    class Gateway(BaseHTTPRequestHandler):
        """Ends the reading of a table as a server does that fails after its first rows."""

        def do_POST(self):
            query = self.rfile.read(int(self.headers["Content-Length"]))
            try:
                status, body = 200, clickhouse.send(query)
            except ClickHouseError as error:
                status, body = 500, str(error).encode()
            if b"assumeNotNull" in query:
                body = body[:len(body) // 2] + b"Code: 241. DB::Exception: Memory limit exceeded\n"
            self.send_response(status)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3), (4)")
    mirror = Mirror(rowtap, db, clickhouse)
    context, certificate = self_signed(tmp_path)
    gateway = ThreadingHTTPServer(("127.0.0.1", 0), Gateway)
    gateway.socket = context.wrap_socket(gateway.socket, server_side=True)
    serve(cleanup, gateway)
    mirror.to = f"clickhouses://127.0.0.1:{gateway.server_port}"
    assert "--to-ca" in mirror.catch_up(status=1).err
    mirror.catch_up("--to-ca", certificate)
    assert differences(clickhouse, db, "t") == []
    result = mirror.verify("--repair", "--to-ca", certificate, status=1)
    assert result.out == "" and "Memory limit exceeded (code 241)" in result.err
