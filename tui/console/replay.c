/* Sends the marked range to a destination, after showing what is in it. A forward delivers whole
 * transactions, so the range grows to the ends of the marked ones. */
#include <inttypes.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/format/amount.h"
#include "core/stream/walk.h"
#include "tui/console/commands.h"
#include "tui/console/forwards.h"
#include "tui/console/task.h"

enum { TABLES_SHOWN = 5 };

struct replay {
    struct forward_options options; /* owns `to` */
    struct stream_options stream;
    struct filter filter;
    struct meter *meter;
    unsigned holders; /* the task and the question */
};

static void release(void *context)
{
    struct replay *replay = context;
    if (--replay->holders > 0)
        return;
    free((char *)replay->options.to);
    filter_release(&replay->filter);
    meter_free(replay->meter);
    free(replay);
}

static bool count_change(void *context, const struct change *change, struct fault *)
{
    struct replay *replay = context;
    if (filter_judge(&replay->filter, change).passes)
        meter_add(replay->meter, change);
    return true;
}

static void count_commit(void *context, const struct transaction *transaction)
{
    struct replay *replay = context;
    meter_commit(replay->meter, transaction);
}

static bool count_range(void *context, struct cancel *cancel, const struct listener *listener,
                        struct fault *fault)
{
    struct replay *replay = context;
    replay->stream.cancel = cancel;
    replay->stream.listener = listener;
    struct stream *stream = stream_open(&replay->stream, fault);
    if (!stream)
        return false;
    struct walk walk = { "counting", count_change, count_commit, replay, listener };
    bool counted = walk_stream(stream, &walk, fault);
    stream_close(stream);
    return counted;
}

static void add_table(struct buffer *out, const struct meter_line *line)
{
    const char *separator = ": ";
    buffer_format(out, "  %s%s%s", line->db, line->name[0] ? "." : "", line->name);
    for (enum change_op op = 0; op < OP_COUNT; op++) {
        if (line->total.ops[op] == 0)
            continue;
        buffer_add_text(out, separator);
        amount_add_counted(out, line->total.ops[op],
                           op == OP_DDL ? "DDL statement" : change_op_name(op));
        separator = ", ";
    }
    buffer_add_char(out, '\n');
}

static char *describe(const struct replay *replay, struct meter_view *view)
{
    char from[POSITION_TEXT_SIZE];
    char until[POSITION_TEXT_SIZE];
    struct buffer out = {};
    amount_add_counted(&out, view->transactions, "whole transaction");
    buffer_format(&out, ", from %s to %s:\n", position_text(&replay->options.from.position, from),
                  position_text(&replay->options.until.position, until));
    size_t shown = view->count > TABLES_SHOWN + 1 ? TABLES_SHOWN : view->count;
    meter_view_sort(view, METER_BY_ROWS, false);
    for (size_t i = 0; i < shown; i++)
        add_table(&out, &view->lines[i]);
    if (view->count > shown)
        buffer_format(&out, "  and %zu more tables\n", view->count - shown);

    char *destination = url_public(replay->options.to);
    buffer_add_text(&out, "Send ");
    amount_add_counted(&out, tally_rows(&view->total) + tally_statements(&view->total), "change");
    buffer_format(&out, " to %s?", destination);
    free(destination);
    return buffer_take_text(&out);
}

static void send_range(struct console *console, void *context)
{
    struct replay *replay = context;
    struct forward_options options = replay->options;
    /* A name of its own keeps it away from the checkpoint of any other forward. */
    char *name = memory_format("replay-%" PRId64, clock_wall_us() / MILLISECOND_US);
    options.name = name;
    options.rules = replay->filter.rules;
    forwards_start(console, &options, true);
    free(name);
}

static void confirm(struct console *console, void *context)
{
    struct replay *replay = context;
    struct meter_view view = {};
    meter_read(replay->meter, &view);
    if (view.count == 0) {
        console_warn(console, "The rules hide all that is in the marked range.");
    } else {
        replay->holders++;
        console_ask(console, (struct question){ .text = describe(replay, &view),
                                                .yes = send_range,
                                                .release = release,
                                                .context = replay });
    }
    meter_view_release(&view);
}

void command_replay(struct console *console, const char *argument)
{
    const struct change_id *marks = console->marks;
    struct forward_options options;
    if (!marks[0].start.file[0]) {
        console_warn(console, "Mark the first and the last change with m, then replay.");
        return;
    }
    if (!forwards_prepare(console, argument, &options))
        return;
    options.to = memory_text(argument);
    options.from = place_at(&marks[0].start);
    options.until = place_at(&console->marks_end);
    options.schema_file = watch_schema_at(console, &marks[0].start);

    struct replay *replay = memory_new(1, sizeof *replay);
    replay->options = options;
    replay->stream = console_feed_options(console).stream;
    replay->stream.never_wait_for_names = false;
    replay->stream.schema_file = options.schema_file;
    replay->stream.from = options.from;
    replay->stream.until = options.until;
    replay->filter.rules = rules_copy(console->filter.rules);
    replay->meter = meter_new();
    replay->holders = 1;
    task_start(console, &(struct task_request){ .title = "Counting what would be sent",
                                                .work = count_range,
                                                .done = confirm,
                                                .release = release,
                                                .context = replay });
}
