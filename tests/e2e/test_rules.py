"""Selection and shaping, judged by the server's own WHERE where it has an opinion."""

import hashlib
import hmac
import random
import re
import stat

import pytest

ROWS = """
    CREATE TABLE t (id INT PRIMARY KEY, n BIGINT, u BIGINT UNSIGNED, d DECIMAL(40,10), f DOUBLE,
        s VARCHAR(20), e ENUM('new','paid'), at DATETIME(6), day DATE, span TIME(3),
        b VARBINARY(4));
    INSERT INTO t VALUES
        (1, -9223372036854775808, 18446744073709551615, 123456789012345678901234567890.0000000001,
            0.1, 'Paid', 'paid', '2027-01-02 10:00:00.000001', '2027-01-02', '-838:00:00', x'00ff'),
        (2, 9007199254740993, 18446744073709551614, 123456789012345678901234567890, 1e300,
            'пол_50%', 'new', '2027-01-02 10:00:00', '1000-01-01', '-00:00:00.001', 'ab'),
        (3, 9007199254740992, 0, -0.5, -2.5, '', 'new', '2027-01-02', '9999-12-31', '100:00', 'AB'),
        (4, 100, 100, 100, 100, 'it''s', 'paid', '1999-12-31 23:59:59', '2027-01-03', '0:00', ''),
        (5, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)"""

TESTS = [
    "n = 9007199254740993", "n < -9223372036854775807", "u > 18446744073709551614", "u > -1",
    "n = u", "n >= d", "d = 123456789012345678901234567890", "d > 123456789012345678901234567890",
    "d between -0.5 and 100", "d = '100.00'", "f = 0.1", "f > 1e299", "f <= d", "s = 'paid'",
    "binary s = 'paid'", "s = 'it''s'", "s like 'ПОЛ\\_%'", "s like '____'", "s not like '%\\%'",
    "s > 'j'", "s = ''", "e = 'paid'", "e = 1", "e in ('new', null)", "n not in (100, 5)",
    "n not in (100, null)", "u in (100, -1, 18446744073709551615, 7)", "d in (7, 100)",
    "at > '2027-01-02 10:00:00'", "at = '2027-01-02'", "at >= day",
    "at < '2027-01-02T10:00:00.000001'", "at like '2027-%'", "day <> '2027-1-2'",
    "span < '00:00:00'", "span > '99:59:59.999'", "span = '-0:00:00.001'", "b = 'ab'",
    "b = x'00ff'", "n is null", "s is not null", "n <=> u", "d not between 0 and 100",
]


def random_expression(chance, depth):
    if depth == 0:
        return chance.choice(TESTS)
    left, right = random_expression(chance, depth - 1), random_expression(chance, depth - 1)
    return chance.choice([f"{left} and {right}", f"{left} or {right}", f"not ({left} or {right})",
                          f"({left}) and not ({right})"])


def test_where_agrees_with_the_server(db, rowtap):
    db.sql(ROWS)
    chance = random.Random(7)
    for text in TESTS + [random_expression(chance, 2) for _ in range(12)]:
        result = rowtap.over("tail", db, "--op", "insert", "--where", text)
        expected = [row[0] for row in db.sql(f"SELECT id FROM t WHERE {text} ORDER BY id")]
        assert [change["key"]["id"] for change in result.changes] == expected, text
        assert "warning" not in result.err, text


def ops(changes):
    return [change["op"] for change in changes]


def test_where_sees_old_and_changed_values(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, status TEXT, n INT, at TIMESTAMP)")
    start = db.position()
    db.sql("""INSERT INTO t VALUES (1, 'new', 0, '2027-01-02 10:00:00');
        UPDATE t SET status = 'paid'; UPDATE t SET n = 1; DELETE FROM t""")

    def chosen(text):
        return ops(rowtap.tail(db, "--where", text, start=start))

    assert chosen("changed(status)") == ["update"]
    assert chosen("old.status = 'paid'") == ["update", "delete"]
    assert chosen("old.status is null") == ["insert"]
    assert chosen("n > old.n") == ["update"]
    assert chosen("status = 'new' and at = '2027-01-02T11:00:00+01:00'") == ["insert"]


def test_where_lets_through_what_the_log_cannot_decide_and_says_so(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT); INSERT INTO t VALUES (1, 1, 1)")
    start = db.position()
    db.sql("SET binlog_row_image = MINIMAL; UPDATE t SET b = 2; UPDATE t SET a = 3")
    result = rowtap.over("tail", db, "--where", "a = 1", start=start)
    assert [change["after"] for change in result.changes] == [{"b": 2}]
    assert result.err.count(f"{db.name}.t.a is not fully logged") == 1


@pytest.mark.servers("mysql", "mariadb")
def test_op_covers_truncate_and_text(db, rowtap):
    db.sql("""CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1); DELETE FROM t;
        TRUNCATE t; SET binlog_format = STATEMENT; INSERT INTO t VALUES (2)""")
    assert ops(rowtap.tail(db, "--op", "ddl")) == ["ddl", "truncate"]
    assert ops(rowtap.tail(db, "--op", "INSERT")) == ["insert", "statement"]
    assert ops(rowtap.tail(db, "--op", "delete", "--op", "truncate")) == ["delete", "truncate"]


