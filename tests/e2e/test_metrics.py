"""--metrics: Prometheus's text format, Canal's names, and the health check."""

import http.client
import re
import time
from contextlib import closing
from pathlib import Path

import pytest

from support.canal import CanalClient, Wire
from support.ports import HOST, free_port

LABEL = r'(\w+)="((?:[^"\\\n]|\\[\\"n])*)"'
SAMPLE = re.compile(rf"(?P<name>\w+)\{{(?P<labels>(?:{LABEL},)*{LABEL})\}} (?P<value>\d+(\.\d+)?)")


def fetch(port, path, method="GET"):
    with closing(http.client.HTTPConnection(HOST, port, timeout=60)) as connection:
        connection.request(method, path)
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


class Scrape:
    """Holds the text to the format's rules: one block for each metric, and no series twice."""

    def __init__(self, port):
        status, self.text = fetch(port, "/metrics")
        assert status == 200 and self.text.endswith("\n")
        self.samples, typed = [], []
        for line in self.text.split("\n")[:-1]:
            if line.startswith("# TYPE "):
                typed.append(line.split()[2])
            elif not line.startswith("# HELP "):
                sample = SAMPLE.fullmatch(line)
                assert sample and re.fullmatch(f"{typed[-1]}(_bucket|_count|_sum)?",
                                               sample["name"]), line
                labels = {name: re.sub(r"\\(.)", lambda m: m[1].replace("n", "\n"), value)
                          for name, value in re.findall(LABEL, sample["labels"])}
                self.samples.append((sample["name"], labels, float(sample["value"])))
        assert len(set(typed)) == len(typed)
        assert len({str(sample[:2]) for sample in self.samples}) == len(self.samples)

    def __call__(self, name, **labels):
        values = [value for found, has, value in self.samples
                  if found == name and labels.items() <= has.items()]
        return sum(values) if values else None


def scrape_when(process, port, condition):
    return process.wait_until(lambda: condition(scrape := Scrape(port)) and scrape, "the metrics")


@pytest.mark.tsan
def test_forward_shows_counts_position_and_health(rowtap, db, proxy, tmp_path, cleanup):
    port, link = free_port(), proxy(db.server.port)
    odd = 'a"} 1\nb\\n\x1b[2Jé'
    db.sql(f"CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE `{odd}` LIKE t")
    process = rowtap.start("forward", link.route(db.url), "--include", db.name, "--name", 'my "1"',
                           "--from", db.position(), "--to", f"file://{tmp_path}/out",
                           "--roll-seconds=1", "--metrics", port)
    silent = [cleanup.enter_context(Wire(port)) for _ in range(40)]
    assert silent[0].is_closed()
    assert f" 0100007F:{port:04X} 00000000:0000 0A " in Path("/proc/net/tcp").read_text()

    db.sql(f"INSERT INTO t VALUES (1), (2), (3); DELETE FROM t WHERE id = 1;"
           f"INSERT INTO `{odd}` VALUES (1)")
    file, offset = db.position().split(":")
    scrape = scrape_when(process, port,
                         lambda s: s("rowtap_checkpoint_offset_bytes") == int(offset))
    assert scrape("rowtap_rows_total", forward='my "1"', db=db.name, table="t", op="insert") == 3
    assert scrape("rowtap_rows_total", table="t", op="delete") == 1
    assert scrape("rowtap_rows_total", table=odd.replace("\x1b", "␛")) == 1
    assert scrape("rowtap_read_transactions_total") == 3
    assert scrape("rowtap_bytes_total") == pytest.approx(scrape("rowtap_read_bytes_total"), rel=0.3)
    assert scrape("rowtap_read_offset_bytes") == int(offset)
    assert scrape("rowtap_checkpoint_file_number") == int(file.split(".")[1])
    assert scrape("rowtap_checkpoint_timestamp_seconds") == pytest.approx(time.time(), abs=300)
    assert scrape("rowtap_up") == scrape("rowtap_state", state="RUNNING") == 1
    assert scrape("rowtap_retries_total") == 0 and scrape("rowtap_clients") is None
    assert "canal_" not in scrape.text and db.server.password not in scrape.text
    scrape_when(process, port, lambda s: s("rowtap_lag_seconds") == 0)
    assert fetch(port, "/health") == (200, 'ok\nRUNNING my \\"1\\"\n')
    assert [fetch(port, *request)[0] for request in
            (["/health", "HEAD"], ["/other"], ["/metrics", "POST"])] == [200, 404, 501]

    link.refusing = True
    link.cut()
    scrape = scrape_when(process, port, lambda s: s("rowtap_up") == 0)
    assert scrape("rowtap_retries_total") > 0
    scrape_when(process, port, lambda s: s("rowtap_lag_seconds") > scrape("rowtap_lag_seconds"))
    assert fetch(port, "/health") == (503, 'failing\nRETRYING my \\"1\\"\n')
    link.resume()
    process.wait_until(lambda: fetch(port, "/health")[0] == 200)

    for address, status, cause in ((f"localhost:{port}", 1, "already in use"),
                                   ("70000", 2, "from 1 to 65535"), ("localhost", 2, "such as")):
        assert cause in rowtap("forward", db.url, "--to", f"file://{tmp_path}/other",
                               "--metrics", address, status=status).err
    process.stop()


