"""What the console costs while nothing happens."""

import os
import time
from pathlib import Path

from bench.lab import Lab
from bench.measure import figure
from demo.shop import Shop
from support.database import Database
from support.mysql import MySQL

WATCHED_S = 10


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def idle(lab: Lab) -> None:
    """the console's CPU time on a server that has just gone quiet"""
    database = Database(lab.enter_context(MySQL()), "shop")
    shop = Shop(database)
    for _ in range(500):
        shop.step()
    console = lab.rowtap.console(database.url, "--from", database.start)
    console.wait_for("LIVE")
    before = cpu_seconds(console.pid)
    time.sleep(WATCHED_S)
    share = (cpu_seconds(console.pid) - before) / WATCHED_S
    figure("console at rest", 100 * share, "% of a core", below=1)


BENCHMARKS = {"console-idle": idle}
