"""The console's journey on a live server: watch, pause, filter, seek and forward."""

import re

import pytest

from support import clocks
from support.mirror import wait_until_mirrored
from support.screen import changes, escape, ids, wait_for_ids, wait_for_state
from support.waiting import wait_until

TABLES = """
CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(20), total DECIMAL(8,2), note TEXT);
CREATE TABLE carts (id INT PRIMARY KEY, items INT)
"""


def watch(rowtap, db, *arguments, **options):
    console = rowtap.console(db.url, *arguments, **options)
    wait_for_state(console, "LIVE")
    return console


def add_orders(db, numbers, note=None):
    """One transaction for each."""
    db.sql(";".join(f"INSERT INTO orders VALUES ({number}, 'new', 1, {note or 'NULL'})"
                    for number in numbers))


def add_carts(db, first, count):
    db.many("INSERT INTO carts VALUES (%s, %s)", [(first + n, 1) for n in range(count)])


@pytest.mark.servers("mysql", "mariadb")
@pytest.mark.tsan
def test_watch_pause_filter_seek_and_forward(db, rowtap, mongodb):
    db.sql(TABLES)
    console = watch(rowtap, db)
    console.wait_for("Waiting for changes", "lag 0 ms")

    db.sql("INSERT INTO orders VALUES (4711, 'paid', 19.90, 'untouched')")
    cancelled_at = db.position()
    db.sql("UPDATE orders SET status = 'cancelled', total = 0; INSERT INTO carts VALUES (377, 3)")
    wait_for_ids(console, [4711, 4711, 377])
    assert changes(console.text())[1] == (
        f"~ {db.name}.orders id=4711 status: paid → cancelled total: 19.90 → 0.00")
    console.wait_for(db.position(), "lag 0 ms", re.compile(rf"^ {db.name}\.orders .* 2 ", re.M))

    console.keys("p")
    wait_for_state(console, "PAUSED")
    add_orders(db, [1, 2, 3])
    assert ids(console.wait_for("more waiting")) == [4711, 4711, 377]
    console.wait_gone("lag 0 ms")
    console.keys("]")
    wait_for_ids(console, [4711, 4711, 377, 1])

    console.command(f"exclude {db.name}.orders")
    wait_for_ids(console, [377])
    console.wait_for("3 hidden by 1 rule")
    console.command("toggle 1")
    wait_for_ids(console, [4711, 4711, 377, 1])
    console.keys("p")
    wait_for_ids(console, [4711, 4711, 377, 1, 2, 3])
    wait_for_state(console, "LIVE")

    console.keys("S")
    console.type(f"{cancelled_at}\r")
    wait_for_ids(console, [4711, 377, 1, 2, 3])

    console.command(f"include {db.name}.orders")
    console.command(f"forward {mongodb.url}")
    console.wait_for("RUNNING")
    console.command("toggle 1")
    add_orders(db, [5, 6])
    db.sql("INSERT INTO carts VALUES (378, 1)")
    console.wait_for(f"saved {db.position()}")
    assert [order["_id"] for order in mongodb.documents(db.name, "orders")] == [5, 6]
    assert mongodb.documents(db.name, "carts") == []

    console.keys("q")
    console.wait_for("Stop it and quit?")
    console.keys("n")
    console.wait_gone("Stop it and quit?")
    console.keys("q", "y")
    assert console.wait_exit() == 0
    assert "saved " in console.close()


def test_forward_panel_copies_pauses_and_stops(db, rowtap, mongodb):
    db.sql(TABLES)
    add_orders(db, [1, 2])
    console = watch(rowtap, db, "--include", db.name, env={"ROWTAP_TO": mongodb.url})
    console.keys("w")
    console.wait_for("Nothing is being forwarded")
    console.keys("c")
    console.wait_for(mongodb.url)
    console.keys("Enter")
    console.wait_for("RUNNING", f"include {db.name}")
    wait_until_mirrored(mongodb, db, "orders")

    console.keys("Space")
    console.wait_for(re.compile(r"→ mongodb\S+ +PAUSED"), "Space Resume")
    add_orders(db, [3])
    wait_for_ids(console, [3])
    assert len(mongodb.documents(db.name, "orders")) == 2
    console.keys("Space")
    wait_until_mirrored(mongodb, db, "orders")
    console.keys("x")
    console.wait_for("Stopped after")
    console.keys("q")
    assert console.wait_exit() == 0


