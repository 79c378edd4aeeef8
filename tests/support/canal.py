"""A client of Canal's TCP protocol that calls in the order of Canal's Java client.

Its messages are declared here for Google's library, in proto3 as Canal's are, and share nothing
with the program's .proto file.
"""

import hashlib
import socket
import struct
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, Iterable, Optional

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from support.ports import HOST
from support.waiting import PATIENCE_S, wait_until

# Each field is number:name:type. A type with * repeats, and one with ? has presence.
_REQUEST = "1:destination:string 2:client_id:string "
_MESSAGES = {
    "Packet": "1:magic_number:int32? 2:version:int32? 3:type:int32 4:compression:int32? "
              "5:body:bytes",
    "Handshake": "1:communication_encoding:string? 2:seeds:bytes 3:supported_compressions:int32",
    "ClientAuth": "1:username:string 2:password:bytes 3:net_read_timeout:int32? "
                  "4:net_write_timeout:int32? 5:destination:string 6:client_id:string "
                  "7:filter:string 8:start_timestamp:int64",
    "Ack": "1:error_code:int32? 2:error_message:string",
    "Sub": _REQUEST + "7:filter:string",
    "Get": _REQUEST + "3:fetch_size:int32 4:timeout:int64? 5:unit:int32? 6:auto_ack:bool?",
    "Messages": "1:batch_id:int64 2:messages:bytes*",
    "ClientAck": _REQUEST + "3:batch_id:int64",
    "Pair": "1:key:string 2:value:string",
    "Header": "1:version:int32? 2:logfileName:string 3:logfileOffset:int64 4:serverId:int64 "
              "5:serverenCode:string 6:executeTime:int64 7:sourceType:int32? 8:schemaName:string "
              "9:tableName:string 10:eventLength:int64 11:eventType:int32? 12:props:Pair* "
              "13:gtid:string",
    "Entry": "1:header:Header 2:entryType:int32? 3:storeValue:bytes",
    "Column": "1:index:int32 2:sqlType:int32 3:name:string 4:isKey:bool 5:updated:bool "
              "6:isNull:bool? 7:props:Pair* 8:value:string 9:length:int32 10:mysqlType:string",
    "RowData": "1:beforeColumns:Column* 2:afterColumns:Column* 3:props:Pair*",
    "RowChange": "1:tableId:int64 2:eventType:int32? 10:isDdl:bool? 11:sql:string "
                 "12:rowDatas:RowData* 13:props:Pair* 14:ddlSchemaName:string",
    "TransactionBegin": "1:executeTime:int64 2:transactionId:string 3:props:Pair* 4:threadId:int64",
    "TransactionEnd": "1:executeTime:int64 2:transactionId:string 3:props:Pair*",
}

HANDSHAKE, LOGIN, ACK, SUBSCRIBE, UNSUBSCRIBE, GET, MESSAGES, CLIENT_ACK = range(1, 9)
HEARTBEAT, ROLLBACK = 11, 12
BEGIN, ROWDATA, END = 1, 2, 3
EVENTS = "? INSERT UPDATE DELETE CREATE ALTER ERASE QUERY TRUNCATE RENAME CINDEX DINDEX".split()
NANOSECONDS, MICROSECONDS, MILLISECONDS, SECONDS, MINUTES, HOURS, DAYS = range(7)


def _declare() -> Any:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="client.proto", syntax="proto3")
    for name, fields in _MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, field_name, kind in (field.split(":") for field in fields.split()):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=field_name, number=int(number), label=label)
            if kind[0].isupper():
                field.type, field.type_name = kinds.TYPE_MESSAGE, "." + kind.rstrip("*")
            else:
                field.type = getattr(kinds, "TYPE_" + kind.rstrip("*?").upper())
            if kind.endswith("?"):
                field.oneof_index = len(message.oneof_decl)
                message.oneof_decl.add(name=field_name + "_present")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    factory: Any = message_factory
    make = getattr(factory, "GetMessageClass", None) or factory.MessageFactory(pool).GetPrototype
    return SimpleNamespace(**{name: make(pool.FindMessageTypeByName(name)) for name in _MESSAGES})


proto = _declare()


