#include "sinks/mongodb/escape.h"

#include <strings.h>

#include "core/base/memory.h"

enum {
    MAX_DATABASE_BYTES = 63,
    MAX_NAMESPACE_BYTES = 235, /* the limit for a sharded collection */
};

void escape_field(struct buffer *out, const char *column)
{
    bool reserved = column[0] == '$' || strcmp(column, "_id") == 0 || strcmp(column, "_exact") == 0;
    for (const char *at = column; *at; at++)
        escape_add_byte(out, at, *at == '.' || (reserved && at == column));
}

void escape_database(struct buffer *out, const char *db, bool contested)
{
    static const char *const reserved[] = { "admin", "config", "local", RECORDS_DB };
    for (size_t i = 0; i < COUNT_OF(reserved); i++)
        contested |= strcasecmp(db, reserved[i]) == 0;
    size_t start = out->size;
    bool first_letter = true;
    for (const char *at = db; *at; at++) {
        bool capital = *at >= 'A' && *at <= 'Z';
        bool letter = capital || (*at >= 'a' && *at <= 'z');
        escape_add_byte(out, at,
                        strchr("/\\. \"$*<>:|?", *at) ||
                            (contested && (capital || (letter && first_letter))));
        first_letter &= !letter;
    }
    escape_shorten(out, start, MAX_DATABASE_BYTES);
}

static bool is_special_dot(const char *table, const char *dot)
{
    const char *word = memrchr(table, '.', (size_t)(dot - table));
    word = word ? word + 1 : table;
    return word == dot || dot[1] == 0 || strncmp(word, "system.", 7) == 0 ||
           strncmp(word, "enxcol_.", 8) == 0;
}

void escape_collection(struct buffer *out, const char *database, const char *table)
{
    size_t start = out->size;
    for (const char *at = table; *at; at++)
        escape_add_byte(out, at, *at == '$' || (*at == '.' && is_special_dot(table, at)));
    escape_shorten(out, start, MAX_NAMESPACE_BYTES - strlen(database) - 1);
}
