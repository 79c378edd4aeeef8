"""A forward's checkpoint, its refusals, and how it stays up."""

import json
import resource
import shutil
import signal

import pytest

from support.database import Database
from support.failover import fail_over, replicate
from support.forwarding import Forward, fill
from support.writer import BusyWriter

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, n INT); INSERT INTO t VALUES (1, 1)"


@pytest.fixture
def forward(rowtap, db, mongodb):
    db.sql(TABLE)
    return Forward(rowtap, db, mongodb)


def test_resumes_and_says_so_until_restarted(forward, db):
    assert "resuming" not in forward.catch_up("--from", db.start).err
    saved = db.position()
    db.sql("INSERT INTO t VALUES (2, 2)")
    result = forward.catch_up("--from", db.start)
    assert f"from its checkpoint at {saved}" in result.err and "--restart" in result.err
    assert "delivered 1 change to" in result.err
    result = forward.catch_up("--from", db.start, "--restart")
    assert "resuming" not in result.err and "delivered 3 changes" in result.err


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGINT])
def test_signal_flushes_and_saves(forward, db, how):
    process = forward.start()
    db.sql("INSERT INTO t VALUES (2, 2)")
    forward.wait_until_equal(process)
    assert f"saved {db.position()}" in process.stop(how).err
    heartbeat = forward.heartbeat()
    assert (heartbeat["position"], heartbeat["stopped"]) == (db.position(), "asked to stop")
    assert "delivered 0 changes" in forward.catch_up().err


def test_stop_inside_a_transaction_repeats_nothing(forward, db, mongodb):
    changes = mongodb.client.rowtap.changes
    start = db.position()
    fill(db, "t", 60_000, "n + 1, n")
    with mongodb.failing("insert", blockConnection=True, blockTimeMS=200):
        process = forward.start("--log", "--from", start)
        process.wait_until(lambda: changes.find_one())
        process.stop()
    left = 60_000 - changes.count_documents({})
    assert f"delivered {left:,} change" in forward.run("--log").err
    assert changes.count_documents({}) == 60_000


def test_checkpoint_moves_while_its_tables_are_quiet(forward, db, new_db):
    process = forward.start()
    new_db(db.server).sql(TABLE)
    db.server.rotate()
    process.wait_until(lambda: forward.heartbeat().get("position") == db.position())
    process.kill()
    assert f"checkpoint at {db.position()}" in forward.run().err


@pytest.mark.parametrize("damage, complaint", [
    (lambda text: text[:len(text) // 2], "cut short"),
    (lambda text: "", "cut short"),
    (lambda text: text.replace('"skip":0', '"skip":9'), "checksum"),
    (lambda text: text.replace('"version":1', '"version":2', 1), "version 2"),
])
def test_damaged_checkpoint_is_refused(forward, db, damage, complaint):
    forward.catch_up()
    (path,) = forward.checkpoint_files()
    damaged = damage(path.read_text())
    path.write_text(damaged)
    db.sql("INSERT INTO t VALUES (2, 2)")
    result = forward.run(status=1)
    assert complaint in result.err and str(path) in result.err and "--restart" in result.err
    assert forward.ids("t") == [1] and path.read_text() == damaged
    forward.catch_up("--restart")


def test_checkpoint_may_be_reindented_and_holds_no_password(forward, db):
    forward.catch_up()
    (path,) = forward.checkpoint_files()
    assert db.server.password not in path.read_text() + path.name
    path.write_text(json.dumps(json.loads(path.read_text()), indent=2), newline="\r\n")
    assert "resuming" in forward.catch_up().err


def test_name_cannot_leave_the_state_folder(forward, rowtap):
    assert "UTF-8" in forward.run("--name", "\udcff", status=2).err
    forward.catch_up("--name", "../../out")
    assert [path.parent for path in rowtap.folder.rglob("*out.json")] == [rowtap.state]


def test_nothing_is_delivered_until_a_checkpoint_can_be_saved(forward, db):
    forward.catch_up()
    db.sql("INSERT INTO t VALUES (2, 2)")
    unlimited = (resource.RLIM_INFINITY, resource.RLIM_INFINITY)
    # Room for a message on standard error, which is a file too, but not for a checkpoint.
    room = forward.checkpoint_files()[0].stat().st_size - 50
    process = forward.start(
        env={"MONGOC_DISABLE_SHM": 1},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, unlimited[1])))
    process.wait_for_err("free some space")
    assert forward.ids("t") == [1]
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, unlimited)
    forward.wait_until_equal(process)


