#include "core/format/diff.h"

#include "core/binlog/value_text.h"

enum { STATEMENT_ALLOWANCE = 20, UTF8_MAX_BYTES = 4 };

static const struct {
    char sign;
    enum span_style style;
} signs[OP_COUNT] = {
    [OP_INSERT] = { '+', SPAN_INSERT },       [OP_UPDATE] = { '~', SPAN_UPDATE },
    [OP_DELETE] = { '-', SPAN_DELETE },       [OP_SNAPSHOT] = { '=', SPAN_INSERT },
    [OP_TRUNCATE] = { '!', SPAN_DELETE },     [OP_DDL] = { '!', SPAN_STATEMENT },
    [OP_STATEMENT] = { '!', SPAN_STATEMENT },
};

char diff_sign(enum change_op op)
{
    return signs[op].sign;
}

enum span_style diff_sign_style(enum change_op op)
{
    return signs[op].style;
}

void diff_add_table(struct styled *line, const char *db, const char *name)
{
    if (!*db && !*name)
        styled_add(line, SPAN_FAINT, "(server)");
    styled_add_untrusted(line, SPAN_TABLE, bytes_of_text(db));
    if (*name)
        styled_add(line, SPAN_TABLE, ".");
    styled_add_untrusted(line, SPAN_TABLE, bytes_of_text(name));
}

/* The items of one change, as they are added to its line. */
struct items {
    struct styled *line;
    const struct row *row;
    size_t start;
    size_t end_limit;
    size_t characters;
    bool cut;
};

/* Adds the gap before an item. False when the line is full. */
static bool begin_item(struct items *items, const char *gap)
{
    struct styled *line = items->line;
    if (items->cut)
        return false;
    if (line->text.size > items->start)
        styled_add(line, SPAN_PLAIN, gap);
    items->cut = line->text.size > items->end_limit;
    if (items->cut)
        styled_add(line, SPAN_FAINT, line->ascii ? "..." : "…");
    return !items->cut;
}

static void add_pair(struct styled *line, const struct column *column, const struct value *value,
                     enum span_style style, size_t characters)
{
    styled_add_untrusted(line, SPAN_COLUMN, bytes_of_text(column->name));
    styled_add(line, SPAN_FAINT, "=");
    diff_add_value(line, value, style, characters);
}

void diff_add_key(struct styled *line, const struct row *row, size_t value_characters)
{
    size_t start = line->text.size;
    for (size_t i = 0; row->table && i < row->table->key_count; i++) {
        size_t column = row->table->key[i];
        if (row->table->columns[column].hidden)
            continue;
        if (line->text.size > start)
            styled_add(line, SPAN_PLAIN, " ");
        add_pair(line, &row->table->columns[column],
                 row->before ? &row->before[column] : &row->after[column], SPAN_KEY,
                 value_characters);
    }
}

/* The columns outside the key that did not change: all of them, for an insert or a delete. */
static void add_rest(struct items *items, enum span_style style)
{
    const struct row *row = items->row;
    const char *gap = "  ";
    size_t absent = 0;
    for (size_t i = 0; i < row->table->column_count; i++) {
        const struct column *column = &row->table->columns[i];
        if (column->hidden || table_is_key(row->table, i) || row_changed(row, i))
            continue;
        const struct value *value = row_value(row, i);
        if (value->kind == VALUE_ABSENT) {
            absent++;
        } else if (begin_item(items, gap)) {
            add_pair(items->line, column, value, style, items->characters);
            gap = " ";
        }
    }
    if (absent > 0 && begin_item(items, "  ")) {
        styled_add(items->line, SPAN_SPECIAL, "(");
        text_add_uint(&items->line->text, absent);
        buffer_add_text(&items->line->text,
                        absent == 1 ? " column not logged)" : " columns not logged)");
    }
}

static void add_updates(struct items *items)
{
    const struct row *row = items->row;
    bool any = false;
    for (size_t i = 0; i < row->table->column_count; i++) {
        if (!row_changed(row, i))
            continue;
        any = true;
        if (!begin_item(items, "  "))
            return;
        diff_add_update(items->line, row->table->columns[i].name, &row->before[i], &row->after[i],
                        items->characters);
    }
    if (!any && begin_item(items, "  "))
        styled_add(items->line, SPAN_FAINT, "(no shown column changed)");
    /* With no key, only the other columns tell which row this is. */
    if (row->table->key_count == 0)
        add_rest(items, SPAN_FAINT);
}

void diff_add_change(struct styled *line, const struct row *row, struct diff_limits limits)
{
    if (!row->table) {
        diff_add_statement(line, row->sql, limits.value_characters * STATEMENT_ALLOWANCE);
        return;
    }
    struct items items = {
        .line = line,
        .row = row,
        .start = line->text.size,
        .end_limit = limits.line_characters
                         ? line->text.size + limits.line_characters * UTF8_MAX_BYTES
                         : SIZE_MAX,
        .characters = limits.value_characters,
    };
    diff_add_key(line, row, limits.value_characters);
    if (row->before && row->after)
        add_updates(&items);
    else
        add_rest(&items, SPAN_PLAIN);
}