def test_console_shows_its_forwards(rowtap, db, tmp_path):
    port = free_port()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    console = rowtap.console(db.url, "--include", db.name, "--metrics", f"{HOST}:{port}")
    console.wait_for("LIVE")
    assert fetch(port, "/health") == (200, "ok\n")
    console.command(f"forward file://{tmp_path}/out")
    console.wait_for("RUNNING")
    db.sql("INSERT INTO t VALUES (1), (2)")
    console.wait_until(lambda _: Scrape(port)("rowtap_rows_total", table="t") == 2)


def test_canals_names_follow_its_clients(rowtap, db, tmp_path, cleanup):
    port, client_port = free_port(), free_port()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    (tmp_path / "conf" / "shop").mkdir(parents=True)
    (tmp_path / "conf" / "canal.properties").write_text(
        f"canal.destinations=shop\ncanal.ip={HOST}\ncanal.port={client_port}\n"
        f"canal.metrics.pull.port={port}\n")
    (tmp_path / "conf" / "shop" / "instance.properties").write_text(
        f"canal.instance.master.address={HOST}:{db.server.port}\n"
        f"canal.instance.dbUsername={db.server.user}\n"
        f"canal.instance.dbPassword={db.server.password}\n"
        f"canal.instance.filter.regex={db.name}\\\\..*\n")
    process = rowtap.start("run", tmp_path / "conf")
    client = cleanup.enter_context(CanalClient(client_port, "shop")).subscribe()

    def stages(scrape):
        return [scrape(f"canal_instance_{stage}_rows", destination="shop")
                for stage in ("put", "get", "ack")]

    assert client.get().id == -1
    db.sql("INSERT INTO t VALUES (1), (2)")
    scrape = scrape_when(process, port, lambda s: s("canal_instance_traffic_delay") == 0
                         and s("canal_instance_transactions") == 1)
    assert scrape("canal_instance_get_delay") > 0
    assert stages(scrape) == [2, 0, 0] and scrape("canal_instance_store_produce_seq") == 3
    batch = client.get()
    scrape = Scrape(port)
    assert stages(scrape) == [2, 2, 0]
    assert scrape("canal_instance_ack_delay") > scrape("canal_instance_get_delay")
    assert scrape("rowtap_client_lag_seconds") > 0
    assert 0 < scrape("rowtap_unacknowledged_bytes") < scrape("canal_instance_client_bytes")
    client.ack(batch.id)
    scrape_when(process, port,
                lambda s: s("canal_instance_client_packets", packetType="CLIENTACK") == 1)
    scrape = scrape_when(process, port, lambda s: s("canal_instance_ack_delay") == 0)
    assert stages(scrape) == [2, 2, 2] and scrape("rowtap_unacknowledged_bytes") == 0
    latency = "canal_instance_client_request_latency"
    scrape_when(process, port,
                lambda s: s(f"{latency}_count") == s(f"{latency}_bucket", le="+Inf") == 5)
    for name in ("canal_instance", "canal_instance_subscriptions",
                 "canal_instance_client_empty_batches", "rowtap_clients"):
        assert scrape(name) == 1
    process.stop()
