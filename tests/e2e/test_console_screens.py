"""Whole screens of each pane at two sizes, against the files in screens/.

screens/binlog.000002 is a short log of MySQL 8.4 with GTIDs. After a deliberate change of looks,
run with ROWTAP_REWRITE_SCREENS=1 and read the difference.
"""

import os
from pathlib import Path

import pytest

from support.screen import escape, wait_for_state

SCREENS = Path(__file__).with_name("screens")


def expect(console, name, sign):
    """`sign` shows that the pane is there, for when its file is being rewritten."""
    console.wait_for(sign)
    path = SCREENS / f"{name}-{console.query('pane_width')}x{console.query('pane_height')}.txt"
    if os.environ.get("ROWTAP_REWRITE_SCREENS"):
        path.write_text(console.text())
    expected = path.read_text()
    console.wait_until(lambda screen: screen == expected, f"{path.name}, which is\n{expected}")


@pytest.mark.parametrize("size", [(80, 24), (160, 50)], ids=["80x24", "160x50"])
def test_panes(rowtap, size):
    console = rowtap.console(SCREENS / "binlog.000002", size=size)
    wait_for_state(console, "END")
    expect(console, "main", "status: paid")
    console.keys("Enter")
    expect(console, "detail", "committed")
    escape(console, "committed")
    console.command("exclude *.carts")
    console.keys("f")
    expect(console, "filters", "HITS")
    console.keys("w")
    expect(console, "forwards", "Nothing is being forwarded")
    escape(console, "Nothing is being forwarded")
    for name, key, sign in [("timeline", "T", "! DDL"), ("transactions", "t", "COMMITTED"),
                            ("help", "?", ":pause"), ("as-sent", "v", "As mongodb")]:
        console.keys(key)
        expect(console, name, sign)
        escape(console, sign)
