"""Throw-away MongoDB servers."""

from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Optional

import pymongo
import pymongo.errors

from support import install
from support.daemon import Daemon


class MongoDB(Daemon):
    """A replica set of one member, or a standalone server, with fail points enabled."""

    def __init__(self, *options: str, replica_set: bool = True,
                 program: Optional[Path] = None) -> None:
        self.program = program or install.prefix("mongodb") / "bin" / "mongod"
        super().__init__("mongodb")
        self.options = list(options)
        self.url = f"mongodb://{self.host}:{self.port}"
        self.client: Any = None
        self._replica_set = replica_set
        self._needs_initiating = replica_set

    def command(self) -> list[object]:
        parameters = ["enableTestCommands=1", "diagnosticDataCollectionEnabled=false"]
        if self._replica_set:
            parameters.append("shutdownTimeoutMillisForSignaledShutdown=0")
        return [self.program, f"--dbpath={self.folder}", f"--bind_ip={self.host}",
                f"--port={self.port}", "--nounixsocket", "--wiredTigerCacheSizeGB=0.5",
                *(f"--setParameter={parameter}" for parameter in parameters),
                *(["--replSet=rs0", "--oplogSize=256"] if self._replica_set else []),
                *self.options]

    def is_ready(self) -> bool:
        try:
            with self._connect(serverSelectionTimeoutMS=200) as probe:
                if self._needs_initiating and "setName" not in probe.admin.command("isMaster"):
                    member = {"_id": 0, "host": f"{self.host}:{self.port}"}
                    probe.admin.command("replSetInitiate", {"_id": "rs0", "members": [member]})
                    self._needs_initiating = False
                if not probe.admin.command("isMaster")["ismaster"]:
                    return False
        except pymongo.errors.PyMongoError:
            return False
        self._disconnect()
        self.client = self._connect()
        return True

    def close(self) -> None:
        self._disconnect()
        super().close()

    def documents(self, database: str, collection: str) -> list[dict[str, Any]]:
        return list(self.client[database][collection].find().sort("_id"))

    def clear(self) -> None:
        # A killed forward may have left a transaction open, which a drop would wait for.
        self.client.admin.command("killAllSessions", [])
        for name in set(self.client.list_database_names()) - {"admin", "config", "local"}:
            self.client.drop_database(name)

    @contextmanager
    def failing(self, *commands: str, times: int = 0, **failure: object) -> Iterator[None]:
        """Makes commands fail, always or `times` times: failing("insert", errorCode=91)."""
        self.client.admin.command("configureFailPoint", "failCommand",
                                  mode={"times": times} if times else "alwaysOn",
                                  data=dict(failure, failCommands=list(commands)))
        try:
            yield
        finally:
            self.client.admin.command("configureFailPoint", "failCommand", mode="off")

    def _connect(self, **options: Any) -> Any:
        return pymongo.MongoClient(self.host, self.port, directConnection=True, **options)

    def _disconnect(self) -> None:
        # Closing ends the client's sessions, which would wait for a server that is down.
        if self.client and self.running:
            self.client.close()
        self.client = None
