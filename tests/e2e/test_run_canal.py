"""rowtap run on Canal's conf folder."""

import base64
import json
import re
import signal
import socket
import subprocess
import urllib.error
import urllib.request

import pytest

from support.canal import (BEGIN, END, MESSAGES, ROWDATA, CanalClient, CanalError, changes_of,
                           password_hash, proto)
from support.destinations import LocalFiles
from support.ports import free_port
from support.waiting import PATIENCE_S

SHARED = """\
########## common argument ##########
canal.ip =
canal.port = {port}   # clients
canal.metrics.pull.port = {metrics}
canal.admin.passwd = 4ACFE3202A5FF5CF467898FC58AAB1D615029441
canal.zkServers =
canal.serverMode = tcp
canal.conf.dir = ../conf
canal.file.data.dir = ${{canal.conf.dir}}
canal.instance.memory.batch.mode = MEMSIZE
canal.instance.filter.query.dml = false
canal.instance.filter.dml.delete = false
canal.instance.tsdb.dir = ${{canal.file.data.dir:../conf}}/${{canal.instance.destination:}}
canal.instance.global.manager.address = ${{canal.admin.manager}}
canal.instance.global.spring.xml = classpath:spring/file-instance.xml
canal.destinations = example, shop
canal.auto.scan = true
canal.mq.flatMessage = true
kafka.bootstrap.servers = 127.0.0.1:1
kafka.acks = 1
kafka.compression.type = none
kafka.max.request.size = 1048576
kafka.retries = 0
rocketmq.tag =
"""

OWN = """\
# 数据库
canal.instance.mysql.slaveId=1234
canal.instance.gtidon=false
canal.instance.master.address=127.0.0.1:{server.port} # 主库
canal.instance.master.journal.name=
canal.instance.master.position=
canal.instance.dbUsername : {server.user}
canal.instance.dbPassword {server.password}
canal.instance.filter.regex={db}\\\\..*
canal.instance.filter.black.regex=mysql\\\\.slave_.*
canal.mq.topic=example
"""


class Conf:
    """Later lines override earlier ones, so `shared` and `own` add to a usual file."""

    def __init__(self, rowtap, db):
        self.path, self.db = rowtap.folder / "canal" / "conf", db
        self.port, self.metrics = free_port(), free_port()
        (self.path / "spring").mkdir(parents=True)
        self.shared()

    def shared(self, lines=""):
        text = SHARED.format(port=self.port, metrics=self.metrics) + lines
        (self.path / "canal.properties").write_text(text)

    def own(self, lines="", name="shop"):
        (self.path / name).mkdir(exist_ok=True)
        text = "\ufeff" + OWN.format(server=self.db.server, db=self.db.name) + lines
        (self.path / name / "instance.properties").write_bytes(
            text.replace("@DB", self.db.name).replace("\n", "\r\n").encode())

    def meta(self, *cursors, host="localhost", filter="", name="shop"):
        address = {"address": host, "port": self.db.server.port}
        clients = [{"clientIdentity": {"clientId": 1001 + n, "destination": name, "filter": filter},
                    "cursor": {"identity": {"slaveId": -1, "sourceAddress": address},
                               "postion": {"gtid": "", "included": False, **cursor}}}
                   for n, cursor in enumerate(cursors)]
        (self.path / name / "meta.dat").write_text(
            json.dumps({"clientDatas": clients, "destination": name}))

    def files(self):
        return {path: (path.read_bytes(), path.stat().st_mtime_ns)
                for path in self.path.rglob("*") if path.is_file()}


@pytest.fixture
def conf(rowtap, db):
    return Conf(rowtap, db)


def commit(db, sql):
    """Runs it, and returns the cursors that Canal saves at its first and its last event."""
    file, offset = db.position().split(":")
    db.sql(sql)
    events = db.server.sql(f"SHOW BINLOG EVENTS IN '{file}' FROM {offset}")
    begin = next(event for event in events if "BEGIN" in event[5] or event is events[-1])
    return [{"journalName": file, "position": event[1]} for event in (begin, events[-1])]


