"""Column names on servers that log none: proven or positional, never guessed."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pymysql
import pytest

from support.mirror import Mirror, assert_mirrored
from support.waiting import wait_until
from support.writer import BusyWriter

both = pytest.mark.servers("mysql", "mariadb")


def unlogged(db, statements):
    """Stands for DDL that is older than the log."""
    db.sql(f"SET sql_log_bin = 0; {statements}; SET sql_log_bin = 1")


def afters(changes):
    return [change["after"] for change in changes if change["op"] == "insert"]


def replay(rowtap, db, *arguments, **options):
    result = rowtap.over("tail", db, *arguments, **options)
    return afters(result.changes), result.err


def tail_files(rowtap, db, *arguments):
    return rowtap("tail", *db.server.binlog_files(), "--from", db.start, "--include", db.name,
                  *arguments)


def lose_a_column(db):
    """The types are the same on both sides of the ALTER, so only a definition can tell."""
    db.sql("INSERT INTO t VALUES (1, 10, 2); ALTER TABLE t DROP discount, ADD tax INT AFTER qty;"
           "INSERT INTO t VALUES (2, 3, 19)")


SALES = "CREATE TABLE t (id INT PRIMARY KEY, discount INT, qty INT)"
SALES_ROWS = [{"id": 1, "discount": 10, "qty": 2}, {"id": 2, "qty": 3, "tax": 19}]
POSITIONAL_ROWS = [{"@1": 1, "@2": 10, "@3": 2}, SALES_ROWS[1]]


@both
def test_a_create_before_the_start_is_found(db, rowtap):
    db.sql(SALES)
    db.server.rotate()
    start = db.position()
    lose_a_column(db)
    rows, err = replay(rowtap, db, start=start)
    assert rows == SALES_ROWS and "certain" not in err


@both
def test_what_cannot_be_derived_is_positional_and_says_why_once(db, rowtap):
    unlogged(db, SALES)
    db.sql("INSERT INTO t VALUES (0, 0, 0); ALTER TABLE t COMMENT 'x'")
    lose_a_column(db)
    result = rowtap.over("tail", db)
    assert afters(result.changes)[1:] == POSITIONAL_ROWS
    assert result.changes[0]["key"] is None
    assert result.err.count("not certain") == 1
    assert "does not say what it replaced" in result.err and "--schema" in result.err


@both
def test_ddl_is_inverted(db, rowtap):
    unlogged(db, "CREATE TABLE t (id INT PRIMARY KEY, n INT UNSIGNED, e ENUM('x', 'y'))")
    db.sql("INSERT INTO t VALUES (1, 4000000000, 'y');"
           "ALTER TABLE t ADD front INT FIRST, RENAME COLUMN n TO m, ADD INDEX (e);"
           "CREATE TABLE other (z INT); RENAME TABLE t TO spare, other TO t, spare TO other")
    result = rowtap.over("tail", db)
    assert afters(result.changes) == [{"id": 1, "n": 4000000000, "e": "y"}]
    assert result.changes[0]["key"] == {"id": 1} and "certain" not in result.err


@both
def test_only_the_columns_in_doubt_are_positional(db, rowtap):
    unlogged(db, "CREATE TABLE t (a INT, b INT, day DATE, c INT, PRIMARY KEY (c))")
    db.sql("INSERT INTO t VALUES (1, 2, '2027-01-02', 3); ALTER TABLE t DROP b")
    assert replay(rowtap, db)[0] == [{"@1": 1, "@2": 2, "day": "2027-01-02", "c": 3}]


@pytest.mark.parametrize("before, after", [
    ("ADD n INT, ADD UNIQUE (n, day)", "DROP n"),
    ("FORCE", "ADD n INT; ALTER TABLE t ADD UNIQUE (n, day); ALTER TABLE t DROP n")])
def test_a_key_that_is_one_only_since_it_lost_a_column_is_not_used_earlier(db, rowtap, before,
                                                                           after):
    unlogged(db, f"CREATE TABLE t (day DATE NOT NULL); ALTER TABLE t {before}")
    db.sql("INSERT INTO t (day) VALUES ('2027-01-02'), ('2027-01-02'); TRUNCATE t;"
           f"ALTER TABLE t {after}")
    assert [change["key"] for change in rowtap.tail(db, "--op", "insert")] == [None, None]


@pytest.mark.servers("mariadb")
def test_a_hashed_key_that_a_later_alter_made_plain(db, rowtap):
    unlogged(db, "CREATE TABLE t (a INT, UNIQUE (a) USING HASH)")
    db.sql("INSERT INTO t VALUES (1); ALTER TABLE t ADD b INT")
    assert replay(rowtap, db)[0] == [{"a": 1}]


@both
def test_later_labels_are_not_used_for_earlier_rows(db, rowtap):
    unlogged(db, "CREATE TABLE t (id INT PRIMARY KEY, e ENUM('red', 'green'))")
    db.sql("INSERT INTO t VALUES (1, 'red'); ALTER TABLE t MODIFY e ENUM('blue', 'green', 'red')")
    rows, err = replay(rowtap, db)
    assert rows == [{"id": 1, "e": 1}] and "labels" in err


@both
def test_a_shadow_copy_tells_what_the_dropped_table_was(db, rowtap):
    unlogged(db, SALES)
    db.sql("INSERT INTO t VALUES (1, 10, 2); CREATE TABLE next LIKE t;"
           "ALTER TABLE next ADD x INT FIRST;"
           "RENAME TABLE t TO old, next TO t; DROP TABLE old")
    assert replay(rowtap, db)[0] == SALES_ROWS[:1]


@both
@pytest.mark.parametrize("seen_before_the_row", [True, False])
def test_history_remembers_what_an_earlier_run_proved(db, rowtap, seen_before_the_row):
    unlogged(db, SALES)
    db.sql("INSERT INTO t VALUES (-1, 0, 0)")
    second = db.position()
    db.sql("INSERT INTO t VALUES (-2, 0, 0)")
    replay(rowtap, db, start=db.start if seen_before_the_row else second)
    lose_a_column(db)
    rows, _ = replay(rowtap, db, start=second if seen_before_the_row else db.start)
    assert rows[-2:] == SALES_ROWS and all("id" in row for row in rows)


def test_history_of_a_log_that_was_reset_is_not_used(private_server, new_db, rowtap):
    db = new_db(private_server("mariadb"))
    for create in (SALES.replace("discount", "wrong"), SALES):
        unlogged(db, f"DROP TABLE IF EXISTS t; {create}")
        db.sql("RESET MASTER")
        start = db.position()
        if "wrong" in create:
            db.sql("INSERT INTO t VALUES (7, 7, 7)")
            assert "wrong" in replay(rowtap, db, start=start)[0][0]
    lose_a_column(db)
    assert replay(rowtap, db, start=start)[0] == POSITIONAL_ROWS


SPELLINGS = {
    "as dumped": lambda text: text.encode(),
    "Notepad": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
    "PowerShell": lambda text: b"\xff\xfe" + text.replace("\n", "\r\n").encode("utf-16-le"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "by hand": lambda text: SALES.lower().encode(),
}


@both
def test_a_schema_file_supplies_the_definition(db, rowtap, tmp_path):
    unlogged(db, f"{SALES}; CREATE VIEW v AS SELECT id FROM t; CREATE TABLE u (n INT);"
                 "CREATE TRIGGER g BEFORE INSERT ON u FOR EACH ROW"
                 " BEGIN SET @a = ';'; SET @b = 1; END;"
                 "CREATE PROCEDURE p() BEGIN DROP TABLE t; CREATE TABLE t (x INT); END")
    dumps = [db.server.run_tool("mysqldump", "--no-data", "--routines", *how, db.name).decode()
             for how in ([], ["--databases"])]
    lose_a_column(db)
    path = tmp_path / "schema.sql"
    for dump in dumps:
        for name, spell in SPELLINGS.items():
            path.write_bytes(spell(dump))
            assert replay(rowtap, db, "--schema", path)[0] == SALES_ROWS, name
    assert afters(tail_files(rowtap, db, "--schema", path).changes) == SALES_ROWS


def test_a_schema_file_without_tables_is_refused(db, rowtap, tmp_path):
    (tmp_path / "empty.sql").write_text("-- mysqldump: Got error: 1045\n")
    result = rowtap.over("tail", db, "--schema", "empty.sql", status=1)
    assert "empty.sql defines no table" in result.err and "mysqldump --no-data" in result.err


@both
def test_ddl_that_was_not_logged_makes_it_read_the_catalog_again(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT); INSERT INTO t VALUES (1, 1)")
    unlogged(db, "ALTER TABLE t ADD b INT FIRST")
    db.sql("INSERT INTO t VALUES (5, 2, 2)")
    assert replay(rowtap, db)[0] == [{"id": 1, "a": 1}, {"b": 5, "id": 2, "a": 2}]


@both
def test_an_account_without_select_is_told_so(db, rowtap):
    unlogged(db, SALES)
    db.server.add_user(db.name, "pw", "REPLICATION SLAVE, REPLICATION CLIENT")
    db.sql("INSERT INTO t VALUES (1, 10, 2)")
    result = rowtap("tail", db.server.url_for(db.name, "pw"), "--from", db.start, "--until", "now",
                    "--include", db.name)
    assert afters(result.changes) == POSITIONAL_ROWS[:1] and "needs SELECT" in result.err


@both
def test_tables_that_are_not_wanted_cause_no_warning(db, rowtap):
    unlogged(db, f"{SALES}; CREATE TABLE u (n INT)")
    lose_a_column(db)
    db.sql("INSERT INTO u VALUES (1)")
    rows, err = replay(rowtap, db, "--exclude", f"{db.name}.t")
    assert rows == [{"n": 1}] and "certain" not in err


@both
def test_a_statement_is_read_in_its_own_mode_and_character_set(db, rowtap):
    db.sql("SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,REAL_AS_FLOAT'")
    db.sql("""CREATE TABLE "a" ("x""y" ENUM('c:\\', 'd'), r REAL) CHARSET utf8mb4""")
    db.sql("SET sql_mode = ''; INSERT INTO a VALUES (1, 0.5)")
    # In Shift JIS the second byte of 表 is a backslash.
    for charset, statement in [
            ("sjis", "CREATE TABLE b (`表` ENUM('表', '裏')) CHARSET utf8mb4"),
            ("latin1", "CREATE TABLE c (größe INT /*!99999 UNSIGNED */ /*!40000 , f INT */)")]:
        db.server.run_tool("mysql", f"--default-character-set={charset}", "--comments", db.name,
                           stdin=statement.encode(charset))
    db.sql("INSERT INTO b VALUES (1); INSERT INTO c VALUES (-1, 2)")
    changes = tail_files(rowtap, db).changes
    assert afters(changes) == [{'x"y': "c:\\", "r": 0.5}, {"表": "表"}, {"größe": -1, "f": 2}]
    assert any("größe" in change.get("sql", "") for change in changes)


@pytest.mark.servers("mariadb")
def test_a_temporary_table_does_not_change_its_namesake(db, rowtap):
    db.sql("CREATE TABLE t (a INT, b INT); SET binlog_format = MIXED;"
           "CREATE TEMPORARY TABLE t (a INT, b INT); ALTER TABLE t CHANGE a z INT; TRUNCATE t;"
           "RENAME TABLE t TO u; DROP TABLE u; SET binlog_format = ROW;"
           "INSERT INTO t VALUES (1, 2)")
    changes = rowtap.tail(db)
    assert afters(changes) == [{"a": 1, "b": 2}]
    assert "truncate" not in [change["op"] for change in changes]


@both
def test_create_if_not_exists_does_not_redefine_a_table(db, rowtap):
    unlogged(db, SALES)
    db.sql("CREATE TABLE IF NOT EXISTS t (x INT, y INT, z INT); INSERT INTO t VALUES (1, 10, 2)")
    assert replay(rowtap, db)[0] == SALES_ROWS[:1]


@both
def test_files_show_whether_if_not_exists_took_effect(db, rowtap):
    db.sql("CREATE TABLE IF NOT EXISTS t (a INT); CREATE TABLE IF NOT EXISTS t (b INT);"
           "INSERT INTO t VALUES (1)")
    db.server.rotate()
    db.sql("CREATE TABLE IF NOT EXISTS u (c INT); CREATE TABLE IF NOT EXISTS t (d INT);"
           "INSERT INTO u VALUES (2); INSERT INTO t VALUES (3)")
    assert afters(tail_files(rowtap, db).changes) == [{"a": 1}, {"c": 2}, {"a": 3}]
    assert afters(rowtap("tail", db.server.binlog_files()[-1]).changes) == [{"c": 2}, {"@1": 3}]


@both
def test_a_locked_definition_is_waited_for(db, rowtap):
    unlogged(db, "CREATE TABLE a (x INT); CREATE TABLE z (y INT)")
    db.sql("INSERT INTO a VALUES (1)")
    with closing(db.connect()) as reader, ThreadPoolExecutor() as pool:
        reader.sql("BEGIN; SELECT * FROM z")
        # It locks the tables in order of name, so it holds a while it waits for z.
        swap = pool.submit(db.sql, "RENAME TABLE a TO spare, z TO a, spare TO z")
        try:
            wait_until(lambda: "metadata lock" in str(reader.sql("SHOW PROCESSLIST")), "the rename")
            process = rowtap.start("tail", db.url, "--from", db.start, "--include", db.name)
            process.wait_for_err("lock")
        finally:
            reader.sql("COMMIT")
        swap.result()
    process.wait_for_changes(2)
    assert afters(process.changes) == [{"x": 1}]


@pytest.mark.servers("mariadb")
def test_the_console_corrects_todays_names_once_the_scan_ends(db, rowtap):
    unlogged(db, "CREATE TABLE t (id INT PRIMARY KEY, earlier INT)")
    db.sql("INSERT INTO t VALUES (1, 7); ALTER TABLE t RENAME COLUMN earlier TO later;"
           "INSERT INTO t VALUES (2, 8)")
    terminal = rowtap.console(db.url, "--from", db.start, "--include", db.name)
    terminal.wait_for("earlier=7", "later=8")
    terminal.wait_gone("unconfirmed")


@both
def test_labels_that_the_catalog_cannot_print(db, rowtap):
    unlogged(db, "CREATE TABLE t (e ENUM('🦔', '?', 'x'), s SET('a?', '🦔')) CHARSET utf8mb4")
    db.sql("INSERT INTO t VALUES (1, 3), (2, 1)")
    assert replay(rowtap, db)[0] == [{"e": "🦔", "s": "a?,🦔"}, {"e": "?", "s": "a?"}]


@pytest.mark.cases("mariadb-hidden-columns", "mariadb-uuid-inet", "mysql-hidden-columns",
                   "no-primary-key", "alter-history", "shadow-table-swap")
def test_values_are_the_same_under_every_metadata_setting(case, new_db, servers, server, rowtap):
    def run(on):
        db = new_db(on)
        case.run(db)
        return [(change["op"], change["table"], change.get("key"), change.get("before"),
                 change.get("after")) for change in rowtap.tail(db)]

    stock = run(server)
    assert stock == run(servers("mariadb-full" if server.is_mariadb else "mysql-full"))
    assert not [row for row in stock if any(name.startswith("@") for name in row[4] or ())]


@pytest.mark.servers("mariadb", "mariadb-full")
def test_the_catalog_tells_mariadbs_hidden_columns_and_types(db, rowtap):
    unlogged(db, "CREATE TABLE t (k UUID PRIMARY KEY, body TEXT UNIQUE) WITH SYSTEM VERSIONING;"
                 "SET system_versioning_alter_history = KEEP; ALTER TABLE t ADD ip INET4")
    db.sql("INSERT INTO t VALUES (UUID(), 'a', '10.0.0.0'), (UUID(), 'b', NULL);"
           "UPDATE t SET body = 'c' WHERE body = 'a'; DELETE FROM t WHERE body = 'b'")
    db.assert_replays(rowtap.tail(db))


def test_names_are_folded_as_the_server_folds_them(private_server, new_db, rowtap):
    db = new_db(private_server("mariadb", "--lower-case-table-names=1"))
    db.sql("CREATE TABLE Été (a INT, b INT); ALTER TABLE ÉTÉ CHANGE a z INT;"
           "INSERT INTO été VALUES (1, 2); DROP TABLE éTé")
    changes = rowtap.tail(db)
    assert afters(changes) == [{"z": 1, "b": 2}]
    assert {change["table"] for change in changes} == {"été"}


@both
def test_files_that_are_missing_may_hold_ddl(db, rowtap):
    db.sql(SALES + "; INSERT INTO t VALUES (0, 0, 0); FLUSH BINARY LOGS;"
           "ALTER TABLE t CHANGE discount tax INT; SET timestamp = UNIX_TIMESTAMP() - 60;"
           "FLUSH BINARY LOGS; SET timestamp = DEFAULT; INSERT INTO t VALUES (1, 10, 2)")
    first, middle, last = db.server.binlog_files()[-3:]
    db.server.rotate()

    def piped(*files):
        return rowtap("tail", "-", stdin=b"".join(file.read_bytes() for file in files))

    for result in rowtap("tail", first, last), piped(first, last):
        assert afters(result.changes)[-1] == POSITIONAL_ROWS[0]
        assert "missing" in result.err
        assert middle.name not in result.out
    whole = piped(first, middle, last)
    assert (afters(whole.changes)[-1], whole.err) == ({"id": 1, "tax": 10, "qty": 2}, "")


@pytest.mark.servers("mysql-5.7")
def test_a_drop_that_failed_in_part_is_not_taken_at_its_word(db, mongodb, rowtap):
    db.sql(SALES + "; CREATE TABLE gone LIKE t; INSERT INTO gone VALUES (1, 1, 1);"
           "CREATE TABLE child (id INT PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id));"
           "INSERT INTO t VALUES (1, 10, 2)")
    mirror = Mirror(rowtap, db, mongodb)
    mirror.catch_up()
    with pytest.raises(pymysql.IntegrityError):
        db.sql("DROP TABLE gone, t")
    db.sql("CREATE TABLE IF NOT EXISTS t (a INT PRIMARY KEY, b INT, c INT);"
           "INSERT INTO t VALUES (2, 3, 19)")
    assert afters(rowtap.tail(db))[-1] == {"id": 2, "discount": 3, "qty": 19}
    mirror.catch_up()
    assert_mirrored(mongodb, db)


@pytest.mark.servers("mariadb")
def test_many_tables_on_a_busy_server_cost_few_connections(db, rowtap, proxy):
    count = 400
    unlogged(db, ";".join(f"CREATE TABLE t{n} (c{n} INT) ENGINE=MEMORY" for n in range(count)))
    db.sql(";".join(f"INSERT INTO t{n} VALUES ({n})" for n in range(count)))
    until = db.position()
    gate = proxy(db.server.port)
    with BusyWriter(db) as writer:
        writer.wait_for_steps(1)
        result = rowtap("tail", gate.route(db.url), "--from", db.start, "--until", until,
                        "--include", db.name)
    assert afters(result.changes) == [{f"c{n}": n} for n in range(count)]
    assert gate.connections < count / 8


@both
def test_names_stay_right_while_ddl_races_the_catalog(db, rowtap):
    count = 12
    unlogged(db, ";".join(f"CREATE TABLE t{n} (c0 INT)" for n in range(count)))
    process = rowtap.start("tail", db.url, "--from", db.start, "--include", db.name,
                           "--op", "insert")
    for n in range(count):
        db.sql(";".join(f"INSERT INTO t{n} VALUES ({i});"
                        f"ALTER TABLE t{n} RENAME COLUMN c{i} TO c{i + 1}" for i in range(3)))
    process.wait_for_changes(count * 3)
    assert afters(process.changes) == [{f"c{i}": i} for i in range(3)] * count


@both
def test_a_catalog_connection_that_was_dropped_is_made_again(db, rowtap):
    unlogged(db, "CREATE TABLE a (x INT); CREATE TABLE b (y INT)")
    process = rowtap.start("tail", db.url, "--from", db.start, "--include", db.name)
    db.sql("INSERT INTO a VALUES (1)")
    process.wait_for_changes(1)
    for (thread,) in db.sql("SELECT id FROM information_schema.processlist"
                            " WHERE user = %s AND command = 'Sleep'", db.server.user):
        try:
            db.sql(f"KILL {thread}")
        except pymysql.OperationalError:
            continue
    db.sql("INSERT INTO b VALUES (2)")
    process.wait_for_changes(2)
    assert afters(process.changes) == [{"x": 1}, {"y": 2}]


@pytest.mark.servers("mysql", "mariadb", "mysql-5.7")
def test_secrets_never_come_out(db, rowtap):
    user = f"'{db.name}_u'@'localhost'"
    maria = db.server.is_mariadb
    statements = [
        f"CREATE USER {user} IDENTIFIED BY 'hunter2'",
        f"ALTER USER {user} IDENTIFIED BY 'hunter2''s' /* hunter2 */",
        f"SET PASSWORD FOR {user} = " + ("PASSWORD('hunter2')" if maria else "'hunter2'"),
        f"GRANT SELECT ON {db.name}.* TO {user}" + (" IDENTIFIED BY 'hunter2'" if maria else ""),
        f"CREATE PROCEDURE p() BEGIN ALTER USER {user} IDENTIFIED BY 'hunter2'; END",
        *([f"CREATE PROCEDURE q() SET @a = 1, PASSWORD FOR {user} = PASSWORD('hunter2')"] * maria),
        "CREATE TABLE remote (n INT) CONNECTION='mysql://u:hunter2@127.0.0.1/d/t'",
    ]
    hashes = []
    for statement in statements:
        db.sql(statement)
        hashes.append(db.value("SELECT authentication_string FROM mysql.user WHERE user = %s",
                               f"{db.name}_u"))
    db.sql(f"DROP USER {user}")
    for format_name in ("json", "text", "sql"):
        result = rowtap("tail", db.url, "--from", db.start, "--until", "now",
                        "--format", format_name)
        assert "<secret>" in result.out
        assert "hunter2" not in result.out + result.err and "$A$" not in result.out
        assert not [text for text in hashes if isinstance(text, str) and text in result.out]
