/* What rowtap top found, as a table or as JSON. */
#pragma once

#include "core/base/buffer.h"
#include "core/meter/column_tally.h"
#include "core/meter/meter.h"

struct top_report {
    struct position from;
    struct position until;
    struct meter_view view; /* sorted */
    size_t tables_shown;
    struct large_transaction largest[LARGEST_KEPT];
    size_t largest_count;
    const char *largest_by;
    const struct column_tally *columns; /* NULL when they were not counted */
};

void top_add_table(struct buffer *out, const struct top_report *report, bool ascii);
void top_add_json(struct buffer *out, const struct top_report *report);
