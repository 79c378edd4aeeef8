"""Keeps a database busy from a thread."""

import random
import threading
from typing import Callable, Optional

from support.database import Database
from support.mysql import Session
from support.waiting import wait_until

Step = Callable[[Session, int], object]

BUSY_TABLE = "CREATE TABLE IF NOT EXISTS busy (id INT PRIMARY KEY, step INT, note VARCHAR(200))"


def change_busy_table(session: Session, number: int) -> None:
    """One transaction that inserts a row, and updates and deletes some earlier ones."""
    chance = random.Random(number)
    session.sql("BEGIN; INSERT INTO busy VALUES (%s, %s, %s);"
                "UPDATE busy SET step = %s WHERE id IN (%s, %s);"
                "DELETE FROM busy WHERE id = %s; COMMIT",
                number, number, "é" * chance.randrange(100),
                number, chance.randint(1, number), chance.randint(1, number),
                chance.randint(1, 3 * number))


class BusyWriter:
    """Calls `step` with a session and 1, 2, 3... for the length of a with-block."""

    def __init__(self, database: Database, step: Optional[Step] = None,
                 pause_s: float = 0.002) -> None:
        self.steps = 0
        self._step = step or change_busy_table
        self._pause_s = pause_s
        self._session = database.connect()
        self._stopping = threading.Event()
        self._failure: Optional[Exception] = None
        self._thread = threading.Thread(target=self._run, daemon=True)
        if not step:
            self._session.sql(BUSY_TABLE)

    def wait_for_steps(self, more: int) -> None:
        goal = self.steps + more
        wait_until(lambda: self.steps >= goal or self._failure, f"{more} more transactions")
        if self._failure:
            raise self._failure

    def __enter__(self) -> "BusyWriter":
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stopping.set()
        self._thread.join()
        self._session.close()
        if self._failure:
            raise self._failure

    def _run(self) -> None:
        try:
            while not self._stopping.wait(self._pause_s):
                self._step(self._session, self.steps + 1)
                self.steps += 1
        except Exception as failure:
            self._failure = failure
