"""rowtap top against workloads whose totals are known."""

import re

import pytest


def offset(position):
    return int(position.rpartition(":")[2])


def run_workload(db):
    """Many small changes and one large. Returns where the large one starts and ends."""
    db.sql("CREATE TABLE small (id INT PRIMARY KEY, a INT, b INT)")
    db.sql("CREATE TABLE `大きい` (id INT PRIMARY KEY, body LONGTEXT)")
    db.many("INSERT INTO small VALUES (%s, 0, 0)", [(number,) for number in range(100)])
    db.sql("UPDATE small SET a = 1, b = id < 25; DELETE FROM small WHERE id >= 90")
    start = db.position()
    db.sql("BEGIN; DELETE FROM small WHERE id = 0;"
           "INSERT INTO `大きい` VALUES (1, REPEAT('x', 300000)); COMMIT")
    return start, db.position()


@pytest.mark.servers("mysql", "mariadb")
def test_totals_and_the_largest_transaction(db, rowtap):
    start, end = run_workload(db)
    report = rowtap.over("top", db, "--format", "json").json
    assert [(table["table"], table["inserts"], table["updates"], table["deletes"],
             table["statements"]) for table in report["tables"]] == [
        ("大きい", 1, 0, 0, 1), ("small", 100, 100, 11, 1)]
    assert report["bytes"] == offset(end) - offset(db.start)
    assert report["tables"][1]["columns"] == [{"column": "a", "updates": 100},
                                              {"column": "b", "updates": 25}]
    largest = report["transactions"][0]
    assert (largest["position"], largest["bytes"], largest["rows"]) == (
        start, offset(end) - offset(start), 2)
    assert [table["table"] for table in largest["tables"]] == ["大きい", "small"]

    by_rows = rowtap.over("top", db, "--format", "json", "--sort", "rows", "--limit", 1).json
    assert [table["table"] for table in by_rows["tables"]] == ["small"]
    assert [transaction["rows"] for transaction in by_rows["transactions"]] == [100]


def test_the_table_and_the_default_range(db, rowtap):
    start, _ = run_workload(db)
    text = rowtap("top", db.url, "--include", db.name).out
    assert re.search(rf"^{db.name}\.大きい +300 kB +9\d% +1 +0 +0 +1$", text, re.MULTILINE)
    assert re.search(rf"^{start} .* 300 kB +2 .* {db.name}\.大きい, {db.name}\.small$", text,
                     re.MULTILINE)
    assert re.search(r"small +a 100%, b 25%$", text, re.MULTILINE)


def test_rules_apply(db, rowtap):
    run_workload(db)
    report = rowtap.over("top", db, "--format", "json", "--op", "update", "--where", "b = 1",
                         "--route", f"all.things:{db.name}.*", "--columns").json
    assert [(table["db"], table["table"], table["rows"], table["columns"][1]["updates"])
            for table in report["tables"]] == [("all", "things", 25, 25)]


def test_the_longest_transaction_and_files(db, rowtap):
    run_workload(db)
    start = db.position()
    db.sql("SET timestamp = UNIX_TIMESTAMP() - 90; BEGIN; DELETE FROM small WHERE id = 1;"
           "SET timestamp = DEFAULT; COMMIT")
    report = rowtap("top", db.server.binlog_files()[-1], "--include", db.name,
                    "--sort", "duration", "--format", "json").json
    assert report["transactions"][0]["position"] == start
    assert report["transactions"][0]["seconds"] >= 90


def test_an_empty_range_and_wrong_options(db, rowtap):
    assert "No selected changes" in rowtap.over("top", db).out
    assert rowtap.over("top", db, "--format", "json").json["tables"] == []
    assert "text or json" in rowtap.over("top", db, "--format", "canal", status=2).err
    assert "bytes, rows or duration" in rowtap.over("top", db, "--sort", "size", status=2).err
