"""Has real servers write the binary seeds of the events and json targets again.

PYTHONPATH=tests /usr/bin/python3 -m fuzz.record
"""

import struct
from pathlib import Path
from typing import Iterator

from support.database import Database
from support.mysql import MySQL

SEEDS = Path(__file__).parent / "seeds"
HEADER_SIZE = 19
PARTIAL_UPDATE = 39

NUMBERS = """
CREATE TABLE t (id INT PRIMARY KEY, a TINYINT UNSIGNED, b SMALLINT, c MEDIUMINT, u BIGINT UNSIGNED,
  n DECIMAL(30,11), f FLOAT, r DOUBLE, k BIT(9), y YEAR, d DATE, t TIME(3), m DATETIME(6),
  z TIMESTAMP(1) NULL);
INSERT INTO t VALUES (1, 200, -2, 3, 1e19, -12.5, .1, 1e300, 257, 2027, '2027-01-02', '-838:00:01',
  '2027-01-02 03:04:05.678', '2027-01-02 03:04:05');
UPDATE t SET id = 2, n = NULL; DELETE FROM t"""
STRINGS = """
CREATE TABLE t (id CHAR(70) PRIMARY KEY, a VARCHAR(9) CHARSET latin1, b BINARY(3),
  c TEXT CHARSET sjis, u TINYTEXT CHARSET utf16, l LONGBLOB, e ENUM('x','é'), s SET('p','q'),
  g GEOMETRY, j JSON);
INSERT INTO t VALUES ('k', 'é', 'a', '日本', '😀', 0xff, 'é', 'p,q', ST_GeomFromText(
  'GEOMETRYCOLLECTION(POINT(1 2),POLYGON((0 0,0 1,1 1,0 0)))'), '{"a": [1, "x\\\\n"]}');
UPDATE t SET j = JSON_SET(j, '$.a[0]', 2), g = POINT(1, 2), a = 'b\\nc'"""
TRANSACTIONS = """
CREATE TABLE t (id INT PRIMARY KEY, n TEXT); CREATE TABLE m (id INT) ENGINE=MyISAM;
BEGIN; INSERT INTO t VALUES (1, ''); SAVEPOINT s; INSERT INTO t VALUES (2, '');
INSERT INTO m VALUES (1); ROLLBACK TO s; COMMIT;
XA START 'x'; DELETE FROM t; XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'"""
CHANGES = """
CREATE TABLE t (id INT PRIMARY KEY, n TEXT); INSERT INTO t VALUES (1, 'a');
ALTER TABLE t ADD c INT FIRST; RENAME TABLE t TO u; UPDATE u SET c = 1;
SET binlog_format=STATEMENT; DELETE FROM u; TRUNCATE u"""
TAGGED = """
SET gtid_next='AUTOMATIC:tag'; CREATE TABLE t (v VECTOR(2));
INSERT INTO t VALUES (TO_VECTOR('[1,2]'))"""
MARIADB_TYPES = """
SET GLOBAL mysql56_temporal_format=OFF;
CREATE TABLE t (u UUID, i INET6, c TEXT COMPRESSED, b BLOB UNIQUE, t TIME(2), m DATETIME(3),
  z TIMESTAMP(5) NULL, o DATETIME);
SET GLOBAL mysql56_temporal_format=ON;
INSERT INTO t VALUES (UUID(), '::1', REPEAT('ab', 99), 0x01, '-1:2:3', NOW(), NOW(), NOW());
CREATE TABLE v (id INT PRIMARY KEY) WITH SYSTEM VERSIONING; INSERT INTO v VALUES (1);
DELETE FROM v"""

FULL = {"binlog_row_metadata": "FULL"}
LOGS: dict[str, dict[str, tuple[dict[str, object], str]]] = {
    "mysql-9": {
        "numbers": ({}, NUMBERS),
        "strings": ({**FULL, "binlog_row_value_options": "PARTIAL_JSON"}, STRINGS),
        "minimal": ({"binlog_row_image": "MINIMAL", "binlog_row_value_options": "PARTIAL_JSON",
                     "binlog_rows_query_log_events": "ON"}, STRINGS),
        "compressed": ({"binlog_transaction_compression": "ON"}, NUMBERS),
        "tagged": ({}, TAGGED),
    },
    "mysql-8.4": {
        "transactions": ({}, TRANSACTIONS),
        "checksums": ({"binlog_checksum": "CRC32"}, NUMBERS),
        "changes": ({}, CHANGES),
    },
    "mariadb": {
        "numbers": ({**FULL}, NUMBERS),
        "strings": ({"binlog_row_metadata": "MINIMAL"}, STRINGS),
        "transactions": ({}, TRANSACTIONS),
        "compressed": ({"log_bin_compress": "ON", "log_bin_compress_min_len": 10}, NUMBERS),
        "types": ({}, MARIADB_TYPES),
    },
}

DOCUMENTS = [
    ("""'{"a": [1, -70000, 1e300, 9999999999, true, null], "k\\\\"": {"b": "é\\\\n"}}'""",
     """JSON_REMOVE(JSON_SET(j, '$.a[last]', 2, '$."k\\\\"".b', 'x'), '$.a[1]')"""),
    ("JSON_ARRAY(1.50, DATE'2027-01-02', TIME'-1:02:03', TIMESTAMP'2027-01-02 03:04:05.6', 0xff,"
     " b'1', CAST(1 AS UNSIGNED), 'long enough to leave room')",
     "JSON_REPLACE(j, '$[7]', 2.5)"),
    ("""'{"aa": {}, "b": [[], [0.5]], "c": "long enough to leave room"}'""",
     "JSON_REMOVE(j, '$.aa', '$.b[1][0]')"),
]


def record(server: MySQL, settings: dict[str, object], sql: str) -> bytes:
    database = Database(server, "d")
    with server.globals(**settings):
        log = server.rotate()
        database.script(sql)
        server.rotate()
    database.drop()
    return log.read_bytes()


def bodies(log: bytes, kind: int) -> Iterator[bytes]:
    at = 4
    while at < len(log):
        this_kind, size = struct.unpack_from("<4xB4xI", log, at)
        if this_kind == kind:
            yield log[at + HEADER_SIZE:at + size]
        at += size


def record_documents(server: MySQL) -> None:
    for number, (document, update) in enumerate(DOCUMENTS):
        log = record(server, {"binlog_row_value_options": "PARTIAL_JSON"},
                     f"CREATE TABLE t (j JSON); INSERT INTO t VALUES ({document});"
                     f"UPDATE t SET j = {update}")
        row = next(bodies(log, PARTIAL_UPDATE))[14:]
        size, = struct.unpack_from("<I", row)
        (SEEDS / "json" / f"update-{number}").write_bytes(
            row[:2] + row[4:4 + size] + row[4 + size + 7:])


def main() -> None:
    for profile, logs in LOGS.items():
        # With no checksums, a changed event still reaches its parser.
        with MySQL(profile, "--binlog-checksum=NONE") as server:
            for name, (settings, sql) in logs.items():
                (SEEDS / "events" / f"{profile}-{name}").write_bytes(record(server, settings, sql))
            if profile == "mysql-9":
                record_documents(server)


if __name__ == "__main__":
    main()
