/* Reads a POSITION as users type it. */
#include <ctype.h>
#include <strings.h>
#include <time.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/gtid.h"
#include "core/binlog/position.h"

static const char digits[] = "0123456789";
static const char forms_hint[] =
    "give now, oldest, binlog.000007, binlog.000007:1942, a GTID, gtid:SET, -15m, 10:42, "
    "'2027-01-02 10:42:00', an ISO 8601 time, or epoch seconds or milliseconds";

static constexpr int DAY_SECONDS = 86400;
static constexpr double LONGEST_AGE_SECONDS = 50.0 * 365 * DAY_SECONDS;

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

/* Seconds in the unit that `*text` starts with, or 0. */
static int take_unit(const char **text)
{
    static const struct {
        const char *name;
        int seconds;
    } units[] = {
        { "seconds", 1 },  { "secs", 1 },   { "minutes", 60 },       { "mins", 60 },
        { "hours", 3600 }, { "hrs", 3600 }, { "days", DAY_SECONDS }, { "weeks", 7 * DAY_SECONDS },
    };
    size_t size = 0;
    while (isalpha((unsigned char)(*text)[size]))
        size++;
    for (size_t i = 0; size && i < COUNT_OF(units); i++) {
        if (strncasecmp(*text, units[i].name, size) == 0) {
            *text += size;
            return units[i].seconds;
        }
    }
    return 0;
}

/* "-1h30m", "15 min ago" */
static bool parse_age(const char *text, struct place *place)
{
    bool minus = *text == '-';
    double seconds = 0;
    const char *start = skip_blanks(text + minus);
    for (text = start; isdigit((unsigned char)*text); text = skip_blanks(text)) {
        char *end = nullptr;
        double amount = strtod(text, &end);
        text = skip_blanks(end);
        int unit = take_unit(&text);
        if (unit == 0)
            return false;
        seconds += amount * unit;
    }
    if (text == start || strcasecmp(text, minus ? "" : "ago") != 0 || seconds > LONGEST_AGE_SECONDS)
        return false;
    place->time_us = clock_wall_us() - (int64_t)(seconds * (double)SECOND_US);
    place->relative = true;
    return true;
}

static int64_t take_fraction_us(const char **text)
{
    int64_t fraction_us = 0;
    if ((**text != '.' && **text != ',') || !isdigit((unsigned char)(*text)[1]))
        return 0;
    int64_t worth_us = SECOND_US / 10;
    for (++*text; isdigit((unsigned char)**text); ++*text, worth_us /= 10)
        fraction_us += (**text - '0') * worth_us;
    return fraction_us;
}

/* The length tells seconds from milliseconds, and both from an offset or a date run together. */
static bool parse_epoch(const char *text, struct place *place)
{
    text += *text == '@';
    size_t size = strspn(text, digits);
    const char *rest = text + size;
    int64_t fraction_us = take_fraction_us(&rest);
    if (*rest)
        return false;
    if (size == 9 || size == 10)
        place->time_us = strtoll(text, nullptr, 10) * SECOND_US + fraction_us;
    else if (size == 13)
        place->time_us = strtoll(text, nullptr, 10) * MILLISECOND_US + fraction_us / 1000;
    else
        return false;
    return true;
}

/* Tries each strptime format; `fields` changes only on success. */
static const char *take_first(const char *text, const char *const *formats, struct tm *fields)
{
    for (; *formats; formats++) {
        struct tm attempt = *fields;
        const char *rest = strptime(text, *formats, &attempt);
        if (rest) {
            *fields = attempt;
            return rest;
        }
    }
    return nullptr;
}

static bool convert(struct tm fields, bool has_zone, int64_t *time_us)
{
    struct tm normal = fields;
    normal.tm_isdst = -1;
    time_t seconds = has_zone ? timegm(&normal) - fields.tm_gmtoff : mktime(&normal);
    *time_us = seconds * SECOND_US;
    return normal.tm_mday == fields.tm_mday && normal.tm_hour == fields.tm_hour;
}

