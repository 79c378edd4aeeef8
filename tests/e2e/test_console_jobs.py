"""Two jobs of the recipes, played at the console: trying a filter, and replaying a range."""

import json
import re
import shlex

import pytest

from support.screen import changes, escape, ids, wait_for_ids, wait_for_state


@pytest.fixture
def shop(db):
    db.sql("""
        CREATE TABLE orders (id INT PRIMARY KEY, status VARCHAR(20), total DECIMAL(8,2),
                             email VARCHAR(40));
        CREATE TABLE order_notes (id INT PRIMARY KEY);
        CREATE TABLE carts (id INT PRIMARY KEY)""")
    db.start = db.position()
    db.sql("""
        INSERT INTO orders VALUES (1, 'paid', 100.00, 'ana@example.org');
        INSERT INTO orders VALUES (2, 'paid', 100.01, 'bo@example.org');
        INSERT INTO carts VALUES (3);
        UPDATE orders SET status = NULL WHERE id = 1""")
    return db


@pytest.fixture
def console(shop, rowtap):
    console = rowtap.console(shop.url, "--from", shop.start, size=(140, 32))
    wait_for_ids(console, [1, 2, 3, 1])
    wait_for_state(console, "LIVE")
    return console


def test_a_rule_is_previewed_while_it_is_typed(shop, console):
    console.type(f":include {shop.name}.order*")
    console.wait_for(f"matches 2:  {shop.name}.order_notes  {shop.name}.orders", "misses",
                     "passes 75% of recent changes (3 of 4)")
    console.keys("BSpace")
    console.type("z")
    console.wait_for("matches no table", f"{shop.name}.orders", "passes 0%")
    console.keys("C-u")
    console.type("where total >")
    console.wait_for(re.compile("value|expected"))
    console.type(" 100 and status = 'paid'")
    console.wait_for("passes 25%")
    assert ids(console.text()) == [1, 2, 3, 1]
    console.keys("Enter")
    wait_for_ids(console, [2])

    console.command(f"include {shop.name}.orderz")
    console.wait_for("Rule 2", "matches no table")


def test_the_panel_counts_toggles_deletes_and_explains(shop, console):
    console.command("exclude *.carts")
    console.command("op insert")
    console.keys("f")
    console.wait_for("2 hidden by 2 rules",
                     re.compile(r"1 \[x\] exclude +\*\.carts +\d+ +1 hidden$", re.M))
    wait_for_ids(console, [1, 2])
    console.keys("Space")
    console.wait_for("[ ] exclude", "1 hidden by 1 rule")
    wait_for_ids(console, [1, 2, 3])
    console.keys("Space", "Down", "D")
    wait_for_ids(console, [1, 2, 1])
    escape(console, "HITS")

    console.keys(".")
    wait_for_ids(console, [1, 2, 3, 1])
    console.keys("Up", "y")
    console.wait_for("This change is hidden by rule 1: exclude *.carts")
    console.command(f"why {shop.name}.orders")
    console.wait_for(f"{shop.name}.orders is shown")


def test_shaping_rules_show_in_the_view_and_in_what_is_sent(shop, console):
    console.command(f"include {shop.name}.orders")
    console.command(f"mask {shop.name}.orders.email")
    console.command(f"drop {shop.name}.orders.total")
    console.command(f"route archive.sales:{shop.name}.orders")
    screen = console.wait_for("+ archive.sales")
    assert re.fullmatch(r"\+ archive.sales id=1 status=paid email='?[0-9a-f]+.*",
                        changes(screen)[0])
    console.keys("g", "v")
    screen = console.wait_for("As mongodb", "Stored in archive.sales", '   "_id": 1,')
    assert "example.org" not in screen and "total" not in screen
    console.command("as clickhouse")
    screen = console.wait_for("Stored in archive.sales, ordered by (`id`)", "_sign Int8 = 1")
    assert "example.org" not in screen and "total" not in screen
    console.command("as canal")
    console.wait_for("As canal", '   "database": "archive",')


def test_exported_command_line_selects_what_the_view_shows(shop, console, rowtap):
    console.command("exclude *.carts")
    console.command(f"include {shop.name}")
    console.command("where status = 'paid'")
    console.command("op delete")
    console.command("toggle 4")
    wait_for_ids(console, [1, 2])
    console.command("export")
    console.wait_for("rowtap tail")
    console.keys("c")
    console.wait_for("clipboard")
    line = console.wait_until(lambda _: console.clipboard())
    assert shop.server.password not in line
    result = rowtap(*shlex.split(line)[1:], "--until", "now",
                    env={"MYSQL_PWD": shop.server.password})
    assert [change["key"]["id"] for change in result.changes] == [1, 2]


