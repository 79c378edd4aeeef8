"""A mirror's copies: they join the stream with no gap, resume, and cope with DDL."""

import json
import random
import re
from contextlib import ExitStack

import pymongo.errors
import pymysql
import pytest

from support.forwarding import Forward, fill
from support.mirror import assert_mirrored
from support.waiting import wait_until
from support.writer import BusyWriter


@pytest.fixture
def forward(rowtap, db, mongodb):
    return Forward(rowtap, db, mongodb)


def make_rows(db, count, table="t"):
    db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY, n INT)")
    fill(db, table, count)


def wait_for_rows(forward, process, count, table="t"):
    process.wait_until(lambda: forward.collection(table).count_documents({}) >= count,
                       f"{count} documents")


def churn(session, number):
    chance = random.Random(number)
    row = chance.randint(1, 6000)
    try:
        session.sql(chance.choice([
            f"UPDATE t SET n = n + 1 WHERE id = {row}",
            f"UPDATE IGNORE t SET id = {chance.randint(1, 6000)} WHERE id = {row}",
            f"DELETE FROM t WHERE id = {row}",
            f"INSERT IGNORE INTO t (id) VALUES ({row})",
            f"INSERT INTO heap VALUES ({row % 5}, 0)",
            f"UPDATE heap SET n = n + 1 WHERE id = {row % 5} LIMIT 1",
            f"DELETE FROM heap WHERE id = {row % 5} LIMIT 1",
        ]))
    except pymysql.OperationalError as error:
        assert error.args[0] == 1213, "the writers may deadlock each other, and no more"


@pytest.mark.servers("mysql", "mysql-gtid", "mariadb")
@pytest.mark.parametrize("image", ["FULL", "MINIMAL"])
def test_copy_joins_the_stream_under_writes(forward, db, image):
    make_rows(db, 5000)
    db.sql("ALTER TABLE t ADD note VARCHAR(8) DEFAULT 'none'; CREATE TABLE heap (id INT, n INT)")
    fill(db, "heap", 300, "n % 5, 0")
    with db.server.globals(binlog_row_image=image), ExitStack() as writers:
        for seed in range(3):
            writer = writers.enter_context(BusyWriter(
                db, lambda session, number, seed=seed: churn(session, number * 3 + seed)))
        process = forward.start("--copy-rate", 5000)
        process.wait_until(lambda: forward.collection("t").find_one({"_id": {"$gt": 4990,
                                                                             "$lte": 5000}}))
        writer.wait_for_steps(50)
    forward.wait_until_equal(process)


@pytest.mark.servers("mysql", "mysql-gtid")
@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_copy_has_what_is_logged_but_not_yet_visible(forward, db, key):
    db.sql(f"CREATE TABLE t (id INT {key}, n INT); INSERT INTO t VALUES (0, 0)")
    before = db.position()
    slow = dict(sync_binlog=1, binlog_group_commit_sync_delay=600_000)
    with db.server.globals(**slow), db.connect() as session:
        # Sent without waiting for the answer: the log has it, and SELECT does not for a while.
        session.connection._execute_command(pymysql.constants.COMMAND.COM_QUERY,
                                            "INSERT INTO t VALUES (1, 1)")
        wait_until(lambda: db.position() != before, "the insert to be logged")
        forward.run()
        session.connection._read_query_result()
    forward.catch_up()
    assert forward.collection("t").count_documents({}) == 2


def test_copy_on_a_server_that_is_never_between_commits(forward, db):
    make_rows(db, 3000)
    db.sql("CREATE TABLE heap (id INT, n INT); CREATE TABLE quiet (n INT)")
    fill(db, "quiet", 10, "1")
    slow = dict(sync_binlog=1, binlog_group_commit_sync_delay=20_000)
    with db.server.globals(**slow), ExitStack() as writers:
        for seed in range(8):
            writers.enter_context(BusyWriter(
                db, lambda session, number, seed=seed: churn(session, number * 8 + seed)))
        process = forward.start()
        wait_for_rows(forward, process, 10, "quiet")
        wait_for_rows(forward, process, 2500)
    forward.wait_until_equal(process)


def test_copy_does_not_wait_for_an_open_transaction(forward, db):
    make_rows(db, 10)
    with db.connect() as session:
        session.sql("BEGIN; UPDATE t SET n = -1 WHERE id = 5")
        forward.catch_up()
        session.sql("COMMIT")
    forward.catch_up()


@pytest.mark.parametrize("key, values", [
    ("a INT, b INT", "n, n"),
    ("a VARCHAR(9) CHARSET latin1, b DATETIME(3)",
     "CONCAT('é', n % 7), '2020-01-01' + INTERVAL n * 1000 MICROSECOND"),
    ("a DECIMAL(9, 2), b VARBINARY(9)", "n DIV 3 / 4, UNHEX(HEX(n * 256))"),
])
def test_killed_copy_resumes_where_it_was(forward, db, key, values):
    db.sql(f"CREATE TABLE t ({key}, PRIMARY KEY (a, b))")
    fill(db, "t", 3000, values)
    process = forward.start("--copy-rate", 100)
    process.wait_until(lambda: "sweep" in forward.checkpoint()["delivery"], "a saved key")
    process.kill()
    db.sql("DELETE FROM t ORDER BY a, b LIMIT 1")
    result = forward.catch_up()
    copied = int(re.search(r"resuming the copy of \S+ after (\d+) rows", result.err)[1])
    assert copied > 0
    assert f"delivered {3000 - copied + 1:,} changes" in result.err


