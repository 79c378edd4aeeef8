"""Usage, the ways to name a server, secrets, and how tail ends."""

import signal
import subprocess
from pathlib import Path

import pytest

from support.paths import ROOT
from support.ports import free_port
from support.values import parse_json_lines

PASSWORD = "h@unter:2/#?% \"x"


@pytest.mark.parametrize("arguments, says", [
    (["tial"], "did you mean rowtap tail?"),
    (["tail", "--inlcude", "x"], "did you mean --include?"),
    (["tail", "--to", "x"], "tail does not take --to"),
    (["tail", "--from"], "--from needs a value"),
    (["tail", "--include", "--from", "now"], "--include needs a value"),
    (["tail", "--from", "soon"], "--from: "),
    (["tail", "-P", "70000"], "at most 65535"),
    (["tail", "--format", "yaml"], "json"),
    (["tail", "--where", "a = "], "--where: at column 5"),
    (["tail", "--ssl-mode=on"], "VERIFY_IDENTITY"),
    (["tail", "--include", "\x1b[2J["], "\\x1b"),
    (["verify"], "--to"),
    (["tail", "mysql://tap:hunter2"], "mysql://user:password@host:port"),
    (["tail", "mysql://tap:hunter2@db:0"], "port"),
    (["tail", "mysql:/tap:hunter2@db"], "mysql://"),
    (["tail", "mysql:/tap:hunter2"], "mysql://"),
    (["tail", "mongodb://tap:hunter2@db"], "--to"),
    (["tail", "mysql://a", "mysql://tap:hunter2@b"], "one URL"),
    (["tail", "--standby", "tap:hunter2@db"], "--standby"),
    (["tail", "--pasword=hunter2"], "did you mean --password?"),
    (["tail", "-p", "hunter2"], "with no space"),
    (["check", "--to", "mongo://tap:hunter2@db"], "mongodb"),
    (["check", "-X", "hunter2"], "KEY=VALUE"),
])
def test_wrong_usage_is_explained_without_secrets(rowtap, arguments, says):
    result = rowtap(*arguments, status=2)
    assert says in result.err
    assert "hunter2" not in result.err and "\x1b" not in result.err and result.out == ""


def test_help_fits_a_terminal(rowtap):
    assert "rowtap check" in rowtap("--help").out
    assert rowtap("help", "tail").out == rowtap("tail", "-h").out
    assert "--format" in rowtap("tail", "--help").out
    assert "--dead-letter" not in rowtap("tail", "--help").out
    assert max(map(len, rowtap("--help").lines)) < 80


@pytest.mark.parametrize("name, path", [
    ("man", "packaging/rowtap.1"), ("markdown", "options.md"),
    ("bash", "packaging/bash/rowtap"), ("zsh", "packaging/zsh/_rowtap")])
def test_reference_matches_the_tables(rowtap, name, path):
    assert (ROOT / "docs" / path).read_text() == rowtap("--reference", name).out, "make reference"
    assert "(null)" not in (ROOT / "docs" / path).read_text()


def test_manual_page_is_valid():
    result = subprocess.run(["groff", "-k", "-man", "-ww", "-Tutf8", "-P-cbou", "rowtap.1"],
                            cwd=ROOT / "docs/packaging", check=True, capture_output=True,
                            encoding="utf-8")
    assert result.stderr == "" and "(shop\\..*)" in result.stdout


@pytest.mark.parametrize("shell, setup", [
    (["bash", "--norc"], f". {ROOT}/docs/packaging/bash/rowtap"),
    (["zsh", "-f"], f"fpath+={ROOT}/docs/packaging/zsh; autoload compinit; compinit -u -D")],
    ids=["bash", "zsh"])
def test_completion(rowtap, shell, setup):
    terminal = rowtap.terminal(*shell)
    terminal.type(f"{setup}; echo ready$((1 + 1))\n")
    terminal.wait_for("ready2")
    for typed, line in [("rowtap ta", "rowtap tail"), ("--form", "tail --format"), ("js", "json")]:
        terminal.type(typed)
        terminal.keys("Tab")
        terminal.wait_for(line)


@pytest.fixture
def account(mysql):
    mysql.add_user("odd", PASSWORD)
    yield ["-h", "127.0.0.1", "-P", mysql.port, "-uodd"]
    mysql.sql("DROP USER odd")


def test_every_way_to_name_the_server(mysql, account, rowtap):
    def logs_in(*arguments, env=None):
        assert "logged in as 'odd'" in rowtap("check", *arguments, env=env).out

    logs_in(f"mysql://odd:{PASSWORD}@127.0.0.1:{mysql.port}")
    logs_in(mysql.url_for("odd", PASSWORD), env={"MYSQL_PWD": "wrong"})
    logs_in(f"mysql://odd@localhost:{mysql.port}/", env={"MYSQL_PWD": PASSWORD})
    logs_in(*account, f"-p{PASSWORD}")
    logs_in("--socket", mysql.socket, "--user=odd", f"--password={PASSWORD}")
    logs_in("-u", "odd", env={"MYSQL_HOST": "127.0.0.1", "MYSQL_TCP_PORT": mysql.port,
                              "MYSQL_PWD": PASSWORD})
    logs_in("--no-defaults", "-uodd", env={"MYSQL_UNIX_PORT": mysql.socket, "MYSQL_PWD": PASSWORD})
    assert "Ready." in rowtap("--no-defaults", *account, "check", f"-p{PASSWORD}").out
    assert "without TLS" in rowtap("check", mysql.url + "?ssl-mode=disabled").out


