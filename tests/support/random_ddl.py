"""Random DDL, with a row after each statement and what the server says that row is."""

import random
import re
from dataclasses import dataclass
from typing import Callable

import pymysql

from support.database import Database
from support.mysql import quote_name
from support.values import Row

WIDE_ENUM = "ENUM('k', 0x30A4) UNICODE"
TYPES = [
    "INT", "INT UNSIGNED", "integer(7) zerofill", "TINYINT", "BOOL", "int1 unsigned", "MIDDLEINT",
    "SMALLINT UNSIGNED", "BIGINT", "INT8 UNSIGNED", "DEC", "NUMERIC(12,3)", "FIXED(4)", "REAL",
    "FLOAT(30)", "DOUBLE PRECISION", "BIT", "BIT(12)", "YEAR", "DATE", "TIME(3)", "DATETIME",
    "DATETIME(6)", "CHAR(4)", "NCHAR(5)", "CHARACTER VARYING(9)", "VARCHAR(12)",
    "VARCHAR(12) BINARY",
    "NATIONAL VARCHAR(8)", "VARCHAR(12) CHARACTER SET latin1", "VARCHAR(12) COLLATE utf8mb4_bin",
    "CHAR(6) ASCII", "CHAR(6) UNICODE", "CHAR(6) BYTE", "BINARY(16)", "VARBINARY(7)", "TEXT",
    "TEXT(100)", "TINYTEXT CHARSET cp1250", "LONG VARCHAR", "LONG VARBINARY", "BLOB", "JSON",
    "ENUM('a','b ','c')", "ENUM('x,y', \"it's\", 'back\\\\slash')", "SET('p','q','r')",
    "ENUM('k','') CHARACTER SET latin1", "ENUM('k', x'C3A920')", "SET(0xE9, b'1000001') ASCII",
    WIDE_ENUM, "VARCHAR(1000)",
]
MARIADB_TYPES = ["UUID", "INET6", "INET4", "VARCHAR(20) COMPRESSED"]
ATTRIBUTES = ["", "", "", "NOT NULL", "NOT NULL", "NULL", "DEFAULT NULL", "COMMENT 'first, (x'",
              "NOT NULL UNIQUE", "UNIQUE KEY", "/* NOT NULL */", "/*!50001 NOT NULL */",
              "PRIMARY KEY", "AS (NULL) STORED", "AS (NULL) UNIQUE", "INVISIBLE"]
COLUMNS = ["a", "b", "c", "d", "e", "first", "after", "key", "naïve", "x y", "q`q", "text", "1st"]
KEYS = ["PRIMARY KEY", "CONSTRAINT PRIMARY KEY", "UNIQUE", "UNIQUE KEY u1", "CONSTRAINT u2 UNIQUE",
        "KEY", "INDEX i1 USING BTREE", "UNIQUE USING HASH"]
TABLES = ["t1", "t2", "t3", "t 4"]
CHARSETS = ["latin1", "utf8mb4", "utf8", "cp1250"]
LITERALS = {"bit": "1", "year": "2001", "date": "'2001-02-03'", "time": "'04:05:06'",
            "datetime": "'2001-02-03 04:05:06'", "json": "'[1]'", "longtext": "'[1]'", "enum": "2",
            "set": "3", "uuid": "'0a1b2c3d-4e5f-4061-9273-840000000000'", "inet6": "'2001:db8::'",
            "inet4": "'10.200.0.0'"}


@dataclass
class Expected:
    story: str
    table: str
    row: Row
    key: set[str]
    hashed: list[set[str]]  # unique keys without NULLs, which a later ALTER may make plain


