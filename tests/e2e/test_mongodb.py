"""The document mapping, awkward data, and what the MongoDB sink does when things go wrong."""

import datetime
import json
import re
import shutil
from pathlib import Path

import pytest
from bson import Decimal128, Int64

from support.forwarding import fill
from support.mirror import Mirror, assert_mirrored, differences, read_file
from support.ports import free_port
from support.waiting import wait_until
from support.writer import BusyWriter

BIG = 17 << 20


@pytest.fixture
def mirror(rowtap, db, mongodb):
    return Mirror(rowtap, db, mongodb)


@pytest.mark.asan
def test_values_take_their_natural_types(db, mongodb, mirror):
    db.sql("""
        CREATE TABLE t (id INT PRIMARY KEY, big BIGINT, huge BIGINT UNSIGNED, price DECIMAL(8,2),
            wide DECIMAL(65,30), long_ DECIMAL(40,2), ratio DOUBLE, day DATE, at DATETIME(6),
            stamp TIMESTAMP(3) NULL, span TIME(1), size ENUM('S','M'), word VARCHAR(9), raw BLOB,
            bits BIT(40), doc JSON, nothing JSON, unset JSON)""")
    mirror.catch_up()
    db.sql("""
        INSERT INTO t VALUES (1, 2, 18446744073709551615, 19.9, 123456.5,
            99999999999999999999999999999999999999.99, 0.1, '1960-02-29',
            '1969-12-31 23:59:59.999999', '2027-01-02 10:17:03.120', '-100:00:00.5', 'M', '雪',
            x'00ff', 7, '{"n": 9007199254740993, "tags": ["a", null, 1.5]}', 'null', NULL)""")
    mirror.catch_up()
    document, = mongodb.documents(db.name, "t")
    assert document == {
        "_id": 1, "id": 1, "big": 2, "huge": Decimal128("18446744073709551615"),
        "price": Decimal128("19.90"), "wide": Decimal128("123456.5" + "0" * 27),
        "long_": Decimal128("1." + "0" * 33 + "E+38"), "ratio": 0.1,
        "day": datetime.datetime(1960, 2, 29),
        "at": datetime.datetime(1969, 12, 31, 23, 59, 59, 999000),
        "stamp": datetime.datetime(2027, 1, 2, 10, 17, 3, 120000), "span": "-100:00:00.5",
        "size": "M", "word": "雪", "raw": b"\x00\xff", "bits": 7,
        "doc": {"n": 9007199254740993, "tags": ["a", None, 1.5]}, "nothing": None, "unset": None,
        "_exact": {"long_": "9" * 38 + ".99", "at": "1969-12-31 23:59:59.999999",
                   "nothing": "null"}}
    assert [type(document[name]) for name in ("id", "big", "bits")] == [int, Int64, Int64]
    mirror.assert_equal()


def test_json_keeps_odd_keys_digits_and_depth(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, j JSON, n INT)")
    db.many("INSERT INTO t VALUES (%s, %s, 0)", list(enumerate([
        '{"$date": 0, "a.b": {"": 1, "$set": {"$db": 5, "$id": 6}}, "_id": [1]}',
        '{"a\\u0000b": "c\\u0000d"}',
        "[0.1, 0.30000000000000004, 1e100, -0.0, 18446744073709551615, -9223372036854775808]",
        '{"k":' * 99 + "[]" + "}" * 99])))
    db.sql("INSERT INTO t VALUES (9, JSON_ARRAY(1.10, 0.12345678901234567890), 0)")
    mirror.catch_up()
    db.sql("UPDATE t SET n = 1")
    mirror.catch_up()
    mirror.assert_equal()
    documents = mongodb.documents(db.name, "t")
    assert documents[0]["j"]["$date"] == 0 and "_exact" not in documents[0]
    assert documents[1]["j"] == {"a%00b": "c\0d"}
    assert json.loads(documents[1]["_exact"]["j"]) == {"a\0b": "c\0d"}
    assert documents[4]["j"] == [Decimal128("1.10"), Decimal128("0.12345678901234567890")]
    # PyMongo cannot read this one, which looks to it like a broken DBRef.
    db.sql("""UPDATE t SET j = '{"$id": 1, "$ref": 2}'""")
    mirror.catch_up()
    mirror.verify()


