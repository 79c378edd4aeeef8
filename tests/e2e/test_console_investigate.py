"""Three jobs in the console: what grows the log, who changed a row, and undoing a mistake."""

import re

import pytest

SMALL = (80, 24)


def watch(rowtap, db, *arguments, size=SMALL):
    console = rowtap.console(db.url, "--include", db.name, *arguments, size=size)
    console.wait_for("LIVE")
    return console


def make_orders(db, count=5):
    db.sql("CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(20), note TEXT, code BLOB)")
    db.many("INSERT INTO orders VALUES (%s, %s, '', NULL)",
            [(number, f"was{number}") for number in range(1, count + 1)])


def statuses(db):
    return [status for status, in db.sql("SELECT status FROM orders ORDER BY id")]


@pytest.mark.servers("mysql", "mariadb")
def test_what_makes_the_log_grow(db, rowtap):
    make_orders(db, 400)
    db.sql("UPDATE orders SET status = 'paid', note = IF(id <= 100, 'gift', '')")
    db.sql("CREATE TABLE pictures (id INT PRIMARY KEY, data LONGBLOB)")
    largest = db.position()
    db.sql("INSERT INTO pictures VALUES (7, REPEAT('x', 500000)), (8, '')")
    console = watch(rowtap, db, "--from", db.start)
    console.wait_for("id=8")

    console.keys("t")
    console.wait_for(re.compile(r"BYTES▼.*\n.* 500 kB +2 .*\.pictures"), largest)
    console.keys("Enter")
    console.wait_for(f"Transaction {largest}", "id=7", "id=8")
    console.keys("Escape")
    console.wait_for("Largest transactions")
    console.keys(">")
    console.wait_for(re.compile(r"ROWS▼.*\n.* 400 .*\.orders"))
    console.keys("q")

    console.resize(80, 24)
    console.command("sort total")
    console.wait_for(re.compile(r"BYTES▼ *\n.*\.pictures .* [78]\d% .* 50\d kB *\n"))
    console.command("sort name")
    console.wait_for(re.compile(r"TABLE▲.*\n.*\.orders"))
    console.keys("Tab", "Enter")
    screen = console.wait_for(re.compile(r"status .* 100% +400\n note .* 25% +100\n"), "id=400")
    assert "pictures" not in screen
    console.keys("Escape")
    console.wait_for("id=8")


@pytest.mark.servers("mariadb")
def test_moving_on_the_timeline_seeks(db, rowtap):
    """MariaDB logs the session's time, so an hour can pass at once."""
    def at(minutes_ago, statement):
        db.sql(f"SET timestamp = {now - 60 * minutes_ago}; {statement}")

    now = int(db.value("SELECT UNIX_TIMESTAMP()"))
    make_orders(db)
    db.sql("CREATE TABLE filler (id INT, text TEXT)")
    start = db.position()
    for minute in range(60, 0, -1):
        at(minute, f"INSERT INTO filler VALUES ({minute}, REPEAT('f', 9000))")
        if minute == 40:
            at(minute, "ALTER TABLE orders ADD marked INT")
        if minute == 20:
            at(minute, "INSERT INTO filler SELECT 777, REPEAT('g', 60000) FROM orders")
    console = watch(rowtap, db, "--from", start, "--scrollback", "128k", size=(100, 30))
    console.wait_for("id=1 ")
    console.keys("T")
    console.wait_for("Timeline", re.compile(r"──!─+▲──"), re.compile(r"B/s +┊"))
    console.keys("[")
    console.wait_for("large transaction", "id=777")
    console.keys("[")
    console.wait_for("ADD marked INT")
    console.keys("g")
    console.wait_for("id=60 ")
    console.keys("Enter")
    assert "id=60 " in console.wait_gone("Timeline ─")


def test_search_goes_on_through_the_log(db, rowtap):
    make_orders(db)
    db.sql("UPDATE orders SET note = 'First Needle' WHERE id = 1")
    db.server.rotate()
    db.many("INSERT INTO orders VALUES (%s, 'new', %s, NULL)",
            [(number, "hay" * 300) for number in range(100, 600)])
    db.sql("UPDATE orders SET note = 'second needle' WHERE id = 2")
    db.many("INSERT INTO orders VALUES (%s, 'new', %s, NULL)",
            [(number, "hay" * 300) for number in range(600, 1100)])
    console = watch(rowtap, db, "--scrollback", "128k")
    db.sql("UPDATE orders SET note = 'third needle' WHERE id = 3")
    console.wait_for("third needle")

    console.keys("/")
    console.type("NEEDLE")
    console.keys("Enter")
    console.wait_for("Found in note")
    assert re.search(r"third (\x1b\[[\d;]*m)+needle\x1b", console.text(colours=True))
    for key, expected in [("n", "second needle"), ("n", "First Needle"),
                          ("n", "No earlier change has NEEDLE"), ("N", "second needle"),
                          ("N", "third needle"), ("N", "No later change has NEEDLE")]:
        console.keys(key)
        console.wait_for(expected)
    console.command("search id=350")
    console.wait_for("Found in id", "id=350")
    console.command("search thimble")
    console.wait_for("Not found: thimble")


def test_escape_stops_a_search_that_waits_for_the_server(db, rowtap, proxy):
    link = proxy(db.server.port)
    console = rowtap.console(link.route(db.url), "--include", db.name, size=SMALL)
    console.wait_for("LIVE")
    link.silence()
    console.command("search anything")
    console.wait_for("Searching back through the log")
    console.keys("Escape")
    console.wait_for("Cancelled")


