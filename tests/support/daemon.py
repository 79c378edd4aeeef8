"""Child processes that cannot outlive the tests, and the life cycle that all servers share."""

import shutil
import signal
import subprocess
import tempfile
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Optional, Sequence, TypeVar

from support.ports import HOST, free_port
from support.waiting import PATIENCE_S, wait_until

TIED_TO_PARENT = ["setpriv", "--pdeathsig", "KILL"]

# The parent-death signal follows the thread that forked, so one lasting thread does all forking.
_parent = ThreadPoolExecutor(1, "parent")

AnyDaemon = TypeVar("AnyDaemon", bound="Daemon")


def spawn(command: Sequence[object], **options: Any) -> "subprocess.Popen[bytes]":
    """Like Popen, but the child is killed when this process dies, and does not see Ctrl-C."""
    words = [*TIED_TO_PARENT, *map(str, command)]
    options.setdefault("stdin", subprocess.DEVNULL)
    return _parent.submit(
        lambda: subprocess.Popen(words, start_new_session=True, **options)).result()


class Daemon(ABC):
    """A server with its own folder and loopback port, which it keeps across restarts."""

    host = HOST

    def __init__(self, name: str) -> None:
        self.name = name
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"rowtap-{name}-"))
        self.log = self.folder / "server.log"
        self.process: Optional[subprocess.Popen[bytes]] = None

    @abstractmethod
    def command(self) -> Sequence[object]:
        """The command line that runs the server in the foreground."""

    @abstractmethod
    def is_ready(self) -> bool:
        """Whether the server answers yet."""

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self: AnyDaemon) -> AnyDaemon:
        assert not self.running, f"{self.name} is already running"
        with self.log.open("ab") as log:
            self.process = spawn(self.command(), stdout=log, stderr=log, cwd=self.folder)

        def ready() -> bool:
            assert self.running, f"{self.name} did not start:\n{self._log_tail()}"
            return self.is_ready()

        wait_until(ready, lambda: f"{self.name} to start:\n{self._log_tail()}", 2 * PATIENCE_S)
        return self

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if self.process:
            self.process.send_signal(how)
            self.process.wait(2 * PATIENCE_S)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def restart(self) -> None:
        self.stop()
        self.start()

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def __enter__(self: AnyDaemon) -> AnyDaemon:
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _log_tail(self) -> str:
        return self.log.read_text(errors="replace")[-3000:]
