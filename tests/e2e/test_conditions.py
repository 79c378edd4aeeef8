"""Bad conditions, each met by tail, a forward and the console at once."""

import os
import re
import resource
import select
import signal
import stat
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from support import clocks
from support.disk import SmallDisk
from support.forwarding import Forward, fill
from support.screen import ids, wait_for_state
from support.waiting import wait_until

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, note MEDIUMTEXT)"


class Readers:
    """All three, caught up with one table."""

    def __init__(self, rowtap, db, mongodb, url=None, *console_arguments, env=None):
        self.db = db
        db.sql(TABLE)
        selection = [url or db.url, "--include", db.name, "--from", db.position()]
        self.tail = rowtap.start("tail", *selection, env=env)
        self.console = rowtap.console(*selection, *console_arguments, env=env)
        self.mirror = Forward(rowtap, db, mongodb)
        self.mirror.source = selection[0]
        self.forward = self.mirror.start(env=env)
        self.assert_caught_up()

    def assert_caught_up(self):
        """After one more row, each has every row, once."""
        self.db.sql("INSERT INTO t SELECT IFNULL(MAX(id), 0) + 1, 'newest' FROM t")
        count, newest = self.db.sql("SELECT COUNT(*), MAX(id) FROM t")[0]
        self.db.assert_replays(self.tail.wait_for_changes(count))
        self.mirror.wait_until_equal(self.forward)
        self.console.wait_until(lambda screen: newest in ids(screen), "the newest row")
        self.console.wait_for(re.compile(rf"{self.db.name}\.t .* {count:,} +[\d.]+ .?B\n"))
        wait_for_state(self.console, "LIVE")

    def wait_for_trouble(self):
        wait_for_state(self.console, "RECONNECTING")
        self.tail.wait_for_err("reconnecting")
        self.forward.wait_for_err("reconnecting")

    def assert_refuse(self, words):
        kept = self.mirror.ids("t")
        assert words in self.tail.wait(1).err
        result = self.forward.wait(1)
        assert words in result.err and "--restart" in result.err
        self.console.wait_for(words, " END ")
        assert self.mirror.ids("t") == kept


def test_a_silent_network_and_a_crash_in_mid_transaction(private_server, new_db, rowtap,
                                                         rowtap_oracle, mongodb, proxy):
    server = private_server("mysql", "--innodb-flush-log-at-trx-commit=1")
    db, link = new_db(server), proxy(server.port)
    readers = Readers(rowtap, db, mongodb, link.route(db.url))
    oracle = rowtap_oracle.start("tail", link.route(db.url), "--from", db.start)
    oracle.wait_for_changes(2)
    link.silence()
    fill(db, "t", 50, "n + 100, 'while it was silent'")
    readers.wait_for_trouble()
    oracle.wait_for_err("reconnecting")
    link.resume()
    readers.assert_caught_up()
    oracle.wait_for_changes(53)
    oracle.stop()

    link.refusing = True
    link.cut_after(300_000)
    fill(db, "t", 500, "n + 1000, REPEAT('x', 1000)")
    db.sql("BEGIN; INSERT INTO t VALUES (-1, 'never committed')")
    wait_until(lambda: link.cuts, "the cut")
    server.kill()
    server.start()
    db.reconnect()
    link.resume()
    readers.assert_caught_up()


@pytest.mark.servers("mysql", "mariadb")
def test_a_pause_with_a_backlog_outlasts_the_servers_timeouts(db, rowtap, mongodb):
    with db.server.globals(net_write_timeout=1):
        readers = Readers(rowtap, db, mongodb, None, "--scrollback", "1M")
        dumps = db.server.dump_threads()
        readers.console.keys("p")
        wait_for_state(readers.console, "PAUSED")
        readers.forward.popen.send_signal(signal.SIGSTOP)
        db.many("INSERT INTO t VALUES (%s, %s)", [(n, "x" * 50_000) for n in range(100, 500)])
        wait_until(lambda: db.value(
            "SELECT COUNT(*) >= 2 FROM information_schema.processlist"
            " WHERE command = 'Binlog Dump' AND state REGEXP 'Writing to net|Sending to client'"),
            "two dumps to stall")
        db.sql("DO SLEEP(2.5)")
        readers.forward.popen.send_signal(signal.SIGCONT)
        readers.console.keys("p")
        readers.assert_caught_up()
        assert len(set(dumps) & set(db.server.dump_threads())) >= 3