def test_table_rules_follow_statements_too(db, rowtap):
    db.sql("""CREATE TABLE a (id INT); CREATE TABLE tmp (id INT); INSERT INTO a VALUES (1);
        INSERT INTO tmp VALUES (1); DROP TABLE a; RENAME TABLE tmp TO a""")
    changes = rowtap.tail(db, "--exclude", "*.TMP")
    assert [change.get("sql", "row").split()[0] for change in changes] == [
        "CREATE", "row", "DROP", "RENAME"]


def test_a_rule_that_matches_nothing_is_reported(db, rowtap):
    db.sql("CREATE TABLE orders (id INT, email TEXT); INSERT INTO orders VALUES (1, 'a')")
    rules = ["--exclude", f"{db.name}.ordres", "--mask", f"{db.name}.orders.{{emial}}",
             "--where", "di = 1"]
    file = db.server.binlogs / db.start.split(":")[0]
    from_file = [file, "--include", db.name, "--from", db.start, *rules]
    for result in [rowtap.over("tail", db, *rules), rowtap("tail", *from_file),
                   rowtap.over("forward", db, *rules, "--to", f"file://{rowtap.folder}/a"),
                   rowtap("forward", *from_file, "--to", f"file://{rowtap.folder}/b")]:
        assert f"matches no table; nearest: {db.name}.orders" in result.err
        assert "matches no column; nearest: email" in result.err
        assert "'di', a column that no selected table has; nearest: id" in result.err


@pytest.mark.servers("mysql", "mariadb")
def test_dropped_and_masked_values_appear_nowhere(db, rowtap):
    logs_text = "annotate_row_events" if db.server.is_mariadb else "rows_query_log_events"
    db.sql(f"""CREATE TABLE users (id INT PRIMARY KEY, email VARCHAR(40), card TEXT);
        CREATE TABLE mails (email TEXT CHARSET latin1 , n INT); SET binlog_{logs_text} = ON;
        INSERT INTO users VALUES (1, 'sé@cret.example', '4111secret'), (2, NULL, NULL);
        INSERT INTO mails VALUES ('sé@cret.example', 1); DELETE FROM users WHERE id = 1;
        SET binlog_format = STATEMENT; UPDATE users SET card = '4222secret';
        CREATE TABLE more SELECT id FROM users WHERE card = '4222secret'""")
    rules = ["--mask", "*.*.EMAIL", "--drop", f"{db.name}.users.card", "--mask-key", "k"]
    changes = rowtap.tail(db, *rules, "--op", "insert", "--where", "email like 's%'")
    hashed = hmac.new(b"k", "sé@cret.example".encode(), hashlib.sha256).hexdigest()[:32]
    assert [change["after"] for change in changes] == [
        {"id": 1, "email": hashed}, {"email": hashed, "n": 1}]
    formats = rowtap("--version").out.split("formats:")[1].split()
    assert "json" in formats
    for name in formats:
        result = rowtap.over("tail", db, *rules, "--format", name, status=None)
        assert hashed in result.out, name
        assert "cret" not in result.out + result.err, name


def test_the_mask_key_is_made_once_and_kept_private(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY); INSERT INTO t VALUES (1)")

    def key(*arguments, **options):
        return rowtap.tail(db, "--mask", "*.t.id", *arguments, **options)[-1]["key"]["id"]

    first = key()
    assert key() == first
    assert stat.S_IMODE((rowtap.state / "mask.key").stat().st_mode) == 0o600
    assert key("--state", "other") != first
    assert key(env={"ROWTAP_MASK_KEY": "k"}) == key("--mask-key", "k") != first
    (rowtap.state / "mask.key").write_text("rowtap")
    assert "mask.key" in rowtap.over("tail", db, "--mask", "*.t.id", status=1).err


def test_a_mask_refuses_columns_without_names(db, rowtap):
    db.sql("CREATE TABLE t (id INT, email TEXT)")
    db.server.rotate()
    db.sql("INSERT INTO t VALUES (1, 'secret')")
    file = db.server.binlog_files()[-1]
    result = rowtap("tail", file, "--mask", "*.t.email", status=1)
    assert "names are not certain" in result.err and result.out == ""
    assert list(rowtap("tail", file, "--drop", "*.t.@2").changes[0]["after"]) == ["@1"]


@pytest.mark.parametrize("rename", ["ALTER TABLE t RENAME COLUMN email TO mail",
                                    "RENAME TABLE t TO u"])
def test_a_rename_does_not_lift_a_mask(db, mongodb, rowtap, rename):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, email TEXT)")
    db.sql(rename)
    db.sql(f"INSERT INTO {db.tables()[0]} VALUES (1, 'secret')")
    rules = ["--mask", f"{db.name}.t.email"]
    result = rowtap.over("tail", db, *rules, "--op", "insert", status=1)
    assert result.out == ""
    assert "renamed" in rowtap.over("forward", db, *rules, "--to", mongodb.url, status=1).err
    advised = re.search("add --mask '(.*)'", result.err)[1]
    changes = rowtap.tail(db, *rules, "--mask", advised)
    assert changes[-1]["op"] == "insert" and "secret" not in str(changes)


def test_route_renames_rows_and_statements(db, rowtap):
    db.sql("CREATE TABLE o_1 (id INT); CREATE TABLE u (id INT); INSERT INTO o_1 VALUES (1);"
           "INSERT INTO u VALUES (1)")
    changes = rowtap.tail(db, "--route", "all.orders:*.o_*", "--route", f"copy.*:{db.name}")
    assert [(change["db"], change["table"]) for change in changes] == [
        ("all", "orders"), ("copy", "u")] * 2
