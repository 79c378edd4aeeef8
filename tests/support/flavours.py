"""How each kind of MySQL server is found, initialised and configured."""

import hashlib
import os
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from support import install
from support.paths import CACHE

# Small and quick. Nothing here changes what reaches the binlog.
STORAGE_OPTIONS = ["--innodb-buffer-pool-size=32M", "--innodb-flush-log-at-trx-commit=2",
                   "--innodb-flush-method=nosync", "--innodb-use-native-aio=0",
                   "--skip-innodb-doublewrite", "--performance-schema=OFF"]

MARIADB_TOOLS = {"mysqld": "mariadbd", "mysql": "mariadb", "mysqlbinlog": "mariadb-binlog",
                 "mysqldump": "mariadb-dump"}


@dataclass(frozen=True)
class Flavour:
    """One installed server program."""

    prefix: Path
    is_mariadb: bool
    version: tuple[int, ...]

    @classmethod
    def at(cls, daemon: Path) -> "Flavour":
        banner = subprocess.check_output([daemon, "--no-defaults", "--version"], text=True)
        number = banner.split(" Ver ")[1].split()[0].split("-")[0]
        return cls(daemon.parents[1], "MariaDB" in banner, tuple(map(int, number.split("."))))

    @classmethod
    def named(cls, name: str) -> "Flavour":
        if name == "mariadb":
            return cls.at(Path("/usr/sbin/mariadbd"))
        return cls.at(install.prefix(name) / "bin" / "mysqld")

    def tool(self, name: str) -> Path:
        """The path of `mysqld`, `mysql`, `mysqlbinlog`, `mysqldump` and the like."""
        if self.is_mariadb:
            name = MARIADB_TOOLS.get(name, name)
        in_sbin = self.prefix / "sbin" / name
        return in_sbin if in_sbin.exists() else self.prefix / "bin" / name

    def options(self, data: Path) -> list[str]:
        options = ["--no-defaults", f"--datadir={data}", *STORAGE_OPTIONS]
        if os.geteuid() == 0:
            options.append("--user=root")
        if self.is_mariadb:
            # Debian's configuration, which --no-defaults skips, sets this character set.
            return options + ["--innodb-log-file-size=8M", "--character-set-server=utf8mb4"]
        if self.version < (8,):
            return options + ["--innodb-log-file-size=8M",
                              f"--lc-messages-dir={self.prefix}/share/mysql"]
        return options + ["--innodb-redo-log-capacity=16M", "--mysqlx=OFF"]

    def empty_data(self) -> Path:
        """An initialised data folder to copy, since initialising takes seconds."""
        recipe = hashlib.sha256(repr((self, self.options(Path()))).encode()).hexdigest()[:12]
        return install.cached(CACHE / "data" / recipe, self._fill)

    def _fill(self, cache: Path) -> None:
        # Ubuntu's AppArmor profile lets mysqld write to /tmp, but not to a home folder.
        with tempfile.TemporaryDirectory(prefix="rowtap-empty-") as data:
            self._initialise(Path(data))
            shutil.copytree(data, cache, dirs_exist_ok=True)

    def _initialise(self, data: Path) -> None:
        if self.is_mariadb:
            command = [str(self.tool("mariadb-install-db")), *self.options(data),
                       "--auth-root-authentication-method=normal", "--skip-test-db",
                       "--force"]  # or it stops where the host's name does not resolve
        else:
            command = [str(self.tool("mysqld")), *self.options(data), "--initialize-insecure"]
        done = subprocess.run(command, capture_output=True, text=True)
        assert done.returncode == 0, f"{command[0]} failed:\n{done.stdout}{done.stderr}"
        # Without this file, each copy makes up a server_uuid of its own.
        (data / "auto.cnf").unlink(missing_ok=True)
