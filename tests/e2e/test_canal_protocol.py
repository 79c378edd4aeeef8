"""The sink canal://, through a client that calls as Canal's Java client does."""

import json
import re
import signal
import socket
import struct
import subprocess

import pytest

from support import canal
from support.canal import BEGIN, END, ROWDATA, CanalClient, CanalError, Wire, changes_of, proto
from support.forwarding import fill
from support.ports import HOST, free_port
from support.waiting import wait_until
from support.writer import BusyWriter

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, note TEXT)"


class Served:
    """One command line, which serves a database's changes from now on as `shop`."""

    def __init__(self, rowtap, db, cleanup):
        self.rowtap, self.db, self.cleanup = rowtap, db, cleanup
        self.port = free_port()
        self.source, self.to = db.url, f"canal://{HOST}:{self.port}/shop"

    def start(self, *more, start=None, **options):
        self.process = self.rowtap.start(
            "forward", self.source, "--include", self.db.name, "--to", self.to,
            "--from", start or self.db.position(), *more, **options)
        self.process.wait_for_err("serving shop")
        self.process.wait_until(lambda: list(self.rowtap.state.glob("*.json")), "a checkpoint")
        return self.process

    def connect(self, *account, destination="shop", **options):
        return self.cleanup.enter_context(CanalClient(self.port, destination, *account, **options))

    def wire(self):
        return self.cleanup.enter_context(Wire(self.port))

    def point(self):
        (path,) = self.rowtap.state.glob("*.json")
        return json.loads(path.read_text())["checkpoint"]

    def saved_at(self):
        return max(path.stat().st_mtime_ns for path in self.rowtap.state.glob("*.json"))


@pytest.fixture
def served(rowtap, db, cleanup):
    return Served(rowtap, db, cleanup)


def ids(changes):
    return [int(change["after"]["id"]) for change in changes]


def insert(db, *numbers, table="t", size=1):
    for number in numbers:
        db.sql(f"INSERT INTO {table} VALUES (%s, REPEAT('x', %s))", number, size)


def refused(text, code=400):
    return pytest.raises(CanalError, match=f"^{code}: .*{text}")


def barrier(client):
    """Returns once the server has dealt with all that was sent, none of which failed."""
    client.send(canal.HEARTBEAT, proto.Ack())
    with refused("type of packet"):
        client.receive(canal.ACK)