def test_tcp_mode_goes_on_from_meta_dat(conf, db, rowtap):
    db.sql("""CREATE TABLE orders (id INT PRIMARY KEY, total INT, card TEXT);
              CREATE TABLE `订单` (id INT PRIMARY KEY, name TEXT, phone TEXT);
              CREATE TABLE order_7 (id INT PRIMARY KEY); CREATE TABLE tmp (id INT PRIMARY KEY)""")
    conf.shared(f"canal.user = app\ncanal.passwd = {password_hash('tulip').upper()}\n"
                "canal.ip =\u00a0127.0.0.1 \u3000# this machine\n")
    conf.own(r"""canal.instance.filter.regex = @DB\\.(?!tmp).*
canal.instance.filter.black.regex = mysql\\.slave_.*,\
    @DB\\.order_\\d{1,2}
canal.instance.filter.field = @DB.\u8ba2单:ID/name
canal.instance.filter.black.field = @DB.orders:card,@DB.订单:name
canal.instance.filter.dml.delete = TRUE # never
""")
    conf.own("", "scanned")
    conf.meta(commit(db, "INSERT INTO orders VALUES (1, 1, 'acknowledged')")[1])
    conf.meta(commit(db, "INSERT INTO tmp VALUES (2)")[1], name="scanned", filter=r".*\.order_.*")
    db.sql("""INSERT INTO orders VALUES (3, 30, 'a'); DELETE FROM orders WHERE id = 1;
              INSERT INTO order_7 VALUES (4); INSERT INTO `订单` VALUES (5, '李', '555')""")
    before = conf.files()

    process = rowtap.start("run", conf.path)
    with pytest.raises(CanalError):
        CanalClient(conf.port, "shop", "app", "rose")
    process.wait_until(lambda: process.err.count("running at") == 2, "both destinations")
    with CanalClient(conf.port, "shop", "app", "tulip") as client:
        assert [change["after"] for change in client.subscribe().take(2)] == [
            {"id": "3", "total": "30"}, {"id": "5", "name": "李"}]
        client.get()
    with CanalClient(conf.port, "scanned", "app", "tulip") as client:
        assert [change["after"] for change in client.take(1)] == [{"id": "4"}]
    with urllib.request.urlopen(f"http://127.0.0.1:{conf.metrics}/metrics") as page:
        assert re.search(rb'canal_instance_traffic_delay\{destination="shop"', page.read())
    process.popen.send_signal(signal.SIGHUP)
    process.wait_for_err("0 started, 2 unchanged")
    log = process.stop().err
    ignored = set(", ".join(re.findall(r"properties: ignored: (.*)", log)).split(", "))
    assert ignored == {
        "canal.admin.passwd", "canal.zkServers", "canal.instance.tsdb.dir", "canal.mq.flatMessage",
        "canal.instance.global.manager.address", "kafka.bootstrap.servers", "kafka.acks",
        "kafka.compression.type", "kafka.max.request.size", "kafka.retries", "rocketmq.tag",
        "canal.instance.mysql.slaveId", "canal.instance.master.journal.name",
        "canal.instance.master.position", "canal.mq.topic"}
    assert "example has no instance.properties" in log
    assert db.server.password not in log and "4ACFE" not in log

    db.sql("INSERT INTO orders VALUES (6, 60, 'b')")
    rowtap.start("run", conf.path.parent).wait_for_err("shop: running at")
    with CanalClient(conf.port, "shop", "app", "tulip") as client:
        assert [change["after"]["id"] for change in client.subscribe().take(1)] == ["6"]
    assert conf.files() == before