def test_different_keys_never_share_an_id(db, mongodb, mirror):
    db.sql("""
        SET sql_mode = '';
        CREATE TABLE micro (k DATETIME(6) PRIMARY KEY);
        CREATE TABLE digits (k DECIMAL(40,0) PRIMARY KEY);
        CREATE TABLE pair (b DATE, a VARCHAR(5) COLLATE utf8mb4_bin, PRIMARY KEY (a, b));
        CREATE TABLE twins (k VARCHAR(2) CHARACTER SET cp932 COLLATE cp932_bin PRIMARY KEY);
        CREATE TABLE blank (k ENUM('', 'a') PRIMARY KEY);
        CREATE TABLE members (k SET('', 'a') PRIMARY KEY);
        CREATE TABLE chinese (k VARCHAR(2) CHARACTER SET gbk PRIMARY KEY);
        CREATE TABLE zero (k DOUBLE PRIMARY KEY)""")
    mirror.catch_up()
    db.sql(f"""
        INSERT INTO micro VALUES ('2027-01-02 00:00:00'), ('2027-01-02 00:00:00.000001'),
            ('2027-01-02 00:00:00.000002'), ('0000-00-00');
        INSERT INTO digits VALUES ({10**39}), ({10**39 + 1}), ({10**39 + 2});
        INSERT INTO pair VALUES ('0000-00-00', 'a'), ('2027-00-00', 'a'), ('2027-01-02', 'a'),
            ('2027-01-02', 'A');
        INSERT INTO twins VALUES (x'81E0'), (x'8790');
        INSERT INTO blank VALUES (''), ('invalid');
        INSERT INTO members VALUES (0), (1), (2), (3);
        INSERT INTO chinese VALUES ('订单');
        INSERT INTO zero VALUES (0)""")
    mirror.catch_up()
    db.sql("DELETE FROM zero; INSERT INTO zero VALUES (-0e0)")
    mirror.catch_up()
    assert_mirrored(mongodb, db, "micro", "digits", "pair", "chinese", "zero")
    assert [len(mongodb.documents(db.name, table)) for table in ("twins", "blank", "members")] == [
        2, 2, 4]
    assert list(mongodb.documents(db.name, "pair")[0]["_id"]) == ["a", "b"]
    mirror.verify()


def test_special_names_map_reversibly_and_never_collide(server, new_db, mongodb, rowtap):
    names = ["admin", "Local", "rowtap", "Shop", "shop", "a.b c", "%61dmin", "雪" * 30]
    dbs = [new_db(server, name) for name in names]
    for number, db in enumerate(dbs):
        db.sql("CREATE TABLE t (id INT PRIMARY KEY, _exact INT, `%5Fexact` INT, `50%` INT);"
               f"INSERT INTO t VALUES ({number}, 1, 2, 3)")
    dbs[3].sql("CREATE TABLE `system.users` LIKE t; CREATE TABLE `a$b` LIKE t;"
               "CREATE TABLE `.x..y.` LIKE t; CREATE TABLE `plain.name` LIKE t")
    mirror = Mirror(rowtap, dbs[0], mongodb,
                    *(word for name in names
                      for word in ("--include", f"/{re.escape(name)}\\..*/")))
    assert "MongoDB cannot have shop beside Shop" in mirror.catch_up().err
    dbs[4].sql("INSERT INTO t (id) VALUES (44)")
    mirror.catch_up()
    for db in dbs[:-1]:
        assert_mirrored(mongodb, db)
    made = set(mongodb.client.list_database_names()) - {"admin", "config", "local", "rowtap"}
    shortened, = made - {"%61dmin", "%4Cocal", "%72owtap", "Shop", "%73hop", "a%2Eb%20c",
                         "%2561dmin"}
    assert mongodb.documents(shortened, "t") == [
        {"_id": 7, "id": 7, "%5Fexact": 1, "%255Fexact": 2, "50%": 3}]
    assert mongodb.client.rowtap.databases.find_one({"database": shortened})["_id"] == names[-1]
    assert set(mongodb.client.Shop.list_collection_names()) == {
        "t", "system%2Eusers", "a%24b", "%2Ex.%2Ey%2E", "plain.name"}
    mirror.verify()


