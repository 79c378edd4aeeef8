#include "core/format/styled.h"

#include "core/format/printable.h"

void styled_clear(struct styled *line)
{
    line->text.size = 0;
    line->marks.size = 0;
}

void styled_release(struct styled *line)
{
    buffer_release(&line->text);
    buffer_release(&line->marks);
}

size_t styled_span_count(const struct styled *line)
{
    return line->marks.size / sizeof(struct styled_mark);
}

static struct styled_mark mark_at(const struct styled *line, size_t index)
{
    struct styled_mark mark = { .start = (uint32_t)line->text.size };
    if (index < styled_span_count(line))
        memcpy(&mark, line->marks.data + index * sizeof mark, sizeof mark);
    return mark;
}

struct span styled_span(const struct styled *line, size_t index)
{
    struct styled_mark mark = mark_at(line, index);
    size_t size = mark_at(line, index + 1).start - mark.start;
    return (struct span){ mark.style,
                          bytes_of(size ? line->text.data + mark.start : nullptr, size) };
}

void styled_add_untrusted(struct styled *line, enum span_style style, struct bytes text)
{
    while (text.size > 0) {
        size_t run = printable_run(text, line->ascii);
        buffer_add(styled_begin(line, style), text.data, run);
        text = bytes_after(text, run);
        if (text.size > 0)
            text = bytes_after(text, printable_escape(styled_begin(line, SPAN_ESCAPE), text));
    }
}
