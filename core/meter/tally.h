/* Changes counted by kind, and their bytes in the log. */
#pragma once

#include "core/stream/change.h"

struct tally {
    uint64_t ops[OP_COUNT];
    uint64_t bytes;
};

static inline void tally_add(struct tally *sum, const struct tally *part)
{
    for (size_t op = 0; op < OP_COUNT; op++)
        sum->ops[op] += part->ops[op];
    sum->bytes += part->bytes;
}

static inline uint64_t tally_rows(const struct tally *tally)
{
    return tally->ops[OP_INSERT] + tally->ops[OP_UPDATE] + tally->ops[OP_DELETE] +
           tally->ops[OP_SNAPSHOT];
}

/* DDL, TRUNCATE, and DML that was logged as text. */
static inline uint64_t tally_statements(const struct tally *tally)
{
    return tally->ops[OP_TRUNCATE] + tally->ops[OP_DDL] + tally->ops[OP_STATEMENT];
}
