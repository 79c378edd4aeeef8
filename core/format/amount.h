/* Quantities as people read them. Those that take `text` return it. */
#pragma once

#include "core/base/buffer.h"

enum { AMOUNT_TEXT_SIZE = 32 };

/* "46,260" */
const char *amount_count(uint64_t count, char text[AMOUNT_TEXT_SIZE]);
/* "0", "0.3", "2,104" */
const char *amount_rate(double rate, char text[AMOUNT_TEXT_SIZE]);
/* "512 B", "1.5 MB", "310 kB" */
const char *amount_bytes(uint64_t bytes, char text[AMOUNT_TEXT_SIZE]);
/* "0%", "<1%", "42%": only none is 0% and only all is 100%. */
const char *amount_percent(double fraction, char text[AMOUNT_TEXT_SIZE]);
/* "12 ms", "3.4 s", "5 min 3 s", "2 h 10 min", "3 d 4 h" */
const char *amount_duration(int64_t duration_us, char text[AMOUNT_TEXT_SIZE]);
/* "1 change", "1,204 changes" */
void amount_add_counted(struct buffer *out, uint64_t count, const char *noun);
/* For a count of the second boundaries that were crossed: "< 1 s", "< 2 s", "3 s". */
const char *amount_seconds(int64_t seconds, char text[AMOUNT_TEXT_SIZE]);
