#include "sinks/clickhouse/zone.h"

#include "core/base/memory.h"
#include "sinks/clickhouse/names.h"

enum { DAY_S = 86400, FIRST_DAY = 1, DAY_COUNT = 49670, ROW_BYTES = 16 };

struct zone {
    size_t count;
    struct period {
        int64_t from_s;
        int64_t offset_s;
    } periods[];
};

static char *offset_at(const char *zone, const char *instant)
{
    return memory_format(
        "(toInt64(toUInt32(toDateTime(toString(toDateTime(%s), %s), 'UTC'))) - toInt64(%s))",
        instant, zone, instant);
}

/* Finds the days on which the offset changes, and then the minutes. */
static bool ask_for_periods(struct endpoint *endpoint, const char *name, struct fault *fault)
{
    struct arena arena = {};
    const char *zone = quote_text(&arena, name);
    char *at[] = { offset_at(zone, "t"), offset_at(zone, "t - 60"), offset_at(zone, "day"),
                   offset_at(zone, "day + 86400") };
    int first_s = FIRST_DAY * DAY_S;
    bool done = endpoint_run(
        endpoint, ERRAND_ASK, fault,
        "SELECT toInt64(t), %s FROM (SELECT toUInt32(day + 60 + 60 * arrayJoin(range(1440))) AS t "
        "FROM (SELECT toUInt32((%d + arrayJoin(range(%d))) * 86400) AS day) "
        "WHERE day = %d OR %s != %s) WHERE t = %d OR %s != %s ORDER BY t FORMAT RowBinary",
        at[0], FIRST_DAY, DAY_COUNT, first_s, at[2], at[3], first_s + 60, at[0], at[1]);
    for (size_t i = 0; i < COUNT_OF(at); i++)
        free(at[i]);
    arena_release(&arena);
    return done;
}

bool zone_find(struct endpoint *endpoint, struct map *zones, const char *name,
               const struct zone **zone, struct fault *fault)
{
    *zone = nullptr;
    if (strcmp(name, "UTC") == 0)
        return true;
    struct zone *found = map_get(zones, bytes_of_text(name));
    if (!found) {
        if (!ask_for_periods(endpoint, name, fault))
            return false;
        struct cursor in = endpoint_reply(endpoint);
        found = memory_new(1, sizeof *found + in.left / ROW_BYTES * sizeof *found->periods);
        for (; in.left >= ROW_BYTES; found->count++) {
            found->periods[found->count].from_s = (int64_t)cursor_uint(&in, 8);
            found->periods[found->count].offset_s = (int64_t)cursor_uint(&in, 8);
        }
        map_put(zones, bytes_of_text(name), found);
    }
    if (found->count != 1 || found->periods[0].offset_s)
        *zone = found;
    return true;
}

bool zone_to_instant(const struct zone *zone, int64_t *seconds)
{
    size_t begun = 0; /* how many periods have shown a reading up to this one */
    for (size_t end = zone->count; begun < end;) {
        size_t middle = (begun + end) / 2;
        if (zone->periods[middle].from_s + zone->periods[middle].offset_s <= *seconds)
            begun = middle + 1;
        else
            end = middle;
    }
    if (begun == 0)
        return false;
    *seconds -= zone->periods[begun - 1].offset_s;
    return *seconds < (begun < zone->count ? zone->periods[begun].from_s
                                           : (int64_t)(FIRST_DAY + DAY_COUNT) * DAY_S);
}
