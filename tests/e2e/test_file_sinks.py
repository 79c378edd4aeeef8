"""Files on this machine and in HDFS."""

import getpass
import json
import os
import re
import resource
import signal
import time
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from support.destinations import HdfsFiles, LocalFiles
from support.hdfs import Hdfs
from support.httpfs import HttpFs
from support.ports import HOST, free_port
from support.stand_ins import serve

NAME = r"\d{8}T\d{6}Z-\d{10}-[0-9a-f]{8}"


@pytest.fixture
def local(tmp_path):
    return LocalFiles(tmp_path / "out")


@pytest.fixture(params=["file", "hdfs"])
def files(request, local, db):
    if request.param == "file":
        return local
    return HdfsFiles(request.getfixturevalue("hdfs"), f"/{db.name}")


@pytest.fixture(scope="module")
def secure_hdfs():
    with Hdfs(secure=True) as started:
        yield started


def fill(db, *tables, rows=1):
    for table in tables:
        db.sql(f"CREATE TABLE `{table}` (id INT PRIMARY KEY, note TEXT)")
        db.many(f"INSERT INTO `{table.replace('%', '%%')}` VALUES (%s, %s)",
                [(n, f"{n} " * 20) for n in range(rows)])


def folders(files):
    return {os.path.dirname(path) for path in files.files()}


def assert_complete(files, rowtap, db, *rules):
    assert files.problems(db, rowtap.tail(db, *rules)) == []
    assert [path for path in files.modes() if "/." in f"/{path}"] == []


@pytest.mark.parametrize("method, suffix", [("none", ""), ("gzip", ".gz"), ("zstd", ".zst")])
def test_files_roll_and_sort_in_log_order(rowtap, db, files, method, suffix):
    fill(db, "t", rows=4999)
    rowtap.over("forward", db, "--to", files.url, "--roll-rows=2000", "--compress", method)
    names = files.files()
    assert all(re.fullmatch(rf"{NAME}\.json{suffix}", name) for name in names)
    assert [files.contents(name).count(b"\n") for name in names] == [2000, 2000, 1000]
    assert b"".join(map(files.contents, names)) == rowtap.over("tail", db).raw


@pytest.mark.tsan
def test_defaults_roll_at_100000_rows_or_at_the_end(rowtap, db, local):
    db.sql("CREATE TABLE t (id INT); INSERT INTO t WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL "
           "SELECT n + 1 FROM s WHERE n < 320) SELECT a.n FROM s a, s b")
    process = rowtap.start("forward", db.url, "--include", db.name, "--from", db.start,
                           "--to", local.url, "--format", "ogg")
    process.wait_until(local.files, "a file")
    process.kill()
    rowtap.over("forward", db, "--to", local.url, "--format", "ogg")
    assert [local.contents(name).count(b"\n") for name in local.files()] == [100000, 2400]
    positions = re.findall(rb'"pos":"(\d+)"', b"".join(map(local.contents, local.files())))
    assert positions == sorted(set(positions))


@pytest.mark.servers("mysql-full")
def test_a_backlog_is_read_once_unless_the_format_needs_definitions(rowtap, db, local, proxy):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, note LONGTEXT, twice INT AS (2 * id))")
    start, gate, size = db.position(), proxy(db.server.port), 9_000_000
    db.sql(f"INSERT INTO t (id, note) VALUES (1, 'a'), (2, REPEAT('b', {size})), (3, 'c')")
    for name, readings in (("json", 1), ("sql", 2)):
        gate.bytes_down = 0
        rowtap("forward", gate.route(db.url), "--include", db.name, "--from", start, "--until",
               "now", "--to", f"{local.url}/{name}", "--format", name)
        assert gate.bytes_down // size == readings
        assert local.contents(local.files()[-1]) == \
            rowtap.over("tail", db, "--format", name, start=start).raw


def test_names_stay_in_their_folder(rowtap, db, files):
    long = "表" * 45
    fill(db, "..", "../../x", "_hidden", "a:b%2F+ c", "订单", long + "1", long + "2")
    db.sql(f"ALTER DATABASE {db.name} CHARSET latin1")
    rowtap.over("forward", db, "--to", files.url + "/{table}")
    short = {folder for folder in folders(files) if not folder.startswith("表")}
    assert short == {"@2e@2e", "@2e@2e@2f@2e@2e@2fx", "@5fhidden", "a@3ab@252F@2b@20c", "订单",
                     "@none"}
    assert len(folders(files) - short) == 2
    assert_complete(files, rowtap, db)


