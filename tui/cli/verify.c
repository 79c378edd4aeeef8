/* rowtap verify: the differences on standard output, and the totals on standard error. */
#include <langinfo.h>

#include "core/binlog/value_text.h"
#include "core/format/amount.h"
#include "core/format/printable.h"
#include "core/forward/verify.h"
#include "core/rules/guards.h"
#include "tui/cli/commands.h"
#include "tui/job/report.h"
#include "tui/job/rule_warnings.h"
#include "tui/job/signals.h"

static const char *const kind_names[] = {
    [DIFFERENCE_MISSING] = "missing",
    [DIFFERENCE_EXTRA] = "extra",
    [DIFFERENCE_UNEQUAL] = "differs",
};

struct printer {
    bool json;
    bool ascii;
    struct buffer line;
};

static void add_text_line(struct buffer *line, const struct difference *difference, bool ascii)
{
    buffer_format(line, "%-8s ", kind_names[difference->kind]);
    printable_add(line, bytes_of_text(difference->db), ascii);
    buffer_add_char(line, '.');
    printable_add(line, bytes_of_text(difference->name), ascii);
    buffer_add_text(line, "  ");
    printable_add(line, difference->key, ascii);
    char copies[AMOUNT_TEXT_SIZE];
    if (difference->copies > 1)
        buffer_format(line, "  (%s copies)", amount_count(difference->copies, copies));
}

static void add_json_line(struct buffer *line, const struct difference *difference)
{
    buffer_format(line, "{\"difference\":\"%s\",\"db\":", kind_names[difference->kind]);
    text_add_json_string(line, bytes_of_text(difference->db));
    buffer_add_text(line, ",\"table\":");
    text_add_json_string(line, bytes_of_text(difference->name));
    buffer_add_text(line, ",\"key\":");
    text_add_json_string(line, difference->key);
    buffer_add_text(line, ",\"copies\":");
    text_add_uint(line, difference->copies);
    buffer_add_char(line, '}');
}

static bool print_difference(void *context, const struct difference *difference,
                             struct fault *fault)
{
    struct printer *printer = context;
    printer->line.size = 0;
    if (printer->json)
        add_json_line(&printer->line, difference);
    else
        add_text_line(&printer->line, difference, printer->ascii);
    buffer_add_char(&printer->line, '\n');
    report_status(nullptr);
    return report_data(buffer_bytes(&printer->line), false, fault);
}

static uint64_t count_found(const struct verify_totals *totals)
{
    return totals->found[DIFFERENCE_MISSING] + totals->found[DIFFERENCE_EXTRA] +
           totals->found[DIFFERENCE_UNEQUAL];
}

static void print_totals(const struct verify_totals *totals, bool repair)
{
    struct buffer line = {};
    char counts[DIFFERENCE_KIND_COUNT][AMOUNT_TEXT_SIZE];
    amount_add_counted(&line, totals->rows, "row");
    buffer_add_text(&line, " in ");
    amount_add_counted(&line, totals->tables, "table");
    if (count_found(totals))
        buffer_format(&line, ": %s missing, %s extra, %s differing",
                      amount_count(totals->found[DIFFERENCE_MISSING], counts[0]),
                      amount_count(totals->found[DIFFERENCE_EXTRA], counts[1]),
                      amount_count(totals->found[DIFFERENCE_UNEQUAL], counts[2]));
    else
        buffer_add_text(&line, ": the mirror equals MySQL");
    if (totals->in_flight)
        buffer_format(&line, ", leaving aside %s with changes in flight",
                      amount_count(totals->in_flight, counts[0]));
    if (repair && totals->remaining)
        buffer_format(&line, "; %s could not be repaired",
                      amount_count(totals->remaining, counts[0]));
    else if (count_found(totals))
        buffer_add_text(&line, repair ? "; all repaired" : "; --repair mends them");
    report_line("%s", buffer_text(&line));
    buffer_release(&line);
}

enum exit_status verify_main(struct job *job)
{
    struct fault fault = {};
    struct printer printer = { .json = job->format && strcmp(job->format, "json") == 0,
                               .ascii = strcmp(nl_langinfo(CODESET), "UTF-8") != 0 };
    if (job->format && !printer.json && strcmp(job->format, "text") != 0) {
        fault_set(&fault, FAULT_USAGE, "use text or json", "verify has no format %s", job->format);
        return report_fault(&fault);
    }
    struct signals *signals = signals_start(nullptr, nullptr);
    struct forward_options forward = job->forward;
    forward.listener = report_listener();
    struct verify_options options = { .forward = &forward,
                                      .repair = job->repair,
                                      .cancel = signals_cancel(signals),
                                      .found = print_difference,
                                      .context = &printer };
    struct inventory seen = {};
    struct verify_totals totals = {};
    struct stream_options stream = job_stream_options(job, options.cancel, forward.listener);
    bool done = guards_check(job->rules, &stream, &fault);
    if (done)
        rule_warnings_start(job, &seen, options.cancel);
    done = done && verify_run(&options, &totals, &fault);
    rule_warnings_finish(job, &seen, false);
    signals_stop(signals);
    buffer_release(&printer.line);
    /* A comparison that was cut short must not pass for one that found nothing. */
    if (!done && fault.kind == FAULT_CANCELLED)
        fault_set(&fault, FAULT_CONFIG, nullptr, "stopped before all was compared");
    if (!done)
        return report_fault(&fault);
    print_totals(&totals, job->repair);
    return totals.remaining ? EXIT_FAILED : EXIT_DONE;
}
