/* The console's one-line diffs, with the date. */
#include <time.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/diff.h"
#include "core/format/format.h"

enum { VALUE_CHARACTERS = 200 };

struct text_formatter {
    struct formatter formatter;
    struct styled line;
    time_t second;
    char second_text[CLOCK_TEXT_SIZE];
};

/* Only the terminal's own eight colours, which suit both dark and light backgrounds. */
static const char *const colours[SPAN_STYLE_COUNT] = {
    [SPAN_FAINT] = "\033[2m",     [SPAN_TABLE] = "\033[1m",     [SPAN_COLUMN] = "\033[36m",
    [SPAN_KEY] = "\033[1m",       [SPAN_OLD] = "\033[31m",      [SPAN_NEW] = "\033[32m",
    [SPAN_SPECIAL] = "\033[35m",  [SPAN_ESCAPE] = "\033[35m",   [SPAN_INSERT] = "\033[1;32m",
    [SPAN_UPDATE] = "\033[1;33m", [SPAN_DELETE] = "\033[1;31m", [SPAN_STATEMENT] = "\033[35m",
};

static struct formatter *text_open(const struct format_options *options)
{
    struct text_formatter *text = memory_new(1, sizeof *text);
    text->formatter.format = &text_format;
    text->line.ascii = options->ascii;
    text->line.unstyled = !options->colour;
    text->second = -1;
    return &text->formatter;
}

static void add_time(struct text_formatter *text, int64_t wall_us)
{
    time_t second = (time_t)(wall_us / SECOND_US);
    if (second != text->second) {
        struct tm local = {};
        localtime_r(&second, &local);
        (void)strftime(text->second_text, sizeof text->second_text, "%F %T.", &local);
        text->second = second;
    }
    styled_add(&text->line, SPAN_FAINT, text->second_text);
    int64_t milliseconds = wall_us % SECOND_US / MILLISECOND_US;
    for (int64_t unit = 100; unit > 0; unit /= 10)
        buffer_add_char(&text->line.text, (char)('0' + milliseconds / unit % 10));
    buffer_add_char(&text->line.text, ' ');
}

static void add_coloured(struct buffer *out, const struct styled *line)
{
    const char *current = nullptr;
    for (size_t i = 0; i < styled_span_count(line); i++) {
        struct span span = styled_span(line, i);
        const char *wanted = colours[span.style];
        if (current != wanted && current)
            buffer_add_text(out, "\033[m");
        if (current != wanted && wanted)
            buffer_add_text(out, wanted);
        current = wanted;
        buffer_add_bytes(out, span.text);
    }
    if (current)
        buffer_add_text(out, "\033[m");
}

static bool text_write(struct formatter *formatter, const struct row *row, struct buffer *out,
                       struct fault *)
{
    struct text_formatter *text = (struct text_formatter *)formatter;
    struct styled *line = &text->line;
    styled_clear(line);
    add_time(text, row->change->transaction->commit_us);
    buffer_add_char(styled_begin(line, diff_sign_style(row->op)), diff_sign(row->op));
    styled_add(line, SPAN_PLAIN, " ");
    diff_add_table(line, row->db, row->name);
    styled_add(line, SPAN_PLAIN, "  ");
    diff_add_change(line, row, (struct diff_limits){ .value_characters = VALUE_CHARACTERS });
    if (line->unstyled)
        buffer_add_bytes(out, buffer_bytes(&line->text));
    else
        add_coloured(out, line);
    buffer_add_char(out, '\n');
    return true;
}

static void text_close(struct formatter *formatter)
{
    struct text_formatter *text = (struct text_formatter *)formatter;
    styled_release(&text->line);
    free(text);
}

const struct format text_format = {
    .name = "text",
    .help = "one line for each change: its key, then what changed",
    .suffix = "txt",
    .open = text_open,
    .write = text_write,
    .close = text_close,
};
