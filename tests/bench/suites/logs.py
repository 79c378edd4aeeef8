"""The log sinks and `undo`, against `tail` with the json format."""

import itertools
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from typing import Callable, Optional

from bench.lab import Lab, Log
from bench.measure import Sample, Side
from support.canal import MESSAGES, CanalClient, proto
from support.hdfs import Hdfs
from support.kafka import any_kafka
from support.ports import HOST, free_port

SCALE = 0.2


def _tail(lab: Lab, log: Log) -> Side:
    return lab.side("tail --format json", "tail", *log.source())


def _forward(lab: Lab, log: Log, label: str, fresh_url: Callable[[], str], *arguments: str,
             target: Optional[float] = None) -> Side:
    def run() -> Sample:
        shutil.rmtree(lab.rowtap.state, ignore_errors=True)
        return lab.time("forward", *log.source(), "--to", fresh_url(), *arguments)

    return Side(label, run, target)


def files(lab: Lab) -> None:
    """files that are synced to disk, against tail with its output thrown away"""
    def fresh_folder() -> str:
        shutil.rmtree(lab.folder / "out", ignore_errors=True)
        return f"file://{lab.folder}/out/{{table}}"

    # Whole logs: on small ones, the syncs that start and end a run outweigh the rate.
    for log in lab.logs():
        lab.race(log, _tail(lab, log),
                 _forward(lab, log, "files", fresh_folder, target=0.5),
                 *(_forward(lab, log, f"files, {method}", fresh_folder, "--compress", method)
                   for method in ("zstd", "gzip")))


def sinks(lab: Lab) -> None:
    """HDFS, a mock Kafka broker and undo, against tail with its output thrown away"""
    hdfs, numbers = lab.enter_context(Hdfs()), itertools.count()
    kafka = lab.enter_context(closing(any_kafka()))
    for log in lab.logs(scale=SCALE):
        lab.race(log, _tail(lab, log),
                 _forward(lab, log, "HDFS, zstd", lambda: hdfs.url(f"/{next(numbers)}"),
                          "--compress", "zstd"),
                 _forward(lab, log, "Kafka", lambda: kafka.url(kafka.new_topic())),
                 lab.side("undo", "undo", *log.source()))


def canal(lab: Lab) -> None:
    """to a client of Canal's protocol that acknowledges without decoding, against tail"""
    port, pool = free_port(), lab.enter_context(ThreadPoolExecutor(1))

    def drain() -> None:
        with suppress(ConnectionError), CanalClient(port, "bench") as client:
            client.subscribe()
            while True:
                client.ask(timeout=10)
                client.ack(proto.Messages.FromString(client.receive(MESSAGES)).batch_id)

    def awaited_url() -> str:
        pool.submit(drain)
        return f"canal://{HOST}:{port}/bench"

    for log in lab.logs(scale=SCALE):
        lab.race(log, _tail(lab, log), _forward(lab, log, "Canal's protocol", awaited_url))


BENCHMARKS = {"canal": canal, "files": files, "sinks": sinks}
