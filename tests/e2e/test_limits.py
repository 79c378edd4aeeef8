"""Input past the limits of docs/guarantees.md is refused in words, with little memory and time.
No server writes such a log, so these are made here."""

import re
import resource
import struct
import subprocess
import zlib

import pytest

pytestmark = pytest.mark.measures_memory

MB, GB = 1 << 20, 1 << 30
QUERY, FORMAT, XID, TABLE_MAP, WRITE_ROWS, PREVIOUS_GTIDS, PAYLOAD = 2, 15, 16, 19, 30, 35, 40
COMPRESSED_QUERY = 165
INT, JSON, COMPRESSED_BLOB = (3, b""), (245, b"\4"), (140, b"\4")
UUID = "3e11fa47-71ca-11e1-9e33-c80aa9429562"


def packed(number):
    return bytes([number]) if number < 251 else b"\xfe" + struct.pack("<Q", number)


def sized(data):
    return struct.pack("<I", len(data)) + data


def event(kind, body, claimed_size=0):
    return struct.pack("<IBIIIH", 1, kind, 1, claimed_size or 19 + len(body), 0, 0) + body


def query(sql, kind=QUERY):
    return event(kind, struct.pack("<IIBHH", 1, 0, 1, 0, 0) + b"d\0" + sql)


def insert(columns, values, table=b"t", count=0):
    meta = b"".join(meta for _, meta in columns)
    bits = (len(columns) + 7) // 8
    table_map = (bytes(8) + b"\1d\0" + packed(len(table)) + table + b"\0"
                 + packed(count or len(columns)) + bytes(kind for kind, _ in columns)
                 + packed(len(meta)) + meta + bytes(bits))
    rows = bytes(8) + b"\2\0" + packed(len(columns)) + b"\xff" * bits + bytes(bits) + values
    return (query(b"BEGIN") + event(TABLE_MAP, table_map) + event(WRITE_ROWS, rows)
            + event(XID, bytes(8)))


def payload(claimed_size, head, zero_bytes):
    """Each block of four bytes unpacks to 128 kB of zeros."""
    frame = subprocess.check_output(["zstd", "-c"], input=head)
    frame += b"\x28\xb5\x2f\xfd\0\x58" + b"\2\0\x10\0" * (zero_bytes >> 17)
    size = packed(claimed_size)
    return query(b"BEGIN") + event(PAYLOAD, b"\3" + packed(len(size)) + size + b"\0" + frame)


def deflated(claimed_size, filler=0):
    return b"\x84" + struct.pack(">I", claimed_size) + zlib.compress(b"x") + bytes(filler)


def nested_arrays(depth, members=1):
    """All the members of an array are the same bytes."""
    document = struct.pack("<HH", 0, 4)
    for _ in range(depth - 1):
        head = 4 + 3 * members
        document = (struct.pack("<HH", members, head + len(document))
                    + struct.pack("<BH", 2, head) * members + document)
    return sized(b"\2" + document)


def gtid_list(ranges):
    return event(PREVIOUS_GTIDS, struct.pack("<Q16xQ", 1, len(ranges))
                 + b"".join(struct.pack("<QQ", first, first + 1) for first in ranges))


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (128 * MB,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))
    resource.setrlimit(resource.RLIMIT_FSIZE, (32 * MB,) * 2)


@pytest.fixture
def tail(rowtap, tmp_path):
    def run(events, *arguments, status=0):
        head = event(FORMAT, struct.pack("<H50sIB45x", 4, b"8.4.2", 0, 19))
        (tmp_path / "binlog.000001").write_bytes(b"\xfebin" + head + events)
        return rowtap.start("tail", "binlog.000001", *arguments, preexec_fn=cap).wait(status)

    return run