@pytest.mark.parametrize("name", ["mysql", "mariadb"])
def test_a_log_that_is_purged_or_reset(name, private_server, new_db, rowtap, mongodb, proxy):
    server = private_server(name)
    link = proxy(server.port)
    db = new_db(server)
    readers = Readers(rowtap, db, mongodb, link.route(db.url))
    readers.console.keys("p")
    wait_for_state(readers.console, "PAUSED")
    link.refusing = True
    link.cut()
    db.sql("INSERT INTO t VALUES (50, 'purged unread')")
    newest = server.rotate().name
    wait_until(lambda: not server.sql("PURGE BINARY LOGS TO %s; SHOW BINARY LOGS", newest)[1:],
               "the purge")
    link.resume()
    readers.console.keys("p")
    readers.assert_refuse("purged")
    assert readers.mirror.ids("t") == [1]

    # When the new file has the old one's name, the server goes on as if nothing had happened.
    reset = "RESET MASTER" if server.is_mariadb else "RESET BINARY LOGS AND GTIDS"
    server.sql(reset)
    db = new_db(server)
    readers = Readers(rowtap, db, mongodb)
    server.sql(reset)
    db.sql("INSERT INTO t VALUES (50, 'in a shorter file')")
    readers.assert_refuse("reset")

    tail = rowtap.start("tail", db.url, "--from", "oldest")
    tail.wait_for_changes(1)
    second = server.value("SELECT UNIX_TIMESTAMP()")
    wait_until(lambda: server.value("SELECT UNIX_TIMESTAMP()") > second, "the next second")
    server.sql(reset)
    fill(db, "t", 50, "n + 100, REPEAT('in a longer file', 100)")
    assert "the log was reset" in tail.wait(1).err


def test_a_stall_past_the_end_time_loses_nothing(mariadb, new_db, rowtap):
    """Without TLS, a stale heartbeat and the changes after it reach the library in one read."""
    db = new_db(mariadb)
    db.sql(TABLE)
    for attempt in range(5):
        end = db.value("SELECT UNIX_TIMESTAMP()") + 2 ** (attempt + 1)
        tail = rowtap.start("tail", db.url, "--include", db.name, "--from", db.start,
                            "--until", end)
        tail.wait_for_changes(1)
        tail.popen.send_signal(signal.SIGSTOP)
        db.sql("DO SLEEP(0.6); INSERT INTO t VALUES (%s, 'in time')", attempt)
        if db.value("SELECT UNIX_TIMESTAMP()") < end:
            break
    wait_until(lambda: db.value("SELECT UNIX_TIMESTAMP()") > end, "the end time")
    tail.popen.send_signal(signal.SIGCONT)
    db.assert_replays(tail.wait().changes)


def test_a_chosen_server_id_clashes_only_with_other_processes(mariadb, new_db, rowtap, mongodb):
    db = new_db(mariadb)
    readers = Readers(rowtap, db, mongodb, None, "--server-id", 78,
                      "--to", f"file://{rowtap.folder}/log")
    readers.console.wait_for("RUNNING")
    readers.assert_caught_up()
    readers.console.wait_for("RUNNING")
    other = rowtap.start("forward", db.url, "--server-id", 78, "--to", f"file://{rowtap.folder}/b")
    readers.console.wait_for("same server id")
    rowtap.start("tail", db.url, "--server-id", 78)
    assert "same server id" in other.wait(1).err


def test_a_disk_that_fills_under_the_state_folder(db, rowtap, mongodb, cleanup):
    disk = cleanup.enter_context(closing(SmallDisk(rowtap.state)))
    db.sql(TABLE)
    console = rowtap.console(db.url, "--include", db.name, "--to", mongodb.url, "--log",
                             "--state", rowtap.state / "consoles")
    mirror = Forward(rowtap, db, mongodb)
    forward = mirror.start(stderr=subprocess.PIPE)
    console.wait_for("RUNNING")
    cause = disk.fill(console.pid, forward.pid)
    db.sql("ALTER TABLE t ADD more INT; INSERT INTO t VALUES (1, 'one', 1)")
    console.command("exclude nothing")
    console.wait_for("RETRYING", "more=1")
    assert cause in next(line for line in map(bytes.decode, forward.popen.stderr)
                         if "cannot write" in line)
    assert mirror.checkpoint()["bookmark"]
    db.sql("INSERT INTO t VALUES (2, 'two', 2)")
    disk.free()
    mirror.wait_until_equal(forward)
    wait_until(lambda: mongodb.client.rowtap.changes.count_documents({"op": "insert"}) == 2, "both")
    console.wait_for("RUNNING")
    forward.stop()


