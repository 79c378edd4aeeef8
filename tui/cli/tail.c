/* rowtap tail: changes on standard output. */
#include <fcntl.h>
#include <langinfo.h>
#include <poll.h>
#include <unistd.h>

#include "core/format/format.h"
#include "core/rules/guards.h"
#include "tui/cli/commands.h"
#include "tui/job/report.h"
#include "tui/job/rule_warnings.h"
#include "tui/job/signals.h"

enum { WRITE_BYTES = 256 << 10, KEEP_BYTES = 4 * WRITE_BYTES };

struct tail {
    struct rules *rules;
    struct stream *stream;
    struct cancel *cancel;
    struct formatter *formatter;
    struct buffer out; /* whole lines only */
};

static bool flush(struct tail *tail, struct fault *fault)
{
    bool is_styled = strcmp(tail->formatter->format->name, "text") == 0;
    bool written = report_data(buffer_bytes(&tail->out), is_styled, fault);
    buffer_reset(&tail->out, KEEP_BYTES);
    return written;
}

static bool check_reader(struct fault *fault)
{
    struct pollfd output = { .fd = STDOUT_FILENO };
    return poll(&output, 1, 0) <= 0 || fault_set(fault, FAULT_CANCELLED, NULL, "nobody reads");
}

static bool write_change(struct tail *tail, const struct change *change, struct fault *fault)
{
    struct row row;
    enum rules_outcome outcome = rules_apply(tail->rules, change, &row, fault);
    if (outcome != RULES_PASSED)
        return outcome == RULES_HIDDEN;
    size_t whole = tail->out.size;
    if (!tail->formatter->format->write(tail->formatter, &row, &tail->out, fault)) {
        tail->out.size = whole;
        return false;
    }
    return tail->out.size < WRITE_BYTES ||
           (flush(tail, fault) && cancel_check(tail->cancel, fault));
}

static bool follow(struct tail *tail, struct fault *fault)
{
    for (bool going = true; going;) {
        const struct change *change;
        switch (stream_next(tail->stream, &change, fault)) {
        case STREAM_CHANGE:
            going = write_change(tail, change, fault);
            break;
        case STREAM_COMMIT:
            if (tail->formatter->format->commit)
                tail->formatter->format->commit(tail->formatter, &tail->out);
            break;
        case STREAM_IDLE:
            going = tail->out.size > 0 ? flush(tail, fault) : check_reader(fault);
            break;
        case STREAM_END:
            return flush(tail, fault);
        case STREAM_FAILED:
            going = false;
            break;
        }
    }
    struct fault late = { 0 };
    if (!flush(tail, &late) && fault->kind == FAULT_CANCELLED)
        *fault = late;
    return false;
}

static struct formatter *open_formatter(const struct job *job, struct fault *fault)
{
    bool on_terminal = isatty(STDOUT_FILENO);
    const char *usual = on_terminal ? "text" : "json";
    const struct format *format = format_find(job->format ? job->format : usual, fault);
    if (!format)
        return NULL;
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
    return format->open(&options);
}

enum exit_status tail_main(struct job *job)
{
    struct fault fault = { 0 };
    struct tail tail = { .rules = job->rules, .formatter = open_formatter(job, &fault) };
    if (!tail.formatter)
        return report_fault(&fault);
    /* With the usual 64 kB, writer and reader would take turns. It does nothing to a file. */
    fcntl(STDOUT_FILENO, F_SETPIPE_SZ, KEEP_BYTES);

    struct signals *signals = signals_start(NULL, NULL);
    tail.cancel = signals_cancel(signals);
    struct stream_options options = job_stream_options(job, tail.cancel, report_listener());
    options.full_definitions = tail.formatter->format->needs_definitions ||
                               rules_have(job->rules, RULE_DROP) ||
                               rules_have(job->rules, RULE_MASK);
    if (guards_check(job->rules, &options, &fault))
        tail.stream = stream_open(&options, &fault);
    bool done = false;
    if (tail.stream) {
        struct inventory seen = { 0 };
        rule_warnings_start(job, &seen, tail.cancel);
        done = follow(&tail, &fault);
        rule_warnings_finish(job, &seen, done);
        stream_close(tail.stream);
    }
    signals_stop(signals);
    tail.formatter->format->close(tail.formatter);
    buffer_release(&tail.out);
    return done ? EXIT_DONE : report_fault(&fault);
}