def test_large_values_go_to_gridfs_and_leave_with_their_rows(db, mongodb, mirror):
    files = mongodb.client.rowtap["fs.files"]
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT, a LONGTEXT, b LONGBLOB);"
           f"INSERT INTO t VALUES (1, 0, REPEAT('a', {10 << 20}), REPEAT('b', {9 << 20}))")
    mirror.catch_up()
    document, = mongodb.documents(db.name, "t")
    assert read_file(mongodb, document["a"]["gridfs"]) == b"a" * (10 << 20)
    assert len(document["b"]) == 9 << 20

    db.sql(f"SET binlog_row_image = MINIMAL; UPDATE t SET n = 1, b = REPEAT('c', {BIG})")
    mirror.catch_up()
    mirror.assert_equal()
    assert files.count_documents({}) == 2

    mongodb.client.rowtap["fs.chunks"].delete_one({"n": 3})
    assert mirror.verify("--repair").lines == [f"differs  {db.name}.t  id=1"]
    assert_mirrored(mongodb, db)
    assert files.count_documents({}) == 1

    db.sql("DELETE FROM t")
    mirror.catch_up()
    assert files.count_documents({}) == mongodb.client.rowtap["fs.chunks"].count_documents({}) == 0


def test_patches_keep_exact_texts_right(db, mirror):
    db.sql("CREATE TABLE t (id BIGINT PRIMARY KEY, a DATETIME(6), b DATETIME(6), c DATETIME(6));"
           "INSERT INTO t SELECT n, '2027-01-02 00:00:00.000001', '2027-01-02 00:00:00.000002',"
           " NULL FROM (SELECT 1 n UNION SELECT 2) s")
    mirror.catch_up()
    db.sql("SET binlog_row_image = MINIMAL; UPDATE t SET a = '2027-01-03', b = NULL WHERE id = 1;"
           "UPDATE t SET a = NULL, c = '2027-01-02 00:00:00.000003' WHERE id = 2")
    mirror.catch_up()
    mirror.assert_equal()
    db.sql("ALTER TABLE t CHANGE b c DATETIME(6), CHANGE c b DATETIME(6), DROP a")
    mirror.catch_up()
    mirror.assert_equal()


def test_merged_shards_stay_apart(db, mongodb, rowtap):
    mirror = Mirror(rowtap, db, mongodb, "--route", f"all.orders:{db.name}.orders_*")
    for shard in "12":
        db.sql(f"CREATE TABLE orders_{shard} (id INT PRIMARY KEY, n INT);"
               f"INSERT INTO orders_{shard} VALUES (1, {shard}), (2, {shard})")
    mirror.catch_up()
    assert mongodb.documents("all", "orders")[0] == {
        "_id": {"table": f"{db.name}.orders_1", "key": 1}, "id": 1, "n": 1}
    for change in ["TRUNCATE orders_1; INSERT INTO orders_1 VALUES (2, 7), (3, 7)",
                   "SET sql_log_bin = 0; DELETE FROM orders_2 WHERE id = 1; SET sql_log_bin = 1;"
                   "ALTER TABLE orders_2 ADD fresh FLOAT DEFAULT 5"]:
        db.sql(change)
        mirror.catch_up()
        for table in db.tables():
            assert not differences(mongodb, db, table, "all.orders", merged=True)
        mirror.verify()
    assert mongodb.client.all.list_collection_names() == ["orders"]


