/* Getting things out of the console: the clipboard, files, a change as it would be sent, and the
 * rules as a command line. */
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/forward/sink.h"
#include "sinks/sinks.h"
#include "tui/console/commands.h"
#include "tui/console/forwards.h"
#include "tui/console/inquiry.h"
#include "tui/console/pager.h"
#include "tui/job/options.h"
#include "tui/run/config_json.h"

/* What terminals are known to take in one sequence. */
enum { CLIPBOARD_BYTES = 74994 };

static const struct sink_type *previewing_sink(const char *name)
{
    for (const struct sink_type *const *sink = sink_types; *sink; sink++) {
        if ((*sink)->preview && strcasecmp((*sink)->schemes[0], name) == 0)
            return *sink;
    }
    return nullptr;
}

static bool write_row(struct rules *rules, const struct row *row, const char *name,
                      struct buffer *out, struct fault *fault)
{
    const struct sink_type *sink = previewing_sink(name);
    if (sink) {
        const char *db = row->change->db;
        const char *table = row->change->name;
        bool merged = false;
        struct rules *router = rules_copy(rules); /* the row borrows from the original */
        rules_route(router, &db, &table, &merged);
        rules_free(router);
        sink->preview(row, merged, out);
        return true;
    }
    const struct format *format = format_find(name, fault);
    if (!format)
        return false;
    struct formatter *formatter = format->open(&(struct format_options){ .wants_ddl = true });
    bool written = format->write(formatter, row, out, fault);
    if (written && format->commit)
        format->commit(formatter, out);
    format->close(formatter);
    return written;
}

/* Adds the selected change in a format, or its position or GTID. False after saying why not. */
static bool write_selected(struct console *console, const char *what, struct buffer *out)
{
    struct kept_change kept;
    const struct change *change = console_selected(console, &kept);
    char position[POSITION_TEXT_SIZE];
    struct row row;
    struct fault fault = {};
    if (!change)
        return false;
    if (strcasecmp(what, "position") == 0) {
        buffer_add_text(out, position_text(&change->transaction->start, position));
    } else if (strcasecmp(what, "gtid") == 0) {
        buffer_add_text(out, change->transaction->gtid);
    } else if (!filter_shape(&console->filter, change, &row, &fault) ||
               !write_row(console->filter.rules, &row, strcasecmp(what, "row") == 0 ? "text" : what,
                          out, &fault)) {
        console_fail(console, &fault);
        return false;
    }
    if (out->size == 0)
        console_warn(console, "There is no %s for this change.", what);
    return out->size > 0;
}

static bool gather(struct console *console, const char *what, struct buffer *out)
{
    struct bytes page = pager_text(console).data ? pager_text(console) : undo_view_text(console);
    if (!page.data || what[0])
        return write_selected(console, what[0] ? what : "json", out);
    buffer_add_bytes(out, page);
    return true;
}

void command_copy(struct console *console, const char *argument)
{
    struct buffer text = {};
    char size[AMOUNT_TEXT_SIZE];
    if (gather(console, argument, &text)) {
        text.size -= text.size > 0 && text.data[text.size - 1] == '\n';
        amount_bytes(text.size, size);
        if (text.size > CLIPBOARD_BYTES) {
            console_warn(console, "%s is too much for a terminal's clipboard. :save FILE takes it.",
                         size);
        } else {
            terminal_copy(buffer_bytes(&text));
            console_say(console, "Sent %s to the terminal's clipboard.", size);
        }
    }
    buffer_release(&text);
}

static bool write_new_file(const char *path, struct bytes contents, struct fault *fault)
{
    int descriptor = -1;
    if (!file_create(path, &descriptor, fault))
        return false;
    bool written = file_write_all(descriptor, contents) || file_fault(fault, "write", path);
    close(descriptor);
    if (!written)
        unlink(path);
    return written;
}

void command_save(struct console *console, const char *argument)
{
    if (console->view->type == &undo_view) {
        command_undo(console, argument);
        return;
    }
    struct buffer text = {};
    struct fault fault = {};
    char size[AMOUNT_TEXT_SIZE];
    char *path = command_path(argument);
    if (gather(console, "", &text)) {
        if (write_new_file(path, buffer_bytes(&text), &fault))
            console_say(console, "Saved %s to %s.", amount_bytes(text.size, size), path);
        else
            console_fail(console, &fault);
    }
    free(path);
    buffer_release(&text);
}

/* The sinks that can show what they would store, and then the formats; NULL past the last. */
static const char *form_name(size_t index)
{
    for (const struct sink_type *const *sink = sink_types; *sink; sink++) {
        if ((*sink)->preview && index-- == 0)
            return (*sink)->schemes[0];
    }
    for (const struct format *const *format = formats; *format; format++) {
        if (index-- == 0)
            return (*format)->name;
    }
    return nullptr;
}

void complete_format(struct console *, struct completion *completion)
{
    for (size_t i = 0; form_name(i); i++)
        completion_offer(completion, form_name(i));
}

void complete_copy(struct console *console, struct completion *completion)
{
    completion_offer(completion, "position");
    completion_offer(completion, "gtid");
    completion_offer(completion, "row");
    complete_format(console, completion);
}

void command_as(struct console *console, const char *argument)
{
    if (!pager_text(console).data || !form_name(++console->form))
        console->form = 0;
    const char *name = argument[0] ? argument : form_name(console->form);
    struct change_list *list = console_list(console);
    if (list->following && change_list_cursor(list) != SPOT_NONE)
        change_list_select(list, change_list_cursor(list));
    struct buffer text = {};
    if (write_selected(console, name, &text)) {
        char *title = memory_format("As %s", name);
        pager_open(console, title, "v shows the next form", &text);
        free(title);
    }
    buffer_release(&text);
}

void command_export(struct console *console, const char *argument)
{
    bool as_config = strcasecmp(argument, "config") == 0;
    if (argument[0] && !as_config && strcasecmp(argument, "command") != 0) {
        console_warn(console, "Export a command or a config.");
        return;
    }
    const char *to = offer_destination(console);
    struct arguments arguments = arguments_copy(&console->job->arguments);
    arguments_set_rules(&arguments, console->filter.rules);
    struct buffer text = {};
    if (as_config) {
        arguments_set(&arguments, "to", to ? to : "mongodb://localhost:27017");
        const char *name =
            to ? forwards_find_name(console->forwards, to, console->filter.rules) : nullptr;
        /* --name is that of the forward to --to. */
        const char *first = console->job->forward.to;
        if (name || (first && to && strcmp(first, to) != 0))
            arguments_set(&arguments, "name", name);
        config_json_write(&arguments, &text);
    } else {
        buffer_add_text(&text, "rowtap tail");
        arguments_add_command_line(&arguments, FOR_TAIL, &text);
    }
    buffer_add_char(&text, '\n');
    arguments_release(&arguments);
    pager_open(console, as_config ? "For rowtap run" : "As a command line",
               "passwords are left out", &text);
}

void complete_export(struct console *, struct completion *completion)
{
    completion_offer(completion, "command");
    completion_offer(completion, "config");
}