def test_first_run_with_an_end_does_not_wait_for_its_source(forward, db, proxy):
    gate = proxy(db.server.port)
    gate.refusing = True
    forward.source = gate.route(db.url)
    assert "retrying" not in forward.run(status=1).err
    process = forward.rowtap.start(*forward.arguments())
    process.wait_for_err("retrying")
    gate.resume()
    forward.wait_until_equal(process)


def test_one_process_for_each_forward(forward):
    process = forward.start()
    assert "already running" in forward.run(status=1).err
    process.kill()
    forward.catch_up()


@pytest.mark.parametrize("name", [[], ["--name", "other"]], ids=["same-name", "other-name"])
def test_one_process_for_each_mirror_whatever_its_state(forward, db, tmp_path, name):
    process = forward.start()
    process.wait_until(lambda: forward.mongodb.client.rowtap.tables.find_one(
        {"mark": {"$exists": True}}))
    elsewhere = [*name, "--state", tmp_path / "elsewhere"]
    said = forward.run(*elsewhere, status=1).err
    assert "already running" in said and f"process {process.pid} on" in said
    db.sql("INSERT INTO t VALUES (2, 2)")
    forward.wait_until_equal(process)
    assert "copying" not in process.stop().err
    forward.catch_up(*elsewhere)


def test_frozen_process_gives_way_and_its_late_writes_are_undone(forward, db, mongodb, tmp_path):
    db.sql("CREATE TABLE heap (n INT)")
    frozen = forward.start()
    frozen.wait_until(lambda: forward.heartbeat().get("state") == "RUNNING")
    frozen.popen.send_signal(signal.SIGSTOP)
    mongodb.client.rowtap.heartbeats.update_one({}, {"$inc": {"time_us": -10**7}})
    db.sql("INSERT INTO heap VALUES (1)")
    successor = forward.start("--state", tmp_path / "elsewhere")
    forward.wait_until_equal(successor)
    frozen.popen.send_signal(signal.SIGCONT)
    assert f"as process {successor.pid} on" in frozen.wait(status=1).err
    successor.wait_for_err("another process ran this forward")
    forward.wait_until_equal(successor)


@pytest.mark.parametrize("copied", [False, True], ids=["new-state", "copied-state"])
def test_resuming_after_another_process_repeats_no_row(forward, db, tmp_path, copied):
    db.sql("CREATE TABLE heap (n INT); INSERT INTO heap VALUES (1)")
    forward.catch_up()
    if copied:
        shutil.copytree(forward.rowtap.state, tmp_path / "elsewhere")
    db.sql("INSERT INTO heap VALUES (2)")
    forward.catch_up("--state", tmp_path / "elsewhere")
    forward.catch_up()


def test_log_and_mirror_do_not_share_a_checkpoint(forward):
    forward.catch_up("--name", "one")
    assert "mirror, not a log" in forward.run("--name", "one", "--log", status=1).err


def test_anothers_collection_needs_adopt(forward, db):
    db.sql("CREATE TABLE a (id INT PRIMARY KEY); INSERT INTO a VALUES (1)")
    forward.collection("t").insert_one({"_id": "theirs"})
    result = forward.run(status=1)
    assert f"{db.name}.t" in result.err and "--adopt" in result.err
    assert forward.ids("t") == ["theirs"] and not forward.ids("a")
    assert not forward.checkpoint_files()
    forward.catch_up("--adopt")
    db.sql("INSERT INTO t VALUES (2, 2)")
    forward.catch_up()


def test_drop_spares_anothers_collection(forward, db):
    forward.catch_up()
    forward.collection("theirs").insert_one({"_id": 1})
    db.sql("DROP TABLE IF EXISTS theirs, t")
    forward.run()
    assert forward.ids("theirs") == [1] and not forward.ids("t")


def test_replay_over_newer_rows_needs_rewind(forward, db):
    start = db.position()
    db.sql("UPDATE t SET n = 2")
    middle = db.position()
    db.sql("UPDATE t SET n = 3")
    forward.catch_up()
    saved = forward.checkpoint()
    for other in (["--restart"], ["--name", "other"]):
        result = forward.run(*other, "--from", start, until=middle, status=1)
        assert "--rewind" in result.err and db.position() in result.err
    assert forward.collection("t").find_one()["n"] == 3 and forward.checkpoint() == saved
    forward.run("--restart", "--rewind", "--from", start, until=middle)
    assert forward.collection("t").find_one()["n"] == 2


