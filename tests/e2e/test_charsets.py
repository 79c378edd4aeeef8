"""Every character of every character set, and every collation, against the server's conversion."""

import pytest

HIGH = range(0x81, 0xFF)
EUC = range(0xA1, 0xFF)
DIGITS = range(0x30, 0x3A)
BYTES = [bytes([byte]) for byte in range(256)]
PAIRS = [bytes([first, second]) for first in HIGH for second in range(0x40, 0xFF)]
TRIPLES = [bytes([0x8F, first, second]) for first in EUC for second in EUC]
# All of GB18030's Basic Multilingual Plane, and both ends of the planes above it.
QUADS = [bytes([first, second, third, fourth]) for first in (*range(0x81, 0x86), 0x90, 0xE3)
         for second in DIGITS for third in HIGH for fourth in DIGITS]
UNICODE = "".join(chr(code) for code in (*range(0xD800), *range(0xE000, 0x10100),
                                         *range(0x10100, 0x110000, 255), 0x10FFFF))
UNICODE_SETS = ("utf8", "utf8mb3", "utf8mb4", "ucs2", "utf16", "utf16le", "utf32")


def assert_same_text(db, changes):
    got = {change["key"]["name"]: change["after"][change["key"]["name"]]
           for change in changes if change["op"] == "insert"}
    for row in db.rows("t"):
        name, expected = row["name"], row[row["name"]]
        assert len(expected) >= 128, name
        wrong = [(place, *pair) for place, pair in enumerate(zip(got[name], expected))
                 if pair[0] != pair[1]]
        assert (name, wrong[:5], len(got[name])) == (name, [], len(expected))


@pytest.mark.servers("mysql", "mariadb", "mysql-5.7")
def test_every_character(db, rowtap):
    sets = {name: size for name, _, _, size in db.sql("SHOW CHARACTER SET") if name != "binary"}
    columns = ", ".join(f"{name} MEDIUMTEXT CHARACTER SET {name}" for name in sets)
    db.sql(f"CREATE TABLE t (name VARCHAR(9) PRIMARY KEY, {columns}) ENGINE=MyISAM")
    db.sql("SET sql_mode='', group_concat_max_len=1000000, sql_log_bin=0;"
           "CREATE TEMPORARY TABLE raw (b VARBINARY(4)) ENGINE=MEMORY")
    db.many("INSERT INTO raw VALUES (%s)", [(raw,) for raw in BYTES + PAIRS + TRIPLES + QUADS])
    for name, size in sets.items():
        if name in UNICODE_SETS:
            db.sql(f"SET sql_log_bin=1; INSERT INTO t (name, {name}) VALUES (%s, %s)",
                   name, UNICODE)
            continue
        # Storing a sequence is what tells whether the set has it.
        db.sql(f"""SET sql_log_bin=0;
            CREATE TEMPORARY TABLE tried (b VARBINARY(4), c VARCHAR(4) CHARSET {name})
                ENGINE=MEMORY;
            INSERT INTO tried SELECT b, b FROM raw WHERE LENGTH(b) <= {size};
            SELECT GROUP_CONCAT(b SEPARATOR '') INTO @valid FROM tried
                WHERE HEX(c) = HEX(b) AND CHAR_LENGTH(c) = 1;
            DROP TEMPORARY TABLE tried;
            SET sql_log_bin=1; INSERT INTO t (name, {name}) VALUES ('{name}', @valid)""")
    assert_same_text(db, rowtap.tail(db))


@pytest.mark.servers("mysql", "mysql-9", "mariadb-full")
def test_every_collation_id(db, rowtap):
    """The file has no CREATE, so the ids in its table map are all there is to go by."""
    table, name = ("COLLATION_CHARACTER_SET_APPLICABILITY", "FULL_COLLATION_NAME") \
        if db.server.is_mariadb else ("COLLATIONS", "COLLATION_NAME")
    collations = [row[0] for row in db.sql(f"SELECT {name} FROM information_schema.{table}")]
    assert len(collations) > 250
    columns = ", ".join(f"c{number} TINYTEXT COLLATE `{collation}`"
                        for number, collation in enumerate(collations))
    db.sql(f"CREATE TABLE t ({columns}) ENGINE=MyISAM")
    file = db.server.rotate()
    db.sql("SET sql_mode=''; INSERT INTO t VALUES (" +
           ", ".join(["'aÄéčžяїΩשعกաა€雪한①🦊'"] * len(collations)) + ")")
    change, = rowtap("tail", file).changes
    assert dict(zip(collations, change["after"].values())) == \
        dict(zip(collations, db.rows("t")[0].values()))


@pytest.mark.servers("mariadb")
def test_stored_surrogates_do_not_spoil_the_output(db, rowtap):
    db.sql("CREATE TABLE t (a VARCHAR(9) CHARSET ucs2, b VARCHAR(9) CHARSET utf8mb4);"
           "INSERT INTO t VALUES (_ucs2 x'0061D8000062', x'61EDA08062')")
    assert rowtap.tail(db)[-1]["after"] == {"a": "a\ufffdb", "b": "a\ufffd\ufffd\ufffdb"}
    start = db.position()
    db.sql("DELETE FROM t")
    db.script(rowtap("undo", db.url, "--include", db.name, "--from", start).raw)
    assert db.sql("SELECT HEX(a), HEX(b) FROM t") == [("0061D8000062", "61EDA08062")]
