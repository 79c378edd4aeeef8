"""rowtap run on its own JSON configuration."""

import json
import re
import signal
import socket
import urllib.error
import urllib.request

import pytest

from support.destinations import LocalFiles
from support.mirror import assert_mirrored, wait_until_mirrored
from support.ports import free_port
from support.screen import wait_for_ids
from support.waiting import PATIENCE_S

LOG_LINE = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z (info|warning|error) \S.*")


def write(rowtap, config):
    path = rowtap.folder / "forwards.json"
    path.write_text(config if isinstance(config, str) else json.dumps(config, indent=1))
    return path


def stored(folder):
    return [change["after"] for change in LocalFiles(folder).changes()]


def test_forwards_run_side_by_side_and_one_fails_alone(db, mongodb, rowtap, tmp_path):
    password = "p%41@:/#${x}"
    db.server.add_user(db.name, password, "SELECT, REPLICATION SLAVE, REPLICATION CLIENT")
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, card TEXT, note TEXT)")
    db.sql("INSERT INTO t VALUES (1, 'a', 'b')")
    address = f"127.0.0.1:{db.server.port}"
    config = write(rowtap, {
        "version": 1, "source": f"mysql://{db.name}:${{PASSWORD}}@{address}",
        "include": [db.name], "drop": "*.*.card",
        "forwards": {
            "mirror": {"to": mongodb.url, "drop": None},
            "log": {"to": "file://${OUT}/${UNSET:-log}", "roll_rows": 1, "snapshot": True,
                    "drop": ["*.*.note"]},
            "locked\nout": {"to": f"file://{tmp_path}/none",
                            "source": f"mysql://x:wrong@{address}"},
        }})
    environment = {"PASSWORD": password, "OUT": tmp_path}
    process = rowtap.start("run", config, env=environment)
    process.wait_for_err("error locked\\nout: failed: ")
    process.wait_until(lambda: stored(tmp_path / "log") and mongodb.documents(db.name, "t"),
                       "the copies")
    db.sql("INSERT INTO t VALUES (2, 'c', 'd')")
    wait_until_mirrored(mongodb, db, process=process)
    process.wait_until(lambda: stored(tmp_path / "log") == [{"id": 1}, {"id": 2}], "both rows")
    log = process.stop(status=1).err
    assert [line for line in log.splitlines() if not LOG_LINE.fullmatch(line)] == []
    assert "log: stopped after 2 changes; saved" in log and "1 of 3 forwards failed" in log
    assert "p%" not in log and "wrong" not in log

    db.sql("INSERT INTO t VALUES (3, 'e', 'f')")
    log = rowtap("run", config, "--until", "now", "--source", db.url, env=environment).err
    assert "resuming mirror" in log and log.count("reached its end") == 3
    assert_mirrored(mongodb, db)
    assert stored(tmp_path / "log") == [{"id": 1}, {"id": 2}, {"id": 3}]


@pytest.mark.tsan
def test_reload_touches_only_what_changed(db, rowtap, tmp_path):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, n INT)")
    metrics = free_port()

    def forward(name, **more):
        return {"name": name, "to": f"file://{tmp_path}/{name}", **more}

    def configure(*forwards):
        return write(rowtap, {"defaults": {"source": db.url, "include": db.name, "roll-rows": 1},
                              "metrics": metrics, "forwards": forwards})

    def insert(number, *names):
        db.sql("INSERT INTO t VALUES (%s, 0)", number)
        process.wait_until(lambda: all(number in [row["id"] for row in stored(tmp_path / name)]
                                       for name in names), f"row {number}")

    config = configure(forward("same", op="insert", format="json"), forward("edited"),
                       forward("removed"), forward("mended", format="jsno"))
    process = rowtap.start("run", config, "--restart")
    process.wait_until(lambda: process.err.count("running at") == 3, "three forwards")
    process.wait_for_err("mended: failed")
    with pytest.raises(urllib.error.HTTPError) as health:
        urllib.request.urlopen(f"http://127.0.0.1:{metrics}/health")
    assert b"FAILED mended" in health.value.read()
    insert(1, "same", "edited", "removed")

    configure(forward("same", inclde="x"))
    process.popen.send_signal(signal.SIGHUP)
    process.wait_for_err("not reloaded")
    assert re.search(r"line \d+: unknown key 'inclde'; fix: did you mean \"include\"", process.err)
    insert(2, "same", "edited", "removed")

    configure(forward("mended"), forward("edited", drop="*.*.n"),
              forward("same", format="json", op=["insert"]))
    process.popen.send_signal(signal.SIGHUP)
    process.wait_for_err("2 started, 1 unchanged")
    process.wait_for_err("mended: running at")
    insert(3, "same", "edited", "mended")
    log = process.stop().err
    assert log.count("same: starting") == 1 and "resuming edited" in log
    assert stored(tmp_path / "edited") == [{"id": 1, "n": 0}, {"id": 2, "n": 0}, {"id": 3}]
    assert len(stored(tmp_path / "removed")) == 2


