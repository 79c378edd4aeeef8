"""Commands that decode no values, against the speed at which the server can send its log."""

import struct

import pymysql
from pymysql.constants import COMMAND

from bench.lab import DATABASE, Lab, Log
from bench.measure import Side, time_call
from bench.suites.console import catch_up

FIRST_EVENT, NON_BLOCKING, SERVER_ID = 4, 1, 0
TARGET = 0.7


def drain_dump(log: Log) -> None:
    """Asks for the log and discards the bytes, without even finding where packets end."""
    server = log.server
    connection = pymysql.connect(
        host=server.host, port=server.port, user=server.user, password=server.password,
        init_command="SET @master_binlog_checksum='CRC32', @source_binlog_checksum='CRC32'")
    request = struct.pack("<IHI", FIRST_EVENT, NON_BLOCKING, SERVER_ID) + log.file.name.encode()
    # PyMySQL has no public way to send this command. The server hangs up at the end of the log.
    connection._execute_command(COMMAND.COM_BINLOG_DUMP, request)
    space, received = bytearray(1 << 20), 0
    while count := connection._sock.recv_into(space):
        received += count
    connection.close()
    assert received >= log.file.stat().st_size, f"the dump ended after {received} bytes"


def dump_alone(log: Log) -> Side:
    return Side("the dump alone", lambda: time_call(lambda: drain_dump(log)))


def scan(lab: Lab) -> None:
    """top, the console catching up and a rule that rejects all, against the dump alone"""
    for log in lab.logs():
        lab.race(log, dump_alone(log), lab.side("top", "top", *log.source(), target=TARGET),
                 Side("console", lambda: catch_up(lab, log), target=TARGET),
                 lab.side("tail, all excluded", "tail", *log.source(), "--exclude", DATABASE,
                          target=TARGET))


BENCHMARKS = {"scan": scan}
