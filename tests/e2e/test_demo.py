"""The demo: its shop, its console, and that it leaves nothing behind."""

import re
import sys
import tempfile
from pathlib import Path

import pytest

from demo.shop import Shop
from support import install
from support.paths import CACHE, PROGRAM, ROOT


@pytest.fixture
def demo(rowtap, cleanup):
    """Returns a function that starts the demo, and the folder that holds its servers' files."""
    install.prefix("mysql-8.4")
    install.prefix("mongodb")
    scratch = cleanup.enter_context(tempfile.TemporaryDirectory())
    env = {"PYTHONPATH": ROOT / "tests", "XDG_CACHE_HOME": CACHE.parent, "TMPDIR": scratch,
           "ROWTAP": PROGRAM}
    return (lambda *options: rowtap.terminal(sys.executable, "-m", "demo", *options, env=env),
            Path(scratch))


def test_the_shop_replays_to_what_select_gives(db, rowtap):
    shop = Shop(db)
    for _ in range(600):
        shop.step()
    shop.reprice()
    shop.restock()
    assert {row["status"] for row in db.rows("orders")} >= {"paid", "delivered", "cancelled"}
    db.assert_replays(rowtap.tail(db))


def test_the_console_opens_on_the_shop_and_quitting_removes_it(demo):
    start, scratch = demo
    terminal = start()
    terminal.wait_for("LIVE", "shop.sessions", timeout=120)
    assert len(list(scratch.glob("rowtap-*"))) == 2
    terminal.keys("q")
    assert terminal.wait_exit() == 0
    assert not list(scratch.iterdir())


def test_ctrl_c_removes_the_servers(demo):
    start, scratch = demo
    terminal = start("--no-console")
    terminal.wait_for("mysql://", re.compile(r"mongodb://127\.0\.0\.1:\d+"), timeout=120)
    assert len(list(scratch.glob("rowtap-*"))) == 2
    terminal.keys("C-c")
    assert terminal.wait_exit() == 130
    assert not list(scratch.iterdir())
