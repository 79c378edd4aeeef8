/* Places in the log, and the ways to ask for one. */
#pragma once

#include <stdint.h>

#include "core/base/fault.h"

enum {
    POSITION_FILE_SIZE = 256,
    POSITION_TEXT_SIZE = POSITION_FILE_SIZE + 24,
    POSITION_FIRST_OFFSET = 4, /* after a file's magic number */
};

struct position {
    char file[POSITION_FILE_SIZE];
    uint64_t offset;
};

struct position position_at(const char *file, uint64_t offset);
/* Log order, like strcmp. */
int position_compare(const struct position *left, const struct position *right);
/* The offset from which the position, within its file, has reached `end`. */
uint64_t position_end_within(const struct position *position, const struct position *end);
int position_compare_files(const char *left, const char *right);
/* The number that ends the file's name, or 0. */
uint64_t position_file_number(const struct position *position);
/* "binlog.000007:1942". Returns `text`. */
const char *position_text(const struct position *position, char text[POSITION_TEXT_SIZE]);

enum place_kind { PLACE_UNSET, PLACE_NOW, PLACE_OLDEST, PLACE_POSITION, PLACE_GTIDS, PLACE_TIME };

/* A POSITION as a user gives it. */
struct place {
    enum place_kind kind;
    struct position position;
    const char *gtids; /* borrowed from the parsed text */
    int64_t time_us;
    int64_t day_before_us; /* "23:50": the same time yesterday; otherwise 0 */
    bool after;            /* "after:FILE:OFFSET": the event at `position` has been dealt with */
    bool one_gtid;         /* `gtids` names a transaction to start with, or `after` */
    bool relative;         /* "-15m": time_us came from this machine's clock, not the server's */
};

static inline struct place place_at(const struct position *position)
{
    return (struct place){ .kind = PLACE_POSITION, .position = *position };
}

/* Fails with FAULT_USAGE. */
bool place_parse(const char *text, struct place *place, struct fault *fault);
