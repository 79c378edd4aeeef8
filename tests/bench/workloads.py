"""The writes that fill the benchmarks' binlogs. At scale 1 each log is 130 to 180 MB."""

import subprocess
from dataclasses import dataclass
from typing import Callable

from support.database import Database


@dataclass(frozen=True)
class Workload:
    """`prepare` runs before the measured log begins. `run` returns how many rows it changed."""

    prepare: Callable[[Database, float], None]
    run: Callable[[Database, float], int]


def _scaled(count: int, scale: float) -> int:
    return max(1, round(count * scale))


def sysbench(database: Database, test: str, *arguments: str) -> list[str]:
    return ["sysbench", test, "--db-driver=mysql", "--mysql-user=root", "--rand-seed=1",
            f"--mysql-socket={database.server.socket}", f"--mysql-db={database.name}",
            "--verbosity=1", *arguments]


def _sysbench(database: Database, scale: float, *arguments: str) -> None:
    subprocess.run(sysbench(database, "oltp_write_only", "--tables=4",
                            f"--table-size={_scaled(25_000, scale)}", *arguments),
                   check=True, stdout=subprocess.DEVNULL)


def _run_oltp(database: Database, scale: float) -> int:
    transactions = _scaled(70_000, scale)
    _sysbench(database, scale, f"--events={transactions}", "--time=0", "run")
    return 4 * transactions


@dataclass(frozen=True)
class Batches:
    """Inserts rows, updates most of them and deletes some, `size` rows to a statement."""

    # Each column's type, and its value as an expression of the row's number `n`.
    columns: list[tuple[str, str]]
    update: str
    size: int
    inserts: int
    updates: int
    deletes: int

    def prepare(self, database: Database, _scale: float) -> None:
        columns = ", ".join(declaration for declaration, _ in self.columns)
        database.sql(f"CREATE TABLE items ({columns}) CHARSET utf8mb4;"
                     "CREATE TABLE numbers (i INT PRIMARY KEY)")
        database.many("INSERT INTO numbers VALUES (%s)", [(i,) for i in range(self.size)])

    def run(self, database: Database, scale: float) -> int:
        values = ", ".join(expression for _, expression in self.columns)
        batch = "WHERE id >= @first AND id < @first + " + str(self.size)
        changes = 0
        for rows, statement in (
                (self.inserts, f"INSERT INTO items SELECT {values} "
                               "FROM (SELECT @first + i AS n FROM numbers) AS batch"),
                (self.updates, f"UPDATE items SET {self.update} {batch}"),
                (self.deletes, f"DELETE FROM items {batch}")):
            for first in range(1, _scaled(rows, scale) + 1, self.size):
                changes += database.value(f"SET @first = {first}; {statement}; SELECT ROW_COUNT()")
        return changes


def _spread(limit: int, salt: int = 0) -> str:
    return f"(CRC32(n + {salt}e7) % {limit})"


MOMENT = f"TIMESTAMP'2024-01-01 00:00:00' + INTERVAL n * 61234567 + {_spread(999983)} MICROSECOND"
SENTENCE = "'The parcel left the depot at dawn, marked \"fragile\". Grüße, 谢谢!\\n'"

BULK = Batches([
    ("id BIGINT PRIMARY KEY", "n"),
    ("customer INT UNSIGNED", _spread(1_000_000)),
    ("quantity SMALLINT", _spread(500, 1)),
    ("flag TINYINT", "n % 2"),
    ("price DECIMAL(12, 2)", f"{_spread(10_000_000, 2)} / 100"),
    ("ratio DOUBLE", f"{_spread(1_000_000, 3)} / 7e3"),
    ("created DATETIME(6)", MOMENT),
    ("due DATE", f"DATE'2024-01-01' + INTERVAL {_spread(900, 4)} DAY"),
    ("status ENUM('new', 'paid', 'sent')", "ELT(1 + n % 3, 'new', 'paid', 'sent')"),
    ("code CHAR(12)", "LEFT(SHA2(n, 256), 12)"),
    ("name VARCHAR(64)", "CONCAT('customer-', n, '@example.com')"),
    ("note VARCHAR(255)", f"IF(n % 4 = 0, NULL, LEFT({SENTENCE}, {_spread(60, 5)}))"),
], "quantity = quantity + 1, price = price + 1.25, status = 'sent'",
    size=1000, inserts=500_000, updates=400_000, deletes=200_000)

