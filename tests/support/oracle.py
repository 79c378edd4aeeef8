"""The right answer: a table's rows by the server's own SELECT, in rowtap's JSON mapping."""

import base64
import struct
from typing import Any, Callable

from support.mysql import MySQL, Session, quote_name
from support.values import Float32, Row, parse_json

Reading = tuple[str, Callable[[bytes], Any]]

TEXT: Reading = ("{}", bytes.decode)

# data type: the expression to select, and how to read its text
READINGS: dict[str, Reading] = {
    **dict.fromkeys("tinyint smallint mediumint int bigint year".split(), ("{}", int)),
    **dict.fromkeys(
        "binary varbinary tinyblob blob mediumblob longblob geometry point linestring polygon "
        "multipoint multilinestring multipolygon geometrycollection geomcollection".split(),
        ("{}", lambda raw: base64.b64encode(raw).decode())),
    "bit": ("CAST({} AS UNSIGNED)", int),
    # A plain SELECT rounds these to six digits or to the declared scale.
    "float": ("{} * 1e0", Float32),
    "double": ("{} * 1e0", float),
    # The cast drops the padding of ZEROFILL.
    "decimal": ("CAST({} AS DECIMAL(65, {scale}))", bytes.decode),
    # MySQL 5.7 leaves some control characters bare, which is not JSON.
    "json": ("{}", lambda raw: parse_json(raw.replace(b"\n", b"\\n").replace(b"\x1f", b"\\u001f"))),
    "vector": ("{}", lambda raw: [Float32(item) for item, in struct.iter_unpack("<f", raw)]),
}


def select_rows(server: MySQL, database: str, table: str,
                json_as_text: bool = False) -> list[Row]:
    """Every column, invisible ones too, in the order in which the server finds the rows."""
    source = f"{quote_name(database)}.{quote_name(table)}"
    readers = {}
    expressions = []
    with Session(server.socket, conv={}, use_unicode=False) as session:
        for raw_name, raw_type, *_ in session.sql(f"SHOW COLUMNS FROM {source}"):
            name, declared = raw_name.decode(), raw_type.decode(errors="replace")
            expression, readers[name] = READINGS.get(declared.split("(")[0].split()[0], TEXT)
            if json_as_text and declared == "json":
                readers[name] = bytes.decode
            scale = declared.split(")")[0].rpartition(",")[2]
            expressions.append(expression.format(quote_name(name), scale=scale))
        return [{name: None if raw is None else read(raw)
                 for (name, read), raw in zip(readers.items(), row)}
                for row in session.sql(f"SELECT {', '.join(expressions)} FROM {source}")]