@pytest.mark.servers("mysql-gtid", "mariadb")
@pytest.mark.asan
def test_entries_have_canals_fields(served, db):
    served.start("--canal-gtids")
    client = served.connect().subscribe(r".*\..*")
    file, start = db.position().split(":")
    db.sql("CREATE TABLE t (a INT UNSIGNED, id BIGINT PRIMARY KEY, s VARCHAR(9), b BLOB)"
           " CHARSET utf8mb4")
    db.sql("BEGIN; INSERT INTO t VALUES (4294967295, -1, '', x'00e9'), (7, 2, NULL, NULL);"
           "UPDATE t SET s = 'é😀' WHERE id = 2; DELETE FROM t WHERE id = -1; COMMIT")
    executed = db.server.gtids()
    db.sql("RENAME TABLE t TO u")
    entries = client.take_entries(6)
    assert [entry.entryType for entry in entries] == [ROWDATA, BEGIN, *[ROWDATA] * 3, END, ROWDATA]
    create, begin, inserts, update, delete, end, rename = entries

    events = {row[1]: row for row in db.sql(f"SHOW BINLOG EVENTS IN '{file}' FROM {start}")}
    for entry, kind in zip(entries, "Query Gtid Write Update Delete Xid Query".split()):
        header = entry.header
        assert events[header.logfileOffset][2].startswith(kind)
        assert (header.version, header.logfileName, header.serverenCode, header.sourceType,
                header.serverId) == (1, file, "UTF-8", 2, db.value("SELECT @@server_id"))
        assert abs(header.executeTime / 1000 - db.value("SELECT UNIX_TIMESTAMP()")) < 300
        assert header.HasField("eventType") == (entry.entryType == ROWDATA)
    xid = proto.TransactionEnd.FromString(end.storeValue).transactionId
    assert f"xid={xid} " in events[end.header.logfileOffset][5]
    assert not begin.header.schemaName and not end.header.tableName
    properties = {pair.key: pair.value for pair in inserts.header.props}
    assert properties["rowsCount"] == "2"
    assert properties["curtGtid"] in events[begin.header.logfileOffset][5]
    assert [db.server.respell_gtids(entry.header.gtid) for entry in entries[1:]] == [
        *[executed] * 5, db.server.gtids()]
    table_id = proto.RowChange.FromString(inserts.storeValue).tableId
    assert f"table_id: {table_id} " in events[inserts.header.logfileOffset][5]
    if not db.server.is_mariadb:
        dump = subprocess.check_output(
            [db.server.tool("mysqlbinlog"), "--no-defaults", db.server.binlogs / file,
             f"--start-position={begin.header.logfileOffset}"], text=True)
        assert re.search(r"last_committed=(\d+)\s+sequence_number=(\d+)", dump).groups() == (
            properties["curtGtidLct"], properties["curtGtidSn"])

    def columns(entry, row, side):
        body = proto.RowChange.FromString(entry.storeValue)
        assert body.HasField("isDdl") and not body.isDdl and not body.sql
        assert (body.eventType, db.name, "t") == (
            entry.header.eventType, entry.header.schemaName, entry.header.tableName)
        found = getattr(body.rowDatas[row], side + "Columns")
        assert all(column.HasField("isNull") for column in found)
        return [(c.index, c.name, c.sqlType, c.isKey, c.updated, c.isNull, c.value) for c in found]

    assert columns(inserts, 0, "before") == columns(delete, 0, "after") == []
    assert columns(inserts, 0, "after") == [
        (0, "a", -5, False, True, False, "4294967295"), (1, "id", -5, True, True, False, "-1"),
        (2, "s", 12, False, True, False, ""), (3, "b", 2004, False, True, False, "\0é")]
    assert columns(update, 0, "before") == [
        (0, "a", 4, False, False, False, "7"), (1, "id", -5, True, False, False, "2"),
        (2, "s", 12, False, False, True, ""), (3, "b", 2004, False, False, True, "")]
    assert [column[4:] for column in columns(update, 0, "after")] == [
        (False, False, "7"), (False, False, "2"), (True, False, "é😀"), (False, True, "")]
    row = proto.RowChange.FromString(delete.storeValue).rowDatas[0]
    assert [column.mysqlType for column in row.beforeColumns] == [
        column[1] for column in db.sql("SHOW COLUMNS FROM u")]
    for entry, kind, table in ((create, "CREATE", "t"), (rename, "RENAME", "u")):
        body = proto.RowChange.FromString(entry.storeValue)
        assert (canal.EVENTS[body.eventType], entry.header.tableName) == (kind, table)
        assert body.isDdl and body.sql.startswith(kind) and body.ddlSchemaName == db.name


@pytest.mark.cases("binary-padding", "float-roundtrip", "integer-signs", "json-opaque",
                   "zero-dates", "compressed-transactions", "xa-rollback")
@pytest.mark.servers("mysql")
def test_values_are_those_of_the_flat_message(case, served, db, rowtap):
    zone = {"TZ": "Asia/Shanghai"}
    case.run(db)
    rows = ["--op", "insert,update,delete"]
    messages = rowtap.tail(db, "--format", "canal", *rows, env=zone)
    process = served.start("--until", "now", *rows, start=db.start, env=zone)
    changes = served.connect().subscribe().take(len(messages))
    assert messages and [(c["type"], c["table"], c["after"] or c["before"]) for c in changes] == [
        (message["type"], message["table"], message["data"][0]) for message in messages]
    assert f"delivered {len(messages):,} changes" in process.wait().err


