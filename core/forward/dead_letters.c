#include "core/forward/dead_letters.h"

#include <fcntl.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "core/format/printable.h"
#include "core/forward/sink_mirror.h"

enum { LETTER_VERSION = 1, KEY_SHOWN_CHARACTERS = 64 };

struct dead_letters {
    char *path;
    int descriptor;
    bool unsynced;
};

struct dead_letters *dead_letters_open(const char *path, struct fault *fault)
{
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (descriptor < 0) {
        file_fault(fault, "open", path);
        return nullptr;
    }
    struct dead_letters *letters = memory_new(1, sizeof *letters);
    *letters = (struct dead_letters){ .path = memory_text(path), .descriptor = descriptor };
    return letters;
}

bool dead_letters_sync(struct dead_letters *letters, struct fault *fault)
{
    if (!letters || !letters->unsynced)
        return true;
    letters->unsynced = false;
    return (fsync(letters->descriptor) == 0 || file_fault(fault, "sync", letters->path)) &&
           file_sync_parent(letters->path, fault);
}

void dead_letters_close(struct dead_letters *letters)
{
    if (!letters)
        return;
    close(letters->descriptor);
    free(letters->path);
    free(letters);
}

/* A full disk must not leave half a line for the next letter to run into. */
static bool append_line(struct dead_letters *letters, struct bytes line, struct fault *fault)
{
    off_t end = lseek(letters->descriptor, 0, SEEK_END);
    letters->unsynced = true;
    if (file_write_all(letters->descriptor, line))
        return true;
    file_fault(fault, "write", letters->path);
    if (ftruncate(letters->descriptor, end) != 0)
        fault_hint(fault, "remove the incomplete last line of %s", letters->path);
    return false;
}

static void add_member(struct buffer *out, const char *name, struct bytes text)
{
    buffer_format(out, ",\"%s\":", name);
    text_add_json_string(out, text);
}

/* `members` go into the letter, each after a comma. */
static bool reject(const struct sink_options *options, const char *identity, const char *reason,
                   struct bytes members, struct fault *fault)
{
    struct dead_letters *letters = options->dead_letters;
    if (!letters)
        return fault_set(fault, FAULT_REJECTED,
                         "mend the row or the destination, or add --dead-letter FILE to keep such "
                         "rows there and go on",
                         "the destination rejects %s: %s", identity, reason);
    if (!letters->unsynced)
        listener_notice(options->listener, NOTICE_WARNING,
                        "the destination rejects %s: %s; kept in %s", identity, reason,
                        letters->path);
    struct buffer line = {};
    buffer_format(&line, "{\"version\":%d,\"time\":\"", LETTER_VERSION);
    text_add_iso_time(&line, clock_wall_us());
    buffer_add_char(&line, '"');
    add_member(&line, "change", bytes_of_text(identity));
    add_member(&line, "reason", bytes_of_text(reason));
    buffer_add_bytes(&line, members);
    buffer_add_text(&line, "}\n");
    bool ok = append_line(letters, buffer_bytes(&line), fault);
    buffer_release(&line);
    return ok;
}

static void add_key_text(struct buffer *out, const struct row *row)
{
    struct buffer text = {};
    for (size_t i = 0; row->table && i < row->table->key_count; i++) {
        size_t column = row->table->key[i];
        const struct value *value = row_value(row, column);
        if (value->kind == VALUE_ABSENT)
            continue;
        text.size = 0;
        if (value->kind == VALUE_BINARY)
            text_add_hex(&text, value->bytes);
        else
            text_add_value(&text, value);
        buffer_format(out, " %s=", row->table->columns[column].name);
        printable_add(out, printable_head(buffer_bytes(&text), KEY_SHOWN_CHARACTERS), false);
    }
    buffer_release(&text);
}

void sink_identify_row(struct buffer *out, const struct row *row)
{
    char position[POSITION_TEXT_SIZE];
    buffer_format(out, "%s.%s", row->db, row->name);
    add_key_text(out, row);
    buffer_format(out, " at %s", position_text(&row->change->transaction->start, position));
}

static void add_values(struct buffer *out, const char *name, const struct table *table,
                       const struct value *values)
{
    if (!values)
        return;
    buffer_format(out, ",\"%s\":{", name);
    size_t start = out->size;
    for (size_t i = 0; i < table->column_count; i++) {
        if (values[i].kind == VALUE_ABSENT)
            continue;
        if (out->size > start)
            buffer_add_char(out, ',');
        text_add_json_string(out, bytes_of_text(table->columns[i].name));
        buffer_add_char(out, ':');
        format_json_value(out, &values[i]);
    }
    buffer_add_char(out, '}');
}

bool sink_reject_row(const struct sink_options *options, const struct row *row, const char *reason,
                     struct fault *fault)
{
    struct buffer identity = {};
    struct buffer members = {};
    char position[POSITION_TEXT_SIZE];
    sink_identify_row(&identity, row);
    add_member(&members, "op", bytes_of_text(change_op_name(row->op)));
    add_member(&members, "db", bytes_of_text(row->db));
    add_member(&members, "table", bytes_of_text(row->name));
    add_member(&members, "position",
               bytes_of_text(position_text(&row->change->transaction->start, position)));
    if (row->table) {
        add_values(&members, "before", row->table, row->before);
        add_values(&members, "after", row->table, row->after);
    } else {
        add_member(&members, "sql", row->sql);
    }
    bool ok = reject(options, buffer_text(&identity), reason, buffer_bytes(&members), fault);
    buffer_release(&identity);
    buffer_release(&members);
    return ok;
}

bool sink_reject_message(const struct sink_options *options, const char *identity,
                         struct bytes message, const char *reason, struct fault *fault)
{
    struct buffer members = {};
    if (utf8_is_valid(message)) {
        add_member(&members, "message", message);
    } else {
        buffer_add_text(&members, ",\"message_base64\":\"");
        text_add_base64(&members, message);
        buffer_add_char(&members, '"');
    }
    bool ok = reject(options, identity, reason, buffer_bytes(&members), fault);
    buffer_release(&members);
    return ok;
}

bool sink_reject_write(const struct sink_options *options, const struct target *target,
                       const struct write *write, const char *reason, struct fault *fault)
{
    bool removes = write->kind == WRITE_DELETE || write->kind == WRITE_REMOVE;
    bool adds = write->kind == WRITE_INSERT || write->kind == WRITE_ADD;
    enum change_op kept = adds ? OP_INSERT : OP_UPDATE;
    struct transaction transaction = { .start = position_at(write->file, write->offset) };
    struct change change = { .transaction = &transaction };
    struct row row = {
        .change = &change,
        .op = removes ? OP_DELETE : kept,
        .db = target->source_db,
        .name = target->source_name,
        .table = write->table,
        .before = removes ? write->values : nullptr,
        .after = removes ? nullptr : write->values,
    };
    return sink_reject_row(options, &row, reason, fault);
}
