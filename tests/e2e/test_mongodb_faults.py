"""The mirror ends equal to MySQL after a seeded series of faults, under a busy writer.

ROWTAP_FAULTS is the number of faults, and ROWTAP_FAULT_SEED chooses them.
"""

import os
import random
import signal
import threading

import pytest

from support.database import Database
from support.mirror import Mirror, wait_until_mirrored
from support.waiting import wait_until

SEED = int(os.environ.get("ROWTAP_FAULT_SEED", 1))

TABLES = """
    CREATE TABLE account (id INT PRIMARY KEY, balance DECIMAL(12,2), seen DATETIME(6), note TEXT);
    CREATE TABLE entry (account INT, line INT, amount INT, PRIMARY KEY (account, line),
        FOREIGN KEY (account) REFERENCES account (id) ON DELETE CASCADE ON UPDATE CASCADE);
    CREATE TABLE heap (n INT, word VARCHAR(9));
    CREATE TABLE scratch (id INT PRIMARY KEY, a INT, b INT, c INT);
    SET cte_max_recursion_depth = 9000;
    INSERT INTO account WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s
        WHERE i < 4000) SELECT i, i, NULL, REPEAT('é', i % 50) FROM s;
    INSERT INTO entry SELECT id, id % 3, id FROM account WHERE id < 500;
    INSERT INTO heap SELECT id % 20, 'first' FROM account WHERE id < 300"""

# A weight, and a statement in which {a} and {b} are random accounts.
WORK = [
    (300, "UPDATE account SET balance = balance + 1, seen = NOW(6) WHERE id BETWEEN {a} AND {a}+9"),
    (100, "INSERT IGNORE INTO account VALUES ({a}, 0, NULL, 'new')"),
    (50, "DELETE FROM account WHERE id = {a}"),
    (3, "SET @taken = (SELECT COUNT(*) FROM account WHERE id = {b});"
        "UPDATE account SET id = {b} WHERE id = {a} AND NOT @taken"),
    (100, "INSERT IGNORE INTO entry VALUES ({a}, {b} % 3, {b})"),
    (100, "INSERT INTO heap VALUES ({a} % 20, 'later')"),
    (80, "DELETE FROM heap WHERE n = {a} % 20 LIMIT 1"),
    (100, "REPLACE INTO scratch (id, a, b) VALUES ({a} % 99, {a}, {b})"),
    (50, "SET binlog_row_image = MINIMAL; UPDATE account SET note = '{b}' WHERE id = {a};"
         "SET binlog_row_image = FULL"),
    (2, "ALTER TABLE scratch CHANGE a b INT, CHANGE b a INT"),
    (1, "ALTER TABLE scratch DROP c, ADD c INT DEFAULT {a}"),
    (1, "TRUNCATE scratch"),
    (1, "FLUSH BINARY LOGS"),
]


class Writer(threading.Thread):
    """Writes to whichever server is the primary, and goes on through its restarts."""

    def __init__(self, db):
        super().__init__(daemon=True)
        self.db = db
        self.steps = 0
        self.turn = threading.Lock()
        self.stopping = threading.Event()

    def run(self):
        chance = random.Random(SEED)
        weights, statements = zip(*WORK)
        while not self.stopping.wait(0.003):
            statement, = chance.choices(statements, weights)
            with self.turn:
                self.db.sql(statement.format(a=chance.randint(1, 5000), b=chance.randint(1, 5000)))
            self.steps += 1

    def wait_for_steps(self, more):
        goal = self.steps + more
        wait_until(lambda: self.steps >= goal, "the writer")


