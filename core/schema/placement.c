#include "core/schema/placement.h"

enum {
    INET4_BYTES = 4,
    INET6_BYTES = 16,
    /* Past this, the shortest limit of any engine, MariaDB may hash a unique key unasked. */
    LONGEST_PLAIN_KEY_BYTES = 1000,
    MOST_CHARACTER_BYTES = 4,
};

bool placement_may_be_address(const struct column *column)
{
    return column->type == COLUMN_CHAR &&
           (column->length == INET4_BYTES || column->length == INET6_BYTES) &&
           (!column->charset || charset_is_binary(column->charset));
}

static bool string_fits(const struct field *field, const struct column *column)
{
    const struct charset *charset = column->charset ? column->charset : field->text.charset;
    if (field->text.charset && field->text.charset != charset)
        return false;
    if (!charset || field->type >= COLUMN_TEXT)
        return true;
    return column->length == (uint64_t)field->length * charset_max_bytes(charset);
}

static bool type_fits(const struct field *field, const struct column *column)
{
    if (field->type >= COLUMN_UUID)
        return placement_may_be_address(column) &&
               (column->length == INET4_BYTES) == (field->type == COLUMN_INET4);
    if (field->type != column->type)
        return false;
    if (field_is_integer(field))
        return column->sign == SIGN_UNKNOWN ||
               (column->sign == SIGN_UNSIGNED) == field->is_unsigned;
    if (field_is_string(field))
        return string_fits(field, column);
    if (field->type == COLUMN_DECIMAL || field->type == COLUMN_BIT)
        return field->length == column->length && field->scale == column->scale;
    if (field->type >= COLUMN_TIME && field->type <= COLUMN_TIMESTAMP)
        return column->scale == COLUMN_SCALE_UNKNOWN || column->scale == field->scale;
    return true;
}

static bool fits(const struct field *field, const struct column *column)
{
    return (column->positional || names_match(field->name, column->name)) &&
           (!field->typed || type_fits(field, column));
}

bool placement_hides_period(const struct definition *definition)
{
    for (size_t i = 0; i < definition->field_count; i++)
        if (definition->fields[i].role == FIELD_ROW_END)
            return false;
    return definition->versioned;
}

static bool may_be_hashed(const struct definition *definition, const struct index *index)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < index->part_count; i++) {
        int place = definition_find_field(definition, index->columns[i]);
        if (place < 0 || !definition->fields[place].typed)
            return true;
        uint64_t length =
            index->prefixes[i] ? index->prefixes[i] : definition->fields[place].length;
        bytes += length * MOST_CHARACTER_BYTES;
    }
    return index->hash || index->may_hash || bytes > LONGEST_PLAIN_KEY_BYTES;
}

/* MariaDB logs a column for each hashed key, and early MySQL 8.0 one for each indexed expression.
 */
static size_t most_index_columns(const struct definition *definition, bool mariadb)
{
    size_t count = mariadb ? definition->indexes_lost : 0;
    for (size_t i = 0; i < definition->index_count; i++) {
        const struct index *index = &definition->indexes[i];
        count += mariadb && index->unique && !index->primary && may_be_hashed(definition, index);
        for (size_t part = 0; !mariadb && part < index->part_count; part++)
            count += !index->columns[part];
    }
    for (size_t i = 0; mariadb && i < definition->field_count; i++)
        count += definition->fields[i].dropped;
    return count;
}

static bool hidden_columns_fit(const struct table *mapped, const struct definition *definition,
                               size_t visible_count)
{
    size_t period = placement_hides_period(definition) ? 2 : 0;
    if (visible_count + period > mapped->column_count ||
        mapped->column_count - visible_count - period >
            most_index_columns(definition, mapped->mariadb))
        return false;
    for (size_t i = visible_count; mapped->mariadb && i < mapped->column_count; i++) {
        const struct column *column = &mapped->columns[i];
        bool of_period = i < visible_count + period;
        if (column->type != (of_period ? COLUMN_TIMESTAMP : COLUMN_BIGINT) ||
            (!of_period && column->sign == SIGN_SIGNED))
            return false;
    }
    return true;
}

static bool is_anchored(const struct field *field, bool with_optional)
{
    return !field->adrift && (with_optional || !field->optional);
}

/* The fields that are not adrift stand in their order. Each is pushed as far left as types allow,
 * then as far right: where both agree, it can be nowhere else. */
static bool place_anchored(const struct table *mapped, const struct definition *definition,
                           bool with_optional, struct placement *placement, struct arena *arena)
{
    size_t *leftmost = arena_new(arena, definition->field_count, sizeof *leftmost);
    size_t at = 0;
    for (size_t i = 0; i < definition->field_count; i++) {
        if (!is_anchored(&definition->fields[i], with_optional))
            continue;
        while (at < placement->visible_count && !fits(&definition->fields[i], &mapped->columns[at]))
            at++;
        if (at == placement->visible_count)
            return false;
        leftmost[i] = at++;
    }
    at = placement->visible_count;
    for (size_t i = definition->field_count; i-- > 0;) {
        if (!is_anchored(&definition->fields[i], with_optional))
            continue;
        while (!fits(&definition->fields[i], &mapped->columns[--at]))
            ;
        if (at == leftmost[i])
            placement->fields[at] = &definition->fields[i];
    }
    return true;
}

/* A single field adrift takes the single column that is left. */
static void place_last_field(const struct definition *definition, bool with_optional,
                             struct placement *placement)
{
    size_t free_count = 0;
    size_t free_place = 0;
    for (size_t i = 0; i < placement->visible_count; i++) {
        if (!placement->fields[i]) {
            free_count++;
            free_place = i;
        }
    }
    for (size_t i = 0; free_count == 1 && i < definition->field_count; i++)
        if (definition->fields[i].adrift && (with_optional || !definition->fields[i].optional))
            placement->fields[free_place] = &definition->fields[i];
}

bool placement_find(const struct table *mapped, const struct definition *definition,
                    struct placement *placement, struct arena *arena)
{
    size_t required = 0;
    for (size_t i = 0; i < definition->field_count; i++)
        required += !definition->fields[i].optional;
    size_t readings = 0;
    for (size_t count = required; count <= definition->field_count; count++) {
        if (hidden_columns_fit(mapped, definition, count)) {
            readings++;
            placement->visible_count = count;
        }
    }
    placement->fields = arena_new(arena, mapped->column_count, sizeof(void *));
    bool with_optional = placement->visible_count == definition->field_count;
    if (readings != 1 || (!with_optional && placement->visible_count != required)) {
        placement->visible_count = mapped->column_count;
        return readings > 0;
    }
    if (!place_anchored(mapped, definition, with_optional, placement, arena))
        return false;
    place_last_field(definition, with_optional, placement);
    return true;
}
