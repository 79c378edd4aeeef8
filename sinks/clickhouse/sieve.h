/* A table's CHECK constraint refuses a whole INSERT for one row. So for such a table each write is
 * kept until it is sent, and a refused INSERT is split until the rows at fault stand alone. */
#pragma once

#include "core/forward/sink_mirror.h"
#include "sinks/clickhouse/endpoint.h"

/* Zeroed, it is empty. */
struct sieve {
    struct kept_write *writes;
    size_t count;
    struct arena arena;
};

/* The write's rows are from `start` to `end` in the INSERT, after those of earlier calls. */
void sieve_keep(struct sieve *sieve, const struct target *target, const struct write *write,
                size_t start, size_t end);
bool sieve_is_full(const struct sieve *sieve);
/* Inserts all but the kept writes that a constraint refuses, and rejects those. The rows of
 * `insert` start at `head_size`. */
bool sieve_send(const struct sieve *sieve, struct endpoint *endpoint, struct bytes insert,
                size_t head_size, struct fault *fault);
void sieve_release(struct sieve *sieve);
