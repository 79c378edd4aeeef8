/* Today's definitions, each with the position from which a scan must find no DDL on its table.
 * Every reading on a busy server costs a scan, so after a few of those, tables are read ahead in
 * ever larger batches. Zeroed, it is empty and ready. */
#pragma once

#include "core/base/map.h"
#include "core/source/catalog.h"
#include "core/source/log.h"

struct snapshot {
    enum catalog_finding finding;
    struct definition *definition;
    struct position since; /* all DDL before this was done when it was read */
    bool read_ahead;
};

struct today {
    struct map snapshots;
    struct text_list unread; /* databases and names in turn; the last are read first */
    bool listed;
    unsigned scans; /* that readings have caused */
};

/* Reads the table again, and maybe others; then lists the log, whose end is past what they show.
 * `known` is a position that the log has reached. */
bool today_read(struct today *today, struct log *log, struct table_name table,
                const struct position *known, struct fault *fault);
/* NULL if it has not been read. */
const struct snapshot *today_find(const struct today *today, struct table_name table);
void today_forget(struct today *today, struct table_name table);
/* Leaves it empty and usable. */
void today_release(struct today *today);
/* One table, over a new connection if the old one has timed out. */
bool today_read_one(struct log *log, struct table_name table, struct snapshot *snapshot,
                    struct fault *fault);