def test_folders_by_rule_route_and_date(rowtap, db, local):
    fill(db, "orders_1", "orders_2", "users", "logs")
    route = ["--route", f"all.orders:{db.name}.orders_*", "--op", "insert"]
    rowtap.over("forward", db, *route, "--to", local.url + "/{db}.{table}/dt={date}",
                "--folder", "private/{table}:*.users,*.cards")
    days = {change["table"]: change["time"][:10] for change in rowtap.tail(db, "--op", "insert")}
    assert folders(local) == {"private/users", f"{db.name}.logs/dt={days['logs']}",
                              *(f"all.orders/dt={days[f'orders_{n}']}" for n in (1, 2))}
    assert_complete(local, rowtap, db, *route)


def test_private_unless_told_otherwise(rowtap, db, files):
    fill(db, "t")
    old = os.umask(0o022)
    try:
        rowtap.over("forward", db, "--to", files.url + "/a/{db}/{table}")
        rowtap.over("forward", db, "--to", files.url + "/b/{db}/{table}", "--file-mode=640")
    finally:
        os.umask(old)
    assert {(path[0], mode) for path, mode in files.modes().items()} == \
        {("a", 0o700), ("a", 0o600), ("b", 0o750), ("b", 0o640)}


def test_publishing_that_was_cut_short_is_finished(rowtap, db, files):
    tables = [f"t{n}" for n in range(6)]
    fill(db, *tables)
    for blocked in tables[::2]:
        files.put(blocked)
    arguments = ["--to", files.url + "/{table}"]
    left = set(tables[::2])
    while left:
        error = rowtap.over("forward", db, *arguments, status=1).err
        blocked, = (table for table in left if f"/{table}" in error.replace(db.name, ""))
        files.remove(blocked)
        left.remove(blocked)
    rowtap.over("forward", db, *arguments)
    assert_complete(files, rowtap, db)


def test_files_that_a_reader_took_do_not_come_again(rowtap, db, files):
    fill(db, "t")
    rowtap.over("forward", db, "--to", files.url)
    taken, = files.files()
    files.remove(taken)
    db.sql("DELETE FROM t")
    rowtap.over("forward", db, "--to", files.url)
    assert [change["op"] for change in files.changes()] == ["delete"]
    assert files.files()[0] > taken


def test_a_lost_lease_spares_the_next_holders_drafts(rowtap, db, local, mongodb, proxy):
    words = ["--include", db.name, "--from", db.start, "--to", local.url, "--state", mongodb.url,
             "--name", "pair"]
    rowtap("forward", db.url, *words, "--until", "now")
    gate = proxy(db.server.port)
    gate.silence()
    late = rowtap.start("forward", gate.route(db.url), *words)
    late.wait_until(lambda: gate.connections, "it to take the lease and call the source")
    late.popen.send_signal(signal.SIGSTOP)
    fill(db, "t", rows=3000)
    holder = rowtap.start("forward", db.url, *words)
    draft = holder.wait_until(lambda: next((path for path in local.modes() if "/." in path), ""))
    gate.resume()
    late.popen.send_signal(signal.SIGCONT)
    late.wait_for_err("standing by")
    assert draft in local.modes()
    late.stop()
    holder.stop()


def test_a_start_removes_the_drafts_of_earlier_holders_only(rowtap, db, files, mongodb):
    fill(db, "t")
    words = ["--to", files.url, "--state", mongodb.url, "--name", db.name]
    rowtap.over("forward", db, *words)
    saved = str(list(mongodb.client.rowtap.checkpoints.find({"_id": db.name})))
    staging = ".rowtap-" + re.search(r'"series":"([0-9a-f]{16})"', saved)[1]
    earlier, later = (f"{staging}/.{fence}-9-0.tmp" for fence in (1, 10 ** 18))
    files.put(earlier)
    files.put(later)
    rowtap.over("forward", db, *words)
    assert [path for path in files.modes() if path.endswith(".tmp")] == [later]


def test_restart_replaces_no_file(rowtap, db, local):
    fill(db, "t")
    rowtap.over("forward", db, "--to", local.url)
    rowtap.over("forward", db, "--to", local.url, "--restart")
    assert [local.contents(name) for name in local.files()] == [rowtap.over("tail", db).raw] * 2


