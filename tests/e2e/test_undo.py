"""rowtap undo and --format sql: the SQL is run, and the tables are compared."""

import dataclasses
import random
import re
import subprocess

import pytest

from support.mysql import quote_name
from support.random_tables import fill_random_tables
from support.values import assert_same_rows

both = pytest.mark.servers("mysql", "mariadb")

EVERY_TYPE = ("awkward-names", "binary-padding", "compressed-transactions", "float-roundtrip",
              "integer-signs", "json-opaque", "mariadb-uuid-inet", "no-primary-key", "xa-rollback",
              "zero-dates")
HIDDEN_COLUMNS = ("mariadb-compression", "mariadb-hidden-columns", "mysql-hidden-columns")


def tamed(case):
    """MySQL garbles a TIME of over a day in a JSON document, each time differently."""
    return dataclasses.replace(case, sql=case.sql.replace("TIME'-837:", "TIME'-23:"))


def contents(db):
    return {table: db.rows(table) for table in db.tables()}


def assert_contents(db, expected):
    for table, rows in expected.items():
        assert_same_rows(db.rows(table), rows, table)


def undo(rowtap, db, start, *arguments):
    """Writes the SQL, runs it in a session with unhelpful settings, and returns it."""
    script = rowtap("undo", db.url, "--include", db.name, "--from", start, *arguments).raw
    db.server.script(b"SET NAMES latin1, time_zone='+09:00', "
                     b"sql_mode='TRADITIONAL,ANSI_QUOTES,NO_BACKSLASH_ESCAPES';\n" + script)
    return script.decode()


def set_apart(script):
    return re.findall(r"^-- (?:UPDATE|INSERT|DELETE) .*;  -- (.*)$", script, re.MULTILINE)


def make_orders(db, count=5):
    db.sql("CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(20), note VARCHAR(20))")
    db.many("INSERT INTO orders VALUES (%s, %s, %s)",
            [(number, f"was {number}", "") for number in range(1, count + 1)])
    return db.position()


def orders(db):
    return db.sql("SELECT * FROM orders ORDER BY id")


@pytest.mark.cases(*EVERY_TYPE, *HIDDEN_COLUMNS)
def test_deleted_rows_of_every_type_come_back(case, db, rowtap):
    with tamed(case).loaded(db):
        before = contents(db)
        start = db.position()
        for table in before:
            db.sql(f"DELETE FROM {quote_name(table)}")
        assert any(before.values())
        assert not set_apart(undo(rowtap, db, start))
        assert_contents(db, before)


@pytest.mark.cases(*EVERY_TYPE)
def test_guards_of_every_type_match_so_a_whole_history_unwinds(case, db, rowtap):
    tamed(case).run(db)
    assert not set_apart(undo(rowtap, db, db.start))
    assert_contents(db, {table: [] for table in db.tables()})


@both
def test_random_tables_unwind_and_are_made_again(db, rowtap):
    fill_random_tables(db, seed=11, count=8)
    before, until = contents(db), db.position()
    script = rowtap.over("tail", db, "--format", "sql", "--op", "insert,update,delete").raw
    assert not set_apart(undo(rowtap, db, db.start))
    assert_contents(db, {table: [] for table in before})
    undo(rowtap, db, until)
    assert_contents(db, before)
    for table in before:
        db.sql(f"DELETE FROM {table}")
    db.server.script(script)
    assert_contents(db, before)


@pytest.mark.cases(*EVERY_TYPE, "mysql-hidden-columns")
def test_sql_format_makes_the_same_tables_again(case, db, rowtap):
    tamed(case).run(db)
    before = contents(db)
    script = rowtap.over("tail", db, "--format", "sql").raw
    db.sql("DROP TABLE " + ", ".join(map(quote_name, before)))
    settings = b"SET sql_generate_invisible_primary_key=OFF;" if "hidden" in case.name else b""
    db.server.script(settings + script)
    assert_contents(db, before)


@both
def test_sql_format_keeps_a_routine_whole_and_never_runs_routed_ddl(db, new_db, rowtap):
    make_orders(db)
    db.sql(f"CREATE PROCEDURE p() BEGIN SELECT ';{'/' * 50}'; SELECT 2; END")
    script = rowtap.over("tail", db, "--format", "sql").raw
    db.sql("DROP TABLE orders; DROP PROCEDURE p")
    db.server.script(script)
    assert "SELECT 2" in db.sql("SHOW CREATE PROCEDURE p")[0][2]

    copy = new_db(db.server)
    make_orders(copy, count=0)
    start = db.position()
    db.sql("INSERT INTO orders VALUES (9, 'new', ''); TRUNCATE orders")
    db.sql("INSERT INTO orders VALUES (10, 'newer', '')")
    db.server.script(rowtap.over("tail", db, "--format", "sql", "--route",
                                 f"{copy.name}.*:{db.name}.*", start=start).raw)
    assert [row[0] for row in orders(db)] == [10]
    assert orders(copy)[-1][0] == 10


