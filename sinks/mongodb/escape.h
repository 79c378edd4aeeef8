/* MySQL's names as MongoDB can take them. A byte that is forbidden or special where it stands
 * becomes %XX, and so does a percent sign that could be taken for such an escape; every other name
 * is left alone. Two names never give the same result. Each function adds to `out`. */
#pragma once

#include "sinks/escape.h"

/* rowtap's own records. No table is mirrored into it. */
#define RECORDS_DB "rowtap"

void escape_field(struct buffer *out, const char *column);
/* MongoDB refuses two databases whose names differ only by case. `contested` asks for a spelling
 * that differs from all others by more than that. */
void escape_database(struct buffer *out, const char *db, bool contested);
/* `database` is already escaped: the two names share one length limit. */
void escape_collection(struct buffer *out, const char *database, const char *table);