class RandomDdl:
    def __init__(self, db: Database, seed: int) -> None:
        self.db = db
        self.random = random.Random(seed)
        self.types = TYPES + (MARIADB_TYPES if db.server.is_mariadb else [])
        if db.server.version[:2] == (5, 7):
            self.types.remove(WIDE_ENUM)  # it damages the labels of two such columns
        self.attributes = ATTRIBUTES
        self.expected: list[Expected] = []
        self.done: list[str] = []

    def create_tables(self) -> None:
        for table in TABLES[:3]:
            while not self._try(self._create(table)):
                pass

    def run(self, count: int) -> None:
        while len(self.expected) < count:
            statement, tables = self._statement()
            if self._try(statement):
                self._drop_leftover(statement)
                for table in tables:
                    self._insert(table)

    def _try(self, statement: str) -> bool:
        try:
            self.db.sql(statement)
        except pymysql.MySQLError:
            return False
        self.done.append(statement)
        return True

    def _drop_leftover(self, statement: str) -> None:
        """MariaDB fails to drop a table with a space in its name, if it renames it by copying."""
        if statement.startswith("ALTER TABLE `t 4`") and re.search(r"RENAME TO `?t\d", statement):
            self.db.sql("SET sql_log_bin = 0; DROP TABLE IF EXISTS `t 4`; SET sql_log_bin = 1")

    def _name(self, name: str) -> str:
        plain = name.isalnum() and name.lower() != "key" and self.random.random() < 0.5
        return name if plain else quote_name(name)

    def _column(self, name: str) -> str:
        choice = self.random.choice
        return f"{self._name(name)} {choice(self.types)} {choice(self.attributes)}"

    def _part(self, name: str) -> str:
        return self._name(name) + self.random.choice(["", "", "", "", "(4)"])

    def _key(self, columns: list[str]) -> str:
        parts = self.random.sample(columns, min(len(columns), self.random.choice([1, 1, 2])))
        return f"{self.random.choice(KEYS)} ({', '.join(map(self._part, parts))})"

    def _create(self, table: str) -> str:
        names = self.random.sample(COLUMNS, self.random.randint(2, 6))
        parts = [self._column(name) for name in names]
        parts += [self._key(names) for _ in range(self.random.randint(0, 2))]
        option = self.random.choice(["", f"DEFAULT CHARSET={self.random.choice(CHARSETS)}",
                                     "ENGINE InnoDB, COLLATE latin1_bin COMMENT='charset=ucs2'"])
        return f"CREATE TABLE {self._name(table)} ( -- it's new\n{', '.join(parts)}) {option}"

    def _clause(self, columns: list[str], indexes: list[str]) -> str:
        choice, name = self.random.choice, self._name
        old, new = choice(columns), choice(COLUMNS)
        place = choice(["", "", "", "FIRST", f"AFTER {name(choice(columns))}"])
        exists, absent = choice([("", "")] * 4 + [("IF EXISTS", "IF NOT EXISTS")])
        clauses: list[Callable[[], str]] = [
            lambda: f"ADD {self._column(new)} {place}",
            lambda: f"ADD COLUMN {absent} {name(new)} {choice(self.types)} {place}",
            lambda: f"ADD ({self._column(new)}, {self._column(choice(COLUMNS))})",
            lambda: f"DROP COLUMN {exists} {name(new if exists else old)}",
            lambda: f"DROP {name(old.upper())}",
            lambda: f"CHANGE {name(old.upper())} {self._column(old.swapcase())}",
            lambda: f"MODIFY {exists} {self._column(old)} {place}",
            lambda: f"CHANGE COLUMN {name(old)} {self._column(new)} {place}",
            lambda: f"RENAME COLUMN {name(old)} TO {name(new)}",
            lambda: f"ADD {self._key(columns)}",
            lambda: f"DROP INDEX {quote_name(choice(indexes))}",
            lambda: f"RENAME INDEX {quote_name(choice(indexes))} TO {choice(['u1', 'u2', 'a'])}",
            lambda: choice(["DROP PRIMARY KEY", "FORCE", "COMMENT 'DROP a'", "DISABLE KEYS",
                            f"ALTER {name(old)} DROP DEFAULT"]),
            lambda: choice(["DEFAULT CHARACTER SET ", "CONVERT TO CHARSET "]) + choice(CHARSETS),
        ]
        return choice(clauses)()

    def _statement(self) -> tuple[str, list[str]]:
        """A statement that the server may refuse, and the tables to look at afterwards."""
        present = sorted(self.db.tables())
        table, other = self.random.choice(present), self.random.choice(TABLES)
        one, two = self._name(table), self._name(other)
        roll = self.random.random()
        if roll < 0.04:
            return f"RENAME TABLE {one} TO spare, {two} TO {one}, spare TO {two}", [table, other]
        if roll < 0.07:
            return f"ALTER TABLE {one} ADD {self._column('z')}, RENAME TO {two}", [other]
        if roll < 0.10:
            return f"CREATE TABLE {two} LIKE {one}", [other]
        if roll < 0.16:
            return self._create(other), [other]
        if roll < 0.19 and len(present) > 2:
            return f"DROP TABLE {one}", []
        if roll < 0.21:
            return f"ALTER DATABASE CHARACTER SET {self.random.choice(CHARSETS)}", [table]
        columns = [row[0] for row in self._columns(table)]
        indexes = [row[2] for row in self.db.sql(f"SHOW INDEX FROM {one}")] or ["none"]
        if roll < 0.24:
            return f"CREATE UNIQUE INDEX u3 ON {one} ({self._name(columns[0])})", [table]
        clauses = [self._clause(columns, indexes) for _ in range(self.random.choice([1, 1, 2, 3]))]
        alter = f"ALTER TABLE {one} {', '.join(clauses)}"
        # Servers differ on what CONVERT does to labels that are not ASCII, and together with
        # another default, so rowtap leaves those in doubt.
        if "CONVERT" in alter and (re.search("0x| x'|DEFAULT CHAR", alter) or not all(
                column[2].isascii() for column in self._columns(table))):
            return self._statement()
        return alter, [table]

    def _columns(self, table: str) -> list[tuple[str, ...]]:
        rows = self.db.sql("SELECT column_name, data_type, column_type, column_key, extra"
                           " FROM information_schema.columns WHERE table_schema = %s"
                           " AND table_name = %s ORDER BY ordinal_position", self.db.name, table)
        return [tuple(map(_text, row)) for row in rows]

    def _unique_key(self, table: str) -> set[str]:
        """The first whole unique key without NULLs, which MariaDB does not always call primary."""
        indexes = self.db.sql(f"SHOW INDEX FROM {quote_name(table)}")
        unfit = {row[2] for row in indexes if int(row[1]) or row[7] or row[9] or row[10] == "HASH"}
        first = next((row[2] for row in indexes if row[2] not in unfit), None)
        return {row[4] for row in indexes if row[2] == first}

    def _hashed_keys(self, table: str) -> list[set[str]]:
        indexes = self.db.sql(f"SHOW INDEX FROM {quote_name(table)}")
        names = {row[2] for row in indexes if row[10] == "HASH" and not int(row[1])}
        names -= {row[2] for row in indexes if row[9]}
        return [{row[4] for row in indexes if row[2] == name} for name in names]

    def _insert(self, table: str) -> None:
        columns = self._columns(table)
        names = ", ".join(quote_name(column[0]) for column in columns)
        values = ["DEFAULT" if "GENERATED" in extra else _literal(place, kind, declared)
                  for place, (_, kind, declared, _, extra) in enumerate(columns)]
        insert = "INSERT IGNORE" if "DEFAULT" in values else "INSERT"  # it may be NULL in a key
        self.db.sql(f"{insert} INTO {quote_name(table)} ({names}) VALUES ({', '.join(values)})")
        key = {name for name, _, _, role, _ in columns if role == "PRI"} or self._unique_key(table)
        story = "\n".join([done for done in self.done if table in done][-8:])
        self.expected.append(Expected(story, table, self.db.rows(table)[0], key,
                                      [] if key else self._hashed_keys(table)))
        self.db.sql(f"SET sql_log_bin = 0; DELETE FROM {quote_name(table)}; SET sql_log_bin = 1")