@both
def test_sql_format_runs_ddl_as_its_session_did(db, rowtap):
    db.sql("SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', time_zone = '+05:30'")
    db.sql("""CREATE TABLE "a" ("e" ENUM('c:\\')); INSERT INTO a VALUES (1);
        SET timestamp = 1700000000.25;
        ALTER TABLE a ADD fixed TIMESTAMP DEFAULT '2027-01-02 00:00:00',
            ADD made DATETIME(6) DEFAULT NOW(6);
        SET timestamp = DEFAULT; CREATE TABLE b ENGINE=InnoDB SELECT * FROM a;
        INSERT INTO a (e) VALUES (1)""")
    before = contents(db)
    script = rowtap.over("tail", db, "--format", "sql").raw
    db.sql("DROP TABLE a, b")
    db.server.script(script)
    assert_contents(db, before)


@pytest.mark.servers("mysql-gtid", "mariadb")
def test_tables_that_cannot_roll_back_come_last(db, rowtap):
    make_orders(db, 1)
    db.sql("CREATE TABLE plain (id INT PRIMARY KEY) ENGINE=MyISAM; INSERT INTO plain VALUES (1)")
    before, start = contents(db), db.position()
    db.sql("UPDATE plain SET id = 2; DELETE FROM orders; UPDATE plain SET id = 3")
    script = undo(rowtap, db, start)
    assert_contents(db, before)
    assert script.index("`orders`") < script.index("COMMIT") < script.index("`plain`")


@pytest.mark.servers("mariadb")
def test_a_sequence_is_left_where_it_is(db, rowtap):
    db.sql("CREATE SEQUENCE s; CREATE TABLE t (id INT PRIMARY KEY DEFAULT NEXTVAL(s))")
    start = db.position()
    db.sql("INSERT INTO t VALUES ()")
    assert undo(rowtap, db, start).startswith("-- 1 change to undo.")
    assert db.rows("t") == []


@pytest.mark.servers("mysql", "mysql-full", "mariadb")
def test_update_without_where_spares_what_was_changed_later(db, rowtap):
    start = make_orders(db, 7)
    db.sql("UPDATE orders SET status = 'oops'")
    until = db.position()
    db.sql("UPDATE orders SET status = 'shipped' WHERE id = 1")
    db.sql("UPDATE orders SET status = 'x' WHERE id = 2;"
           "UPDATE orders SET status = 'oops' WHERE id = 2")
    db.sql("UPDATE orders SET note = 'later' WHERE id = 3")
    db.sql("DELETE FROM orders WHERE id = 4; INSERT INTO orders VALUES (4, 'oops', 'another')")
    db.sql("UPDATE orders SET id = 50 WHERE id = 5; UPDATE orders SET id = 5 WHERE id = 6")
    script = undo(rowtap, db, start, "--until", until)
    assert orders(db) == [(1, "shipped", ""), (2, "oops", ""), (3, "was 3", "later"),
                          (4, "oops", "another"), (5, "oops", ""), (7, "was 7", ""),
                          (50, "oops", "")]
    assert script.startswith("-- 2 changes to undo; 5 set apart")
    assert set_apart(script).count("changed again later: status") == 2
    assert "`note`" not in script


@both
def test_a_later_change_that_the_rules_hide_still_counts(db, rowtap):
    start = make_orders(db, 2)
    db.sql("UPDATE orders SET status = 'oops'")
    db.sql("DELETE FROM orders WHERE id = 1; INSERT INTO orders VALUES (1, 'oops', '')")
    script = undo(rowtap, db, start, "--op", "update", "--where", "status = 'oops'")
    assert orders(db) == [(1, "oops", ""), (2, "was 2", "")]
    assert "the rules left out, and that stay: 2" in script


@both
def test_guards_spare_what_changes_after_the_sql_is_written(db, rowtap):
    start = make_orders(db, 4)
    db.sql("UPDATE orders SET status = 'oops' WHERE id < 4; DELETE FROM orders WHERE id = 4")
    db.sql("INSERT INTO orders VALUES (5, 'new', '')")
    script = rowtap.over("undo", db, start=start).raw
    db.sql("UPDATE orders SET status = 'OOPS' WHERE id = 1")
    db.sql("UPDATE orders SET status = 'oops ' WHERE id = 2")
    db.sql("INSERT INTO orders VALUES (4, 'other', ''); UPDATE orders SET note = 'x' WHERE id = 5")
    db.server.script(script)
    assert orders(db) == [(1, "OOPS", ""), (2, "oops ", ""), (3, "was 3", ""), (4, "other", ""),
                          (5, "new", "x")]


