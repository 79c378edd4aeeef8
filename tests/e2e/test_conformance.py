"""What every destination must do. A new one needs an adapter and a line in DESTINATIONS."""

import pytest

from support.destinations import (CanalConsumer, ClickHouseMirror, HdfsFiles, KafkaTopic,
                                  LocalFiles, MongoDBLog, MongoDBMirror)
from support.writer import BusyWriter

# Each is given a function from a fixture's name to its value.
DESTINATIONS = {
    "clickhouse": lambda get: ClickHouseMirror(get("clickhouse"),
                                               get("proxy")(get("clickhouse").port)),
    "canal": lambda get: get("cleanup").enter_context(CanalConsumer()),
    "file": lambda get: LocalFiles(get("tmp_path") / "out"),
    "hdfs": lambda get: HdfsFiles(get("hdfs"), f"/{get('db').name}",
                                  get("proxy")(get("hdfs").port)),
    "kafka": lambda get: KafkaTopic(get("kafka")),
    "mongodb": lambda get: MongoDBMirror(get("mongodb"), get("proxy")(get("mongodb").port)),
    "mongodb-log": lambda get: MongoDBLog(get("mongodb"), get("proxy")(get("mongodb").port)),
}
TABLE = "CREATE TABLE t (id INT PRIMARY KEY, n INT, note VARCHAR(500))"


@pytest.fixture(params=DESTINATIONS)
def destination(request, monkeypatch):
    if request.node.originalname == "test_outage_loses_nothing":
        monkeypatch.delenv("ROWTAP_TEST_KAFKA", raising=False)
    return DESTINATIONS[request.param](request.getfixturevalue)


def command(db, destination, *more):
    return ["forward", db.url, "--include", db.name, "--from", db.start, *destination.arguments,
            *more]


def finish_and_compare(rowtap, db, destination):
    rowtap(*command(db, destination, "--until", "now"))
    assert destination.problems(db, rowtap.tail(db)) == []


def wait_for_more(process, db, destination):
    before = destination.count(db)
    process.wait_until(lambda: destination.count(db) > before, "more to arrive")


def test_changes_arrive_in_order(rowtap, db, destination):
    db.sql(TABLE)
    db.many("INSERT INTO t VALUES (%s, 0, 'é\\n')", [(n,) for n in range(20)])
    for step in range(1, 30):
        db.sql("UPDATE t SET n = %s WHERE id %% 7 = %s", step, step % 7)
    db.sql("DELETE FROM t WHERE id < 5; INSERT INTO t VALUES (1, 99, NULL);"
           "UPDATE t SET id = id + 100 WHERE id > 15; UPDATE t SET n = -1 WHERE id > 100")
    finish_and_compare(rowtap, db, destination)


def test_resumes_after_being_killed(rowtap, db, destination):
    with BusyWriter(db, pause_s=0.01):
        for _ in range(2):
            process = rowtap.start(*command(db, destination))
            wait_for_more(process, db, destination)
            process.kill()
    finish_and_compare(rowtap, db, destination)


def test_outage_loses_nothing(rowtap, db, destination):
    db.sql(TABLE + "; INSERT INTO t VALUES (0, 0, 'before')")
    process = rowtap.start(*command(db, destination))
    process.wait_until(lambda: "before" in destination.text(db), "the first row")
    destination.down(process)
    said = len(process.err)
    db.many("INSERT INTO t VALUES (%s, 0, REPEAT('x', 500))", [(n,) for n in range(1, 400)])
    db.sql("UPDATE t SET n = 1")
    if destination.retries:
        process.wait_until(lambda: "retrying" in process.err[said:], "word of a retry")
    destination.up(process)
    expected = rowtap.tail(db)
    process.wait_until(lambda: not destination.problems(db, expected), "it to catch up")
    process.stop()
    assert destination.problems(db, expected) == []


def test_masked_and_dropped_values_do_not_arrive(rowtap, db, destination):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, mail VARCHAR(40), card TEXT, note TEXT);"
           "INSERT INTO t VALUES (1, 'secret-1', 'secret-2', 'plain');"
           "UPDATE t SET mail = 'secret-3', card = 'secret-4'")
    rules = ["--mask", "*.t.mail", "--drop", "*.t.card", "--mask-key", "k"]
    rowtap(*command(db, destination, "--until", "now", *rules))
    text = destination.text(db)
    assert "plain" in text and rowtap.tail(db, *rules)[-1]["after"]["mail"] in text
    assert "secret" not in text


def test_large_transaction_survives_being_killed(rowtap, db, destination):
    db.sql(TABLE + "; INSERT INTO t WITH RECURSIVE s (n) AS (SELECT 0 UNION ALL SELECT n + 1 "
           "FROM s WHERE n < 139) SELECT a.n * 140 + b.n, b.n, REPEAT('x', 250) FROM s a, s b")
    process = rowtap.start(*command(db, destination))
    process.wait_until(lambda: destination.count(db) > 1, "the first rows")
    process.kill()
    finish_and_compare(rowtap, db, destination)


@pytest.mark.cases("awkward-names")
@pytest.mark.servers("mysql")
def test_awkward_names(rowtap, case, db, destination):
    case.run(db)
    finish_and_compare(rowtap, db, destination)
