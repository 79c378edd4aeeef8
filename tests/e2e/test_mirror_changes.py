"""A mirror stays equal through what row events do not say, and through its rules."""

import random

import pytest

from support.forwarding import Forward, fill
from support.mirror import assert_mirrored, differences
from support.writer import BusyWriter

FAMILY = """
    CREATE TABLE parent (id INT PRIMARY KEY, n INT);
    CREATE TABLE child (id INT PRIMARY KEY, parent INT, n INT,
        FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE pet (id INT PRIMARY KEY, parent INT,
        FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE SET NULL ON UPDATE SET NULL);
    INSERT INTO parent VALUES (1, 0), (2, 0), (3, 0);
    INSERT INTO child VALUES (10, 1, 0), (11, 1, 0), (20, 2, 0), (30, 3, 0);
    INSERT INTO pet VALUES (1, 1), (2, 2), (3, 3)"""
GRANDCHILD = """
    CREATE TABLE grandchild (id INT PRIMARY KEY, child INT,
        FOREIGN KEY (child) REFERENCES child (id) ON DELETE CASCADE);
    INSERT INTO grandchild VALUES (100, 10), (200, 20), (300, 30)"""


@pytest.fixture
def forward(rowtap, db, mongodb):
    return Forward(rowtap, db, mongodb)


def assert_follows_without_a_copy(forward, statements):
    forward.db.sql(statements)
    assert "copying" not in forward.catch_up().err


@pytest.mark.servers("mysql", "mariadb", "mysql-full")
def test_matching_updates_need_no_copy(forward, db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, c VARCHAR(5), d DATETIME(6));"
           "INSERT INTO t VALUES (1, 1, 2, 'x', NOW(6)), (2, 3, 4, 'y', NULL)")
    forward.catch_up()
    for statements in [
        "UPDATE t SET id = 3 WHERE id = 1; ALTER TABLE t ADD INDEX (a), COMMENT 'indexed'",
        "ALTER TABLE t CHANGE a b INT, CHANGE b a INT; ALTER TABLE t DROP c",
        "ALTER TABLE t ADD f DATE FIRST, ADD `$g` BIGINT NOT NULL, ADD h BOOL DEFAULT TRUE,"
        "  ADD i INT DEFAULT -5, ADD j CHAR(5) NOT NULL DEFAULT 'new',"
        "  ADD k INT UNSIGNED DEFAULT '7'",
        "ALTER TABLE t DROP i, ADD i INT AFTER h, DROP `$g`",
        "RENAME TABLE t TO u; UPDATE u SET a = 9",
        "CREATE TABLE next LIKE u; ALTER TABLE next ADD e INT DEFAULT 5;"
        "INSERT INTO next (id, a, b, d) SELECT id, a, b, d FROM u;"
        "RENAME TABLE u TO old, next TO u; DROP TABLE old",
        "CREATE TABLE IF NOT EXISTS u (id INT PRIMARY KEY)",
        "TRUNCATE u; INSERT INTO u (id) VALUES (1)",
    ]:
        assert_follows_without_a_copy(forward, statements)


def test_dropped_database_leaves_nothing(forward, db, mongodb):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    forward.catch_up()
    db.sql(f"DROP DATABASE {db.name}; CREATE DATABASE {db.name}")
    forward.run()
    assert mongodb.client[db.name].list_collection_names() == []


@pytest.mark.servers("mysql", "mariadb")
def test_one_level_of_cascades_needs_no_copy(forward, db):
    db.sql(FAMILY)
    forward.catch_up()
    assert_follows_without_a_copy(forward, """
        UPDATE parent SET n = 1; DELETE FROM parent WHERE id IN (1, 2);
        INSERT INTO parent VALUES (1, 0); INSERT INTO child VALUES (12, 1, 0);
        UPDATE pet SET parent = 1 WHERE id = 2;
        SET foreign_key_checks = 0; DELETE FROM parent WHERE id = 3; SET foreign_key_checks = 1""")
    assert forward.ids("child") == [12, 30]


