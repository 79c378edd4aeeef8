/* Turns the events that a group holds into changes, one at a time. */
#pragma once

#include "core/binlog/rows_event.h"
#include "core/stream/group.h"
#include "core/stream/mapped_tables.h"
#include "core/stream/names.h"
#include "core/stream/stream.h"

/* Zero it, and set `options` and `names`. */
struct unpacker {
    const struct stream_options *options;
    struct names *names;
    struct mapped_tables tables;
    bool warned_of_statements;

    struct group *group;
    uint64_t next_event; /* in the group's held bytes */
    size_t next_undone;
    struct held_event event;
    struct rows_event rows;
    struct cursor rows_left;
    bool has_row;
    uint64_t next_row;
    uint64_t bytes_shared;
    struct buffer statement_text;
    struct change change;
};

enum unpack_result { UNPACK_CHANGE, UNPACK_DONE, UNPACK_FAILED };

/* Both are borrowed until the changes have all come out. */
void unpacker_start(struct unpacker *unpacker, struct group *group,
                    const struct transaction *transaction);
/* The change is `unpacker->change`. After FAULT_RETRY it may be called again. */
enum unpack_result unpacker_next(struct unpacker *unpacker, struct fault *fault);
void unpacker_release(struct unpacker *unpacker);
