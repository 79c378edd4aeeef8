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
        CREATE TABLE lossy (e ENUM('雪é') CHARSET latin1, f ENUM('🦊雪') CHARSET ucs2,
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


@every_kind
def test_a_unique_key_before_the_primary_one_is_sorted_as_nullable(db, rowtap):
    db.sql("CREATE TABLE t (a INT, b INT NOT NULL);"
           "ALTER TABLE t ADD UNIQUE (a), ADD UNIQUE (b), ADD PRIMARY KEY (a, b);"
           "ALTER TABLE t DROP PRIMARY KEY; INSERT INTO t VALUES (1, 2)")
    first = db.sql("SHOW INDEX FROM t")[0][4]
    assert list(from_files(rowtap, db).changes[-1]["key"]) == [first]


@every_kind
def test_labels_given_as_bytes_are_in_the_columns_character_set(db, rowtap):
    db.sql("""CREATE TABLE t (a ENUM(x'E9', 0x41E9) CHARSET latin1, b SET(x'C3A920', b'1000001'),
                              c ENUM(x'42', 0x1004100) CHARSET utf16, d ENUM(0xD1A9) CHARSET gbk)
              CHARSET utf8mb4; INSERT INTO t VALUES (1, 3, 1, 1), (2, 2, 2, NULL)""")
    db.sql("SET NAMES binary; CREATE TABLE u (e ENUM('é') CHARSET latin1);"
           "INSERT INTO u VALUES (1)")
    db.reconnect()
    result = from_files(rowtap, db)
    assert result.err == ""
    db.assert_replays(result.changes)


@pytest.mark.servers("mysql", "mysql-full", "mariadb", "mariadb-full")
def test_a_label_that_is_no_text_is_shown_by_its_number(db, rowtap):
    db.sql("CREATE TABLE t (e ENUM(x'E9', x'EA') CHARSET binary); INSERT INTO t VALUES (2)")
    for result in (from_files(rowtap, db), rowtap.over("tail", db)):
        assert inserted(result.changes, "t") == [{"e": 2}] and "labels" in result.err


@every_kind
def test_names_of_any_alphabet_ignore_case_as_far_as_the_server_does(db, rowtap):
    db.sql("CREATE TABLE t (größe INT, имя INT NOT NULL, été INT, ete INT, UNIQUE (ИМЯ));"
           "ALTER TABLE t CHANGE GRÖßE Größe INT UNSIGNED, DROP ÉTÉ, ADD GRÖẞE INT AFTER Имя;"
           "INSERT INTO t VALUES (4000000000, 2, 3, 4)")
    changes = from_files(rowtap, db).changes
    db.assert_replays(changes)
    assert changes[-1]["key"] == {"имя": 2}


@pytest.mark.servers("mariadb", "mysql-9")
def test_a_foreign_key_need_not_list_its_parents_columns(db, rowtap):
    db.sql("CREATE TABLE p (id INT PRIMARY KEY, x INT UNIQUE)")
    middle = db.server.rotate()
    db.sql("CREATE TABLE c (id INT PRIMARY KEY, x INT, FOREIGN KEY (x) REFERENCES p);"
           "INSERT INTO p VALUES (1, 1); INSERT INTO c VALUES (5, 1)")
    result = from_files(rowtap, db)
    assert result.err == ""
    db.assert_replays(result.changes)
    without_parent = rowtap("tail", middle, "--include", f"{db.name}.c")
    db.assert_replays(without_parent.changes, "c")
    assert ("foreign key" in without_parent.err) != db.server.is_mariadb


@pytest.mark.servers("mariadb")
def test_a_table_that_a_rename_left_behind_is_not_guessed(db, rowtap):
    db.sql("CREATE TABLE `a b` (n INT); ALTER TABLE `a b` ADD z INT, RENAME TO c, ALGORITHM=COPY")
    if "a b" not in db.tables():  # a release without that fault
        db.sql("SET sql_log_bin = 0; CREATE TABLE `a b` (n INT); SET sql_log_bin = 1")
    db.sql("INSERT INTO `a b` VALUES (1); INSERT INTO c VALUES (2, 3)")
    db.assert_replays(rowtap.tail(db))
    assert inserted(from_files(rowtap, db).changes, "a b") == [{"@1": 1}]


@every_kind
def test_the_names_that_the_server_gave_to_foreign_keys_follow_a_rename(db, rowtap):
    db.sql("CREATE TABLE p (id INT PRIMARY KEY);"
           "CREATE TABLE t (a INT, b INT, FOREIGN KEY (a) REFERENCES p (id),"
           " FOREIGN KEY (b) REFERENCES p (id)); RENAME TABLE t TO u;"
           "ALTER TABLE u DROP FOREIGN KEY u_ibfk_2; INSERT INTO u VALUES (NULL, 2)")
    db.assert_replays(from_files(rowtap, db).changes)


@every_kind
def test_labels_pass_through_the_connections_character_set(db, rowtap):
    db.sql("SET character_set_connection = latin1;"
           "CREATE TABLE t (e ENUM('é', '雪')) CHARSET utf8mb4; INSERT INTO t VALUES (1), (2)")
    db.assert_replays(from_files(rowtap, db).changes)


@pytest.mark.servers("mariadb")
def test_labels_that_depend_on_a_setting_that_is_not_logged(db, rowtap):
    db.sql("SET old_mode = ''; CREATE TABLE t (e ENUM('🦊')) CHARSET utf8; INSERT INTO t VALUES (1);"
           r"SET STATEMENT sql_mode = 'NO_BACKSLASH_ESCAPES' FOR CREATE TABLE u (e ENUM('a\\b'));"
           "INSERT INTO u VALUES (1)")
    db.assert_replays(rowtap.tail(db))
    changes = from_files(rowtap, db).changes
    assert inserted(changes, "t") == inserted(changes, "u") == [{"e": 1}]


@pytest.mark.servers("mariadb", "mysql-5.7")
def test_a_column_may_be_named_with_its_table(db, rowtap):
    db.sql("CREATE TABLE t (t.a INT, b INT); ALTER TABLE t CHANGE t.a t.c INT UNSIGNED, DROP t.b;"
           "INSERT INTO t VALUES (4000000000)")
    db.assert_replays(from_files(rowtap, db).changes)


@pytest.mark.servers("mariadb", "mysql-5.7")
def test_convert_together_with_another_default(db, rowtap):
    db.sql("CREATE TABLE t (a TEXT) CHARSET latin1;"
           "ALTER TABLE t DEFAULT CHARSET cp1251, ADD b TEXT BINARY, CONVERT TO CHARSET koi8r;"
           "ALTER TABLE t ADD c TEXT; INSERT INTO t VALUES ('я', 'я', 'я')")
    db.assert_replays(rowtap.tail(db))
    in_doubt = {"base64": "/w=="} if db.server.is_mariadb else "я"
    assert inserted(from_files(rowtap, db).changes, "t") == [{"a": "я", "b": in_doubt, "c": "я"}]


@every_kind
def test_the_key_of_a_set_that_becomes_a_string_may_cover_only_a_prefix(db, rowtap):
    db.sql("CREATE TABLE t (s SET('p', 'q') NOT NULL UNIQUE) CHARSET latin1;"
           "ALTER TABLE t MODIFY s VARCHAR(8) NOT NULL; INSERT INTO t VALUES ('p')")
    prefix = db.sql("SHOW INDEX FROM t")[0][7]
    assert from_files(rowtap, db).changes[-1]["key"] == (None if prefix else {"s": "p"})


@pytest.mark.servers("mariadb", "mariadb-full")
def test_a_hashed_key_is_no_key_under_any_metadata(db, rowtap):
    db.sql("CREATE TABLE t (a VARCHAR(1000) NOT NULL UNIQUE); INSERT INTO t VALUES ('x')")
    assert db.sql("SHOW COLUMNS FROM t")[0][3] != "PRI"
    assert rowtap.tail(db)[-1]["key"] is None


@every_kind
def test_wide_labels_that_two_columns_share(db, rowtap):
    db.sql("CREATE TABLE t (a ENUM('ab', 'c'), b ENUM('ab', 'c')) CHARSET ucs2;"
           "INSERT INTO t VALUES (1, 1)")
    db.assert_replays(rowtap.tail(db))


@every_kind
def test_a_key_or_its_column_is_dropped_and_added_again(db, rowtap):
    stories = [("INT", f"DROP INDEX a, ADD UNIQUE (a) {rest}")
               for rest in ("", "USING HASH", "COMMENT 'x'", ", ALGORITHM=COPY")]
    stories += [(old, f"DROP a, ADD a CHAR({size + more}) NOT NULL, ADD KEY (b)") for more in (0, 1)
                for old, size in [("INT", 4), ("DECIMAL", 5), ("TIME(3)", 5), ("CHAR(2)", 2)]]
    keys = []
    for number, (old, alter) in enumerate(stories):
        db.sql(f"CREATE TABLE t{number} (a {old} NOT NULL UNIQUE, b INT NOT NULL UNIQUE);"
               f"ALTER TABLE t{number} {alter}; INSERT INTO t{number} VALUES (1, 2)")
        keys.append([row[0] for row in db.sql(f"DESCRIBE t{number}") if row[3] == "PRI"])
    changes = from_files(rowtap, db).changes
    assert [list(change["key"]) for change in changes if change["op"] == "insert"] == keys