def test_another_server_is_refused(forward, db, mysql_gtid, new_db):
    forward.catch_up("--name", "one")
    other = new_db(mysql_gtid, db.name)
    other.sql(TABLE + ", (2, 2)")
    forward.source = other.url
    assert "another server" in forward.run("--name", "one", status=1).err
    assert "--adopt" in forward.run("--name", "two", status=1).err
    assert forward.ids("t") == [1]


def test_rejected_row_stops_it_or_becomes_a_dead_letter(forward, db, mongodb, tmp_path):
    forward.catch_up()
    mongodb.client[db.name].command("collMod", "t", validator={"n": {"$gt": 0}})
    position = db.position()
    db.sql("INSERT INTO t VALUES (2, -2), (3, 3)")
    result = forward.run(status=1)
    assert f"{db.name}.t id=2 at {position}" in result.err and "--dead-letter" in result.err
    assert "id=2" in forward.heartbeat()["stopped"]
    forward.run("--dead-letter", tmp_path / "dead")
    letter = json.loads((tmp_path / "dead").read_text())
    assert (letter["table"], letter["position"]) == ("t", position)
    assert letter["after"] == {"id": 2, "n": -2} and forward.ids("t") == [1, 3]


def test_start_keeps_its_place_while_mongodb_is_down(forward, db, mongodb, proxy):
    gate = proxy(mongodb.port)
    gate.refusing = True
    forward.to = gate.route(mongodb.url)
    process = forward.start("--from", "now")
    process.wait_for_err("retrying")
    db.sql("INSERT INTO t VALUES (2, 2)")
    process.kill()
    process = forward.start("--from", "now")
    process.wait_for_err("retrying")
    gate.resume()
    process.wait_until(lambda: forward.ids("t") == [2])
    gate.refusing = True
    gate.cut()
    process.stop()


def test_stays_up_through_a_restart_and_never_jumps_a_purge(rowtap, private_server, new_db,
                                                            mongodb):
    server = private_server("mariadb")
    db = new_db(server)
    forward = Forward(rowtap, db, mongodb)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT); CREATE TABLE brief LIKE t")
    fill(db, "t", 1000)
    process = forward.start("--copy-rate", 500)
    process.wait_until(lambda: forward.ids("t"))
    server.restart()
    db.reconnect()
    db.sql("DELETE FROM t WHERE id % 3 = 0")
    forward.wait_until_equal(process)
    process.stop()

    wanted = db.position()
    db.sql("DELETE FROM t WHERE id = 1; DROP TABLE brief")
    server.restart()
    db.reconnect()
    oldest = db.position().split(":")[0]
    db.sql(f"PURGE BINARY LOGS TO '{oldest}'")
    result = forward.run(status=1)
    assert wanted in result.err and oldest in result.err and "new copy" in result.err
    assert 1 in forward.ids("t")
    forward.catch_up("--restart")


@pytest.mark.parametrize("profile, is_asking", [("mysql-gtid", True), ("mysql", False)])
def test_fails_over_to_the_standby(rowtap, private_server, mongodb, proxy, profile, is_asking):
    """`is_asking`: the primary dies while the forward waits for a table's definition."""
    primary, standby = private_server(profile), private_server(profile)
    replicate(standby, primary)
    db = Database(primary)
    forward = Forward(rowtap, db, mongodb)
    db.sql("CREATE TABLE heap (n INT); CREATE TABLE a (id INT PRIMARY KEY); CREATE TABLE b LIKE a;"
           "INSERT INTO heap VALUES (1), (1); INSERT INTO a VALUES (1); INSERT INTO b VALUES (2)")
    db.sql(TABLE)
    gate = proxy(primary.port)
    forward.source = gate.route(db.url)
    options = ["--standby", standby.url, "--ssl-mode=DISABLED"]
    process = forward.start(*options)
    with BusyWriter(db) as writer:
        writer.wait_for_steps(30)
        db.sql("INSERT INTO heap VALUES (2); RENAME TABLE a TO c, b TO a, c TO b")
    forward.wait_until_equal(process)
    if is_asking:
        gate.hold(b"SHOW CREATE")
        db.sql("UPDATE t SET n = 2")
        process.wait_until(lambda: gate.holding, "the question")
    fail_over(db, standby)
    gate.resume()
    db.sql("DELETE FROM heap LIMIT 1; UPDATE busy SET step = 0; INSERT INTO a VALUES (3)")
    forward.wait_until_equal(process)
    assert "failed over" in process.stop().err
    db.sql("INSERT INTO a VALUES (4)")
    forward.catch_up(*options)
