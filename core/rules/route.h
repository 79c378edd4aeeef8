/* The TARGET of a route: a database and a table, in each of which * stands for the source's name.
 */
#pragma once

#include "core/base/buffer.h"
#include "core/rules/pattern.h"

struct route_target {
    char *db;
    char *name;
};

/* The size of the TARGET before the colon, or 0 if the text starts with none. */
size_t route_target_size(const char *text);
/* Release it, also after a failure. */
bool route_target_parse(struct bytes text, struct route_target *target, struct fault *fault);
void route_target_release(struct route_target *target);

/* Fills `room` with one part of the target for that part of the source, and returns it. */
const char *route_expand(const char *part, const char *source, struct buffer *room);
/* Whether the route can send two tables to one place. */
bool route_merges(const struct route_target *target, const struct pattern *pattern);
/* Whether it can send some table to that place. */
bool route_can_reach(const struct route_target *target, const struct pattern *pattern,
                     const char *db, const char *name);