@pytest.mark.servers("mysql", "mariadb")
def test_cascades_pass_through_tables_that_are_not_selected(forward, db, mongodb):
    db.sql(FAMILY + ";" + GRANDCHILD)
    forward.include = f"{db.name}.grandchild"
    forward.run()
    db.sql("UPDATE parent SET n = 1")
    assert "copying" not in forward.run().err
    db.sql("RENAME TABLE parent TO elder; ALTER TABLE elder CHANGE id number INT;"
           "DELETE FROM elder WHERE number = 1")
    forward.run()
    assert forward.ids("grandchild") == [200, 300]
    assert mongodb.client[db.name].list_collection_names() == ["grandchild"]


def test_cascades_follow_the_keys_of_their_time(forward, db):
    db.sql(FAMILY)
    forward.catch_up()
    db.sql("DELETE FROM parent WHERE id = 1; ALTER TABLE child DROP FOREIGN KEY child_ibfk_1;"
           "DELETE FROM parent WHERE id = 2")
    forward.catch_up()
    db.sql("DELETE FROM parent WHERE id = 3; SET foreign_key_checks = 0;"
           "ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE")
    forward.catch_up()
    assert forward.ids("child") == [20, 30]


def test_cascade_matches_text_as_mysql_does(forward, db):
    db.sql("CREATE TABLE parent (name VARCHAR(9) PRIMARY KEY);"
           "CREATE TABLE child (id INT PRIMARY KEY, name VARCHAR(9),"
           "  FOREIGN KEY (name) REFERENCES parent (name) ON DELETE CASCADE);"
           "INSERT INTO parent VALUES ('ann'), ('bob');"
           "INSERT INTO child VALUES (1, 'ANN'), (2, 'bob')")
    forward.catch_up()
    db.sql("DELETE FROM parent WHERE name = 'ann'")
    forward.catch_up()


def stir_family(session, number):
    chance = random.Random(number)
    parent, child = chance.randint(1, 12), chance.randint(1, 60)
    session.sql(chance.choice(2 * [
        f"INSERT IGNORE INTO parent VALUES ({parent}, 0)",
        f"INSERT IGNORE INTO child VALUES ({child}, {parent}, 0)",
        f"INSERT IGNORE INTO grandchild VALUES ({chance.randint(1, 99)}, {child})",
        f"UPDATE IGNORE child SET parent = {parent} WHERE id = {child}",
        f"UPDATE IGNORE pet SET parent = {parent} WHERE id = {child % 4}",
        f"UPDATE child SET n = n + 1 WHERE parent = {parent}",
    ] + [f"DELETE FROM parent WHERE id = {parent}"]))


@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_busy_cascades_end_equal_through_kills(forward, db, image):
    db.sql(FAMILY + ";" + GRANDCHILD)
    with db.server.globals(binlog_row_image=image), BusyWriter(db, stir_family) as writer:
        for _ in range(2):
            process = forward.start()
            writer.wait_for_steps(250)
            process.kill()
    forward.catch_up()


def test_table_with_no_key_is_not_doubled_by_a_crash(forward, db):
    db.sql("CREATE TABLE heap (n INT); INSERT INTO heap VALUES (1), (1), (1)")
    forward.catch_up()
    assert_follows_without_a_copy(forward, "DELETE FROM heap LIMIT 1; INSERT INTO heap VALUES (2)")
    process = forward.start()
    db.sql("INSERT INTO heap VALUES (3), (3); DELETE FROM heap WHERE n = 1 LIMIT 1")
    forward.wait_until_equal(process)
    process.kill()
    forward.catch_up()


