"""`tail` against mysqlbinlog, which also turns every row into text."""

import subprocess

from bench.lab import Lab, Log
from bench.measure import Side, time_command
from support.daemon import spawn
from support.paths import PROGRAM

JSON_TARGETS = {"oltp": 8, "bulk": 16, "wide": 9}
SHARE_FOR_VARIANTS = 0.6
MOST_MB = 40
OTHER_FORMATS = ["text", "sql", "canal", "ogg", "debezium", "debezium-text", "maxwell"]
TEXT_COLUMNS = {"oltp": "pad", "bulk": "name", "wide": "label1"}


def mysqlbinlog(log: Log) -> Side:
    server = log.server
    command = [server.tool("mysqlbinlog"), "--no-defaults", "-vv", "--base64-output=decode-rows",
               "-R", f"-h{server.host}", f"-P{server.port}", f"-u{server.user}",
               f"-p{server.password}", log.file.name]
    if not server.is_mariadb:
        command += ["--ssl-mode=DISABLED", "--get-server-public-key"]
    return Side("mysqlbinlog -vv", lambda: time_command(command))


def tail(lab: Lab, log: Log, label: str, *arguments: object,
         share: float = SHARE_FOR_VARIANTS) -> Side:
    return lab.side(label, "tail", *arguments, most_mb=MOST_MB,
                    target=share * JSON_TARGETS.get(log.workload, 0))


def _count_lines(lab: Lab, log: Log) -> int:
    """Through a pipe: a file would be written out to the disk during the race."""
    with spawn([PROGRAM, "tail", *log.source()], env=lab.rowtap.env,
               stdout=subprocess.PIPE) as process:
        return int(subprocess.check_output(["wc", "-l"], stdin=process.stdout))


def race(lab: Lab, log: Log, *sides: Side) -> None:
    lines = _count_lines(lab, log)
    assert lines == log.changes, f"tail printed {lines} of {log.changes} changes"
    lab.race(log, mysqlbinlog(log), *sides)


def full(lab: Lab) -> None:
    """every format, from MySQL with FULL metadata"""
    for log in lab.logs():
        source, column = log.source(), TEXT_COLUMNS[log.workload]
        race(lab, log, tail(lab, log, "json", *source, share=1),
             tail(lab, log, "json, TLS", *log.source(tls=True)),
             tail(lab, log, "json, from the file", log.file),
             *(tail(lab, log, name, *source, "--format", name) for name in OTHER_FORMATS),
             tail(lab, log, "json, --where", *source, "--where",
                  f"id > 100 and {column} like '%1%'", share=0),
             tail(lab, log, "json, --mask", *source, "--mask", f"*.*.{column}", share=0))


def stock(lab: Lab) -> None:
    """json from MySQL as it comes, with MINIMAL metadata"""
    for log in lab.logs("mysql"):
        race(lab, log, tail(lab, log, "json", *log.source()),
             tail(lab, log, "json, TLS", *log.source(tls=True)))


def mariadb(lab: Lab) -> None:
    """json from MariaDB, against its own mysqlbinlog"""
    for log in lab.logs("mariadb"):
        race(lab, log, tail(lab, log, "json", *log.source()))


def special(lab: Lab) -> None:
    """json from compressed transactions, and from text in latin1 and GBK"""
    for log in lab.logs("mysql-full", "--binlog-transaction-compression=ON", scale=0.2):
        race(lab, log, tail(lab, log, "json, compressed log", *log.source(), share=0))
    with lab.log("not-utf8") as log:
        race(lab, log, tail(lab, log, "json", *log.source()))


BENCHMARKS = {"tail": full, "tail-stock": stock, "tail-mariadb": mariadb, "tail-special": special}
