"""Binlog files, folders and pipes as the source, whole and damaged."""

import random
import shutil
import struct
import subprocess
import zlib

import pytest


@pytest.fixture
def logs(db, tmp_path):
    """Copies of two closed files, with a CREATE and then 20 and 5 transactions of three rows."""
    first = db.server.rotate()
    db.sql("CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, note VARCHAR(50)) CHARSET utf8mb4")
    for number in range(25):
        if number == 20:
            second = db.server.rotate()
        db.sql("BEGIN; INSERT INTO t VALUES (%s, 'é'), (%s, 'b'); UPDATE t SET note = 'c' "
               "WHERE id = %s; COMMIT", 4_000_000_000 + number, number, number)
    db.server.rotate()
    (tmp_path / "logs").mkdir()
    return [shutil.copy(path, tmp_path / "logs" / path.name) for path in (first, second)]


def offset_of(change):
    return int(change["position"].split(":")[1])


def events_of(data):
    offset = 4
    while offset < len(data):
        kind, _, size = struct.unpack_from("<BII", data, offset + 4)
        yield offset, kind, size
        offset += size


def edit_event(data, offset, size, at, value):
    """Changes one byte of an event, and mends its checksum."""
    data[offset + at] = value
    struct.pack_into("<I", data, offset + size - 4, zlib.crc32(data[offset:offset + size - 4]))


@pytest.mark.servers("mysql", "mariadb")
def test_files_a_folder_and_a_pipe_give_what_the_server_does(db, logs, rowtap):
    expected = rowtap.tail(db)
    db.assert_replays(expected)
    index = logs[0].with_name("binlog.index")
    index.write_text("./binlog.000001\n")
    assert rowtap("tail", logs[1], index, logs[0]).changes == expected
    assert rowtap("tail", logs[0].parent).changes == expected
    for stdin in (logs[0], logs[0].read_bytes() + logs[1].read_bytes()):
        piped = rowtap("tail", "-", stdin=stdin).changes
        wanted = [{**change, "position": change["position"].replace(logs[0].name, "stdin")}
                  for change in expected if isinstance(stdin, bytes)
                  or change["position"].startswith(logs[0].name)]
        assert piped == wanted


@pytest.mark.servers("mysql", "mariadb")
def test_the_file_that_the_server_is_writing_is_fine(db, rowtap):
    live = db.server.rotate()
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1), (2)")
    result = rowtap("tail", live)
    db.assert_replays(result.changes)
    assert result.err == ""


def test_the_console_reads_a_pipe(db, logs, rowtap):
    rowtap.terminal("sh", "-c", f"cat {logs[0]} | {rowtap.program} -").wait_for(f"{db.name}.t")


def test_a_pipe_gives_each_transaction_as_it_arrives(logs, rowtap):
    data = logs[0].read_bytes()
    expected = rowtap("tail", logs[0]).changes
    process = rowtap.start("tail", "-", stdin=subprocess.PIPE)
    process.popen.stdin.write(data[:offset_of(expected[7])])
    process.popen.stdin.flush()
    assert len(process.wait_for_changes(7)) == 7
    assert len(process.stop().changes) == 7


@pytest.mark.servers("mysql", "mariadb")
def test_a_cut_or_damaged_file_gives_the_transactions_before_the_damage(logs, rowtap):
    path = logs[0]
    data = path.read_bytes()
    expected = rowtap("tail", path).changes
    starts = sorted({offset_of(change) for change in expected})
    chance = random.Random(7)
    for start, end in chance.sample(list(zip(starts[1:], starts[2:])), 6):
        before = [change for change in expected if offset_of(change) < start]
        inner = [offset for offset, _, _ in events_of(data) if start < offset < end]
        at = chance.randrange(start + 1, end)
        flipped = data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1:]
        for broken, cause in [(data[:at], "is cut"), (data[:chance.choice(inner)], "is cut"),
                              (flipped, "damaged|is cut")]:
            path.write_bytes(broken)
            result = rowtap("tail", path, status=1)
            assert result.changes == before
            assert any(word in result.err for word in cause.split("|"))
            assert any(f"{path.name}:{offset}" in result.err for offset in [start, *inner])


