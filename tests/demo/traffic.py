"""Runs the shop against the clock: a slow swell, bursts, and now and then a large job."""

import math
import random
import time

from demo.shop import Shop
from support.database import Database
from support.mysql import Session
from support.writer import BusyWriter

TICK_S = 0.02
BURST_EVERY_S, BURST_LASTS_S = 37, 7


class Traffic(BusyWriter):
    """For the length of a with-block, about `rate` transactions a second, and more in a burst."""

    def __init__(self, database: Database, rate: float = 60) -> None:
        super().__init__(database, self._tick, TICK_S)
        self.shop = Shop(database)
        self._rate = rate
        self._chance = random.Random(1)
        self._began = time.monotonic()
        self._last_s = 0.0
        self._owed = 0.0

    def _pace(self, now_s: float) -> float:
        into_burst = (now_s - 12) % BURST_EVERY_S / BURST_LASTS_S
        burst = 3 * math.sin(math.pi * into_burst) if into_burst < 1 else 0
        return self._rate * (1 + 0.4 * math.sin(now_s / 9) + burst) * self._chance.uniform(0.4, 1.6)

    def _tick(self, _session: Session, _number: int) -> None:
        now_s = time.monotonic() - self._began
        # After a stall, such as Ctrl-Z, the missed traffic is not made up.
        self._owed += self._pace(now_s) * min(now_s - self._last_s, 0.2)
        while self._owed >= 1:
            self.shop.step()
            self._owed -= 1
        for job, first_s, every_s in ((self.shop.reprice, 30, 110), (self.shop.migrate, 45, 150),
                                      (self.shop.restock, 70, 80)):
            if (now_s - first_s) // every_s > (self._last_s - first_s) // every_s:
                job()
        self._last_s = now_s
