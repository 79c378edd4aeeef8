"""The Kafka sink. Tests with the `kafka` fixture use a real broker if $ROWTAP_TEST_KAFKA is set."""

import json
import subprocess

import pytest

from support.destinations import KafkaTopic
from support.kafka import (MESSAGE_TOO_LARGE, NOT_ENOUGH_REPLICAS, NOT_LEADER,
                           TOPIC_NOT_ALLOWED)
from support.kafka_gateway import KafkaGateway
from support.stand_ins import self_signed, serve

TABLE = "CREATE TABLE t (Id INT PRIMARY KEY, note MEDIUMTEXT)"
ROWS = ["--op", "insert,update,delete"]


def deliver(rowtap, db, kafka, *arguments, topic=""):
    topic = topic or kafka.new_topic()
    rowtap.over("forward", db, "--to", kafka.url(topic), *ROWS, *arguments)
    return kafka.messages(topic)


def fill(db, count=40):
    db.sql(TABLE)
    db.many("INSERT INTO t VALUES (%s, 'a')", [(n,) for n in range(count)])


def test_keys_go_where_a_java_producer_puts_them(rowtap, db, kafka):
    fill(db)
    ours = deliver(rowtap, db, kafka, "--format", "debezium")
    theirs = kafka.new_topic()
    subprocess.run(["kcat", "-P", "-b", kafka.brokers, "-t", theirs, "-K", "|", "-X",
                    "partitioner=murmur2"], check=True,
                   input="".join(f'{{"Id":{n}}}|x\n' for n in range(40)).encode())
    homes = {message.key: message.partition for message in ours}
    assert homes == {message.key: message.partition for message in kafka.messages(theirs)}
    assert len(set(homes.values())) > 1


def test_each_format_has_its_own_key(rowtap, db, kafka):
    db.sql("CREATE TABLE t (a INT, B CHAR(2), PRIMARY KEY (B, a)); INSERT INTO t VALUES (7, 'eu');"
           "CREATE TABLE u (a INT); INSERT INTO u VALUES (1)")
    keys = {name: [message.key for message in deliver(rowtap, db, kafka, "--format", name,
                                                      "--partition-by", "0")]
            for name in ("json", "canal", "ogg", "debezium", "maxwell", "sql")}
    assert len(json.loads(keys["maxwell"].pop())["_uuid"]) == 36
    assert keys == {
        "json": [f'{{"db":"{db.name}","table":"t","key":{{"B":"eu","a":7}}}}', None],
        "canal": [None, None], "sql": [None, None], "ogg": ["eu_7", None],
        "debezium": ['{"B":"eu","a":7}', None],
        "maxwell": [f'{{"database":"{db.name}","table":"t","pk.b":"eu","pk.a":7}}']}


def test_key_change_reaches_both_partitions(rowtap, db, kafka):
    fill(db, 20)
    db.sql("UPDATE t SET Id = Id + 100; UPDATE t SET note = 'b'")
    by_key = {}
    for message in deliver(rowtap, db, kafka):
        by_key.setdefault(json.loads(message.key)["key"]["Id"], []).append(message)
    for n in range(20):
        (inserted, left), (came, updated) = by_key[n], by_key[n + 100]
        assert inserted.partition == left.partition and came.partition == updated.partition
        assert left.text == came.text and left.value["before"]["Id"] == n
        assert (left.headers, came.headers) == ({"rowtap.newkey": came.key},
                                                {"rowtap.oldkey": left.key})

    histories = {}
    for message in deliver(rowtap, db, kafka, "--format", "canal"):
        histories.setdefault((message.value["data"][0]["Id"], message.partition), []).append(
            message.value["type"])
    assert sorted(histories.values()) == [["INSERT", "DELETE"]] * 20 + [["INSERT", "UPDATE"]] * 20


def test_debezium_tombstones_and_key_change(rowtap, db, kafka):
    db.sql(TABLE + "; INSERT INTO t VALUES (1, ''); UPDATE t SET Id = 2; DELETE FROM t")
    one, two = '{"Id":1}', '{"Id":2}'
    assert [(message.key, message.value and message.value["op"], message.headers) for message in
            deliver(rowtap, db, kafka, "--format", "debezium", "--partition-by", "table")] == [
        (one, "c", {}), (one, "d", {"__debezium.newkey": two}),
        (one, None, {"__debezium.newkey": two}), (two, "c", {"__debezium.oldkey": one}),
        (two, "d", {}), (two, None, {})]


