/* A row as Canal's RowData. For one thread. */
#pragma once

#include "core/binlog/table_cache.h"
#include "core/format/canal_value.h"

/* Zeroed, it is ready. */
struct columns {
    struct table_cache tables;
    struct canal_zone zone;
    struct buffer row;
    struct buffer value;
};

/* Valid until the next call. */
struct bytes columns_encode(struct columns *columns, const struct row *row);
void columns_release(struct columns *columns);
