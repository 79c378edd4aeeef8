"""Today's rowtap goes on from all that each release stored: nothing is copied again or repeated."""

import json
import re
import shutil

import pytest

import releases
from support import clickhouse_mirror
from support.database import Database
from support.mirror import assert_mirrored
from support.mysql import Session


class Restored(Database):
    def __init__(self, server, name):
        self.server, self.name = server, name
        Session.__init__(self, server.socket, name)


@pytest.mark.parametrize("version", releases.VERSIONS)
def test_an_upgrade_goes_on_where_a_release_stopped(version, rowtap, mongodb, clickhouse, cleanup):
    kept = releases.FOLDER / version
    shutil.copytree(kept, rowtap.folder, dirs_exist_ok=True)
    server = cleanup.enter_context(releases.new_server(rowtap, kept))
    server.script("SET sql_log_bin = 0;" + (kept / "tables.sql").read_text())
    releases.load_mongodb(mongodb, (kept / "mongodb.json").read_text())
    releases.load_clickhouse(clickhouse, (kept / "clickhouse.json").read_text())
    shop, bulk = (cleanup.enter_context(Restored(server, name)) for name in releases.DATABASES)
    left_to_copy = len(bulk.rows("numbers")) - len(mongodb.documents("bulk", "numbers"))

    past = rowtap("tail", *releases.SOURCE, "--include", "shop.gone", "--from", "oldest",
                  "--until", "now")
    assert past.changes[0]["after"] == {"only_history_has_this": 1}

    shop.sql("UPDATE people SET kind = 'old' WHERE id = 2; DELETE FROM visits LIMIT 1")
    log = rowtap("run", "forwards.json", "--until", "now",
                 env=releases.variables(mongodb, clickhouse)).err
    assert dict(re.findall(r"info ([\w-]+): .* after (\d+) changes", log)) == {
        "documents": "2", "columns": "2", "leased-log": "2", "half-copied": str(left_to_copy)}, log
    assert_mirrored(mongodb, shop)
    assert_mirrored(mongodb, bulk)
    assert not clickhouse_mirror.all_differences(clickhouse, shop)
    assert [change["op"] for change in mongodb.documents("rowtap", "changes")] == [
        "insert", "insert", "update", "ddl", "update", "delete"]

    rowtap(*releases.TO_FILES)
    people = [json.loads(line) for path in sorted(rowtap.folder.glob("out/people/*"))
              for line in path.read_text().splitlines()]
    assert [change["op"] for change in people] == ["snapshot", "insert", "update", "update"]
    assert people[3]["before"] == people[1]["after"], "the mask has the same key"

    console = rowtap.console(*releases.SOURCE)
    console.wait_for("LIVE")
    console.keys(":", "Up", "Up")
    console.wait_for(":exclude shop.visits")