def test_sizes_that_a_log_claims(tail):
    for events, words in [
        (event(QUERY, b"", 1040 * MB + 1), "over the limit of 1040 MB"),
        (event(QUERY, b"", 1040 * MB), "the file is cut"),
        (query(b"BEGIN") + query(deflated(2 * GB, 3 * MB), COMPRESSED_QUERY), "limit of 1040 MB"),
        (query(b"BEGIN") + query(deflated(GB), COMPRESSED_QUERY), "damaged compressed event"),
        (payload(65 * GB, event(WRITE_ROWS, b"", GB), 65 * GB), "over the limit of 64 GB"),
        (payload(3 * GB, event(WRITE_ROWS, b"", 2 * GB), 3 * GB), "over the limit of 1040 MB"),
        (payload(GB // 2, event(WRITE_ROWS, b"", GB), GB), "damaged compressed transaction"),
        (payload(GB, event(WRITE_ROWS, b"", GB), MB), "damaged compressed transaction"),
        (insert([COMPRESSED_BLOB], sized(deflated(GB))), "column @1 of d.t has a value"),
        (insert([COMPRESSED_BLOB], sized(deflated(2 * GB, 3 * MB))), "over the limit of 1 GB"),
        (insert([COMPRESSED_BLOB] * 5, sized(deflated(GB, 2 * MB)) * 5), "over the limit of 4 GB"),
        (insert([INT], bytes(4), count=1 << 40), "table map event is damaged"),
        (insert([INT] * 4225, bytes(4 * 4225)), "damaged rows event"),
    ]:
        result = tail(events, status=1)
        assert words in result.err and not result.raw
    assert len(tail(insert([INT] * 4224, bytes(4 * 4224))).changes[0]["after"]) == 4224


def test_documents(tail):
    assert "[" * 256 + "]" * 256 in tail(insert([JSON], nested_arrays(256))).out
    for document, words in [(nested_arrays(257), "a document over the limit of 256 levels"),
                            (nested_arrays(9000), "a document over the limit of 256 levels"),
                            (nested_arrays(100, members=2), "a value that its type cannot hold")]:
        row = insert([INT, JSON], bytes(4) + document)
        assert f"column @2 of d.t has {words}" in tail(row, status=1).err


def test_a_sound_event_that_memory_cannot_hold(tail):
    result = tail(payload(GB // 2, event(WRITE_ROWS, b"", GB // 2), GB // 2), status=1)
    assert re.fullmatch("rowtap: out of memory\n  fix: .*\n", result.err) and not result.raw


def test_gtid_sets(tail):
    ranges = range(1, 1_000_000, 2)
    assert not tail(gtid_list(ranges), "--until", f"gtid:{UUID}:2").raw
    assert "damaged GTID list" in tail(gtid_list(ranges[::-1]), "--until", f"gtid:{UUID}:2",
                                       status=1).err
    letters = "abcdefghijklmnopqrstuvwxyz_0123456789"
    tags = [f":{a}{b}{c}:1" for a in letters[:27] for b in letters for c in letters][:20001]
    assert "over the limit of 20000" in tail(b"", "--from", f"gtid:{UUID}{''.join(tags)}",
                                             status=2).err


def test_rules(tail):
    row = insert([INT], bytes(4), table=b"a" * 64)
    assert tail(row, "--where", "(" * 99 + "1 = 1" + ")" * 99).changes
    for option, text, status, words in [
        ("--where", "(" * 100_000, 2, "nested more than 100 deep"),
        ("--where", "not " * 30_000, 2, "nested more than 100 deep"),
        ("--where", " or ".join(f"c{n} = 1" for n in range(1001)), 2, "more than 1000 columns"),
        ("--include", "a" * 16385, 2, "longer than 16384 bytes"),
        ("--include", "/" + "(" * 5000 + ")" * 5000 + "/", 2, "too deeply nested"),
        ("--include", "/((a{1000}){1000}){1000}/", 2, "too large"),
        ("--include", r"/d\.(a|aa)+\d/", 1, "takes too long to match"),
        ("--exclude", "d." + "*a" * 30 + "[0-9]", 1, "takes too long to match"),
    ]:
        result = tail(row, option, text, status=status)
        assert words in result.err and not result.raw


def test_files_that_users_give(tail, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(257 * MB)
    for option, file, limit in [("--schema", "huge", 256 * MB), ("--defaults-file", "huge", MB),
                                ("--defaults-file", "/dev/zero", MB)]:
        result = tail(b"", option, file, status=None)
        assert result.status in (1, 2) and f"{file} is over the limit of {limit} " in result.err


def test_time_grows_no_faster_than_a_statement(tail, tmp_path):
    (tmp_path / "schema.sql").write_text("USE d;" * 500_000 + "CREATE TABLE t (id INT)")
    assert tail(insert([INT], bytes(4)), "--schema", "schema.sql").changes[0]["after"] == {"id": 0}
    for sql in (b"CREATE TABLE t (a INT DEFAULT " + b"(" * MB, b"DO ';" + b"/" * MB + b"'",
                b"DELETE FROM " + b"(" * MB, b"ALTER TABLE t " + b"ADD a INT, " * 100_000):
        assert sql in tail(query(sql), "--format", "sql").raw
