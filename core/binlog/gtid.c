#include "core/base/memory.h"
#include "core/binlog/gtid_series.h"

static bool same_writer(const struct gtid_origin *left, const struct gtid_origin *right)
{
    return left->mariadb == right->mariadb && left->domain == right->domain &&
           left->server_id == right->server_id &&
           memcmp(left->uuid, right->uuid, GTID_UUID_SIZE) == 0;
}

static bool same_origin(const struct gtid_origin *left, const struct gtid_origin *right)
{
    return same_writer(left, right) && strcmp(left->tag, right->tag) == 0;
}

bool gtid_equal(const struct gtid *left, const struct gtid *right)
{
    return left->number == right->number && same_origin(&left->origin, &right->origin);
}

/* On MariaDB, all the servers of a domain share one sequence. */
static bool same_sequence(const struct gtid_origin *left, const struct gtid_origin *right)
{
    return left->mariadb ? right->mariadb && left->domain == right->domain
                         : same_origin(left, right);
}

/* The first range that ends at or after `number`. */
static size_t find_range(const struct gtid_series *series, uint64_t number)
{
    size_t low = 0;
    for (size_t high = series->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (series->ranges[middle].last < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_to_series(struct gtid_series *series, struct gtid_range range)
{
    size_t from = find_range(series, range.first - 1);
    size_t until = from;
    for (; until < series->count && series->ranges[until].first - 1 <= range.last; until++) {
        if (series->ranges[until].first < range.first)
            range.first = series->ranges[until].first;
        if (series->ranges[until].last > range.last)
            range.last = series->ranges[until].last;
    }
    if (until == from)
        series->ranges = memory_extend(series->ranges, series->count, sizeof range);
    memmove(series->ranges + from + 1, series->ranges + until,
            (series->count - until) * sizeof range);
    series->ranges[from] = range;
    series->count = series->count + 1 - (until - from);
}

void gtid_set_add_range(struct gtid_set *set, const struct gtid_origin *origin, uint64_t first,
                        uint64_t last)
{
    if (first == 0 || last < first)
        return;
    size_t i = 0;
    while (i < set->count && !same_origin(&set->series[i].origin, origin))
        i++;
    if (i == set->count) {
        set->series = memory_extend(set->series, set->count, sizeof *set->series);
        set->series[set->count++].origin = *origin;
    }
    add_to_series(&set->series[i], (struct gtid_range){ origin->mariadb ? 1 : first, last });
}

void gtid_set_add(struct gtid_set *set, const struct gtid *gtid)
{
    gtid_set_add_range(set, &gtid->origin, gtid->number, gtid->number);
}

void gtid_set_add_all(struct gtid_set *set, const struct gtid_set *others)
{
    for (size_t i = 0; i < others->count; i++) {
        const struct gtid_series *series = &others->series[i];
        for (size_t j = 0; j < series->count; j++)
            gtid_set_add_range(set, &series->origin, series->ranges[j].first,
                               series->ranges[j].last);
    }
}

static bool has_range(const struct gtid_set *set, const struct gtid_origin *origin,
                      struct gtid_range range)
{
    for (size_t i = 0; i < set->count; i++) {
        const struct gtid_series *series = &set->series[i];
        if (!same_sequence(&series->origin, origin))
            continue;
        size_t at = find_range(series, range.last);
        if (at < series->count && series->ranges[at].first <= range.first)
            return true;
    }
    return false;
}

bool gtid_set_has(const struct gtid_set *set, const struct gtid *gtid)
{
    return has_range(set, &gtid->origin, (struct gtid_range){ gtid->number, gtid->number });
}

bool gtid_set_covers(const struct gtid_set *set, const struct gtid_set *part)
{
    for (size_t i = 0; i < part->count; i++)
        for (size_t j = 0; j < part->series[i].count; j++)
            if (!has_range(set, &part->series[i].origin, part->series[i].ranges[j]))
                return false;
    return true;
}

bool gtid_set_is_related(const struct gtid_set *set, const struct gtid_set *other)
{
    for (size_t i = 0; i < set->count; i++)
        for (size_t j = 0; j < other->count; j++)
            if (same_writer(&set->series[i].origin, &other->series[j].origin))
                return true;
    return false;
}

bool gtid_set_is_lone(const struct gtid_set *set, struct gtid *gtid)
{
    const struct gtid_series *series = set->series;
    if (set->count != 1 || series->origin.mariadb || series->count != 1 ||
        series->ranges->first != series->ranges->last)
        return false;
    *gtid = (struct gtid){ series->origin, series->ranges->first };
    return true;
}

void gtid_set_release(struct gtid_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        free(set->series[i].ranges);
    free(set->series);
    *set = (struct gtid_set){};
}
