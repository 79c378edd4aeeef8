"""Random tables, and values for them that favour the limits of each type."""

import json
import random
import struct
from dataclasses import dataclass
from typing import Any, Callable

from support.database import Database
from support.mysql import MySQL

LETTERS = "abcXYZ019 ,'\"\\%_\0\t\n\r\x1b\x7féßÿ€Ωя雪\u2028\ufeff🦊"
CHARSETS = ["utf8mb4", "utf8mb4", "utf8mb3", "latin1", "ascii", "ucs2", "utf16", "utf32", "gbk",
            "sjis", "cp1251"]


@dataclass(frozen=True)
class Column:
    declaration: str
    literal: Callable[[], str]
    keyable: bool = True


def text_literal(text: str) -> str:
    return f"_utf8mb4 x'{text.encode().hex()}'"


class Generator:
    """Each public method but `fill` makes a column of one family of types."""

    def __init__(self, server: MySQL, seed: int) -> None:
        self.random = random.Random(seed)
        self.families: list[Callable[[], Column]] = [
            self.integer, self.decimal, self.real, self.bit, self.year, self.date, self.time,
            self.datetime, self.timestamp, self.text, self.text, self.binary,
            self.member, self.document, self.geometry]
        if server.is_mariadb:
            self.families += [self.address, self.compressed]
        elif server.version >= (9,):
            self.families.append(self.vector)

    def _between(self, low: int, high: int) -> int:
        near_power = self.random.choice((-1, 1)) * self.random.choice((2, 10)) ** \
            self.random.randrange(high.bit_length() + 1) - self.random.randrange(2)
        choices = (low, high, 0, near_power, *(self.random.randint(low, high) for _ in range(3)))
        return max(low, min(high, self.random.choice(choices)))

    def _text(self, most: int) -> str:
        letters = self.random.choice((LETTERS, LETTERS[:10]))
        return "".join(self.random.choices(letters, k=self._between(0, most)))

    def _bytes(self, size: int) -> bytes:
        if self.random.random() < 0.5:
            return self.random.randbytes(size)
        return bytes(self.random.choices(b"\0\0\0\0 \xff\x01", k=size))

    def _real(self, code: str) -> float:
        if self.random.random() < 0.5:
            return self._between(-10 ** 17, 10 ** 17) / 10.0 ** self.random.randint(0, 20)
        number, = struct.unpack(code, self.random.randbytes(struct.calcsize(code)))
        return float(number) if number - number == 0 else 0.0

    def _day(self) -> str:
        return f"{self._between(0, 9999):04}-{self._between(0, 12):02}-{self._between(0, 31):02}"

    def _clock(self, hours: int, scale: int) -> str:
        fraction = f".{self._between(0, 10 ** scale - 1):0{scale}}" if scale else ""
        return (f"{self._between(0, hours):02}:{self._between(0, 59):02}:"
                f"{self._between(0, 59):02}{fraction}")

    def _json(self, depth: int) -> Any:
        size = range(self.random.randrange(5))
        makers: list[Callable[[], Any]] = [
            lambda: self.random.choice((None, True, False)), lambda: self._text(200),
            lambda: self._between(-2 ** 63, 2 ** 64 - 1), lambda: self._real("d"),
            lambda: [self._json(depth - 1) for _ in size],
            lambda: {self._text(4): self._json(depth - 1) for _ in size}]
        return self.random.choice(makers + makers[4:] if depth else makers[:4])()

    def integer(self) -> Column:
        name, bits = self.random.choice((("TINYINT", 8), ("SMALLINT", 16), ("MEDIUMINT", 24),
                                         ("INT", 32), ("BIGINT", 64)))
        sign = self.random.choice(("", "", " UNSIGNED", " ZEROFILL"))
        low = 0 if sign else -2 ** (bits - 1)
        return Column(name + sign, lambda: str(self._between(low, low + 2 ** bits - 1)))

    def decimal(self) -> Column:
        digits = self._between(1, 65)
        scale = self._between(0, min(digits, 30))
        sign = self.random.choice(("", "", "", " ZEROFILL"))
        high = 10 ** digits - 1

        def literal() -> str:
            number = self._between(0 if sign else -high, high)
            whole, fraction = divmod(abs(number), 10 ** scale)
            return f"{'-' * (number < 0)}{whole}.{fraction:0{scale}}"

        return Column(f"DECIMAL({digits},{scale}){sign}", literal)

    def real(self) -> Column:
        name, code = self.random.choice((("FLOAT", "f"), ("DOUBLE", "d"), ("FLOAT(12,4)", "f"),
                                         ("DOUBLE(30,9)", "d")))
        return Column(name, lambda: f"{self._real(code):.17e}")

    def bit(self) -> Column:
        bits = self._between(1, 64)
        return Column(f"BIT({bits})", lambda: f"b'{self._between(0, 2 ** bits - 1):b}'")

    def year(self) -> Column:
        return Column("YEAR", lambda: str(self.random.choice((0, self._between(1901, 2155)))))

    def date(self) -> Column:
        return Column("DATE", lambda: f"'{self._day()}'")

    def time(self, scale: int = -1) -> Column:
        scale = self.random.randint(0, 6) if scale < 0 else scale
        return Column(f"TIME({scale})",
                      lambda: f"'{self.random.choice(('', '-'))}{self._clock(838, scale)}'")

    def datetime(self, scale: int = -1) -> Column:
        scale = self.random.randint(0, 6) if scale < 0 else scale
        return Column(f"DATETIME({scale})", lambda: f"'{self._day()} {self._clock(23, scale)}'")

    def timestamp(self, scale: int = -1) -> Column:
        scale = self.random.randint(0, 6) if scale < 0 else scale
        return Column(f"TIMESTAMP({scale})", lambda: self.random.choice((
            "0", *[f"FROM_UNIXTIME({self._between(1, 2 ** 31 - 2)}."
                   f"{self._between(0, 999999):06})"] * 5)))

    def text(self) -> Column:
        size = self._between(1, 255)
        name = self.random.choice((f"CHAR({size})", f"VARCHAR({size})", f"VARCHAR({size})",
                                   "TINYTEXT", "TEXT", "MEDIUMTEXT", "LONGTEXT"))
        return Column(f"{name} CHARACTER SET {self.random.choice(CHARSETS)}",
                      lambda: text_literal(self._text(size)), "CHAR" in name and size < 150)

    def binary(self) -> Column:
        size = self._between(1, 255)
        name = self.random.choice((f"BINARY({size})", f"BINARY({size})", f"VARBINARY({size + 1})",
                                   "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB"))
        return Column(name, lambda: f"x'{self._bytes(self._between(0, size)).hex()}'",
                      "BINARY" in name)

    def member(self) -> Column:
        name, most = self.random.choice((("ENUM", 300), ("SET", 64)))
        count = self._between(1, most)
        odd = ["", "", "é", "''", '"', "\\\\", " x", ")"]
        labels = ",".join(f"'{number}{self.random.choice(odd)}'" for number in range(count))
        high = count if name == "ENUM" else 2 ** count - 1
        charset = self.random.choice(("utf8mb4", "latin1", "utf16"))
        return Column(f"{name}({labels}) CHARACTER SET {charset}",
                      lambda: str(self._between(0, high)), count < 64 or name == "ENUM")

    def document(self) -> Column:
        return Column("JSON", lambda: text_literal(json.dumps(self._json(3))), False)

    def geometry(self) -> Column:
        def point() -> str:
            return f"{self._between(-180, 180)} {self.random.random()}"

        return Column("GEOMETRY", lambda: "ST_GeomFromText('" + self.random.choice((
            f"POINT({point()})", f"LINESTRING({point()},{point()})")) + "')", False)

    def address(self) -> Column:
        name = self.random.choice(("UUID", "INET4", "INET6"))

        def literal() -> str:
            raw = bytearray(self._bytes(4 if name == "INET4" else 16))
            if name == "UUID":
                # The server refuses some mixtures of version and variant.
                raw[6] &= 0x7F
            return f"x'{raw.hex()}'"

        return Column(name, literal)

    def compressed(self) -> Column:
        name = self.random.choice(("VARCHAR(254)", "VARCHAR(255)", "TEXT", "VARCHAR(900)"))
        charset = self.random.choice(("latin1", "utf8mb4", "binary"))
        return Column(f"{name} COMPRESSED CHARACTER SET {charset}",
                      lambda: f"REPEAT({text_literal(self._text(6))}, {self._between(0, 40)})",
                      False)

    def vector(self) -> Column:
        size = self._between(1, 70)
        return Column(f"VECTOR({size})", lambda: "x'" + b"".join(
            struct.pack("<f", self._real("f")) for _ in range(self._between(1, size))).hex() + "'",
            False)

    def fill(self, db: Database, name: str, columns: list[Column], key_size: int = 1,
             rows: int = 25, engine: str = "InnoDB") -> None:
        """Creates the table; then inserts rows, updates some and deletes some."""
        key = [index for index, column in enumerate(columns) if column.keyable][:key_size]
        parts = [f"c{index} {column.declaration} {'NOT NULL' if index in key else 'NULL'}"
                 for index, column in enumerate(columns)] + ["n INT"]
        if key:
            parts.append(f"PRIMARY KEY ({', '.join(f'c{index}' for index in reversed(key))})")

        def row(nulls: float) -> list[str]:
            return ["NULL" if index not in key and self.random.random() < nulls
                    else column.literal() for index, column in enumerate(columns)]

        db.sql("SET sql_mode='ALLOW_INVALID_DATES', explicit_defaults_for_timestamp=ON")
        db.sql(f"CREATE TABLE {name} ({', '.join(parts)}) ENGINE={engine}")
        db.sql(f"INSERT IGNORE INTO {name} VALUES " + ", ".join(
            f"({', '.join(row(0.3 * (number % 2)))}, {number})" for number in range(rows)))
        for number in range(3):
            changes = ", ".join(f"c{index}={value}" for index, value in enumerate(row(0.2)))
            db.sql(f"UPDATE IGNORE {name} SET {changes} WHERE n={number}")
        db.sql(f"DELETE FROM {name} WHERE n IN (2, 3)")


def fill_random_tables(db: Database, seed: int, count: int) -> None:
    """Every family of types comes up in each three tables. Keys have up to three columns."""
    generator = Generator(db.server, seed)
    for number in range(count):
        families = generator.families[number % 3::3]
        families += generator.random.choices(generator.families, k=generator.random.randrange(14))
        generator.random.shuffle(families)
        generator.fill(db, f"t{number}", [family() for family in families], number % 4)