def test_forward_to_a_destination_that_is_down_retries_visibly(db, rowtap, mongodb, proxy):
    db.sql(TABLES)
    relay = proxy(mongodb.port)
    relay.refusing = True
    url = f"mongodb://127.0.0.1:{relay.port}/?directConnection=true&serverSelectionTimeoutMS=200"
    console = watch(rowtap, db, "--include", db.name, "--to", url)
    console.wait_for("RETRYING")
    add_orders(db, [1])
    wait_for_ids(console, [1])
    relay.refusing = False
    console.wait_for("RUNNING")
    wait_until_mirrored(mongodb, db, "orders")
    console.keys("w")
    console.wait_for("over since")


def test_a_forward_that_delivers_nothing_shows_a_growing_lag(db, rowtap, mongodb, proxy):
    db.sql(TABLES)
    relay = proxy(mongodb.port)
    console = watch(rowtap, db, "--include", db.name, "--to",
                    f"mongodb://127.0.0.1:{relay.port}/?directConnection=true")
    console.wait_for("RUNNING  lag 0 ms")
    relay.silence()
    add_orders(db, [1])
    console.wait_for(re.compile(r"RUNNING  lag [\d.]+ s  0 rows/s"))
    relay.resume()
    console.wait_for("RUNNING  lag 0 ms")
    console.command("forward-pause")
    add_orders(db, [2])
    console.wait_for(re.compile(r"PAUSED  lag [\d.]+ s"))


def test_a_forward_that_is_paused_while_it_starts_shows_a_growing_lag(db, rowtap, mongodb, proxy):
    relay = proxy(mongodb.port)
    relay.silence()
    console = watch(rowtap, db, "--to", f"mongodb://127.0.0.1:{relay.port}/?directConnection=true")
    console.keys("w", "Space")
    console.wait_for("STARTING", "Space Resume")
    relay.resume()
    console.wait_for(re.compile(r"PAUSED  lag [\d.]+ s"))


def test_a_forward_with_other_rules_starts_from_now_and_spares_the_first(db, rowtap, mongodb):
    def forward(rule):
        console.command(rule)
        console.command(f"forward {mongodb.url}")

    def stop():
        console.command("forward-stop")
        console.wait_for("DONE")
        console.command("forward-stop")
        console.wait_gone("DONE")

    def keys(table):
        return [document["_id"] for document in mongodb.documents(db.name, table)]

    db.sql(TABLES)
    add_orders(db, [1])
    console = watch(rowtap, db)
    forward(f"include {db.name}.carts")
    console.wait_for("RUNNING")
    stop()
    add_carts(db, 10, 1)

    console.command("toggle 1")
    forward(f"include {db.name}.orders")
    console.wait_for("RUNNING")
    add_orders(db, [2])
    console.wait_for(f"saved {db.position()}")
    assert (keys("orders"), keys("carts")) == ([2], [])
    stop()

    console.command("toggle 2")
    forward("toggle 1")
    console.wait_for("RUNNING")
    console.command("toggle 1")
    forward("toggle 2")
    add_orders(db, [3])
    wait_until(lambda: (keys("orders"), keys("carts")) == ([2, 3], [10]), "both to resume")
    console.command("export config")
    console.wait_for(re.compile(r'"name": "\S+-[0-9a-f]{8}-[0-9a-f]{8}"'))


def test_a_second_forward_to_the_same_tables_is_refused_with_a_way_on(db, rowtap, mongodb, proxy):
    db.sql(TABLES)
    add_orders(db, [1])
    relay = proxy(mongodb.port)
    url = f"mongodb://127.0.0.1:{relay.port}/?directConnection=true"
    console = watch(rowtap, db, "--include", db.name, size=(200, 30))
    console.command(f"forward-copy {url}")
    wait_until_mirrored(mongodb, db, "orders")
    console.command(f"forward {url}")
    assert "FAILED" not in console.wait_for("Forward 1 already goes there", ":forward-stop 1")

    relay.hold(b"held up")
    add_orders(db, [2], note="'held up'")
    wait_until(lambda: relay.holding, "the write to be held")
    console.command("forward-stop")
    console.command(f"forward {url}")
    console.wait_for("STOPPING", "It starts once forward 1 has stopped")
    relay.resume()
    add_orders(db, [3])
    wait_until_mirrored(mongodb, db, "orders")

    console.command("exclude *.carts")
    console.command(f"forward-copy {url}")
    screen = console.wait_for("this console's forward 1: stop it with :forward-stop 1", ":reroute")
    assert "--" not in screen
    console.resize(80, 30)
    console.keys("w", "Down")
    console.wait_for("─ Forwards", "error", ":reroute")
    console.command("reroute elsewhere")
    wait_until(lambda: len(mongodb.documents("elsewhere", "orders")) == 3, "the rerouted copy")