@pytest.mark.parametrize("statement, command", [
    ("ALTER TABLE a CHANGE x y INT, CHANGE y x INT", "update"),
    ("RENAME TABLE b TO c, a TO b", "renameCollection"),
])
def test_ddl_is_not_applied_twice(forward, db, mongodb, statement, command):
    db.sql("CREATE TABLE a (id INT PRIMARY KEY, x INT, y INT); CREATE TABLE b LIKE a;"
           "INSERT INTO a VALUES (1, 2, 3); INSERT INTO b VALUES (4, 5, 6)")
    forward.catch_up()
    assert_follows_without_a_copy(forward, "UPDATE a SET x = 0")
    db.sql(statement)
    # The command takes effect, and its answer says that it may not have.
    doubt = {"code": 91, "errmsg": "shutting down"}
    only = {"namespace": f"{db.name}.a"} if command == "update" else {}
    with mongodb.failing(command, times=1, writeConcernError=doubt, **only):
        assert "retrying" in forward.catch_up().err


def test_partial_json_and_inserts_are_read_from_the_server(forward, db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, j JSON, n INT DEFAULT 7);"
           "INSERT INTO t VALUES (1, JSON_OBJECT('a', 1, 'pad', REPEAT('x', 200)), 1)")
    forward.catch_up()
    assert_follows_without_a_copy(forward, """
        SET binlog_row_image = 'MINIMAL', binlog_row_value_options = 'PARTIAL_JSON';
        UPDATE t SET j = JSON_SET(j, '$.a', 2); INSERT INTO t (id) VALUES (2), (3);
        UPDATE t SET id = 4 WHERE id = 2; UPDATE t SET id = 5 WHERE id = 4""")


@pytest.mark.servers("mysql", "mariadb")
def test_statement_logged_as_text_copies_what_it_can_reach(forward, db):
    db.sql(FAMILY + "; CREATE TABLE audit (id INT PRIMARY KEY);"
           "CREATE TRIGGER noted AFTER DELETE ON parent FOR EACH ROW"
           "  INSERT INTO audit VALUES (OLD.id)")
    forward.catch_up()
    db.sql("SET binlog_format = 'STATEMENT'; DELETE FROM parent WHERE id = 1")
    assert "logged as text" in forward.catch_up().err


def test_statement_whose_tables_cannot_be_told_stops_it(forward, db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    db.script("DELIMITER //\nCREATE FUNCTION put(n INT) RETURNS INT DETERMINISTIC"
              " BEGIN INSERT INTO t VALUES (n); RETURN n; END//")
    forward.catch_up()
    db.sql("INSERT INTO t VALUES (1); SET binlog_format = 'STATEMENT'; SELECT put(2)")
    for _ in range(2):
        assert "which tables it changed cannot be told" in forward.run(status=1).err
        assert forward.ids("t") == [1]
    forward.catch_up("--restart")


def test_statement_that_may_call_a_function_or_names_a_view_is_followed(forward, db, new_db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE VIEW v AS SELECT * FROM t")
    other = new_db(db.server)
    other.script("CREATE TABLE u (n INT);\nDELIMITER //\nCREATE FUNCTION put(n INT) RETURNS INT"
                 f" DETERMINISTIC BEGIN INSERT INTO {db.name}.t VALUES (n); RETURN n; END//")
    forward.catch_up()
    other.sql("SET binlog_format = 'STATEMENT'; INSERT INTO u VALUES (put(2))")
    assert "may call a stored function" in forward.catch_up().err
    db.sql("SET binlog_format = 'STATEMENT'; UPDATE v SET id = 3")
    forward.catch_up()
    assert forward.ids("t") == [3]


def test_replay_finds_the_cascades_of_a_parent_under_its_old_name(forward, db):
    db.sql(FAMILY + "; DELETE FROM child; DELETE FROM pet")
    start = db.position()
    db.sql("INSERT INTO child VALUES (1, 1, 0), (2, 2, 0); DELETE FROM parent WHERE id = 1;"
           "RENAME TABLE parent TO elder")
    forward.run("--from", start)
    assert forward.ids("child") == [2]


@pytest.mark.servers("mariadb")
def test_sequence_is_no_table(forward, db, mongodb):
    db.sql("CREATE SEQUENCE s NOCACHE; CREATE TABLE t (id INT PRIMARY KEY DEFAULT NEXTVAL(s))")
    for _ in range(2):
        db.sql("INSERT INTO t VALUES (), ()")
        forward.run()
    assert forward.ids("t") == [1, 2, 3, 4]
    assert mongodb.client[db.name].list_collection_names() == ["t"]


def test_replay_that_ends_in_the_past_cannot_copy(forward, db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1);"
           "ALTER TABLE t ADD n FLOAT DEFAULT 7")
    middle = db.position()
    db.sql("INSERT INTO t VALUES (2, 2)")
    result = forward.run("--from", db.start, until=middle, status=1)
    assert f"{db.name}.t" in result.err and "it was altered" in result.err
    assert "ends in the past" in result.err
    forward.catch_up()


def test_files_follow_what_they_can_and_say_what_they_cannot(forward, db, mongodb):
    db.server.rotate()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT); ALTER TABLE t ADD b INT;"
           "CREATE TABLE heap (n INT); INSERT INTO heap VALUES (1), (1); DELETE FROM heap LIMIT 1;"
           "INSERT INTO t VALUES (1, 2, 3), (4, 5, 6); ALTER TABLE t DROP a;"
           "CREATE TABLE u LIKE t; INSERT INTO u VALUES (7, 8);"
           "RENAME TABLE t TO spare, u TO t, spare TO u")
    forward.source = db.server.binlog_files()[-1]
    forward.catch_up()
    db.sql("ALTER TABLE t ADD c FLOAT DEFAULT 1")
    assert "binlog files have no tables to copy" in forward.run(status=1).err
    assert_mirrored(mongodb, db, "u", "heap")


