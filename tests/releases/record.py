"""Keeps what $ROWTAP stores, in the folder of its version. Run it once, for a release.

PYTHONPATH=tests /usr/bin/python3 -m releases.record
"""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

import releases
from support.clickhouse import ClickHouse
from support.mongodb import MongoDB
from support.mysql import MySQL
from support.paths import PROGRAM
from support.runner import Rowtap
from support.waiting import wait_until

CONFIGURATION = {
    "version": 1, "socket": "server.sock", "user": MySQL.user, "include": "shop",
    "forwards": {
        "documents": {"to": "${MONGODB}"},
        "columns": {"to": "${CLICKHOUSE}"},
        "leased-log": {"to": "${MONGODB}", "log": True, "state": "${MONGODB}"},
        "half-copied": {"to": "${MONGODB}", "include": "bulk", "copy-rate": "${RATE:-100000}"},
    },
}
UNLOGGED = """SET sql_log_bin = 0; CREATE DATABASE shop; CREATE DATABASE bulk;
CREATE TABLE bulk.numbers (n INT PRIMARY KEY);
INSERT INTO bulk.numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION SELECT n + 1 FROM s WHERE n < 300)
  SELECT n FROM s;
CREATE TABLE shop.people (id INT PRIMARY KEY, phone VARCHAR(20), kind ENUM('new', 'old'));
CREATE TABLE shop.visits (day DATE, paid DECIMAL(6, 2));
CREATE TABLE shop.gone (only_history_has_this INT PRIMARY KEY);
INSERT INTO shop.people VALUES (1, '555-0100', 'new');
INSERT INTO shop.visits VALUES ('2027-01-02', 1.50), ('2027-01-02', 1.50)"""
CHANGES = """INSERT INTO shop.people VALUES (2, '555-0199', 'new');
INSERT INTO shop.gone VALUES (1); UPDATE shop.people SET kind = 'old' WHERE id = 1"""


def settled(rowtap: Rowtap, name: str, at: str = "") -> bool:
    """Whether that mirror has saved that it follows every table, and at that position if given."""
    paths = list(rowtap.state.glob(f"{name}.json"))
    saved = json.loads(paths[0].read_text())["checkpoint"] if paths else {}
    phases = {table["phase"] for table in saved.get("delivery", {}).get("tables", [])}
    return phases == {"following"} and at in ("", "{file}:{offset}".format(**saved["bookmark"]))


def play(rowtap: Rowtap, server: MySQL, mongodb: MongoDB, clickhouse: ClickHouse) -> None:
    server.sql(UNLOGGED)
    rowtap(*releases.TO_FILES)
    run = rowtap.start("run", "forwards.json", env=releases.variables(mongodb, clickhouse, RATE=10))
    run.wait_for_err("leased-log: running")
    run.wait_until(lambda: all(settled(rowtap, name) for name in ("documents", "columns")))
    server.sql(CHANGES)
    rowtap("tail", *releases.SOURCE, "--from", "oldest", "--until", "now")
    server.sql("DROP TABLE shop.gone")
    wait_until(lambda: settled(rowtap, "documents", server.position()) and
               settled(rowtap, "columns", server.position()) and
               mongodb.client.rowtap.changes.count_documents({}) == 4 and
               mongodb.client.bulk.numbers.count_documents({}) > 5, "the forwards to catch up")
    run.stop()
    rowtap(*releases.TO_FILES)
    console = rowtap.console(*releases.SOURCE)
    console.wait_for("LIVE")
    console.command("exclude shop.visits")
    console.command("quit")
    console.wait_exit()


def main() -> None:
    with (tempfile.TemporaryDirectory() as scratch, MongoDB() as mongodb,
          ClickHouse() as clickhouse, closing(Rowtap(PROGRAM, Path(scratch))) as rowtap):
        kept = releases.FOLDER / rowtap("--version").lines[0].split()[1]
        kept.mkdir()
        for folder in (kept, rowtap.folder):
            (folder / "forwards.json").write_text(json.dumps(CONFIGURATION, indent=1) + "\n")
        with releases.new_server(rowtap, kept) as server:
            play(rowtap, server, mongodb, clickhouse)
            (kept / "tables.sql").write_bytes(
                server.run_tool("mysqldump", "--compact", "--set-gtid-purged=OFF", "--databases",
                                *releases.DATABASES))
            server.stop()
            for path in (server.data / "auto.cnf", *server.binlog_files()):
                shutil.copy(path, kept)
        (kept / "mongodb.json").write_text(releases.dump_mongodb(mongodb) + "\n")
        (kept / "clickhouse.json").write_text(releases.dump_clickhouse(clickhouse) + "\n")
        for name in releases.KEPT_FOLDERS:
            shutil.copytree(rowtap.folder / name, kept / name,
                            ignore=shutil.ignore_patterns("*.lock"))


if __name__ == "__main__":
    main()