def scramble(db, chance, steps):
    for _ in range(steps):
        one, other, value = chance.randrange(8), chance.randrange(8), chance.randrange(3)
        table = chance.choice(["keyed", "keyless"])
        db.sql(chance.choice([
            f"INSERT IGNORE INTO {table} VALUES ({one}, {value}, {value})",
            f"REPLACE INTO {table} VALUES ({one}, {value}, NULL)",
            f"UPDATE {table} SET {chance.choice('ab')} = {value} WHERE id IN ({one}, {other})",
            f"UPDATE IGNORE {table} SET id = {other} WHERE id = {one}",
            f"DELETE FROM {table} WHERE id = {one} LIMIT 1"]))


@both
def test_many_changes_to_few_rows_unwind(db, rowtap):
    chance = random.Random(5)
    db.sql("CREATE TABLE keyed (id INT PRIMARY KEY, a INT, b INT)")
    db.sql("CREATE TABLE keyless (id INT, a INT, b INT)")
    scramble(db, chance, 40)
    before, start = contents(db), db.position()
    scramble(db, chance, 300)
    undo(rowtap, db, start)
    assert_contents(db, before)


@both
def test_a_later_change_follows_its_row_back_through_a_key_change(db, rowtap):
    start = make_orders(db, 1)
    db.sql("UPDATE orders SET status = 'oops'; UPDATE orders SET id = 2")
    until = db.position()
    db.sql("UPDATE orders SET status = 'x'; UPDATE orders SET status = 'oops'")
    assert set_apart(undo(rowtap, db, start, "--until", until)) == ["changed again later: status"]
    assert orders(db) == [(1, "oops", "")]


@pytest.mark.servers("mysql", "mysql-full", "mariadb", "mariadb-full")
def test_columns_that_the_server_fills_in(db, rowtap):
    db.sql("""SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO', timestamp = 1700000000;
        CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, n INT, note INT, twice INT AS (n * 2),
            kept INT AS (n + 1) STORED, made DATETIME DEFAULT NOW(),
            touched TIMESTAMP DEFAULT NOW() ON UPDATE NOW());
        INSERT INTO t (id, n) VALUES (0, 0), (1, 1), (2, 2), (3, 3)""")
    before, start = db.rows("t"), db.position()
    db.sql("""UPDATE t SET n = 9 WHERE id = 1; SET timestamp = 1700000100;
        UPDATE t SET n = 9 WHERE id > 1; DELETE FROM t WHERE id = 0""")
    until = db.position()
    db.sql("SET timestamp = 1700000200; UPDATE t SET note = 1 WHERE id = 3")
    script = undo(rowtap, db, start, "--until", until)
    before[3].update(note=1, touched="2023-11-14 22:16:40")
    assert_same_rows(db.rows("t"), before, "t")
    assert "`made` = " not in script


@both
@pytest.mark.parametrize("statement, apart", [
    ("TRUNCATE orders", 3), ("ALTER TABLE orders ADD extra INT, ADD KEY (status)", 0),
    ("ALTER TABLE orders DROP note", 1), ("ALTER TABLE orders CHANGE status state VARCHAR(20)", 3),
    ("RENAME TABLE orders TO old; CREATE TABLE orders LIKE old", 3),
    ("SET binlog_format = STATEMENT; UPDATE orders SET status = 'oops'", 3)])
def test_later_statements(db, rowtap, statement, apart):
    start = make_orders(db, 3)
    db.sql("UPDATE orders SET status = 'oops' WHERE id < 3; DELETE FROM orders WHERE id = 3")
    until = db.position()
    db.sql(statement)
    assert len(set_apart(undo(rowtap, db, start, "--until", until))) == apart
    assert sum(row[1].startswith("was") for row in orders(db)) == 3 - apart


@both
def test_it_names_ddl_and_cascades_and_starts_no_cascade(db, rowtap):
    db.sql("""CREATE TABLE parent (id INT PRIMARY KEY, up INT,
            FOREIGN KEY (up) REFERENCES parent (id) ON DELETE SET NULL);
        CREATE TABLE child (id INT PRIMARY KEY, parent INT,
            FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE);
        CREATE TABLE doomed (id INT);
        INSERT INTO parent VALUES (1, NULL); INSERT INTO child VALUES (10, 1)""")
    start = db.position()
    db.sql("DELETE FROM parent; INSERT INTO parent VALUES (2, NULL), (3, NULL); DROP TABLE doomed")
    until = db.position()
    db.sql("INSERT INTO child VALUES (20, 2)")
    script = undo(rowtap, db, start, "--until", until)
    assert re.search(r"^-- Cannot be brought back: rows of \w+\.child ", script, re.MULTILINE)
    assert re.search(r"^-- Statements that cannot be undone.*\n-- .*DROP TABLE `doomed`", script,
                     re.MULTILINE)
    assert db.sql("SELECT id FROM parent ORDER BY id") == [(1,), (2,)]
    assert db.sql("SELECT id FROM child") == [(20,)]