def test_a_forward_starts_beside_another_process_that_has_other_rules(db, rowtap, mongodb):
    db.sql(TABLES)
    add_carts(db, 1, 1)
    rowtap.start("forward", db.url, "--include", f"{db.name}.carts", "--to", mongodb.url)
    wait_until_mirrored(mongodb, db, "carts")
    console = watch(rowtap, db, "--include", f"{db.name}.carts", size=(200, 30))
    console.command(f"forward {mongodb.url}")
    console.wait_for("already running", "--name (options go on the command line")

    console.command("toggle 1")
    console.command(f"include {db.name}.orders")
    console.command(f"forward {mongodb.url}")
    console.wait_for("RUNNING")
    add_orders(db, [1])
    wait_until_mirrored(mongodb, db, "orders")
    console.command("forward-stop")
    console.wait_for("DONE")
    console.command("forward-stop")
    console.command("export config")
    console.wait_for(re.compile(r'"name": "\S+-[0-9a-f]{8}-[0-9a-f]{8}"'))


@pytest.mark.parametrize("skew", ["+3h", "-3h"])
def test_lag_and_relative_times_go_by_the_servers_clock(db, rowtap, skew):
    db.sql(TABLES)
    console = watch(rowtap, db, env=clocks.faked(FAKETIME=skew))
    console.keys("p")
    wait_for_state(console, "PAUSED")
    add_orders(db, [1])
    console.wait_for(re.compile(r"lag ([1-9]\d* ms|[\d.]+ s) "))
    console.keys("S")
    console.type("-15m")
    shown = re.search(r"(\d{4}-\S+ \S+) \+00:00", console.wait_for("-15m", "+00:00"))[1]
    assert 15 <= db.value("SELECT TIMESTAMPDIFF(MINUTE, %s, NOW())", shown) <= 20


def test_a_damaged_event_ends_the_view_before_it(db, rowtap):
    db.sql(TABLES)
    db.server.rotate()
    for number, note in enumerate(["'sound'", "'damaged'", "'later'"]):
        add_orders(db, [number], note)
    log = db.server.binlog_files()[-1]
    copy = rowtap.folder / log.name
    copy.write_bytes(log.read_bytes().replace(b"damaged", b"Damaged"))
    console = rowtap.console(copy)
    wait_for_state(console, "END")
    shown = changes(console.wait_for(re.compile(rf"{log.name}:\d+: .* checksum does not match")))
    assert len(shown) == 1 and "sound" in shown[0]


def test_lost_connection_shows_and_leaves_no_gap(db, rowtap, proxy):
    db.sql(TABLES)
    relay = proxy(db.server.port)
    console = rowtap.console(relay.route(db.url))
    wait_for_state(console, "LIVE")
    add_orders(db, [1])
    wait_for_ids(console, [1])
    relay.refusing = True
    relay.cut()
    wait_for_state(console, "RECONNECTING")
    console.wait_gone("rows/s")
    add_orders(db, [2, 3])
    relay.refusing = False
    wait_for_ids(console, [1, 2, 3])
    wait_for_state(console, "LIVE")


def test_failed_or_cancelled_seek_leaves_the_view(db, rowtap, proxy):
    db.sql(TABLES)
    relay = proxy(db.server.port)
    console = rowtap.console(relay.route(db.url))
    wait_for_state(console, "LIVE")
    add_orders(db, [1])
    wait_for_ids(console, [1])
    console.command("se")
    console.wait_for(":se could be :seek :search")
    console.command("seek yesterday-ish")
    console.wait_for("yesterday-ish", "-15m")
    console.command("seek binlog.999999")
    assert ids(console.wait_for("binlog.999999", "oldest or now")) == [1]

    relay.silence()
    console.command("seek oldest")
    console.wait_for("Seeking", "Esc cancels")
    escape(console, "Seeking")
    relay.resume()
    relay.cut()
    add_orders(db, [2])
    wait_for_ids(console, [1, 2])


def test_full_scrollback_waits_for_the_reader_and_skips_nothing(db, rowtap):
    db.sql(TABLES)
    console = watch(rowtap, db, "--scrollback", "1M", size=(100, 24))
    add_orders(db, [1, 2, 3])
    wait_for_ids(console, [1, 2, 3])
    console.keys("Up", "Up")
    console.wait_for("2 below")
    add_carts(db, 100, 50_000)
    screen = console.wait_for(re.compile(r"\d\+ below"), "REPLAY", "scrollback full")
    assert ids(screen)[:4] == [1, 2, 3, 100] and "PURGE" not in screen
    db.server.rotate()
    console.wait_for("may block PURGE")
    console.keys("G")
    console.wait_for("id=50099", "LIVE", re.compile(r"\.carts .* 50,000"))
    console.keys("g")
    assert ids(console.wait_for("g again"))[0] > 100
    console.keys("g")
    console.wait_until(lambda screen: ids(screen)[:4] == [1, 2, 3, 100], "the start of the view")