class RandomKeys(RandomDdl):
    """Mostly unique keys, whose order decides which of them stands in for a primary one."""

    def __init__(self, db: Database, seed: int) -> None:
        super().__init__(db, seed)
        self.types = ["INT", "INT", "CHAR(4)", "VARCHAR(9)", "VARCHAR(9)", "TEXT", "VARCHAR(1000)"]
        self.attributes = ["", "", "NOT NULL", "NOT NULL", "NOT NULL UNIQUE", "UNIQUE",
                           "PRIMARY KEY"]

    def _clause(self, columns: list[str], indexes: list[str]) -> str:
        choice = self.random.choice
        return choice([f"ADD {self._key(columns)}", f"ADD {self._key(columns)}",
                       f"DROP INDEX {quote_name(indexes[0])}",
                       f"MODIFY {self._column(choice(columns))}",
                       super()._clause(columns, indexes)])


def _text(value: object) -> str:
    return value.decode() if isinstance(value, bytes) else str(value)


def _literal(place: int, kind: str, declared: str) -> str:
    """A value that reads differently under another column's name, sign or character set."""
    bits = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}.get(kind)
    if bits:
        return str(2 ** bits - 1 - place if "unsigned" in declared else -1 - place)
    if kind in ("decimal", "float", "double"):
        return str(place)
    return LITERALS.get(kind, f"'é{place}'")
