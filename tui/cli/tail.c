/* rowtap tail: changes on standard output. */
#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include "core/format/renderer.h"
#include "core/rules/guards.h"
#include "tui/cli/commands.h"
#include "tui/job/report.h"
#include "tui/job/rule_warnings.h"
#include "tui/job/signals.h"

enum { PIPE_BYTES = 1 << 20 };

struct tail {
    const struct format *format;
    struct stream *stream;
    struct cancel *cancel;
    struct renderer *renderer;
};

static bool write_lines(void *context, struct bytes lines, struct fault *fault)
{
    const struct tail *tail = context;
    return report_data(lines, tail->format == &text_format, fault) &&
           cancel_check(tail->cancel, fault);
}

static bool check_reader(struct fault *fault)
{
    struct pollfd output = { .fd = STDOUT_FILENO };
    return poll(&output, 1, 0) <= 0 || fault_set(fault, FAULT_CANCELLED, nullptr, "nobody reads");
}

static bool follow(struct tail *tail, struct fault *fault)
{
    for (bool going = true; going;) {
        const struct change *change;
        switch (stream_next(tail->stream, &change, fault)) {
        case STREAM_CHANGE:
            going = renderer_add(tail->renderer, change, fault);
            break;
        case STREAM_COMMIT:
            going = renderer_commit(tail->renderer, fault);
            break;
        case STREAM_IDLE:
            going = renderer_is_empty(tail->renderer) ? check_reader(fault)
                                                      : renderer_flush(tail->renderer, fault);
            break;
        case STREAM_END:
            return renderer_flush(tail->renderer, fault);
        case STREAM_FAILED:
            going = false;
            break;
        }
    }
    /* A fault among the rows that are left came earlier in the log than the stream's. */
    struct fault late = {};
    tail->cancel = nullptr;
    if (!renderer_flush(tail->renderer, &late) && late.kind != FAULT_CANCELLED)
        *fault = late;
    return false;
}

static bool open_renderer(struct tail *tail, const struct job *job, struct fault *fault)
{
    bool on_terminal = isatty(STDOUT_FILENO);
    const char *usual = on_terminal ? "text" : "json";
    if (!(tail->format = format_find(job->format ? job->format : usual, fault)))
        return false;
    const char *no_colour = getenv("NO_COLOR");
    const char *terminal = getenv("TERM");
    struct format_options options = {
        .colour =
            on_terminal && !(no_colour && *no_colour) && terminal && strcmp(terminal, "dumb") != 0,
        .terminal = on_terminal,
        .ascii = strcmp(nl_langinfo(CODESET), "UTF-8") != 0,
        .wants_ddl = rules_name_statements(job->rules),
        .listener = report_listener(),
    };
    tail->renderer = renderer_new(tail->format, &options, job->rules, write_lines, tail);
    return true;
}

enum exit_status tail_main(struct job *job)
{
    struct fault fault = {};
    struct tail tail = {};
    if (!open_renderer(&tail, job, &fault))
        return report_fault(&fault);
    /* With the usual 64 kB, writer and reader would take turns. It does nothing to a file. */
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, PIPE_BYTES);

    struct signals *signals = signals_start(nullptr, nullptr);
    tail.cancel = signals_cancel(signals);
    struct stream_options options = job_stream_options(job, tail.cancel, report_listener());
    options.full_definitions = tail.format->needs_definitions || rules_need_definitions(job->rules);
    if (guards_check(job->rules, &options, &fault))
        tail.stream = stream_open(&options, &fault);
    bool done = false;
    if (tail.stream) {
        struct inventory seen = {};
        rule_warnings_start(job, &seen, tail.cancel);
        done = follow(&tail, &fault);
        rule_warnings_finish(job, &seen, done);
        stream_close(tail.stream);
    }
    renderer_free(tail.renderer);
    signals_stop(signals);
    return done ? EXIT_DONE : report_fault(&fault);
}
