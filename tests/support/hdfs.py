"""A real HDFS of one NameNode and one DataNode, with or without Kerberos and TLS."""

import getpass
import json
import os
import socket
import subprocess
import urllib.parse
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Optional

from support import install
from support.daemon import Daemon
from support.ports import HOST, free_port
from support.waiting import wait_until

REALM = "TEST.LOCAL"
DEBIAN_JARS = ["jsr311-api", "jersey1-core", "jersey1-server", "jersey1-servlet"]
CLASHING_JARS = ("jersey-", "jakarta.ws.rs", "spark-", "hive-", "scala")
QUICK_JAVA = ["-Xmx256m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto",
              "-XX:-UsePerfData", "-Djava.net.preferIPv4Stack=true", "-Dfile.encoding=UTF-8"]
KERBEROS_JAVA = ["--add-exports=java.security.jgss/sun.security.krb5=ALL-UNNAMED",
                 "--add-exports=java.security.jgss/sun.security.jgss=ALL-UNNAMED",
                 "--add-opens=java.security.jgss/sun.security.jgss.krb5=ALL-UNNAMED"]


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _run(*command: object, env: Optional[dict[str, str]] = None) -> bytes:
    done = subprocess.run(list(map(str, command)), capture_output=True,
                          env={**os.environ, **(env or {})})
    assert done.returncode == 0, f"{command[0]} failed: {done.stderr[-3000:]!r}"
    return done.stdout


class Kerberos(Daemon):
    """A realm with the servers' principals in one keytab and the user alice in another."""

    def __init__(self) -> None:
        super().__init__("kerberos")
        self.settings = self.folder / "krb5.conf"
        self.server_keytab, self.user_keytab = self.folder / "servers", self.folder / "alice"
        self.env = {"KRB5_CONFIG": str(self.settings), "KRB5_KDC_PROFILE": str(self.settings)}
        address = f"{HOST}:{self.port}"
        self.settings.write_text(f"""\
[libdefaults]
default_realm = {REALM}
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
rdns = false
udp_preference_limit = 1
[kdcdefaults]
kdc_listen = {address}
kdc_tcp_listen = {address}
[realms]
{REALM} = {{
kdc = {address}
database_name = {self.folder}/db
key_stash_file = {self.folder}/stash
}}
""")
        _run("/usr/sbin/kdb5_util", "create", "-s", "-P", "test", env=self.env)
        for name in ("hdfs/localhost", "HTTP/localhost", "alice"):
            keytab = self.user_keytab if name == "alice" else self.server_keytab
            for query in (f"addprinc -randkey {name}", f"ktadd -k {keytab} {name}"):
                _run("/usr/sbin/kadmin.local", "-q", query, env=self.env)

    def command(self) -> list[object]:
        return ["env", *(f"{name}={value}" for name, value in self.env.items()),
                "/usr/sbin/krb5kdc", "-n"]

    def is_ready(self) -> bool:
        return _listens(self.port)

    def log_in(self, cache: Path) -> dict[str, str]:
        """Gets alice a ticket, and returns the environment that uses it."""
        env = {**self.env, "KRB5CCNAME": str(cache)}
        _run("kinit", "-kt", self.user_keytab, "alice", env=env)
        return env


class _Node(Daemon):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.words: list[object] = []

    def command(self) -> list[object]:
        return self.words

    def is_ready(self) -> bool:
        return True


