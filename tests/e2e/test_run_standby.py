"""Two processes run one configuration, with a mirror and a port for Canal's clients."""

import json
import signal
import urllib.request

from support.canal import CanalClient
from support.mirror import wait_until_mirrored
from support.ports import free_port
from support.writer import BUSY_TABLE, BusyWriter, change_busy_table


def test_the_holder_is_frozen_and_its_successor_killed_under_load(db, mongodb, rowtap, cleanup):
    db.sql(BUSY_TABLE)
    config = rowtap.folder / "pair.json"
    config.write_text(json.dumps({
        "source": db.url, "include": db.name, "state": mongodb.url, "metrics": "${METRICS}",
        "forwards": {"mirror": {"to": mongodb.url},
                     "clients": {"to": "canal://127.0.0.1:${PORT}/shop", "op": "insert"}}}))
    seen = set()

    def start():
        """Ports of its own stand for a machine of its own."""
        port, metrics = free_port(), free_port()
        process = rowtap.start("run", config, env={"PORT": port, "METRICS": metrics})
        process.port, process.metrics = port, metrics
        return process

    def wait_for(process, text, times):
        process.wait_until(lambda: process.err.count(text) >= times, f"{text} {times} times")

    def consume(client, count):
        seen.update(int(change["after"]["id"]) for change in client.take(count))

    def connect(process):
        return cleanup.enter_context(CanalClient(process.port, "shop")).subscribe()

    def saved():
        return mongodb.client.rowtap.checkpoints.find_one({"_id": "clients"})

    first = start()
    wait_for(first, "running at", 2)
    second = start()
    wait_for(second, f"standing by: process {first.pid}", 2)
    with BusyWriter(db, change_busy_table, pause_s=0.01) as writer:
        stale = connect(first)
        consume(stale, 30)
        writer.wait_for_steps(5)
        open_batch = first.wait_until(lambda: (batch := stale.get()).changes and batch)
        first.popen.send_signal(signal.SIGSTOP)
        stale.ack(open_batch.id)
        wait_for(second, "took over", 2)
        client = connect(second)
        consume(client, 1)
        fence = saved()["fence"]

        first.popen.send_signal(signal.SIGCONT)
        wait_for(first, f"standing by: process {second.pid}", 2)
        assert stale.is_closed() and saved()["fence"] == fence
        with urllib.request.urlopen(f"http://127.0.0.1:{first.metrics}/health") as health:
            assert health.read() == b"ok\nSTANDBY mirror\nSTANDBY clients\n"
        consume(client, 30)
        client.take(5, ack=False)
        second.kill()
        wait_for(first, "took over", 2)
        client = connect(first)
    while writer.steps not in seen:
        consume(client, 1)
    assert seen == set(range(1, writer.steps + 1))
    wait_until_mirrored(mongodb, db, process=first)
    first.stop()
    assert "expires" not in saved()
