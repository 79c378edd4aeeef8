/* Reads a table's rows by SELECT, as the very values that image_decode gives for them. */
#pragma once

#include "core/binlog/table.h"
#include "core/binlog/value.h"
#include "core/source/server.h"

/* Zeroed, it asks for every row. A key is `table->key_count` values, in key order. With a limit,
 * rows come in the server's order of the key: see copy_can_divide. */
struct copy_request {
    const struct value *after; /* only keys above this one */
    const struct value *until; /* only keys up to this one, and this one */
    const struct value *keys; /* only these keys, one after the other, by the columns' collations */
    size_t key_count;
    uint64_t limit;      /* 0: none */
    const char *locking; /* such as "LOCK IN SHARE MODE", or NULL */
};

/* Whether the table can be read by ranges of its key, on a connection that copy_prepare has had. */
bool copy_can_divide(const struct table *table);
bool copy_prepare(struct server *server, struct fault *fault);
/* Starts the query. `table` is the catalog's, or one with proven names, and must outlive the copy;
 * the request need not. The connection is busy until copy_close. After a failure,
 * server_error_code tells a missing table or column. */
struct copy *copy_open(struct server *server, const struct table *table,
                       const struct copy_request *request, struct fault *fault);
/* One value for each column, hidden ones absent, borrowed until the next call: see value_copy.
 * Rows arrive as they are read. NULL at the end, with FAULT_NONE, and on failure. */
const struct value *copy_next(struct copy *copy, struct fault *fault);
/* Takes NULL. Rows that were not read are discarded. */
void copy_close(struct copy *copy);
