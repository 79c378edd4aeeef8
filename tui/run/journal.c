#include "tui/run/journal.h"

#include <stdarg.h>
#include <stdio.h>
#include <syslog.h>
#include <time.h>

#include "core/base/clock.h"
#include "core/format/printable.h"
#include "tui/job/report.h"
#include "tui/run/systemd.h"

static void add_time(struct buffer *line)
{
    int64_t now_us = clock_wall_us();
    time_t seconds = now_us / SECOND_US;
    struct tm parts;
    char text[CLOCK_TEXT_SIZE];
    strftime(text, sizeof text, "%FT%T", gmtime_r(&seconds, &parts));
    buffer_format(line, "%s.%03dZ", text, (int)(now_us % SECOND_US / MILLISECOND_US));
}

void journal_line(enum journal_level level, const char *subject, const char *format, ...)
{
    static const struct {
        const char *word;
        int priority;
    } levels[] = {
        [JOURNAL_INFO] = { "info", LOG_INFO },
        [JOURNAL_WARNING] = { "warning", LOG_WARNING },
        [JOURNAL_ERROR] = { "error", LOG_ERR },
    };
    struct buffer line = {};
    if (systemd_reads_log())
        buffer_format(&line, "<%d>", levels[level].priority);
    add_time(&line);
    buffer_format(&line, " %s ", levels[level].word);
    if (subject) {
        printable_add(&line, bytes_of_text(subject), false);
        buffer_add_text(&line, ": ");
    }
    va_list arguments;
    va_start(arguments, format);
    report_add_text(&line, format, arguments);
    va_end(arguments);
    buffer_add_char(&line, '\n');
    fputs(buffer_text(&line), stderr);
    buffer_release(&line);
}

void journal_fault(const char *subject, const char *outcome, const struct fault *fault)
{
    journal_line(JOURNAL_ERROR, subject, "%s: %s%s%s", outcome, fault->message,
                 *fault->hint ? "; fix: " : "", fault->hint);
}

void journal_notice(void *subject, enum notice_level level, const char *text)
{
    journal_line(level == NOTICE_WARNING ? JOURNAL_WARNING : JOURNAL_INFO, subject, "%s", text);
}
