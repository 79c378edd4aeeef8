/* Writing rows. Nothing is changed in place: a newer version replaces a row, and a version whose
 * _sign is 0 deletes it. */
#pragma once

#include "sinks/clickhouse/share.h"

bool amend_rows(struct share *share, const struct write *writes, size_t count, uint64_t version,
                struct fault *fault);
/* Deletes rows by the first `mark_count` slots of each, encoded as the binding has them. */
bool amend_remove(struct share *share, const struct binding *binding, const struct bytes *keys,
                  size_t count, uint64_t version, struct fault *fault);
/* Deletes the source's rows up to `old_version`. */
bool amend_remove_old(struct share *share, uint64_t old_version, uint64_t version,
                      struct fault *fault);
/* In one statement, deletes the source's rows and makes live those that its copy held back. */
bool amend_reveal(struct share *share, struct table *table, uint64_t version, struct fault *fault);
bool amend_unlink(struct share *share, const struct unlink *unlink, uint64_t version,
                  struct fault *fault);
