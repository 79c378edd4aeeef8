"""Whole screens of each pane at two sizes, against the files in screens/.

The log is written with a fixed clock and read as a file. After a deliberate change of looks, run
with ROWTAP_REWRITE_SCREENS=1 and read the difference.
"""

import os
import re
import shutil
from pathlib import Path

import pytest

from support.screen import escape, wait_for_state

SCREENS = Path(__file__).with_name("screens")
STATEMENTS = [
    "CREATE TABLE orders (id INT PRIMARY KEY, customer VARCHAR(20), status VARCHAR(12),"
    " total DECIMAL(8,2), note TEXT)",
    "CREATE TABLE carts (id INT PRIMARY KEY, items INT)",
    "INSERT INTO orders VALUES (4711, '美咲', 'paid', 19.90, NULL), (4712, 'Zoë', 'new', 5, '')",
    "INSERT INTO carts VALUES (377, 3), (378, 1)",
    "ALTER TABLE carts ADD coupon CHAR(4)",
    "DELETE FROM carts WHERE id = 377",
    "UPDATE orders SET status = 'cancelled', total = 0 WHERE id = 4711",
]

# Each takes the keys that lead to it from the one before, and a text that shows it is there.
PANES = [
    ("main", "", "following|Changes"),
    ("detail", "\r", "committed"),
    ("filters", "\x1b:exclude *.carts\rf", "HITS"),
    ("forwards", "w", "Nothing is being forwarded"),
]


def steady(screen):
    """Without the numbers that depend on the server and on what it has done before."""
    varying = r"(?<=thread )\d+|(?<=server id )\d+|(?<=GTID {7})\S+|(?<=MariaDB )\S+"
    lines = [re.sub(varying, "N", line) for line in screen.split("\n")]
    lines[0] = " ".join(lines[0].split())
    return "\n".join(re.sub("─+$", "─", line) for line in lines)


@pytest.fixture
def log(private_server, new_db, rowtap):
    server = private_server("mariadb")
    db = new_db(server, "shop")
    server.rotate()
    start = db.position().split(":")
    for second, statement in enumerate(STATEMENTS):
        db.sql(f"SET timestamp = {1_700_000_000 + second}")
        db.sql(statement)
    shutil.copy(server.binlogs / start[0], rowtap.folder / "binlog.000007")
    return "binlog.000007"


def test_panes(log, rowtap):
    for columns, lines in ((80, 24), (160, 50)):
        console = rowtap.console(log, size=(columns, lines))
        wait_for_state(console, "END")
        for name, keys, sign in PANES:
            if keys.startswith("\x1b"):
                escape(console, "Esc Back")
            console.type(keys.lstrip("\x1b"))
            console.wait_for(re.compile(sign))
            expected = SCREENS / f"{name}-{columns}x{lines}.txt"
            if os.environ.get("ROWTAP_REWRITE_SCREENS"):
                expected.write_text(without_offsets(console.text()))
            console.wait_until(lambda screen: without_offsets(screen) == expected.read_text(),
                               f"the screen of {expected.name}:\n{expected.read_text()}")


def without_offsets(screen):
    return steady(re.sub(r"(?<=binlog\.000007:)\d+", "N", screen))
