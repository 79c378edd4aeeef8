"""Where a table's engine or row image hides what happened, a mirror ends equal or says why not."""

import pytest

from support.database import Database
from support.forwarding import Forward
from support.mirror import assert_mirrored

MEMBERS = """
    CREATE TABLE a (id INT PRIMARY KEY) ENGINE=MyISAM; CREATE TABLE b LIKE a;
    INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)"""
MERGE = "CREATE TABLE m (id INT PRIMARY KEY) ENGINE=MERGE UNION=(a, b) INSERT_METHOD=LAST"


@pytest.fixture
def forward(rowtap, db, mongodb):
    return Forward(rowtap, db, mongodb)


def read_files(forward):
    forward.source = forward.db.server.rotate()


@pytest.mark.parametrize("declaration, engine", [
    ("(id INT PRIMARY KEY) ENGINE=BLACKHOLE", "BLACKHOLE"),
    ("(id INT PRIMARY KEY) ENGINE=MERGE UNION=(a, b)", "MRG_MyISAM")])
def test_table_that_the_log_does_not_describe_is_refused(forward, db, mongodb, declaration, engine):
    db.sql(f"{MEMBERS}; CREATE TABLE odd {declaration}")
    said = forward.run(status=1).err
    assert f"{db.name}.odd cannot be mirrored" in said and engine in said and "--exclude" in said
    assert not forward.ids("a")
    forward.run("--exclude", f"{db.name}.odd")
    assert_mirrored(mongodb, db, "a", "b")


@pytest.mark.parametrize("statements", [
    "ALTER TABLE t ENGINE=BLACKHOLE; INSERT INTO t VALUES (2)",
    "SET default_storage_engine = BLACKHOLE; CREATE TABLE u (id INT); INSERT INTO u VALUES (1)"])
def test_running_mirror_stops_at_such_a_table(forward, db, statements):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    process = forward.start()
    forward.wait_until_equal(process)
    db.sql(statements)
    assert "does not describe a BLACKHOLE table" in process.wait(status=1).err
    db.sql("ALTER TABLE t ENGINE=InnoDB; DROP TABLE IF EXISTS u")
    forward.catch_up()


@pytest.mark.servers("mysql", "mariadb")
def test_writes_through_a_merge_table_reach_its_members(forward, db, mongodb):
    db.sql(f"{MEMBERS}; {MERGE}")
    for statements in ["DO 1", "INSERT INTO m VALUES (3); DELETE FROM m WHERE id = 1",
                       "RENAME TABLE m TO m2; UPDATE m2 SET id = id + 10; DROP TABLE m2",
                       f"{MERGE}; TRUNCATE m; DROP TABLE m"]:
        db.sql(statements)
        forward.run("--exclude", f"{db.name}.m*")
        assert_mirrored(mongodb, db, "a", "b")


def test_files_say_which_engine_is_in_the_way(forward, db):
    read_files(forward)
    db.sql(f"{MEMBERS}; {MERGE}; INSERT INTO m VALUES (3)")
    assert "written through a MERGE table" in forward.run("--exclude", f"{db.name}.m", status=1).err
    forward.include = f"{db.name}.m"
    assert "does not describe a MERGE table" in forward.run("--restart", status=1).err


def test_memory_table_is_emptied_by_a_restart(rowtap, private_server, mongodb):
    server = private_server("mysql", "--federated")
    db = Database(server)
    forward = Forward(rowtap, db, mongodb)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY) ENGINE=MEMORY; INSERT INTO t VALUES (1)")
    process = forward.start()
    process.wait_until(lambda: forward.ids("t"))
    server.kill()
    server.start()
    # Any use of the table would make the server log that it is empty.
    process.wait_until(lambda: not forward.ids("t"))

    db.reconnect()
    db.sql("CREATE TABLE far (id INT PRIMARY KEY) ENGINE=FEDERATED CONNECTION=%s",
           f"{server.url}/{db.name}/t")
    assert "does not describe a FEDERATED table" in process.wait(status=1).err


@pytest.mark.parametrize("engine, status", [("ENGINE=MyISAM", 0), ("", 1)])
def test_files_do_not_cascade_by_a_key_that_myisam_ignores(forward, db, mongodb, engine, status):
    read_files(forward)
    db.sql("CREATE TABLE parent (id INT PRIMARY KEY); SET default_storage_engine = MyISAM;"
           f"CREATE TABLE child (id INT PRIMARY KEY, parent INT) {engine};"
           "INSERT INTO parent VALUES (1); INSERT INTO child VALUES (1, 1)")
    forward.run()
    db.sql("ALTER TABLE child ADD FOREIGN KEY (parent) REFERENCES parent (id) ON DELETE CASCADE;"
           "DELETE FROM parent")
    assert ("a foreign key" in forward.run(status=status).err) == bool(status)
    assert_mirrored(mongodb, db)


@pytest.mark.servers("mariadb")
@pytest.mark.parametrize("statement", [
    "REPLACE INTO t (id, a) VALUES (1, 3)",
    "INSERT INTO t (id) VALUES (1) ON DUPLICATE KEY UPDATE a = 3"])
def test_files_patch_only_by_mariadbs_images_that_are_whole(forward, db, mongodb, statement):
    read_files(forward)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (1, 1, 1);"
           "CREATE TRIGGER counted BEFORE UPDATE ON t FOR EACH ROW SET NEW.b = OLD.b + 1;"
           "SET binlog_row_image = MINIMAL; UPDATE t SET a = 2")
    forward.catch_up()
    db.sql(statement)
    assert "logged in part" in forward.run(status=1).err