def test_indexes_and_validator_outlast_a_new_copy_and_a_truncate(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1), (2, 2)")
    mirror.catch_up()
    collection = mongodb.client[db.name].t
    collection.create_index("n", name="mine", unique=True)
    mongodb.client[db.name].command("collMod", "t", validator={"n": {"$gt": 0}})
    for change in ["UPDATE t SET n = 3 - n", "ALTER TABLE t ADD u BINARY(9) DEFAULT 'x'",
                   "TRUNCATE t; INSERT INTO t (id, n) VALUES (5, 5)",
                   "CREATE TABLE next LIKE t; INSERT INTO next (id, n) VALUES (6, 6);"
                   "RENAME TABLE t TO old, next TO t; DROP TABLE old"]:
        db.sql(change)
        mirror.catch_up()
        mirror.assert_equal()
        assert collection.index_information()["mine"]["unique"], change
        assert collection.options()["validator"] == {"n": {"$gt": 0}}, change


def test_a_rejected_row_stops_the_forward_or_becomes_a_dead_letter(db, mongodb, rowtap, tmp_path):
    mirror = Mirror(rowtap, db, mongodb, "--mask", f"{db.name}.t.email")
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, email TEXT); INSERT INTO t VALUES (1, 'secret')")
    mirror.catch_up()
    mongodb.client[db.name].t.create_index("email", unique=True)
    position = db.position()
    db.sql("INSERT INTO t VALUES (2, 'other'), (77, 'secret'), (3, 'third')")
    refused = mirror.catch_up(status=1).err
    assert f"{db.name}.t id=77 at {position}" in refused and "duplicate key" in refused
    letters = tmp_path / "letters"
    mirror.catch_up("--dead-letter", letters)
    assert len(letters.read_text().splitlines()) == 1
    assert "secret" not in refused + letters.read_text()
    assert mirror.verify(status=1).lines == [f"missing  {db.name}.t  id=77"]


def test_only_collections_that_rowtap_made_are_written(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror.catch_up()
    mongodb.client[db.name].t.drop()
    mongodb.client[db.name].t.insert_one({"_id": "mine"})
    db.sql("INSERT INTO t VALUES (2)")
    assert "--adopt" in mirror.catch_up(status=1).err
    assert "--adopt" in mirror.verify("--repair", status=1).err
    assert mongodb.documents(db.name, "t") == [{"_id": "mine"}]
    mirror.catch_up("--adopt")
    mirror.assert_equal()


def test_a_collection_with_a_collation_is_refused(db, mongodb, mirror):
    db.sql("CREATE TABLE t (k VARBINARY(5) PRIMARY KEY)")
    mongodb.client[db.name].create_collection("t", collation={"locale": "en", "strength": 1})
    assert "has a collation" in mirror.catch_up(status=1).err


@pytest.mark.parametrize("failure", [
    {"errorCode": 10107}, {"closeConnection": True},
    {"writeConcernError": {"code": 64, "errmsg": "waiting for replication timed out"}}])
def test_passing_errors_are_retried(db, mongodb, mirror, failure):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); CREATE TABLE heap (n INT)")
    mirror.catch_up()
    db.sql("INSERT INTO t VALUES (1), (2); INSERT INTO heap VALUES (1), (1)")
    with mongodb.failing("insert", times=2, **failure):
        assert "retrying" in mirror.catch_up().err
    mirror.assert_equal()


def test_transactions_survive_a_refusal_and_a_kill(db, mongodb, mirror, proxy):
    gate = proxy(mongodb.port)
    mirror.to = gate.route(mongodb.url)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    fill(db, "t", 200)
    mirror.catch_up()
    collection = mongodb.client[db.name].t
    collection.create_index("n", unique=True)
    db.sql("UPDATE t SET n = 201 - n")
    mirror.catch_up()
    mirror.assert_equal()

    def open_transactions():
        return mongodb.client.admin.command("serverStatus")["transactions"]["currentOpen"]

    db.sql("UPDATE t SET n = n + 1000")
    gate.hold(b"commitTransaction")
    forward = mirror.follow()
    forward.wait_until(lambda: gate.holding, "the commit")
    forward.kill()
    gate.cut()
    gate.resume()
    assert open_transactions()
    assert "retrying" not in mirror.catch_up().err
    assert not open_transactions()
    mirror.assert_equal()