@pytest.mark.measures_memory
def test_memory_that_runs_out_is_said_once_and_loses_nothing(db, rowtap, rowtap_oracle, mongodb):
    readers = Readers(rowtap, db, mongodb)
    oracle = rowtap_oracle.start("tail", db.url, "--include", db.name, "--from", db.start)
    oracle.wait_for_changes(2)
    for pid in (readers.tail.pid, oracle.pid, readers.forward.pid, readers.console.pid):
        used_kb = int(re.search(r"VmData:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])
        resource.prlimit(pid, resource.RLIMIT_DATA, ((used_kb + 2048) << 10,) * 2)
    db.sql("INSERT INTO t VALUES (2, REPEAT('x', 15000000))")
    for process in (readers.tail, oracle, readers.forward):
        assert re.findall("rowtap: (out of memory|warning).*", process.wait(1).err) == [
            "out of memory"]
    assert readers.console.wait_exit() == 1
    assert readers.console.query("alternate_on") == "0"
    assert "rowtap: out of memory\n  fix: " in readers.console.text()
    readers.mirror.catch_up()
    assert readers.mirror.ids("t") == [1, 2]


def test_descriptors_that_run_out_are_waited_for(db, rowtap, mongodb, proxy):
    def low_limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (8, 99))

    db.sql(TABLE)
    link, mirror = proxy(db.server.port), Forward(rowtap, db, mongodb)
    tail = rowtap.start("tail", link.route(db.url), "--include", db.name, "--from", db.start,
                        "--op", "insert", preexec_fn=low_limit)
    forward = mirror.start("--no-snapshot", preexec_fn=low_limit)
    db.sql("INSERT INTO t VALUES (1, 'one')")
    tail.wait_for_changes(1)
    mirror.wait_until_equal(forward)
    for process in (tail, forward):
        assert resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (3, 99)) == (99, 99)
    link.cut()
    db.sql("INSERT INTO t VALUES (2, 'two')")
    tail.wait_for_err("Can't create TCP/IP socket (24); reconnecting")
    forward.wait_for_err("Too many open files; retrying in")
    for process in (tail, forward):
        resource.prlimit(process.pid, resource.RLIMIT_NOFILE, (99, 99))
    db.sql("INSERT INTO t VALUES (3, 'three')")
    db.assert_replays(tail.wait_for_changes(3))
    mirror.wait_until_equal(forward)
    assert "raise the limit on open files" in forward.stop().err


def test_a_closed_pipe_kills_no_command(db, rowtap, mongodb):
    db.sql(f"{TABLE}; INSERT INTO t VALUES (1, 'one')")
    reading, writing = os.pipe()
    os.close(reading)
    selection = [db.url, "--include", db.name]
    mirror = Forward(rowtap, db, mongodb)
    mirror.catch_up()
    forward = mirror.start(stdout=writing, stderr=writing)
    db.sql("INSERT INTO t VALUES (2, 'two')")
    mirror.wait_until_equal(forward)
    forward.stop()
    for command in (["top", "--from", db.start], ["undo", "--from", db.start], ["check"],
                    ["verify", "--to", mongodb.url]):
        assert "cannot" not in rowtap.start(*command, *selection, stdout=writing).wait().err
    os.close(writing)


def test_output_that_cannot_be_written_fails_each_command(db, rowtap, mongodb):
    db.sql(f"{TABLE}; INSERT INTO t VALUES (1, 'one')")
    past = ["--from", db.start, "--until", "now"]
    with open("/dev/full", "wb") as full:
        for command in (["tail", *past], ["top", *past], ["undo", *past], ["check"],
                        ["verify", "--to", mongodb.url], ["tail", "--help"]):
            for output in ({"stdout": full}, {"preexec_fn": lambda: os.close(1)}):
                process = rowtap.start(*command, db.url, "--include", db.name, **output)
                assert "cannot write to standard output" in process.wait(1).err, command


def test_no_socket_or_file_takes_the_place_of_a_closed_standard_error(db, rowtap, mongodb):
    db.sql(TABLE)
    forward = Forward(rowtap, db, mongodb).start(preexec_fn=lambda: os.closerange(0, 3))
    assert {os.readlink(f"/proc/{forward.pid}/fd/{number}") for number in range(3)} == {"/dev/null"}
    forward.stop()


def test_tail_waits_for_a_pipe_that_does_not_block(db, rowtap):
    db.sql(TABLE)
    fill(db, "t", 3000, "n, REPEAT('x', 1000)")
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    process = rowtap.start("tail", db.url, "--include", db.name, "--from", db.start,
                           "--until", "now", "--op", "insert", stdout=writing)
    wait_until(lambda: not select.select([], [writing], [], 0)[1], "the pipe to fill")
    os.close(writing)
    with open(reading, "rb") as pipe:
        assert pipe.read().count(b'"op":"insert"') == 3000
    process.wait()