static bool parse_calendar(const char *text, struct place *place)
{
    static const char *const dates[] = { "%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", nullptr };
    static const char *const times[] = { "%H:%M:%S", "%H:%M", nullptr };
    static const char *const zones[] = { " %z", " UTC", " GMT", " z", nullptr };
    time_t now = clock_wall_us() / SECOND_US;
    struct tm fields = {};
    localtime_r(&now, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
    const char *rest = strspn(text, digits) == 4 ? take_first(text, dates, &fields) : nullptr;
    bool has_date = rest != nullptr;
    rest = has_date ? rest + strspn(rest, "Tt_ ") : text;
    int64_t fraction_us = 0;
    if (*rest || !has_date) {
        if (!(rest = take_first(rest, times, &fields)))
            return false;
        fraction_us = take_fraction_us(&rest);
    }
    fields.tm_gmtoff = 0;
    bool has_zone = *rest != '\0';
    if (has_zone && (!(rest = take_first(rest, zones, &fields)) || *rest))
        return false;
    if (!convert(fields, has_zone, &place->time_us))
        return false;
    place->time_us += fraction_us;
    if (!has_date) {
        fields.tm_mday--;
        convert(fields, has_zone, &place->day_before_us);
        place->day_before_us += fraction_us;
    }
    return true;
}

static bool parse_file(char *text, struct place *place)
{
    uint64_t offset = 0;
    char *colon = strrchr(text, ':');
    if (colon) {
        const char *number = skip_blanks(colon + 1);
        size_t size = strspn(number, digits);
        if (size == 0 || size > 18 || number[size])
            return false;
        offset = strtoull(number, nullptr, 10);
        *colon = '\0';
    }
    const char *file = basename(text);
    bool plausible = strspn(file, "0123456789.-:+TZ ") < strlen(file) && !strchr(file, ':') &&
                     (colon || strchr(file, '.'));
    if (!plausible || strlen(file) >= POSITION_FILE_SIZE)
        return false;
    place->position =
        position_at(file, offset > POSITION_FIRST_OFFSET ? offset : POSITION_FIRST_OFFSET);
    return true;
}

static bool parse_gtids(const char *text, struct place *place, struct fault *fault)
{
    struct gtid_set set = {};
    bool ok = gtid_set_parse(text, &set, fault);
    gtid_set_release(&set);
    place->kind = PLACE_GTIDS;
    place->gtids = text;
    return ok;
}

/* MariaDB's GTIDs look like dates, but have no leading zeros, and hardly a year for a domain. */
static bool looks_like_date(const char *text)
{
    const char *first = text + strcspn(text, digits);
    const char *second = strchr(first, '-');
    const char *third = second ? strchr(second + 1, '-') : nullptr;
    if (!third || strpbrk(text, ":,"))
        return false;
    bool has_year =
        second - first == 4 && (strncmp(first, "19", 2) == 0 || strncmp(first, "20", 2) == 0);
    return (has_year && third - second <= 3 && strspn(third + 1, digits) <= 2) ||
           (first[0] == '0' && second - first > 1) || (second[1] == '0' && third - second > 2) ||
           third[1] == '0';
}

static bool looks_like_gtids(const char *text)
{
    struct gtid_set set = {};
    bool looks = gtid_set_parse(text, &set, &(struct fault){}) && set.count > 0;
    gtid_set_release(&set);
    return looks && !looks_like_date(text);
}

/* One GTID names a transaction. A set is a state, so it must be asked for as one. */
static bool parse_bare_gtid(const char *text, struct place *place, struct fault *fault)
{
    if (!gtid_parse(text, &(struct gtid){})) {
        fault_set(fault, FAULT_USAGE, nullptr, "'%.200s' is a set of GTIDs, not one", text);
        return fault_hint(fault,
                          "write 'gtid:%.600s' for the point where they are all done, or give one "
                          "GTID for that transaction",
                          text);
    }
    place->kind = PLACE_GTIDS;
    place->gtids = text;
    place->one_gtid = true;
    return true;
}

bool place_parse(const char *text, struct place *place, struct fault *fault)
{
    *place = (struct place){};
    text = skip_blanks(text);
    if (strncasecmp(text, "gtid:", strlen("gtid:")) == 0)
        return parse_gtids(text + strlen("gtid:"), place, fault);
    place->after = strncasecmp(text, "after:", strlen("after:")) == 0;
    const char *bare = text + (place->after ? strlen("after:") : 0);
    if (looks_like_gtids(bare))
        return parse_bare_gtid(bare, place, fault);
    size_t size = strlen(text);
    while (size && isspace((unsigned char)text[size - 1]))
        size--;
    size_t quoted = size >= 2 && strchr("'\"", text[0]) && text[size - 1] == text[0];
    char *word = memory_bytes(bytes_of(text + quoted, size - 2 * quoted));
    place->after = strncasecmp(word, "after:", strlen("after:")) == 0;
    if (place->after)
        place->kind = parse_file(word + strlen("after:"), place) ? PLACE_POSITION : PLACE_UNSET;
    else if (strcasecmp(word, "now") == 0)
        place->kind = PLACE_NOW;
    else if (strcasecmp(word, "oldest") == 0)
        place->kind = PLACE_OLDEST;
    else if (parse_age(word, place) || parse_epoch(word, place) || parse_calendar(word, place))
        place->kind = PLACE_TIME;
    else if (parse_file(word, place))
        place->kind = PLACE_POSITION;
    free(word);
    return place->kind != PLACE_UNSET ||
           fault_set(fault, FAULT_USAGE, forms_hint, "'%.200s' is not a position or a valid time",
                     text);
}
