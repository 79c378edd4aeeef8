"""A copy by SELECT gives the log's very values, and their SQL literals store the same bytes."""

import os
import re
from collections import Counter

import pytest

from support.random_tables import Generator, fill_random_tables

SEED = int(os.environ.get("ROWTAP_SEED", 1))
SERVERS = ("mysql", "mariadb", "mysql-5.7", "mysql-9")


def after_texts(lines, op):
    """Each row of that kind of change, exactly as it was printed."""
    return Counter(line.partition('"after":')[2] for line in lines
                   if line.startswith(f'{{"op":"{op}"'))


def copied_lines(rowtap, db, folder):
    rowtap("forward", db.url, "--include", db.name, "--snapshot", "--until", "now",
           "--format", "json", "--to", f"file://{folder}")
    return [line for path in sorted(folder.rglob("[!.]*.json*"))
            for line in path.read_bytes().decode().split("\n")[:-1]]


def reinsert(db):
    """Deletes each table's rows and inserts them again, so that the log has them all as inserts."""
    for table in db.tables():
        db.sql(f"SET sql_log_bin=0; CREATE TABLE kept LIKE {table};"
               f"INSERT INTO kept SELECT * FROM {table}; DELETE FROM {table}; SET sql_log_bin=1;"
               f"INSERT INTO {table} SELECT * FROM kept;"
               "SET sql_log_bin=0; DROP TABLE kept; SET sql_log_bin=1")


def stored_bytes(db):
    """Tells apart what reads alike: twin characters, a DECIMAL in a document, empty labels."""
    contents = {}
    for table in db.tables():
        forms = [f"{name} * 1e0" if kind.startswith(("float", "double")) else
                 f"{name} | 0" if kind.startswith(("enum", "set", "bit")) else
                 f"CAST({name} AS BINARY)" for name, kind, *_ in db.sql(f"DESCRIBE {table}")]
        contents[table] = Counter(db.sql(f"SELECT {', '.join(forms)} FROM {table}"))
    return contents


def assert_undo_restores(rowtap, db, *statements):
    before, start = stored_bytes(db), db.position()
    for statement in statements:
        db.sql(statement)
    assert stored_bytes(db) != before
    db.script(rowtap("undo", db.url, "--include", db.name, "--from", start).raw)
    assert stored_bytes(db) == before


@pytest.mark.servers(*SERVERS)
def test_copied_rows_are_printed_as_logged_ones(db, rowtap, tmp_path):
    fill_random_tables(db, SEED, 12)
    if not db.server.is_mariadb:
        db.sql("CREATE TABLE odd (j JSON); INSERT INTO odd VALUES (JSON_ARRAY("
               "_utf8mb4 x'1E1F', CAST(REPEAT('z', 200) AS BINARY), 1.50, TIME'-1:02:03'))")
    start = db.position()
    reinsert(db)
    logged = rowtap.over("tail", db, start=start).lines
    copied = copied_lines(rowtap, db, tmp_path / "out")
    if db.server.version < (5, 7, 22):
        # Its SELECT prints a document's 1.0 as 1.
        logged, copied = ([re.sub(r"\.0(?=[],}])", "", line) for line in lines]
                          for lines in (logged, copied))
    assert len(logged) > 100
    assert after_texts(copied, "snapshot") == after_texts(logged, "insert")


@pytest.mark.servers("mariadb")
def test_a_two_digit_year_keeps_its_century(db, rowtap, tmp_path):
    db.sql("CREATE TABLE t (y YEAR(2)); INSERT INTO t VALUES (1), (69), (70), (2000), (1950)")
    logged = rowtap.over("tail", db)
    assert [change["after"]["y"] for change in logged.changes[1:4]] == [2001, 2069, 1970]
    assert after_texts(copied_lines(rowtap, db, tmp_path / "out"), "snapshot") == \
        after_texts(logged.lines, "insert")


