/* Makes a share's table fit its source. These are as in struct sink_mirror, and come with no rows
 * held back. rowtap's own tables follow MySQL in all things; a user's only gain new columns. */
#pragma once

#include "sinks/clickhouse/share.h"

bool fitting_prepare(struct share *share, struct table *table, struct fault *fault);
bool fitting_clear(struct share *share, bool drop, uint64_t version, struct fault *fault);
bool fitting_stage(struct share *share, struct table *table, struct fault *fault);
bool fitting_publish(struct share *share, struct table *table, uint64_t version,
                     struct fault *fault);
/* Fails with FAULT_CONFIG unless the live table is ordered by the key of `wanted`. */
bool fitting_check_key(const struct share *share, const struct outline *wanted,
                       struct fault *fault);
/* The table `next` takes the live one's place, as rowtap's own. */
bool fitting_install(struct share *share, struct relation *next, struct fault *fault);

/* In widen.c. If the table is rowtap's, changes it so that the row that did not fit the share's
 * binding may. That binding is void after it. */
bool fitting_widen(struct share *share, const struct misfit *misfit, const struct value *values,
                   bool *widened, struct fault *fault);