def test_login(served, db, rowtap):
    stored = "8913927521ac6630d8a4040e3110dc72c9612a48"
    assert canal.password_hash("tulip") == stored
    assert canal.scramble("tulip", bytes(range(1, 9))) == "4351c0d6c8c2b5713c597783eadd5c9df9de2ff9"
    for account, more in (("ann:tulip", []), ("ann", ["--canal-password-hash", stored.upper()])):
        served.to = f"canal://{account}@{HOST}:{served.port}/shop"
        process = served.start(*more)
        for wrong in (("ann", "tulips"), ("bob", "tulip"), ("", "")):
            with refused("auth failed"):
                served.connect(*wrong)
        stolen = proto.ClientAuth(username="ann", password=stored.encode())
        for kind, body in ((canal.LOGIN, stolen),
                           (canal.LOGIN, proto.ClientAuth(username="ann")),
                           (canal.SUBSCRIBE, proto.Sub(destination="shop", client_id="1001"))):
            wire = served.wire()
            wire.receive(canal.HANDSHAKE)
            wire.send(kind, body)
            with refused("auth failed"):
                wire.receive(canal.ACK)
            assert wire.is_closed()

        wire = served.wire()
        handshake = wire.frame()
        assert handshake[:-8].hex() == "00000010100118012a0a1208"
        assert handshake != served.wire().frame()
        wire.send(canal.LOGIN, proto.ClientAuth(
            username="ann", password=canal.scramble("tulip", handshake[-8:]).encode(),
            destination="shop", client_id="7"))
        assert wire.frame().hex() == "0000000410011803"
        wire.send(canal.GET, proto.Get(destination="shop", client_id="7", timeout=-1))
        assert wire.frame().hex() == "00000011100118072a0b08ffffffffffffffffff01"
        written = process.stop().err + "".join(p.read_text() for p in rowtap.state.glob("*.json"))
        assert "tulip" not in written and stored not in written.lower()


def test_addresses_and_settings(served, db, rowtap):
    served.to = f"canal://:{served.port}/shop"
    with socket.create_server((HOST, served.port)):
        assert "already in use" in rowtap("check", db.url, "--to", served.to, status=1).out
        process = rowtap.start("forward", db.url, "--include", db.name, "--to", served.to)
        process.wait_for_err("stop the program that has this port")
    process.wait_for_err(f"on {HOST}:{served.port}, with no password")
    served.connect("any", "thing").subscribe()
    process.stop()
    for to, more, cause in (
            (f"canal://{HOST}:{served.port}", [], "a destination"),
            (f"canal://ann@{HOST}:{served.port}/shop", [], "a user but no password"),
            (served.to, ["--canal-password-hash", "secret"], "not 40 hex digits"),
            (served.to, ["--canal-batch", "rows"], "kib or entries"),
            (served.to, ["--canal-buffer", "lots"], "not a valid size"),
            (served.to, ["--canal-filter", "shop\\.("], "not a valid pattern"),
            (served.to, ["--format", "maxwell"], "leave --format out")):
        errors = rowtap("forward", db.url, "--to", to, "--restart", *more, status=2).err
        assert cause in errors and "secret" not in errors


def test_the_port_is_open_while_the_source_is_not(served, db, rowtap, proxy):
    db.sql(TABLE)
    link = proxy(db.server.port)
    command = ["forward", link.route(db.url), "--include", db.name, "--to", served.to]
    link.refusing = True
    process = rowtap.start(*command)
    process.wait_for_err("retrying")
    client = served.connect(patient=False).subscribe()
    assert client.get().id == -1
    link.resume()
    process.wait_until(lambda: list(rowtap.state.glob("*.json")), "a checkpoint")
    insert(db, 1)
    assert ids(client.take(1)) == [1]
    barrier(client)
    process.stop()

    # With a checkpoint it does not wait for even one attempt.
    insert(db, 2)
    link.silence()
    process = rowtap.start(*command)
    client = served.connect()
    assert client.get().id == -1 and "retrying" not in process.err
    link.resume()
    assert ids(client.take(1)) == [2]


