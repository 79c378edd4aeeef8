"""rowtap as a replica: attaching, following, and coming back after trouble."""

import random
import re
import signal

import pytest

from support.ports import free_port
from support.waiting import wait_until
from support.writer import BusyWriter

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, note TEXT)"


def follow(rowtap, db, *arguments, url=None):
    return rowtap.start("tail", url or db.url, "--include", db.name, "--from", db.start, *arguments)


def identities(changes):
    return [(change["position"], change["row"]) for change in changes]


def assert_catches_up(process, rowtap, db):
    """The follower ends up with exactly what one undisturbed reading gives."""
    expected = rowtap.tail(db)
    assert identities(process.wait_for_changes(len(expected))) == identities(expected)
    db.assert_replays(process.stop().changes)


def fill(db, first, count, size=1000):
    db.many("INSERT INTO t VALUES (%s, %s)", [(n, "x" * size) for n in range(first, first + count)])


@pytest.mark.servers("mysql", "mysql-gtid", "mariadb")
def test_followers_register_and_evict_nobody(db, rowtap, rowtap_oracle):
    def replicas():
        listed = db.sql("SHOW SLAVE HOSTS" if db.server.is_mariadb else "SHOW REPLICAS")
        return {row[0] for row in listed if row[1] == "rowtap"}

    db.sql(TABLE)
    earlier = replicas()
    followers = [follow(program, db) for program in (rowtap, rowtap, rowtap_oracle, rowtap_oracle)]
    for follower in followers:
        follower.wait_for_changes(1)
    assert len(replicas() - earlier) == 4
    db.server.rotate()
    db.sql("INSERT INTO t VALUES (1, 'after the rotation')")
    for follower in followers:
        assert follower.wait_for_changes(2)[1]["after"]["note"] == "after the rotation"
        assert follower.stop().err == ""


def test_a_clash_of_chosen_server_ids_is_named(mariadb, new_db, rowtap):
    db = new_db(mariadb)
    db.sql(TABLE)
    first = follow(rowtap, db, "--server-id", 77)
    first.wait_for_changes(1)
    follow(rowtap, db, "--server-id", 77)
    error = first.wait(1).err
    assert "same server id" in error and "--server-id" in error


@pytest.mark.servers("mysql", "mariadb")
def test_cuts_at_any_byte_leave_no_gap_and_no_repeat(db, rowtap, proxy):
    link = proxy(db.server.port)
    chance = random.Random(1)
    with BusyWriter(db) as writer:
        process = follow(rowtap, db, url=link.route(db.url))
        process.wait_for_changes(2)
        for cuts in range(1, 7):
            link.cut_after(chance.randrange(8000, 30000))
            wait_until(lambda: link.cuts >= cuts, "the cut")
        writer.wait_for_steps(20)
    assert_catches_up(process, rowtap, db)
    assert "reconnected" in process.err


def test_the_build_on_oracles_library_reconnects(db, rowtap_oracle, proxy):
    link = proxy(db.server.port)
    db.sql(TABLE)
    process = follow(rowtap_oracle, db, url=link.route(db.url))
    process.wait_for_changes(1)
    link.cut_after(50_000)
    fill(db, 0, 200)
    assert_catches_up(process, rowtap_oracle, db)
    assert link.cuts == 1


def test_both_libraries_say_in_words_why_no_server_answers(mysql, rowtap, rowtap_oracle, proxy,
                                                           tmp_path):
    link = proxy(mysql.port)
    link.refusing = True
    for program in (rowtap, rowtap_oracle):
        for source, cause in [([mysql.url_for(port=free_port())], "Connection refused"),
                              (["--socket", tmp_path / "none"], "No such file or directory"),
                              ([link.route(mysql.url)], "no MySQL server answered on it")]:
            assert program("tail", *source, status=1).err.splitlines()[0].endswith(cause)


