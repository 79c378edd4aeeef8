"""--ssl-mode means what it does to the mysql client, with either client library."""

import shutil
import socket
import ssl
import subprocess
import threading
from contextlib import suppress

import pytest

from support.mysql import MySQL
from support.ports import HOST


def make_certificate(folder, name, subject, *options):
    subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                    "ec_paramgen_curve:prime256v1", "-nodes", "-days", "2", "-subj",
                    f"/CN={subject}", "-keyout", f"{name}.key", "-out", f"{name}.pem", *options],
                   cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    make_certificate(folder, "ca", "the authority")
    make_certificate(folder, "stranger", "another authority")
    for name in ("localhost", "client"):
        make_certificate(folder, name, name, "-CA", "ca.pem", "-CAkey", "ca.key",
                         "-addext", "basicConstraints=CA:FALSE")
    return folder


@pytest.fixture(scope="module")
def secured(keys):
    """Its certificate names localhost, and not 127.0.0.1."""
    with MySQL("mysql", f"--ssl-ca={keys}/ca.pem", f"--ssl-cert={keys}/localhost.pem",
               f"--ssl-key={keys}/localhost.key") as server:
        for user, need in [("secure", "SSL"), ("certified", "X509")]:
            server.add_user(user, "password")
            server.sql(f"ALTER USER {user} REQUIRE {need}")
        yield server


@pytest.fixture(params=["rowtap", "rowtap_oracle"])
def connects(request):
    program = request.getfixturevalue(request.param)

    def attempt(url, *options):
        result = program("tail", url, "--until", "now", *options, status=None)
        assert result.status in (0, 1), result
        attempt.error = result.err
        return result.status == 0

    return attempt


def test_tls_is_used_when_offered_and_may_be_turned_off(secured, connects):
    needs_tls = secured.url_for("secure", "password")
    assert connects(needs_tls)
    assert connects(needs_tls, "--ssl-mode", "REQUIRED")
    assert not connects(needs_tls, "--ssl-mode", "DISABLED")
    secured.sql("FLUSH PRIVILEGES")  # empties caching_sha2_password's cache
    assert connects(secured.url, "--ssl-mode", "DISABLED")


def test_certificates_are_verified_as_asked(secured, keys, connects):
    by_name = secured.url.replace("127.0.0.1", "localhost")
    trusted, stranger = f"--ssl-ca={keys}/ca.pem", f"--ssl-ca={keys}/stranger.pem"
    assert connects(secured.url, "--ssl-mode=VERIFY_CA", trusted)
    # The same address, under a name that no library takes for its own host.
    assert connects(secured.url.replace("127.0.0.1", "127.1"), "--ssl-mode=VERIFY_CA", trusted)
    assert not connects(secured.url, "--ssl-mode=VERIFY_CA", stranger)
    assert "cannot use TLS" in connects.error
    assert not connects(secured.url, stranger)
    assert not connects(secured.url_for(password="wrong"), "--ssl-mode=VERIFY_CA", trusted)
    assert "refused the login" in connects.error
    assert connects(by_name, "--ssl-mode=VERIFY_IDENTITY", trusted)
    assert not connects(by_name, "--ssl-mode=VERIFY_IDENTITY", stranger)
    assert not connects(secured.url, "--ssl-mode=VERIFY_IDENTITY", trusted)
    assert "cannot use TLS" in connects.error


def test_folders_of_authorities_and_revoked_certificates(secured, keys, connects, tmp_path):
    """An option file's lines for the mysql client must not be passed over."""
    def openssl(*words):
        subprocess.run(["openssl", *words], cwd=tmp_path, check=True, capture_output=True)

    def connects_with(*lines):
        (tmp_path / "my.cnf").write_text("\n".join(["[client]", *lines]))
        return connects(secured.url, "--defaults-file", "my.cnf")

    (tmp_path / "index").touch()
    (tmp_path / "ca.cnf").write_text("[ca]\ndefault_ca=ca\ndatabase=index\ndefault_md=sha256")
    authority = ["ca", "-config", "ca.cnf", "-cert", keys / "ca.pem", "-keyfile", keys / "ca.key"]
    for name in ("ca", "stranger", "clean", "revoked"):
        (tmp_path / name).mkdir()
    openssl(*authority, "-gencrl", "-crldays", "2", "-out", "clean/list.pem")
    openssl(*authority, "-revoke", keys / "localhost.pem")
    openssl(*authority, "-gencrl", "-crldays", "2", "-out", "revoked/list.pem")
    for name in ("ca", "stranger"):
        shutil.copy(keys / f"{name}.pem", tmp_path / name)
    openssl("rehash", "ca", "stranger", "clean", "revoked")

    assert connects_with("ssl-capath=ca")
    assert not connects_with("ssl-capath=stranger") and "cannot use TLS" in connects.error
    assert not connects_with("skip-ssl", "ssl", "ssl-capath=stranger")
    assert connects_with("ssl", "skip-ssl", "ssl-capath=stranger")
    for line in ("ssl-crl={}/list.pem", "ssl-crlpath={}"):
        assert connects_with("ssl-capath=ca", line.format("clean"))
        assert not connects_with("ssl-capath=ca", line.format("revoked"))
        assert "cannot use TLS" in connects.error


