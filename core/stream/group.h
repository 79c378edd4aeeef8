/* The events of one transaction, held until the log says how it ended. */
#pragma once

#include "core/base/map.h"
#include "core/base/spill.h"
#include "core/binlog/compressed_event.h"
#include "core/binlog/gtid.h"
#include "core/source/reader.h"
#include "core/stream/change.h"

enum group_outcome { GROUP_COMMITTED, GROUP_PREPARED, GROUP_XA_COMMIT, GROUP_XA_ROLLBACK };

/* Comes before each held event's body. */
struct held_event {
    uint64_t offset;
    uint64_t plain_end; /* bytes of the group, uncompressed, up to this event's end */
    uint32_t body_size;
    uint16_t flags;
    uint8_t type;
};

/* A stretch of the held bytes whose rows were rolled back. */
struct undone {
    uint64_t from;
    uint64_t until;
};

/* Zeroed, it is ready. */
struct group {
    struct transaction transaction; /* but for the text of its GTID */
    struct gtid gtid;
    struct log_format format;
    enum group_outcome outcome;
    bool exact_time;
    struct buffer xa_name;
    struct text_list renames; /* see late_renames.h */
    uint16_t client_collation;

    struct spill held;
    uint64_t plain_bytes;
    uint64_t changes_end;    /* in `held`: where the last event with a change ends */
    uint64_t statements_end; /* the same for statements, which no rollback is sure to undo */
    struct undone *undone;   /* in order */
    size_t undone_count;

    bool open;
    bool begun; /* it needs a commit of its own; otherwise one statement is all of it */
    struct map savepoints;
    struct expander expander;
};

enum group_result {
    GROUP_COMPLETE,
    GROUP_BETWEEN, /* an event that belongs to no transaction went by */
    GROUP_IDLE,
    GROUP_CAUGHT_UP,
    GROUP_END,
    GROUP_FAILED,
};

/* Replaces the group with the reader's next. Adds the GTIDs that a file's head lists to `earlier`,
 * unless that is NULL. */
enum group_result group_read(struct group *group, struct reader *reader, struct gtid_set *earlier,
                             struct fault *fault);
void group_release(struct group *group);
