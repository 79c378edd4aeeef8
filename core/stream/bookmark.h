/* A place between two transactions, with all it takes to find it again, even on another server. */
#pragma once

#include <jansson.h>

#include "core/binlog/gtid.h"
#include "core/source/server.h"

/* Zeroed, it is empty. */
struct bookmark {
    struct position position;
    uint32_t file_created_seconds;   /* tells the file from its namesake after a reset */
    char identity[SERVER_TEXT_SIZE]; /* empty for files */
    char address[SOURCE_LABEL_SIZE];
    uint32_t failovers;
    int64_t time_us; /* all that was committed earlier has been read */
    bool has_gtids;
    struct gtid_set executed; /* before the position */
    struct gtid_set ahead;    /* were read elsewhere, and are skipped if they come up */
};

/* `names` is stolen. */
json_t *bookmark_to_json(const struct bookmark *bookmark, json_t *names);
/* `*names` is borrowed from `json`. */
bool bookmark_from_json(json_t *json, struct bookmark *bookmark, json_t **names,
                        struct fault *fault);
void bookmark_copy(struct bookmark *copy, const struct bookmark *bookmark);
/* Adds all the GTIDs that have been read to `set`. */
void bookmark_gtids(const struct bookmark *bookmark, struct gtid_set *set);
void bookmark_release(struct bookmark *bookmark);
