"""A loopback TCP proxy that misbehaves on request."""

import socket
import threading
from contextlib import suppress
from typing import Optional

from support.ports import HOST, free_port


class Proxy:
    """Stands in front of `target_port`, which may be changed to send new connections elsewhere.

    "Down" is from the server to the client, and "up" the other way.
    """

    def __init__(self, target_port: int) -> None:
        self.target_port = target_port
        self.port = free_port()
        self.refusing = False
        self.connections = 0
        self.bytes_down = 0
        self.bytes_up = 0
        self.cuts = 0
        self.holding = False
        self._held_text = b""
        self._released = threading.Event()
        self._cut_at: Optional[int] = None
        self._flowing = threading.Event()
        self._flowing.set()
        self._lock = threading.RLock()
        self._sockets: set[socket.socket] = set()
        self._listener = socket.create_server((HOST, self.port))
        threading.Thread(target=self._accept, daemon=True).start()

    def route(self, url: str) -> str:
        """Turns a URL of the target into one that leads through the proxy."""
        return url.replace(f"{HOST}:{self.target_port}", f"{HOST}:{self.port}")

    def cut(self) -> None:
        """Closes every open connection."""
        with self._lock:
            self.cuts += 1
            for end in self._sockets:
                _shut_down(end)

    def cut_after(self, more_bytes: int) -> None:
        """Cuts once, when exactly this many more bytes have gone down."""
        with self._lock:
            self._cut_at = self.bytes_down + more_bytes

    def silence(self) -> None:
        """Holds all data, and the news of a close, as a dead network does."""
        self._flowing.clear()

    def hold(self, text: bytes) -> None:
        """Until `resume`, holds data that goes up with this text in it. That sets `holding`."""
        self._released.clear()
        self._held_text = text

    def resume(self) -> None:
        self._released.set()
        self.refusing = False
        self._flowing.set()

    def close(self) -> None:
        self.refusing = True
        _shut_down(self._listener)
        self._listener.close()
        self.cut()
        self._flowing.set()
        self._released.set()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, socket.socket() as server:
            with self._lock:
                self.connections += 1
                if self.refusing or server.connect_ex((HOST, self.target_port)):
                    return
                self._sockets |= {client, server}
            up = threading.Thread(target=self._pump, args=(client, server, False), daemon=True)
            up.start()
            self._pump(server, client, True)
            up.join()
            with self._lock:
                self._sockets -= {client, server}

    def _pump(self, source: socket.socket, sink: socket.socket, down: bool) -> None:
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(1 << 16):
                self._flowing.wait()
                if not down and self._held_text and self._held_text in data:
                    self.holding = True
                    self._released.wait()
                allowed, last = self._count(len(data), down)
                sink.sendall(data[:allowed])
                if last:
                    self.cut()
                    break
        self._flowing.wait()
        _shut_down(source)
        _shut_down(sink)

    def _count(self, size: int, down: bool) -> tuple[int, bool]:
        """Returns how many of these bytes may pass, and whether a cut follows them."""
        with self._lock:
            if not down:
                self.bytes_up += size
                return size, False
            if self._cut_at is None or self.bytes_down + size < self._cut_at:
                self.bytes_down += size
                return size, False
            size, self.bytes_down, self._cut_at = self._cut_at - self.bytes_down, self._cut_at, None
            return size, True


def _shut_down(end: socket.socket) -> None:
    with suppress(OSError):
        end.shutdown(socket.SHUT_RDWR)
