/* A table is copied again into a collection beside its own, which readers go on using. */
#pragma once

#include "sinks/mongodb/home.h"

bool staging_begin(struct home *home, struct fault *fault);
/* The collection keeps its indexes and its validator. */
bool staging_publish(struct home *home, struct fault *fault);
bool staging_discard(struct home *home, struct fault *fault);

/* Adds to the array `indexes` those of the home's collection, but for the one on _id. */
bool staging_list_indexes(struct home *home, bson_t *indexes, struct fault *fault);
/* In one step, that collection of `from` becomes the collection of `to`, in the same database. */
bool staging_move(struct home *from, const char *collection, struct home *to, struct fault *fault);
