"""Applying what `tail` prints gives the rows that SELECT returns, for every type and server."""

import json
import os
import random

import pytest

from support.random_tables import Generator, fill_random_tables, text_literal

MAIN_SERVERS = ("mysql", "mysql-full", "mariadb", "mariadb-full")
OTHER_SERVERS = ("mysql-5.7", "mysql-8.0", "mysql-9")
SEED = int(os.environ.get("ROWTAP_SEED", 1))


def row_changes(changes):
    return [change for change in changes if "sql" not in change]


@pytest.mark.servers(*MAIN_SERVERS)
@pytest.mark.cases("awkward-names", "binary-padding", "compressed-transactions", "float-roundtrip",
                   "integer-signs", "json-opaque", "mariadb-compression", "mariadb-hidden-columns",
                   "mariadb-uuid-inet", "mysql-hidden-columns", "no-primary-key", "xa-rollback",
                   "zero-dates")
@pytest.mark.asan
def test_case_replays(case, db, rowtap):
    case.run(db)
    db.assert_replays(rowtap.tail(db))


@pytest.mark.servers("mariadb")
@pytest.mark.cases("binary-padding", "integer-signs", "mariadb-compression", "mariadb-uuid-inet",
                   "mariadb-hidden-columns", "zero-dates")
def test_case_replays_with_minimal_metadata(case, db, rowtap):
    with db.server.globals(binlog_row_metadata="MINIMAL"):
        case.run(db)
    db.assert_replays(rowtap.tail(db))


@pytest.mark.servers(*OTHER_SERVERS)
@pytest.mark.cases("binary-padding", "float-roundtrip", "integer-signs", "json-opaque",
                   "no-primary-key", "zero-dates")
def test_case_replays_on_other_versions(case, db, rowtap):
    case.run(db)
    db.assert_replays(rowtap.tail(db))


@pytest.mark.servers("mysql", "mariadb")
@pytest.mark.cases("binary-padding", "integer-signs")
def test_case_replays_with_oracles_client_library(case, db, rowtap_oracle):
    case.run(db)
    db.assert_replays(rowtap_oracle.tail(db))


@pytest.mark.cases("oversized-changes")
def test_rows_larger_than_a_packet(case, db, rowtap):
    with case.loaded(db):
        db.assert_replays(rowtap.tail(db, "--exclude", f"{db.name}.swarm"), "slab", "digit")


@pytest.mark.servers(*MAIN_SERVERS)
@pytest.mark.cases("partial-row-images")
def test_columns_that_were_not_logged_are_left_out(case, db, rowtap):
    case.run(db)
    changes = row_changes(rowtap.tail(db))
    edit, move, delete, insert, no_blob = changes[5:10]
    assert (edit["key"], edit["before"]) == ({"id": 1}, {"id": 1})
    assert edit["after"] == {"c8": None, "state": "edited"}
    assert (move["key"], move["before"], move["after"]) == ({"id": 20}, {"id": 2}, {"id": 20})
    assert delete["before"] == {"id": 4} and "after" not in delete
    assert insert["after"]["c2"] == 66 and "body" not in insert["after"]
    assert no_blob["after"]["c1"] == -1 and "body" not in no_blob["after"]
    # The defaults of the inserted row are in no image.
    db.sql("DELETE FROM sparse WHERE id = 6")
    db.assert_replays(rowtap.tail(db))


@pytest.mark.servers(*MAIN_SERVERS, *OTHER_SERVERS, "mysql-gtid")
def test_random_tables_replay(db, rowtap):
    fill_random_tables(db, SEED, 24)
    db.assert_replays(rowtap.tail(db))


@pytest.mark.servers("mysql", "mariadb")
def test_myisam_packs_its_rows_alike(db, rowtap):
    generator = Generator(db.server, SEED)
    generator.fill(db, "t", [family() for family in generator.families * 3], 0, engine="MyISAM")
    db.assert_replays(rowtap.tail(db))


@pytest.mark.servers("mysql", "mariadb", "mariadb-full", "mysql-5.7")
def test_a_table_from_before_the_start_is_known_from_the_catalog(db, rowtap):
    generator = Generator(db.server, SEED)
    generator.fill(db, "origin", [family() for family in generator.families * 2], key_size=2)
    db.sql("SET sql_log_bin=0; CREATE TABLE t LIKE origin; SET sql_log_bin=1")
    start = db.position()
    db.sql("INSERT INTO t SELECT * FROM origin")
    db.assert_replays(rowtap.tail(db, start=start), "t")