def test_destinations_share_a_port(served, db, rowtap, tmp_path):
    db.sql("CREATE TABLE a (id INT PRIMARY KEY, note TEXT); CREATE TABLE b LIKE a")
    config = tmp_path / "rowtap.json"

    def configure(**accounts):
        config.write_text(json.dumps({"version": 1, "source": db.url, "forwards": [
            {"name": name, "include": f"{db.name}.{name}", "canal-buffer": 1,
             "to": f"canal://{account}@{HOST}:{served.port}/{name}"}
            for name, account in accounts.items()]}))

    configure(a="ann:tulip", b="bob:rose")
    process = rowtap.start("run", config)
    process.wait_until(lambda: process.err.count("to Canal's clients") == 2)
    with refused("auth failed"):
        served.connect("ann", "tulip", destination="b").subscribe()
    ann = served.connect("ann", "tulip", destination="a").subscribe()
    bob = served.connect("bob", "rose", destination="b").subscribe()
    insert(db, 1, 2, table="a")
    insert(db, 3, 4, table="b")
    assert ids(ann.take(1, ack=False)) == [1]  # which fills that buffer
    assert ids(bob.take(2)) == [3, 4]

    configure(a="ann:tulip")
    process.popen.send_signal(signal.SIGHUP)
    assert bob.is_closed()
    ann.ack(1)
    assert ids(ann.take(1)) == [2]
    process.stop()


@pytest.mark.tsan
def test_ack_and_rollback(served, db):
    db.sql(TABLE)
    served.start("--canal-batch", "entries")
    client = served.connect()
    with refused("subscribe first"):
        client.get()
    client.subscribe()
    insert(db, 1, 2, 3, 4)
    batches = [client.get(3, timeout=0) for _ in range(3)]
    assert [(batch.id, ids(batch.changes)) for batch in batches] == [(1, [1]), (2, [2]), (3, [3])]
    for call, number, cause in ((client.ack, 2, "not the oldest"), (client.ack, 9, "not open"),
                                (client.rollback, 3, "not the oldest")):
        call(number)
        with refused(cause):
            client.receive(canal.ACK)
    client.ack(0)
    with refused("batch id", 402):
        client.receive(canal.ACK)
    for number in (-1, 1):
        client.ack(number)
    for number in (-1, 2, 3):
        client.rollback(number)
    barrier(client)
    client.ack(3)
    with refused("not open"):
        client.receive(canal.ACK)

    client.ask(3, timeout=0, auto_ack=True)  # which Canal ignores
    again = client.answer()
    assert (again.id, ids(again.changes)) == (4, [2])
    client = served.connect().subscribe()
    assert ids(client.get(3, timeout=0).changes) == [2]

    # Without a rollback, a new connection may finish an open batch, or else gets it again.
    client.close()
    client = served.connect(rollback=False)
    client.ack(5)
    assert ids(client.get(3, timeout=0).changes) == [3]
    client.socket.shutdown(socket.SHUT_WR)
    assert client.is_closed()
    client = served.connect(rollback=False)
    assert ids(client.take(2)) == [3, 4]

    client.unsubscribe()
    with refused("subscribe first"):
        client.get()
    client.identity["client_id"] = ""
    with refused("empty", 401):
        client.subscribe()
    with refused("destination other is not running"):
        served.connect(destination="other").subscribe()


def test_sizes_and_timeouts(served, db):
    db.sql(TABLE)
    served.start("--canal-ddl-alone", "--canal-no-transactions")
    client = served.connect().subscribe()
    for timeout, unit in ((-1, canal.DAYS), (5_000_000, canal.NANOSECONDS), (5, 99),
                          (5000, canal.MICROSECONDS), (1, canal.SECONDS)):
        assert client.get(1, timeout, unit) == canal.Batch(-1, [])

    # Each is answered only by the row that takes it past 2 KiB.
    for step, (timeout, unit) in enumerate(((0, 0), (-2, 0), (9, canal.MINUTES), (1, canal.HOURS),
                                            (2 ** 63 - 1, canal.DAYS))):
        client.ask(2, timeout, unit)
        wanted = [step * 3, step * 3 + 1, step * 3 + 2]
        insert(db, *wanted, size=700)
        batch = client.answer()
        assert ids(batch.changes) == wanted and len(batch.entries) == 3
        client.ack(batch.id)

    insert(db, 100)
    assert ids(wait_until(lambda: client.get(1000, 50).changes)) == [100]
    client.rollback()
    db.sql("ALTER TABLE t ADD n INT; TRUNCATE t; INSERT INTO t (id) VALUES (1); DROP TABLE t")
    assert [[change["type"] for change in client.get(timeout=0).changes] for _ in range(5)] == [
        ["INSERT"], ["ALTER"], ["TRUNCATE"], ["INSERT"], ["ERASE"]]
    assert served.connect(idle_ms=100, rollback=False).is_closed()


