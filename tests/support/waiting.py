"""Waiting on state, which is the only way that a test may wait."""

import time
from typing import Callable, Optional, TypeVar, Union

PATIENCE_S = 60.0

T = TypeVar("T")


def wait_until(condition: Callable[[], Optional[T]],
               what: Union[str, Callable[[], str]] = "a condition",
               timeout: float = PATIENCE_S) -> T:
    """Returns the first true result of `condition`. `what` describes it if none comes."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        result = condition()
        if result:
            return result
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what() if callable(what) else what}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.2)
