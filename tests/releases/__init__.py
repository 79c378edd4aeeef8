"""All that a released rowtap stores, in a folder for each version, and the scene that it is of."""

import json
import shutil
from pathlib import Path
from typing import Any

from bson import CodecOptions, json_util
from bson.binary import STANDARD, UUID_SUBTYPE, Binary

from support.clickhouse import ClickHouse
from support.mongodb import MongoDB
from support.mysql import MySQL
from support.runner import Rowtap

FOLDER = Path(__file__).parent
VERSIONS = sorted(path.parent.name for path in FOLDER.glob("*/forwards.json"))
DATABASES = ("shop", "bulk")
KEPT_FOLDERS = ("home", "out")
EXACT = json_util.JSONOptions(json_mode=json_util.JSONMode.CANONICAL, uuid_representation=STANDARD)

# A derived name, which is the checkpoint's, needs addresses that are the same in every run.
SOURCE = ["--socket", "server.sock", "--user", MySQL.user]
TO_FILES = ["forward", *SOURCE, "--include", "shop", "--mask", "shop.people.phone", "--snapshot",
            "--to", "file:///proc/self/cwd/out/{table}", "--until", "now"]


def new_server(rowtap: Rowtap, contents: Path) -> MySQL:
    """Not yet started, with the identity and the binlog files that `contents` has, if any."""
    server = MySQL("mysql-gtid")
    for path in contents.glob("auto.cnf"):
        shutil.copy(path, server.data)
    copies = [shutil.copy(path, server.binlogs) for path in sorted(contents.glob("binlog.*"))]
    (server.binlogs / "binlog.index").write_text("".join(f"{path}\n" for path in copies))
    (rowtap.folder / "server.sock").symlink_to(server.socket)
    rowtap.env["MYSQL_PWD"] = server.password
    return server


def variables(mongodb: MongoDB, clickhouse: ClickHouse, **more: object) -> dict[str, object]:
    """For forwards.json."""
    return {"MONGODB": mongodb.url, "CLICKHOUSE": clickhouse.url, **more}


def _database(mongodb: MongoDB, name: str) -> Any:
    return mongodb.client.get_database(name, CodecOptions(uuid_representation=STANDARD))


def dump_mongodb(mongodb: MongoDB) -> str:
    """With the UUIDs by which rowtap knows its own collections."""
    found = [{"db": db.name, "name": about["name"], "uuid": about["info"]["uuid"],
              "documents": list(db[about["name"]].find())}
             for db in (_database(mongodb, name) for name in ("rowtap", *DATABASES))
             for about in db.list_collections()]
    return str(json_util.dumps(found, json_options=EXACT))


def load_mongodb(mongodb: MongoDB, text: str) -> None:
    for found in json_util.loads(text, json_options=EXACT):
        create = {"op": "c", "ns": f"{found['db']}.$cmd", "o": {"create": found["name"]},
                  "ui": Binary(found["uuid"].bytes, UUID_SUBTYPE)}
        mongodb.client.admin.command("applyOps", [create])
        if found["documents"]:
            _database(mongodb, found["db"])[found["name"]].insert_many(found["documents"])


def dump_clickhouse(clickhouse: ClickHouse) -> str:
    statements = []
    for db in ("rowtap", "shop"):
        statements.append(f"CREATE DATABASE {db}")
        for table in (f"{db}.{name}" for name in clickhouse.tables(db)):
            rows = clickhouse.send(f"SELECT * FROM {table} FORMAT Values".encode()).decode()
            create = clickhouse.value(f"SHOW CREATE TABLE {table} SETTINGS "
                                      "show_table_uuid_in_table_create_query_if_not_nil = 1")
            statements += [str(create), f"INSERT INTO {table} VALUES {rows}"]
    return json.dumps(statements, indent=0)


def load_clickhouse(clickhouse: ClickHouse, text: str) -> None:
    for statement in json.loads(text):
        clickhouse.sql(statement)