@pytest.mark.parametrize("arguments, expected", [
    (["--partition-hash", r"shop\..*:$pk$"], {"orders": 4, "zones": 5, "names": 2}),
    (["--partition-hash", r"SHOP.orders:id;.*\\.z.*:id^zone", "--no-database-hash"],
     {"orders": 0, "zones": 3, "names": 0}),
    (["--partition-hash", "shop.orders"], {"orders": 3, "zones": 0, "names": 0}),
    (["--partition-hash", r".*:$pk$", "--partition-count", "5"],
     {"orders": 4, "zones": 0, "names": 0}),
    (["--partition-hash", r".*:$pk$", "--topic-partitions", "x:2,si.*:5"],
     {"orders": 4, "zones": 0, "names": 0}),
    (["--partition-by", "database"], {"orders": 4, "zones": 4, "names": 4}),
    (["--partition-by", "5"], {"orders": 5, "zones": 5, "names": 5}),
])
def test_partitions_as_canal_chooses_them(rowtap, db, mock_kafka, arguments, expected):
    """In Java, "shop" hashes to 3529462, "42" to 1662, "eu" to 3248 and "é😀" to 1996812."""
    db.sql("CREATE TABLE orders (id INT PRIMARY KEY); INSERT INTO orders VALUES (42);"
           "CREATE TABLE zones (id INT, zone CHAR(2), PRIMARY KEY (id, zone));"
           "INSERT INTO zones VALUES (7, 'eu');"
           "CREATE TABLE names (id CHAR(2) PRIMARY KEY) CHARSET utf8mb4;"
           "INSERT INTO names VALUES ('é😀')")
    messages = deliver(rowtap, db, mock_kafka, "--format", "canal", "--route",
                       f"shop.*:{db.name}.*", *arguments, topic=mock_kafka.create("six", 6))
    assert {message.value["table"]: message.partition for message in messages} == expected


@pytest.mark.parametrize("topic, rules, expected", [
    ("x.{db}.{table}", "", {"x.shop.Orders", "x.shop.a_2eb", "x.shop._e8_a1_a8"}),
    ("all.rest", r".*\..*", {"shop_orders", "shop_a_b", "shop__e8_a1_a8"}),
    ("all.rest", ".*..*", {"shop"}),
    ("all.rest", r"shop, my.sales:shop\.o.*", {"my_sales", "shop"}),
    ("all.rest", "crm;shop.orders", {"shop_orders", "all_rest"}),
])
def test_topics(rowtap, db, mock_kafka, topic, rules, expected):
    for table in ("Orders", "a.b", "表"):
        db.sql(f"CREATE TABLE `{table}` (id INT); INSERT INTO `{table}` VALUES (1)")
    rowtap.over("forward", db, "--to", mock_kafka.url(topic), *ROWS, "--route",
                f"shop.*:{db.name}.*", *(["--dynamic-topic", rules] if rules else []))
    assert mock_kafka.topics() == expected


def test_message_that_is_too_large_is_a_rejected_row(rowtap, db, kafka, tmp_path):
    db.sql(TABLE + "; INSERT INTO t VALUES (1, ''), (2, REPEAT('x', 1100000)), (3, '')")
    topic = kafka.new_topic()
    error = rowtap.over("forward", db, "--to", kafka.url(topic), *ROWS, status=1).err
    assert f"{db.name}.t Id=2" in error and "message.max.bytes" in error
    messages = deliver(rowtap, db, kafka, "--dead-letter", tmp_path / "dead", topic=topic)
    assert {message.value["key"]["Id"] for message in messages} == {1, 3}
    assert (tmp_path / "dead").read_text().count("x" * 1100000) == 1


def test_only_the_guilty_message_of_a_refused_batch_is_rejected(rowtap, db, mock_kafka, tmp_path):
    db.sql(TABLE + "; INSERT INTO t VALUES (1, 'first'), (2, 'guilty'), (3, 'third')")
    mock_kafka.fail_produces(MESSAGE_TOO_LARGE, 0, MESSAGE_TOO_LARGE)
    messages = deliver(rowtap, db, mock_kafka, "--dead-letter", tmp_path / "dead",
                       "--partition-by", "0", "-X", "linger.ms=30000")
    assert [message.value["after"]["note"] for message in messages] == ["first", "third"]
    dead, = (tmp_path / "dead").read_text().splitlines()
    assert "guilty" in dead