def test_hidden_changes_do_not_push_out_the_shown_ones(db, rowtap):
    db.sql(TABLES)
    start = db.position()
    for number in range(1, 4):
        add_orders(db, [number])
        add_carts(db, number * 100_000, 30_000)
    end = db.position()
    add_orders(db, [4])
    console = rowtap.console(db.url, "--from", start, "--until", end, "--scrollback", "1M",
                             "--exclude", "*.carts")
    wait_for_state(console, "END")
    wait_for_ids(console, [1, 2, 3])

    console.keys("g", "Down", "f", "Space")
    console.wait_until(lambda screen: ids(screen)[:3] == [2, 200_000, 200_001], "no gap")
    console.wait_for("Space Toggle")
    console.keys("f", "G")
    wait_for_state(console, "END")
    console.wait_for("id=329999", re.compile(r"\.carts .* 90,000"), re.compile(r"\.orders .* 3 "))
    console.keys("g", "g")
    console.wait_until(lambda screen: ids(screen)[:2] == [1, 100_000], "the start of the range")
    console.keys("G")
    wait_for_state(console, "END")
    assert ids(console.wait_for("id=329999"))[-1] == 329_999


def test_going_live_from_one_table_stays_live(db, rowtap):
    db.sql(TABLES)
    console = watch(rowtap, db, "--scrollback", "1M")
    add_orders(db, [1])
    wait_for_ids(console, [1])
    console.wait_for(re.compile(r"^ \S+\.orders ", re.M))
    console.keys("Tab", "Enter")
    console.wait_for("Esc shows all tables")
    add_carts(db, 100, 50_000)
    add_orders(db, [2])
    wait_for_ids(console, [1, 2])
    console.keys("Up")
    console.wait_for("1 below")
    console.keys("L")
    assert "Seeking" not in console.wait_for("following", "id=50099")
    add_orders(db, [3])
    console.wait_until(lambda screen: ids(screen)[-2:] == [2, 3], "the live end")


def test_the_previous_transaction_is_shown_from_its_first_change(db, rowtap):
    db.sql(TABLES)
    add_carts(db, 100, 3)
    add_carts(db, 1000, 30_000)
    start = db.position()
    add_orders(db, [1])
    console = watch(rowtap, db, "--from", start, "--scrollback", "1M", "--include", db.name)
    wait_for_ids(console, [1])
    for first in 1000, 100:
        console.keys("[")
        console.wait_for(f"─ insert {db.name}.carts id={first} ─")

    console.command("exclude *.orders")
    console.command(f"history {db.name}.orders 1")
    console.wait_for("1 change since")
    console.keys("C")
    console.wait_for("The rules hide that change")


def test_scrolling_up_loads_earlier_changes_across_files(db, rowtap):
    db.sql(TABLES)
    add_orders(db, [1, 2])
    db.server.rotate()
    add_carts(db, 100, 20_000)
    add_orders(db, [3])
    console = watch(rowtap, db, "--include", f"{db.name}.orders", "--op", "insert",
                    "--scrollback", "1M")
    console.keys("Up")
    wait_for_ids(console, [3])
    console.keys("Up")
    wait_for_ids(console, [1, 2, 3])
    add_orders(db, [4])
    wait_for_ids(console, [1, 2, 3, 4])


def test_reading_far_back_and_forward_again_counts_each_change_once(db, rowtap):
    db.sql(TABLES)
    start = db.position()
    for thousand in range(40):
        add_carts(db, thousand * 1000, 1000)
    console = watch(rowtap, db, "--from", start, "--scrollback", "1M", "--include", db.name,
                    "--op", "insert", size=(100, 24))
    console.wait_for("id=39999")

    def reaches_the_start():
        console.keys("g", "Up")
        return 0 in ids(console.text())

    wait_until(reaches_the_start, "the first row")
    console.wait_gone("Loading")
    console.keys("G")
    screen = console.wait_for("id=39999", "LIVE", re.compile(r"\.carts .* 40,000"))
    assert ids(screen) == list(range(ids(screen)[0], 40_000))


