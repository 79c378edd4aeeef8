"""The .deb that is built from the release tarball, unpacked outside the checkout."""

import re
import subprocess
import tarfile
from contextlib import closing

import pytest

from support.paths import ROOT
from support.runner import Rowtap


def built(pattern):
    paths = list((ROOT / "build" / "package-test").glob(pattern))
    assert paths, "./dev test tests/e2e/test_package.py builds the package"
    return paths[0]


@pytest.mark.servers("mariadb")
def test_the_package_is_complete_and_runs(db, rowtap, tmp_path):
    package, root = built("rowtap_*.deb"), tmp_path / "root"
    subprocess.run(["dpkg-deb", "--extract", package, root], check=True)
    depends = subprocess.check_output(["dpkg-deb", "--field", package, "Depends"], text=True)
    assert re.search("libmariadb|libmysqlclient", depends) and "librdkafka" in depends
    # The compiler may have come from elsewhere, with libraries that the host lacks.
    linked = subprocess.check_output(["readelf", "--dynamic", root / "usr/bin/rowtap"], text=True)
    assert "libmongoc" in linked and not re.search(r"RPATH|RUNPATH|libstdc\+\+|libgcc", linked)
    for path in ["man/man1/rowtap.1.gz", "bash-completion/completions/rowtap",
                 "zsh/vendor-completions/_rowtap", "doc/rowtap/copyright", "doc/rowtap/README.md",
                 "doc/rowtap/changelog.gz", "doc/rowtap/docs/install.md"]:
        assert (root / "usr/share" / path).stat().st_size > 0
    assert "/usr/bin/rowtap run" in (root / "lib/systemd/system/rowtap.service").read_text()

    db.sql("CREATE TABLE t (id INT PRIMARY KEY, note TEXT); INSERT INTO t VALUES (1, 'é')")
    with closing(Rowtap(root / "usr/bin/rowtap", tmp_path)) as installed:
        db.assert_replays(installed.tail(db))
        version = installed("--version").lines
    assert version == rowtap("--version").lines
    assert "librdkafka" in version[1] and {"mongodb", "kafka", "canal"} < set(version[2].split())


def test_the_tarball_has_the_sources_and_nothing_that_a_build_leaves():
    with tarfile.open(built("rowtap-*.tar.gz")) as tarball:
        names = {name.partition("/")[2] for name in tarball.getnames()}
    assert {"configure", "dev", "tests/conftest.py", "tests/cases/zero-dates.sql"} < names
    assert not [name for name in names if re.search(r"\.(o|pyc)$|\.pb-c\.", name)]