@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_row_that_stops_matching_leaves(forward, db, image):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, state VARCHAR(5), n INT);"
           "CREATE TABLE heap (state VARCHAR(5), n INT);"
           "INSERT INTO t VALUES (1, 'paid', 0), (2, 'paid', 0), (3, 'new', 0), (4, 'new', 0);"
           "INSERT INTO heap SELECT state, id FROM t")
    forward.run("--where", "state = 'paid'")
    assert forward.ids("t") == [1, 2]
    db.sql(f"SET binlog_row_image = '{image}'; UPDATE t SET n = 1;"
           "UPDATE t SET state = IF(id = 3, 'paid', 'gone') WHERE id IN (2, 3);"
           "UPDATE heap SET state = IF(n = 3, 'paid', 'gone') WHERE n IN (2, 3)")
    forward.run("--where", "state = 'paid'")
    assert [(row["id"], row["n"]) for row in forward.collection("t").find().sort("_id")] == [
        (1, 1), (3, 1)]
    assert sorted(row["n"] for row in forward.collection("heap").find()) == [1, 3]


def test_merged_shards_are_cleared_and_copied_alone(forward, db, mongodb):
    for shard in ("s1", "s2"):
        db.sql(f"CREATE TABLE {shard} (id INT PRIMARY KEY, n INT)")
        fill(db, shard, 3)
    for statements, count in [("DO 1", 6), ("TRUNCATE s1; INSERT INTO s1 VALUES (2, 0)", 4),
                              ("ALTER TABLE s2 ADD m FLOAT DEFAULT 1; DELETE FROM s2 LIMIT 1", 3),
                              ("RENAME TABLE s1 TO s3", 3), ("DROP TABLE s2", 1)]:
        db.sql(statements)
        forward.run("--route", f"all.rows:{db.name}.s*")
        assert len(mongodb.documents("all", "rows")) == count
        for shard in db.tables():
            assert not differences(mongodb, db, shard, to="all.rows", merged=True)


