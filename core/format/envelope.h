/* What the formats of other programs share: Canal, GoldenGate, Debezium and Maxwell. Their readers
 * take a column that they do not find for NULL, so a row that they would misread is refused. */
#pragma once

#include "core/binlog/table_cache.h"
#include "core/format/format.h"
#include "core/format/members.h"

/* The text that a format repeats for each row of a table. */
struct envelope_table {
    struct members *members;
    struct buffer lead;
    struct buffer head;
    struct buffer tail;
    size_t *marks; /* the format's own; freed with the table */
    size_t mark_count;
    bool warned;
};

/* A format's own state starts with this. */
struct envelope {
    struct formatter base;
    const struct envelope_style *style;
    struct format_options options;
    struct table_cache tables;
    /* The text that it repeats for each row of a transaction. */
    struct buffer stamp;
    struct buffer late_stamp;
    struct position stamped_at;
    int64_t stamped_commit_us;
    unsigned rows_since_stamp;
    bool has_stamp;
    /* Where each column of the last before image starts in the output, and where the last ends. */
    size_t member_starts[TABLE_MAX_COLUMNS + 1];
};

struct envelope_style {
    size_t size; /* of the format's state */
    /* Its readers need every column in both images, rather than what has changed. */
    bool needs_whole_rows;
    void (*describe)(struct envelope_table *table, const struct row *row);
    /* Fills the emptied stamps, for each transaction and now and then within a long one. */
    void (*stamp)(struct envelope *envelope, const struct transaction *transaction, int64_t now_us);
    void (*add_row)(struct envelope *envelope, struct envelope_table *table, const struct row *row,
                    struct buffer *out);
    /* Only when DDL was asked for. */
    void (*add_statement)(struct envelope *envelope, const struct row *row, struct buffer *out);
};

typedef void envelope_value_writer(struct envelope *envelope, struct buffer *out,
                                   const struct column *column, const struct value *value);

struct formatter *envelope_open(const struct format *format, const struct envelope_style *style,
                                const struct format_options *options);
bool envelope_write(struct formatter *formatter, const struct row *row, struct buffer *out,
                    struct fault *fault);
void envelope_close(struct formatter *formatter);
struct envelope_table *envelope_table(struct envelope *envelope, const struct row *row);
/* Fails for a row that readers of the named format would misread. Where they do not need whole
 * rows, one with absent values passes. */
bool envelope_check_row(const char *format_name, bool needs_whole_rows, const struct row *row,
                        struct fault *fault);

/* Adds `lead`, and then the text as a JSON string. */
void envelope_add_string(struct buffer *out, const char *lead, const char *text);
/* Adds the names of the key's columns as an array: in key order, or else in the table's. */
void envelope_add_key_names(struct buffer *out, const struct table *table, bool in_key_order);

/* These add an object. They are inlined so that `add_value` is too. */

/* An update's after image must follow its before image, whose text it repeats where it can. */
[[gnu::always_inline]] static inline void
envelope_add_image(struct envelope *envelope, const struct envelope_table *table,
                   const struct row *row, const struct value *values,
                   envelope_value_writer *add_value, struct buffer *out)
{
    size_t start = out->size;
    size_t count = row->table->column_count;
    size_t *starts = envelope->member_starts;
    bool repeats = values && values == row->after && row->before;
    for (size_t i = 0; i < count; i++) {
        size_t first = i;
        while (repeats && i < count && row_is_copy(row, i))
            i++;
        if (i > first)
            members_repeat(out, starts[first], starts[i]);
        if (i == count)
            break;
        if (!repeats)
            starts[i] = out->size;
        const struct value *value = values ? &values[i] : row_value(row, i);
        if (value->kind == VALUE_ABSENT)
            continue;
        members_add_name(out, table->members, i);
        add_value(envelope, out, &row->table->columns[i], value);
    }
    if (!repeats)
        starts[count] = out->size;
    members_close(out, start);
}

/* All that is known of the row once the change is made, or for a delete, before it. */
[[gnu::always_inline]] static inline void
envelope_add_newest(struct envelope *envelope, const struct envelope_table *table,
                    const struct row *row, envelope_value_writer *add_value, struct buffer *out)
{
    envelope_add_image(envelope, table, row, nullptr, add_value, out);
}

/* The former values of the columns that an update changed. */
[[gnu::always_inline]] static inline void
envelope_add_former(struct envelope *envelope, const struct envelope_table *table,
                    const struct row *row, envelope_value_writer *add_value, struct buffer *out)
{
    size_t start = out->size;
    for (size_t i = 0; i < row->table->column_count; i++) {
        if (row->before[i].kind == VALUE_ABSENT || !row_changed(row, i))
            continue;
        members_add_name(out, table->members, i);
        add_value(envelope, out, &row->table->columns[i], &row->before[i]);
    }
    members_close(out, start);
}