@pytest.mark.servers("mysql", "mariadb")
def test_labels_that_the_catalog_cannot_spell(db, rowtap):
    db.sql("SET sql_log_bin=0; CREATE TABLE t (e ENUM('🦊', 'x')) CHARSET utf8mb4;"
           "SET sql_log_bin=1; INSERT INTO t VALUES ('🦊')")
    assert rowtap.tail(db)[-1]["after"] == {"e": "🦊"}


@pytest.mark.servers("mysql", "mariadb")
def test_a_row_with_no_logged_column_is_still_a_change(db, rowtap):
    db.sql("CREATE TABLE t (a INT DEFAULT 5); SET binlog_row_image='MINIMAL';"
           "INSERT INTO t VALUES ()")
    assert [change["op"] for change in rowtap.tail(db)] == ["ddl", "insert"]


@pytest.mark.servers("mysql-8.0", "mysql-9")
def test_random_tables_replay_from_full_metadata_alone(db, rowtap):
    """A file that starts after the CREATE gives nothing but its table maps."""
    generator = Generator(db.server, SEED)
    generator.fill(db, "origin", [family() for family in generator.families * 2], key_size=2)
    db.sql("CREATE TABLE t LIKE origin")
    with db.server.globals(binlog_row_metadata="FULL"):
        file = db.server.rotate()
        db.sql("INSERT INTO t SELECT * FROM origin")
    changes = rowtap("tail", file).changes
    db.assert_replays(changes, "t")
    assert len(changes[0]["key"]) == 2


@pytest.mark.servers("mariadb", "mariadb-full")
def test_older_time_formats(db, rowtap):
    generator = Generator(db.server, SEED)
    families = (generator.time, generator.datetime, generator.timestamp)
    with db.server.globals(mysql56_temporal_format=0):
        generator.fill(db, "t", [family(scale) for family in families for scale in range(7)],
                       key_size=0, rows=60)
    assert "mariadb-5.3" in db.sql("SHOW CREATE TABLE t")[0][1]
    db.assert_replays(rowtap.tail(db))


@pytest.mark.servers("mariadb")
def test_older_time_format_of_unknown_size_is_refused(db, rowtap):
    with db.server.globals(mysql56_temporal_format=0):
        db.sql("CREATE TABLE t (at DATETIME(3))")
    file = db.server.rotate()
    db.sql("INSERT INTO t VALUES (NOW(3))")
    result = rowtap("tail", file, status=1)
    assert result.out == "" and "older time format" in result.err and "--schema" in result.err


@pytest.mark.servers("mysql", "mysql-full", "mariadb", "mariadb-full")
def test_odd_labels(db, rowtap):
    db.sql("""SET sql_mode='';
        CREATE TABLE t (e ENUM('', 'a,b', '2', '1', 'it''s', 'q"\\\\', '雪', 'line\\nend'),
                        s SET('', 'x', 'y z', '0'), twice ENUM('a', 'A', 'b'));
        INSERT INTO t VALUES (0, 0, 0), (1, 1, 1), (2, 3, 2), (3, 15, 3), (4, 8, 1), (5, 6, 1),
                             (6, 2, 1), (7, 5, 1), (8, 9, 1)""")
    db.assert_replays(rowtap.tail(db))


def printed_documents(result):
    """The text of column j in each after image, which must be the last column."""
    return [line.partition('"after":')[2].partition('"j":')[2][:-2]
            for line in result.out.split("\n") if '"after":' in line]


@pytest.mark.servers("mysql", "mysql-8.0", "mysql-9")
def test_documents_are_printed_as_select_prints_them(db, rowtap):
    generator = Generator(db.server, SEED)
    documents = [f"CAST({generator.document().literal()} AS JSON)" for _ in range(200)]
    documents += [f"JSON_ARRAY({digits}e{exponent})" for exponent in range(-20, 21)
                  for digits in ("1", "-1.25", "1.2345678901234567")]
    documents += [f"JSON_ARRAY(CAST(REPEAT('z', {size}) AS BINARY))" for size in (56, 57, 58, 114)]
    db.sql("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, j JSON)")
    db.sql("INSERT INTO t (j) VALUES " + ", ".join(f"({document})" for document in documents))
    expected = [text.replace("\n", "\\n") for text, in db.sql("SELECT j FROM t ORDER BY id")]
    assert printed_documents(rowtap.over("tail", db)) == expected


def paths_in(document, path="$"):
    yield path, document
    if isinstance(document, dict):
        for key, item in document.items():
            yield from paths_in(item, f"{path}.{json.dumps(key)}")
    elif isinstance(document, list):
        for index, item in enumerate(document):
            yield from paths_in(item, f"{path}[{index}]")
            yield f"{path}[last-{len(document) - index - 1}]", item


