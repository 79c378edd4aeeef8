"""The log sinks and the envelope formats, against `tail` with the json format."""

import itertools
import shutil
from contextlib import closing
from typing import Callable, Optional

from bench.lab import Lab, Log
from bench.measure import Sample, Side
from support.hdfs import Hdfs
from support.kafka import any_kafka

ENVELOPES = ["canal", "ogg", "debezium", "debezium-text", "maxwell"]


def _tail(lab: Lab, log: Log) -> Side:
    return lab.side("tail --format json", "tail", *log.source())


def _forward(lab: Lab, log: Log, label: str, fresh_url: Callable[[], str], *arguments: str,
             target: Optional[float] = None) -> Side:
    def run() -> Sample:
        shutil.rmtree(lab.rowtap.state, ignore_errors=True)
        return lab.time("forward", *log.source(), "--to", fresh_url(), *arguments)

    return Side(label, run, target)


def envelopes(lab: Lab) -> None:
    """Canal's, GoldenGate's, Debezium's and Maxwell's formats, against json"""
    for log in lab.logs():
        lab.race(log, _tail(lab, log),
                 *(lab.side(f"tail --format {name}", "tail", *log.source(), "--format", name,
                            target=0.6) for name in ENVELOPES))


def files(lab: Lab) -> None:
    """into synced files, against tail with its output thrown away"""
    def fresh_url() -> str:
        shutil.rmtree(lab.folder / "out", ignore_errors=True)
        return f"file://{lab.folder}/out/{{table}}"

    for log in lab.logs():
        lab.race(log, _tail(lab, log), _forward(lab, log, "files", fresh_url, target=0.5),
                 *(_forward(lab, log, f"files, {method}", fresh_url, "--compress", method)
                   for method in ("zstd", "gzip")))


def hdfs(lab: Lab) -> None:
    """into a local HDFS with zstd, against tail"""
    cluster, numbers = lab.enter_context(Hdfs()), itertools.count()
    for log in lab.logs():
        lab.race(log, _tail(lab, log),
                 _forward(lab, log, "hdfs, zstd", lambda: cluster.url(f"/{next(numbers)}"),
                          "--compress", "zstd"))


def kafka(lab: Lab) -> None:
    """into librdkafka's mock broker, or $ROWTAP_TEST_KAFKA, against tail"""
    cluster = lab.enter_context(closing(any_kafka()))
    for log in lab.logs():
        lab.race(log, _tail(lab, log),
                 _forward(lab, log, "kafka", lambda: cluster.url(cluster.new_topic())))


BENCHMARKS = {"envelopes": envelopes, "files": files, "hdfs": hdfs, "kafka": kafka}
