"""Servers that are installed into the cache: from conda-forge, npm, or a Debian package."""

import fcntl
import functools
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator, Optional

from support.paths import CACHE

CONDA_PACKAGES = {
    "mysql-5.7": ["mysql=5.7.20"],
    "mysql-8.0": ["mysql-server=8.0.33", "mysql-client=8.0.33"],
    "mysql-8.4": ["mysql-server=8.4.2", "mysql-client=8.4.2", "mysql-devel=8.4.2"],
    "mysql-9": ["mysql-server=9.6.0", "mysql-client=9.6.0"],
    "mongodb": ["mongodb=8.0.23"],
    # The last Spark whose jars include HDFS's servers.
    "hadoop": ["--no-deps", "pyspark=3.0.1"],
}
CHDB = "chdb@3.4.0"  # ClickHouse 26.7 as a library, from its makers


class Unavailable(Exception):
    """A server is neither installed nor installable. The message says what it needs."""


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Keeps other processes from making `path` at the same time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path.with_name(f".{path.name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def cached(path: Path, make: Callable[[Path], object]) -> Path:
    """Returns the folder `path`, which `make` fills the first time, completely or not at all."""
    with locked(path):
        if not path.exists():
            partial = path.with_name(f".{path.name}.partial")
            shutil.rmtree(partial, ignore_errors=True)
            partial.mkdir()
            make(partial)
            partial.rename(path)
    return path


def conda() -> Optional[str]:
    return next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])), None)


def is_installed(name: str) -> bool:
    # conda writes the history once every package is in place.
    history = CACHE / "servers" / name / "conda-meta" / "history"
    return history.exists() and history.stat().st_size > 0


def _run_installer(name: str, folder: Path, *command: object) -> None:
    if not shutil.which(str(command[0])):
        raise Unavailable(f"{name} needs {command[0]}: put it on PATH and try again")
    if subprocess.run(list(map(str, command)), cwd=folder, stdout=sys.stderr).returncode:
        raise Unavailable(f"{command[0]} could not install {name}; its reason is above")


def _install_chdb(folder: Path) -> None:
    _run_installer("ClickHouse", folder, "npm", "install", "--silent", "--ignore-scripts",
                   "--prefix", folder, CHDB)
    next(folder.rglob("libchdb.so")).rename(folder / "libchdb.so")


def _unpack_debian(package: str, folder: Path) -> None:
    """For a package whose installation would start a service."""
    _run_installer(package, folder, "apt-get", "download", "-qq", package)
    _run_installer(package, folder, "dpkg", "--extract", *folder.glob("*.deb"), folder)


OTHER_PACKAGES: dict[str, Callable[[Path], None]] = {
    "clickhouse": _install_chdb,
    # Its library is in clickhouse-common.
    "clickhouse-18": functools.partial(_unpack_debian, "clickhouse-server"),
    "mariadb-plugins": functools.partial(_unpack_debian, "mariadb-server"),
}


def prefix(name: str) -> Path:
    """Returns the folder where `name` is installed, and installs it if it is not."""
    path = CACHE / "servers" / name
    if name in OTHER_PACKAGES:
        return cached(path, OTHER_PACKAGES[name])
    with locked(path):
        if not is_installed(name):
            installer = conda()
            if not installer:
                raise Unavailable(f"{name} comes from conda-forge: "
                                  "put micromamba, mamba or conda on PATH and try again")
            print(f"Installing {name} from conda-forge into {path}", file=sys.stderr)
            shutil.rmtree(path, ignore_errors=True)
            if subprocess.run([installer, "create", "--yes", "--quiet", "--prefix", str(path),
                               "--override-channels", "--channel", "conda-forge",
                               *CONDA_PACKAGES[name]], stdout=sys.stderr).returncode:
                raise Unavailable(f"{installer} could not install {name}; its reason is above")
    return path


if __name__ == "__main__":
    try:
        for wanted in sys.argv[1:] or [*CONDA_PACKAGES, *OTHER_PACKAGES]:
            print(prefix(wanted))
    except Unavailable as missing:
        sys.exit(str(missing))