def test_masks_and_drops_hold_everywhere(forward, db, mongodb, tmp_path):
    db.sql("CREATE TABLE t (mail VARCHAR(30) PRIMARY KEY, pin VARCHAR(30), n INT)")
    fill(db, "t", 400, "CONCAT('secret', n), 'secret', n")
    rules = ["--mask", f"{db.name}.t.mail", "--drop", f"{db.name}.t.pin"]
    process = forward.start(*rules, "--copy-rate", 300)
    process.wait_until(lambda: forward.collection("t").find_one())
    told = process.stop().err
    assert b"secret".hex() not in str(forward.checkpoint()).lower()
    told += forward.run(*rules).err

    db.sql("UPDATE t SET n = 1000 WHERE mail = 'secret1'; SET binlog_row_image = 'MINIMAL';"
           "UPDATE t SET mail = 'secret0' WHERE mail = 'secret2'")
    told += forward.run(*rules).err
    assert sorted(forward.collection("t").distinct("n")) == [*range(2, 401), 1000]
    assert forward.collection("t").count_documents({}) == 400

    mongodb.client[db.name].command("collMod", "t", validator={"n": {"$gt": 0}})
    db.sql("INSERT INTO t VALUES ('secret-1', 'secret', -1)")
    told += forward.run(*rules, status=1).err
    told += forward.run(*rules, "--dead-letter", tmp_path / "dead").err
    letters = (tmp_path / "dead").read_text()
    assert '"n":-1' in letters
    assert "secret" not in told + letters + str(mongodb.documents(db.name, "t"))


def test_dropped_key_makes_a_multiset(forward, db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 5), (2, 5)")
    forward.run("--drop", f"{db.name}.t.id")
    db.sql("INSERT INTO t VALUES (3, 5), (4, 6); DELETE FROM t WHERE id = 1")
    forward.run("--drop", f"{db.name}.t.id")
    assert sorted(row["n"] for row in forward.collection("t").find()) == [5, 5, 6]


def test_mirror_without_deletes_keeps_its_rows(forward, db):
    db.sql(FAMILY)
    forward.run("--op", "insert,update")
    db.sql("DELETE FROM parent; TRUNCATE pet; INSERT INTO parent VALUES (4, 0)")
    forward.run("--op", "insert,update")
    assert [len(forward.ids(table)) for table in ("parent", "child", "pet")] == [4, 4, 3]
    assert "--op left out" in forward.catch_up().err


def test_condition_on_a_change_is_refused(forward, db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)")
    forward.catch_up()
    for condition in ("changed(n)", "n > 0 and not old.n = 5"):
        assert "old. or changed()" in forward.run("--where", condition, status=2).err
    assert forward.ids("t") == [1]


def test_collection_that_becomes_merged_keeps_no_row_twice(forward, db, mongodb):
    db.sql("CREATE TABLE s1 (id INT PRIMARY KEY); INSERT INTO s1 VALUES (1)")
    forward.run("--route", f"all.rows:{db.name}.s1")
    wider = ["--route", f"all.rows:{db.name}.s*"]
    assert "--adopt" in forward.run(*wider, status=1).err
    forward.run(*wider, "--adopt")
    assert mongodb.documents("all", "rows") == [
        {"_id": {"table": f"{db.name}.s1", "key": 1}, "id": 1}]


def test_masks_hold_through_an_online_schema_change(forward, db, mongodb):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, mail TEXT); INSERT INTO t VALUES (1, 'secret')")
    rules = ["--mask", f"{db.name}.t.mail"]
    forward.run(*rules)
    masked = forward.collection("t").find_one()
    db.sql("CREATE TABLE _t_gho LIKE t; ALTER TABLE _t_gho ADD n INT;"
           "INSERT INTO _t_gho SELECT *, 7 FROM t; RENAME TABLE t TO _t_del, _t_gho TO t")
    forward.run(*rules)
    assert mongodb.documents(db.name, "t") == [{**masked, "n": 7}]
    assert mongodb.documents(db.name, "_t_del") == [masked]
