/* Turns changes into entries: one for the rows of each event, between a transaction's begin and
 * end. For one thread. */
#pragma once

#include "sinks/canal/columns.h"
#include "sinks/canal/entry.h"

/* Zeroed, it is ready. */
struct packer {
    bool omits_transactions;
    struct entry_list made; /* complete, for the owner to take */

    struct columns columns;
    struct arena arena;
    bool begun;
    uint64_t serial;
    struct transaction transaction; /* a copy, since that of copied rows lasts for one call */
    bool in_transaction;
    /* The entry that may yet get more rows; there is none while `body` is empty. */
    struct buffer body;
    struct buffer db;
    struct buffer name;
    struct buffer names;
    struct table *table; /* held */
    enum canal_event event;
    enum entry_kind kind;
    uint64_t offset;
    uint64_t log_bytes;
    uint32_t rows;
};

/* False, with nothing added, for a row that is too large for the protocol. */
bool packer_add(struct packer *packer, const struct row *row, uint64_t serial);
/* Ends a transaction of which something was added. */
void packer_commit(struct packer *packer);
void packer_release(struct packer *packer);
