"""The console as a citizen of the terminal: sizes, locales, signals, and how it starts and ends."""

import os
import re
import shlex
import signal
import subprocess

import pytest

from support.screen import changes, escape, ids, wait_for_ids, wait_for_state
from support.waiting import wait_until

COLOUR = re.compile(r"\x1b\[([\d;]*;)?(3[0-8]|4[0-8]|9[0-7])(;[\d;]*)?m")


@pytest.fixture
def table(db):
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, word VARCHAR(200))")
    return db


def watch(rowtap, db, *arguments, **options):
    console = rowtap.console(db.url, *arguments, **options)
    wait_for_state(console, "LIVE")
    return console


def in_shell(rowtap, line):
    """A shell that has started the line, with $ROWTAP for the program."""
    shell = rowtap.terminal("bash", "--norc", "-i", env={"PS1": "$ ", "ROWTAP": rowtap.program})
    shell.wait_for("$")
    shell.type(line + "\r")
    return shell


def assert_restored(shell):
    shell.wait_until(lambda _: shell.query("alternate_on") == "0", "the ordinary screen")
    shell.type("stty -a | grep -ow -e -icanon -e icanon -e -echo -e echo | xargs echo modes\r")
    shell.wait_for("modes icanon echo")
    assert shell.query("cursor_flag") == "1"


def test_wide_characters_are_measured_in_cells(table, rowtap):
    console = watch(rowtap, table, size=(60, 15))
    table.sql("INSERT INTO t VALUES (1, %s), (2, %s), (3, %s), (4, 'plain')",
              "茶" * 40, "a" + "茶" * 40, "e\u0301" * 3)
    wait_for_ids(console, [1, 2, 3, 4])
    lines = changes(console.text())
    for line in lines[:2]:
        assert re.search("茶 ?…$", line)
    assert "e\u0301" * 3 in lines[2]


def test_control_characters_stay_text(db, rowtap):
    db.sql("CREATE TABLE `t\x1b[2J` (id INT PRIMARY KEY, `c\x07` TEXT)")
    console = watch(rowtap, db)
    title = console.query("pane_title")
    db.sql("INSERT INTO `t\x1b[2J` VALUES (1, %s)", "\x1b]0;owned\x07\n\u202e")
    shown = ("t\\x1b[2J", "\\x1b]0;owned", "\\n\\u202e")
    console.wait_for(*shown)
    console.keys("Enter")
    console.wait_for("committed", *shown)
    assert console.query("pane_title") == title


def test_ascii_locale_and_no_colour(table, rowtap):
    coloured = watch(rowtap, table)
    plain = watch(rowtap, table, env={"LANG": "C", "NO_COLOR": "1"})
    table.sql("INSERT INTO t VALUES (1, 'tea'); UPDATE t SET word = '茶'")
    coloured.wait_for("word: tea → ")
    assert COLOUR.search(coloured.text(colours=True))
    assert plain.wait_for("word: tea -> ", "\\u8336").isascii()
    assert not COLOUR.search(plain.text(colours=True))
    plain.keys("?")
    assert plain.wait_for(":pause").isascii()


def test_a_terminal_of_direct_colour_gets_the_eight_basic_ones(table, rowtap, tmp_path):
    """There a number above 7 is red, green and blue, so those of the 256 would be dark blues."""
    def colour(layer):
        return (rf"\E[%?%p1%{{8}}%<%t{layer}%p1%d%e{layer}8;2;%p1%{{65536}}%/%d;"
                "%p1%{256}%/%{255}%&%d;%p1%{255}%&%d%;m")

    entry = (f"direct|direct colour,\n\tRGB, colors#0x1000000, setaf={colour(3)},\n"
             f"\tsetab={colour(4)}, use=tmux-256color,\n")
    subprocess.run(["tic", "-x", "-o", tmp_path, "-"], input=entry, text=True, check=True)
    console = watch(rowtap, table, env={"TERM": "direct", "TERMINFO": tmp_path})
    table.sql("INSERT INTO t VALUES (1, 'tea')")
    console.wait_for("word=")
    screen = console.text(colours=True)
    assert COLOUR.search(screen) and not re.search(r"[34]8;[25];", screen)


def test_resizing_keeps_the_state_and_the_selection(table, rowtap):
    console = watch(rowtap, table)
    table.many("INSERT INTO t VALUES (%s, %s)", [(number, "x") for number in range(100)])
    console.wait_for("id=99")
    console.keys("p", "g", "Down", "Down")
    for view in ("", "f", "w", "?", "Enter"):
        console.keys(*view.split())
        for size in ((60, 15), (12, 4), (1, 1), (250, 70)):
            console.resize(*size)
            console.wait_until(lambda screen: screen.count("\n") == size[1])
            if size[0] >= 60:
                console.wait_for("PAUSED", re.compile(r"(q Quit|\? Help)\n$"))
        if view in ("f", "w", "?"):
            escape(console, "Esc Back")
    console.wait_for(f"insert {table.name}.t id=2 ")