def random_edit(chance, document, column):
    paths = [found for found in paths_in(document) if "pad" not in found[0]][1:]
    path, item = chance.choice(paths) if paths else ("$.a", None)
    if chance.random() < 0.2 and len(paths) > 12:
        return f"JSON_REMOVE({column}, {text_literal(path)})"
    keys = ("a", "b", "zz", "é", "", 'q"', "\\", "\n", "\x01", "a b", "[0]", "last", "$")
    if isinstance(item, dict):
        path += "." + json.dumps(chance.choice(keys))
    elif isinstance(item, list):
        path += f"[{chance.choice((0, 99, 'last', 'last-99'))}]"
    elif chance.random() < 0.1:
        path += f"[{chance.randrange(2)}]"
    value = chance.choice(("1", "TRUE", "'x]\", }'", "1.50", "NULL", "JSON_ARRAY()",
                           "JSON_OBJECT()", "JSON_ARRAY(1, JSON_OBJECT('b', 2))"))
    return f"JSON_SET({column}, {text_literal(path)}, {value})"


@pytest.mark.servers("mysql", "mysql-8.0", "mysql-9")
def test_partial_updates_give_the_whole_document(db, rowtap):
    chance = random.Random(SEED)
    start = {"pad": "p" * 2000, "a": [1, [2, {}], {"b": []}], "zz": {'q"': "s", "\n": {"é": 0}}}
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, other JSON, j JSON)")
    db.sql("INSERT INTO t VALUES (1, '[1]', %s)", json.dumps(start))
    db.sql("SET binlog_row_value_options='PARTIAL_JSON'")
    expected = [db.value("SELECT j FROM t")]
    for _ in range(300):
        document = json.loads(expected[-1])
        edit = random_edit(chance, document, "j")
        if chance.random() < 0.5:
            edit = random_edit(chance, document, edit)
        db.sql(f"UPDATE t SET id = id + 1, j = {edit}")
        expected.append(db.value("SELECT j FROM t"))
    file, offset = db.start.split(":")
    kinds = [row[2] for row in db.sql(f"SHOW BINLOG EVENTS IN '{file}' FROM {offset}")]
    assert kinds.count("Update_rows_partial") > 100
    assert printed_documents(rowtap.over("tail", db)) == expected


def test_partial_update_without_its_document_shows_the_edits(db, rowtap):
    db.sql("""CREATE TABLE t (id INT PRIMARY KEY, other JSON, j JSON);
        INSERT INTO t VALUES (1, '[]', JSON_OBJECT('pad', REPEAT('p', 500), 'a', 1, 'b', 2));
        SET binlog_row_value_options='PARTIAL_JSON', binlog_row_image='MINIMAL';
        UPDATE t SET j = JSON_REMOVE(JSON_SET(j, '$.a', 5), '$.b')""")
    change = rowtap.tail(db)[-1]
    assert change["after"] == {}
    assert change["edits"] == {"j": [{"op": "replace", "path": "$.a", "value": 5},
                                     {"op": "remove", "path": "$.b"}]}


@pytest.mark.servers("mariadb")
def test_what_the_log_does_not_tell_is_not_guessed(db, rowtap):
    db.sql("CREATE TABLE t (a TINYINT UNSIGNED PRIMARY KEY, b INT, c VARCHAR(9), "
           "d VARCHAR(9) CHARSET latin1, e VARCHAR(9) CHARSET utf16, f ENUM('x', 'y'))")
    file = db.server.rotate()
    db.sql("INSERT INTO t VALUES (255, 7, 'w6k=', 'Ã©', 'a', 'y')")
    change, = rowtap("tail", file).changes
    assert change["key"] is None
    assert change["after"] == {"@1": {"signed": -1, "unsigned": 255}, "@2": 7, "@3": "w6k=",
                               "@4": {"base64": "w6k="}, "@5": {"base64": "AGE="}, "@6": 2}


def test_a_line_is_spelled_as_documented(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, total DECIMAL(6,2), f FLOAT, d DOUBLE)")
    db.sql("INSERT INTO t VALUES (4711, 19.9, 0.7, 1e23)")
    position = db.position()
    db.sql("UPDATE t SET total = 0; TRUNCATE t")
    result = rowtap.over("tail", db, start=position)
    update, truncate = result.changes
    assert result.lines[0] == (
        f'{{"op":"update","db":"{db.name}","table":"t","time":"{update["time"]}",'
        f'"position":"{position}","row":0,"gtid":null,"key":{{"id":4711}},'
        '"before":{"id":4711,"total":"19.90","f":0.7,"d":1e23},'
        '"after":{"id":4711,"total":"0.00","f":0.7,"d":1e23}}')
    assert list(truncate) == ["op", "db", "table", "time", "position", "row", "gtid", "sql"]
    assert (truncate["op"], truncate["sql"]) == ("truncate", "TRUNCATE t")
