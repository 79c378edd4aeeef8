#include "core/format/amount.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

const char *amount_count(uint64_t count, char text[AMOUNT_TEXT_SIZE])
{
    char digits[AMOUNT_TEXT_SIZE];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    char *next = text;
    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    *next = '\0';
    return text;
}

/* Without printf's %f, whose point depends on the locale. */
static const char *with_tenths(double number, const char *gap, const char *unit,
                               char text[AMOUNT_TEXT_SIZE])
{
    unsigned tenths = (unsigned)(number * 10 + 0.5);
    (void)snprintf(text, AMOUNT_TEXT_SIZE, "%u.%u%s%s", tenths / 10, tenths % 10, gap, unit);
    return text;
}

static const char *whole(double number, const char *unit, char text[AMOUNT_TEXT_SIZE])
{
    (void)snprintf(text, AMOUNT_TEXT_SIZE, "%u %s", (unsigned)(number + 0.5), unit);
    return text;
}

const char *amount_rate(double rate, char text[AMOUNT_TEXT_SIZE])
{
    if (rate > 0 && rate < 0.95)
        return with_tenths(rate, "", "", text);
    return amount_count((uint64_t)(rate + 0.5), text);
}

const char *amount_bytes(uint64_t bytes, char text[AMOUNT_TEXT_SIZE])
{
    static const char *const units[] = { "B", "kB", "MB", "GB", "TB", "PB", "EB" };
    double number = (double)bytes;
    size_t unit = 0;
    for (; number >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        number /= 1000;
    if (unit > 0 && number < 9.95)
        return with_tenths(number, " ", units[unit], text);
    return whole(number, units[unit], text);
}

const char *amount_percent(double fraction, char text[AMOUNT_TEXT_SIZE])
{
    double percent = fraction >= 1 ? 100 : fraction > 0.99 ? 99 : fraction > 0 ? 100 * fraction : 0;
    if (percent > 0 && percent < 1)
        snprintf(text, AMOUNT_TEXT_SIZE, "<1%%");
    else
        snprintf(text, AMOUNT_TEXT_SIZE, "%.0f%%", percent);
    return text;
}

const char *amount_duration(int64_t duration_us, char text[AMOUNT_TEXT_SIZE])
{
    static const struct {
        int64_t seconds;
        const char *name;
    } units[] = { { 86400, "d" }, { 3600, "h" }, { 60, "min" }, { 1, "s" } };
    int64_t seconds = duration_us / SECOND_US;
    for (size_t i = 0; i + 1 < COUNT_OF(units); i++) {
        if (seconds < units[i].seconds)
            continue;
        (void)snprintf(text, AMOUNT_TEXT_SIZE, "%u %s %u %s",
                       (unsigned)(seconds / units[i].seconds), units[i].name,
                       (unsigned)(seconds % units[i].seconds / units[i + 1].seconds),
                       units[i + 1].name);
        return text;
    }
    if (seconds >= 10 || (seconds >= 1 && duration_us % SECOND_US == 0))
        return whole((double)seconds, "s", text);
    if (seconds >= 1)
        return with_tenths((double)duration_us / SECOND_US, " ", "s", text);
    return whole(duration_us > 0 ? (double)duration_us / MILLISECOND_US : 0, "ms", text);
}

void amount_add_counted(struct buffer *out, uint64_t count, const char *noun)
{
    char text[AMOUNT_TEXT_SIZE];
    buffer_format(out, "%s %s%s", amount_count(count, text), noun, count == 1 ? "" : "s");
}

const char *amount_seconds(int64_t seconds, char text[AMOUNT_TEXT_SIZE])
{
    if (seconds < 2)
        return seconds == 1 ? "< 2 s" : "< 1 s";
    return amount_duration(seconds * SECOND_US, text);
}
