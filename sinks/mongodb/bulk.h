/* Writes to one collection, sent as unordered commands: deletes first, and a large bulk over
 * several connections at once. No two may name the same _id. */
#pragma once

#include "sinks/mongodb/destination.h"

enum action {
    ACTION_DELETE,     /* a document with just the _id */
    ACTION_DELETE_ONE, /* a filter */
    ACTION_INSERT,     /* a document that starts with its _id; replaces one that is there */
    ACTION_REPLACE,    /* likewise; inserted if it is not there */
    ACTION_NONE,
};

/* Zero it and set the first fields. */
struct bulk {
    struct destination *destination;
    const char *db;
    const char *collection;
    /* MongoDB will never take that item. True goes on without it. Without this, it is a failure. */
    bool (*reject)(void *context, const void *tag, struct bytes document, const char *reason,
                   struct fault *fault);
    void *context;
    bool plain_inserts; /* which are quicker than in a transaction, but may land late */

    struct buffer documents;
    struct buffer items;
    size_t taken_bytes;   /* of `documents`, by the items */
    size_t refused_bytes; /* held by items that were sent, and wait for bulk_send */
};

/* Makes an item of what was just added to `documents`. A full bulk is sent, except for
 * what ran into a unique index, so a tag must last until bulk_send. */
bool bulk_add(struct bulk *bulk, enum action action, const void *tag, struct fault *fault);
/* The same for an ACTION_DELETE of that _id element. */
bool bulk_delete(struct bulk *bulk, struct bytes id, struct fault *fault);
/* Leaves it empty, unless it fails. */
bool bulk_send(struct bulk *bulk, struct fault *fault);
void bulk_release(struct bulk *bulk);
