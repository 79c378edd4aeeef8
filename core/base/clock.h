/* Time, in microseconds. */
#pragma once

#include <stdint.h>

static constexpr int64_t MILLISECOND_US = 1000;
static constexpr int64_t SECOND_US = 1000000;

enum { CLOCK_TEXT_SIZE = 48 };

/* Since the epoch. It can step, so measure intervals with clock_steady_us. */
int64_t clock_wall_us(void);
int64_t clock_steady_us(void);
/* "2027-01-02 10:42:00 +01:00", in the local zone. Returns `text`. */
const char *clock_local_text(int64_t wall_us, char text[CLOCK_TEXT_SIZE]);
bool clock_is_today(int64_t wall_us);
/* How long to wait after that many failures in a row: doubles from 0.1 s to 5 s. */
int64_t clock_backoff_us(unsigned failures);