def test_filter_only_narrows(served, db):
    for name in ("a", "b", "secret", "a" * 60):
        db.sql(f"CREATE TABLE {name} (id INT PRIMARY KEY, note TEXT)")
    rules = ["--exclude", "*.secret"]
    process = served.start(*rules)
    client = served.connect()
    for bad, cause in (("*", "not a valid pattern"), ("a," * 40_000, "longer than")):
        with refused(cause):
            client.subscribe(bad)
    client.subscribe(rf"{db.name.upper()}\.A{{1,2}}, {db.name}.secret")
    process.wait_for_err("clients get only the tables that match")
    insert(db, 1, table="secret")
    insert(db, 2, table="b")
    db.sql("BEGIN; INSERT INTO b VALUES (3, ''); INSERT INTO a VALUES (4, ''); COMMIT")
    db.sql("ALTER TABLE b COMMENT 'x'; RENAME TABLE a TO c; RENAME TABLE c TO a")
    entries = client.take_entries(3)
    assert [(entry.entryType, entry.header.tableName) for entry in entries] == [
        (BEGIN, ""), (ROWDATA, "a"), (END, ""), (ROWDATA, "c"), (ROWDATA, "a")]
    barrier(client)

    # The subscription and its filter outlast a restart, and a blank one leaves it alone.
    process.stop()
    served.start(*rules)
    client = served.connect()
    insert(db, 5, table="b")
    insert(db, 6, table="a")
    assert ids(client.take(1, ack=False)) == [6]
    client.subscribe().rollback()
    assert ids(client.take(1)) == [6]

    client.subscribe(r".*\.(a|a|aa?)+\d")
    insert(db, 7, table="a" * 60)
    with refused("too many steps"):
        client.take(1)
    insert(db, 8, table="secret")
    insert(db, 9, table="b")
    assert ids(client.subscribe(r".*\\..*").take(2)) == [7, 9]

    client.subscribe(rf"{db.name}\.a").subscribe("*.*")
    insert(db, 10, table="secret")
    insert(db, 11, table="b")
    assert ids(client.take(1)) == [11]


def test_unacknowledged_changes_come_again(served, db, proxy):
    db.sql(TABLE)
    link = proxy(db.server.port)
    served.source = link.route(db.url)
    process = served.start("--canal-batch", "entries")
    client = served.connect().subscribe()
    insert(db, 1)
    db.sql("BEGIN; INSERT INTO t VALUES (2, ''); INSERT INTO t VALUES (3, ''); COMMIT")
    batch = client.get(5, timeout=0)
    assert ids(batch.changes) == [1, 2]
    client.ack(batch.id)
    assert ids(client.take(1, ack=False)) == [3]

    link.cut()
    insert(db, 4)
    assert ids(client.take(1, ack=False)) == [4]
    client.rollback()
    assert ids(client.take(2, ack=False)) == [3, 4]

    process.stop()
    assert client.is_closed()
    for _ in range(2):
        process = served.start()
        client = served.connect().subscribe()
        entries = client.take_entries(3, ack=False)
        assert ids(changes_of(entries)) == [2, 3, 4] and entries[0].entryType == BEGIN
        process.kill()

    process = served.start("--until", "now")
    assert ids(served.connect().subscribe().take(3)) == [2, 3, 4]
    process.wait()
    served.start()
    insert(db, 5)
    assert ids(served.connect().subscribe().take(1)) == [5]


