"""The fixtures of the end-to-end tests. docs/testing.md describes them."""

import functools
import os
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any, Callable, Generator, Iterator

import pytest

from support import install, sanitizers
from support.cases import case_names, load_case
from support.clickhouse import ClickHouse
from support.database import Database
from support.hdfs import Hdfs
from support.kafka import Kafka, MockKafka, any_kafka
from support.mongodb import MongoDB
from support.mysql import MySQL
from support.paths import ORACLE_PROGRAM, PROGRAM
from support.proxy import Proxy
from support.runner import Rowtap

Servers = Callable[[str], MySQL]


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--sanitizer", choices=["asan", "tsan"], help="what $ROWTAP was built with")


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if sanitizers.can_run(config.getoption("sanitizer"), item)]


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    servers = metafunc.definition.get_closest_marker("servers")
    cases = metafunc.definition.get_closest_marker("cases")
    if cases:
        # With both marks, a case runs on each of the named servers that is of its kind.
        runs = [pytest.param(case, name, id=f"{case.name}-{name}")
                for case in map(load_case, cases.args or case_names())
                for name in (servers.args if servers else case.servers)
                if any(name.startswith(kind) for kind in case.servers)]
        metafunc.parametrize("case, server", runs, indirect=["server"])
    elif servers:
        metafunc.parametrize("server", servers.args, indirect=True)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, None]:
    """A server that cannot be installed skips its tests, except in CI, where nothing may skip."""
    report = (yield).get_result()
    if os.environ.get("CI"):
        if report.skipped:
            report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    elif call.excinfo and call.excinfo.errisinstance(install.Unavailable):
        report.outcome = "skipped"
        report.longrepr = (item.location[0], 0, str(call.excinfo.value))


@pytest.fixture
def cleanup() -> Iterator[ExitStack]:
    with ExitStack() as stack:
        yield stack


@pytest.fixture(scope="session")
def servers() -> Iterator[Servers]:
    """servers(NAME) is the shared server of that profile, started on first use."""
    with ExitStack() as stack:
        started = functools.cache(lambda name: stack.enter_context(MySQL(name)))
        yield lambda name: started("mysql" if name == "mysql-8.4" else name)


@pytest.fixture(scope="session")
def mysql(servers: Servers) -> MySQL:
    return servers("mysql")


@pytest.fixture(scope="session")
def mysql_gtid(servers: Servers) -> MySQL:
    return servers("mysql-gtid")


@pytest.fixture(scope="session")
def mariadb(servers: Servers) -> MySQL:
    return servers("mariadb")


@pytest.fixture
def server(request: pytest.FixtureRequest, servers: Servers) -> MySQL:
    """Stock MySQL, or in turn each server that the test's marks name."""
    shared = servers(getattr(request, "param", "mysql"))
    shared.forget_log()
    return shared


@pytest.fixture
def new_db(cleanup: ExitStack) -> Callable[..., Database]:
    def create(server: MySQL, name: str = "") -> Database:
        database = Database(server, name)
        cleanup.callback(database.drop)
        return database

    return create


@pytest.fixture
def db(server: MySQL, new_db: Callable[..., Database]) -> Database:
    return new_db(server)


@pytest.fixture
def private_server(cleanup: ExitStack) -> Callable[..., MySQL]:
    return lambda *profile_and_options: cleanup.enter_context(MySQL(*profile_and_options))


@pytest.fixture(scope="session")
def shared_mongodb() -> Iterator[MongoDB]:
    with MongoDB() as shared:
        yield shared


@pytest.fixture
def mongodb(shared_mongodb: MongoDB) -> MongoDB:
    shared_mongodb.clear()
    return shared_mongodb


@pytest.fixture
def private_mongodb(cleanup: ExitStack) -> Callable[..., MongoDB]:
    def start(*options: str, **settings: Any) -> MongoDB:
        return cleanup.enter_context(MongoDB(*options, **settings))

    return start


@pytest.fixture(scope="session")
def clickhouses() -> Iterator[Callable[[str], ClickHouse]]:
    with ExitStack() as stack:
        yield functools.cache(lambda name: stack.enter_context(ClickHouse(name)))


@pytest.fixture
def clickhouse(request: pytest.FixtureRequest,
               clickhouses: Callable[[str], ClickHouse]) -> ClickHouse:
    """The shared ClickHouse, emptied; with an indirect parameter, the one of that name."""
    shared = clickhouses(getattr(request, "param", "clickhouse"))
    shared.clear()
    return shared


@pytest.fixture
def proxy(cleanup: ExitStack) -> Callable[[int], Proxy]:
    return lambda target_port: cleanup.enter_context(closing(Proxy(target_port)))


# These depend on `cleanup` so that the program ends before its databases and servers do.
@pytest.fixture
def rowtap(tmp_path: Path, cleanup: ExitStack) -> Iterator[Rowtap]:
    with closing(Rowtap(PROGRAM, tmp_path)) as runner:
        yield runner


@pytest.fixture
def rowtap_oracle(tmp_path: Path, cleanup: ExitStack) -> Iterator[Rowtap]:
    """The program as built against Oracle's client library."""
    install.prefix("mysql-8.4")
    with closing(Rowtap(ORACLE_PROGRAM, tmp_path)) as runner:
        yield runner


@pytest.fixture(scope="session")
def hdfs() -> Iterator[Hdfs]:
    with Hdfs() as shared:
        yield shared


@pytest.fixture
def kafka(cleanup: ExitStack) -> Kafka:
    return cleanup.enter_context(closing(any_kafka()))


@pytest.fixture
def mock_kafka(cleanup: ExitStack) -> MockKafka:
    return cleanup.enter_context(closing(MockKafka()))
