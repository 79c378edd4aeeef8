"""Puts TLS and a SASL PLAIN login in front of the mock cluster, which has neither."""

import socket
import ssl
import struct
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

from support.kafka import MockKafka
from support.ports import HOST

METADATA, SASL_HANDSHAKE, API_VERSIONS, SASL_AUTHENTICATE = 3, 17, 18, 36
AUTHENTICATION_FAILED = 58


def _receive(end: socket.socket) -> bytes:
    def exactly(size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (more := end.recv(size - len(data))):
                raise ConnectionError
            data += more
        return data

    return exactly(int.from_bytes(exactly(4), "big"))


def _send(end: socket.socket, frame: bytes) -> None:
    end.sendall(struct.pack(">i", len(frame)) + frame)


def _string(text: bytes) -> bytes:
    return struct.pack(">h", len(text)) + text


class KafkaGateway(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, cluster: MockKafka, tls: ssl.SSLContext, user: str, password: str) -> None:
        super().__init__((HOST, 0), _Handler)
        self.tls = tls
        self.login = f"\0{user}\0{password}".encode()
        self.broker_port = int(cluster.brokers.split(":")[1])
        self.port = self.server_address[1]


class _Handler(BaseRequestHandler):
    server: KafkaGateway
    logged_in = False

    def _reply(self, request: bytes, broker: socket.socket) -> bytes:
        kind, number = int.from_bytes(request[:2], "big"), request[4:8]
        if kind == SASL_HANDSHAKE:
            return number + struct.pack(">hi", 0, 1) + _string(b"PLAIN")
        if kind == SASL_AUTHENTICATE:
            self.logged_in = request.endswith(self.server.login)
            return (number + struct.pack(">h", 0 if self.logged_in else AUTHENTICATION_FAILED)
                    + _string(b"" if self.logged_in else b"Invalid username or password")
                    + bytes(4))
        if kind != API_VERSIONS and not self.logged_in:
            raise ConnectionError
        _send(broker, request)
        reply = _receive(broker)
        if kind == API_VERSIONS and request[2:4] == bytes(2):
            count, = struct.unpack_from(">i", reply, 6)
            return (reply[:6] + struct.pack(">i", count + 2) + reply[10:]
                    + struct.pack(">6h", SASL_HANDSHAKE, 0, 1, SASL_AUTHENTICATE, 0, 0))
        if kind == METADATA:
            theirs, ours = (HOST.encode() + struct.pack(">i", port)
                            for port in (self.server.broker_port, self.server.port))
            return reply.replace(theirs, ours)
        return reply

    def handle(self) -> None:
        with (suppress(OSError),
              self.server.tls.wrap_socket(self.request, server_side=True) as client,
              socket.create_connection((HOST, self.server.broker_port)) as broker):
            while True:
                _send(client, self._reply(_receive(client), broker))
