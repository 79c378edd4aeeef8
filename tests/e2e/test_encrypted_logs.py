"""An encrypted log is read through its server, and named as encrypted from its files."""

import pytest

from support import install


@pytest.fixture(params=["mariadb", "mysql-8.0"])
def encrypting(request, private_server, tmp_path):
    if request.param != "mariadb":
        return private_server(request.param, "--early-plugin-load=keyring_file.so",
                              f"--keyring-file-data={tmp_path}/keyring", "--binlog-encryption=ON",
                              "--gtid-mode=ON", "--enforce-gtid-consistency=ON")
    (tmp_path / "keys").write_text(f"1;{'5a' * 32}\n")
    plugins = install.prefix("mariadb-plugins") / "usr/lib/mysql/plugin"
    return private_server("mariadb", f"--plugin-dir={plugins}", "--plugin-load=file_key_management",
                          f"--file-key-management-filename={tmp_path}/keys", "--encrypt-binlog")


def test_an_encrypted_log(encrypting, new_db, rowtap):
    db = new_db(encrypting)
    db.sql("CREATE TABLE t (id INT PRIMARY KEY, note TEXT, gone INT)")
    starts = []
    for number in range(4):
        starts.append((db.position(), f"gtid:{encrypting.gtids()}"))
        db.sql("INSERT INTO t VALUES (%s, 'plain words', 7)", number)
        if number == 1:
            encrypting.rotate()
    changes = rowtap.tail(db)
    db.assert_replays(changes)
    assert [change["position"] for change in changes[1:]] == [start for start, _ in starts]

    # Only the CREATE, in the first file, now tells the names.
    db.sql("SET sql_log_bin = 0; DROP TABLE t")
    for number, places in enumerate(starts):
        for start in places:
            assert rowtap.tail(db, "--state", f"state{start}", start=start) == changes[number + 1:]

    file = encrypting.binlog_files()[-1]
    assert b"plain words" not in file.read_bytes()
    for arguments in ([file], [file.parent], ["-"], [file, "--from", starts[-1][0]],
                      [file.parent, "--from", starts[-1][1]], [file.parent, "--from", "-1h"]):
        result = rowtap("tail", *arguments, stdin=file, status=1)
        assert "encrypted" in result.err and result.out == "", arguments