class Hdfs(ExitStack):
    """With `secure`, it asks for Kerberos, and also answers over TLS on `tls_port`."""

    def __init__(self, secure: bool = False) -> None:
        super().__init__()
        self.secure = secure
        self.host = "localhost" if secure else HOST
        self.port, self.tls_port = free_port(), free_port()
        self._curl_env: dict[str, str] = {}

    def __enter__(self) -> "Hdfs":
        try:
            self._start()
        except BaseException:
            self.close()
            raise
        return self

    def url(self, path: str, user: str = "") -> str:
        return f"webhdfs://{user}{'@' if user else ''}{self.host}:{self.port}{path}"

    def request(self, method: str, path: str, operation: str, *curl: str,
                **parameters: str) -> bytes:
        if not self.secure:
            parameters["user.name"] = getpass.getuser()
        query = urllib.parse.urlencode({"op": operation, **parameters})
        return _run("curl", "--silent", "--location", "--noproxy", "*", "--negotiate", "--user",
                    ":", "--request", method, *curl,
                    f"http://{self.host}:{self.port}/webhdfs/v1{urllib.parse.quote(path)}?{query}",
                    env=self._curl_env)

    def entries(self, path: str) -> dict[str, Any]:
        """The status of every file and folder under the path, by its path from there."""
        listing = json.loads(self.request("GET", path, "LISTSTATUS"))
        found = {}
        for status in listing.get("FileStatuses", {}).get("FileStatus", []):
            name = status["pathSuffix"]
            found[name] = status
            if status["type"] == "DIRECTORY":
                found.update({f"{name}/{rest}": below
                              for rest, below in self.entries(f"{path}/{name}").items()})
        return found

    def _start(self) -> None:
        jars = install.prefix("hadoop") / "pyspark" / "jars"
        name_node, data_node = _Node("namenode"), _Node("datanode")
        self.callback(name_node.close)
        self.callback(data_node.close)
        self.folder = name_node.folder
        self.rpc_port = name_node.port
        options = self._configure()
        class_path = [self.folder, *(f"/usr/share/java/{name}.jar" for name in DEBIAN_JARS),
                      *(jar for jar in sorted(jars.iterdir())
                        if not jar.name.startswith(CLASHING_JARS))]
        java = ["java", *QUICK_JAVA, *options, f"-Dhadoop.log.dir={self.folder}",
                f"-Djava.io.tmpdir={self.folder}", "-cp", ":".join(map(str, class_path))]
        name_node.words = [*java, "org.apache.hadoop.hdfs.server.namenode.NameNode"]
        data_node.words = [*java, "org.apache.hadoop.hdfs.server.datanode.DataNode"]
        _run(*name_node.words, "-format", "-force")
        name_node.start()
        data_node.start()

        def logs() -> str:
            return "".join(node.log.read_text()[-3000:] for node in (name_node, data_node))

        def ready() -> bool:
            assert name_node.running and data_node.running, f"HDFS did not start:\n{logs()}"
            return "Successfully sent block report" in data_node.log.read_text()

        wait_until(ready, lambda: f"HDFS to start:\n{logs()}", 200)

    def _configure(self) -> list[str]:
        """Writes the settings, and returns the options that Java needs for them."""
        for page in ("hdfs", "datanode", "static"):
            (self.folder / "webapps" / page).mkdir(parents=True)
        (self.folder / "log4j.properties").write_text(
            "log4j.rootLogger=INFO,c\nlog4j.appender.c=org.apache.log4j.ConsoleAppender\n"
            "log4j.appender.c.layout=org.apache.log4j.SimpleLayout\n")
        settings: dict[str, object] = {
            "fs.defaultFS": f"hdfs://{HOST}:{self.rpc_port}", "hadoop.tmp.dir": self.folder,
            "dfs.replication": 1, "dfs.namenode.safemode.extension": 0,
            "dfs.heartbeat.interval": 1, "dfs.datanode.hostname": self.host,
            "dfs.namenode.replication.considerLoad": "false", "dfs.blocksize": "8m",
            "ipc.client.connect.retry.interval": 100, "ipc.client.connect.max.retries": 1000,
            "dfs.namenode.http-address": f"{HOST}:{self.port}",
            "dfs.namenode.https-address": f"{HOST}:{self.tls_port}",
            **{f"dfs.datanode.{kind}address": f"{HOST}:{free_port()}"
               for kind in ("", "http.", "https.", "ipc.")}}
        options = self._secure(settings) if self.secure else []
        self._write_settings("core-site", settings)
        self._write_settings("hdfs-site", settings)
        return options

    def _secure(self, settings: dict[str, object]) -> list[str]:
        self.kerberos = self.enter_context(Kerberos())
        self._curl_env = self.kerberos.log_in(self.folder / "ticket")
        self.certificate, key, store = (self.folder / name for name in ("cert", "key", "store"))
        _run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost",
             "-keyout", key, "-out", self.certificate)
        _run("openssl", "pkcs12", "-export", "-in", self.certificate, "-inkey", key, "-out", store,
             "-passout", "pass:secret")
        self._write_settings("ssl-server", {"ssl.server.keystore.location": store,
                                            "ssl.server.keystore.password": "secret",
                                            "ssl.server.keystore.keypassword": "secret"})
        keytab = self.kerberos.server_keytab
        settings.update({
            "hadoop.security.authentication": "kerberos", "dfs.http.policy": "HTTP_AND_HTTPS",
            "hadoop.ssl.enabled.protocols": "TLSv1.2", "ignore.secure.ports.for.testing": "true",
            "dfs.block.access.token.enable": "true", "dfs.permissions.enabled": "false",
            "dfs.web.authentication.kerberos.principal": f"HTTP/localhost@{REALM}",
            "dfs.web.authentication.kerberos.keytab": keytab})
        for node in ("namenode", "datanode"):
            settings[f"dfs.{node}.kerberos.principal"] = f"hdfs/localhost@{REALM}"
            settings[f"dfs.{node}.keytab.file"] = keytab
        # Hadoop's old web server takes part of TLS 1.3 for a renegotiation, and hangs up.
        (self.folder / "security").write_text("jdk.tls.disabledAlgorithms=TLSv1.3\n")
        return [f"-Djava.security.krb5.conf={self.kerberos.settings}", *KERBEROS_JAVA,
                f"-Djava.security.properties={self.folder}/security"]

    def _write_settings(self, name: str, settings: dict[str, object]) -> None:
        properties = "".join(f"<property><name>{key}</name><value>{value}</value></property>"
                             for key, value in settings.items())
        (self.folder / f"{name}.xml").write_text(f"<configuration>{properties}</configuration>")
