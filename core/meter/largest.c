#include "core/meter/largest.h"

#include <strings.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

struct ranking {
    struct large_transaction *items[LARGEST_KEPT];
    size_t count;
};

struct largest {
    struct ranking rankings[LARGEST_ORDER_COUNT];
};

const char *largest_order_name(enum largest_order order)
{
    static const char *const names[LARGEST_ORDER_COUNT] = { "bytes", "rows", "duration" };
    return names[order];
}

bool largest_order_named(const char *name, enum largest_order *order, struct fault *fault)
{
    for (enum largest_order each = 0; each < LARGEST_ORDER_COUNT; each++) {
        if (strcasecmp(name, largest_order_name(each)) == 0) {
            *order = each;
            return true;
        }
    }
    return fault_set(fault, FAULT_USAGE, "use bytes, rows or duration",
                     "transactions cannot be sorted by '%s'", name);
}

struct largest *largest_new(void)
{
    return memory_new(1, sizeof(struct largest));
}

void largest_free(struct largest *largest)
{
    for (size_t order = 0; order < LARGEST_ORDER_COUNT; order++)
        for (size_t i = 0; i < largest->rankings[order].count; i++)
            free(largest->rankings[order].items[i]);
    free(largest);
}

int64_t transaction_seconds(const struct transaction *transaction)
{
    int64_t duration_us = transaction->commit_us - transaction->begin_us;
    return transaction->begin_us > 0 && duration_us > 0 ? duration_us / SECOND_US : 0;
}

uint64_t largest_measure(enum largest_order order, const struct transaction *transaction,
                         const struct tally *tally)
{
    if (order == LARGEST_BY_DURATION)
        return (uint64_t)transaction_seconds(transaction);
    return order == LARGEST_BY_ROWS ? tally_rows(tally) : tally->bytes;
}

static bool outranks(enum largest_order order, const struct transaction *transaction,
                     const struct tally *tally, const struct large_transaction *other)
{
    uint64_t own = largest_measure(order, transaction, tally);
    uint64_t others = largest_measure(order, &other->transaction, &other->tally);
    return own != others ? own > others : tally->bytes > other->tally.bytes;
}

static bool has_place(const struct ranking *ranking, enum largest_order order,
                      const struct transaction *transaction, const struct tally *tally)
{
    return ranking->count < LARGEST_KEPT ||
           outranks(order, transaction, tally, ranking->items[LARGEST_KEPT - 1]);
}

bool largest_wants(const struct largest *largest, const struct transaction *transaction,
                   const struct tally *tally)
{
    for (enum largest_order order = 0; order < LARGEST_ORDER_COUNT; order++)
        if (has_place(&largest->rankings[order], order, transaction, tally))
            return true;
    return false;
}

static bool has_already(const struct ranking *ranking, const struct position *start)
{
    for (size_t i = 0; i < ranking->count; i++) {
        const struct position *other = &ranking->items[i]->transaction.start;
        if (other->offset == start->offset && strcmp(other->file, start->file) == 0)
            return true;
    }
    return false;
}

void largest_add(struct largest *largest, const struct large_transaction *large)
{
    for (enum largest_order order = 0; order < LARGEST_ORDER_COUNT; order++) {
        struct ranking *ranking = &largest->rankings[order];
        if (!has_place(ranking, order, &large->transaction, &large->tally) ||
            has_already(ranking, &large->transaction.start))
            continue;
        if (ranking->count < LARGEST_KEPT)
            ranking->items[ranking->count++] = memory_new(1, sizeof *large);
        size_t place = ranking->count - 1;
        struct large_transaction *kept = ranking->items[place];
        *kept = *large;
        for (; place > 0 &&
               outranks(order, &large->transaction, &large->tally, ranking->items[place - 1]);
             place--)
            ranking->items[place] = ranking->items[place - 1];
        ranking->items[place] = kept;
    }
}

size_t largest_read(const struct largest *largest, enum largest_order order,
                    struct large_transaction list[LARGEST_KEPT])
{
    const struct ranking *ranking = &largest->rankings[order];
    for (size_t i = 0; i < ranking->count; i++)
        list[i] = *ranking->items[i];
    return ranking->count;
}
