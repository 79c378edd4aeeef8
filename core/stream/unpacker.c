#include "core/stream/unpacker.h"

#include "core/binlog/table_map.h"
#include "core/stream/late_renames.h"

enum { KEPT_TEXT_BYTES = 1024 * 1024 };

void unpacker_start(struct unpacker *unpacker, struct group *group,
                    const struct transaction *transaction)
{
    unpacker->group = group;
    unpacker->next_event = unpacker->next_row = unpacker->bytes_shared = 0;
    unpacker->next_undone = 0;
    unpacker->has_row = false;
    unpacker->change.transaction = transaction;
    buffer_reset(&unpacker->statement_text, KEPT_TEXT_BYTES);
    mapped_tables_end_statement(&unpacker->tables);
}

static struct position position_of(const struct unpacker *unpacker, uint64_t offset)
{
    /* The rows of an XA transaction take effect where it commits. */
    const struct position *start = &unpacker->change.transaction->start;
    return unpacker->group->outcome == GROUP_PREPARED ? *start : position_at(start->file, offset);
}

/* Numbers the change, and gives it the log's bytes since the one before. */
static void finish_change(struct unpacker *unpacker, size_t bytes_left_in_event)
{
    const struct group *group = unpacker->group;
    struct change *change = &unpacker->change;
    uint64_t total = change->transaction->bytes;
    uint64_t so_far = unpacker->event.plain_end - bytes_left_in_event;
    change->last = bytes_left_in_event == 0 && unpacker->next_event == group->changes_end;
    if (change->last)
        so_far = total;
    else if (total != group->plain_bytes)
        so_far = (uint64_t)((double)so_far * (double)total / (double)group->plain_bytes);
    change->bytes = so_far - unpacker->bytes_shared;
    unpacker->bytes_shared = so_far;
    change->row = unpacker->next_row++;
    change->event_offset = unpacker->event.offset;
}

static bool name_table(struct unpacker *unpacker, struct mapped_table *mapped, struct fault *fault)
{
    const struct stream_options *options = unpacker->options;
    struct table *parsed =
        table_map_parse(buffer_bytes(&mapped->map), &unpacker->group->format, fault);
    if (!parsed)
        return false;
    bool wanted =
        !options->wants_table || options->wants_table(options->context, parsed->db, parsed->name);
    struct position at = position_of(unpacker, mapped->offset);
    mapped->table = names_resolve(unpacker->names, parsed, &at, wanted, fault);
    table_release(parsed);
    return mapped->table != nullptr;
}

static bool is_undone(struct unpacker *unpacker, uint64_t held_offset)
{
    const struct group *group = unpacker->group;
    while (unpacker->next_undone < group->undone_count &&
           group->undone[unpacker->next_undone].until <= held_offset)
        unpacker->next_undone++;
    return unpacker->next_undone < group->undone_count &&
           group->undone[unpacker->next_undone].from <= held_offset;
}

/* An insert that logs no column at all is still a row. */
static bool has_rows(const struct rows_event *rows)
{
    if (rows->rows.size || rows->kind != ROWS_WRITE || !rows->after_present)
        return rows->rows.size > 0;
    for (size_t i = 0; i < rows->column_count; i++)
        if (rows->after_present[i / 8] >> (i % 8) & 1)
            return false;
    return true;
}

static bool enter_rows(struct unpacker *unpacker, const struct event *event, struct fault *fault)
{
    struct rows_event *rows = &unpacker->rows;
    if (!rows_event_parse(event, rows, fault))
        return false;
    if (has_rows(rows) && !is_undone(unpacker, unpacker->next_event)) {
        struct mapped_table *mapped = mapped_tables_find(&unpacker->tables, rows->table_id);
        if (!mapped)
            return event_damaged(fault, "rows");
        if (!mapped->table && !name_table(unpacker, mapped, fault))
            return false;
        struct table *table = table_settled(mapped->table);
        if (table->column_count != rows->column_count)
            return event_damaged(fault, "rows");
        struct change *change = &unpacker->change;
        change->table = table;
        change->table_id = rows->table_id;
        change->db = table->db;
        change->name = table->name;
        change->statement = nullptr;
        change->sql =
            bytes_of(unpacker->statement_text.size ? unpacker->statement_text.data : nullptr,
                     unpacker->statement_text.size);
        change->no_foreign_key_checks = rows->no_foreign_key_checks;
        unpacker->rows_left = cursor_over(rows->rows);
        unpacker->has_row = true;
    }
    if (rows->ends_statement) {
        mapped_tables_end_statement(&unpacker->tables);
        unpacker->statement_text.size = 0;
    }
    return true;
}

/* Only a row that is current counts, so closing its period deletes it. False if none is. */
static bool hide_history(struct change *change)
{
    if (change->before.encoded.data && !image_is_current(change->table, &change->before))
        change->before = (struct image){};
    if (change->after.encoded.data && !image_is_current(change->table, &change->after))
        change->after = (struct image){};
    return change->before.encoded.data || change->after.encoded.data;
}

static bool read_row(struct unpacker *unpacker, bool *visible, struct fault *fault)
{
    const struct rows_event *rows = &unpacker->rows;
    struct cursor *in = &unpacker->rows_left;
    struct change *change = &unpacker->change;
    size_t left_before = in->left;
    change->before = (struct image){ .present = rows->before_present };
    change->after = (struct image){
        .present = rows->after_present,
        .has_options = unpacker->event.type == EVENT_PARTIAL_UPDATE_ROWS,
    };
    if (rows->kind != ROWS_WRITE)
        image_measure(change->table, in, &change->before);
    if (rows->kind != ROWS_DELETE)
        image_measure(change->table, in, &change->after);
    if (in->overrun || (in->left && in->left == left_before)) {
        event_damaged(fault, "rows");
        return fault_locate(fault, "%s.%s", change->db, change->name);
    }
    unpacker->has_row = in->left > 0;
    *visible = !change->table->versioned || hide_history(change);
    if (!*visible) {
        unpacker->next_row++;
        return true;
    }
    change->op = !change->before.encoded.data ? OP_INSERT
                 : change->after.encoded.data ? OP_UPDATE
                                              : OP_DELETE;
    finish_change(unpacker, in->left);
    return true;
}