def test_a_signal_ends_a_login_that_hangs(mysql, rowtap, proxy):
    link = proxy(mysql.port)
    link.silence()
    process = rowtap.start("tail", link.route(mysql.url))
    wait_until(lambda: link.connections, "the connection")
    assert process.stop().out == ""


@pytest.mark.parametrize("name", ["mysql", "mariadb"])
def test_restarts_purges_and_resets(name, private_server, new_db, rowtap, proxy):
    server = private_server(name, "--innodb-flush-log-at-trx-commit=1")
    db = new_db(server)
    link = proxy(server.port)
    db.sql(TABLE)
    process = follow(rowtap, db, url=link.route(db.url))
    process.wait_for_changes(1)

    # The server dies while one transaction is half sent and another is open.
    link.cut_after(100_000)
    link.refusing = True
    fill(db, 0, 500)
    db.sql("BEGIN; INSERT INTO t VALUES (-1, 'never committed')")
    process.wait_for_err("reconnecting")
    server.kill()
    server.start()
    db.reconnect()
    link.resume()
    fill(db, 500, 5)
    process.wait_for_changes(506)
    server.restart()
    db.reconnect()
    fill(db, 505, 5)
    assert_catches_up(process, rowtap, db)

    def interrupted_by(action):
        db.start = db.position()
        link.resume()
        follower = follow(rowtap, db, url=link.route(db.url))
        db.sql("DELETE FROM t LIMIT 1")
        follower.wait_for_changes(1)
        link.refusing = True
        link.cut()
        wait_until(lambda: not server.dump_threads(), "the dump to end")
        action()
        link.resume()
        return follower.wait(1).err

    def purge():
        newest = server.rotate().name
        wait_until(lambda: not server.sql("PURGE BINARY LOGS TO %s; SHOW BINARY LOGS", newest)[1:],
                   "the purge")

    reset_sql = "RESET MASTER" if server.is_mariadb else "RESET BINARY LOGS AND GTIDS"

    def reset():
        """Ends with a longer file of the old name."""
        name = server.position().split(":")[0]
        second = server.value("SELECT UNIX_TIMESTAMP()")
        wait_until(lambda: server.value("SELECT UNIX_TIMESTAMP()") > second, "the next second")
        server.sql(reset_sql)
        while not server.position().startswith(name):
            server.rotate()
        fill(db, 1000, 50)

    error = interrupted_by(purge)
    assert "purged" in error and f"oldest file is {server.binlog_files()[0].name}" in error
    assert "the log was reset" in interrupted_by(reset)
    error = interrupted_by(lambda: server.sql(reset_sql))
    assert "the log was reset, and no longer has that file" in error
    assert "fix: start from oldest" in error


def test_a_change_of_gtid_mode_names_a_start_that_works(private_server, new_db, rowtap):
    db = new_db(private_server("mysql", "--enforce-gtid-consistency=ON"))
    server = db.server
    db.sql(TABLE)

    def read(start, source=db.url, **options):
        return rowtap("tail", source, "--op=insert", "--from", start, "--until", "now", **options)

    def switch(*modes):
        for mode in modes:
            server.sql(f"SET GLOBAL gtid_mode = {mode}")

    def assert_advised(turned, expected):
        for start in ("oldest", "-1h"):
            cause, fix = read(start, status=1).err.splitlines()[-2:]
            assert cause.endswith(f"transactions from before GTIDs were turned {turned}")
        later = re.search(r"start from (\S+);", fix)[1]
        assert [change["after"] for change in read(later).changes] == expected
        server.sql(re.search("SET GLOBAL [^;]*", fix)[0])
        assert identities(read("oldest").changes) == identities(
            read("oldest", server.binlogs).changes)

    # A transaction that spans the switch ends up without a GTID, behind one that has one.
    switch("OFF_PERMISSIVE")
    with db.connect() as slow:
        slow.sql("SET gtid_next = ANONYMOUS; BEGIN; INSERT INTO t VALUES (1, 'anonymous')")
        switch("ON_PERMISSIVE")
        fill(db, 2, 1)
        slow.sql("COMMIT")
    switch("ON")
    db.sql("CREATE TABLE u (id INT PRIMARY KEY); CREATE TABLE gone (id INT PRIMARY KEY)")
    created = db.position()
    db.sql("INSERT INTO gone VALUES (3); DROP TABLE gone")
    # Only the log's past has this name, so the search for it must step over what is withheld.
    assert read(created).changes[0]["after"] == {"id": 3}
    assert_advised("on", [{"id": 3}])
    switch("OFF_PERMISSIVE", "OFF")
    db.sql("INSERT INTO u VALUES (4)")
    assert_advised("off", [{"id": 4}])


