#include "core/base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int64_t read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND_US + now.tv_nsec / 1000;
}

int64_t clock_wall_us(void)
{
    return read_us(CLOCK_REALTIME);
}

int64_t clock_steady_us(void)
{
    return read_us(CLOCK_MONOTONIC);
}

const char *clock_local_text(int64_t wall_us, char text[CLOCK_TEXT_SIZE])
{
    time_t seconds = wall_us / SECOND_US;
    struct tm local = {};
    localtime_r(&seconds, &local);
    size_t length = strftime(text, CLOCK_TEXT_SIZE, "%Y-%m-%d %H:%M:%S", &local);
    int minutes = abs((int)local.tm_gmtoff / 60);
    snprintf(text + length, CLOCK_TEXT_SIZE - length, " %c%02d:%02d",
             local.tm_gmtoff < 0 ? '-' : '+', minutes / 60, minutes % 60);
    return text;
}

bool clock_is_today(int64_t wall_us)
{
    time_t seconds[] = { wall_us / SECOND_US, time(nullptr) };
    struct tm then = {};
    struct tm now = {};
    localtime_r(&seconds[0], &then);
    localtime_r(&seconds[1], &now);
    return then.tm_year == now.tm_year && then.tm_yday == now.tm_yday;
}

int64_t clock_backoff_us(unsigned failures)
{
    return failures > 6 ? 5 * SECOND_US : 50 * MILLISECOND_US << (failures ? failures : 1);
}