def test_password_prompt_does_not_echo(account, rowtap):
    terminal = rowtap.console("check", *account, "-p")
    terminal.wait_for("Enter password:")
    terminal.type(PASSWORD + "\n")
    assert "unter" not in terminal.wait_for("Ready.")


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n")])
def test_option_files(mysql, account, rowtap, start, newline):
    def write(path, text):
        path.write_text(start + text, newline=newline)
        path.chmod(0o600)

    more = rowtap.home / "more"
    more.mkdir()
    write(more / "a.cnf", '[mysql]\nprompt = >\npassword = "h@unter:2/#?%\\s\\"x" # note\n')
    write(rowtap.home / ".my.cnf", f"""[Client]
        ; a comment
        host = 127.0.0.1  # the server
        port={mysql.port}
        loose_user='odd'
        default-character-set=latin1
        !includedir {more}
        [mysqld]
        port=1
        [rowtap]
        ssl_mode = DISABLED
        """)
    assert "'odd'@'%', without TLS" in rowtap("check", env={"MYSQL_PWD": "wrong"}).out
    assert "with TLS" in rowtap("check", "--ssl-mode=REQUIRED").out
    assert "refused the login" in rowtap("check", "--no-defaults", *account, status=1).out

    own = rowtap.folder / "own.cnf"
    for text, says in [("[rowtap]\n\npasword=hunter2\n", "line 3: unknown option 'pasword'"),
                       ("password=hunter2\n", "[client]"), (f"!include {own}\n", "itself")]:
        write(own, text)
        error = rowtap("check", f"--defaults-file={own}", status=1).err
        assert says in error and "hunter2" not in error
    assert "absent.cnf" in rowtap("check", "--defaults-file=absent.cnf", status=1).err


def test_secrets_leave_the_process_list(mysql, rowtap):
    nowhere = f"u:hunter2@127.0.0.1:{free_port()}"
    process = rowtap.start(
        "forward", mysql.url, "-phunter2", "--mask-key", "hunter2",
        "--standby", f"mysql://{nowhere}",
        f"--to=mongodb://{nowhere}/?tlsCertificateKeyFilePassword=hunter2",
        "--state", f"mongodb://{nowhere}", "-X", "sasl.password=hunter2", "-Xkept=1")
    words = Path(f"/proc/{process.pid}/cmdline")
    process.wait_until(lambda: "sasl.password=xxxxxxx" in words.read_text(), "the wiping")
    assert "hunter2" not in words.read_text() and f":{mysql.password}@" not in words.read_text()
    assert "kept=1" in words.read_text()


def test_a_wrong_password_is_one_message(mysql, rowtap):
    error = rowtap("tail", mysql.url_for(password="hunter2"), "--include", "x", status=1).err
    assert error.count("rowtap:") == 1 and "password" in error and "hunter2" not in error


def following(db):
    return ["tail", db.url, "--include", db.name, "--from", db.start]


def fill(db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, s TEXT)")
    db.many("INSERT INTO t VALUES (%s, %s)", [(n, "x" * 2000) for n in range(3000)])


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_tail_shows_each_change_at_once_and_stops_on_a_signal(db, rowtap, how):
    db.sql("CREATE TABLE t (id INT)")
    process = rowtap.start(*following(db))
    process.wait_for_changes(1)
    db.sql("INSERT INTO t VALUES (1)")
    process.wait_for_changes(2)
    assert process.stop(how).err == ""


def test_tail_interrupted_in_a_write_ends_on_a_whole_line(db, rowtap):
    fill(db)
    process = rowtap.start(*following(db), stdout=subprocess.PIPE)
    written = process.popen.stdout.read(10000)
    process.popen.send_signal(signal.SIGINT)
    written += process.popen.stdout.read()
    process.wait()
    assert written.endswith(b"\n")
    ids = [change["key"]["id"] for change in parse_json_lines(written)[1:]]
    assert ids == list(range(len(ids)))


@pytest.mark.parametrize("busy", [True, False])
def test_tail_ends_quietly_when_its_reader_goes(db, rowtap, busy):
    fill(db) if busy else db.sql("CREATE TABLE t (id INT)")
    process = rowtap.start(*following(db), stdout=subprocess.PIPE)
    assert b"CREATE" in process.popen.stdout.readline()
    process.popen.stdout.close()
    assert process.wait().err == ""


def test_tail_writes_all_that_came_before_damage(db, rowtap):
    db.server.rotate()
    db.sql("CREATE TABLE t (s TEXT); INSERT INTO t VALUES ('first')")
    db.sql("INSERT INTO t VALUES ('later')")
    damaged = rowtap.folder / "binlog.000001"
    damaged.write_bytes(db.server.binlog_files()[-1].read_bytes().replace(b"later", b"lator"))
    assert rowtap("tail", damaged, status=1).changes[-1]["after"] == {"s": "first"}


def test_tail_needs_no_home(db, rowtap):
    db.sql("CREATE TABLE t (id INT); INSERT INTO t VALUES (1)")
    (rowtap.folder / "file").touch()
    for home in None, rowtap.folder / "file":
        env = {"HOME": home, "XDG_STATE_HOME": None}
        assert rowtap.over("tail", db, env=env).err == ""
        assert "another key" in rowtap.over("tail", db, "--mask", "*.t.id", env=env).err
