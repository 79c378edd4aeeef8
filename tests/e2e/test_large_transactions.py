"""tail shares the rows of large transactions between two threads. Nothing may show it."""

import pytest

pytestmark = [pytest.mark.asan, pytest.mark.tsan]
ROWS = 6000


@pytest.fixture
def filled(db):
    db.sql("CREATE TABLE a (id INT PRIMARY KEY, n INT, day DATE, note TEXT);"
           "CREATE TABLE b LIKE a; SET sql_mode = ''; BEGIN")
    for table in "ab":
        db.many(f"INSERT INTO {table} VALUES (%s, 0, %s, %s)",
                [(n, "0000-00-00" if n % 50 == 49 else "2027-01-02",
                  "é" * (9000 if n % 2000 == 1999 else 40)) for n in range(ROWS)])
    db.sql("UPDATE a JOIN b USING (id) SET a.n = id, b.n = -id WHERE id > 0; COMMIT;"
           "ALTER TABLE a ADD more INT DEFAULT 7; UPDATE a SET more = n + 8;"
           "BEGIN; DELETE FROM b WHERE id < 2000; SET foreign_key_checks = 0;"
           "DELETE FROM b WHERE id < 4000; SET foreign_key_checks = 1; UPDATE b SET n = 1; COMMIT")
    return db


def test_every_row_comes_once_and_in_order(filled, rowtap):
    changes = rowtap.tail(filled)
    filled.assert_replays(changes, "b")
    assert [change["after"] for change in changes if change["table"] == "a"
            and "more" in change.get("after", {})] == filled.rows("a")
    for before, change in zip(changes, changes[1:]):
        same = change["position"] == before["position"]
        assert change["row"] == (before["row"] + 1 if same else 0)

    chosen = rowtap.tail(filled, "--exclude", "*.a", "--where", "id > 3000", "--mask", "*.*.note")
    assert [(change["position"], change["row"]) for change in chosen] == [
        (change["position"], change["row"]) for change in changes if change["table"] == "b"
        and (change["op"] == "ddl" or change["key"]["id"] > 3000)]
    assert "é" not in str(chosen)

    ids = [message["id"] for message in rowtap.over("tail", filled, "--format", "canal").changes]
    assert ids == sorted(ids) and len(set(ids)) == 3
    warnings = rowtap.over("tail", filled, "--format", "debezium").err
    assert warnings.count(f"{filled.name}.b has zero") == 1


def test_sql_makes_the_same_tables(filled, rowtap):
    expected = {table: filled.rows(table) for table in "ab"}
    script = rowtap.over("tail", filled, "--format", "sql").raw
    unchecked = script.split(b"foreign_key_checks = 0;")[1].split(b"foreign_key_checks = 1;")[0]
    assert unchecked.count(b"DELETE FROM") == 2000
    assert script.count(b"BEGIN;\n") == script.count(b"COMMIT;\n") == 3
    filled.sql("DROP TABLE a, b")
    filled.script(script.decode())
    assert {table: filled.rows(table) for table in "ab"} == expected


def test_a_row_that_fails_has_all_before_it_and_nothing_after(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT, note TEXT); BEGIN")
    db.many("INSERT INTO t VALUES (%s, 0, 'some words')", [(n,) for n in range(ROWS)])
    db.sql("SET binlog_row_image = MINIMAL; UPDATE t SET n = 1 WHERE id = 5;"
           "SET binlog_row_image = FULL; UPDATE t SET n = 2; COMMIT")
    result = rowtap.over("tail", db, "--format", "debezium", status=1)
    assert [message["after"]["id"] for message in result.changes] == list(range(ROWS))
    assert "only part of the row" in result.err
