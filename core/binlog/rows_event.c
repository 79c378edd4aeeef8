#include "core/binlog/rows_event.h"

#include "core/base/cursor.h"
#include "core/binlog/table.h"

enum { FLAG_ENDS_STATEMENT = 1, FLAG_NO_FOREIGN_KEY_CHECKS = 2 };

enum rows_kind rows_event_kind(uint8_t type)
{
    switch (type) {
    case EVENT_WRITE_ROWS_V1:
    case EVENT_WRITE_ROWS:
        return ROWS_WRITE;
    case EVENT_UPDATE_ROWS_V1:
    case EVENT_UPDATE_ROWS:
    case EVENT_PARTIAL_UPDATE_ROWS:
        return ROWS_UPDATE;
    case EVENT_DELETE_ROWS_V1:
    case EVENT_DELETE_ROWS:
        return ROWS_DELETE;
    default:
        return ROWS_NONE;
    }
}

static const uint8_t *read_present(struct cursor *in, size_t column_count)
{
    struct bytes bitmap = cursor_bytes(in, (column_count + 7) / 8);
    for (size_t i = 0; i < bitmap.size; i++) {
        size_t bits = column_count - i * 8;
        unsigned all = bits >= 8 ? UINT8_MAX : (1U << bits) - 1;
        if ((bitmap.data[i] & all) != all)
            return bitmap.data;
    }
    return nullptr;
}

bool rows_event_parse(const struct event *event, struct rows_event *rows, struct fault *fault)
{
    struct cursor in = cursor_over(event->body);
    rows->kind = rows_event_kind(event->type);
    rows->table_id = cursor_uint(&in, 6);
    uint64_t flags = cursor_uint(&in, 2);
    rows->ends_statement = flags & FLAG_ENDS_STATEMENT;
    rows->no_foreign_key_checks = flags & FLAG_NO_FOREIGN_KEY_CHECKS;
    if (event->type >= EVENT_WRITE_ROWS)
        cursor_skip(&in, cursor_uint(&in, 2) - 2);
    rows->column_count = cursor_packed(&in);
    if (rows->column_count > TABLE_MAX_COLUMNS)
        return event_damaged(fault, "rows");
    rows->before_present = read_present(&in, rows->column_count);
    rows->after_present =
        rows->kind == ROWS_UPDATE ? read_present(&in, rows->column_count) : rows->before_present;
    rows->rows = cursor_rest(&in);
    return !in.overrun || event_damaged(fault, "rows");
}