@pytest.mark.parametrize("copy", [False, True])
def test_checkpoint_follows_a_client_that_is_always_behind(served, db, copy):
    """The forward then waits for room nearly all the time, in the middle of a transaction."""
    db.sql(TABLE)
    start, count, part = db.position(), 40_000, 2000
    fill(db, "t", part, "n, 'x'")
    for done in range(part, count, part):
        db.sql("INSERT INTO t SELECT id + %s, note FROM t WHERE id <= %s", done, part)
    more = ["--canal-buffer", "64k", "--until", "now", *["--snapshot"] * copy]
    process = served.start(*more, start=None if copy else start)
    client = served.connect().subscribe()
    seen = client.take(1)
    before = served.saved_at()
    seen += client.take(part)
    process.wait_until(lambda: served.saved_at() != before, "a save")
    seen += client.take(count * 3 // 4 - len(seen))
    process.wait_until(lambda: served.point()["serial"] > 0, "the checkpoint to move")
    process.kill()

    process = served.start(*more)
    client, rest = served.connect().subscribe(), []
    with pytest.raises(ConnectionError):
        while True:
            rest += ids(client.take(1))
    process.wait()
    assert 1 < rest[0] <= len(seen) + 1 and rest == list(range(rest[0], count + 1))


def test_kills_under_load_lose_nothing(served, db, rowtap):
    seen = []
    with BusyWriter(db, pause_s=0.002):
        for _ in range(3):
            process = served.start("--canal-buffer", "8k", start=db.start)
            client, before = served.connect().subscribe(), served.point()
            process.wait_until(lambda: seen.extend(client.take(5)) or served.point() != before)
            client.take(1, ack=False)
            process.kill()
    expected = rowtap.tail(db, "--format", "canal", "--op", "insert,update,delete,ddl")
    process = served.start("--until", "now")
    client = served.connect().subscribe()
    with pytest.raises(ConnectionError):
        while True:
            seen += client.take(1)
    process.wait()
    firsts = {json.dumps(change): change for change in seen}.values()
    assert [(c["type"], c.get("sql") or c["after"] or c["before"]) for c in firsts] == [
        (message["type"], message["sql"] or message["data"][0]) for message in expected]


@pytest.mark.measures_memory
def test_bad_clients_affect_nobody_else(served, db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, note LONGTEXT)")
    process = served.start("--canal-batch", "entries", "--canal-no-transactions")
    good = served.connect().subscribe()
    for sent, cause in ((b"GET / HTTP/1.1\r\n\r\n", "over the limit"),
                        (b"\xff" * 4, "over the limit"),
                        (struct.pack(">I", 3) + b"\x2a\x09\x00", "not a packet"),
                        (struct.pack(">I", 3) + b"\x2a\x01\x0a", "not a packet")):
        wire = served.wire()
        wire.receive(canal.HANDSHAKE)
        wire.socket.sendall(sent)
        with refused(cause):
            wire.receive(canal.ACK)
        assert wire.is_closed()

    silent = [served.wire() for _ in range(70)]
    silent[-1].socket.sendall(b"\0\0\1\0half")
    assert silent[0].is_closed()
    leaked = []
    for _ in range(70):
        leaked.append(served.connect().subscribe())
        barrier(good)
    assert leaked[0].is_closed()

    # Each asks for 20 MB, which is over the buffer's size too, and never reads it.
    insert(db, 1, size=20_000_000)
    for client in leaked[-20:]:
        client.rollback()
        client.ask(1, timeout=0)
        assert client.socket.recv(1)
    good.rollback()
    assert len(good.take(1)[0]["after"]["note"]) == 20_000_000
    assert leaked[-1].is_closed() and process.peak_megabytes() < 350

    db.sql("CREATE TABLE u (id INT PRIMARY KEY); BEGIN;"
           + "".join(f"INSERT INTO u VALUES ({n});" for n in range(4100)) + "COMMIT")
    for _ in range(4096):
        good.get(1, timeout=0)
    with refused("4096 batches are open"):
        good.get(1)
    good.rollback()
    assert ids(good.take(4101)[1:]) == list(range(4100))
