/* The script: a heading that says what it does and what it cannot, then the statements. */
#include <stdarg.h>
#include <stdio.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/format/sql_change.h"
#include "core/undo/ledger.h"

enum { PIECE_BYTES = 256 * 1024, COMMENT_SIZE = 2048 };

struct undo *undo_prepare(const struct undo_options *options, struct fault *fault)
{
    struct undo *undo = memory_new(1, sizeof *undo);
    undo->options = *options;
    if (undo_gather(undo, fault) && subjects_read_relatives(undo, fault) &&
        undo_reverse(undo, fault))
        return undo;
    undo_free(undo);
    return nullptr;
}

void undo_free(struct undo *undo)
{
    if (!undo)
        return;
    subjects_release(undo);
    arena_release(&undo->arena);
    spill_release(&undo->ledger);
    spill_release(&undo->statements);
    spill_release(&undo->statements_without_rollback);
    spill_release(&undo->apart);
    buffer_release(&undo->irreversible);
    buffer_release(&undo->unclear);
    free(undo);
}

const struct undo_summary *undo_summary(const struct undo *undo)
{
    return &undo->summary;
}

void undo_describe(const struct undo_summary *summary, struct buffer *text)
{
    amount_add_counted(text, summary->undone, "change");
    buffer_add_text(text, " to undo");
    char count[AMOUNT_TEXT_SIZE];
    if (summary->set_apart > 0)
        buffer_format(text, "; %s set apart, as changed again later",
                      amount_count(summary->set_apart, count));
    if (summary->irreversible > 0) {
        buffer_add_text(text, "; ");
        amount_add_counted(text, summary->irreversible, "statement");
        buffer_add_text(text, " cannot be undone");
    }
    if (summary->cascades)
        buffer_add_text(text, "; cascaded rows cannot be brought back");
}

[[gnu::format(printf, 2, 3)]] static void comment(struct buffer *out, const char *format, ...);

static void comment(struct buffer *out, const char *format, ...)
{
    char text[COMMENT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    sql_add_comment(out, bytes_of_text(text));
}

static void add_place(struct buffer *out, const char *label, const struct transaction *transaction)
{
    char position[POSITION_TEXT_SIZE];
    char time[CLOCK_TEXT_SIZE];
    comment(out, "%s %s, committed %s", label, position_text(&transaction->start, position),
            clock_local_text(transaction->commit_us, time));
}

static void add_range(const struct undo *undo, struct buffer *out)
{
    char text[SOURCE_LABEL_SIZE];
    struct buffer summary = {};
    undo_describe(&undo->summary, &summary);
    comment(out, "%s.", buffer_text(&summary));
    buffer_release(&summary);
    comment(out, "Source: %s", source_label(undo->options.stream.source, text));
    if (undo->subjects.count > 0) {
        add_place(out, "First: ", &undo->first_selected);
        add_place(out, "Last:  ", &undo->last_selected);
        comment(out, "Later changes were looked for up to %s.",
                position_text(&undo->read_until, text));
    }
    if (undo->filtered > 0)
        comment(out, "Changes in the range that the rules left out, and that stay: %s.",
                amount_count(undo->filtered, text));
}

static void add_statements_named(struct buffer *out, const char *title, uint64_t count,
                                 const struct buffer *named)
{
    char text[AMOUNT_TEXT_SIZE];
    if (count == 0)
        return;
    buffer_add_text(out, "--\n");
    comment(out, "%s (%s):", title, amount_count(count, text));
    buffer_add_bytes(out, buffer_bytes(named));
}

static void add_relatives(const struct subject *subject, struct buffer *out)
{
    for (size_t i = 0; i < subject->child_count; i++) {
        const struct child *child = &subject->children[i];
        if (child->cascaded)
            comment(out,
                    "Cannot be brought back: rows of %s.%s that were deleted or set to NULL by a "
                    "cascade from %s.%s, since the log does not have them.",
                    child->table->db, child->table->name, subject->db, subject->name);
    }
    for (size_t i = 0; i < subject->triggers.count; i++)
        comment(out, "%s.%s has the trigger %s.", subject->db, subject->name,
                subject->triggers.items[i]);
}

static void add_cautions(const struct undo *undo, struct buffer *out)
{
    buffer_add_text(out, "--\n"
                         "-- A statement does nothing if its row is no longer as the log left it.\n"
                         "-- Triggers fire for these statements as for any other.\n");
    if (!source_is_server(undo->options.stream.source))
        buffer_add_text(out, "-- The server was not asked about foreign keys: cascaded rows cannot "
                             "be brought back,\n-- and a DELETE here cascades as any other.\n");
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&undo->subjects, &place));)
        add_relatives(entry->value, out);
    buffer_add_text(
        out, "-- Run it with `mysql --binary-mode < FILE`, which stops at the first error.\n\n");
}

struct output {
    bool (*write)(void *context, struct bytes piece, struct fault *fault);
    void *context;
    struct buffer text;
};

static bool write_bytes(const struct output *output, struct bytes bytes, struct fault *fault)
{
    return bytes.size == 0 || output->write(output->context, bytes, fault);
}

/* The pending text, and then the spill's. */
static bool write_part(struct output *output, struct spill *spill, struct fault *fault)
{
    if (!write_bytes(output, buffer_bytes(&output->text), fault))
        return false;
    output->text.size = 0;
    struct bytes piece = {};
    for (uint64_t offset = 0; offset < spill->file_size; offset += piece.size) {
        uint64_t left = spill->file_size - offset;
        if (!spill_read(spill, offset, left < PIECE_BYTES ? left : PIECE_BYTES, &piece, fault) ||
            !write_bytes(output, piece, fault))
            return false;
    }
    return write_bytes(output, buffer_bytes(&spill->tail), fault);
}

static bool write_transaction(struct output *output, struct spill *statements, const char *heading,
                              struct fault *fault)
{
    if (spill_size(statements) == 0)
        return true;
    buffer_format(&output->text, "%sSTART TRANSACTION;\n", heading);
    bool done = write_part(output, statements, fault);
    buffer_add_text(&output->text, "COMMIT;\n");
    return done;
}

bool undo_write(struct undo *undo,
                bool (*write)(void *context, struct bytes piece, struct fault *fault),
                void *context, struct fault *fault)
{
    struct output output = { .write = write, .context = context };
    struct buffer *out = &output.text;
    const struct undo_summary *summary = &undo->summary;
    add_range(undo, out);
    add_statements_named(out, "Statements that cannot be undone, since the log lacks their rows",
                         summary->irreversible, &undo->irreversible);
    add_statements_named(out, "Later statements that may also have changed these rows",
                         undo->unclear_statements, &undo->unclear);
    if (summary->undone > 0) {
        add_cautions(undo, out);
        sql_add_session(out);
    }
    bool done = write_transaction(&output, &undo->statements, "", fault) &&
                write_transaction(&output, &undo->statements_without_rollback,
                                  "-- These tables cannot roll back, so they come last.\n", fault);
    if (summary->set_apart > 0) {
        char count[AMOUNT_TEXT_SIZE];
        buffer_add_char(out, '\n');
        comment(out, "Set apart (%s), since undoing them would overwrite later changes:",
                amount_count(summary->set_apart, count));
    }
    done = done && write_part(&output, &undo->apart, fault);
    buffer_release(out);
    return done;
}
