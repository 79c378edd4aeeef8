#include "tui/job/report.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/format/printable.h"

static constexpr int64_t PROGRESS_EVERY_US = 200 * MILLISECOND_US;
#define CLEAR_LINE "\r\033[K"
#define WRAP_OFF "\033[?7l"
#define WRAP_ON "\033[?7h"

/* There is one standard error, so there is one of these. */
static struct {
    pthread_mutex_t lock;
    bool status_is_shown;
    int64_t next_progress_us;
} screen = { .lock = PTHREAD_MUTEX_INITIALIZER };

static void write_out(struct buffer *text, bool is_status)
{
    const char *whole = buffer_text(text);
    pthread_mutex_lock(&screen.lock);
    if (screen.status_is_shown)
        fputs(CLEAR_LINE, stderr);
    screen.status_is_shown = is_status;
    fputs(whole, stderr);
    pthread_mutex_unlock(&screen.lock);
    buffer_release(text);
}

static void add_line(struct buffer *out, const char *prefix, const char *text)
{
    buffer_add_text(out, prefix);
    printable_add(out, bytes_of_text(text), false);
    buffer_add_char(out, '\n');
}

enum exit_status report_fault(const struct fault *fault)
{
    struct buffer out = {};
    if (fault->kind != FAULT_CANCELLED) {
        add_line(&out, "rowtap: ", fault->message);
        if (fault->hint[0])
            add_line(&out, "  fix: ", fault->hint);
    }
    write_out(&out, false);
    if (fault->kind == FAULT_CANCELLED)
        return EXIT_DONE;
    return fault->kind == FAULT_USAGE ? EXIT_USAGE : EXIT_FAILED;
}

void report_last_words(const char *message, const char *hint)
{
    pthread_mutex_lock(&screen.lock);
    flockfile(stderr);
    fprintf(stderr, "%srowtap: %s\n  fix: %s\n", screen.status_is_shown ? CLEAR_LINE : "", message,
            hint);
}

void report_add_text(struct buffer *out, const char *format, va_list arguments)
{
    enum { MOST_CHARACTERS = 4096 };
    char *text = memory_format_list(format, arguments);
    printable_add(out, printable_head(bytes_of_text(text), MOST_CHARACTERS), false);
    free(text);
}

void report_line(const char *format, ...)
{
    struct buffer out = {};
    buffer_add_text(&out, "rowtap: ");
    va_list arguments;
    va_start(arguments, format);
    report_add_text(&out, format, arguments);
    va_end(arguments);
    buffer_add_char(&out, '\n');
    write_out(&out, false);
}

void report_status(const char *text)
{
    if (!isatty(STDERR_FILENO))
        return;
    struct buffer out = {};
    if (text) {
        buffer_add_text(&out, WRAP_OFF);
        printable_add(&out, bytes_of_text(text), false);
        buffer_add_text(&out, WRAP_ON);
    }
    write_out(&out, text != nullptr);
}

bool report_data(struct bytes data, bool is_styled, struct fault *fault)
{
    struct buffer safe = {};
    if (!is_styled && isatty(STDOUT_FILENO))
        printable_add_lines(&safe, data);
    bool written =
        file_write_all(STDOUT_FILENO, safe.size ? buffer_bytes(&safe) : data) ||
        (errno == EPIPE ? fault_set(fault, FAULT_CANCELLED, nullptr, "the pipe was closed")
                        : file_fault(fault, "write to", "standard output"));
    buffer_release(&safe);
    return written;
}

bool report_flush(struct fault *fault)
{
    static int cause;
    if ((fflush(stdout) != 0 || ferror(stdout)) && !cause)
        cause = errno;
    errno = cause;
    return !cause || cause == EPIPE || file_fault(fault, "write to", "standard output");
}

static void print_notice(void *, enum notice_level level, const char *text)
{
    report_line("%s%s", level == NOTICE_WARNING ? "warning: " : "", text);
}

/* The first call only starts the clock, so that a quick task shows nothing. */
static bool progress_is_due(bool finished)
{
    int64_t now_us = clock_steady_us();
    pthread_mutex_lock(&screen.lock);
    bool due = screen.next_progress_us != 0 && now_us >= screen.next_progress_us;
    if (finished)
        screen.next_progress_us = 0;
    else if (due || screen.next_progress_us == 0)
        screen.next_progress_us = now_us + PROGRESS_EVERY_US;
    pthread_mutex_unlock(&screen.lock);
    return due;
}

static void print_progress(void *, const char *task, uint64_t done, uint64_t total)
{
    bool due = progress_is_due(done >= total);
    if (done >= total) {
        report_status(nullptr);
    } else if (due) {
        char *text = memory_format("rowtap: %s %.0f%%", task, 100.0 * (double)done / (double)total);
        report_status(text);
        free(text);
    }
}

const struct listener *report_listener(void)
{
    static const struct listener listener = { .notice = print_notice, .progress = print_progress };
    return &listener;
}