@pytest.mark.asan
def test_passing_errors_lose_and_reorder_nothing(rowtap, db, mock_kafka):
    fill(db, 200)
    db.sql("UPDATE t SET note = 'b'")
    topic = KafkaTopic(mock_kafka)
    mock_kafka.fail_produces(NOT_LEADER, 0, NOT_ENOUGH_REPLICAS, NOT_LEADER, 0, NOT_LEADER)
    rowtap.over("forward", db, *topic.arguments, "-X", "batch.num.messages=20",
                "--compress", "zstd")
    assert topic.problems(db, rowtap.tail(db)) == []


def test_checkpoint_waits_for_acknowledgements(rowtap, db, mock_kafka):
    fill(db)
    topic = KafkaTopic(mock_kafka)
    mock_kafka.fail_produces(*[NOT_ENOUGH_REPLICAS] * 10000)
    process = rowtap.start("forward", db.url, "--include", db.name, "--from", db.start,
                           *topic.arguments, "-X", "message.timeout.ms=1500")
    process.wait_for_err("timed out")
    process.kill()
    assert topic.count(db) == 0
    mock_kafka.stop_failing()
    rowtap.over("forward", db, *topic.arguments)
    assert topic.problems(db, rowtap.tail(db)) == []


def test_refusals_that_will_not_pass(rowtap, db, mock_kafka):
    fill(db, 1)
    mock_kafka.fail_topic("closed", TOPIC_NOT_ALLOWED)
    assert "Write on the topic" in \
        rowtap.over("forward", db, "--to", mock_kafka.url("closed"), status=1).err
    assert "has 2 partitions" in \
        rowtap.over("forward", db, "--to", mock_kafka.url(mock_kafka.create("two", 2)),
                    "--partition-by", "2", status=1).err


def test_mistakes_are_named_without_secrets(rowtap, db, mock_kafka):
    url = mock_kafka.url("t")
    for arguments, words in [
        ([mock_kafka.url("a b")], "not the name of a topic"),
        ([mock_kafka.url("{date}")], "{db} or {table}"),
        ([f"kafka://{mock_kafka.brokers}"], "lacks a broker or a topic"),
        ([url.replace("//", "//me:hunter2@")], "-X sasl.username"),
        ([url, "-X", "acks=1"], "has not kept"),
        ([url, "-X", "sasl.pasword=hunter2"], "No such configuration property"),
        ([url, "-X", "ssl.key.pem=hunter2", "-X", "security.protocol=ssl"], "ssl.key.pem"),
        ([url, "--partition-by", "row"], "key, table, database"),
        ([url, "--dynamic-topic", "a(b"], "--dynamic-topic"),
    ]:
        error = rowtap.over("forward", db, "--to", *arguments, status=2).err
        assert words in error and "hunter2" not in error


def test_tls_and_a_login_whose_password_is_never_shown(rowtap, db, mock_kafka, cleanup, tmp_path):
    fill(db, 3)
    tls, certificate = self_signed(tmp_path)
    gateway = serve(cleanup, KafkaGateway(mock_kafka, tls, "me", "hunter2"))

    def forward(host, password, status):
        return rowtap.over("forward", db, "--to", f"kafka://{host}:{gateway.port}/t", *ROWS,
                           "--to-ca", certificate,
                           "-X", "security.protocol=sasl_ssl", "-X", "sasl.mechanism=PLAIN",
                           "-X", "sasl.username=me", "-X", f"sasl.password={password}",
                           status=status).err

    said = [forward("localhost", "hunter2", 1), forward("127.0.0.1", "hunter3", 1),
            forward("127.0.0.1", "hunter2", 0)]
    assert "certificate verify failed" in said[0] and "Invalid username or password" in said[1]
    assert len(mock_kafka.messages("t")) == 3
    kept = [path.read_bytes() for path in rowtap.state.rglob("*") if path.is_file()]
    assert "hunter" not in str(said + kept)