class CanalError(Exception):
    def __init__(self, code: int, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code


def password_hash(password: str) -> str:
    """What canal.passwd holds."""
    return hashlib.sha1(hashlib.sha1(password.encode()).digest()).hexdigest()


def scramble(password: str, seed: bytes) -> str:
    mask = hashlib.sha1(seed + bytes.fromhex(password_hash(password))).digest()
    return bytes(a ^ b for a, b in zip(hashlib.sha1(password.encode()).digest(), mask)).hex()


def _image(columns: Iterable[Any]) -> dict[str, Optional[str]]:
    return {column.name: None if column.isNull else column.value for column in columns}


def changes_of(entries: Iterable[Any]) -> list[dict[str, Any]]:
    """Each row or statement: type, db, table and position, with before and after, or sql."""
    changes: list[dict[str, Any]] = []
    for entry in entries:
        if entry.entryType != ROWDATA:
            continue
        header, body = entry.header, proto.RowChange.FromString(entry.storeValue)
        facts = {"type": EVENTS[body.eventType], "db": header.schemaName, "table": header.tableName,
                 "position": f"{header.logfileName}:{header.logfileOffset}"}
        changes += [{**facts, "before": _image(row.beforeColumns),
                     "after": _image(row.afterColumns)} for row in body.rowDatas]
        if body.sql:
            changes.append({**facts, "sql": body.sql})
    return changes


@dataclass
class Batch:
    id: int
    entries: list[Any]

    @property
    def changes(self) -> list[dict[str, Any]]:
        return changes_of(self.entries)


class Wire:
    """A connection that has read nothing yet. It waits for the port unless `patient` is false."""

    def __init__(self, port: int, host: str = HOST, patient: bool = True) -> None:
        def connect() -> Optional[socket.socket]:
            try:
                return socket.create_connection((host, port), PATIENCE_S)
            except ConnectionRefusedError:
                if patient:
                    return None
                raise

        self.socket: socket.socket = wait_until(connect, f"port {port} to listen")

    def __enter__(self) -> Any:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.socket.close()

    def send(self, kind: int, body: Any) -> None:
        """In two writes and with Nagle's algorithm on, as Java's client does."""
        packet = proto.Packet(type=kind, body=body.SerializeToString()).SerializeToString()
        self.socket.sendall(struct.pack(">I", len(packet)))
        self.socket.sendall(packet)

    def _read(self, size: int) -> bytes:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            count = self.socket.recv_into(rest)
            if count == 0:
                raise ConnectionResetError("the server closed the connection")
            rest = rest[count:]
        return bytes(data)

    def frame(self) -> bytes:
        """The next one, with its length."""
        length = self._read(4)
        return length + self._read(struct.unpack(">I", length)[0])

    def receive(self, kind: int) -> bytes:
        """The body of the next packet, which must be of that kind, or else an error."""
        packet = proto.Packet.FromString(self.frame()[4:])
        if packet.type == ACK and (ack := proto.Ack.FromString(packet.body)).error_code > 0:
            raise CanalError(ack.error_code, ack.error_message)
        assert (packet.version, packet.type, packet.compression) == (1, kind, 0), packet
        return packet.body

    def is_closed(self) -> bool:
        """Reads on until the server closes; false if it stays open for `PATIENCE_S`."""
        try:
            while self.socket.recv(1 << 20):
                pass
        except ConnectionError:
            pass
        except socket.timeout:
            return False
        return True


class CanalClient(Wire):
    """Logs in and rolls back, as SimpleCanalConnector.connect does."""

    def __init__(self, port: int, destination: str, user: str = "", password: str = "", *,
                 rollback: bool = True, idle_ms: int = 3_600_000, **options: Any) -> None:
        super().__init__(port, **options)
        self.identity = {"destination": destination, "client_id": "1001"}
        try:
            seed = proto.Handshake.FromString(self.receive(HANDSHAKE)).seeds
            self.send(LOGIN, proto.ClientAuth(
                username=user, password=scramble(password, seed).encode(),
                net_read_timeout=idle_ms, net_write_timeout=idle_ms))
            self.receive(ACK)
            if rollback:
                self.rollback()
        except BaseException:
            self.close()
            raise

    def subscribe(self, filter: str = "") -> "CanalClient":
        self.send(SUBSCRIBE, proto.Sub(**self.identity, filter=filter))
        self.receive(ACK)
        return self

    def unsubscribe(self) -> None:
        self.send(UNSUBSCRIBE, proto.Sub(**self.identity))
        self.receive(ACK)

    def ask(self, size: int = 1000, timeout: int = -1, unit: int = MILLISECONDS,
            auto_ack: bool = False) -> None:
        self.send(GET, proto.Get(**self.identity, fetch_size=size, timeout=timeout, unit=unit,
                                 auto_ack=auto_ack))

    def answer(self) -> Batch:
        messages = proto.Messages.FromString(self.receive(MESSAGES))
        return Batch(messages.batch_id, list(map(proto.Entry.FromString, messages.messages)))

    def get(self, size: int = 1000, timeout: int = -1, unit: int = MILLISECONDS) -> Batch:
        """Java's getWithoutAck."""
        self.ask(size, timeout, unit)
        return self.answer()

    def ack(self, batch_id: int) -> None:
        self.send(CLIENT_ACK, proto.ClientAck(**self.identity, batch_id=batch_id))

    def rollback(self, batch_id: int = 0) -> None:
        self.send(ROLLBACK, proto.ClientAck(**self.identity, batch_id=batch_id))

    def take_entries(self, count: int, ack: bool = True) -> list[Any]:
        """Gets batches until at least `count` changes have come, and acknowledges each."""
        entries: list[Any] = []
        taken = 0

        def enough() -> bool:
            nonlocal taken
            while taken < count and (batch := self.get()).entries:
                entries.extend(batch.entries)
                taken += len(batch.changes)
                if ack:
                    self.ack(batch.id)
            return taken >= count

        wait_until(enough, lambda: f"{count} changes, of which {taken} came")
        return entries

    def take(self, count: int, ack: bool = True) -> list[dict[str, Any]]:
        """The changes of `take_entries`."""
        return changes_of(self.take_entries(count, ack))