@pytest.mark.asan
def test_kafka_mode(conf, db, rowtap, mock_kafka, new_db):
    shop = new_db(db.server, "shop")
    shop.sql("CREATE TABLE orders (id INT PRIMARY KEY); CREATE TABLE carts (id INT PRIMARY KEY)")
    file, offset = db.position().split(":")
    shop.sql("INSERT INTO orders VALUES (42); INSERT INTO carts VALUES (42)")
    for topic in ("shop_orders", "example", "plain"):
        mock_kafka.create(topic, 8)
    start = f"""canal.instance.filter.regex=shop\\\\..*
canal.instance.master.journal.name={file}
canal.instance.master.position={offset}  # from SHOW MASTER STATUS
"""
    conf.own(start + rf"""canal.instance.mode=kafka
canal.mq.servers=PLAINTEXT://{mock_kafka.brokers}, {mock_kafka.brokers} # brokers
canal.mq.dynamicTopic=shop\\.ord.*
canal.mq.partitionsNum=6
canal.mq.partitionHash=shop.carts,.*\\..*:$pk$
canal.mq.dynamicTopicPartitionNum=example:1
""")
    report = rowtap("check", conf.path).out
    assert "shop.orders -> topic shop_orders, partition by $pk$\n" in report
    assert "shop.carts -> topic example, partition by table\n" in report
    rowtap("run", conf.path, "--until", "now")
    (order,), (cart,) = map(mock_kafka.messages, ("shop_orders", "example"))
    assert (order.partition, order.key, order.value["data"]) == (4, None, [{"id": "42"}])
    assert (cart.partition, cart.value["table"], cart.value["type"]) == (0, "carts", "INSERT")

    conf.shared(f"canal.serverMode = Kafka\nkafka.bootstrap.servers = {mock_kafka.brokers}\n")
    conf.own(start + "canal.mq.topic = plain # all of it\ncanal.mq.partition = 5\n")
    shop.sql("DROP TABLE carts")
    rowtap("run", conf.path / "shop", "--until", "now", "--restart")
    assert [(message.partition, message.value["type"]) for message in mock_kafka.messages("plain")
            ] == [(5, "INSERT"), (5, "INSERT"), (5, "ERASE")]


@pytest.mark.asan
@pytest.mark.servers("mysql-gtid")
def test_kafka_mode_with_gtids_and_with_protobuf(conf, db, rowtap, mock_kafka):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, b BLOB)")
    start = db.server.gtids()
    db.sql("INSERT INTO t VALUES (1, x'0a'), (2, NULL)")
    executed = db.server.gtids()
    db.sql("DROP TABLE t")
    conf.shared(f"canal.serverMode=kafka\nkafka.bootstrap.servers={mock_kafka.brokers}\n"
                f"canal.instance.master.gtid={start}\ncanal.mq.flatMessage=false\n")
    for name, line in (("flat", "canal.mq.flatMessage=true"), ("whole", ""),
                       ("hashed", "canal.mq.partitionHash=.*:id")):
        conf.own(f"canal.instance.gtidon=true\ncanal.mq.topic={name}\n{line}", name)
    rowtap("run", conf.path, "--until", "now")
    respell = db.server.respell_gtids
    assert [respell(message.value["gtid"]) for message in mock_kafka.messages("flat")] == [
        executed, executed, db.server.gtids()]

    def entries(topic):
        found = []
        for payload in mock_kafka.payloads(topic):
            packet = proto.Packet.FromString(payload)
            batch = proto.Messages.FromString(packet.body)
            assert packet.type == MESSAGES and batch.batch_id > 0
            found += map(proto.Entry.FromString, batch.messages)
        return found

    whole = entries("whole")
    assert [entry.entryType for entry in whole] == [BEGIN, ROWDATA, ROWDATA, END, ROWDATA]
    assert [change.get("after", change["type"]) for change in changes_of(whole)] == [
        {"id": "1", "b": "\n"}, {"id": "2", "b": None}, "ERASE"]
    assert [respell(entry.header.gtid) for entry in whole] == [executed] * 4 + [db.server.gtids()]
    assert entries("hashed") == [entry for entry in whole if entry.entryType == ROWDATA]


