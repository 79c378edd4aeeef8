"""Loopback ports that no other test process, and no outgoing connection, will take."""

import random
import socket

HOST = "127.0.0.1"
BELOW_EPHEMERAL_PORTS = range(20000, 32000)

_claims: list[socket.socket] = []


def free_port() -> int:
    """Returns a port that is this process's own until it exits, even while nothing listens."""
    for port in random.SystemRandom().sample(BELOW_EPHEMERAL_PORTS, 500):
        # An abstract socket name is a lock that the kernel drops when its holder dies.
        claim = socket.socket(socket.AF_UNIX)
        try:
            claim.bind(f"\0rowtap-test-port-{port}")
            with socket.socket() as probe:
                probe.bind((HOST, port))
        except OSError:
            claim.close()
            continue
        _claims.append(claim)
        return port
    raise RuntimeError("no loopback port is free")
