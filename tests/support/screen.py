"""Reads the console's screen."""

import re

from support.terminal import Terminal

CHANGE = re.compile(r"^.(?:\d\d-\d\d )?\d\d:\d\d:\d\d(?:\.\d{3})? ([-+~!] .*?)\s*$", re.MULTILINE)
STATE = re.compile(r"\b(LIVE|REPLAY|PAUSED|END|RECONNECTING)\b")


def changes(screen: str) -> list[str]:
    """The lines of the list of changes, without their times, and with single spaces."""
    return [" ".join(line.split()) for line in CHANGE.findall(screen)]


def ids(screen: str) -> list[int]:
    """The `id` of each change in the list."""
    return [int(found[1]) for line in changes(screen) if (found := re.search(r" id=(\d+)", line))]


def wait_for_ids(terminal: Terminal, expected: list[int]) -> None:
    terminal.wait_until(lambda screen: ids(screen) == expected, f"the changes {expected}")


def wait_for_state(terminal: Terminal, state: str) -> None:
    terminal.wait_until(lambda screen: STATE.findall(screen.split("\n")[0]) == [state], state)


def escape(terminal: Terminal, gone: str) -> None:
    """Presses Esc, and waits until the text that it should close is gone."""
    terminal.keys("Escape")
    terminal.wait_gone(gone)
