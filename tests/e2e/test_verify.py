"""rowtap verify finds what differs, and only that, and mends it."""

import pytest

from support.mirror import Mirror, assert_mirrored
from support.writer import BusyWriter


@pytest.fixture
def mirror(rowtap, db, mongodb):
    return Mirror(rowtap, db, mongodb)


def test_lists_and_repairs_each_kind_of_difference(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT, at DATETIME(6));"
           "CREATE TABLE pair (a INT, b VARCHAR(9), n INT, PRIMARY KEY (a, b));"
           "CREATE TABLE heap (n INT); INSERT INTO heap VALUES (1), (1), (1), (2), (3);"
           "INSERT INTO pair VALUES (1, 'x\x1b[2J', 0)")
    db.many("INSERT INTO t VALUES (%s, 1, '2027-01-02 00:00:00.000001')", [[n] for n in range(9)])
    mirror.catch_up()
    assert "15 rows in 3 tables: the mirror equals MySQL" in mirror.verify().err
    there = mongodb.client[db.name]
    there.t.delete_one({"_id": 1})
    there.t.insert_one({"_id": 99})
    there.t.update_one({"_id": 2}, {"$set": {"n": 1.0}})
    there.t.update_one({"_id": 3}, {"$set": {"more": None}})
    there.t.update_one({"_id": 4}, {"$set": {"_exact.at": "2027-01-02 00:00:00.000002"}})
    there.pair.update_one({}, {"$unset": {"n": 1}})
    there.heap.delete_one({"n": 1})
    there.heap.delete_one({"n": 1})
    there.heap.update_one({"n": 2}, {"$set": {"n": 3}})

    found = mirror.verify(status=1)
    assert sorted(line for line in found.lines if "heap" not in line) == [
        f'differs  {db.name}.pair  a=1 b="x\\u001b[2J"', f"differs  {db.name}.t  id=2",
        f"differs  {db.name}.t  id=3", f"differs  {db.name}.t  id=4",
        f"extra    {db.name}.t  id=99", f"missing  {db.name}.t  id=1"]
    assert "4 missing, 2 extra, 4 differing" in found.err
    assert {"difference": "extra", "db": db.name, "table": "t", "key": "id=99",
            "copies": 1} in mirror.verify("--format", "json", status=1).changes
    assert "all repaired" in mirror.verify("--repair").err
    mirror.assert_equal()
    db.sql("DELETE FROM heap WHERE n < 3")
    mirror.catch_up()
    mirror.assert_equal()


def test_honours_the_rules(db, mongodb, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT, card TEXT, pin INT);"
           "INSERT INTO t VALUES (1, 1, 'a', 1), (2, 20, 'b', 2), (3, 30, 'c', 3)")
    mirror = Mirror(rowtap, db, mongodb, "--where", "n > 10", "--mask", f"{db.name}.t.card",
                    "--drop", f"{db.name}.t.pin", "--route", f"copy.*:{db.name}.*")
    mirror.catch_up()
    right = mongodb.documents("copy", "t")
    assert "2 rows" in mirror.verify().err
    mongodb.client["copy"].t.update_one({"_id": 2}, {"$set": {"_id": 2, "card": "b", "pin": 2}})
    mongodb.client["copy"].t.insert_one({"_id": 1})
    assert len(mirror.verify("--repair").lines) == 2
    assert mongodb.documents("copy", "t") == right


def test_changes_in_flight_are_not_differences(db, mongodb, mirror):
    def step(session, number):
        session.sql("UPDATE hot SET flag = NOT flag WHERE id > 1; INSERT INTO heap VALUES (%s);"
                    "DELETE FROM heap LIMIT 1", number % 3)

    db.sql("CREATE TABLE hot (id INT PRIMARY KEY, flag BOOL); CREATE TABLE heap (n INT);"
           "INSERT INTO heap VALUES (1), (2)")
    db.many("INSERT INTO hot VALUES (%s, 0)", [[n] for n in range(1, 50)])
    forward = mirror.follow()
    mirror.wait_for_delivery(forward)
    with BusyWriter(db, step) as writer:
        writer.wait_for_steps(10)
        assert mirror.verify().out == ""
        mongodb.client[db.name].hot.delete_one({"_id": 1})
        assert mirror.verify("--repair").lines == [f"missing  {db.name}.hot  id=1"]
    mirror.wait_for_delivery(forward)
    mirror.assert_equal()


def test_a_stopped_forward_has_nothing_in_flight_and_can_resume_after_a_repair(db, mongodb, mirror):
    db.sql("CREATE TABLE heap (n INT); CREATE TABLE gone (id INT PRIMARY KEY);"
           "CREATE TABLE swapped (id INT PRIMARY KEY, a INT, b INT);"
           "INSERT INTO gone VALUES (1); INSERT INTO swapped VALUES (1, 2, 3)")
    mirror.catch_up()
    db.sql("INSERT INTO heap VALUES (1); DROP TABLE gone;"
           "ALTER TABLE swapped CHANGE a b INT, CHANGE b a INT")
    found = mirror.verify(status=1)
    assert "not running" in found.err and "1 missing, 1 extra, 1 differing" in found.err
    mirror.verify("--repair")
    assert_mirrored(mongodb, db, "heap", "swapped")
    mirror.catch_up()
    assert_mirrored(mongodb, db, "heap", "swapped")


def test_more_differences_than_fit_in_memory_at_once(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); SET cte_max_recursion_depth = 1000;"
           "INSERT INTO t WITH RECURSIVE s(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM s"
           " WHERE i < 459) SELECT a.i * 460 + b.i FROM s a, s b")
    assert len(set(mirror.verify("--repair").lines)) == 460 * 460
    assert mongodb.client[db.name].t.count_documents({}) == 460 * 460


def test_refuses_what_cannot_be_verified(db, mongodb, rowtap):
    assert "nothing was compared" in Mirror(rowtap, db, mongodb).verify(status=1).err
    assert "binlog files" in rowtap("verify", db.server.binlog_files()[0], "--to", mongodb.url,
                                    status=2).err
