#include "sinks/clickhouse/names.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <strings.h>
#include <xxhash.h>

#include "core/base/memory.h"
#include "sinks/escape.h"

/* Names become file names, in which all but letters, digits and _ take three bytes each. */
enum {
    DATABASE_FILE_BYTES = 150,
    TABLE_AND_DATABASE_FILE_BYTES = 210,
    COLUMN_FILE_BYTES = 230,
    HASH_FILE_BYTES = ESCAPE_HASH_BYTES + 4,
};

static const char *const reserved_databases[] = { "system", "information_schema", RECORDS_DB,
                                                  "_temporary_and_external_tables" };
/* The mirror's own, and those that ClickHouse would refuse or answer for. */
static const char *const reserved_columns[] = {
    "_sign",       "_version",      "_source",        "_row",          "_copy",
    "_stored",     "_row_exists",   "_block_number",  "_block_offset", "_part",
    "_part_index", "_partition_id", "_sample_factor",
};

/* ClickHouse saves ORDER BY without quoting these, and then cannot load the table. */
static const struct {
    const char *word;
    bool if_modern;
} reserved_keys[] = {
    { "not", true },  { "inf", true },   { "infinity", true }, { "nan", true },
    { "true", true }, { "false", true }, { "null", false },    { "interval", false },
};

static size_t file_bytes(uint8_t byte)
{
    return byte < 0x80 && (isalnum(byte) || byte == '_') ? 1 : 3;
}

static size_t file_name_bytes(const char *name)
{
    size_t size = 0;
    for (; *name; name++)
        size += file_bytes((uint8_t)*name);
    return size;
}

static const char *keep_draft(struct arena *arena)
{
    return (const char *)arena_copy(arena, buffer_bytes(&arena->draft)).data;
}

static const char *escape(struct arena *arena, const char *name, bool reserved, size_t file_limit)
{
    struct buffer *out = arena_draft(arena);
    for (const char *at = name; *at; at++)
        escape_add_byte(out, at, reserved && at == name);
    if (file_name_bytes(buffer_text(out)) <= file_limit)
        return keep_draft(arena);
    size_t kept = 0;
    for (size_t size = HASH_FILE_BYTES; (size += file_bytes(out->data[kept])) <= file_limit;)
        kept++;
    /* It is cut even if it is short in bytes. */
    buffer_format(out, "%*s", ESCAPE_HASH_BYTES, "");
    escape_shorten(out, 0, kept + ESCAPE_HASH_BYTES);
    return keep_draft(arena);
}

const char *name_database(struct arena *arena, const char *db)
{
    bool reserved = false;
    for (size_t i = 0; i < COUNT_OF(reserved_databases); i++)
        reserved |= strcasecmp(db, reserved_databases[i]) == 0;
    return escape(arena, db, reserved, DATABASE_FILE_BYTES);
}

const char *name_table(struct arena *arena, const char *database, const char *table)
{
    /* A materialized view keeps its rows in a table whose name starts with a dot. */
    return escape(arena, table, table[0] == '.',
                  TABLE_AND_DATABASE_FILE_BYTES - file_name_bytes(database));
}

const char *name_column(struct arena *arena, const char *column)
{
    bool reserved = false;
    for (size_t i = 0; i < COUNT_OF(reserved_columns); i++)
        reserved |= strcmp(column, reserved_columns[i]) == 0;
    return escape(arena, column, reserved, COLUMN_FILE_BYTES);
}

const char *name_key_column(struct arena *arena, const char *column, bool modern)
{
    for (size_t i = 0; i < COUNT_OF(reserved_keys); i++)
        if ((!modern || reserved_keys[i].if_modern) &&
            strcasecmp(column, reserved_keys[i].word) == 0)
            return escape(arena, column, true, COLUMN_FILE_BYTES);
    return name_column(arena, column);
}

bool name_is_escaped_word(const char *name, const char *word)
{
    char head[sizeof "%00"];
    snprintf(head, sizeof head, "%%%02X", (unsigned char)word[0]);
    return isalpha((unsigned char)word[0]) && strncmp(name, head, strlen(head)) == 0 &&
           strcmp(name + strlen(head), word + 1) == 0;
}

const char *name_helper(struct arena *arena, const char *purpose, const char *table)
{
    buffer_format(arena_draft(arena), "%%~%s_%016" PRIx64, purpose,
                  XXH3_64bits(table, strlen(table)));
    return keep_draft(arena);
}

const char *name_source(struct arena *arena, const char *db, const char *table)
{
    escape_qualified(arena_draft(arena), db, table);
    return keep_draft(arena);
}

static const char *quote(struct arena *arena, const char *text, char mark)
{
    struct buffer *out = arena_draft(arena);
    buffer_add_char(out, mark);
    for (; *text; text++) {
        if (*text == mark || *text == '\\')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *text);
    }
    buffer_add_char(out, mark);
    return keep_draft(arena);
}

const char *quote_name(struct arena *arena, const char *name)
{
    return quote(arena, name, '`');
}

const char *quote_text(struct arena *arena, const char *text)
{
    return quote(arena, text, '\'');
}

struct bytes unquote(struct arena *arena, const char **at)
{
    static const char letters[] = "bfnrt0";
    static const char meanings[] = "\b\f\n\r\t";
    struct buffer *out = arena_draft(arena);
    const char *next = *at + 1;
    for (; *next && *next != **at; next++) {
        bool escaped = *next == '\\' && next[1];
        const char *letter = escaped ? strchr(letters, *++next) : nullptr;
        buffer_add(out, letter ? &meanings[letter - letters] : next, 1);
    }
    *at = next + (*next != '\0');
    return arena_copy(arena, buffer_bytes(out));
}
