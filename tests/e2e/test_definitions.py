"""DDL whose effect its text does not show plainly, read from files, where no catalog can help."""

import pytest

from support.values import assert_same_rows

every_kind = pytest.mark.servers("mysql", "mariadb", "mysql-5.7")


def from_files(rowtap, db):
    return rowtap("tail", *db.server.binlog_files(), "--from", db.start, "--include", db.name)


def inserted(changes, table):
    return [change["after"] for change in changes
            if (change["op"], change["table"]) == ("insert", table)]


@pytest.mark.servers("mysql", "mysql-8.0", "mysql-9")
def test_a_generated_key_stays_first_while_it_is_invisible(db, rowtap):
    db.sql("""SET sql_generate_invisible_primary_key = ON;
        CREATE TABLE t (a BIGINT UNSIGNED); CREATE TABLE shown LIKE t;
        ALTER TABLE shown ALTER COLUMN my_row_id SET VISIBLE""")
    middle = db.position()
    for table in ("t", "shown"):
        db.sql(f"ALTER TABLE {table} ADD b BIGINT UNSIGNED FIRST;"
               f"INSERT INTO {table} (a, b) VALUES (10, 20)")
    db.assert_replays(from_files(rowtap, db).changes)
    db.assert_replays(rowtap.tail(db, start=middle))


@every_kind
def test_a_create_that_the_server_wrote_is_not_read_as_the_clients(db, rowtap):
    db.sql("CREATE TABLE a (größe INT, e ENUM('é', 'c:\\\\'), f ENUM('🦊'), t TEXT) CHARSET utf8mb4;"
           "INSERT INTO a VALUES (1, 1, NULL, 'é'), (2, 2, 1, 'x');"
           "CREATE TEMPORARY TABLE scratch (t TEXT) CHARSET cp1251")
    db.sql("SET NAMES latin1, sql_mode = 'NO_BACKSLASH_ESCAPES';"
           "CREATE TABLE b SELECT * FROM a; CREATE TABLE c LIKE scratch;"
           "INSERT INTO c VALUES (x'FF')")
    middle = db.position()
    db.sql("SET NAMES utf8mb4; INSERT INTO b SELECT * FROM a WHERE f IS NULL")
    db.assert_replays(rowtap.tail(db))
    changes = from_files(rowtap, db).changes
    if db.server.version < (8,):
        # Its log does not say who wrote the text.
        assert list(inserted(changes, "b")[0]) == ["@1", "@2", "@3", "@4"]
        return
    # What the text has lost is in doubt, and not wrong.
    assert [(row["größe"], row["e"], row["f"]) for row in inserted(changes, "b")[:2]] == [
        (1, "é", None), (2, "c:\\", 1)]
    assert inserted(changes, "c")[0]["t"] in ("я", {"base64": "/w=="})
    db.sql("ALTER TABLE b DROP größe")
    assert inserted(rowtap.tail(db, start=middle), "b")[0]["größe"] == 1


@pytest.mark.servers("mysql-5.7")
def test_a_create_that_only_looks_like_the_servers_still_counts(db, rowtap):
    db.sql("SET NAMES latin1; CREATE TABLE `t` (\n  `id` int COMMENT 'größer?'\n)")
    db.sql("INSERT INTO t VALUES (1)")
    db.assert_replays(from_files(rowtap, db).changes)


@every_kind
def test_labels_and_types_are_what_the_server_made_of_them(db, rowtap):
    db.sql("""SET sql_mode = '';
        CREATE TABLE lossy (e ENUM('雪é') CHARSET latin1, f ENUM('🦊雪') CHARSET utf8,
                            s SET('é', 'b') CHARSET ascii, g ENUM('雪한') CHARSET gbk);
        INSERT INTO lossy VALUES (1, 1, 3, 1);
        CREATE TABLE grown (v VARCHAR(30000), w VARCHAR(70000)) CHARSET latin1;
        ALTER TABLE grown CONVERT TO CHARSET utf8mb4; INSERT INTO grown VALUES ('é', 'é')""")
    db.assert_replays(from_files(rowtap, db).changes)


@pytest.mark.servers("mariadb", "mariadb-full")
def test_mariadbs_own_spellings(db, rowtap):
    db.sql("""CREATE TABLE t (ascii TEXT, copy TEXT DEFAULT t.ascii, `!hidden!a!0!0` INT);
        INSERT INTO t (ascii) VALUES ('é'); CREATE SEQUENCE s START WITH 7; SELECT NEXTVAL(s);
        SET sql_mode = MAXDB; CREATE TABLE m (at TIMESTAMP); INSERT INTO m VALUES ('2060-01-02');
        SET sql_mode = ORACLE""")
    db.sql("CREATE TABLE o (a NUMBER, b NUMBER(5), c BLOB, d DATE, e VARCHAR2(3))")
    db.sql("INSERT INTO o VALUES (1.5, 2, 'x', '2027-01-02 03:04:05', 'é')")
    result = from_files(rowtap, db)
    assert result.err == ""
    db.assert_replays(result.changes, "t", "m", "o")
    assert_same_rows(inserted(result.changes, "s")[-1:], db.rows("s"))


@pytest.mark.servers("mariadb", "mariadb-full")
def test_a_period_in_a_key_stands_for_its_columns(db, rowtap):
    db.sql("CREATE TABLE t (id INT, s DATE, e DATE, PERIOD FOR p (s, e),"
           " PRIMARY KEY (id, p WITHOUT OVERLAPS))")
    middle = db.position()
    db.sql("INSERT INTO t VALUES (1, '2027-01-01', '2028-01-01');"
           "DELETE FROM t FOR PORTION OF p FROM '2027-03-01' TO '2027-04-01'")
    for changes in (from_files(rowtap, db).changes, rowtap.tail(db, start=middle)):
        db.assert_replays(changes)
        assert list(changes[-1]["key"]) == ["id", "e", "s"]
