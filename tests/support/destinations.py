"""One adapter for each kind of destination, so that all can be put to the same tests."""

import gzip
import itertools
import json
import resource
import subprocess
import threading
from abc import ABC, abstractmethod
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Optional

from support import clickhouse_mirror, mirror
from support.canal import CanalClient, changes_of
from support.clickhouse import ClickHouse, ClickHouseError
from support.database import Database
from support.hdfs import Hdfs
from support.kafka import Kafka, MockKafka
from support.mongodb import MongoDB
from support.ports import HOST, free_port
from support.proxy import Proxy
from support.runner import Process
from support.values import Change, parse_json_lines


class Destination(ABC):
    arguments: list[object]  # --to and what goes with it
    retries = True  # while it is down, and says so

    @abstractmethod
    def problems(self, db: Database, expected: list[Change]) -> list[str]:
        """How it differs from the tables, or from `expected`, which is what tail prints."""

    @abstractmethod
    def count(self, db: Database) -> int:
        """The changes, or rows, that readers can see."""

    @abstractmethod
    def text(self, db: Database) -> str:
        """All its values, in any form."""

    @abstractmethod
    def down(self, process: Process) -> None:
        """Makes a write of a megabyte fail, in a way that may pass."""

    @abstractmethod
    def up(self, process: Process) -> None:
        """Undoes `down`."""


class Log(Destination):
    exactly_once = True

    @abstractmethod
    def sequences(self) -> list[list[Change]]:
        """The parts, such as folders or partitions, within which it keeps the log's order."""

    def changes(self) -> list[Change]:
        return list(itertools.chain(*self.sequences()))

    def count(self, db: Database) -> int:
        return len(self.changes())

    def text(self, db: Database) -> str:
        return json.dumps(self.changes(), ensure_ascii=False, default=str)

    def problems(self, db: Database, expected: list[Change]) -> list[str]:
        order = {(change["position"], change["row"]): n for n, change in enumerate(expected)}
        found, times = [], Counter[int]()
        for sequence in self.sequences():
            numbers = [order.get((change["position"], change["row"]), -1) for change in sequence]
            found += [f"unexpected {change}" for change, n in zip(sequence, numbers)
                      if n < 0 or not self.is_same(change, expected[n])]
            # Repeats are replays: both the first and the last coming of each are in order.
            for firsts in (list(dict.fromkeys(numbers)), list(dict.fromkeys(numbers[::-1]))[::-1]):
                if firsts != sorted(firsts):
                    found.append(f"out of order: {firsts}"[:500])
            times.update(numbers)
        return found[:5] + [f"{times[n]} times: {change}" for n, change in enumerate(expected)
                            if times[n] == 0 or (times[n] > 1 and self.exactly_once)][:5]

    def is_same(self, stored: Change, printed: Change) -> bool:
        return stored == printed


class BehindProxy(Destination):
    proxy: Proxy

    def down(self, process: Process) -> None:
        self.proxy.refusing = True
        self.proxy.cut()

    def up(self, process: Process) -> None:
        self.proxy.resume()


class FileLog(Log):
    """`url` is the root folder, and `arguments` asks for a folder for each table."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.arguments = ["--to", url + "/{db}/{table}", "--roll-rows=2000", "--roll-seconds=1"]
        self._read: dict[str, bytes] = {}

    @abstractmethod
    def modes(self) -> dict[str, int]:
        """Of every file and folder, hidden or not, by its path; a folder's ends with a slash."""

    @abstractmethod
    def read(self, path: str) -> bytes:
        """The bytes as they are stored."""

    @abstractmethod
    def put(self, path: str) -> None:
        """Makes an empty file, and the folders for it."""

    @abstractmethod
    def remove(self, path: str) -> None:
        """Removes a file."""

    def files(self) -> list[str]:
        return sorted(path for path in self.modes()
                      if "/." not in f"/{path}" and not path.endswith("/"))

    def contents(self, path: str) -> bytes:
        if path not in self._read:
            self._read[path] = self.read(path)
        stored = self._read[path]
        if path.endswith(".zst"):
            return subprocess.run(["zstd", "-d"], input=stored, check=True,
                                  stdout=subprocess.PIPE).stdout
        return gzip.decompress(stored) if path.endswith(".gz") else stored

    def sequences(self) -> list[list[Change]]:
        folders: dict[Path, list[Change]] = {}
        for path in self.files():
            contents = self.contents(path)
            assert contents.endswith(b"\n"), f"{path} is cut short"
            folders.setdefault(Path(path).parent, []).extend(parse_json_lines(contents))
        return list(folders.values())


class LocalFiles(FileLog):
    def __init__(self, root: Path) -> None:
        super().__init__(f"file://{root}")
        self.root = root

    def modes(self) -> dict[str, int]:
        while True:
            try:
                return {f"{path.relative_to(self.root)}{'/' if path.is_dir() else ''}":
                        path.stat().st_mode & 0o777 for path in self.root.rglob("*")}
            except FileNotFoundError:
                pass  # a draft was published meanwhile

    def read(self, path: str) -> bytes:
        return (self.root / path).read_bytes()

    def put(self, path: str) -> None:
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).touch()

    def remove(self, path: str) -> None:
        (self.root / path).unlink()

    def down(self, process: Process) -> None:
        """A limit on the size of files stands in for a full disk."""
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (100_000, resource.RLIM_INFINITY))

    def up(self, process: Process) -> None:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)


