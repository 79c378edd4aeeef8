"""The log sinks and `undo`, against `tail` with the json format."""

import itertools
import shutil
from contextlib import closing
from typing import Callable, Optional

from bench.lab import Lab, Log
from bench.measure import Sample, Side
from support.hdfs import Hdfs
from support.kafka import any_kafka

SCALE = 0.2


def _tail(lab: Lab, log: Log) -> Side:
    return lab.side("tail --format json", "tail", *log.source())


def _forward(lab: Lab, log: Log, label: str, fresh_url: Callable[[], str], *arguments: str,
             target: Optional[float] = None) -> Side:
    def run() -> Sample:
        shutil.rmtree(lab.rowtap.state, ignore_errors=True)
        return lab.time("forward", *log.source(), "--to", fresh_url(), *arguments)

    return Side(label, run, target)


def sinks(lab: Lab) -> None:
    """files, HDFS, a mock Kafka broker and undo, against tail with its output thrown away"""
    def fresh_folder() -> str:
        shutil.rmtree(lab.folder / "out", ignore_errors=True)
        return f"file://{lab.folder}/out/{{table}}"

    hdfs, numbers = lab.enter_context(Hdfs()), itertools.count()
    kafka = lab.enter_context(closing(any_kafka()))
    for log in lab.logs(scale=SCALE):
        lab.race(log, _tail(lab, log), _forward(lab, log, "files", fresh_folder),
                 *(_forward(lab, log, f"files, {method}", fresh_folder, "--compress", method)
                   for method in ("zstd", "gzip")),
                 _forward(lab, log, "HDFS, zstd", lambda: hdfs.url(f"/{next(numbers)}"),
                          "--compress", "zstd"),
                 _forward(lab, log, "Kafka", lambda: kafka.url(kafka.new_topic())),
                 lab.side("undo", "undo", *log.source()))


BENCHMARKS = {"sinks": sinks}
