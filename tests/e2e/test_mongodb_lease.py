"""Two processes share a checkpoint and a lease in MongoDB, and one of them works."""

import signal

import pytest

from support.mirror import Mirror, assert_mirrored, wait_until_mirrored
from support.writer import BusyWriter


def checkpoint(mongodb):
    return mongodb.client.rowtap.checkpoints.find_one()


def start_pair(mirror, state):
    holder = mirror.follow("--state", state, "--name", "pair")
    mirror.wait_for_delivery(holder)
    mirror.to = mirror.mongodb.url
    standby = mirror.follow("--state", mirror.mongodb.url, "--name", "pair")
    standby.wait_for_err(f"standing by: process {holder.pid} on")
    return holder, standby


def test_standby_takes_over_from_a_killed_holder_and_hands_back_at_once(db, mongodb, rowtap):
    mirror = Mirror(rowtap, db, mongodb)
    with BusyWriter(db, pause_s=0.01):
        holder, standby = start_pair(mirror, mongodb.url)
        holder.kill()
        server_now = mongodb.client.admin.command("isMaster")["localTime"]
        assert (checkpoint(mongodb)["expires"] - server_now).total_seconds() <= 6
        standby.wait_for_err("took over")
    mirror.wait_for_delivery(standby)
    mirror.assert_equal()
    assert "resuming pair" in standby.stop().err
    assert "expires" not in checkpoint(mongodb)
    assert not list(rowtap.state.glob("*pair*"))


@pytest.mark.parametrize("replica_set", [True, False], ids=["transactions", "standalone"])
def test_a_frozen_holder_leaves_nothing_stale(db, private_mongodb, rowtap, proxy, replica_set):
    """The holder freezes with a write on its way, which arrives after its successor's."""
    mongodb = private_mongodb(replica_set=replica_set)
    mirror = Mirror(rowtap, db, mongodb)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, word TEXT); INSERT INTO t VALUES (1, 'first')")
    gate = proxy(mongodb.port)
    mirror.to = gate.route(mongodb.url) + "/?socketTimeoutMS=600000"
    holder, standby = start_pair(mirror, mongodb.url)

    gate.hold(b"stale")
    db.sql("UPDATE t SET word = 'stale'")
    holder.wait_until(lambda: gate.holding, "the write")
    holder.popen.send_signal(signal.SIGSTOP)
    db.sql("UPDATE t SET word = 'fresh'")
    mirror.wait_for_delivery(standby)
    mirror.assert_equal()
    saved = checkpoint(mongodb)["checkpoint"]

    gate.resume()
    holder.popen.send_signal(signal.SIGCONT)
    holder.wait_for_err("retrying")
    if replica_set:
        holder.wait_for_err(f"standing by: process {standby.pid} on")
        assert checkpoint(mongodb)["checkpoint"] == saved
        assert_mirrored(mongodb, db)
    else:
        standby.wait_for_err("lost its lease")
        wait_until_mirrored(mongodb, db, process=standby)


def test_rejected_rows_do_not_take_their_transaction_with_them(db, mongodb, rowtap, tmp_path):
    mirror = Mirror(rowtap, db, mongodb)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    mirror.catch_up("--state", mongodb.url)
    mongodb.client[db.name].command("collMod", "t", validator={"n": {"$gt": 0}})
    mongodb.client[db.name].t.insert_one({"_id": 3, "n": 9})
    db.sql("INSERT INTO t VALUES (1, 1), (2, -2), (3, 3), (4, -4), (5, 5)")
    mirror.catch_up("--state", mongodb.url, "--dead-letter", tmp_path / "letters")
    assert [document["n"] for document in mongodb.documents(db.name, "t")] == [1, 3, 5]
    assert len((tmp_path / "letters").read_text().splitlines()) == 2


def test_processes_that_share_a_checkpoint_must_share_the_mask_key(db, mongodb, rowtap):
    mirror = Mirror(rowtap, db, mongodb, "--mask", f"{db.name}.t.card", "--state", mongodb.url)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, card TEXT); INSERT INTO t VALUES (1, 'a')")
    assert "ROWTAP_MASK_KEY" in mirror.catch_up(status=2).err
    mirror.catch_up(env={"ROWTAP_MASK_KEY": "one key for both"})
    db.sql("INSERT INTO t VALUES (2, 'a')")
    mirror.catch_up(env={"ROWTAP_MASK_KEY": "a different key"}, status=None)
    assert len({document["card"] for document in mongodb.documents(db.name, "t")}) == 1
