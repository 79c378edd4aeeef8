"""Throw-away MySQL and MariaDB servers, and sessions on them."""

import shutil
import subprocess
import urllib.parse
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Iterator, Optional, Sequence, TypeVar, Union

import pymysql
from pymysql.constants import CLIENT

from support.daemon import Daemon
from support.flavours import Flavour
from support.waiting import wait_until

USER = "rowtap"
PASSWORD = "tap-s3cret"
PRIVILEGES = "SELECT, REPLICATION SLAVE, REPLICATION CLIENT"

# name: the installed server, and how it differs from that server's defaults
PROFILES: dict[str, tuple[str, list[str]]] = {
    "mysql": ("mysql-8.4", []),
    "mysql-gtid": ("mysql-8.4", ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"]),
    "mysql-full": ("mysql-8.4", ["--binlog-row-metadata=FULL"]),
    "mariadb": ("mariadb", []),
    "mariadb-full": ("mariadb", ["--binlog-row-metadata=FULL"]),
    "mysql-5.7": ("mysql-5.7", []),
    "mysql-8.0": ("mysql-8.0", []),
    "mysql-8.4": ("mysql-8.4", []),
    "mysql-9": ("mysql-9", []),
}

AnySession = TypeVar("AnySession", bound="Session")


def quote_name(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


class Session:
    """One connection as root, in autocommit mode and UTC. Not for two threads at once."""

    def __init__(self, socket: Path, database: Optional[str] = None, **options: Any) -> None:
        self.connection = pymysql.connect(
            unix_socket=str(socket), user="root", database=database, charset="utf8mb4",
            autocommit=True, client_flag=CLIENT.MULTI_STATEMENTS, max_allowed_packet=1 << 30,
            init_command="SET time_zone='+00:00'", **options)

    def sql(self, statements: str, *values: object) -> list[tuple[Any, ...]]:
        """Runs statements, with `values` in place of %s, and returns the rows of the last."""
        with self.connection.cursor() as cursor:
            cursor.execute(statements.strip(), values or None)
            while cursor.nextset():
                pass
            return list(cursor.fetchall())

    def value(self, query: str, *values: object) -> Any:
        return self.sql(query, *values)[0][0]

    def many(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        """Runs a statement for each row. An INSERT becomes one statement for each megabyte."""
        with self.connection.cursor() as cursor:
            cursor.executemany(statement, rows)

    def close(self) -> None:
        if self.connection.open:
            self.connection.close()

    def __enter__(self: AnySession) -> AnySession:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class MySQL(Daemon):
    """A server that logs rows. `options` may be changed between a stop and a start."""

    user = USER
    password = PASSWORD

    def __init__(self, profile: str = "mysql", *options: str, flavour: Optional[Flavour] = None,
                 contents: Optional[Path] = None) -> None:
        """`contents` is a folder that `save` filled, to start from in place of an empty server."""
        installed, profile_options = PROFILES[profile]
        self.flavour = flavour or Flavour.named(installed)
        super().__init__(profile)
        self.is_mariadb = self.flavour.is_mariadb
        self.version = self.flavour.version
        self.options = [*profile_options, *options]
        self.server_id = self.port
        self.data = self.folder / "data"
        self.binlogs = self.folder / "binlogs"
        self.socket = self.folder / "socket"
        self.url = self.url_for()
        self._has_user = contents is not None
        if contents:
            shutil.copytree(contents, self.folder, dirs_exist_ok=True)
            index = "".join(f"{path}\n" for path in self.binlog_files())
            (self.binlogs / "binlog.index").write_text(index)
        else:
            shutil.copytree(self.flavour.empty_data(), self.data)
            self.binlogs.mkdir()

    def command(self) -> list[object]:
        return [self.tool("mysqld"), *self.flavour.options(self.data),
                f"--bind-address={self.host}", f"--port={self.port}", f"--socket={self.socket}",
                f"--pid-file={self.folder}/pid", f"--tmpdir={self.folder}",
                f"--server-id={self.server_id}", f"--log-bin={self.binlogs}/binlog",
                "--binlog-format=ROW", "--sync-binlog=0", *self.options]

    def is_ready(self) -> bool:
        if not self.socket.exists():
            return False
        try:
            self.sql("SELECT 1")
        except pymysql.OperationalError:
            return False
        if not self._has_user:
            self.add_user(USER, PASSWORD)
            self._has_user = True
        return True

    def save(self, contents: Path) -> None:
        """Stops the server and moves its data and binlogs into the folder `contents`."""
        self.stop()
        for folder in (self.data, self.binlogs):
            shutil.move(folder, contents)

    def tool(self, name: str) -> Path:
        return self.flavour.tool(name)

    def url_for(self, user: str = USER, password: str = PASSWORD, port: int = 0) -> str:
        login = ":".join(urllib.parse.quote(part, safe="") for part in (user, password))
        return f"mysql://{login}@{self.host}:{port or self.port}"

    def add_user(self, user: str, password: str, privileges: str = PRIVILEGES) -> str:
        """Creates an account, unseen by the binlog, and returns its URL."""
        self.sql("SET sql_log_bin=0; DROP USER IF EXISTS %s; CREATE USER %s IDENTIFIED BY %s;"
                 f"GRANT {privileges} ON *.* TO %s", user, user, password, user)
        return self.url_for(user, password)

    def connect(self, database: Optional[str] = None) -> Session:
        return Session(self.socket, database)

    def sql(self, statements: str, *values: object) -> list[tuple[Any, ...]]:
        """Session.sql on a new connection."""
        with self.connect() as session:
            return session.sql(statements, *values)

    def value(self, query: str, *values: object) -> Any:
        return self.sql(query, *values)[0][0]

    def run_tool(self, name: str, *arguments: str, stdin: bytes = b"") -> bytes:
        """Runs this server's own `mysql` or `mysqldump` as root, and returns its output."""
        done = subprocess.run([str(self.tool(name)), "--no-defaults", f"--socket={self.socket}",
                               "--user=root", "--default-character-set=utf8mb4",
                               "--max-allowed-packet=1G", *arguments],
                              input=stdin, capture_output=True)
        assert done.returncode == 0, f"{name} failed: {done.stderr.decode(errors='replace')}"
        return done.stdout

    def script(self, script: Union[str, bytes], database: Optional[str] = None) -> None:
        """Runs a script through the real client, with its comments kept."""
        self.run_tool("mysql", "--comments", "--binary-mode", *([database] if database else []),
                      stdin=script.encode() if isinstance(script, str) else script)

    def position(self) -> str:
        """The end of the log, as FILE:OFFSET."""
        renamed = not self.is_mariadb and self.version >= (8, 2)
        file, offset, *_ = self.sql(f"SHOW {'BINARY LOG' if renamed else 'MASTER'} STATUS")[0]
        return f"{file}:{offset}"

    def gtids(self) -> str:
        """The end of the log, as a GTID set."""
        variable = "gtid_binlog_pos" if self.is_mariadb else "gtid_executed"
        return str(self.value(f"SELECT @@global.{variable}")).replace("\n", "")

    def respell_gtids(self, gtids: str) -> str:
        """The set as `gtids` would give it: MySQL has several spellings of one with tags."""
        if self.is_mariadb:
            return gtids
        return str(self.value("SELECT GTID_SUBTRACT(%s, '')", gtids)).replace("\n", "")

    def rotate(self) -> Path:
        """Begins a new binlog file and returns its path."""
        self.sql("FLUSH BINARY LOGS")
        name = self.binlog_files()[-1].name
        if self.is_mariadb:
            # It adds a checkpoint event in its own time, which would shift a test's offsets.
            self.sql("FLUSH NO_WRITE_TO_BINLOG ENGINE LOGS")
            with suppress(AssertionError):  # a prepared transaction can hold it back
                wait_until(lambda: any(event[2] == "Binlog_checkpoint" and event[5] == name
                                       for event in self.sql(f"SHOW BINLOG EVENTS IN '{name}'")),
                           "the checkpoint event", 5)
        return self.binlogs / name

    def forget_log(self) -> None:
        """Purges what earlier tests wrote, so that their order does not matter to the next."""
        for thread in self.dump_threads():
            with suppress(pymysql.OperationalError):  # it has ended by itself
                self.sql(f"KILL {thread}")
        wait_until(lambda: not self.dump_threads(), "the last test's readers to end")
        self.sql("PURGE BINARY LOGS TO %s", self.rotate().name)

    def binlog_files(self) -> list[Path]:
        return sorted(self.binlogs.glob("binlog.[0-9]*"))

    def dump_threads(self) -> list[int]:
        """The ids of the connections that are reading the binlog."""
        return [row[0] for row in self.sql("SHOW PROCESSLIST") if row[4].startswith("Binlog Dump")]

    @contextmanager
    def globals(self, **settings: object) -> Iterator[None]:
        """Sets global variables for a with-block. Most apply only to sessions opened inside it."""
        before = {name: self.value(f"SELECT @@global.{name}") for name in settings}
        try:
            for name, value in settings.items():
                self.sql(f"SET GLOBAL {name}=%s", value)
            yield
        finally:
            for name, value in reversed(before.items()):
                self.sql(f"SET GLOBAL {name}=%s", value)