@pytest.mark.servers("mysql", "mariadb")
def test_filters_of_operations(conf, db, rowtap, tmp_path):
    file, offset = db.position().split(":")
    db.sql(f"""CREATE TABLE t (id INT PRIMARY KEY); CREATE INDEX i ON t (id);
               INSERT INTO t VALUES (1); UPDATE t SET id = 2; DELETE FROM t;
               CREATE USER {db.name}; GRANT SELECT ON t TO {db.name}; FLUSH PRIVILEGES;
               DROP USER {db.name}; ANALYZE TABLE t; CREATE VIEW v AS SELECT 1;
               CREATE DATABASE {db.name}_2; ALTER DATABASE {db.name}_2 CHARSET latin1;
               DROP DATABASE {db.name}_2; SET binlog_format = STATEMENT; INSERT INTO t VALUES (3);
               SET binlog_format = ROW; TRUNCATE t; RENAME TABLE t TO u; DROP TABLE u""")
    rows, text, databases = ["INSERT", "UPDATE", "DELETE"], ["INSERT text"], ["QUERY"] * 2
    first, last = ["CREATE", "CINDEX"], ["TRUNCATE", "RENAME", "ERASE"]
    expected = {
        "table.error=true": first + rows + databases + text + last,
        "query.dcl=true": first + rows + text + last,
        "query.dml=true": first + rows + databases + last,
        "query.ddl=true": rows,
        "druid.ddl=false": first + rows + ["QUERY"] * 9 + text + last,
        "rows=true": first + databases + text + last,
        "dml.insert=true": first + rows[1:] + databases + text + last,
        "dml.update=true": first + rows[::2] + databases + text + last,
    }
    found = {}
    for line in expected:
        key = line.split("=")[0]
        conf.own(f"canal.instance.filter.{line}\ncanal.instance.filter.regex=\n"
                 f"canal.instance.master.journal.name={file}\n"
                 f"canal.instance.master.position={offset}", key)
        rowtap("run", conf.path / key, "--until", "now", "--to", f"file://{tmp_path}/{key}",
               "--format", "canal")
        found[line] = [message["type"] + " text" * (not message["isDdl"] and not message["data"])
                       for message in LocalFiles(tmp_path / key).changes()]
    assert found == expected


