"""A mirror ends equal after each story of mirror_stories.sql, followed or replayed."""

import re
from pathlib import Path

import pytest

from support.mirror import all_differences

STORIES = re.findall(r"^-- story: ([^\n(]*)(?:\((\w+)\))?\n(.*?)(?=^-- story:|\Z)",
                     Path(__file__).with_name("mirror_stories.sql").read_text(encoding="utf-8"),
                     re.MULTILINE | re.DOTALL)


@pytest.mark.servers("mysql", "mariadb")
def test_stories(server, new_db, mongodb, rowtap):
    start = server.position()
    stories = [(title, new_db(server), sql.split("-- pause")) for title, only, sql in STORIES
               if only in ("", "mariadb" if server.is_mariadb else "mysql")]
    words = [server.url, "--include", ",".join(db.name for _, db, _ in stories),
             "--to", mongodb.url]

    def differences():
        return [f"{title}: {line}" for title, db, _ in stories
                for line in all_differences(mongodb, db)]

    for step in range(max(len(parts) for *_, parts in stories)):
        for _, db, parts in stories:
            if step < len(parts):
                db.sql(parts[step].strip())
                db.reconnect()
        rowtap("forward", *words, "--until", "now")
    assert differences() == []

    mongodb.clear()
    rowtap("forward", *words, "--name", "replay", "--from", start, "--until", "now")
    assert differences() == []
    assert rowtap("verify", *words).out == ""