@both
def test_nothing_breaks_out_of_a_comment(db, rowtap):
    table, column = "`t\nDROP TABLE canary;`", "`c\rDROP TABLE canary;\nx`"
    db.sql(f"CREATE TABLE canary (id INT);"
           f"CREATE TABLE {table} (id INT PRIMARY KEY, {column} TEXT)")
    db.sql(f"INSERT INTO {table} VALUES (1, %s), (2, %s)", *["\n'; DROP TABLE canary; -- \\"] * 2)
    start = db.position()
    db.sql(f"UPDATE {table} SET {column} = '*/'")
    db.sql("CREATE TABLE other (id INT) COMMENT '\nDROP TABLE canary;\n'")
    until = db.position()
    db.sql(f"UPDATE {table} SET {column} = 'later' WHERE id = 1")
    assert len(set_apart(undo(rowtap, db, start, "--until", until))) == 1
    assert "canary" in db.tables()
    assert db.value(f"SELECT {column} FROM {table} WHERE id = 2").endswith("-- \\")


def test_names_stay_text_on_a_terminal(db, rowtap):
    db.sql("CREATE TABLE `t\x1b[2J` (id INT PRIMARY KEY); INSERT INTO `t\x1b[2J` VALUES (1)")
    for command in [("undo",), ("tail", "--format", "sql")]:
        terminal = rowtap.terminal("sh", "-c", '"$@"; cat', "sh", rowtap.program, *command, db.url,
                                   "--include", db.name, "--from", db.start, "--until", "now")
        terminal.wait_for("COMMIT;", f"`{db.name}`.`t\\x1b[2J`")


@pytest.mark.servers("mysql-gtid")
def test_a_range_by_time_or_gtids(db, rowtap):
    start = make_orders(db, 2)
    db.sql("UPDATE orders SET status = 'oops'")
    ends = ["gtid:" + db.server.gtids(), f"{db.value('SELECT NOW(6)').isoformat()}Z"]
    db.sql("UPDATE orders SET status = 'later' WHERE id = 1")
    for until in ends:
        assert "1 change to undo; 1 set apart" in rowtap(
            "undo", db.url, "--include", db.name, "--from", start, "--until", until).err


@both
def test_refusals_say_why_and_write_nothing(db, rowtap):
    make_orders(db)
    db.server.rotate()
    start = db.position()
    db.sql("UPDATE orders SET note = 'whole'")
    for arguments, status, reason in [
            (["--mask", f"{db.name}.orders.note", "--from", start], 2, "mask"),
            (["--drop", f"{db.name}.orders.note", "--from", start], 2, "drop"),
            ([], 2, "--from")]:
        refusal = rowtap("undo", db.url, "--include", db.name, *arguments, status=status)
        assert reason in refusal.err and refusal.out == ""

    files = db.server.binlog_files()[-1:]
    refusal = rowtap("undo", *files, "--include", db.name, "--from", start, status=1)
    assert "not certain" in refusal.err and refusal.out == ""

    db.sql("SET binlog_row_image = MINIMAL; UPDATE orders SET note = 'part'")
    refusal = rowtap.over("undo", db, start=start, status=1)
    assert "partial" in refusal.err and "binlog_row_image" in refusal.err and refusal.out == ""


def test_from_files_with_a_schema(db, rowtap, tmp_path):
    start = make_orders(db, 2)
    (tmp_path / "schema.sql").write_bytes(
        db.server.run_tool("mysqldump", "--no-data", "--databases", db.name))
    db.sql("UPDATE orders SET status = 'oops'")
    until = db.position()
    db.server.rotate()
    db.sql("UPDATE orders SET status = 'later' WHERE id = 1")
    script = rowtap("undo", *db.server.binlog_files()[-2:], "--schema", "schema.sql",
                    "--include", db.name, "--from", start, "--until", until)
    assert "1 change to undo; 1 set apart" in script.err
    db.server.script(script.raw)
    assert orders(db) == [(1, "later", ""), (2, "was 2", "")]


@pytest.mark.servers("mariadb")
@pytest.mark.measures_memory
def test_a_million_rows_take_little_memory(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT) ENGINE=MyISAM")
    db.sql("INSERT INTO t SELECT seq, 0 FROM seq_1_to_1000000")
    start = db.position()
    db.sql("UPDATE t SET n = 1")
    until = db.position()
    db.sql("UPDATE t SET n = 2 WHERE id % 10 <> 0")
    process = rowtap.start("undo", db.url, "--include", db.name, "--from", start, "--until", until,
                           stdout=subprocess.PIPE)
    assert process.popen.stdout.readline().startswith(b"-- 100,000 changes to undo; 900,000 set")
    assert process.peak_megabytes() < 100
