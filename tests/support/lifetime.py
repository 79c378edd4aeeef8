"""Lets a command clean up after itself however it is told to end."""

import signal
import sys

ENDINGS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def exit_on_signals() -> None:
    """Makes the first signal unwind every with-block, and keeps later ones from disturbing that."""
    def leave(number: int, _frame: object) -> None:
        for ending in ENDINGS:
            signal.signal(ending, signal.SIG_IGN)
        sys.exit(128 + number)

    for ending in ENDINGS:
        signal.signal(ending, leave)
