"""The formats of Canal, GoldenGate, Debezium and Maxwell."""

import base64
import datetime
import random
import re
import struct
from decimal import Decimal

import pytest

from support.values import assert_same_rows

FORMATS = ["canal", "ogg", "debezium", "debezium-text", "maxwell"]
ORDERS = """CREATE TABLE orders (id INT UNSIGNED PRIMARY KEY, total DECIMAL(8,2), note VARCHAR(40));
    INSERT INTO orders VALUES (42, 24.50, NULL); UPDATE orders SET note = 'rush';
    DELETE FROM orders"""
POINT = struct.pack("<BIdd", 1, 1, 1, 2.5)


def b64(data):
    return base64.b64encode(data).decode()


# Type, literal; Canal's string and sqlType; GoldenGate's, Debezium's and Maxwell's JSON.
VALUES = [
    ("tinyint", "-5", "-5", -6, -5, -5, -5),
    ("tinyint unsigned", "127", "127", -6, 127, 127, 127),
    ("tinyint unsigned", "128", "128", 5, 128, 128, 128),
    ("smallint unsigned", "65535", "65535", 4, 65535, 65535, 65535),
    ("mediumint unsigned", "16777215", "16777215", 4, *[16777215] * 3),
    ("int(5) unsigned zerofill", "7", "7", 4, 7, 7, 7),
    ("int unsigned", "4294967295", "4294967295", -5, *[4294967295] * 3),
    ("bigint unsigned", str(2**64 - 1), str(2**64 - 1), 3, *[2**64 - 1] * 3),
    ("decimal(8,2)", "24.5", "24.50", 3, 24.5, "CZI=", 24.5),
    ("float", "0.1", "0.1", 7, 0.1, 0.1, 0.1),
    ("double", "1", "1.0", 8, 1, 1, 1),
    ("double", "0", "0.0", 8, 0, 0, 0),
    ("double", "9999999.5", "9999999.5", 8, *[9999999.5] * 3),
    ("double", "-1200", "-1200.0", 8, *[-1200] * 3),
    ("double", "1e7", "1.0E7", 8, *[1e7] * 3),
    ("double", "0.001", "0.001", 8, *[0.001] * 3),
    ("double", "2.5e-4", "2.5E-4", 8, *[2.5e-4] * 3),
    ("double", "-1.25e300", "-1.25E300", 8, *[-1.25e300] * 3),
    ("bit(1)", "1", "1", -7, 1, True, 1),
    ("bit(10)", "b'100000101'", "261", -7, 261, b64(b"\5\1"), 261),
    ("enum('a','b')", "'b'", "2", 4, "b", "b", "b"),
    ("enum('a','b')", "'other'", "0", 4, "", "", None),
    ("set('a','b','c')", "'a,c'", "5", -7, "a,c", "a,c", ["a", "c"]),
    ("set('a')", "''", "0", -7, "", "", []),
    ("set('a')", "NULL", None, 2004, None, None, None),
    ("char(3)", "'é\"'", 'é"', 1, *['é"'] * 3),
    ("varchar(3)", "'😀'", "😀", 12, *["😀"] * 3),
    ("mediumtext", "'a\\nb'", "a\nb", 2005, *["a\nb"] * 3),
    ("binary(3)", "x'e9'", "é", 2004, *[b64(b"\xe9\0\0")] * 3),
    ("blob", "x'00e922'", '\0é"', 2004, *[b64(b'\0\xe9"')] * 3),
    ("point", "POINT(1, 2.5)", (b"\0" * 4 + POINT).decode("latin1"), 2004, b64(b"\0" * 4 + POINT),
     {"x": 1, "y": 2.5, "wkb": b64(POINT), "srid": None}, "POINT (1 2.5)"),
    ("json", "'{\"a\":1,\"b\":[true,null]}'", '{"a": 1, "b": [true, null]}', 12,
     *['{"a": 1, "b": [true, null]}'] * 2, {"a": 1, "b": [True, None]}),
    ("json", "NULL", None, 1111, None, None, None),
    ("date", "'2026-01-02'", "2026-01-02", 91, "2026-01-02", 20455, "2026-01-02"),
    ("date", "'1969-12-31'", "1969-12-31", 91, "1969-12-31", -1, "1969-12-31"),
    ("date", "'0000-00-00'", "0000-00-00", 91, "0000-00-00", None, "0000-00-00"),
    ("time", "'-838:59:59'", "-838:59:59", 92, "-838:59:59", -3020399000000, "-838:59:59"),
    ("datetime(3)", "'2026-01-02 03:00:00.12'", "2026-01-02 03:00:00.120", 93,
     "2026-01-02 03:00:00.120", 1767322800120, "2026-01-02 03:00:00.120"),
    ("datetime(4)", "'2026-01-02 03:00:00'", "2026-01-02 03:00:00.0000", 93,
     "2026-01-02 03:00:00.0000", 1767322800000000, "2026-01-02 03:00:00.0000"),
    ("timestamp", "'2026-01-02 03:00:00'", "2026-01-02 03:00:00", 93, "2026-01-02 03:00:00",
     "2026-01-02T03:00:00Z", "2026-01-02 03:00:00"),
    ("year", "2026", "2026", 12, 2026, 2026, 2026),
    ("year", "0", "0000", 12, 0, 0, 0),
]


