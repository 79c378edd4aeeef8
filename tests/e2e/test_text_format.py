"""--format text: the one-line diffs that the console also shows."""

import json
import re

import pytest


def diffs(rowtap, db, **options):
    """Each line without its time and its table."""
    lines = rowtap.over("tail", db, "--format", "text", **options).out.split("\n")[:-1]
    shape = re.compile(rf"\d{{4}}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{{3}} (.) {db.name}\.t  (.*)")
    return [" ".join(shape.fullmatch(line).groups()) for line in lines]


@pytest.mark.servers("mysql", "mariadb")
def test_key_first_then_what_changed(db, rowtap):
    db.sql("CREATE TABLE t (\n  status TEXT,\n  id INT PRIMARY KEY, total DECIMAL(6,2), raw BLOB)")
    db.sql("INSERT INTO t VALUES ('paid', 4711, 19.9, x'00ff')")
    db.sql("UPDATE t SET status = 'cancelled', total = 0; UPDATE t SET id = 1")
    db.sql("SET binlog_row_image = MINIMAL; UPDATE t SET total = 5; DELETE FROM t")
    assert diffs(rowtap, db) == [
        "! CREATE TABLE t ( status TEXT, id INT PRIMARY KEY, total DECIMAL(6,2), raw BLOB)",
        "+ id=4711  status=paid total=19.90 raw=0x00ff",
        "~ id=4711  status: paid → cancelled  total: 19.90 → 0.00",
        "~ id=4711  id: 4711 → 1",
        "~ id=1  total: (not logged) → 5.00",
        "- id=1  (3 columns not logged)"]


def test_values_cannot_be_mistaken_or_act_on_the_terminal(db, rowtap):
    shown = {None: "NULL", "": "''", "NULL": "'NULL'", "a b": "'a b'", "x ": "'x '", "茶": "茶",
             "it's": r"'it\'s'", "\\n": r"'\\n'", "\n": r"'\n'", "a→b": "'a→b'",
             "\x1b]0;x\x07\x7f": r"'\x1b]0;x\x07\x7f'", "\x9b\u202e": r"'\u009b\u202e'"}
    db.sql("CREATE TABLE t (v TEXT)")
    db.many("INSERT INTO t VALUES (%s)", [(value,) for value in shown])
    assert diffs(rowtap, db)[1:] == [f"+ v={text}" for text in shown.values()]
    plain = diffs(rowtap, db, env={"LANG": "C"})
    assert r"+ v='\u8336'" in plain and all(line.isascii() for line in plain)


@pytest.mark.servers("mysql", "mariadb")
def test_long_text_and_json_show_what_changed(db, rowtap):
    document = {"tags": ["a", "b", "c"], "ship": {"city": "Oslo", "zip code": 1}, "gone": True}
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, body LONGTEXT CHARSET utf8mb4, doc JSON)")
    db.sql("INSERT INTO t VALUES (1, %s, %s)", "é" * 5000 + "quick" + "z" * 5000,
           json.dumps(document))
    db.sql("UPDATE t SET body = REPLACE(body, 'quick', 'slow')")
    document.update(tags=["a", "new", "b", "c"], ship={"city": "Bergen", "zip code": 2})
    del document["gone"]
    db.sql("UPDATE t SET doc = %s", json.dumps(document))
    _, insert, body, doc = diffs(rowtap, db)
    assert f"body='{'é' * 200}'… (15 kB)" in insert
    assert body == (f"~ id=1  body: …'{'é' * 6}quick{'z' * 12}'… (15 kB) → "
                    f"…'{'é' * 6}slow{'z' * 12}'… (15 kB)")
    assert sorted(doc.split("  ")[1:]) == [
        "doc.gone: true → (none)", 'doc.ship."zip code": 1 → 2',
        'doc.ship.city: "Oslo" → "Bergen"', 'doc.tags[1]: (none) → "new"']
