"""Values as rowtap's JSON holds them, and exact comparison of rows."""

import json
import struct
from collections import Counter
from decimal import Decimal
from typing import Any, Hashable, Iterable, NoReturn, Union

Row = dict[str, Any]
Change = dict[str, Any]


class Number(float):
    """A JSON number with a fraction or an exponent, which remembers all its digits."""

    text: str

    def __new__(cls, text: str) -> "Number":
        number = super().__new__(cls, text)
        number.text = str(text)
        return number

    def __repr__(self) -> str:
        return self.text


class Float32(float):
    """A FLOAT: equal to any number that reads back to the same 32 bits."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, (int, float)) and float32(self) == float32(other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


def float32(number: float) -> float:
    return float(struct.unpack("f", struct.pack("f", number))[0])


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not JSON")


def parse_json(text: Union[str, bytes]) -> Any:
    return json.loads(text, parse_float=Number, parse_constant=_refuse)


def parse_json_lines(output: bytes) -> list[Any]:
    """Parses each complete line, as strict UTF-8."""
    return [parse_json(line.decode()) for line in output.split(b"\n")[:-1]]


def exact(value: Any, as_float32: bool = False) -> Hashable:
    """A hashable form in which numbers keep every digit and true differs from 1."""
    if isinstance(value, dict):
        return frozenset((name, exact(item)) for name, item in value.items())
    if isinstance(value, list):
        return tuple(exact(item, as_float32) for item in value)
    if isinstance(value, bool):
        return (bool, value)
    if isinstance(value, (int, float)):
        return float32(value) if as_float32 else Decimal(repr(value))
    scalar: Hashable = value
    return scalar


def _holds_float32(value: Any) -> bool:
    return isinstance(value[0] if isinstance(value, list) and value else value, Float32)


def assert_same_rows(actual: Iterable[Row], expected: Iterable[Row], what: str = "rows") -> None:
    """Compares as multisets. A column where `expected` has a Float32 is compared in 32 bits."""
    expected = list(expected)
    narrow = {name for row in expected for name, value in row.items() if _holds_float32(value)}
    samples: dict[Hashable, Row] = {}

    def count(rows: Iterable[Row]) -> "Counter[Hashable]":
        counts: Counter[Hashable] = Counter()
        for row in rows:
            form = frozenset((name, exact(value, name in narrow)) for name, value in row.items())
            samples[form] = row
            counts[form] += 1
        return counts

    got, wanted = count(actual), count(expected)
    lines = [f"{label} {times} x {samples[form]!r:.1000}"
             for label, surplus in (("missing   ", wanted - got), ("unexpected", got - wanted))
             for form, times in surplus.most_common(5)]
    assert not lines, "\n".join(
        [f"{what}: got {got.total()} rows, expected {wanted.total()}", *lines])