@pytest.mark.asan
def test_a_mistake_in_one_instance_stops_no_other(conf, db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    conf.own("canal.instance.gtidon=ture", "broken")
    conf.own("canal.instance.filter.field=@DB.t:id/n")
    report = rowtap("check", conf.path, status=1).out
    assert re.search("^FAIL .*broken/instance.properties line 12", report, re.M)
    assert report.endswith("\n1 finding.\n")

    process = rowtap.start("run", conf.path)
    process.wait_for_err("shop: running at")
    assert re.search("error broken: failed: .* line 12: canal.instance.gtidon", process.err)
    with pytest.raises(urllib.error.HTTPError) as health:
        urllib.request.urlopen(f"http://127.0.0.1:{conf.metrics}/health")
    assert health.value.read() == b"failing\nRUNNING shop\nFAILED broken\n"

    with CanalClient(conf.port, "shop") as shop:
        shop.subscribe()
        conf.own("canal.instance.filter.regex=(")
        conf.own("", "broken")
        process.popen.send_signal(signal.SIGHUP)
        process.wait_for_err("shop: not reloaded, so the old configuration stays")
        process.wait_for_err("broken: running at")
        db.sql("INSERT INTO t VALUES (1, 2)")
        with CanalClient(conf.port, "broken") as mended:
            for client in (shop, mended.subscribe()):
                assert client.take(1)[0]["after"] == {"id": "1", "n": "2"}
    assert "matches no column" not in process.stop().err


@pytest.mark.servers("mysql-gtid", "mariadb")
def test_where_a_first_run_starts(conf, db, rowtap, tmp_path):
    ddl = commit(db, "CREATE TABLE t (id INT PRIMARY KEY)")[1]
    begin, end = commit(db, "BEGIN; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2); COMMIT")
    gtids = db.server.gtids()
    file, offset = db.position().split(":")
    last = commit(db, "INSERT INTO t VALUES (3)")[1]
    now_ms = int(db.value("SELECT UNIX_TIMESTAMP()")) * 1000
    keys = "canal.instance.master."
    by_gtids = "canal.instance.gtidon=true\n"
    starts = [
        ("", [ddl], [1, 2, 3]),
        ("", [begin], [1, 2, 3]),
        (f"{keys}timestamp={now_ms + 9000}", [last, end], [3]),
        ("", [last], []),
        (by_gtids, [{**ddl, "gtid": gtids}], [3]),
        ("", [{**ddl, "gtid": gtids}], [1, 2, 3]),
        (f"{by_gtids}{keys}gtid={gtids}", [], [3]),
        (f"{keys}gtid={gtids}\n{keys}position={offset}", [], []),
        (f"{keys}journal.name={file}\n{keys}position={offset}\n{keys}timestamp=1", [], [3]),
    ]
    for number, (lines, cursors, _) in enumerate(starts):
        conf.own(lines, f"d{number}")
        conf.meta(*cursors, name=f"d{number}")
        rowtap("run", conf.path / f"d{number}", "--until", "now", "--to",
               f"file://{tmp_path}/{number}")
    found = [[change["key"]["id"] if "key" in change else change["op"]
              for change in LocalFiles(tmp_path / str(number)).changes()]
             for number in range(len(starts))]
    assert found == [expected for _, _, expected in starts]

    def start_by_check():
        report = rowtap("check", conf.path / "shop", status=None).out
        return re.search(r"it starts at (\S+),", report)[1]

    conf.own(f"{keys}timestamp={now_ms} # today")
    assert start_by_check() == str(now_ms)
    conf.meta({**last, "timestamp": now_ms}, host="127.0.0.2")
    assert start_by_check() == str(now_ms - 60_000)


def test_check_shows_what_patterns_match_and_opens_druids_password(conf, db, rowtap, tmp_path):
    def openssl(*arguments, text=b""):
        return subprocess.run(["openssl", *map(str, arguments)], input=text, check=True,
                              capture_output=True).stdout

    key = tmp_path / "key.pem"
    openssl("genrsa", "-out", key, 1024)
    public = openssl("pkey", "-in", key, "-pubout", "-outform", "DER")
    sealed = openssl("pkeyutl", "-sign", "-inkey", key, text=db.server.password.encode())
    for table in ("order_1", "order_dd", "a", "b", "c"):
        db.sql(f"CREATE TABLE {table} (id INT PRIMARY KEY)")
    conf.own(r"""canal.instance.filter.regex=@DB\.order_\d+,${first},, @DB\\.b,*,@DB\\.c # note
canal.instance.filter.regx=x
canal.instance.dbUsername=${ACCOUNT}
canal.instance.enableDruid=true
first=${unset:@DB\\.A}
""" + f"""canal.instance.pwdPublicKey={base64.b64encode(public).decode()}
canal.instance.dbPassword={base64.b64encode(sealed).decode()}""")
    (conf.path / "canal.properties").unlink()
    report = rowtap("check", conf.path, env={"ACCOUNT": db.server.user}, status=1).out
    assert re.findall(rf"^ +{db.name}\.(\w+)$", report, re.M) == ["order_dd", "a"]
    assert len(re.findall(r"^FAIL .* matches no table", report, re.M)) == 3
    for text in ("line 12: canal.instance.filter.regex: the # and what follows", "a blank beside",
                 "did you mean canal.instance.filter.regex?", "only clients on this machine",
                 "3 findings"):
        assert text in report


def test_a_demand_for_verified_tls_holds(conf, rowtap):
    conf.own("canal.instance.master.sslMode=VERIFY_CA")
    assert "certificate" in rowtap("run", conf.path, "--until", "now", status=1).err


def test_the_account_for_kafka_as_canals_sample_writes_it(conf, rowtap, cleanup):
    """A broker that only takes part in SASL PLAIN."""
    broker = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
    broker.settimeout(PATIENCE_S)
    conf.own(rf"""canal.serverMode=kafka
kafka.bootstrap.servers=127.0.0.1:{broker.getsockname()[1]}
kafka.security.protocol=SASL_PLAINTEXT
kafka.sasl.mechanism=PLAIN
kafka.sasl.jaas.config=PlainLoginModule required \\n \
  username = \"a password=b\" \\npassword="c;'";""")
    rowtap.start("run", conf.path)
    peer = cleanup.enter_context(broker.accept()[0])
    stream = cleanup.enter_context(peer.makefile("rb"))

    def request():
        return stream.read(int.from_bytes(stream.read(4), "big"))

    versions, mechanisms = "0000 02 0011 0000 0000 00 00000000 00", "0000 00000001 0005 504c41494e"
    for body in (versions, mechanisms):
        answer = request()[4:8] + bytes.fromhex(body)
        peer.sendall(len(answer).to_bytes(4, "big") + answer)
    assert request() == b"\0a password=b\0c;'"


def test_the_console_runs_the_folder(conf, db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    conf.own()
    conf.own("canal.instance.gtidon=ture", "a")
    conf.shared("canal.destinations=a,shop\n")
    rowtap.console("--config", conf.path).wait_for("→ canal://", "RUNNING")
    with urllib.request.urlopen(f"http://127.0.0.1:{conf.metrics}/metrics") as page:
        assert b'canal_instance{destination="shop",' in page.read()


def test_what_cannot_be_honoured_is_refused(conf, rowtap):
    kafka = "canal.serverMode=kafka\n"
    for lines, expected in [
        ("canal.instance.master.address=", "master.address: the server is not named"),
        ("canal.instance.master.address=jdbc:mysql://db", "line 12: canal.instance.master.address"),
        ("canal.instance.gtidon=ture", "'ture' is neither true nor false"),
        ("canal.instance.master.sslMode=ON", "line 12: ssl-mode: 'ON' is no TLS mode"),
        ("canal.port=1e3", "line 12: canal.port: '1e3' is not a valid number"),
        ("canal.instance.filter.regex=(", "line 12: include: '/(/' is not a valid pattern"),
        ("canal.instance.dbPassword=${hunter2}", "dbPassword: ${...} is not set"),
        ("a=${a}\ncanal.instance.dbUsername=${a}", "too many ${references}"),
        (r"canal.instance.dbPassword=C:\users", r"line 12: a \u is not followed"),
        ("canal.instance.enableDruid=true", "cannot be decrypted"),
        ("canal.user=app", "a user needs a password"),
        ("canal.serverMode=rocketMQ", "no mode 'rocketMQ'"),
        (kafka + "kafka.bootstrap.servers=", "no broker is named"),
        ("canal.zkServers=zk:2181\ncanal.instance.global.spring.xml=spring/default-instance.xml",
         "position is in ZooKeeper"),
    ]:
        conf.own(lines)
        error = rowtap("run", conf.path, status=2).err
        assert expected in error and "hunter2" not in error, lines
    conf.own()
    for text in ("", '{"clientDatas":[{"clientIde', '{"clientDatas":[{"cursor":{"postion":{}}}]}'):
        (conf.path / "shop" / "meta.dat").write_text(text)
        assert "meta.dat: cursor: " in rowtap("run", conf.path, status=2).err
    assert "has no destination" in rowtap("run", conf.path / "spring", status=2).err