@pytest.mark.servers("mysql", "mariadb")
def test_a_stall_longer_than_the_write_timeout_keeps_the_connection(db, rowtap):
    db.sql(TABLE)
    with db.server.globals(net_write_timeout=1):
        process = follow(rowtap, db)
        process.wait_for_changes(1)
        process.popen.send_signal(signal.SIGSTOP)
        fill(db, 0, 600, size=50_000)
        db.sql("DO SLEEP(2.5)")
        process.popen.send_signal(signal.SIGCONT)
        assert len(process.wait_for_changes(601)) == 601
    assert process.stop().err == ""


def test_checksums_may_be_off_and_change_between_files(private_server, new_db, rowtap):
    for name in ("mysql", "mariadb"):
        db = new_db(private_server(name, "--binlog-checksum=NONE"))
        db.sql(TABLE)
        process = follow(rowtap, db)
        for number, setting in enumerate(["CRC32", "NONE", "CRC32"]):
            fill(db, number, 1)
            db.sql(f"SET GLOBAL binlog_checksum = {setting}")
        fill(db, 9, 1)
        assert_catches_up(process, rowtap, db)
        db.assert_replays(rowtap("tail", db.server.binlogs, "--include", db.name).changes)


def test_statement_format_is_refused_with_the_fix(mariadb, rowtap):
    with mariadb.globals(binlog_format="STATEMENT"):
        assert "SET GLOBAL binlog_format = 'ROW'" in rowtap("tail", mariadb.url, status=1).err


@pytest.mark.parametrize("held, lacking", [("SELECT, REPLICATION CLIENT", "REPLICATION SLAVE"),
                                           ("SELECT, REPLICATION SLAVE", "REPLICATION CLIENT")])
@pytest.mark.servers("mysql", "mariadb")
def test_a_missing_privilege_prints_a_grant_that_works(server, rowtap, held, lacking):
    url = server.add_user("short", "of-rights", held)
    error = rowtap("tail", url, "--until", "now", status=1).err
    assert f"lacks the {lacking} privilege" in error
    server.sql("SET sql_log_bin = 0;" + error[error.index("GRANT "):].split(";")[0])
    rowtap("tail", url, "--until", "now")


@pytest.mark.servers("mysql", "mariadb")
@pytest.mark.tsan
def test_a_backlog_is_read_ahead_across_files_large_events_and_a_cut(db, rowtap, proxy):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, note MEDIUMTEXT)")
    fill(db, 0, 3000)
    fill(db, 3000, 3, size=600_000)
    db.server.rotate()
    fill(db, 4000, 3000)
    link = proxy(db.server.port)
    process = follow(rowtap, db, url=link.route(db.url))
    process.wait_for_changes(1)
    link.cut()
    process.wait_for_changes(6004)
    db.sql("INSERT INTO t VALUES (9000, 'live')")
    assert_catches_up(process, rowtap, db)
    assert "reconnected" in process.err
    from_files = rowtap("tail", *db.server.binlog_files()[-2:], "--from", db.start,
                        "--include", db.name).changes
    assert identities(process.changes) == identities(from_files)
