"""Runs the real program, cut off from the user's own configuration."""

import os
import re
import signal
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Mapping, Optional, Union

from support import sanitizers
from support.daemon import spawn
from support.database import Database
from support.terminal import Terminal
from support.values import Change, parse_json, parse_json_lines
from support.waiting import PATIENCE_S, wait_until

INHERITED = re.compile(r"PATH|LD_LIBRARY_PATH|GCOV_\w+|LLVM_PROFILE_FILE")

Environment = Optional[Mapping[str, object]]


@dataclass(repr=False)
class Result:
    status: int
    raw: bytes
    err: str

    @property
    def out(self) -> str:
        return self.raw.decode()

    @property
    def lines(self) -> list[str]:
        return self.out.split("\n")[:-1]

    @property
    def changes(self) -> list[Change]:
        assert self.raw[-1:] in (b"", b"\n"), f"the last line is cut short: {self.raw[-200:]!r}"
        return parse_json_lines(self.raw)

    @property
    def json(self) -> Any:
        return parse_json(self.raw)

    def __repr__(self) -> str:
        return f"status {self.status}\nstderr: {self.err[-3000:]}\nstdout: {self.raw[-1000:]!r}"


class Process:
    """A running program. Its output goes to files, so it never waits for the test to read."""

    def __init__(self, command: list[object], files: Path, **options: Any) -> None:
        self._out, self._err = files.with_suffix(".out"), files.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            self.popen = spawn(command, **{"stdout": out, "stderr": err, **options})
        self.pid = self.popen.pid

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    @property
    def out(self) -> str:
        return self._out.read_bytes().decode(errors="replace")

    @property
    def err(self) -> str:
        return self._err.read_bytes().decode(errors="replace")

    @property
    def changes(self) -> list[Change]:
        return parse_json_lines(self._out.read_bytes())

    def peak_megabytes(self) -> float:
        """The most memory that it has had resident so far."""
        status = Path(f"/proc/{self.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024

    def wait_until(self, condition: Any, what: str = "a condition",
                   timeout: float = PATIENCE_S) -> Any:
        """Like wait_until, but gives up as soon as the program has exited."""
        def holds() -> Any:
            was_running = self.running
            result = condition()
            assert result or was_running, f"exited with {self._result()}\nbefore {what}"
            return result

        return wait_until(holds, lambda: f"{what}\nstderr: {self.err[-3000:]}", timeout)

    def wait_for_changes(self, count: int) -> list[Change]:
        self.wait_until(lambda: self._out.read_bytes().count(b"\n") >= count, f"{count} lines")
        return self.changes

    def wait_for_err(self, text: str) -> None:
        self.wait_until(lambda: text in self.err, f"{text!r} on standard error")

    def wait(self, status: Optional[int] = 0, timeout: float = 2 * PATIENCE_S) -> Result:
        """Waits for the exit, which must have this status unless that is None."""
        try:
            self.popen.wait(timeout)
        except subprocess.TimeoutExpired:
            raise AssertionError(f"still running after {timeout:g} s: {self.err}") from None
        result = self._result()
        assert status in (None, result.status), f"expected status {status}, got {result}"
        return result

    def stop(self, how: signal.Signals = signal.SIGTERM, status: Optional[int] = 0) -> Result:
        self.popen.send_signal(how)
        return self.wait(status)

    def kill(self) -> Result:
        return self.stop(signal.SIGKILL, None)

    def close(self) -> None:
        self.popen.kill()
        self.popen.wait()

    def _result(self) -> Result:
        return Result(self.popen.returncode, self._out.read_bytes(), self.err)


class Rowtap:
    """Starts the program in `folder`, with a HOME and a state folder of its own there."""

    def __init__(self, program: Path, folder: Path) -> None:
        assert program.exists(), f"{program} is not built: ./dev test builds it"
        self.program = program
        self.folder = folder
        self.home = folder / "home"
        self.state = self.home / "state" / "rowtap"
        self.env = {name: value for name, value in os.environ.items() if INHERITED.fullmatch(name)}
        self.env.update(HOME=str(self.home), XDG_STATE_HOME=str(self.state.parent),
                        TZ="UTC", LANG="C.UTF-8")
        self._files = folder / f"runs-{program.parent.name}"
        self.env.update(sanitizers.options(self._files))
        self._processes: list[Process] = []
        self._terminals: list[Terminal] = []
        self.home.mkdir(exist_ok=True)
        self._files.mkdir(exist_ok=True)

    def __call__(self, *arguments: object, status: Optional[int] = 0,
                 stdin: Union[bytes, Path] = b"", env: Environment = None,
                 timeout: float = 2 * PATIENCE_S) -> Result:
        """Runs to the end. Bytes for `stdin` come through a pipe, and a path as the file."""
        if isinstance(stdin, Path):
            with stdin.open("rb") as file:
                return self.start(*arguments, env=env, stdin=file).wait(status, timeout)
        process = self.start(*arguments, env=env, stdin=subprocess.PIPE)
        process.popen.communicate(stdin, timeout)
        return process.wait(status)

    def start(self, *arguments: object, env: Environment = None, **options: Any) -> Process:
        """Runs in the background until the test ends. `options` are those of Popen."""
        files = self._files / str(len(self._processes))
        self._processes.append(Process([self.program, *arguments], files, cwd=self.folder,
                                       env=self._environment(env), **options))
        return self._processes[-1]

    def over(self, command: str, database: Database, *arguments: object, start: str = "",
             **options: Any) -> Result:
        """Runs a command over all that has happened in one database, or since `start`."""
        return self(command, database.url, "--include", database.name,
                    "--from", start or database.start, "--until", "now", *arguments, **options)

    def tail(self, database: Database, *arguments: object, **options: Any) -> list[Change]:
        return self.over("tail", database, *arguments, **options).changes

    def console(self, *arguments: object, size: tuple[int, int] = (120, 36),
                env: Environment = None) -> Terminal:
        return self.terminal(self.program, *arguments, size=size, env=env)

    def terminal(self, *command: object, size: tuple[int, int] = (120, 36),
                 env: Environment = None) -> Terminal:
        """Runs any command, such as a shell, in tmux with the program's environment."""
        self._terminals.append(Terminal(command, size, self._environment(env), self.folder))
        return self._terminals[-1]

    def close(self) -> None:
        for terminal in self._terminals:
            terminal.close()
        for process in self._processes:
            process.popen.kill()
        for process in self._processes:
            process.close()
        sanitizers.assert_no_report(self._files)

    def _environment(self, changes: Environment) -> dict[str, str]:
        merged: dict[str, object] = dict(self.env)
        merged.update(changes or {})
        return {name: str(value) for name, value in merged.items() if value is not None}
