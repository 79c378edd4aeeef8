"""Every form of POSITION, as --from and as --until, on servers and on their files."""

import os
from datetime import datetime, timedelta, timezone

import pytest

from support.waiting import wait_until

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, note TEXT)"


@pytest.fixture(params=["server", "files"])
def ids(request, db, rowtap):
    """The ids of the rows that tail gives for a range."""
    def read(start, until="now", **options):
        source = db.url if request.param == "server" else db.server.binlogs
        read.result = rowtap("tail", source, "--include", db.name, "--op", "insert",
                             f"--from={start}", f"--until={until}", **options)
        return [change["after"]["id"] for change in read.result.changes]

    db.server.rotate()
    db.sql(TABLE)
    return read


def insert(db, *numbers):
    """One transaction for each number. Returns the position before them."""
    position = db.position()
    for number in numbers:
        db.sql("INSERT INTO t VALUES (%s, 'x')", number)
    return position


def next_second(db):
    now = db.value("SELECT UNIX_TIMESTAMP()")
    wait_until(lambda: db.value("SELECT UNIX_TIMESTAMP()") > now, "the next second")
    return datetime.fromtimestamp(now + 1, timezone.utc)


@pytest.mark.servers("mysql", "mariadb")
def test_files_and_offsets(db, ids):
    first = insert(db, 1)
    second = insert(db, 2)
    file = db.server.rotate().name
    third = insert(db, 3, 4)
    assert ids("oldest") == ids(first) == [1, 2, 3, 4]
    assert ids(file) == ids(third) == [3, 4]
    assert ids(first, second) == [1]
    assert ids(first, file) == [1, 2]
    assert ids("now") == ids(second, second) == []


@pytest.mark.servers("mysql", "mariadb")
def test_an_offset_inside_a_transaction_starts_at_that_transaction(db, ids):
    insert(db, 1)
    start = insert(db, 2)
    end = int(insert(db, 3).split(":")[1])
    file, offset = start.split(":")
    events = [row[1] for row in db.sql(f"SHOW BINLOG EVENTS IN '{file}' FROM {offset}")]
    for inside in [int(offset) + 1, int(offset) + 30, end - 1] + [e for e in events[1:] if e < end]:
        assert ids(f"{file}:{inside}") == [2, 3]
        assert f"inside a transaction: starting where that starts, at {start}" in ids.result.err


def test_a_position_outside_the_log_names_what_there_is(db, ids):
    file, end = db.position().split(":")
    ids(f"{file}:{int(end) + 1}", status=1)
    assert f"past the end of that file, which is at {end}" in ids.result.err
    for start, until in [("binlog.999999", "now"), ("other.000001:4", "now"),
                         ("oldest", "other.000001")]:
        ids(start, until, status=1)
        assert f"the oldest file is {db.server.binlog_files()[0].name}" in ids.result.err


@pytest.mark.servers("mysql", "mariadb")
def test_times(db, ids):
    insert(db, 1)
    db.server.rotate()
    insert(db, 2)
    moment = next_second(db)
    position = insert(db, 3)
    db.server.rotate()
    insert(db, 4)
    india = moment.astimezone(timezone(timedelta(hours=5, minutes=30)))
    epoch = int(moment.timestamp())
    for text in [epoch, epoch * 1000, moment.isoformat(), f"{moment:%Y-%m-%dT%H:%M:%SZ}",
                 india.isoformat(), f"{india:%Y-%m-%d %H:%M:%S}", f"{india:%H:%M:%S}"]:
        assert ids(text, env={"TZ": "Asia/Kolkata"}) == [3, 4], text
        assert f"{india:%Y-%m-%d %H:%M:%S} +05:30: starting at {position}" in ids.result.err
    assert ids("-15m", moment.isoformat()) == [1, 2]
    assert ids("2001-01-01") == [1, 2, 3, 4]
    assert ids(next_second(db).isoformat()) == []