def fill_values(db):
    db.sql("SET sql_mode = ''; CREATE TABLE t ("
           + ", ".join(f"c{n} {value[0]}" for n, value in enumerate(VALUES))
           + ") CHARSET utf8mb4;"
           "INSERT INTO t VALUES (" + ", ".join(value[1] for value in VALUES) + ")")


def column(index):
    return {f"c{n}": value[index] for n, value in enumerate(VALUES)}


def timeless(line):
    """With the digits of times, ids and positions replaced by #."""
    line = re.sub(r'("(?:es|ts|ts_..|xid|pos|thread|server_id)":|"gtid":"","id":)\d+', r"\1#", line)
    return re.sub(r'(?<=_ts":")[^"]*|(?<=pos":")[^"]*|binlog\.\d+|rowtap-[\d.]+',
                  lambda found: re.sub(r"\d", "#", found[0]), line)


@pytest.mark.servers("mysql", "mysql-full")
def test_values(db, rowtap):
    fill_values(db)
    canal, = rowtap.tail(db, "--format", "canal")
    assert (canal["mysqlType"], canal["data"], canal["sqlType"]) == \
        (column(0), [column(2)], column(3))
    assert canal["pkNames"] is None
    assert rowtap.tail(db, "--format", "ogg")[0]["after"] == column(4)
    debezium = rowtap.over("tail", db, "--format", "debezium")
    assert debezium.json["after"] == column(5)
    assert "zero or impossible dates" in debezium.err
    assert rowtap.tail(db, "--format", "maxwell")[0]["data"] == column(6)


@pytest.mark.servers("mysql-full")
def test_canal_types_come_from_the_log_when_nothing_declares_them(db, rowtap):
    fill_values(db)
    file = db.server.rotate()
    db.sql("DELETE FROM t")
    declared = {name: kind.replace("int(5) unsigned zerofill", "int unsigned")
                .replace("point", "geometry") for name, kind in column(0).items()}
    message, = rowtap("tail", file, "--include", db.name, "--format", "canal").changes
    assert (message["mysqlType"], message["data"]) == (declared, [column(2)])


def test_update_messages_to_the_letter(db, rowtap):
    db.sql(ORDERS)
    lines = {name: rowtap.over("tail", db, "--format", name).lines for name in FORMATS}
    assert {len(found) for found in lines.values()} == {3}
    update = {name: timeless(found[1]).replace(db.name, "shop") for name, found in lines.items()}
    assert update["canal"] == (
        '{"data":[{"id":"42","total":"24.50","note":"rush"}],"database":"shop","es":#,"gtid":"",'
        '"id":#,"isDdl":false,"mysqlType":{"id":"int unsigned","total":"decimal(8,2)",'
        '"note":"varchar(40)"},"old":[{"note":null}],"pkNames":["id"],"sql":"","sqlType":{"id":4,'
        '"total":3,"note":12},"table":"orders","ts":#,"type":"UPDATE"}')
    assert update["ogg"] == (
        '{"table":"shop.orders","op_type":"U","op_ts":"####-##-## ##:##:##.######",'
        '"current_ts":"####-##-##T##:##:##.######","pos":"####################",'
        '"primary_keys":["id"],"before":{"id":42,"total":24.50,"note":null},'
        '"after":{"id":42,"total":24.50,"note":"rush"}}')
    assert update["debezium"] == (
        '{"before":{"id":42,"total":"CZI=","note":null},"after":{"id":42,"total":"CZI=",'
        '"note":"rush"},"source":{"version":"rowtap-#.#.#","connector":"mysql","name":"rowtap",'
        '"ts_ms":#,"ts_us":#,"ts_ns":#,"sequence":null,"server_id":#,"gtid":null,"thread":#,'
        '"query":null,"file":"binlog.######","pos":#,"row":0,"db":"shop","table":"orders",'
        '"snapshot":"false"},"transaction":null,"op":"u","ts_ms":#,"ts_us":#,"ts_ns":#}')
    assert update["debezium-text"] == update["debezium"].replace("CZI=", "24.50")
    assert update["maxwell"] == (
        '{"database":"shop","table":"orders","type":"update","ts":#,"xid":#,"commit":true,'
        '"data":{"id":42,"total":24.50,"note":"rush"},"old":{"note":null}}')