class Rig:
    """Two MySQL servers that replicate from each other, MongoDB, and the forward between them."""

    def __init__(self, rowtap, private_server, mongodb):
        self.chance = random.Random(SEED)
        self.mongodb = mongodb
        self.primary, self.standby = private_server("mysql-gtid"), private_server("mysql-gtid")
        for replica, source in ((self.primary, self.standby), (self.standby, self.primary)):
            replica.sql("CHANGE REPLICATION SOURCE TO SOURCE_HOST = %s, SOURCE_PORT = %s,"
                        " SOURCE_USER = %s, SOURCE_PASSWORD = %s, SOURCE_AUTO_POSITION = 1,"
                        " SOURCE_SSL = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 86400;"
                        "START REPLICA", source.host, source.port, source.user, source.password)
        self.db = Database(self.primary)
        self.db.sql(TABLES)
        self.writer = Writer(self.db)
        self.mirror = Mirror(rowtap, self.db, mongodb)
        self.arguments = ["--standby", self.standby.url, "--copy-rate", 8000]
        self.start_forward()

    def start_forward(self):
        self.forward = self.mirror.follow(*self.arguments)

    def kill_forward(self):
        self.forward.kill()
        self.start_forward()

    def kill_forward_in_a_copy(self):
        with self.writer.turn:
            self.db.sql("ALTER TABLE account ADD extra FLOAT DEFAULT 7;"
                        "ALTER TABLE account DROP extra")
        there = self.mongodb.client[self.db.name]
        self.forward.wait_until(
            lambda: any("staging" in name for name in there.list_collection_names())
            or self.mirror.heartbeat().get("position") == self.db.position(), "a copy")
        self.writer.wait_for_steps(self.chance.randrange(30))
        self.kill_forward()

    def restart_mongodb(self):
        self.mongodb.restart()

    def kill_mongodb(self):
        self.mongodb.kill()
        self.mongodb.start()

    def hold_election(self):
        self.mongodb.client.admin.command("replSetStepDown", 1, force=True,
                                          secondaryCatchUpPeriodSecs=0)
        wait_until(lambda: self.mongodb.client.admin.command("isMaster")["ismaster"], "a primary")

    def fail_commands(self):
        failure = self.chance.choice([
            {"errorCode": 91}, {"errorCode": 10107}, {"closeConnection": True},
            {"writeConcernError": {"code": 64, "errmsg": "timed out"}}])
        commands = self.chance.sample(["insert", "update", "delete"], 2)
        with self.mongodb.failing(*commands, "renameCollection", times=2, appName="rowtap",
                                  **failure):
            self.writer.wait_for_steps(60)

    def end_primary(self):
        """A clean stop takes 10 s with replicas attached, so only long runs have them."""
        is_clean = COUNT > len(FAULTS) and self.chance.random() < 0.5
        self.primary.stop(signal.SIGTERM if is_clean else signal.SIGKILL)

    def restart_mysql(self):
        with self.writer.turn:
            self.end_primary()
            self.primary.start()
            self.db.reconnect()

    def fail_over(self):
        """The old primary stays down until the forward has left it."""
        with self.writer.turn:
            assert self.standby.value("SELECT WAIT_FOR_EXECUTED_GTID_SET(%s, 120)",
                                      self.primary.gtids()) == 0
            self.end_primary()
            self.primary, self.standby = self.standby, self.primary
            self.db.server = self.primary
            self.db.reconnect()
        self.forward.wait_until(
            lambda: str(self.primary.port) in self.mirror.heartbeat().get("source", ""),
            "a failover")
        self.standby.start()


FAULTS = [Rig.kill_forward, Rig.kill_forward_in_a_copy, Rig.restart_mongodb, Rig.kill_mongodb,
          Rig.hold_election, Rig.fail_commands, Rig.restart_mysql, Rig.fail_over]
COUNT = int(os.environ.get("ROWTAP_FAULTS", len(FAULTS)))


@pytest.mark.timeout(300 + 30 * COUNT)
def test_mirror_ends_equal_after_faults(rowtap, private_server, private_mongodb, cleanup):
    rig = Rig(rowtap, private_server, private_mongodb())
    rig.writer.start()
    cleanup.callback(rig.writer.join)
    cleanup.callback(rig.writer.stopping.set)
    rig.forward.wait_until(lambda: rig.mongodb.client[rig.db.name].list_collection_names())
    rig.kill_forward()

    for first in range(0, COUNT, len(FAULTS)):
        for fault in rig.chance.sample(FAULTS, min(len(FAULTS), COUNT - first)):
            rig.writer.wait_for_steps(rig.chance.randrange(1, 150))
            print(fault.__name__)
            fault(rig)
            assert rig.forward.running, rig.forward.err
        # A later copy of a table would hide what went wrong in this round.
        with rig.writer.turn:
            wait_until_mirrored(rig.mongodb, rig.db, process=rig.forward)

    with rig.writer.turn:
        wait_until_mirrored(rig.mongodb, rig.db, process=rig.forward)
        rig.forward.stop()
        rig.db.url = rig.primary.url
        rig.mirror.assert_equal()
