/* The part of a rows event that comes before its rows. */
#pragma once

#include "core/binlog/event.h"

enum rows_kind { ROWS_NONE, ROWS_WRITE, ROWS_UPDATE, ROWS_DELETE };

struct rows_event {
    enum rows_kind kind;
    uint64_t table_id;
    bool ends_statement; /* its table maps no longer hold */
    bool no_foreign_key_checks;
    size_t column_count;
    /* As struct image has them. An event with one image has the same in both. */
    const uint8_t *before_present;
    const uint8_t *after_present;
    struct bytes rows;
};

/* ROWS_NONE for any other type of event. */
enum rows_kind rows_event_kind(uint8_t type);
bool rows_event_parse(const struct event *event, struct rows_event *rows, struct fault *fault);