def test_mouse_is_off_until_asked_for(table, rowtap):
    console = watch(rowtap, table, size=(100, 24))
    table.sql("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    wait_for_ids(console, [1, 2, 3])
    assert console.query("mouse_any_flag") == "0"
    console.keys("F2")
    console.wait_until(lambda _: console.query("mouse_any_flag") == "1")
    row = next(number for number, line in enumerate(console.lines(), 1) if "id=1" in line)
    place = chr(32 + 30) + chr(32 + row)
    console.type(f"\x1b[M {place}\x1b[M#{place}")
    console.wait_for("2 below")
    console.type(f"\x1b[Ma{place}")
    console.wait_for("following")


def test_unknown_key_sequences_run_no_commands(server, rowtap):
    console = rowtap.console(server.url)
    wait_for_state(console, "LIVE")
    console.type("\x1b[99;7qp")
    wait_for_state(console, "PAUSED")


@pytest.mark.parametrize("ending, status", [
    (signal.SIGTERM, 0), (signal.SIGINT, 0), (signal.SIGHUP, 0), (signal.SIGQUIT, 131), ("C-c", 0)])
def test_terminal_is_restored_however_it_ends(server, rowtap, ending, status):
    program = shlex.quote(f"ulimit -c 0; echo $$ > pid; exec $ROWTAP {server.url}")
    shell = in_shell(rowtap, f"sh -c {program}")
    wait_for_state(shell, "LIVE")
    if isinstance(ending, str):
        shell.keys(ending)
    else:
        os.kill(int((rowtap.folder / "pid").read_text()), ending)
    shell.wait_gone("LIVE")
    shell.type("echo status $?\r")
    shell.wait_for(f"status {status}")
    assert_restored(shell)


def test_ctrl_z_and_back(table, rowtap):
    shell = in_shell(rowtap, f"$ROWTAP {table.url}")
    wait_for_state(shell, "LIVE")
    shell.keys("C-z")
    shell.wait_for("Stopped")
    assert_restored(shell)
    table.sql("INSERT INTO t VALUES (1, 'meanwhile')")
    shell.type("fg\r")
    wait_for_ids(shell, [1])
    shell.keys("p")
    wait_for_state(shell, "PAUSED")


def test_it_ends_when_its_terminal_goes(server, rowtap):
    program = shlex.quote(f"trap '' HUP; $ROWTAP {server.url}; echo $? > status")
    shell = in_shell(rowtap, f"sh -c {program}")
    wait_for_state(shell, "LIVE")
    shell.close()
    ended = rowtap.folder / "status"
    wait_until(lambda: ended.exists() and ended.read_text() == "0\n", "the console to end")


def test_without_a_terminal_it_points_to_tail(server, rowtap):
    assert "rowtap tail" in rowtap(server.url, status=2).err


def test_failure_to_start_is_readable_afterwards(db, rowtap):
    db.server.add_user(f"{db.name}_reader", "pw-r3ader", "SELECT")
    for url, words in ((db.server.url_for(db.server.user, "pw-wr0ng"), "password"),
                       (db.server.url_for(f"{db.name}_reader", "pw-r3ader"), "GRANT")):
        console = rowtap.console(url)
        assert console.wait_exit() == 1
        assert console.query("alternate_on") == "0"
        left = console.close()
        assert words in left and "pw-" not in left


def test_it_asks_for_the_server_and_keeps_the_password_to_itself(table, rowtap):
    nowhere = {"MYSQL_UNIX_PORT": rowtap.folder / "no-socket"}
    console = rowtap.console(env=nowhere)
    console.wait_for("Server:")
    server = table.server
    console.type(f"{server.user}:{server.password}")
    stars = "*" * len(server.password)
    assert server.password not in console.wait_for(f"{server.user}:{stars}")
    console.type(f"@127.0.0.1:{server.port}")
    assert server.password not in console.wait_for(f"{stars}@127.0.0.1:{server.port}")
    console.keys("Enter")
    wait_for_state(console, "LIVE")

    console.type(":forward nothing://ann:hunter2@127.0.0.1/?password=hunter3")
    assert "hunter" not in console.wait_for("ann:*******@127.0.0.1/?password=*******")
    console.keys("Enter", "q")
    assert console.wait_exit() == 0

    again = watch(rowtap, table)
    again.keys(":", "Up")
    again.wait_for(":forward nothing://ann@127.0.0.1")
    kept = (rowtap.state / "console-commands").read_text()
    assert "hunter" not in kept and server.password not in kept


def test_standard_input_as_the_source(table, rowtap):
    table.server.rotate()
    log = table.server.binlogs / table.position().split(":")[0]
    table.sql("CREATE TABLE piped (id INT PRIMARY KEY); INSERT INTO piped VALUES (1), (2)")
    table.server.rotate()
    shell = in_shell(rowtap, f"cat {log} | $ROWTAP -")
    wait_for_state(shell, "END")
    assert ids(shell.text()) == [1, 2]
    shell.command("seek oldest")
    shell.wait_for("can be read only once")
    shell.keys("q")
    assert_restored(shell)
