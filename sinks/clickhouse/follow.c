#include "sinks/clickhouse/follow.h"

#include "core/binlog/value_text.h"
#include "sinks/clickhouse/ddl.h"
#include "sinks/clickhouse/fitting.h"
#include "sinks/clickhouse/names.h"

bool follow_rename(struct share *from, struct share *to, bool *done, struct fault *fault)
{
    struct site *old = from->site;
    struct site *site = to->site;
    if (!old->own || site->live.exists)
        return true;
    json_decref(site->columns);
    site->columns = json_incref(old->columns);
    site->filled = old->filled;
    if (old->newest > site->newest)
        site->newest = old->newest;
    *done = true;
    return (!site->staging.exists || ddl_drop(to->warehouse->endpoint, &site->staging, fault)) &&
           fitting_install(to, &old->live, fault);
}

/* False if a new name is one that a column has now, or a DROP would empty other columns. */
static bool add_renames(struct buffer *changes, struct arena *arena, const struct outline *outline,
                        const struct reshape *reshape)
{
    const struct table *before = reshape->before;
    const struct table *after = reshape->after;
    for (size_t i = 0; i < before->column_count; i++) {
        if (before->columns[i].hidden)
            continue;
        const char *old_name = name_column(arena, before->columns[i].name);
        const char *name = nullptr;
        for (size_t k = 0; k < after->column_count; k++)
            if (reshape->origins[k] == (int)i && !after->columns[k].hidden)
                name = name_column(arena, after->columns[k].name);
        bool renames = name && strcmp(name, old_name) != 0;
        if (!outline_find_exactly(outline, old_name) ||
            (!name && outline_has_parts_of(outline, old_name)) ||
            (renames && outline_find_exactly(outline, name)))
            return false;
        if (renames)
            buffer_format(changes, " RENAME COLUMN %s TO %s,", quote_name(arena, old_name),
                          quote_name(arena, name));
        else if (!name)
            buffer_format(changes, " DROP COLUMN %s,", quote_name(arena, old_name));
    }
    return true;
}

/* The rows that are there read as the column's DEFAULT. */
static bool add_fill(struct buffer *changes, struct arena *arena, const struct type *type,
                     const struct value *fill)
{
    if (fill->kind == VALUE_NULL)
        return type->nullable;
    buffer_add_text(changes, " DEFAULT ");
    if (fill->kind == VALUE_INT || fill->kind == VALUE_UINT) {
        text_add_value(changes, fill);
        return type->family == FAMILY_INTEGER;
    }
    const char *text = (const char *)arena_copy(arena, fill->bytes).data;
    buffer_add_text(changes, quote_text(arena, text));
    return type->family == FAMILY_STRING && strlen(text) == fill->bytes.size;
}

static bool add_new_columns(struct buffer *changes, struct arena *arena,
                            const struct outline *outline, const struct reshape *reshape,
                            unsigned release)
{
    const char *previous = nullptr;
    for (size_t i = 0; i < reshape->after->column_count; i++) {
        const struct column *column = &reshape->after->columns[i];
        if (column->hidden)
            continue;
        const char *name = name_column(arena, column->name);
        if (reshape->origins[i] < 0) {
            struct type type = type_for_column(arena, column, column->nullable, release);
            buffer_format(changes, " ADD COLUMN %s %s", quote_name(arena, name), type.text);
            if (outline_find_exactly(outline, name) ||
                !add_fill(changes, arena, &type, &reshape->fills[i]))
                return false;
            buffer_format(changes, " %s %s,", previous ? "AFTER" : "FIRST",
                          previous ? quote_name(arena, previous) : "");
        }
        previous = name;
    }
    return true;
}

bool follow_reshape(struct share *share, const struct reshape *reshape, bool *done,
                    struct fault *fault)
{
    struct endpoint *endpoint = share->warehouse->endpoint;
    struct relation *live = &share->site->live;
    struct buffer changes = {};
    struct arena arena = {};
    bool possible = endpoint_is_modern(endpoint) && live->exists && share_is_replaceable(share) &&
                    add_renames(&changes, &arena, &live->outline, reshape) &&
                    add_new_columns(&changes, &arena, &live->outline, reshape, endpoint->release);
    *done = possible && ddl_alter(endpoint, live, &changes, fault);
    buffer_release(&changes);
    arena_release(&arena);
    /* What ClickHouse refuses, such as to drop a column that has an index, a copy can do. */
    if (possible && !*done && fault->kind == FAULT_CONFIG && endpoint->code)
        *fault = (struct fault){};
    return !possible || *done || fault->kind == FAULT_NONE;
}
