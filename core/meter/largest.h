/* The largest transactions seen, by each of three measures. Part of a meter. */
#pragma once

#include "core/meter/tally.h"

enum { LARGEST_KEPT = 100, LARGEST_TABLES = 8 };

enum largest_order { LARGEST_BY_BYTES, LARGEST_BY_ROWS, LARGEST_BY_DURATION, LARGEST_ORDER_COUNT };

struct large_table {
    const char *db; /* both last as long as the meter */
    const char *name;
    uint64_t rows;
    uint64_t bytes;
};

struct large_transaction {
    struct transaction transaction;
    struct tally tally; /* of the changes that the meter was given */
    size_t table_count;
    struct large_table tables[LARGEST_TABLES]; /* the first of them, by bytes */
};

/* "bytes", "rows" or "duration". */
const char *largest_order_name(enum largest_order order);
/* Fails with FAULT_USAGE. */
bool largest_order_named(const char *name, enum largest_order *order, struct fault *fault);

struct largest *largest_new(void);
void largest_free(struct largest *largest);
/* Whether largest_add would keep it: a quick test, before its tables are gathered. */
bool largest_wants(const struct largest *largest, const struct transaction *transaction,
                   const struct tally *tally);
void largest_add(struct largest *largest, const struct large_transaction *large);
/* Copies them, largest first, and returns how many. */
size_t largest_read(const struct largest *largest, enum largest_order order,
                    struct large_transaction list[LARGEST_KEPT]);

uint64_t largest_measure(enum largest_order order, const struct transaction *transaction,
                         const struct tally *tally);
/* From its first statement to its commit. The log has the start in whole seconds only. */
int64_t transaction_seconds(const struct transaction *transaction);