@pytest.mark.servers("mysql", "mariadb")
def test_the_next_file_shows_a_cut_between_two_transactions(logs, rowtap):
    expected = rowtap("tail", logs[0]).changes
    end = offset_of(expected[-1])
    logs[0].write_bytes(logs[0].read_bytes()[:end])
    result = rowtap("tail", *logs, status=1)
    assert result.changes == expected[:-3]
    assert f"{logs[0].name}:{end}: the file is cut" in result.err


def test_top_counts_what_came_before_a_cut(logs, rowtap):
    last = rowtap("tail", logs[0]).changes[-1]
    before = rowtap("top", logs[0], "--until", last["position"], "--format", "json").json
    logs[0].write_bytes(logs[0].read_bytes()[:offset_of(last) + 100])
    result = rowtap("top", logs[0], "--format", "json", status=1)
    assert "is cut" in result.err and result.json["rows"] == before["rows"] == 57


def test_damage_names_the_file_to_go_on_from(logs, rowtap):
    data = bytearray(logs[0].read_bytes())
    data[-1] ^= 0x10
    logs[0].write_bytes(data)
    assert f"the next file is {logs[1].name}" in rowtap("tail", *logs, status=1).err
    assert rowtap("tail", *logs, "--from", logs[1].name).changes


def test_an_unknown_event_stops_the_stream_unless_it_is_ignorable(logs, rowtap):
    data = bytearray(logs[0].read_bytes())
    expected = rowtap("tail", logs[0]).changes
    offset, _, size = [event for event in events_of(data) if event[1] == 31][-1]
    edit_event(data, offset, size, 4, 99)
    logs[0].write_bytes(data)
    result = rowtap("tail", logs[0], status=1)
    assert result.changes == expected[:-3]
    assert f"{logs[0].name}:{offset}: unknown" in result.err and "type 99" in result.err
    edit_event(data, offset, size, 17, 0x80)
    logs[0].write_bytes(data)
    assert rowtap("tail", logs[0]).changes == expected[:-1]


def test_an_unknown_column_type_stops_the_stream(logs, rowtap):
    data = bytearray(logs[0].read_bytes())
    offset, _, size = [event for event in events_of(data) if event[1] == 19][-2]
    edit_event(data, offset, size, data.index(b"\1t\0\2", offset) + 4 - offset, 77)
    logs[0].write_bytes(data)
    result = rowtap("tail", logs[0], status=1)
    assert len(result.changes) == 1 + 19 * 3
    assert "77" in result.err and f"{logs[0].name}:{offset + size}" in result.err


def test_what_is_not_a_binlog_is_named(logs, tmp_path, rowtap):
    path = tmp_path / "binlog.000001"
    for contents, cause in [(b"", "is empty"), (b"# at 4\n" * 9, "not a binlog"),
                            (b"\xfdbin" + bytes(600), "encrypted")]:
        path.write_bytes(contents)
        assert cause in rowtap("tail", path, status=1).err
    assert "No such file" in rowtap("tail", tmp_path / "absent.000001", status=1).err
    logs[1].rename(logs[1].with_suffix(".999999"))
    assert "are missing" in rowtap("tail", logs[0].parent).err


def test_a_log_with_only_the_servers_own_rows_says_so(db, rowtap):
    file = db.server.rotate()
    db.sql("INSERT INTO sys.sys_config (variable) VALUES (%s)", db.name)
    db.sql("DELETE FROM sys.sys_config WHERE variable = %s", db.name)
    result = rowtap("tail", file)
    assert result.out == "" and "--include sys" in result.err
    named = rowtap("tail", file, "--include", "sys")
    assert len(named.changes) == 2 and "own databases" not in named.err


def test_offsets_go_past_four_gigabytes(logs, rowtap):
    data = logs[0].read_bytes()
    expected = rowtap("tail", logs[0], "--op", "insert").changes
    start = offset_of(expected[0])
    far = (1 << 32) + start
    with logs[0].open("r+b") as file:
        file.seek(far)
        file.write(data[start:])
    changes = rowtap("tail", logs[0], "--op", "insert", "--from", f"{logs[0].name}:{far}").changes
    assert [offset_of(change) - (1 << 32) for change in changes] == list(map(offset_of, expected))