def test_times_and_positions(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2), (3)")
    change = rowtap.tail(db)[-1]
    file, offset = change["position"].split(":")
    moment = datetime.datetime.fromisoformat(change["time"].replace("Z", "+00:00"))
    seconds = int(moment.timestamp())
    assert rowtap.tail(db, "--format", "canal")[0]["es"] == seconds * 1000
    assert [(message["op_ts"], message["pos"]) for message in rowtap.tail(db, "--format", "ogg")] \
        == [(f"{moment:%F %T.%f}", f"{int(file[-6:]):010}{int(offset) + n:010}") for n in range(3)]
    source = rowtap.tail(db, "--format", "debezium")[-1]["source"]
    assert (source["file"], source["pos"], source["row"], source["ts_ns"]) == \
        (file, int(offset), 2, (seconds * 10**6 + moment.microsecond) * 1000)
    assert [(message["ts"], message.get("xoffset"), message.get("commit"))
            for message in rowtap.tail(db, "--format", "maxwell")] == \
        [(seconds, 0, None), (seconds, 1, None), (seconds, None, True)]


def as_flink_reads(name, message):
    """The rows that it takes back, and those that it adds. It fails on any other message."""
    if name == "canal":
        kind, row, old = message["type"].lower(), message["data"][0], (message["old"] or [{}])[0]
    elif name == "maxwell":
        kind, row, old = message["type"], message["data"], message.get("old")
    else:
        kind = message["op_type" if name == "ogg" else "op"]
        images = {"I": "after", "c": "after", "D": "before", "d": "before",
                  "U": "before after", "u": "before after"}[kind]
        return ([message[image]] if image in images else [] for image in ("before", "after"))
    if kind == "update":
        return [{**row, **old}], [row]
    return {"insert": ([], [row]), "delete": ([row], [])}[kind]


@pytest.mark.servers("mysql", "mariadb")
def test_readers_end_with_the_table(db, rowtap):
    db.sql("CREATE TABLE t (a VARCHAR(9), b VARCHAR(9), c VARCHAR(9), PRIMARY KEY (b, a));"
           "INSERT INTO t VALUES ('1', '1', NULL), ('2', '1', 'x'), ('3', '3', 'y');"
           "CREATE INDEX i ON t (c); UPDATE t SET c = IF(c IS NULL, 'z', NULL);"
           "UPDATE t SET a = '9' WHERE a = '2'; DELETE FROM t WHERE a = '3'")
    for name in FORMATS:
        rows = []
        for message in rowtap.tail(db, "--format", name):
            gone, added = as_flink_reads(name, message)
            for row in gone:
                rows.remove(row)
            rows += added
        assert_same_rows(rows, db.rows("t"), name)
    assert rowtap.tail(db, "--format", "canal")[0]["pkNames"] == ["a", "b"]
    assert rowtap.tail(db, "--format", "ogg")[0]["primary_keys"] == ["b", "a"]
    assert "".join(message["op"] for message in rowtap.tail(db, "--format", "debezium")) == \
        "cccuuudcd"


def test_statements_are_sent_only_when_asked_for(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); ALTER TABLE t ADD n INT; CREATE INDEX i ON t (n);"
           "DROP INDEX i ON t; TRUNCATE t; RENAME TABLE t TO u; DROP TABLE u")
    for name in FORMATS:
        result = rowtap.over("tail", db, "--format", name)
        assert result.out == "" and f"{db.name}.t was truncated" in result.err

    def asked(name, op="ddl"):
        return rowtap.tail(db, "--format", name, "--op", op)

    assert [(message["type"], message["table"]) for message in asked("canal")] == [
        ("CREATE", "t"), ("ALTER", "t"), ("CINDEX", "t"), ("DINDEX", "t"), ("TRUNCATE", "t"),
        ("RENAME", "u"), ("ERASE", "u")]
    assert timeless(rowtap.over("tail", db, "--format", "canal", "--op", "ddl").lines[1]) == (
        f'{{"data":null,"database":"{db.name}","es":#,"gtid":"","id":#,"isDdl":true,'
        '"mysqlType":null,"old":null,"pkNames":null,"sql":"ALTER TABLE t ADD n INT",'
        '"sqlType":null,"table":"t","ts":#,"type":"ALTER"}')
    for op in ("ddl", "truncate"):
        assert [message["op_type"] for message in asked("ogg", op)] == ["T"]
    assert [message.get("op") or message["ddl"].split()[0] for message in asked("debezium")] == \
        ["CREATE", "ALTER", "CREATE", "DROP", "t", "RENAME", "DROP"]
    maxwell = asked("maxwell")
    assert [message["type"].removeprefix("table-") for message in maxwell] == \
        ["create", "alter", "alter", "alter", "truncate", "alter", "drop"]
    assert maxwell[1]["def"]["columns"] == [{"type": "int", "name": "id"},
                                            {"type": "int", "name": "n"}]