def test_a_hangup_ends_all_in_good_order(db, rowtap, mongodb):
    readers = Readers(rowtap, db, mongodb, None, "--to", mongodb.url, "--log",
                      "--state", "consoles")
    records = mongodb.client.rowtap
    wait_until(records.changes.find_one, "the console's forward to write")
    readers.tail.stop(signal.SIGHUP)
    assert f"saved {db.position()}" in readers.forward.stop(signal.SIGHUP).err
    readers.console.tmux("kill-pane")
    ended = {"stopped": "asked to stop", "position": db.position()}
    wait_until(lambda: records.heartbeats.count_documents(ended) == 2, "both forwards to save")


@pytest.mark.parametrize("step", ["+1h", "-1h"])
def test_a_clock_that_steps(db, rowtap, mongodb, step):
    clock = rowtap.folder / "clock"
    clock.write_text("+0")
    readers = Readers(rowtap, db, mongodb,
                      env=clocks.faked(FAKETIME_TIMESTAMP_FILE=clock, FAKETIME_NO_CACHE=1))
    clock.with_suffix(".new").write_text(step)
    clock.with_suffix(".new").replace(clock)
    readers.assert_caught_up()
    readers.console.keys("p")
    wait_for_state(readers.console, "PAUSED")
    db.sql("INSERT INTO t VALUES (10, 'waits')")
    readers.console.wait_for(re.compile(r"lag [1-9][\d.]* s\b"))
    readers.tail.stop()
    readers.forward.stop()
    db.sql("UPDATE t SET note = 'after the step'")
    readers.mirror.catch_up()


def test_all_that_is_written_is_private_and_has_no_password(db, rowtap, mongodb, cleanup):
    cleanup.callback(os.umask, os.umask(0))
    db.sql(f"{TABLE}; INSERT INTO t VALUES (1, 'one')")
    selection = [db.url, "--include", db.name, "--from", db.start]
    rowtap("forward", *selection, "--until", "now", "--mask", "*.t.note",
           "--to", f"file://{rowtap.folder}/out/log", "--dead-letter", rowtap.home / "dead")
    console = rowtap.console(*selection)
    console.wait_for("id=1")
    for name in ("undo", "save"):
        console.command(f"{name} {rowtap.home}/{name}")
        wait_until((rowtap.home / name).exists, f"the file of :{name}")
    console.command(f"connect {db.url}")
    console.command(f"forward {mongodb.url}")
    console.wait_for("RUNNING")
    assert db.server.password.encode() not in Path(f"/proc/{console.pid}/cmdline").read_bytes()
    console.command("quit")
    console.keys("y")
    console.wait_exit()
    assert db.server.password not in console.close()
    for path in [*rowtap.home.rglob("*"), rowtap.folder / "out", *rowtap.folder.glob("out/**/*")]:
        assert stat.S_IMODE(path.stat().st_mode) & 0o077 == 0, path
        assert path.is_dir() or db.server.password.encode() not in path.read_bytes(), path


def test_names_and_values_cannot_act_on_the_terminal_from_any_command(server, new_db, rowtap,
                                                                      mongodb):
    bad = "\x1b]0;x\x07\x9b\r"
    db = new_db(server)
    db.sql(f"CREATE TABLE `t{bad}t` (`k{bad}k` VARCHAR(20) PRIMARY KEY) COMMENT '{bad}';"
           f"INSERT INTO `t{bad}t` VALUES ('v{bad}')")
    selection = [db.url, "--include", db.name]
    past = [*selection, "--from", db.start, "--until", "now"]
    formats = rowtap("--version").out.split("formats:")[1].split("\n")[0].split()
    commands = [["top", *past], ["top", *past, "--format", "json"], ["undo", *past],
                ["check", *selection, "--where", "typo = 1"],
                ["verify", *selection, "--to", mongodb.url],
                ["tail", *past, "--mask", f"{db.name}.*.typo"],
                *(["tail", *past, "--format", name] for name in formats)]
    for command in commands:
        ours, theirs = os.openpty()
        process = rowtap.start(*command, stdout=theirs, stderr=theirs)
        os.close(theirs)
        shown = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:
                shown += terminal.read(1 << 16)
        process.wait(None)
        assert b"]0;x" in shown, command
        shown = shown.replace(b"\r\x1b[K", b"").replace(b"\r\n", b"\n").decode()
        assert not re.search("\x1b]|[\x07\x9b\r]", shown), (command, shown)


def test_a_limit_on_the_time_of_queries_does_not_stop_a_copy(db, rowtap, mongodb):
    db.sql(TABLE)
    fill(db, "t", 20_000, "n, REPEAT('x', 200)")
    mirror = Forward(rowtap, db, mongodb)
    with db.server.globals(max_execution_time=2):
        mirror.run()
    assert mirror.collection("t").count_documents({}) == 20_000