def test_systemd_hears_how_it_is_doing(db, rowtap, tmp_path, cleanup):
    manager = cleanup.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
    name = f"rowtap-test-{free_port()}"
    manager.bind(f"\0{name}")
    manager.settimeout(PATIENCE_S)
    config = write(rowtap, {"source": db.url, "to": f"file://{tmp_path}/out",
                            "forwards": {"good": {"include": db.name}, "bad": {"format": "jsno"}}})
    process = rowtap.start("run", config, env={"NOTIFY_SOCKET": f"@{name}"})
    assert manager.recv(100) == b"READY=1"
    process.wait_until(lambda: manager.recv(100) == b"STATUS=1 RUNNING, 1 FAILED")
    process.stop(status=1)
    assert manager.recv(100).startswith(b"STOPPING=1")


def test_a_file_as_people_write_it(db, rowtap):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY)")
    config = write(rowtap, """\ufeff// the shop
        { "host": "127.0.0.1", "port": %d, /* "a": {, */ "user": "%s", # at night
          "password": "${PASSWORD}", "--include": "%s\\\\..*",
          "to": "file://%s/out", "property": {"a": 1,}, }
        """.replace("\n", "\r\n") % (db.server.port, db.server.user, db.name, rowtap.folder))
    report = rowtap("check", config, env={"PASSWORD": db.server.password}).out
    assert f"matches 1 table\n      {db.name}.t\n" in report and report.endswith("Ready.\n")
    assert "FAIL" in rowtap("check", config, env={"PASSWORD": "other"}, status=1).out


def test_mistakes_are_named_with_their_line(rowtap):
    one = '"source": "mysql://u:hunter2@127.0.0.1:1", "to": "file:///a"'
    for text, *expected in [
        ('{"forwards": [{%s},\n{%s,\n\n"exlude": 1}]}' % (one, one),
         "line 4: unknown key 'exlude'", 'did you mean "exclude"?'),
        ('{"where": "a = \':\'", "property": {"x": 1},\n"forward": []}', "line 2", '"forwards"?'),
        ('{%s,\n"repair": true}' % one, "line 2: unknown key 'repair'"),
        ('{%s,\n"from": "soon"}' % one, "line 2: from: "),
        ('{%s,\n"include": "${NOWHERE}"}' % one, "line 2: include: ${NOWHERE} is not set"),
        ('{%s,\n"password": "hunter2${"}' % one, "line 2: password: a ${ starts no variable"),
        ('{%s,\n"log": "maybe"}' % one, "line 2: log: 'maybe' is neither"),
        ('{%s,\n"name": ["a"]}' % one, "line 2: name: the value has the wrong type"),
        ('{%s,\n"to": "file:///b"}' % one, "line 2", "duplicate"),
        ('{%s,\n"include": "a\\.b"}' % one, "line 2", "each backslash twice"),
        ('{"user": "u"\n"hunter2"}', "line 2"),
        ('{\n"version": 2, "later": 1}', "line 2: this rowtap reads only version 1"),
        ('[{%s},\n{%s}]' % (one, one), "line 2", "share a checkpoint"),
        ('{%s, "server-id": 7, "forwards": {"a": {},\n"b": {}}}' % one, "line 2", "evict"),
        ('{%s, "forwards": [\n{"host": "b"}]}' % one, "line 2: host would have no effect"),
        ('{"forwards": [\n{"source": "mysql://127.0.0.1:1"}]}', "line 2: there is no destination"),
        ('{\n"forwards": [7]}', "line 2: a forward must be an object"),
        ("{}", "there are no forwards"),
        ("{\0}\0", "UTF-16"),
        (json.dumps([{"name": n} for n in range(1001)]), "over 1000 forwards"),
    ]:
        error = rowtap("run", write(rowtap, text), status=2).err
        assert all(part in error for part in ["forwards.json", *expected]), (text, error)
        assert "hunter2" not in error and len(error.splitlines()) == 2
    assert "no configuration" in rowtap("run", status=2).err
    assert "more than one" in rowtap("run", "a.json", "b.json", status=2).err
    assert "cannot read absent.json" in rowtap("check", "absent.json", status=1).err


def test_what_the_console_exports_runs_and_opens_in_the_console(db, rowtap, tmp_path):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, word TEXT)")
    start = db.position()
    db.sql("INSERT INTO t VALUES (1, '${A}'), (2, 'b')")
    out = tmp_path / "out"
    console = rowtap.console(db.url, "--from", start, "--include", db.name, "--roll-rows", 1,
                             "--restart", env={"ROWTAP_TO": f"file://{out}"})
    console.command("where word = '${A}'")
    wait_for_ids(console, [1])
    console.command("export config")
    console.wait_for("For rowtap run")
    console.keys("c")
    config = write(rowtap, console.wait_until(lambda _: console.clipboard()))
    environment = {"MYSQL_PWD": db.server.password}
    rowtap("run", config, "--until", "now", env=environment)
    assert stored(out) == [{"id": 1, "word": "${A}"}]

    db.sql("INSERT INTO t VALUES (3, '${A}')")
    console = rowtap.console("--config", config, env=environment)
    console.wait_for(f"127.0.0.1:{db.server.port}", "LIVE", "→ file://", "RUNNING")
    console.wait_until(lambda _: [row["id"] for row in stored(out)] == [1, 3])
