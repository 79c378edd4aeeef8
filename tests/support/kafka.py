"""Kafka for the tests: librdkafka's mock cluster, or a real one, read with kcat."""

import ctypes
import itertools
import os
import subprocess
import time
from dataclasses import dataclass
from typing import Any, Optional

from support.values import parse_json, parse_json_lines

PRODUCE = 0
NOT_LEADER, MESSAGE_TOO_LARGE, NOT_ENOUGH_REPLICAS, TOPIC_NOT_ALLOWED = 6, 10, 19, 29

_numbers = itertools.count(1)


@dataclass
class Message:
    partition: int
    key: Optional[str]
    text: Optional[str]
    headers: dict[str, str]

    @property
    def value(self) -> Any:
        return None if self.text is None else parse_json(self.text)


class Kafka:
    """A cluster that creates topics, with several partitions, when they are first written to."""

    def __init__(self, brokers: str) -> None:
        self.brokers = brokers

    def url(self, topic: str) -> str:
        return f"kafka://{self.brokers}/{topic}"

    def new_topic(self) -> str:
        return f"rowtap-{int(time.time())}-{os.getpid()}-{next(_numbers)}"

    def topics(self) -> set[str]:
        return {topic["topic"] for topic in parse_json(self._kcat("-L"))["topics"]}

    def messages(self, topic: str) -> list[Message]:
        """In order of partition and offset."""
        if topic not in self.topics():
            return []
        records = parse_json_lines(self._kcat("-C", "-e", "-o", "beginning", "-t", topic,
                                              "-X", "fetch.wait.max.ms=10"))
        records.sort(key=lambda record: (record["partition"], record["offset"]))
        return [Message(record["partition"], record["key"], record["payload"],
                        dict(zip(record.get("headers", [])[::2], record.get("headers", [])[1::2])))
                for record in records]

    def payloads(self, topic: str) -> list[bytes]:
        """Of partition 0, for messages that are not text."""
        rest = subprocess.run(["kcat", "-q", "-b", self.brokers, "-C", "-e", "-t", topic, "-p", "0",
                               "-X", "fetch.wait.max.ms=10", "-f", "%S %s"], check=True,
                              stdout=subprocess.PIPE, timeout=120).stdout
        found = []
        while rest:
            size, rest = rest.split(b" ", 1)
            found.append(rest[:int(size)])
            rest = rest[int(size):]
        return found

    def close(self) -> None:
        pass

    def _kcat(self, *arguments: str) -> bytes:
        return subprocess.run(["kcat", "-q", "-J", "-b", self.brokers, *arguments], check=True,
                              stdout=subprocess.PIPE, timeout=120).stdout


class MockKafka(Kafka):
    """One broker on loopback, inside this process. It keeps about 5 MB of each partition."""

    def __init__(self) -> None:
        self._library = ctypes.CDLL("librdkafka.so.1")
        settings = self._call("conf_new")
        self._call("conf_set", settings, b"log_level", b"0", None, ctypes.c_size_t(0))
        self._owner = self._call("new", 0, settings, None, ctypes.c_size_t(0))
        self._cluster = self._call("mock_cluster_new", self._owner, 1)
        bootstraps = self._call("mock_cluster_bootstraps", self._cluster)
        super().__init__(ctypes.string_at(bootstraps).decode())

    def create(self, topic: str, partitions: int) -> str:
        self._call("mock_topic_create", self._cluster, topic.encode(), partitions, 1)
        return topic

    def fail_produces(self, *errors: int) -> None:
        """The next requests to produce get these errors in turn; 0 lets one through."""
        self._call("mock_push_request_errors_array", self._cluster, PRODUCE,
                   ctypes.c_size_t(len(errors)), (ctypes.c_int * len(errors))(*errors))

    def stop_failing(self) -> None:
        self._call("mock_clear_request_errors", self._cluster, PRODUCE)

    def fail_topic(self, topic: str, error: int) -> None:
        self._call("mock_topic_set_error", self._cluster, topic.encode(), error)

    def down(self) -> None:
        self._call("mock_broker_set_down", self._cluster, 1)

    def up(self) -> None:
        self._call("mock_broker_set_up", self._cluster, 1)

    def close(self) -> None:
        self._call("mock_cluster_destroy", self._cluster)
        self._call("destroy", self._owner)

    def _call(self, name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(self._library, f"rd_kafka_{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))


def any_kafka() -> Kafka:
    """The cluster that $ROWTAP_TEST_KAFKA names as HOST:PORT, or else a mock."""
    brokers = os.environ.get("ROWTAP_TEST_KAFKA")
    return Kafka(brokers) if brokers else MockKafka()
