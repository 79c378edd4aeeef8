"""Only committed rows come out, each once, in commit order."""

import pytest

from support.waiting import wait_until

TABLE = "CREATE TABLE t (id INT PRIMARY KEY, note TEXT)"


def inserted(changes):
    return [change["after"]["id"] for change in changes if change["op"] == "insert"]


def prepare(session, name, number):
    session.sql(f"XA START '{name}'; INSERT INTO t VALUES ({number}, 'xa'); XA END '{name}';"
                f"XA PREPARE '{name}'")


@pytest.mark.servers("mysql", "mariadb", "mysql-5.7")
def test_xa_rows_come_at_their_commit_even_if_prepared_before_the_start(db, rowtap):
    db.sql(TABLE)
    with db.connect() as kept, db.connect() as undone:
        prepare(kept, "reused", 9)
        kept.sql("XA ROLLBACK 'reused'")
        prepare(kept, "reused", 1)
        prepare(undone, "undone", 2)
        db.server.rotate()
        middle = db.position()
        db.sql("INSERT INTO t VALUES (3, 'plain')")
        assert inserted(rowtap.tail(db)) == [3]
        commit = db.position()
        kept.sql("XA COMMIT 'reused'")
        undone.sql("XA ROLLBACK 'undone'")
    changes = rowtap.tail(db)
    assert inserted(changes) == [3, 1]
    assert changes[-1]["position"] == commit
    assert rowtap.tail(db, start=middle) == changes[-2:]

    result = rowtap("tail", db.server.binlog_files()[-1])
    assert result.changes[-1]["op"] == "statement"
    assert "rows are not in the log" in result.err


@pytest.mark.servers("mysql-5.7")
def test_xa_rows_follow_a_table_that_is_renamed_before_their_commit(db, rowtap):
    def is_detached():
        return not db.sql("SELECT 1 FROM information_schema.processlist WHERE id = %s", thread)

    db.sql(TABLE + "; CREATE TABLE other (number INT PRIMARY KEY, text TEXT)")
    with db.connect() as session:
        thread = session.value("SELECT CONNECTION_ID()")
        prepare(session, "left", 1)
    wait_until(is_detached, "the session to end")
    db.sql("RENAME TABLE t TO aside, other TO t; ALTER TABLE aside RENAME TO kept")
    renamed = db.position()
    db.sql("INSERT INTO t VALUES (2, 'plain'); XA COMMIT 'left'; INSERT INTO t VALUES (3, 'plain')")
    assert db.value("SELECT note FROM kept") == "xa"
    for start in db.start, renamed:
        assert [(change["table"], change["after"]) for change in rowtap.tail(db, start=start)[-3:]
                ] == [("t", {"number": 2, "text": "plain"}), ("kept", {"id": 1, "note": "xa"}),
                      ("t", {"number": 3, "text": "plain"})]


@pytest.mark.servers("mysql", "mariadb")
def test_xa_does_not_take_the_rows_of_an_earlier_namesake(db, rowtap):
    db.sql(TABLE)
    first = db.server.binlog_files()[-1]
    prepare(db, "ended", 1)
    db.sql("XA COMMIT 'ended'")
    with db.connect() as other:
        prepare(other, "open", 2)
        db.server.rotate()
        other.sql("XA ROLLBACK 'open'")
        prepare(other, "open", 3)
        prepare(db, "ended", 4)
        last = db.server.rotate()
        other.sql("XA COMMIT 'open'")
    db.sql("XA COMMIT 'ended'")
    changes = rowtap("tail", first, last, "--from", db.start).changes
    assert inserted(changes) == [1]
    assert [change["op"] for change in changes[-2:]] == ["statement", "statement"]


@pytest.mark.parametrize("name", ["mysql", "mariadb"])
def test_xa_commits_across_a_restart_of_the_server(name, private_server, new_db, rowtap):
    db = new_db(private_server(name))
    db.sql(TABLE)
    process = rowtap.start("tail", db.url, "--include", db.name, "--from", db.start)
    prepare(db, "slow", 1)
    process.wait_for_changes(1)
    db.server.restart()
    db.reconnect()
    db.sql("INSERT INTO t VALUES (2, 'plain'); XA COMMIT 'slow'")
    assert inserted(process.wait_for_changes(3)) == [2, 1]
    files = db.server.binlog_files()
    piped = rowtap("tail", "-", stdin=b"".join(file.read_bytes() for file in files))
    assert (inserted(piped.changes), piped.err) == ([2, 1], "")
    assert piped.changes[-1]["position"].startswith("stdin.")