class HdfsFiles(BehindProxy, FileLog):
    def __init__(self, hdfs: Hdfs, root: str, proxy: Optional[Proxy] = None) -> None:
        super().__init__(proxy.route(hdfs.url(root)) if proxy else hdfs.url(root))
        self.hdfs, self.root = hdfs, root
        if proxy:
            self.proxy = proxy

    def modes(self) -> dict[str, int]:
        return {path + ("/" if status["type"] == "DIRECTORY" else ""): int(status["permission"], 8)
                for path, status in self.hdfs.entries(self.root).items()}

    def read(self, path: str) -> bytes:
        return self.hdfs.request("GET", f"{self.root}/{path}", "OPEN", "--fail")

    def put(self, path: str) -> None:
        self.hdfs.request("PUT", f"{self.root}/{path}", "CREATE", "--fail", "--data", "")

    def remove(self, path: str) -> None:
        self.hdfs.request("DELETE", f"{self.root}/{path}", "DELETE", "--fail")


class KafkaTopic(Log):
    exactly_once = False

    def __init__(self, kafka: Kafka) -> None:
        self.kafka, self.topic = kafka, kafka.new_topic()
        self.arguments = ["--to", kafka.url(self.topic)]

    def sequences(self) -> list[list[Change]]:
        messages = self.kafka.messages(self.topic)
        homes = {(message.key, message.partition) for message in messages if message.key}
        assert len(homes) == len(dict(homes)), "one key is in two partitions"
        return [[message.value for message in partition] for _, partition in
                itertools.groupby(messages, lambda message: message.partition)]

    def down(self, process: Process) -> None:
        assert isinstance(self.kafka, MockKafka)
        self.kafka.down()

    def up(self, process: Process) -> None:
        assert isinstance(self.kafka, MockKafka)
        self.kafka.up()


class CanalConsumer(Destination):
    """A client on a thread of its own, which acknowledges what it has kept, and reconnects."""

    retries = False

    def __init__(self) -> None:
        self.port = free_port()
        self.arguments = ["--to", f"canal://{HOST}:{self.port}/shop", "--canal-buffer=100k"]
        self._kept: dict[tuple[str, int], Change] = {}
        self._away, self._closing = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._consume)

    def __enter__(self) -> "CanalConsumer":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join()

    def _consume(self) -> None:
        while not self._closing.wait(0.05):
            with suppress(ConnectionError), CanalClient(self.port, "shop", patient=False) as client:
                client.subscribe()
                while not self._closing.is_set():
                    batch = client.get(timeout=50)
                    if self._away.is_set():
                        break
                    for entry in batch.entries:
                        for number, change in enumerate(changes_of([entry])):
                            self._kept.setdefault((change["position"], number), change)
                    client.ack(batch.id)

    def problems(self, db: Database, expected: list[Change]) -> list[str]:
        def facts(change: Change) -> list[object]:
            return [change["db"], change["table"], change.get("sql"),
                    *({name: value if value is None else str(value)
                       for name, value in change.get(image, {}).items()}
                      for image in ("before", "after"))]

        pairs = itertools.zip_longest(map(facts, list(self._kept.values())), map(facts, expected))
        return [f"{kept} for {printed}" for kept, printed in pairs if kept != printed][:5]

    def count(self, db: Database) -> int:
        return len(self._kept)

    def text(self, db: Database) -> str:
        return str(list(self._kept.values()))

    def down(self, process: Process) -> None:
        self._away.set()

    def up(self, process: Process) -> None:
        self._away.clear()


class InMongoDB(BehindProxy):
    def __init__(self, mongodb: MongoDB, proxy: Proxy) -> None:
        self.mongodb, self.proxy = mongodb, proxy
        self.arguments = ["--to", proxy.route(mongodb.url)
                          + "/?directConnection=true&serverSelectionTimeoutMS=2000"]


class MongoDBLog(InMongoDB, Log):
    def __init__(self, mongodb: MongoDB, proxy: Proxy) -> None:
        super().__init__(mongodb, proxy)
        self.arguments.append("--log")

    def sequences(self) -> list[list[Change]]:
        return [self.mongodb.documents("rowtap", "changes")]

    def is_same(self, stored: Change, printed: Change) -> bool:
        """Field names are escaped there, so images are compared by their values."""
        def facts(change: Change) -> list[object]:
            return [*map(change.get, ("op", "db", "table", "sql")),
                    *(list(change.get(image, {}).values()) for image in ("before", "after"))]

        return facts(stored) == facts(printed)


class MongoDBMirror(InMongoDB):
    def problems(self, db: Database, expected: list[Change]) -> list[str]:
        return [line for table in db.tables()
                for line in mirror.differences(self.mongodb, db, table)]

    def count(self, db: Database) -> int:
        return sum(self.mongodb.client[db.name][name].count_documents({}) for name in db.tables())

    def text(self, db: Database) -> str:
        return str([self.mongodb.documents(db.name, name) for name in db.tables()])


class ClickHouseMirror(BehindProxy):
    def __init__(self, clickhouse: ClickHouse, proxy: Proxy) -> None:
        self.clickhouse, self.proxy = clickhouse, proxy
        self.arguments = ["--to", proxy.route(clickhouse.url)]

    def problems(self, db: Database, expected: list[Change]) -> list[str]:
        return clickhouse_mirror.all_differences(self.clickhouse, db)

    def _select(self, db: Database, what: str) -> list[tuple[Optional[str], ...]]:
        try:
            return [row for table in db.tables() for row in self.clickhouse.sql(
                f"SELECT {what} FROM {db.name}.{table} FINAL WHERE _sign = 1")]
        except ClickHouseError:
            return []  # not made yet

    def count(self, db: Database) -> int:
        return sum(int(str(count)) for count, in self._select(db, "count()"))

    def text(self, db: Database) -> str:
        return str(self._select(db, "*"))
