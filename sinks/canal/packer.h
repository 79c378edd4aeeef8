/* Turns changes into entries: one for the rows of each event, between a transaction's begin and
 * end. For one thread. */
#pragma once

#include "core/forward/sink.h"
#include "sinks/canal/columns.h"
#include "sinks/canal/entry.h"

struct packer {
    const struct sink_options *options;
    bool omits_transactions;
    struct entry_list made; /* complete, for the owner to take */

    struct columns columns;
    struct arena arena;
    bool begun;
    uint64_t serial;
    struct transaction transaction; /* a copy, since that of copied rows lasts for one call */
    struct buffer gtids;            /* the executed set, if it was asked for */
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

/* It must be zeroed. */
void packer_init(struct packer *packer, const struct sink_options *options);
/* Fails, with nothing added, for a row that clients would misread or that is too large. */
bool packer_add(struct packer *packer, const struct row *row, uint64_t serial, struct fault *fault);
/* No more rows go in the entry that has the last one. */
void packer_finish_entry(struct packer *packer);
/* Ends a transaction of which something was added. */
void packer_commit(struct packer *packer);
void packer_release(struct packer *packer);