def test_a_client_certificate_is_presented(secured, keys, connects):
    url = secured.url_for("certified", "password")
    assert not connects(url)
    assert connects(url, f"--ssl-cert={keys}/client.pem", f"--ssl-key={keys}/client.key")


def test_a_server_without_tls_is_sent_no_login_when_tls_is_required(mariadb, keys, connects, proxy):
    assert connects(mariadb.url)
    link = proxy(mariadb.port)
    link.hold(mariadb.user.encode())
    for mode in ("REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"):
        assert not connects(link.route(mariadb.url), f"--ssl-mode={mode}",
                            f"--ssl-ca={keys}/ca.pem")
        assert "TLS" in connects.error and not link.holding


class Listener:
    """Speaks TLS as localhost, after a MySQL server's greeting if given one, and only listens."""

    def __init__(self, keys, greeting=b""):
        self.heard = []
        self._greeting = greeting
        self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._context.load_cert_chain(keys / "localhost.pem", keys / "localhost.key")
        self._socket = socket.create_server((HOST, 0))
        self.port = self._socket.getsockname()[1]
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def _serve(self):
        with suppress(OSError):
            while True:
                with self._socket.accept()[0] as plain, suppress(OSError):
                    self.heard.append(b"")
                    if self._greeting:
                        plain.sendall(self._greeting)
                        plain.recv(36, socket.MSG_WAITALL)  # the request for TLS
                    with self._context.wrap_socket(plain, server_side=True) as secure:
                        self.heard[-1] = secure.recv(4096)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._socket.shutdown(socket.SHUT_RDWR)
        self._thread.join()
        self._socket.close()


def test_a_server_with_a_bad_certificate_is_sent_no_login(secured, keys, connects):
    with socket.create_connection((HOST, secured.port)) as real:
        greeting = real.recv(4096)
    for authority, is_sent in (("ca", True), ("stranger", False)):
        with Listener(keys, greeting) as server:
            assert not connects(f"mysql://someone:pw@localhost:{server.port}",
                                "--ssl-mode=VERIFY_CA", f"--ssl-ca={keys}/{authority}.pem")
        assert server.heard and (b"someone" in b"".join(server.heard)) == is_sent


@pytest.mark.parametrize("to", ["mongodb://localhost:{}/?tls=true",
                                "kafka://localhost:{}/topic -X security.protocol=ssl"])
def test_destinations_still_go_by_the_systems_authorities(secured, keys, rowtap, to):
    """The login to MySQL skips loading them, in the same process."""
    for authority, is_trusted in (("ca", True), ("stranger", False)):
        with Listener(keys) as server:
            process = rowtap.start("forward", secured.url, "--to", *to.format(server.port).split(),
                                   env={"SSL_CERT_FILE": keys / f"{authority}.pem"})
            process.wait_until(lambda: any(server.heard) if is_trusted else
                               "certificate" in process.err)
            process.kill()
        assert any(server.heard) == is_trusted


@pytest.mark.parametrize("to", ["mongodb://localhost:{}", "kafka://localhost:{}/topic",
                                "swebhdfs://localhost:{}/folder", "clickhouses://localhost:{}"])
def test_to_ca_means_tls_with_that_authority(secured, keys, rowtap, to):
    def forward(url, authority):
        return rowtap.start("forward", secured.url, "--to", url.format(server.port), "--to-ca",
                            keys / f"{authority}.pem")

    with Listener(keys) as server:
        assert "certificate" in forward(to, "stranger").wait(1).err
        assert "certificate" in forward(to.replace("localhost", HOST), "ca").wait(1).err
        plain = to.replace("sweb", "web").replace("houses", "house")
        assert plain == to or "has no TLS" in forward(plain, "ca").wait(2).err
        assert not any(server.heard)
        forward(to, "ca").wait_until(lambda: any(server.heard))