@pytest.mark.servers("mysql", "mariadb")
def test_a_copy_goes_on_after_a_key_of_any_type(db, rowtap, tmp_path):
    """Each table has more rows than a copy's first chunk."""
    generator = Generator(db.server, SEED)
    columns = [column for column in (family() for family in generator.families) if column.keyable]
    db.sql("SET sql_mode='ALLOW_INVALID_DATES', sql_log_bin=0")
    for number, column in enumerate(columns):
        db.sql(f"CREATE TABLE t{number} (k {column.declaration}, n INT, PRIMARY KEY (k, n))")
        db.sql(f"INSERT IGNORE INTO t{number} VALUES " +
               ", ".join(f"({column.literal()}, {n})" for n in range(2500)))
    lines = copied_lines(rowtap, db, tmp_path / "out")
    assert len(lines) == len(set(lines)) == 2500 * len(columns)


@pytest.mark.servers(*SERVERS)
def test_literals_of_random_tables_store_the_same_values(db, rowtap):
    fill_random_tables(db, SEED, 12)
    assert_undo_restores(rowtap, db, *(
        f"UPDATE {table} SET n = -n WHERE n % 2; DELETE FROM {table} WHERE n >= 0"
        for table in db.tables()))


def test_a_float_key_past_its_declared_range_is_found(db, rowtap):
    db.sql("CREATE TABLE t (k FLOAT(12,4) PRIMARY KEY, n INT);"
           "INSERT IGNORE INTO t VALUES (1e20, 1), (-1e20, 1), (0.7, 1)")
    assert_undo_restores(rowtap, db, "UPDATE t SET n = 2")


@pytest.mark.servers("mysql", "mariadb")
def test_literals_keep_characters_that_read_alike(db, rowtap):
    db.sql("""CREATE TABLE t (twins VARCHAR(9) CHARSET cp932, slashes VARCHAR(9) CHARSET sjis,
                              unmapped VARCHAR(9) CHARSET cp1250, n INT);
        INSERT INTO t VALUES (x'81E6', x'5C', x'81', 1), (x'879A', x'815F', x'83', 1),
                             (x'FA5B', x'90E15C', '?', 1)""")
    assert len({row["twins"] for row in db.rows("t")}) == 1
    assert_undo_restores(rowtap, db, "UPDATE t SET n = 2", "DELETE FROM t")


@pytest.mark.servers("mysql", "mariadb")
def test_bytes_that_spell_the_old_text_in_utf8_are_a_change(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, v VARCHAR(9) CHARSET cp1250, n INT);"
           "INSERT INTO t VALUES (1, 'Á', 1)")
    assert_undo_restores(rowtap, db, f"UPDATE t SET v = x'{'Á'.encode().hex()}', n = 2")


def test_another_type_with_the_same_text_in_a_document_is_a_change(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, j JSON);"
           "INSERT INTO t VALUES (1, JSON_ARRAY(1.5, DATE'2020-01-02'))")
    start = db.position()
    db.sql("UPDATE t SET j = CAST(j AS CHAR)")
    db.script(rowtap("undo", db.url, "--include", db.name, "--from", start).raw)
    assert db.sql("SELECT JSON_TYPE(j->'$[0]'), JSON_TYPE(j->'$[1]') FROM t")[0] == \
        ("DECIMAL", "DATE")


def test_literals_keep_the_types_in_a_document(db, rowtap):
    db.sql("""CREATE TABLE t (id INT PRIMARY KEY, j JSON);
        INSERT INTO t VALUES (1, JSON_ARRAY(1.10, CAST(5 AS DECIMAL), 1.1e0, DATE'2020-01-02',
            TIME'-1:02:03.5', TIMESTAMP'2020-01-02 03:04:05', x'00FF', '2020-01-02', TRUE, NULL,
            0.1e0 + 0.2e0, JSON_OBJECT('q"\\n', REPEAT('p', 300))));
        SET binlog_row_value_options='PARTIAL_JSON'""")
    types = "SELECT " + ", ".join(f"JSON_TYPE(j->'$[{index}]')" for index in range(12)) + " FROM t"
    before = db.sql(types)
    assert_undo_restores(rowtap, db, "UPDATE t SET j = JSON_SET(j, '$[0]', 2.50)", "DELETE FROM t")
    assert db.sql(types) == before
