/* Definitions that earlier runs proved, each at one position of one server's log. There is a file
 * for each binlog file, used only while that still starts with the same events. It is an aid: a
 * file that cannot be read or written is no failure. */
#pragma once

#include "core/schema/schema.h"
#include "core/source/log.h"

struct anchor {
    struct table_name table;
    const char *file;
    uint64_t offset;
    const char *text; /* for definition_from_saved */
};

/* With a NULL folder, or for files, it remembers nothing. The log must outlive it. */
struct history *history_open(const char *folder, struct log *log);
/* Saves what is new. */
void history_close(struct history *history);
/* Says that the definition holds just before the event at `at`. */
void history_record(struct history *history, struct table_name table, const struct position *at,
                    const struct definition *definition);
/* What was saved when this was first asked, in log order. Borrowed until history_close. */
const struct anchor *history_anchors(struct history *history, size_t *count);
struct position anchor_position(const struct anchor *anchor);