WIDE = Batches([
    ("id BIGINT PRIMARY KEY", "n"),
    *((f"int{i}_ INT", _spread(10 ** (1 + i % 9), i)) for i in range(12)),
    *((f"amount{i} DECIMAL(14, 4)", f"{_spread(10 ** 9, i)} / 10000") for i in range(4)),
    *((f"measure{i} DOUBLE", f"{_spread(10 ** 6, i)} / 7e3") for i in range(3)),
    *((f"moment{i} DATETIME(6)", f"{MOMENT} + INTERVAL {i} DAY") for i in range(4)),
    *((f"label{i} VARCHAR(80)", f"LEFT(SHA2(n + {i}, 256), 8 + {_spread(24, i)})")
      for i in range(12)),
    ("summary TEXT", SENTENCE),
    ("body TEXT", f"REPEAT({SENTENCE}, 1 + {_spread(7)})"),
    ("picture BLOB", f"REPEAT(UNHEX(SHA2(n, 512)), 1 + {_spread(5, 1)})"),
    ("details JSON", "JSON_OBJECT('id', n, 'score', n / 8e0, 'tags', JSON_ARRAY('new', 'gift'), "
                     "'ship', JSON_OBJECT('city', 'Köln', 'zip', n % 99999, 'fast', TRUE))"),
], "int0_ = int0_ + 1, amount0 = amount0 + 1, label0 = 'changed'",
    size=100, inserts=50_000, updates=35_000, deletes=15_000)

WESTERN = "'Grüße aus Köln: the café opens at dawn, and the crème brûlée costs 5 €. '"
CHINESE = "'包裹已于黎明离开仓库，外箱标有易碎字样，请轻拿轻放。Order 4711. '"

NOT_UTF8 = Batches([
    ("id BIGINT PRIMARY KEY", "n"),
    ("name VARCHAR(64) CHARSET latin1", "CONCAT('Müller-', n)"),
    ("note TEXT CHARSET latin1", f"REPEAT({WESTERN}, 1 + {_spread(3)})"),
    ("title VARCHAR(64) CHARSET gbk", "CONCAT('客户', n)"),
    ("body TEXT CHARSET gbk", f"REPEAT({CHINESE}, 1 + {_spread(3, 1)})"),
], "name = CONCAT('Größe-', id)", size=1000, inserts=200_000, updates=100_000, deletes=50_000)


def _run_one_transaction(database: Database, scale: float) -> int:
    database.sql("BEGIN")
    changes = BULK.run(database, scale)
    database.sql("COMMIT")
    return changes


TABLES, ROWS_IN_EACH = 10_000, 200


def _create_tables(database: Database, scale: float) -> None:
    database.sql("CREATE TABLE seed (id INT PRIMARY KEY, note VARCHAR(100))")
    database.many("INSERT INTO seed VALUES (%s, %s)", [(n, "x" * 80) for n in range(ROWS_IN_EACH)])
    for number in range(_scaled(TABLES, scale)):
        database.sql(f"CREATE TABLE t{number} (id INT PRIMARY KEY, note VARCHAR(100)) "
                     "ENGINE=BLACKHOLE")


def _fill_tables(database: Database, scale: float) -> int:
    return sum(database.value(f"INSERT INTO t{number} SELECT * FROM seed; SELECT ROW_COUNT()")
               for number in range(_scaled(TABLES, scale)))


WORKLOADS = {
    "oltp": Workload(lambda database, scale: _sysbench(database, scale, "prepare"), _run_oltp),
    "bulk": Workload(BULK.prepare, BULK.run),
    "wide": Workload(WIDE.prepare, WIDE.run),
}

# For the benchmarks that name them.
SPECIAL = {
    "not-utf8": Workload(NOT_UTF8.prepare, NOT_UTF8.run),
    "one-transaction": Workload(BULK.prepare, _run_one_transaction),
    "tables": Workload(_create_tables, _fill_tables),
}
