#include "core/stream/change.h"

const char *change_op_name(enum change_op op)
{
    static const char *const names[OP_COUNT] = {
        [OP_INSERT] = "insert",       [OP_UPDATE] = "update",     [OP_DELETE] = "delete",
        [OP_SNAPSHOT] = "snapshot",   [OP_TRUNCATE] = "truncate", [OP_DDL] = "ddl",
        [OP_STATEMENT] = "statement",
    };
    return names[op];
}
