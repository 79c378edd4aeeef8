/* Time zones by the server's own rules. A DATETIME is a reading of a clock, and ClickHouse keeps
 * the instant at which the column's zone shows that reading. */
#pragma once

#include "core/base/map.h"
#include "sinks/clickhouse/endpoint.h"

struct zone;

/* Sets `*zone` to NULL for one that is always UTC. `zones` owns it: release that with `free`. */
bool zone_find(struct endpoint *endpoint, struct map *zones, const char *name,
               const struct zone **zone, struct fault *fault);
/* Turns a reading into an instant. False if the zone skips it, or it is not from 1970 to 2105. */
bool zone_to_instant(const struct zone *zone, int64_t *seconds);
