/* The events that open a transaction, and those that list the GTIDs of earlier files. */
#pragma once

#include "core/binlog/event.h"
#include "core/binlog/gtid.h"

struct gtid_event {
    struct gtid gtid;
    int64_t commit_us; /* 0 when the server logs only the header's seconds */
    struct logical_clock clock;
    bool begins; /* MariaDB: it stands for BEGIN as well */
};

static inline bool event_opens_transaction(const struct event *event)
{
    return event->type == EVENT_GTID || event->type == EVENT_ANONYMOUS_GTID ||
           event->type == EVENT_TAGGED_GTID || event->type == EVENT_MARIADB_GTID;
}

static inline bool event_lists_gtids(const struct event *event)
{
    return event->type == EVENT_PREVIOUS_GTIDS || event->type == EVENT_GTID_LIST;
}

bool gtid_event_parse(const struct event *event, struct gtid_event *parsed, struct fault *fault);
/* Adds the listed GTIDs to `set`. */
bool gtid_event_parse_list(const struct event *event, struct gtid_set *set, struct fault *fault);
