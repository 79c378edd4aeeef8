"""Stands in for HttpFS, which no package has, in front of a real HDFS.

It differs from a NameNode as Hadoop's HttpFSServer, CheckUploadContentTypeFilter and
HttpFSExceptionProvider do: an upload is sent back to the same server, which wants a login and a
content type again, and nearly every refusal has the status 500.
"""

import json
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from support.hdfs import Hdfs
from support.ports import HOST

STATUSES = {"SecurityException": 401, "FileNotFoundException": 404,
            "UnsupportedOperationException": 400, "IllegalArgumentException": 400}

Reply = tuple[int, dict[str, str], bytes]


class HttpFs(ThreadingHTTPServer):
    def __init__(self, hdfs: Hdfs) -> None:
        super().__init__((HOST, 0), _Handler)
        self.hdfs = hdfs
        self.address = f"{hdfs.host}:{self.server_port}"
        self.uploads: list[dict[str, list[str]]] = []  # the parameters of each


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: HttpFs

    def _ask(self, url: str, body: bytes = b"") -> Reply:
        """The NameNode judges the login, by Kerberos too."""
        parts = urlsplit(url)
        login = {name: value for name, value in self.headers.items() if name == "Authorization"}
        with closing(HTTPConnection(parts.netloc)) as connection:
            connection.request(self.command, f"{parts.path}?{parts.query}", body, login)
            reply = connection.getresponse()
            return reply.status, {name: value for name, value in reply.getheaders()
                                  if name in ("Location", "WWW-Authenticate")}, reply.read()

    def _reply(self, upload: bytes) -> Reply:
        parameters = parse_qs(urlsplit(self.path).query)
        has_data = parameters.get("data") == ["true"]
        if has_data and self.headers["Content-Type"] != "application/octet-stream":
            return 400, {}, b""
        hdfs = self.server.hdfs
        status, headers, body = self._ask(f"http://{hdfs.host}:{hdfs.port}{self.path}")
        if status == 307 and not has_data:
            return status, {"Location": f"http://{self.server.address}{self.path}&data=true"}, b""
        if status == 307:
            self.server.uploads.append(parameters)
            status, headers, body = self._ask(headers["Location"], upload)
        if b"RemoteException" in body:
            status = STATUSES.get(json.loads(body)["RemoteException"]["exception"], 500)
        return status, headers, body

    def _answer(self) -> None:
        status, headers, body = self._reply(self.rfile.read(int(self.headers["Content-Length"]
                                                                or 0)))
        self.send_response(status)
        for name, value in {**headers, "Content-Length": str(len(body))}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_PUT = do_DELETE = _answer
