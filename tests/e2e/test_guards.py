"""A drop or mask rule that is mistyped, or left behind by a rename, lets nothing out."""

import re

import pytest

from support.screen import wait_for_state

USERS = ("CREATE TABLE other (id INT PRIMARY KEY); INSERT INTO other VALUES (1);"
         "CREATE TABLE users (id INT PRIMARY KEY, email TEXT);"
         "INSERT INTO users VALUES (1, 'secret')")


@pytest.fixture
def log_file(db):
    """Begins a file for this test alone."""
    file = db.server.rotate()
    db.start = db.position()
    return file


def test_every_command_refuses_a_mistyped_column(db, log_file, rowtap, mongodb):
    db.sql(USERS)
    rule = ["--mask", f"{db.name}.users.emial"]
    results = [rowtap.over(command, db, *rule, status=1) for command in ("tail", "top", "undo")]
    results += [
        rowtap("tail", log_file, *rule, status=1),
        rowtap("forward", log_file, *rule, "--to", f"file://{rowtap.folder}/out", status=1),
        rowtap("forward", db.url, "--include", db.name, *rule, "--to", mongodb.url, status=1),
        rowtap("verify", db.url, "--include", db.name, *rule, "--to", mongodb.url, "--repair",
               status=1)]
    for result in results:
        assert result.err.count("matches no column; nearest: email") == 1 and not result.out
    assert db.name not in mongodb.client.list_database_names()
    assert not (rowtap.folder / "out").exists() and not list(rowtap.state.glob("*.json"))
    server = db.server
    (rowtap.home / ".my.cnf").write_text(f"[client]\nhost={server.host}\nport={server.port}\n"
                                         f"user={server.user}\npassword={server.password}\n")
    for console in (rowtap.console(db.url, *rule), rowtap.console(*rule)):
        assert console.wait_exit() == 1 and "nearest: email" in console.close()


def test_each_kind_of_typo(db, log_file, rowtap):
    db.sql(USERS)
    for rule, nearest in [("*.*.emial", "email"), (f"{db.name}.u*.emial", "email"),
                          (rf"{db.name}\.users\.e_mail", "email"),
                          (f"{db.name}.user.email", f"{db.name}.users")]:
        for result in (rowtap.over("tail", db, "--drop", rule, status=1),
                       rowtap("tail", log_file, "--drop", rule, status=1),
                       rowtap("tail", "-", "--drop", rule, stdin=log_file, status=1)):
            assert f"nearest: {nearest}" in result.err and "secret" not in result.out, rule
    # A file need not hold every table, and a rule may be for a table that is not selected.
    rowtap("tail", log_file, "--drop", "*.*.passport")
    rowtap.over("tail", db, "--drop", f"{db.name}.users.emial", "--exclude", "*.users")


def test_a_table_that_is_made_later(db, rowtap):
    process = rowtap.start("tail", db.url, "--include", db.name, "--from", db.start,
                           "--mask", f"{db.name}.users.emial")
    console = rowtap.console(db.url, "--mask", f"{db.name}.users.emial")
    process.wait_for_err("matches no")
    wait_for_state(console, "LIVE")
    db.sql(USERS)
    assert "secret" not in console.wait_for(re.compile(r"\d [+!] \S+\.users .*emial"))
    result = process.wait(1)
    assert "nearest: email" in result.err and "secret" not in result.out


def test_columns_that_come_and_go(db, log_file, rowtap, mongodb):
    def forward(column, status=0):
        return rowtap("forward", db.url, "--include", db.name, "--to", mongodb.url, "--until",
                      "now", "--drop", f"{db.name}.users.{column}", status=status)

    db.sql(USERS)
    assert "{card}" in forward("card", status=1).err
    forward("{card}")
    db.sql("ALTER TABLE users ADD card TEXT; UPDATE users SET card = '4111-1111'")
    forward("{card}")
    assert mongodb.documents(db.name, "users") == [{"_id": 1, "id": 1, "email": "secret"}]
    forward("card")
    db.sql("ALTER TABLE users DROP card")
    forward("card")
    forward("card")
    rule = ["--drop", f"{db.name}.users.card"]
    for result in (rowtap.over("tail", db, *rule), rowtap("tail", log_file, *rule)):
        assert "secret" in result.out and "4111-1111" not in result.out


@pytest.mark.parametrize("rename, name", [("ALTER TABLE users RENAME COLUMN email TO `e.m`",
                                           "users"), ("RENAME TABLE users TO people", "people")])
def test_undo_stops_at_a_rename_and_the_console_follows_it(db, rowtap, rename, name):
    db.sql(USERS)
    start = db.position()
    rule = ["--mask", f"{db.name}.users.email"]
    console = rowtap.console(db.url, *rule)
    wait_for_state(console, "LIVE")
    db.sql(f"{rename}; INSERT INTO {name} VALUES (77, 'secret')")
    assert "secret" not in console.wait_for("id=77", "was renamed")
    for command in ("undo", "tail"):
        for rules in (rule, ["--drop", f"{db.name}.users.*mail"]):
            result = rowtap.over(command, db, *rules, start=start, status=1)
            assert "was renamed" in result.err and not result.out