@pytest.mark.servers("mysql", "mariadb")
def test_a_time_before_a_purge_is_not_called_quiet(db, rowtap, tmp_path):
    db.sql(TABLE)
    insert(db, 1)
    db.server.forget_log()
    file = db.server.binlog_files()[-1]
    told = ["warning: the log does not reach back to", "starting at the end"]
    for command, source, *more in [("tail", db.url), ("top", db.url), ("undo", db.url),
                                   ("forward", db.url, "--to", f"file://{tmp_path}/out"),
                                   ("tail", file), ("tail", "-")]:
        error = rowtap(command, source, "--from", "-10m", "--until", "now", *more,
                       stdin=file.read_bytes()).err
        assert all(text in error for text in told) and "nothing was" not in error, error
    console = rowtap.console(db.url)
    console.wait_for("LIVE")
    console.command("seek -10m")
    console.wait_for("the log does not reach back to")
    assert "nothing was committed" in rowtap("tail", db.url, "--from", "-0s", "--until", "now").err
    assert "the files have no commit since" in rowtap("tail", file, "--from", "-0s").err


def test_a_time_is_that_of_the_commit(db, rowtap):
    db.sql(TABLE)
    with db.connect() as slow:
        slow.sql("SET timestamp = 1000000000; BEGIN; INSERT INTO t VALUES (1, 'began early')")
        insert(db, 2)
        moment = db.value("SELECT NOW(6)")
        slow.sql("COMMIT")
    changes = rowtap.tail(db, start=moment.isoformat())
    assert [change["after"]["id"] for change in changes] == [1]


def test_a_time_is_found_without_reading_every_file(private_server, new_db, rowtap, proxy):
    db = new_db(private_server("mysql-full"))
    db.sql(TABLE)
    for number in range(16):
        if number == 9:
            next_second(db)
            moment = next_second(db)
        db.many("INSERT INTO t VALUES (%s, %s)",
                [(number * 100 + n, os.urandom(4000).hex()) for n in range(100)])
        db.server.rotate()
    link = proxy(db.server.port)
    result = rowtap("tail", link.route(db.url), "--from", moment.isoformat(), "--until", "oldest")
    assert "starting at binlog.000010:" in result.err
    assert link.connections <= 8


@pytest.mark.servers("mysql-gtid", "mariadb")
def test_gtids(db, ids, rowtap):
    insert(db, 1)
    after_one = db.server.gtids()
    insert(db, 2)
    db.server.rotate()
    insert(db, 3)
    after_three = db.server.gtids()
    insert(db, 4)
    assert ids(f"gtid:{after_one}") == [2, 3, 4]
    assert ids(f"GTID: {after_three.upper()}\n") == [4]
    assert ids(f"gtid:{after_one}", f"gtid:{after_three}") == [2, 3]
    assert ids(f"gtid:{db.server.gtids()}") == []
    assert ids("gtid:" + rowtap.tail(db, "--op", "insert")[1]["gtid"]) == [3, 4]


@pytest.mark.servers("mysql-gtid", "mariadb")
def test_a_pasted_gtid_is_that_transaction(db, ids, rowtap):
    insert(db, 1, 2)
    db.server.rotate()
    insert(db, 3)
    if not db.server.is_mariadb:
        db.sql("SET gtid_next = 'AUTOMATIC:tag'")
    insert(db, 4)
    gtids = [change["gtid"] for change in rowtap.tail(db, "--op", "insert")]
    for number, gtid in enumerate(gtids, 1):
        assert ids(gtid) == [1, 2, 3, 4][number - 1:]
        assert f"starting with transaction {gtid}" in ids.result.err
        assert ids(gtid, gtid) == [number]
    assert ids(f"after:{gtids[1]}") == [3, 4]
    ids(gtids[2], gtids[1], status=2)
    assert "the range ends before it starts" in ids.result.err
    ids(gtids[2] + "000", status=1)
    assert "GTID" in ids.result.err
    ids(",".join(gtids), status=2)
    assert f"write 'gtid:{','.join(gtids)}'" in ids.result.err
    db.server.forget_log()
    ids(gtids[2], status=1)
    assert "from before the oldest file" in ids.result.err