def test_ddl_appears_in_line_and_names_follow_it(db, rowtap):
    db.sql(TABLES)
    console = watch(rowtap, db)
    db.sql("INSERT INTO carts VALUES (1, 2); ALTER TABLE carts RENAME COLUMN items TO pieces;"
           "UPDATE carts SET pieces = 3")
    console.wait_until(lambda screen: changes(screen) == [
        f"+ {db.name}.carts id=1 items=2",
        f"! {db.name}.carts ALTER TABLE carts RENAME COLUMN items TO pieces",
        f"~ {db.name}.carts id=1 pieces: 2 → 3"], "the three changes")


@pytest.mark.servers("mysql-gtid")
def test_detail_tells_null_empty_and_unlogged_apart(db, rowtap):
    db.sql(TABLES + "; INSERT INTO orders VALUES (1, NULL, 5, 'long')")
    console = watch(rowtap, db)
    db.sql("SET binlog_row_image = NOBLOB, binlog_rows_query_log_events = ON")
    position = db.position()
    db.sql("UPDATE orders SET status = '' WHERE total = 5")
    wait_for_ids(console, [1])
    console.keys("Enter")
    console.wait_for(
        re.compile(r"~ status +varchar\(20\) +NULL +''"),
        re.compile(r"total +decimal\(8,2\) +5\.00 +5\.00"),
        re.compile(r"note +text +\(not logged\) +\(not logged\)"),
        re.compile(rf"position +{position}"), re.compile(r"GTID +[-0-9a-f]{36}:\d+"),
        f"thread {db.value('SELECT CONNECTION_ID()')}",
        "UPDATE orders SET status = '' WHERE total = 5")


def test_a_wide_update_opens_at_its_change_and_timestamps_name_their_zone(db, rowtap):
    columns = ", ".join(f"c{number} INT" for number in range(300))
    db.sql(f"CREATE TABLE wide (id INT PRIMARY KEY, {columns}, at TIMESTAMP NULL, day DATETIME);"
           "INSERT INTO wide (id) VALUES (1)")
    console = watch(rowtap, db, env={"TZ": "Asia/Tokyo"})
    db.sql("SET time_zone = '+09:00'; UPDATE wide SET at = '2027-01-02 09:00', day = at")
    console.wait_for("at: NULL → 2027-01-02 00:00:00 UTC  day: NULL → 2027-01-02 09:00:00")
    console.keys("Enter")
    console.wait_for("c299", re.compile(r"~ at .* NULL +2027-01-02 00:00:00 UTC"))
    escape(console, "c299")
    db.sql("SET sql_mode = ''; UPDATE wide SET at = 0, day = NULL")
    console.wait_for("UTC → 0000-00-00 00:00:00  day:")


def test_long_names_leave_room_for_the_change_and_stay_apart(db, rowtap):
    console = watch(rowtap, db, "--op", "insert", size=(80, 24))
    for shard in 1, 2:
        table = f"顧客_analytics_{'events_' * 6}{shard}"
        db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY); INSERT INTO {table} VALUES ({shard})")
    wait_for_ids(console, [1, 2])
    console.wait_until(lambda screen: sorted(re.findall(r"\.顧客\w*…\w*_(\d) ", screen)) == [
        "1", "1", "2", "2"], "both ends of each name, in both panes")


def test_rates_fall_to_zero_and_tables_sort(db, rowtap):
    db.sql(TABLES)
    console = watch(rowtap, db)
    add_carts(db, 0, 30)
    add_orders(db, [1], note="REPEAT('x', 9000)")
    quiet = r" +0 +0 +0 +0 B .*\n"
    console.wait_for(re.compile(rf"\.orders{quiet} \S+\.carts{quiet}"), "BYTES/s▼")
    assert re.findall(r"\d+%", console.text()) == ["0%", "0%"]
    console.keys(">")
    console.wait_for(re.compile(rf"\.carts{quiet} \S+\.orders{quiet}"), "ROWS▼")
    console.keys("I")
    console.wait_for(re.compile(rf"\.orders{quiet} \S+\.carts{quiet}"), "ROWS▲")


def test_a_schema_file_is_followed_through_ddl_when_seeking(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT)")
    schema = rowtap.folder / "schema.sql"
    schema.write_text(f"USE {db.name}; CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT);")
    log = db.server.rotate()
    db.sql("INSERT INTO t VALUES (1, 2, 3); ALTER TABLE t MODIFY a INT AFTER b")
    swapped = db.position()
    db.sql("INSERT INTO t (id, a, b) VALUES (4, 5, 6)")
    db.server.rotate()
    console = rowtap.console(log, "--schema", schema)
    wait_for_ids(console, [1, 4])
    console.command(f"seek {swapped}")
    console.wait_until(lambda screen: changes(screen) == [f"+ {db.name}.t id=4 b=6 a=5"], "b, a")
