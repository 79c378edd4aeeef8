/* Writes changes as text. A format is one file, one constant and one line in formats.c. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/listener.h"
#include "core/stream/row.h"

struct format_options {
    bool colour;    /* text: use the terminal's escape sequences */
    bool ascii;     /* text: the locale is not UTF-8 */
    bool wants_ddl; /* the user asked for DDL by name, so send it though some readers fail on it */
    const struct listener *listener;
};

/* A format's own state starts with this. For one thread. */
struct formatter {
    const struct format *format;
};

struct format {
    const char *name;
    const char *help;
    bool needs_definitions; /* open its stream with `full_definitions` */
    struct formatter *(*open)(const struct format_options *options);
    /* Adds whole lines; none when the format has no message for this change. */
    bool (*write)(struct formatter *formatter, const struct row *row, struct buffer *out,
                  struct fault *fault);
    /* Optional: the transaction is complete. */
    void (*commit)(struct formatter *formatter, struct buffer *out);
    void (*close)(struct formatter *formatter);
};

extern const struct format json_format;
extern const struct format sql_format;
extern const struct format text_format;

/* Ends with NULL. */
extern const struct format *const formats[];

/* Fails with FAULT_USAGE and lists the names. */
const struct format *format_find(const char *name, struct fault *fault);
/* A value as the json format writes it. */
void format_json_value(struct buffer *out, const struct value *value);
