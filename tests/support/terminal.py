"""Drives a program in a tmux server of its own."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path
from typing import Callable, Mapping, Optional, Sequence, TypeVar, Union

from support.daemon import TIED_TO_PARENT, spawn
from support.waiting import PATIENCE_S, wait_until

CONFIGURATION = """
set -g status off
set -g remain-on-exit on
set -gq remain-on-exit-format ''
set -s escape-time 0
set -s set-clipboard on
"""

Text = Union[str, "re.Pattern[str]"]
T = TypeVar("T")


def _shows(screen: str, text: Text) -> bool:
    return text in screen if isinstance(text, str) else text.search(screen) is not None


class Terminal:
    """One pane of `size` columns and lines, which stays readable after its program exits."""

    def __init__(self, command: Sequence[object], size: tuple[int, int],
                 env: Mapping[str, str], folder: Path) -> None:
        self._folder = Path(tempfile.mkdtemp(prefix="rowtap-tmux-"))
        socket, configuration = self._folder / "socket", self._folder / "tmux.conf"
        configuration.write_text(CONFIGURATION)
        self._client = ["tmux", "-u", "-S", str(socket)]
        self._env = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        self._server = spawn([*self._client, "-f", configuration, "-D"], env=self._env)
        # -N keeps a client that comes too early from starting a second server.
        self._client.append("-N")
        wait_until(lambda: self._run("list-sessions").returncode == 0, "tmux to start")
        settings = [f"{name}={value}" for name, value in {"TERM": "tmux-256color", **env}.items()]
        script = self._folder / "command"
        script.write_text(shlex.join(
            ["exec", *TIED_TO_PARENT, "env", "-i", *settings, *map(str, command)]))
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", folder, "sh", script)
        self.pid = int(self.query("pane_pid"))

    def tmux(self, *arguments: object) -> str:
        done = self._run(*arguments)
        assert done.returncode == 0, f"tmux {arguments[0]}: {done.stderr}"
        return done.stdout

    def query(self, variable: str) -> str:
        """A tmux format variable, such as `alternate_on` or `cursor_flag`."""
        return self.tmux("display-message", "-p", f"#{{{variable}}}").strip()

    def keys(self, *names: str) -> None:
        """Presses keys by their tmux names: p, Enter, Escape, Tab, Space, Up, PgDn, C-z."""
        self.tmux("send-keys", "--", *names)

    def type(self, text: str) -> None:
        data = text.encode()
        for start in range(0, len(data), 500):
            self.tmux("send-keys", "-H", *data[start:start + 500].hex(" ").split())

    def command(self, line: str) -> None:
        """Enters a `:` command at the console."""
        self.type(f":{line}\r")

    def resize(self, columns: int, lines: int) -> None:
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def text(self, colours: bool = False) -> str:
        """The screen; with `colours`, as text with the escape sequences that style it."""
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if colours else []))

    def lines(self) -> list[str]:
        return self.text().split("\n")[:-1]

    def clipboard(self) -> str:
        """What the program last copied by OSC 52, or nothing."""
        return self._run("show-buffer").stdout

    def wait_until(self, condition: Callable[[str], Optional[T]], what: str = "a condition",
                   timeout: float = PATIENCE_S) -> T:
        """Waits for a condition on the screen's text, and shows the screen if it never holds."""
        return wait_until(lambda: condition(self.text()),
                          lambda: f"{what} on this screen:\n{self.text()}", timeout)

    def wait_for(self, *texts: Text, timeout: float = PATIENCE_S) -> str:
        """Returns the first screen that shows all these strings or compiled patterns."""
        return self.wait_until(
            lambda screen: screen if all(_shows(screen, text) for text in texts) else None,
            repr(texts), timeout)

    def wait_gone(self, *texts: Text, timeout: float = PATIENCE_S) -> str:
        return self.wait_until(
            lambda screen: None if any(_shows(screen, text) for text in texts) else screen,
            f"the end of {texts!r}", timeout)

    @property
    def running(self) -> bool:
        return self.query("pane_dead") == "0"

    def wait_exit(self) -> int:
        """Returns the exit status, or minus the signal that ended the program."""
        def outcome(_: str) -> str:
            # tmux misses the SIGCHLD that arrives while it updates utmp, so it gets another.
            self._server.send_signal(signal.SIGCHLD)
            killer = self.query("pane_dead_signal")
            return f"-{killer}" if killer else self.query("pane_dead_status")

        return int(self.wait_until(outcome, "the program to exit"))

    def screenshot(self, path: Path, theme: str = "dark") -> None:
        from support.picture import draw_screen
        draw_screen(self.text(colours=True), int(self.query("pane_width")), theme).save(path)

    def close(self) -> str:
        """Kills the program. Returns all that it left on the screen and above it."""
        history = self._run("capture-pane", "-p", "-J", "-S", "-").stdout
        self._server.kill()
        self._server.wait()
        shutil.rmtree(self._folder, ignore_errors=True)
        return history

    def _run(self, *arguments: object) -> "subprocess.CompletedProcess[str]":
        return subprocess.run([*self._client, *map(str, arguments)], env=self._env,
                              stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8",
                              errors="replace", timeout=PATIENCE_S)
