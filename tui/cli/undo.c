/* rowtap undo: SQL that reverses the selected changes. */
#include "core/undo/undo.h"

#include "core/rules/guards.h"
#include "tui/cli/commands.h"
#include "tui/job/report.h"
#include "tui/job/rule_warnings.h"
#include "tui/job/signals.h"

static bool print(void *, struct bytes piece, struct fault *fault)
{
    return report_data(piece, false, fault);
}

static bool write_script(struct job *job, struct cancel *cancel, struct fault *fault)
{
    struct undo_options options = { .stream = job_stream_options(job, cancel, report_listener()),
                                    .rules = job->rules };
    if (!guards_check(job->rules, &options.stream, fault))
        return false;
    rules_set_listener(job->rules, report_listener());
    struct inventory seen = {};
    rule_warnings_start(job, &seen, cancel);
    struct undo *undo = undo_prepare(&options, fault);
    rule_warnings_finish(job, &seen, undo != nullptr);
    bool done = undo && undo_write(undo, print, nullptr, fault);
    if (done) {
        struct buffer text = {};
        undo_describe(undo_summary(undo), &text);
        report_line("%s. Nothing has been run.", buffer_text(&text));
        buffer_release(&text);
    }
    undo_free(undo);
    return done;
}

enum exit_status undo_main(struct job *job)
{
    struct fault fault = {};
    if (job->from.kind == PLACE_UNSET) {
        fault_set(&fault, FAULT_USAGE,
                  "give the position or time of the first change, as --from -15m",
                  "undo needs --from");
        return report_fault(&fault);
    }
    struct signals *signals = signals_start(nullptr, nullptr);
    bool done = write_script(job, signals_cancel(signals), &fault);
    if (!done && cancel_is_triggered(signals_cancel(signals)))
        fault_set(&fault, FAULT_CONFIG, nullptr, "interrupted, so no SQL was written");
    signals_stop(signals);
    return done ? EXIT_DONE : report_fault(&fault);
}
