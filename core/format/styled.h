/* One line of text that is safe for a terminal, in spans that each have a meaning. Whoever draws it
 * chooses the colours; the text alone must tell all. Zeroed, it is empty and ready. */
#pragma once

#include "core/base/buffer.h"

enum span_style {
    SPAN_PLAIN,
    SPAN_FAINT,   /* times, punctuation, and marks of what was left out */
    SPAN_TABLE,   /* a table's name */
    SPAN_COLUMN,  /* a column's name, or a path in a document */
    SPAN_KEY,     /* a key's value */
    SPAN_OLD,     /* what an update replaced */
    SPAN_NEW,     /* what it put there */
    SPAN_SPECIAL, /* NULL, and "not logged" */
    SPAN_ESCAPE,  /* \n and its like */
    SPAN_INSERT,  /* the sign of each kind of change */
    SPAN_UPDATE,
    SPAN_DELETE,
    SPAN_STATEMENT, /* also a statement's text */
    SPAN_STYLE_COUNT,
};

struct span {
    enum span_style style;
    struct bytes text;
};

struct styled {
    bool ascii;    /* set by the owner: the locale is not UTF-8 */
    bool zoned;    /* set by the owner: a TIMESTAMP says that it is in UTC */
    bool unstyled; /* set by the owner: only `text` will be used */
    struct buffer text;
    struct buffer marks;
};

struct styled_mark {
    uint32_t start;
    enum span_style style;
};

void styled_clear(struct styled *line);
void styled_release(struct styled *line);
size_t styled_span_count(const struct styled *line);
/* Borrows from the line. A span may be empty. */
struct span styled_span(const struct styled *line, size_t index);
/* Adds untrusted text, as printable_add does. */
void styled_add_untrusted(struct styled *line, enum span_style style, struct bytes text);

/* Starts a span, and returns where to write its text, which must be safe already. */
static inline struct buffer *styled_begin(struct styled *line, enum span_style style)
{
    if (!line->unstyled) {
        struct styled_mark mark = { (uint32_t)line->text.size, style };
        buffer_add(&line->marks, &mark, sizeof mark);
    }
    return &line->text;
}

static inline void styled_add(struct styled *line, enum span_style style, const char *safe_text)
{
    buffer_add_text(styled_begin(line, style), safe_text);
}
