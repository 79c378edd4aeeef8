/* Where a target's rows live, and the record in rowtap.tables that makes the collection rowtap's.
 * The record names it by UUID, so a collection that someone dropped and made again is foreign. */
#pragma once

#include "sinks/mongodb/destination.h"

#define HOME_RECORDS "tables"

struct home {
    struct destination *destination;
    const struct target *target;
    const char *db;
    char *collection;
    char *staging;
    char *source; /* its qualified name if the collection is merged; otherwise NULL */
    char *record; /* the _id of its record */
    bool claimed;
    /* The _id elements of the documents that have files, once `files_known`. */
    struct map file_holders;
    bool files_known;
    struct buffer expected; /* for reading back */
    struct buffer scratch;
};

/* Made at the first call, and kept in the target. */
struct home *home_of(struct sink *sink, struct target *target, struct fault *fault);
void home_forget(struct sink *sink, struct target *target);

/* The collection that writes go to. */
static inline const char *home_current(const struct home *home)
{
    return home->target->staged ? home->staging : home->collection;
}

/* A new filter for the source's rows. */
bson_t *home_filter(const struct home *home);
/* Sets `*listing` to what listCollections says, which the caller destroys; NULL if it is absent. */
bool home_describe(struct home *home, const char *collection, bson_t **listing,
                   struct fault *fault);
/* `options` may be NULL. It may exist already. */
bool home_create(struct home *home, const char *collection, const bson_t *options,
                 struct fault *fault);
bool home_drop(struct home *home, const char *collection, struct fault *fault);
/* Frees `filter`, which should limit _id. */
bool home_has_match(struct home *home, const char *db, const char *collection, bson_t *filter,
                    bool *matched, struct fault *fault);

bool home_inspect(struct home *home, struct holding *holding, struct fault *fault);
/* Records that `collection` in the database of `holder` is, or is about to be, the home's. */
bool home_claim(struct home *home, struct home *holder, const char *collection,
                struct fault *fault);
/* The newest claim has come true: forgets the others, and the staging area. */
bool home_settle_claim(struct home *home, struct fault *fault);
/* Applies `update`, which it frees, to the record if there is one. */
bool home_update_record(struct home *home, bson_t *update, struct fault *fault);
bool home_unmark(struct home *home, struct fault *fault);
bool home_note_staging(struct home *home, struct fault *fault);
bool home_delete_record(struct home *home, struct fault *fault);
