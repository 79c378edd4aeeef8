/* The servers' numbers for column types, as table maps and binary JSON carry them. */
#pragma once

enum wire_type {
    WIRE_TINY = 1,
    WIRE_SHORT = 2,
    WIRE_LONG = 3,
    WIRE_FLOAT = 4,
    WIRE_DOUBLE = 5,
    WIRE_OLD_TIMESTAMP = 7,
    WIRE_LONGLONG = 8,
    WIRE_INT24 = 9,
    WIRE_DATE = 10,
    WIRE_OLD_TIME = 11,
    WIRE_OLD_DATETIME = 12,
    WIRE_YEAR = 13,
    WIRE_NEWDATE = 14,
    WIRE_VARCHAR = 15,
    WIRE_BIT = 16,
    WIRE_TIMESTAMP = 17,
    WIRE_DATETIME = 18,
    WIRE_TIME = 19,
    WIRE_TYPED_ARRAY = 20, /* behind a multi-valued index, logged by early MySQL 8.0 */
    WIRE_BLOB_COMPRESSED = 140,
    WIRE_VARCHAR_COMPRESSED = 141,
    WIRE_VECTOR = 242,
    WIRE_JSON = 245,
    WIRE_DECIMAL = 246,
    WIRE_ENUM = 247,
    WIRE_SET = 248,
    WIRE_BLOB = 252,
    WIRE_STRING = 254,
    WIRE_GEOMETRY = 255,
};