def test_debezium_decimals_are_the_shortest_twos_complement(db, rowtap):
    chance = random.Random(1)
    numbers = [0, 127, 128, -128, -129, 2**32, -2**63, 10**65 - 1, 1 - 10**65,
               *(chance.randint(-10**digits, 10**digits) for digits in range(1, 65))]
    db.sql("CREATE TABLE t (d DECIMAL(65,30))")
    db.many("INSERT INTO t VALUES (%s)", [(format(Decimal(f"{n}e-30"), "f"),) for n in numbers])
    assert [message["after"]["d"] for message in rowtap.tail(db, "--format", "debezium")] == \
        [b64(n.to_bytes(max(n, ~n).bit_length() // 8 + 1, "big", signed=True)) for n in numbers]


def test_maxwell_shapes(db, rowtap):
    shapes = ["LINESTRING (0 0, 1 -1.5)", "POLYGON ((0 0, 4 0, 4 4, 0 0), (1 1, 2 1, 2 2, 1 1))",
              "MULTIPOINT ((1 1), (2 2))", "MULTILINESTRING ((0 0, 1 1), (2 2, 3 3))",
              "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)))", "GEOMETRYCOLLECTION EMPTY",
              "GEOMETRYCOLLECTION (POINT (1 1), LINESTRING (0 0, 1 1))"]
    db.sql("CREATE TABLE t (g GEOMETRY)")
    db.many("INSERT INTO t VALUES (ST_GeomFromText(%s))", [(shape,) for shape in shapes])
    assert [message["data"]["g"] for message in rowtap.tail(db, "--format", "maxwell")] == shapes


def test_canal_timestamps_are_local(db, rowtap):
    db.sql("SET sql_mode = ''; CREATE TABLE t (at TIMESTAMP(1)); INSERT INTO t VALUES"
           "('2026-01-02 03:00:00.5'), ('2026-03-29 00:59:59'), ('2026-03-29 01:00:00'), (0)")
    messages = rowtap.tail(db, "--format", "canal", env={"TZ": "Europe/Berlin"})
    assert [message["data"][0]["at"] for message in messages] == [
        "2026-01-02 04:00:00.5", "2026-03-29 01:59:59.0", "2026-03-29 03:00:00.0",
        "0000-00-00 00:00:00.0"]


def test_rows_without_names_are_refused(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    file = db.server.rotate()
    db.sql("INSERT INTO t VALUES (1)")
    for name in FORMATS:
        result = rowtap("tail", file, "--include", db.name, "--format", name, status=1)
        assert result.out == "" and f"{db.name}.t at " in result.err and "--schema" in result.err


def test_partial_images(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, j JSON);"
           "INSERT INTO t VALUES (1, 1, JSON_OBJECT('k', 1, 'long', REPEAT('x', 99)))")
    start = db.position()
    db.sql("SET binlog_row_image = MINIMAL; UPDATE t SET a = 2")
    for name, data in (("canal", [{"id": "1", "a": "2"}]), ("maxwell", {"id": 1, "a": 2})):
        result = rowtap.over("tail", db, "--format", name, start=start)
        assert result.json["data"] == data and "only some columns" in result.err
    for name in ("ogg", "debezium"):
        result = rowtap.over("tail", db, "--format", name, start=start, status=1)
        assert result.out == "" and "binlog_row_image=FULL" in result.err
    db.sql("SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET j = JSON_SET(j, '$.k', 2)")
    assert "part of a JSON document" in rowtap.over("tail", db, "--format", "canal", status=1).err


def test_rules_shape_every_format(db, rowtap):
    db.sql(ORDERS)
    for name in FORMATS:
        result = rowtap.over("tail", db, "--format", name, "--drop", "*.*.note", "--mask",
                             "*.*.total", "--route", f"all.sales:{db.name}.orders")
        assert len(result.changes) == 3 and "sales" in result.out
        assert not re.search(r"note|rush|24\.50|CZI=|orders", result.out), name