def running(mongodb, command):
    return mongodb.client.admin.command("currentOp", appName="rowtap",
                                        **{f"command.{command}": {"$exists": True}})["inprog"]


def test_long_work_keeps_the_heartbeat_and_does_not_outlive_a_kill(db, mongodb, rowtap):
    mirror = Mirror(rowtap, db, mongodb, "--route", f"all.t:{db.name}.t_*")
    db.sql("CREATE TABLE t_1 (id INT PRIMARY KEY); INSERT INTO t_1 VALUES (1)")
    forward = mirror.follow()
    mirror.wait_for_delivery(forward)
    with mongodb.failing("delete", times=1, namespace="all.t", blockConnection=True,
                         blockTimeMS=600_000):
        db.sql("TRUNCATE t_1")
        forward.wait_until(lambda: running(mongodb, "delete"), "the delete")
        seen = mirror.heartbeat()["seen"]
        forward.wait_until(lambda: mirror.heartbeat()["seen"] > seen, "a heartbeat")
        forward.kill()
        db.sql("INSERT INTO t_1 VALUES (2)")
        mirror.catch_up()
        assert not running(mongodb, "delete")
    assert not differences(mongodb, db, "t_1", "all.t", merged=True)


def test_a_write_that_the_network_delays_does_not_land_on_a_newer_one(db, mongodb, mirror, proxy):
    gate = proxy(mongodb.port)
    mirror.to = gate.route(mongodb.url)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, word TEXT); INSERT INTO t VALUES (1, 'first')")
    mirror.rules += ["--name", "shop"]
    mirror.catch_up()
    gate.hold(b"stale")
    db.sql("UPDATE t SET word = 'stale'")
    forward = mirror.follow()
    forward.wait_until(lambda: gate.holding, "the write")
    forward.kill()
    db.sql("UPDATE t SET word = 'fresh'")
    mirror.to = mongodb.url
    mirror.catch_up()

    def modified():
        return mongodb.client.admin.command("serverStatus")["metrics"]["document"]["updated"]

    before = modified()
    gate.resume()
    wait_until(lambda: modified() > before, "the late write")
    assert_mirrored(mongodb, db)


def test_a_refused_process_removes_nothing_from_the_log(db, mongodb, mirror, rowtap, tmp_path):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    mirror.catch_up("--log")
    shutil.copytree(rowtap.state, tmp_path / "copy")
    db.sql("INSERT INTO t VALUES (1)")
    mirror.wait_for_delivery(mirror.follow("--log"))
    assert "already running" in mirror.catch_up("--log", "--state", tmp_path / "copy", status=1).err
    assert len(mongodb.documents("rowtap", "changes")) == 1


