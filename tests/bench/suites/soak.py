"""Whether memory, descriptors and threads stay flat over a long run."""

import os
import statistics
import time
from contextlib import suppress
from pathlib import Path

import pymysql

from bench.lab import Lab
from bench.measure import figure
from demo.traffic import Traffic
from support.database import Database
from support.mysql import MySQL
from support.screen import escape
from support.terminal import Terminal

MINUTES, SAMPLES, RATE = 30, 30, 200
ROW = "{:>7}" + "{:>14}{:>7}{:>9}" * 3


def usage(pid: int) -> tuple[float, int, int]:
    """Resident megabytes, descriptors and threads."""
    status = Path(f"/proc/{pid}/status").read_text()
    return (round(int(status.split("VmRSS:")[1].split()[0]) / 1024, 1),
            len(os.listdir(f"/proc/{pid}/fd")), len(os.listdir(f"/proc/{pid}/task")))


def disturb(mysql: MySQL, console: Terminal) -> None:
    """What opens and closes things: a new file, lost connections, and an operator's keys."""
    mysql.rotate()
    mysql.sql("CREATE TABLE shop.scratch (id INT PRIMARY KEY); INSERT INTO shop.scratch VALUES (1);"
              "RENAME TABLE shop.scratch TO shop.scrap; DROP TABLE shop.scrap")
    for thread in mysql.dump_threads():
        with suppress(pymysql.OperationalError):  # a short scan has ended meanwhile
            mysql.sql(f"KILL {thread}")
    console.keys("f", "Space", "f", "w", "w", "Up", "Enter")
    console.wait_for("committed")
    escape(console, "committed")
    console.keys("G")


def soak(lab: Lab) -> None:
    """memory and descriptors over 30 minutes of load (only when named)"""
    mysql = lab.enter_context(MySQL("mysql", "--innodb-flush-log-at-trx-commit=0",
                                    "--sync-binlog=0"))
    traffic = Traffic(Database(mysql, "shop"), RATE)
    console = lab.rowtap.console(mysql.url, "--exclude", "shop.reviews", "--to", lab.mongodb.url)
    forward = lab.rowtap.start("forward", mysql.url, "--to", f"file://{lab.folder}/log")
    tail = lab.rowtap.start("tail", mysql.url, "--where", "total > 300")
    pids = {"console": console.pid, "forward": forward.pid, "tail": tail.pid}
    console.wait_for("LIVE", "RUNNING")
    print(ROW.format("minute", *(word for name in pids
                                 for word in (f"{name} MB", "files", "threads"))))
    samples = []
    minutes_apart = MINUTES * lab.scale / SAMPLES
    with traffic:
        for number in range(1, SAMPLES + 1):
            time.sleep(60 * minutes_apart)
            console.wait_for("LIVE", "following", "RUNNING")
            samples.append([usage(pid) for pid in pids.values()])
            print(ROW.format(f"{number * minutes_apart:.1f}", *sum(samples[-1], ())), flush=True)
            disturb(mysql, console)
    console.wait_for("LIVE", "RUNNING")
    lab.rowtap("verify", mysql.url, "--exclude", "shop.reviews", "--to", lab.mongodb.url)
    # The first half is left for the scrollback to fill.
    half, quarter = SAMPLES // 2, SAMPLES // 4
    for name, series in zip(pids, zip(*samples)):
        for values, unit, limit in zip(zip(*series), ("MB", "descriptors", "threads"), (2, 1, 1)):
            growth = (statistics.median(values[-quarter:]) -
                      statistics.median(values[half:half + quarter]))
            figure(f"{name}, growth in the second half", growth, unit, below=limit)


ON_REQUEST = {"soak": soak}
