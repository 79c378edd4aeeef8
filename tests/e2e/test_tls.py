"""--ssl-mode means what it does to the mysql client, with either client library."""

import subprocess

import pytest

from support.mysql import MySQL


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
    assert not connects(secured.url, "--ssl-mode=VERIFY_CA", stranger)
    assert "cannot use TLS" in connects.error
    assert not connects(secured.url, stranger)
    assert connects(by_name, "--ssl-mode=VERIFY_IDENTITY", trusted)
    assert not connects(by_name, "--ssl-mode=VERIFY_IDENTITY", stranger)
    assert not connects(secured.url, "--ssl-mode=VERIFY_IDENTITY", trusted)
    assert "cannot use TLS" in connects.error


def test_a_client_certificate_is_presented(secured, keys, connects):
    url = secured.url_for("certified", "password")
    assert not connects(url)
    assert connects(url, f"--ssl-cert={keys}/client.pem", f"--ssl-key={keys}/client.key")


def test_a_server_without_tls_is_refused_only_when_tls_is_required(mariadb, keys, connects):
    assert connects(mariadb.url)
    for mode in ("REQUIRED", "VERIFY_CA", "VERIFY_IDENTITY"):
        assert not connects(mariadb.url, f"--ssl-mode={mode}", f"--ssl-ca={keys}/ca.pem")
        assert "TLS" in connects.error
