"""For the small servers that tests put in a real one's place, or in front of it."""

import ssl
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path
from socketserver import BaseServer
from typing import TypeVar

from support.ports import HOST

Server = TypeVar("Server", bound=BaseServer)


def serve(cleanup: ExitStack, server: Server) -> Server:
    """Runs it on a thread until the test ends."""
    cleanup.enter_context(server)
    threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
    cleanup.callback(server.shutdown)
    return server


def self_signed(folder: Path) -> tuple[ssl.SSLContext, Path]:
    """A server's side of TLS for the loopback address, and the certificate to trust."""
    key, certificate = folder / "key.pem", folder / "certificate.pem"
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=dw",
                    "-addext", f"subjectAltName=IP:{HOST}", "-keyout", key, "-out", certificate],
                   check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, certificate
