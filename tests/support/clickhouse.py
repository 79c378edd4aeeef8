"""Throw-away ClickHouse servers: 26.7 from the chdb library, and Debian's 18.16."""

import base64
import http.client
import re
import sys
from contextlib import closing
from typing import Optional

from support import install
from support.daemon import Daemon

USER, PASSWORD = "tap", "p@ss/w0rd"
RIGHTS = "SELECT, INSERT, CREATE, ALTER, TRUNCATE, DROP"  # as the manual lists them
ACCESS = "<networks><ip>127.0.0.1</ip></networks><profile>{}</profile><quota>default</quota>"
CONFIGURATION = f"""<yandex>
<logger><level>warning</level><console>1</console></logger>
<listen_host>127.0.0.1</listen_host><http_port>{{port}}</http_port><path>{{folder}}/data/</path>
<mark_cache_size>5368709120</mark_cache_size><timezone>Asia/Shanghai</timezone>
<send_crash_reports><enabled>false</enabled></send_crash_reports>
<database_atomic_delay_before_drop_table_sec>0</database_atomic_delay_before_drop_table_sec>
<users_config>{{folder}}/config.xml</users_config><quotas><default/></quotas>
<profiles><default/><reader><readonly>1</readonly></reader>
<chatty><send_progress_in_http_headers>1</send_progress_in_http_headers>
<http_headers_progress_interval_ms>0</http_headers_progress_interval_ms>
<interactive_delay>1</interactive_delay></chatty></profiles>
<users><default><password/>{ACCESS.format("default")}</default>
<{USER}><password>{PASSWORD}</password>{ACCESS.format("default")}</{USER}>
<narrow><password/>{ACCESS.format("default")}<grants>
<query>GRANT TABLE ENGINE ON ReplacingMergeTree</query>
<query>GRANT {RIGHTS} ON rowtap.*</query><query>GRANT {RIGHTS} ON narrow.*</query></grants></narrow>
<chatty><password/>{ACCESS.format("chatty")}</chatty>
<reader><password/>{ACCESS.format("reader")}</reader></users>
</yandex>"""

# clickhouse-local, which is all that the library has, can start the server's own HTTP handler.
RUN_LIBRARY = """
import ctypes, sys
words = [word.encode() for word in sys.argv[1:]]
library = ctypes.CDLL(sys.argv[1])
library.chdb_query_cmdline.restype = ctypes.c_void_p
library.chdb_result_error.restype = ctypes.c_char_p
result = library.chdb_query_cmdline(len(words), (ctypes.c_char_p * len(words))(*words))
sys.exit(library.chdb_result_error(ctypes.c_void_p(result)))
"""
LISTEN = ("SYSTEM START LISTEN HTTP; "
          "SELECT sleep(1) FROM system.numbers SETTINGS max_block_size = 1 FORMAT Null")
ESCAPES = {b"b": b"\b", b"f": b"\f", b"n": b"\n", b"r": b"\r", b"t": b"\t", b"0": b"\0"}

Cell = Optional[bytes]


class ClickHouseError(Exception):
    pass


def quote(name: str, mark: str = "`") -> str:
    return mark + name.replace("\\", "\\\\").replace(mark, "\\" + mark) + mark


def _cell(text: bytes) -> Cell:
    if text == rb"\N":
        return None
    return re.sub(rb"\\(.)", lambda found: ESCAPES.get(found[1], found[1]), text)


class ClickHouse(Daemon):
    """`name` is clickhouse or clickhouse-18. The latter's zone is not UTC, so that slips show."""

    def __init__(self, name: str = "clickhouse") -> None:
        self.prefix = install.prefix(name)
        super().__init__(name)
        self.is_old = name == "clickhouse-18"
        self.url = f"clickhouse://{self.host}:{self.port}"

    def command(self) -> list[object]:
        configuration = self.folder / "config.xml"
        configuration.write_text(CONFIGURATION.format(port=self.port, folder=self.folder))
        if self.is_old:
            return [self.prefix / "usr/sbin/clickhouse-server", f"--config-file={configuration}"]
        return [sys.executable, "-c", RUN_LIBRARY, self.prefix / "libchdb.so",
                f"--config-file={configuration}", f"--path={self.folder}/data", f"--query={LISTEN}"]

    def is_ready(self) -> bool:
        try:
            return self.value("SELECT 1") == "1"
        except (OSError, ClickHouseError):
            return False

    def send(self, body: bytes, path: str = "/") -> bytes:
        with closing(http.client.HTTPConnection(self.host, self.port, timeout=120)) as connection:
            login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
            connection.request("POST", path + ("&" if "?" in path else "?") + "wait_end_of_query=1",
                               body, {"Authorization": f"Basic {login}"})
            reply = connection.getresponse()
            answer = reply.read()
        if reply.status != 200:
            raise ClickHouseError(answer.decode(errors="replace")[:1000])
        return answer

    def cells(self, query: str) -> list[list[Cell]]:
        return [list(map(_cell, line.split(b"\t")))
                for line in self.send(query.encode()).split(b"\n")[:-1]]

    def sql(self, query: str) -> list[tuple[Optional[str], ...]]:
        """One statement. Each value is the text that ClickHouse prints for it."""
        return [tuple(None if cell is None else cell.decode() for cell in row)
                for row in self.cells(query)]

    def value(self, query: str) -> Optional[str]:
        return self.sql(query)[0][0]

    def tables(self, database: str) -> list[str]:
        return [str(name) for name, in self.sql(
            f"SELECT name FROM system.tables WHERE database = {quote(database, chr(39))}")]

    def columns(self, database: str, table: str) -> dict[str, str]:
        return {str(row[0]): str(row[1])
                for row in self.sql(f"DESCRIBE TABLE {quote(database)}.{quote(table)}")}

    def clear(self) -> None:
        for name, in self.sql("SELECT name FROM system.databases WHERE lower(name) NOT IN "
                              "('system', 'default', 'information_schema')"):
            self.sql(f"DROP DATABASE {quote(str(name))}")