@pytest.mark.servers("mysql", "mariadb")
def test_rolled_back_rows_never_come_out(db, rowtap):
    db.sql(TABLE + "; CREATE TABLE plain (id INT PRIMARY KEY) ENGINE=MyISAM")
    db.script("""
        BEGIN; INSERT INTO t VALUES (1, 'kept'); SAVEPOINT a;
        INSERT INTO t VALUES (2, 'undone'); INSERT INTO plain VALUES (1); SAVEPOINT `b c`;
        INSERT INTO t VALUES (3, 'undone'); ROLLBACK TO `B C`;
        INSERT INTO t VALUES (4, 'undone'); ROLLBACK TO a;
        INSERT INTO t VALUES (5, 'kept'); SAVEPOINT a;
        UPDATE t SET note = 'undone'; INSERT INTO plain VALUES (2); ROLLBACK TO a; COMMIT;
        BEGIN; INSERT INTO t VALUES (6, 'undone'); CREATE TEMPORARY TABLE scratch (n INT); ROLLBACK;
        BEGIN; SAVEPOINT early; INSERT INTO t VALUES (7, 'undone'); INSERT INTO plain VALUES (3);
        ROLLBACK TO early; INSERT INTO t VALUES (8, 'kept'); COMMIT;
        BEGIN; INSERT INTO t VALUES (9, 'kept'); SAVEPOINT `é``x`;
        INSERT INTO t VALUES (10, 'undone'); SAVEPOINT éx; INSERT INTO plain VALUES (4);
        ROLLBACK TO `É``X`; COMMIT;
        BEGIN; INSERT INTO t VALUES (11, 'kept'); SAVEPOINT ete; INSERT INTO t VALUES (12, 'kept');
        SAVEPOINT Été; INSERT INTO t VALUES (13, 'undone'); INSERT INTO plain VALUES (5);
        ROLLBACK TO ete; COMMIT;""")
    changes = rowtap.tail(db)
    db.assert_replays(changes)
    assert "undone" not in str(changes)


@pytest.mark.servers("mysql", "mariadb")
def test_rows_are_numbered_within_their_transaction_before_any_filter(db, rowtap):
    db.sql(TABLE + "; INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    start = db.position()
    db.sql("CREATE TABLE copied SELECT * FROM t")
    changes = rowtap.tail(db, start=start)
    assert [(c["op"], c["position"], c["row"]) for c in changes] == [
        ("ddl", start, 0), ("insert", start, 1), ("insert", start, 2)]
    assert rowtap.tail(db, "--where", "id = 2", "--op", "insert", start=start) == changes[2:]


@pytest.mark.servers("mysql", "mariadb")
def test_dml_logged_as_text_is_a_statement_with_a_warning(db, rowtap, tmp_path):
    (tmp_path / "rows").write_text("7\tloaded\n")
    db.sql(TABLE)
    db.sql("SET binlog_format = STATEMENT, @n = 5; INSERT INTO t VALUES (@n, RAND())")
    with db.server.globals(local_infile=1):
        db.server.run_tool("mysql", "--local-infile", db.name, "-e",
                           "SET binlog_format = STATEMENT;"
                           f"LOAD DATA LOCAL INFILE '{tmp_path}/rows' INTO TABLE t")
    result = rowtap.over("tail", db)
    assert [(c["op"], c["table"], c["sql"].split()[0]) for c in result.changes[1:]] == [
        ("statement", "t", "INSERT"), ("statement", "t", "LOAD")]
    assert "rows are not in the log" in result.err


def test_a_two_phase_alter_comes_once_and_only_if_it_commits(mariadb, new_db, rowtap):
    db = new_db(mariadb)
    db.sql(TABLE + "; INSERT INTO t VALUES (1, 'same'), (2, 'same')")
    db.sql("SET binlog_alter_two_phase = 1; ALTER TABLE t ADD n INT FIRST")
    with pytest.raises(Exception, match="Duplicate"):
        db.sql("ALTER TABLE t ADD never INT FIRST, ADD UNIQUE (note(4))")
    db.sql("INSERT INTO t VALUES (5, 3, 'c')")
    changes = rowtap.tail(db)
    assert [change["sql"] for change in changes[3:-1]] == ["ALTER TABLE t ADD n INT FIRST"]
    assert changes[-1]["after"] == {"n": 5, "id": 3, "note": "c"}


@pytest.mark.parametrize("compression", ["OFF", "ON"])
@pytest.mark.measures_memory
def test_a_large_transaction_passes_in_bounded_memory(db, rowtap, compression):
    rows = 2000
    db.sql(TABLE + f"; SET binlog_transaction_compression = {compression}")
    db.sql(f"SET cte_max_recursion_depth = {rows}; INSERT INTO t WITH RECURSIVE s(i) AS "
           f"(SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < {rows}) "
           "SELECT i, REPEAT('x', 50000) FROM s")
    process = rowtap.start("tail", db.url, "--include", db.name, "--from", db.start,
                           "--drop", f"{db.name}.t.note")
    assert inserted(process.wait_for_changes(rows + 1)) == list(range(1, rows + 1))
    assert process.peak_megabytes() < 60
