"""rowtap check: each finding is real, and its printed remedy removes it."""

import re

import pytest

from support.ports import free_port
from support.waiting import wait_until

PRIVILEGES = ["SELECT", "REPLICATION SLAVE", "REPLICATION CLIENT"]


def findings(result):
    return [line for line in result.lines if line.startswith("FAIL")]


@pytest.mark.servers("mysql", "mariadb")
def test_a_stock_server_is_ready(db, rowtap):
    result = rowtap("check", db.url, "--from", db.start)
    assert result.lines[-1] == "Ready."
    assert "note  binlog_row_metadata" in result.out
    assert db.server.password not in result.out.replace(db.server.user, "")


@pytest.mark.servers("mysql", "mariadb")
@pytest.mark.parametrize("missing", [*([one] for one in PRIVILEGES), PRIVILEGES], ids="+".join)
def test_the_printed_grant_mends_a_missing_privilege(db, rowtap, cleanup, missing):
    db.sql("CREATE TABLE t (id INT)")
    granted = ", ".join(one for one in PRIVILEGES if one not in missing)
    url = db.server.add_user("poor", "pw", granted or "USAGE")
    cleanup.callback(db.server.sql, "DROP USER poor")
    result = rowtap("check", url, status=1)
    assert sorted(re.findall(r"lacks the (.*) privilege", result.out)) == sorted(missing)
    grant = re.search("GRANT .*;", result.out)[0]
    if missing != ["SELECT"]:
        assert grant in rowtap("tail", url, status=1).err
    db.server.sql(grant)
    rowtap("check", url)


def test_select_on_the_included_database_is_enough(db, rowtap, cleanup):
    db.sql("CREATE TABLE t (id INT)")
    url = db.server.add_user("narrow", "pw", "REPLICATION SLAVE, REPLICATION CLIENT")
    cleanup.callback(db.server.sql, "DROP USER narrow")
    db.server.sql(f"GRANT SELECT ON `{db.name}`.* TO narrow")
    assert "tables selected: 1 of 1" in rowtap("check", f"{url}/{db.name}").out


@pytest.mark.servers("mariadb")
def test_the_printed_sql_mends_the_log_format(server, rowtap):
    with server.globals(binlog_format="MIXED"):
        result = rowtap("check", server.url, status=1)
        assert "binlog_format is MIXED" in findings(result)[0]
        assert "my.cnf: binlog_format=ROW" in result.out
        assert "binlog_format" in rowtap("tail", server.url, "--until", "now", status=None).err
        server.sql(re.search("SET .*;", result.out)[0])
        rowtap("check", server.url)


def test_a_server_with_no_log(private_server, rowtap):
    server = private_server("mariadb", "--skip-log-bin")
    result = rowtap("check", server.url, status=1)
    assert len(findings(result)) == 1 and "log_bin=" in result.out
    assert "log_bin=" in rowtap("tail", server.url, status=1).err


@pytest.mark.parametrize("name", ["mysql", "mariadb"])
def test_what_keeps_changes_out_of_the_log(name, servers, private_server, rowtap):
    primary = servers(name)
    server = private_server(name, "--log-slave-updates=OFF", "--binlog-do-db=shop",
                            "--binlog-ignore-db=scratch", "--binlog-expire-logs-seconds=3600")
    out = rowtap("check", server.url, "--standby", primary.url).out
    for words in ("kept for only 1", "binlog-do-db in my.cnf: shop",
                  "binlog-ignore-db in my.cnf: scratch", f"{primary.host}:{primary.port} is M"):
        assert words in out
    assert ("GTIDs are off" in out) == (name == "mysql")
    server.sql(re.search("SET \\w+ binlog_expire.*;", out)[0])
    assert "kept for only" not in rowtap("check", server.url).out
    gone = server.url_for(port=free_port())
    assert "cannot connect" in findings(rowtap("check", server.url, "--standby", gone, status=1))[0]

    file, offset = primary.position().split(":")
    setup = (f"CHANGE MASTER TO MASTER_HOST = '{primary.host}', MASTER_PORT = {primary.port},"
             f" MASTER_USER = '{primary.user}', MASTER_PASSWORD = '{primary.password}',"
             f" MASTER_LOG_FILE = '{file}', MASTER_LOG_POS = {offset}; START SLAVE")
    if name == "mysql":
        setup = setup.replace("MASTER TO", "REPLICATION SOURCE TO SOURCE_SSL = 1,")
        setup = setup.replace("MASTER", "SOURCE").replace("SLAVE", "REPLICA")
    server.sql(setup)
    result = wait_until(lambda: findings(rowtap("check", server.url, status=None)), "the finding")
    assert "does not log what it replicates" in result[0]


def test_the_rule_report(db, rowtap):
    db.sql("CREATE TABLE o_1 (id INT, email TEXT); CREATE TABLE o_2 (id INT);"
           "CREATE TABLE `x\x1b[2J` (id INT)")
    out = rowtap("check", db.url, "--include", db.name, "--exclude", f"{db.name}.x*",
                 "--where", "email is null", "--mask", "*.*.email",
                 "--route", f"all.o:{db.name}.o_?").out.replace(db.name, "shop")
    for lines in ["--include 'shop' matches 3 tables\n      shop.o_1\n      shop.o_2\n",
                  "matches 1 table\n      shop.x\\x1b[2J\n", "never true\n      shop.o_2\n",
                  "matches 1 column\n      shop.o_1.email\n", "shop.o_2 -> all.o\n",
                  "tables selected: 2 of "]:
        assert lines in out
    result = rowtap("check", db.url, "--include", f"{db.name}\\.o1", status=1)
    assert f"matches no table; nearest: {db.name}.o_1" in findings(result)[0]
    result = rowtap("check", db.url, "--include", db.name, "--exclude", "*", status=1)
    assert "tables selected: 0" in findings(result)[0]


def test_a_start_that_is_not_in_the_log(mysql, rowtap):
    assert "oldest" in rowtap("check", mysql.url, "--from", "binlog.999999", status=1).out


def test_files(db, rowtap):
    db.sql("CREATE TABLE early (id INT)")
    db.server.rotate()
    db.sql("CREATE TABLE t (s TEXT); INSERT INTO t VALUES ('value'); INSERT INTO early VALUES (1)")
    file = db.server.binlog_files()[-1]
    out = rowtap("check", file, "--include", db.name).out
    assert "3 changes" in out and "matches 2 tables" in out
    assert f"{db.name}.early has no certain column names" in out
    assert "not certain" in rowtap("check", file, "--mask", "*.early.id", status=1).out
    damaged = rowtap.folder / file.name
    damaged.write_bytes(file.read_bytes().replace(b"value", b"valve"))
    assert "checksum" in findings(rowtap("check", damaged, status=1))[0]


def test_the_destination(mysql, mongodb, rowtap):
    databases = mongodb.client.list_database_names()
    assert "answers" in rowtap("check", mysql.url, "--to", mongodb.url).out
    assert mongodb.client.list_database_names() == databases
    down = f"mongodb://u:hunter2@127.0.0.1:{free_port()}/?serverSelectionTimeoutMS=100"
    result = rowtap("check", mysql.url, "--to", down, status=1)
    assert "MongoDB" in findings(result)[0] and "hunter2" not in result.out