def test_a_service_that_refuses_kill_sessions_will_do(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    mirror.catch_up()
    db.sql("INSERT INTO t VALUES (1)")
    with mongodb.failing("killSessions", errorCode=8000):
        assert "retrying" not in mirror.catch_up().err
    mirror.assert_equal()


def test_unique_values_may_pass_between_rows_far_apart_in_a_batch(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT UNIQUE, pad MEDIUMBLOB)")
    fill(db, "t", 14, "n, n, ''")
    mirror.catch_up()
    mongodb.client[db.name].t.create_index("n", unique=True)
    db.sql("UPDATE t SET pad = REPEAT('x', 1 << 20); UPDATE t SET n = n + 100;"
           "UPDATE t SET n = 115 - n")
    mirror.catch_up()
    mirror.assert_equal()


def test_the_checkpoint_waits_for_a_journaled_majority(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    forward = mirror.follow()
    mirror.wait_for_delivery(forward)
    saved = mirror.heartbeat()["position"]
    pause = {"configureFailPoint": "disableSnapshotting"}
    mongodb.client.admin.command({**pause, "mode": "alwaysOn"})
    try:
        db.sql("INSERT INTO t VALUES (1)")
        forward.wait_until(lambda: mongodb.client.admin.command(
            "currentOp", appName="rowtap", secs_running={"$gte": 1},
            **{"command.writeConcern.w": "majority", "command.writeConcern.j": True})["inprog"])
        forward.kill()
    finally:
        mongodb.client.admin.command({**pause, "mode": "off"})
    mongodb.client[db.name].t.delete_many({})
    assert saved in mirror.catch_up().err
    mirror.assert_equal()


def test_mongodb_down_or_silent_loses_nothing(db, mongodb, mirror, proxy):
    gate = proxy(mongodb.port)
    gate.refusing = True
    mirror.to = gate.route(mongodb.url) + "/?socketTimeoutMS=1500&connectTimeoutMS=1500"
    with BusyWriter(db, pause_s=0.01):
        forward = mirror.follow()
        forward.wait_for_err(f"cannot reach MongoDB at 127.0.0.1:{gate.port}")
        gate.resume()
        mirror.wait_for_delivery(forward)
        retries = forward.err.count("retrying")
        gate.silence()
        forward.wait_until(lambda: forward.err.count("retrying") > retries)
        gate.cut()
        gate.resume()
    mirror.wait_for_delivery(forward)
    mirror.assert_equal()
    assert all(line.startswith("rowtap: ") for line in forward.stop().err.splitlines())


def test_logins_are_checked_and_passwords_never_shown(db, private_mongodb, rowtap):
    guarded = private_mongodb("--auth", replica_set=False)
    guarded.client.admin.command("createUser", "tap", pwd="p@ss/sesame",
                                 roles=["readWriteAnyDatabase"])
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")
    mirror = Mirror(rowtap, db, guarded)
    for login, query, status, words in [
            ("tap:sesame-not@", "", 1, "check the user"), ("", "", 1, "readWriteAnyDatabase"),
            ("tap:sesame@", "/?w=-7&tls=maybe", 2, "not a MongoDB URL"),
            ("tap:p@ss/sesame@", "", 0, "")]:
        mirror.to = guarded.url.replace("//", "//" + login) + query
        said = mirror.catch_up(status=status).err
        assert words in said and "sesame" not in said
    db.sql("ALTER TABLE t ADD n FLOAT DEFAULT 3")
    mirror.catch_up()
    mirror.verify()
    mirror.to = f"mongodb://tap:sesame@127.0.0.1:{free_port()}"
    assert "sesame" not in mirror.verify(status=1).err


def test_log_has_each_change_once(db, mongodb, mirror):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, at DATETIME(6)); INSERT INTO t VALUES (1, NULL)")
    mirror.catch_up("--log", "--snapshot")
    position = db.position()
    db.sql("UPDATE t SET at = '2027-01-02 00:00:00.000001'; DELETE FROM t; TRUNCATE t")
    with mongodb.failing("insert", times=2, writeConcernError={"code": 91, "errmsg": "bye"}):
        assert "retrying" in mirror.catch_up("--log").err
    changes = mongodb.documents("rowtap", "changes")
    assert [change["op"] for change in changes] == ["snapshot", "update", "delete", "truncate"]
    names = "db table position row key before after".split()
    assert {name: changes[1][name] for name in names} == {
        "db": db.name, "table": "t", "position": position, "row": 0, "key": {"id": 1},
        "before": {"id": 1, "at": None},
        "after": {"id": 1, "at": datetime.datetime(2027, 1, 2),
                  "_exact": {"at": "2027-01-02 00:00:00.000001"}}}
    assert changes[3]["sql"] == "TRUNCATE t"
    assert db.name not in mongodb.client.list_database_names()


def test_a_killed_process_leaves_nothing_in_shared_memory(db, mirror):
    process = mirror.follow()
    mirror.wait_for_delivery(process)
    process.kill()
    assert not Path(f"/dev/shm/mongoc-{process.pid}").exists()
