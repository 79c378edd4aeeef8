#include "core/source/catalog_labels.h"

#include <inttypes.h>

#include "core/schema/literal.h"

enum { SET_MAX_LABELS = 64 };

/* MariaDB gives a recursive query's column the type of its first row, and so turns the number of
 * a later row into its label. */
static void add_conversion(struct buffer *sql, struct table_name table, const struct field *field,
                           uint64_t number)
{
    buffer_add_text(sql, "WITH RECURSIVE c AS (SELECT 0 n, t.");
    sql_add_name(sql, field->name);
    buffer_add_text(sql, " label FROM (SELECT 1) d LEFT JOIN ");
    sql_add_table(sql, table.db, table.name);
    buffer_format(sql,
                  " t ON FALSE UNION ALL SELECT 1, %" PRIu64 " FROM c WHERE n = 0)"
                  " SELECT label, CONVERT(label USING utf8mb3) FROM c WHERE n = 1",
                  number);
}

/* MySQL shows a label only in a row that has it. */
static void add_search(struct buffer *sql, struct table_name table, const struct field *field,
                       uint64_t number)
{
    bool set = field->type == COLUMN_SET;
    buffer_add_text(sql,
                    "SELECT /*+ MAX_EXECUTION_TIME(1000) */ label, CONVERT(label USING utf8mb3)"
                    " FROM (SELECT ");
    if (set)
        buffer_format(
            sql, "SUBSTRING_INDEX(SUBSTRING_INDEX(v, ',', BIT_COUNT(v & %" PRIu64 ")), ',', -1)",
            number | (number - 1));
    else
        buffer_add_char(sql, 'v');
    buffer_add_text(sql, " label FROM (SELECT ");
    sql_add_name(sql, field->name);
    buffer_add_text(sql, " v FROM ");
    sql_add_table(sql, table.db, table.name);
    buffer_add_text(sql, " WHERE ");
    sql_add_name(sql, field->name);
    buffer_format(sql, " %c %" PRIu64 " LIMIT 1) found) taken", set ? '&' : '=', number);
}

static bool recover_label(struct server *server, struct table_name table, const struct field *field,
                          size_t place, struct bytes *label, struct arena *arena)
{
    struct fault ignored = {};
    struct buffer sql = {};
    if (field->type == COLUMN_SET && place >= SET_MAX_LABELS)
        return false;
    uint64_t number = field->type == COLUMN_SET ? UINT64_C(1) << place : place + 1;
    (server_facts(server)->mariadb ? add_conversion : add_search)(&sql, table, field, number);
    const struct bytes *row = server_query(server, buffer_text(&sql), &ignored)
                                  ? server_next_row(server, &ignored)
                                  : nullptr;
    buffer_release(&sql);
    if (!row || server_field_count(server) != 2 || !bytes_equal(row[1], field->labels[place]) ||
        !utf8_is_valid(row[0]))
        return false;
    *label = arena_copy(arena, row[0]);
    return true;
}

void catalog_recover_labels(struct server *server, struct table_name table,
                            const struct definition *printed, struct definition *definition)
{
    struct arena *arena = &definition->arena;
    for (size_t i = 0; i < definition->field_count && i < printed->field_count; i++) {
        const struct field *field = &printed->fields[i];
        if (definition->fields[i].labels || !field->labels)
            continue;
        struct bytes *labels = arena_new(arena, field->label_count, sizeof *labels);
        bool known = true;
        for (size_t place = 0; known && place < field->label_count; place++) {
            labels[place] = arena_copy(arena, field->labels[place]);
            if (memchr(labels[place].data, '?', labels[place].size))
                known = recover_label(server, table, field, place, &labels[place], arena);
        }
        definition->fields[i].labels = known ? labels : nullptr;
    }
}