@pytest.mark.servers("mariadb-full")
def test_many_tables_with_few_descriptors_and_a_kill_while_publishing(rowtap, db, local):
    for n in range(400):
        db.sql(f"CREATE TABLE t{n} (id INT) ENGINE=MEMORY; INSERT INTO t{n} VALUES (1)")
    process = rowtap.start(
        "forward", db.url, "--include", db.name, "--from", db.start, "--until", "now",
        "--to", local.url + "/{table}",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (48, 48)))
    while process.running and not any(local.root.glob("t*")):
        time.sleep(0.001)
    assert any(local.root.glob("t*")), process.err
    process.kill()
    rowtap.over("forward", db, "--to", local.url + "/{table}")
    assert len(local.files()) == 400
    assert_complete(local, rowtap, db)


def test_snapshot_comes_first(rowtap, db, local):
    fill(db, "t", rows=3)
    arguments = ["forward", db.url, "--include", db.name, "--until", "now", "--snapshot",
                 "--to", local.url, "--format", "debezium"]
    rowtap(*arguments)
    db.sql("DELETE FROM t WHERE id = 1")
    rowtap(*arguments)
    assert [(message["op"], message["source"]["snapshot"]) for message in local.changes()] == \
        [("r", "true")] * 3 + [("d", "false")]


def test_ogg_places_a_copied_row_before_its_first_change(rowtap, db, local):
    fill(db, "t")
    for statement in ("DO 1", "DELETE FROM t"):
        db.sql(statement)
        rowtap("forward", db.url, "--include", db.name, "--until", "now", "--snapshot",
               "--to", local.url, "--format", "ogg")
    copied, deleted = local.changes()
    assert copied["pos"] < deleted["pos"]


def test_each_sql_file_runs_by_itself(rowtap, db, local):
    fill(db, "a", "b")
    start = db.position()
    db.sql("BEGIN; INSERT INTO a VALUES (1, 'é'), (2, ''), (3, ''); DELETE FROM b; COMMIT")
    rowtap.over("forward", db, "--to", local.url + "/{table}", "--format", "sql", "--roll-rows=2",
                start=start)
    expected = db.rows("a"), db.rows("b")
    db.sql("DELETE FROM a WHERE id > 0; INSERT INTO b SELECT * FROM a")
    assert [name[:2] + name[-4:] for name in local.files()] == ["a/.sql", "a/.sql", "b/.sql"]
    for name in local.files():
        db.script(local.contents(name))
    assert (db.rows("a"), db.rows("b")) == expected


@pytest.mark.parametrize("to, more, words", [
    ("file://out", [], "three slashes"),
    ("file://{root}/{{tabel}}", [], "{tabel}"),
    ("file://{root}/{{db}}/../..", [], "leads out"),
    ("file://{root}", ["--folder", "../x:shop"], "leads out"),
    ("file://{root}", ["--compress", "lzma"], "gzip, zstd"),
    ("file://{root}", ["--roll-rows", "0"], "--roll-rows"),
    ("file://{root}", ["--file-mode", "rw"], "--file-mode"),
    ("webhdfs:///x", [], "no NameNode"),
])
def test_mistakes_are_named(rowtap, db, local, to, more, words):
    assert words in rowtap.over("forward", db, "--to", to.format(root=local.root), *more,
                                status=2).err
    assert not local.root.exists()


def test_check_changes_nothing(rowtap, db, files):
    assert "answers" in rowtap("check", db.url, "--to", files.url + "/a/b", status=None).out
    assert files.modes() == {}


class Standby(BaseHTTPRequestHandler):
    def answer(self):
        self.server.asked += 1
        body = json.dumps({"RemoteException": {"exception": "StandbyException", "message": "no"}})
        self.send_response(403)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    do_GET = do_PUT = do_DELETE = answer


def test_the_active_namenode_is_found_and_kept(rowtap, db, hdfs, cleanup):
    standby = serve(cleanup, HTTPServer((HOST, 0), Standby))
    standby.asked = 0
    fill(db, "t")
    hosts = ",".join(f"{HOST}:{port}" for port in (free_port(), standby.server_port, hdfs.port))
    rowtap.over("forward", db, "--to", f"webhdfs://{hosts}/{db.name}")
    assert standby.asked == 1
    assert_complete(HdfsFiles(hdfs, f"/{db.name}"), rowtap, db)