static void keep_statement_text(struct unpacker *unpacker, const struct event *event)
{
    const struct group *group = unpacker->group;
    struct bytes text = event->body;
    if (event->type == EVENT_ROWS_QUERY && text.size)
        text = bytes_after(text, 1); /* a length that is cut to one byte */
    const struct charset *charset =
        group->client_collation
            ? charset_by_collation(group->client_collation, group->format.mariadb)
            : nullptr;
    struct arena arena = {};
    if (charset && !charset_is_binary(charset))
        text = charset_to_utf8(charset, text, &arena);
    unpacker->statement_text.size = 0;
    buffer_add_bytes(&unpacker->statement_text, text);
    arena_release(&arena);
}

static void warn_of_statement(struct unpacker *unpacker)
{
    const struct stream_options *options = unpacker->options;
    const struct change *change = &unpacker->change;
    if (unpacker->warned_of_statements ||
        (options->wants_table && change->statement->effects_complete &&
         !options->wants_table(options->context, change->db, change->name)))
        return;
    unpacker->warned_of_statements = true;
    char position[POSITION_TEXT_SIZE];
    listener_notice(options->listener, NOTICE_WARNING,
                    "%s has a statement that was logged as text, so its rows are not in the log; "
                    "its session needs binlog_format=ROW",
                    position_text(&change->transaction->start, position));
}

static bool read_statement(struct unpacker *unpacker, const struct event *event,
                           struct fault *fault)
{
    static const enum change_op ops[] = {
        [STATEMENT_DDL] = OP_DDL,
        [STATEMENT_TRUNCATE] = OP_TRUNCATE,
        [STATEMENT_DML] = OP_STATEMENT,
    };
    struct query query;
    struct position at = position_of(unpacker, event->offset);
    if (!query_parse(event, &unpacker->group->format, &query, fault))
        return false;
    query.in_transaction = unpacker->group->begun;
    const struct statement *statement = names_apply(unpacker->names, &query, &at, fault);
    if (!statement)
        return false;
    mapped_tables_follow(&unpacker->tables, statement);
    unpacker->change = (struct change){
        .op = ops[statement->kind],
        .transaction = unpacker->change.transaction,
        .db = statement->effect_count ? statement->effects[0].db : statement->session_db,
        .name = statement->effect_count ? statement->effects[0].name : "",
        .statement = statement,
        .sql = statement->sql,
    };
    if (statement->kind == STATEMENT_DML)
        warn_of_statement(unpacker);
    return true;
}

static bool bind_table(struct unpacker *unpacker, struct event map, struct fault *fault)
{
    struct buffer room = {};
    map.body = late_renames_apply(unpacker->group, map.body, &room);
    bool bound = mapped_tables_bind(&unpacker->tables, &map, fault);
    buffer_release(&room);
    return bound;
}

/* Moves on only if it succeeds. */
static bool read_event(struct unpacker *unpacker, bool *is_change, struct fault *fault)
{
    struct spill *held = &unpacker->group->held;
    struct held_event *header = &unpacker->event;
    struct bytes bytes;
    if (!spill_read(held, unpacker->next_event, sizeof *header, &bytes, fault))
        return false;
    memcpy(header, bytes.data, sizeof *header);
    struct event event = { .type = header->type, .flags = header->flags, .offset = header->offset };
    uint64_t body_offset = unpacker->next_event + sizeof *header;
    if (!spill_read(held, body_offset, header->body_size, &event.body, fault))
        return false;
    bool ok = true;
    *is_change = event.type == EVENT_QUERY || event.type == EVENT_EXECUTE_LOAD;
    if (*is_change)
        ok = read_statement(unpacker, &event, fault);
    else if (event.type == EVENT_TABLE_MAP)
        ok = bind_table(unpacker, event, fault);
    else if (event.type == EVENT_ROWS_QUERY || event.type == EVENT_ANNOTATE_ROWS)
        keep_statement_text(unpacker, &event);
    else
        ok = enter_rows(unpacker, &event, fault);
    if (!ok)
        return false;
    unpacker->next_event = body_offset + header->body_size;
    if (*is_change)
        finish_change(unpacker, 0);
    return true;
}

enum unpack_result unpacker_next(struct unpacker *unpacker, struct fault *fault)
{
    for (bool is_change = false; !is_change;) {
        if (!unpacker->has_row && unpacker->next_event == spill_size(&unpacker->group->held))
            return UNPACK_DONE;
        if (unpacker->has_row ? read_row(unpacker, &is_change, fault)
                              : read_event(unpacker, &is_change, fault))
            continue;
        if (fault->kind == FAULT_CORRUPT) {
            char text[POSITION_TEXT_SIZE];
            struct position at =
                position_at(unpacker->group->transaction.start.file, unpacker->event.offset);
            fault_locate(fault, "%s", position_text(&at, text));
        }
        return UNPACK_FAILED;
    }
    return UNPACK_CHANGE;
}

void unpacker_release(struct unpacker *unpacker)
{
    mapped_tables_release(&unpacker->tables);
    buffer_release(&unpacker->statement_text);
}