def test_copy_and_save(shop, console, rowtap):
    console.keys("g", "c")
    copied = console.wait_until(lambda _: console.clipboard())
    assert json.loads(copied) == rowtap.tail(shop)[0]
    console.command("copy position")
    console.wait_until(lambda _: console.clipboard() == shop.start)
    console.command("save change.json")
    console.wait_for("Saved")
    console.keys("Down")
    console.command("save change.json")
    console.wait_for("is there already")
    assert (rowtap.folder / "change.json").read_text() == copied + "\n"


def test_prompt_completes_edits_and_recalls(shop, console):
    console.type(f":excl\t{shop.name}.ca\t")
    console.wait_for(f":exclude {shop.name}.carts")
    console.keys("Enter")
    wait_for_ids(console, [1, 2, 1])
    console.command(f"include {shop.name}")
    console.type(":where ema\t like 'bx%'")
    console.keys("Left", "Left", "BSpace", "o")
    console.wait_for(":where email like 'bo%'")
    console.keys("Enter")
    wait_for_ids(console, [2])
    console.keys(":", "Up", "Up", "Up")
    console.wait_for(f":exclude {shop.name}.carts")
    escape(console, ":exclude")
    console.command("puase")
    console.wait_for("Did you mean :pause?")


def test_a_marked_range_is_previewed_confirmed_and_sent(shop, console, mongodb):
    console.keys("g", "Down", "m", "Down", "m")
    console.wait_for("Marked a range")
    console.command(f"replay {mongodb.url}")
    console.wait_for("2 whole transactions", f"{shop.name}.orders: 1 insert",
                     f"{shop.name}.carts: 1 insert", "Send 2 changes to mongodb://")
    console.keys("n")
    console.wait_gone("Send 2 changes")
    assert mongodb.documents(shop.name, "orders") == []

    console.keys("R")
    console.type(f"{mongodb.url}\r")
    console.wait_for("Send 2 changes")
    console.keys("y")
    console.wait_for("Sent 2 rows", "100%")
    assert [order["_id"] for order in mongodb.documents(shop.name, "orders")] == [2]
    assert [cart["_id"] for cart in mongodb.documents(shop.name, "carts")] == [3]


def test_forwarding_old_changes_over_newer_data_asks_first(shop, console, mongodb, rowtap):
    rowtap("forward", shop.url, "--include", shop.name, "--to", mongodb.url, "--until", "now")
    console.keys("g", "m")
    console.command(f"replay {mongodb.url}")
    console.wait_for("Send 1 change ")
    console.keys("y")
    console.wait_for(re.compile("[Oo]verwrite.*\\?"))
    console.keys("r")
    console.wait_for("Send it to the database")
    console.type("elsewhere")
    console.keys("Enter")
    console.wait_for("Sent 1 row ")
    assert [order["status"] for order in mongodb.documents("elsewhere", "orders")] == ["paid"]

    for answer, outcome in ("n", "did not start"), ("y", "Sent 1 row "):
        assert mongodb.documents(shop.name, "orders")[0]["status"] is None
        console.command(f"replay {mongodb.url}")
        console.wait_for("Send 1 change ")
        console.keys("y")
        console.wait_for(re.compile("[Oo]verwrite.*\\?"))
        console.keys(answer)
        assert "FAILED" not in console.wait_for(outcome)
    assert mongodb.documents(shop.name, "orders")[0]["status"] == "paid"


@pytest.mark.servers("mariadb")
def test_replay_goes_at_a_pace_or_a_transaction_at_a_time(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    console = rowtap.console(db.url)
    wait_for_state(console, "LIVE")
    start = db.position()
    for hours, rows in enumerate(["(1), (2)", "(3)", "(4)"]):
        db.sql(f"SET timestamp = {1_700_000_000 + 3600 * hours}; INSERT INTO t VALUES {rows}")
    wait_for_ids(console, [1, 2, 3, 4])

    console.keys("p")
    console.command(f"seek {start}")
    wait_for_ids(console, [1, 2])
    console.keys("]")
    wait_for_ids(console, [1, 2, 3])

    console.keys("p", "g")
    console.command("pace 1x")
    wait_for_ids(console, [1, 2])
    wait_for_state(console, "REPLAY")
    console.keys("]")
    wait_for_ids(console, [1, 2, 3])
    console.command("pace 36000x")
    wait_for_ids(console, [1, 2, 3, 4])
    wait_for_state(console, "LIVE")