def test_a_search_does_not_look_behind_a_mask(db, rowtap):
    make_orders(db)
    console = watch(rowtap, db, "--mask", f"{db.name}.orders.status")
    console.command("search was3")
    console.wait_for("Not found: was3")


@pytest.mark.servers("mysql", "mariadb")
def test_history_follows_the_key(db, rowtap):
    make_orders(db)
    db.sql("DELETE FROM orders WHERE id = 1; INSERT INTO orders VALUES (1, 'born', '', NULL)")
    db.sql("UPDATE orders SET id = 20 WHERE id = 1;"
           "UPDATE orders SET status = 'paid' WHERE id = 20")
    db.sql("INSERT INTO orders VALUES (1, 'stranger', '', NULL)")
    db.sql("UPDATE orders SET id = 4711 WHERE id = 20; UPDATE orders SET note = 'all'")
    db.sql("UPDATE orders SET id = 9 WHERE id = 4711; UPDATE orders SET status = 'x' WHERE id = 9")
    expected = ["id=1  status=born note='' code=NULL", "id=1  id: 1 → 20",
                "id=20  status: born → paid", "id=20  id: 20 → 4711", "id=4711  note: '' → all",
                "id=4711  id: 4711 → 9", "id=9  status: paid → x"]

    def rows():
        screen = console.wait_for("History of", "7 changes since")
        return re.findall(r"^ \d\d:\S+ [-+~] \S+  (.*?) *$", screen, re.MULTILINE)

    console = watch(rowtap, db, "--from", db.start, size=(100, 30))
    console.command(f"history {db.name}.orders 4711")
    assert rows() == expected
    console.keys("Escape")
    console.wait_gone("History of")
    console.keys("H")
    assert rows() == expected
    console.keys("Enter")
    console.wait_for("BEFORE", "statement")
    console.command(f"history {db.name}.orders 1, 2")
    console.wait_for("has 1 column, not 2")


@pytest.mark.asan
def test_hex_view_and_the_changed_part(db, rowtap):
    make_orders(db, 1)
    db.sql("UPDATE orders SET note = CONCAT(REPEAT('a ', 900), 'quick fox'),"
           "code = CONCAT(REPEAT(x'00', 4096), 'key=A')")
    console = watch(rowtap, db)
    db.sql("UPDATE orders SET note = REPLACE(note, 'quick', 'lazy'),"
           "code = REPLACE(code, '=A', '=B')")
    console.wait_for("id=1")
    console.keys("Enter")
    console.wait_for("a quick fox", "a lazy")
    console.keys("j", "j", "j", "x")
    console.wait_for(re.compile(r"001000  6b 65 79 3d 41 +key=A +6b 65 79 3d 42 +key=B"),
                     "4,101 bytes")
    console.keys("Escape")
    console.wait_for("COLUMN")
    console.keys("G")
    console.wait_for("binlog_rows_query_log_events")


@pytest.mark.servers("mysql", "mariadb")
@pytest.mark.asan
def test_undo_an_update_without_where(db, rowtap, tmp_path):
    make_orders(db)
    console = watch(rowtap, db)
    db.sql("UPDATE orders SET status = 'oops'")
    db.sql("UPDATE orders SET status = 'shipped' WHERE id = 2")
    console.wait_for("shipped")
    console.keys("k", "u")
    console.wait_for("Undo of one change", "'was5'", "U undoes its whole transaction")
    console.keys("U")
    console.wait_for("Undo of a transaction", "4 changes to undo; 1 set apart")
    console.command("undo undo.sql")
    console.wait_for("Wrote undo.sql")
    assert statuses(db) == ["oops", "shipped", "oops", "oops", "oops"]
    script = (tmp_path / "undo.sql").read_text()
    db.server.script(script)
    assert statuses(db) == ["was1", "shipped", "was3", "was4", "was5"]

    console.command("undo undo.sql")
    console.wait_for("undo.sql is there already")
    assert (tmp_path / "undo.sql").read_text() == script


def test_undo_a_marked_range_and_a_large_transaction(db, rowtap, tmp_path):
    make_orders(db)
    db.sql("CREATE TABLE other (n INT)")
    console = watch(rowtap, db, "--exclude", f"{db.name}.other")
    db.sql("UPDATE orders SET status = 'a' WHERE id <= 2; INSERT INTO other VALUES (1)")
    db.sql("DELETE FROM orders WHERE id >= 3")
    console.wait_for("id=5")
    console.keys("k", "m", "k", "k", "m")
    console.command("undo range.sql")
    console.wait_for("Wrote range.sql: 3 changes to undo")
    db.server.script((tmp_path / "range.sql").read_text())
    assert statuses(db) == ["a", "was2", "was3", "was4"]
    assert db.value("SELECT COUNT(*) FROM other") == 1

    db.sql("UPDATE orders SET note = REPEAT('n', 5000)")
    console.keys("q", "t")
    console.wait_for(re.compile(r"BYTES▼.*\n.* 2\d kB +4 "))
    console.command("undo large.sql")
    console.wait_for("Wrote large.sql: 4 changes to undo")
    db.server.script((tmp_path / "large.sql").read_text())
    assert db.value("SELECT MAX(note) FROM orders") == ""