@pytest.mark.servers("mysql", "mariadb")
def test_keys_that_the_server_must_sort_lose_no_rows(forward, db):
    db.sql("CREATE TABLE mixed (a VARCHAR(1200) CHARSET latin1, b INT, PRIMARY KEY (a, b DESC));"
           "CREATE TABLE prefixed (a MEDIUMTEXT, b INT, PRIMARY KEY (a(2), b))")
    fill(db, "mixed", 60, "CONCAT(REPEAT('x', 1100), MD5(n)), n")
    fill(db, "prefixed", 60, "CONCAT(REPEAT('x', 70000), MD5(n)), n")
    forward.catch_up("--copy-rate", 200)
    db.sql("UPDATE prefixed SET b = -b WHERE b < 9")
    assert "copying" not in forward.catch_up().err


def test_progress_shows_on_a_terminal(forward, rowtap, db):
    make_rows(db, 2000)
    db.sql("ANALYZE TABLE t")
    terminal = rowtap.terminal(rowtap.program, *forward.arguments("--copy-rate", 100))
    terminal.wait_for(re.compile(rf"copying {db.name}.t \[#+\.+\] \d+%.* rows/s .* left"))


@pytest.mark.parametrize("statement", [
    "ALTER TABLE t DROP n, ADD m INT DEFAULT 7",
    "ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (n, id)",
    "DROP TABLE t",
    "TRUNCATE t; INSERT INTO t VALUES (9000, 1)",
    "RENAME TABLE t TO u",
    "RENAME TABLE t TO spare, other TO t, spare TO other",
])
def test_table_changes_under_its_copy(forward, db, statement):
    make_rows(db, 3, "other")
    make_rows(db, 500)
    process = forward.start("--copy-rate", 500)
    wait_for_rows(forward, process, 1)
    db.sql(statement)
    forward.wait_until_equal(process)
    assert "retrying" not in process.stop().err


def test_backlog_of_ddl_costs_one_copy(forward, db):
    make_rows(db, 100)
    forward.catch_up()
    for number in range(5):
        db.sql(f"ALTER TABLE t ADD c{number} FLOAT DEFAULT {number}; UPDATE t SET n = n + 1")
    assert forward.catch_up().err.count("copying") == 1


def test_readers_keep_the_old_rows_during_a_new_copy(forward, db):
    make_rows(db, 600)
    forward.catch_up()
    forward.collection("t").create_index("n")
    db.sql("ALTER TABLE t ADD m FLOAT DEFAULT 7")
    process = forward.start("--copy-rate", 600)

    def is_replaced():
        try:
            documents = list(forward.collection("t").find(batch_size=1000))
        except pymongo.errors.OperationFailure:
            return False
        assert len(documents) == 600
        assert len({"m" in document for document in documents}) == 1
        return "m" in documents[0]

    process.wait_until(is_replaced, "the new copy")
    assert "n_1" in forward.collection("t").index_information()


def test_newly_selected_table_is_copied_alone(forward, db, mongodb):
    make_rows(db, 100)
    make_rows(db, 7, "later")
    forward.include = f"{db.name}.t"
    forward.run()
    forward.include = db.name
    assert "delivered 7 changes" in forward.catch_up().err

    forward.run("--exclude", f"{db.name}.later")
    db.sql("DELETE FROM later WHERE id = 1")
    forward.run("--exclude", f"{db.name}.later")
    assert "delivered 6 changes" in forward.catch_up().err
    assert_mirrored(mongodb, db)


def test_changed_rule_copies_the_tables_that_it_shapes(forward, db):
    make_rows(db, 100)
    make_rows(db, 7, "small")
    forward.catch_up()
    result = forward.run("--drop", f"{db.name}.small.n")
    assert "small again: its rules have changed" in result.err
    assert "delivered 7 changes" in result.err
    assert forward.collection("small").find_one({"_id": 1}) == {"_id": 1, "id": 1}
    forward.catch_up()


def test_dropped_collection_is_copied_again(forward, db):
    make_rows(db, 5)
    forward.catch_up()
    forward.collection("t").drop()
    assert "the destination no longer has it" in forward.catch_up().err


def test_log_starts_with_a_copy_that_resumes(forward, db):
    make_rows(db, 1000)
    process = forward.start("--log", "--snapshot", "--copy-rate", 100)
    process.wait_until(lambda: "sweep" in forward.checkpoint()["delivery"], "a saved key")
    db.sql("UPDATE t SET n = 0 WHERE id = 1")
    process.stop()
    forward.run("--log", "--snapshot")
    changes = list(forward.mongodb.client.rowtap.changes.find())
    assert sorted(change["after"]["id"] for change in changes
                  if change["op"] == "snapshot") == list(range(1, 1001))
    assert [change["after"] for change in changes if change["op"] == "update"] == [
        {"id": 1, "n": 0}]


def test_log_copy_of_a_table_with_no_key_is_not_doubled(forward, db, tmp_path):
    db.sql("CREATE TABLE heap (n INT)")
    fill(db, "heap", 1000, "n")
    forward.to = f"file://{tmp_path}/out"
    options = ["--snapshot", "--roll-rows", 10]
    process = forward.start(*options, "--copy-rate", 100)
    process.wait_for_err(f"copying {db.name}.heap")
    process.stop()
    forward.run(*options)
    lines = [line for path in tmp_path.glob("out/**/*.json*") for line in path.open()]
    assert sorted(json.loads(line)["after"]["n"] for line in lines) == list(range(1, 1001))
