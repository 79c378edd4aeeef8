/* The calendar. gmtime and timegm take a lock, which the row path cannot afford. Years start in
 * March here, so that a leap day is a year's last. */
#include "core/base/clock.h"
#include "core/binlog/value_text.h"

enum {
    DAY_SECONDS = 86400,
    ERA_DAYS = 146097,             /* in 400 years */
    EPOCH_DAY = 719468 + ERA_DAYS, /* 1970-01-01, counted from 1 March of the year -400 */
};

static unsigned days_in_month(unsigned year, unsigned month)
{
    static const uint8_t days[] = { 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31 };
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return month == 2 && leap ? 29 : days[month - 1];
}

static uint32_t days_before_year(uint32_t year)
{
    return year * 365 + year / 4 - year / 100 + year / 400;
}

int64_t moment_duration_us(const struct moment *moment)
{
    int64_t seconds = moment->hour * 3600 + moment->minute * 60 + moment->second;
    int64_t duration_us = seconds * SECOND_US + moment->microsecond;
    return moment->negative ? -duration_us : duration_us;
}

bool moment_to_epoch_us(const struct moment *moment, int64_t *epoch_us)
{
    if (moment->month < 1 || moment->month > 12 || moment->day < 1 ||
        moment->day > days_in_month(moment->year, moment->month))
        return false;
    uint32_t year = moment->year + 400U - (moment->month <= 2);
    uint32_t month = (moment->month + 9U) % 12;
    int64_t day = days_before_year(year) + (153 * month + 2) / 5 + moment->day - 1;
    *epoch_us = (day - EPOCH_DAY) * DAY_SECONDS * SECOND_US + moment_duration_us(moment);
    return true;
}

struct moment moment_from_epoch_us(int64_t epoch_us)
{
    const int64_t first_us = -62167219200 * SECOND_US;    /* the year 0 starts */
    const int64_t last_us = 253402300800 * SECOND_US - 1; /* the year 9999 ends */
    epoch_us = epoch_us < first_us ? first_us : epoch_us > last_us ? last_us : epoch_us;
    uint64_t since_us = (uint64_t)(epoch_us + EPOCH_DAY * SECOND_US * DAY_SECONDS);
    uint64_t seconds = since_us / SECOND_US;
    uint32_t second = (uint32_t)(seconds % DAY_SECONDS);
    uint32_t day = (uint32_t)(seconds / DAY_SECONDS);
    uint32_t of_era = day % ERA_DAYS;
    uint32_t year = (of_era - of_era / 1460 + of_era / 36524 - of_era / (ERA_DAYS - 1)) / 365;
    uint32_t of_year = of_era - days_before_year(year);
    uint32_t month = (5 * of_year + 2) / 153;
    return (struct moment){
        .year = (uint16_t)(day / ERA_DAYS * 400 + year + (month >= 10) - 400),
        .month = (uint8_t)(month < 10 ? month + 3 : month - 9),
        .day = (uint8_t)(of_year - (153 * month + 2) / 5 + 1),
        .hour = (uint16_t)(second / 3600),
        .minute = (uint8_t)(second / 60 % 60),
        .second = (uint8_t)(second % 60),
        .microsecond = (uint32_t)(since_us % SECOND_US),
        .fraction_digits = 6,
    };
}