def test_a_pasted_gtid_is_found_among_domains_and_writers(private_server, new_db, rowtap):
    db = new_db(private_server("mariadb"))
    db.sql(TABLE)
    for number, (domain, writer) in enumerate([(5, 1), (6, 1), (5, 2), (6, 1)]):
        db.sql("SET gtid_domain_id = %s, server_id = %s", domain, writer)
        insert(db, number)
    for start, expected in [("5-2-2", [2, 3]), ("after:6-1-1", [2, 3]), ("6-1-2", [3])]:
        assert [change["after"]["id"] for change in rowtap.tail(db, start=start)] == expected
    assert "the log has no transaction 5-1-2" in rowtap("tail", db.url, "--from=5-1-2",
                                                        status=1).err
    console = rowtap.console(db.url)
    console.wait_for("LIVE")
    console.command("seek 5-2-2")
    console.wait_for("starting with transaction 5-2-2")


@pytest.mark.servers("mysql", "mysql-gtid", "mariadb")
def test_gtids_that_the_server_lacks_are_refused(server, rowtap):
    foreign = "0-999-1" if server.is_mariadb else "11111111-1111-1111-1111-111111111111:1-5"
    assert "GTIDs" in rowtap("tail", server.url, "--from", f"gtid:{foreign}", status=1).err


@pytest.mark.cases("tagged-gtids")
@pytest.mark.servers("mysql-gtid")
def test_tagged_gtids_are_those_of_the_server(case, db, rowtap):
    before = db.server.gtids()
    db.script(case.sql)
    changes = rowtap.tail(db, start=f"gtid:{before}")
    db.assert_replays(changes)
    assert any(":night_shift:" in change["gtid"] for change in changes)
    for change in changes:
        assert db.value("SELECT GTID_SUBSET(%s, @@gtid_executed)", change["gtid"])
    middle = db.server.gtids()
    db.sql("INSERT INTO trail VALUES (6, 'last')")
    assert [c["after"]["id"] for c in rowtap.tail(db, start=f"gtid:{middle}")] == [6]


def test_a_range_that_ends_before_it_starts_is_told(db, rowtap, tmp_path):
    db.sql(TABLE)
    first, second = insert(db, 1), insert(db, 2)
    to = ["--to", f"file://{tmp_path}/out"]
    for command, *more in [("tail",), ("top",), ("undo",), ("forward", *to)]:
        for start, until in [("now", "-5m"), ("-1m", "-5m"), (second, first), ("now", first),
                             ("2099-01-01", "now")]:
            result = rowtap(command, db.url, *more, "--from", start, "--until", until, status=2)
            assert "the range ends before it starts" in result.err and not result.raw
    rowtap("tail", db.url, "--until", "-5m", status=2)
    rowtap("tail", db.server.binlogs, "--from", second, "--until", first, status=2)
    assert rowtap.console(db.url, "--until", "-5m").wait_exit() == 2
    # Which of a position and a time comes first depends on the log, so a script may meet either.
    for start, until in [(first, "-5m"), ("oldest", "-5m"), ("-0s", first)]:
        assert "the range is empty" in rowtap("tail", db.url, "--from", start, "--until", until).err
    # A forward that lags on purpose takes its place in one run, and is past its end in the next.
    assert "the range is empty" in rowtap("forward", db.url, *to, "--until", "-5m").err
    for until in ("-5m", first):
        assert "resuming" in rowtap("forward", db.url, *to, "--from", "now", "--until", until).err


def test_an_end_in_the_future_is_waited_for(db, rowtap):
    db.sql(TABLE)
    file, offset = db.position().split(":")
    process = rowtap.start("tail", db.url, "--include", db.name, "--from", db.start,
                           "--until", f"{file}:{int(offset) + 1}")
    process.wait_for_changes(1)
    insert(db, 1, 2)
    assert [change["op"] for change in process.wait().changes] == ["ddl", "insert"]