def test_hdfs_user_and_permissions(rowtap, db, hdfs):
    fill(db, "t")
    root = f"/{db.name}"
    assert "Permission denied" in \
        rowtap.over("forward", db, "--to", hdfs.url(root, "bob"), status=1).err
    hdfs.request("PUT", root, "MKDIRS", permission="777")
    rowtap.over("forward", db, "--to", hdfs.url(root + "/bob", "bob"))
    rowtap.over("forward", db, "--to", hdfs.url(root + "/ann"), env={"HADOOP_USER_NAME": "ann"})
    rowtap.over("forward", db, "--to", hdfs.url(root + "/me"), env={"HADOOP_USER_NAME": None})
    assert {(path.split("/")[0], status["owner"]) for path, status in hdfs.entries(root).items()} \
        == {("bob", "bob"), ("ann", "ann"), ("me", getpass.getuser())}


def test_httpfs_takes_files_and_its_refusal_is_not_retried(rowtap, db, hdfs, cleanup):
    fill(db, "t", rows=2000)
    httpfs = serve(cleanup, HttpFs(hdfs))
    assert "let this user write" in rowtap.over(
        "forward", db, "--to", f"webhdfs://bob@{httpfs.address}/{db.name}", status=1).err
    rowtap.over("forward", db, "--to", f"webhdfs://{httpfs.address}/{db.name}/{{table}}")
    assert_complete(HdfsFiles(hdfs, f"/{db.name}"), rowtap, db)
    assert [upload["createflag"] for upload in httpfs.uploads] == [["CREATE,SYNC_BLOCK"]]


def test_local_copies_are_kept_for_a_time(rowtap, db, hdfs, local):
    remote = HdfsFiles(hdfs, f"/{db.name}")
    arguments = ["--to", remote.url + "/{table}", "--local-copy", local.root, "--keep-hours=2"]
    fill(db, "old", "recent")
    rowtap.over("forward", db, *arguments)
    assert local.files() == remote.files()
    assert_complete(local, rowtap, db)
    local.put("notes.json")
    for path in local.files():
        then = time.time() - 3600 * (1 if path.startswith("recent") else 3)
        os.utime(local.root / path, (then, then))
    rowtap.over("forward", db, *arguments)
    assert sorted(os.listdir(local.root)) == ["notes.json", "recent"]
    assert_complete(remote, rowtap, db)


def test_kerberos_by_ticket_or_keytab(rowtap, db, secure_hdfs, tmp_path, cleanup):
    fill(db, "t")
    kerberos = secure_hdfs.kerberos
    nothing = {**kerberos.env, "KRB5CCNAME": "MEMORY:"}
    assert "kinit" in rowtap.over("forward", db, "--to", secure_hdfs.url("/none"), env=nothing,
                                  status=1).err
    ticket = kerberos.log_in(tmp_path / "ticket")
    name_node = f"{secure_hdfs.host}:{secure_hdfs.port}"
    for way, address, env in (
            ("ticket", name_node, ticket),
            ("keytab", name_node, {**nothing, "KRB5_CLIENT_KTNAME": kerberos.user_keytab}),
            ("httpfs", serve(cleanup, HttpFs(secure_hdfs)).address, ticket)):
        files = HdfsFiles(secure_hdfs, f"/{db.name}/{way}")
        rowtap.over("forward", db, "--to", f"webhdfs://{address}{files.root}", env=env)
        assert_complete(files, rowtap, db)
        assert {status["owner"] for status in secure_hdfs.entries(files.root).values()} == {"alice"}


def test_token_over_tls_is_never_shown(rowtap, db, secure_hdfs):
    fill(db, "t")
    token = json.loads(secure_hdfs.request("GET", "/", "GETDELEGATIONTOKEN"))["Token"]["urlString"]
    url = f"swebhdfs://localhost:{secure_hdfs.tls_port}/{db.name}?delegation="
    trust = ["--to-ca", secure_hdfs.certificate]
    untrusted = rowtap.over("forward", db, "--to", url + token, status=1)
    assert "--to-ca" in untrusted.err
    good = rowtap.over("forward", db, "--to", url + token, *trust)
    assert_complete(HdfsFiles(secure_hdfs, f"/{db.name}"), rowtap, db)
    secure_hdfs.request("PUT", "/", "CANCELDELEGATIONTOKEN", "--fail", token=token)
    cancelled = rowtap.over("forward", db, "--to", url + token, *trust, status=1)
    assert "delegation token that is valid" in cancelled.err
    kept = "".join(f"{path} {path.read_bytes() if path.is_file() else ''}"
                   for path in rowtap.state.rglob("*"))
    assert db.name in kept and token[-30:] not in kept + untrusted.err + good.err + cancelled.err
