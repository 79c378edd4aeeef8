/* Writes changes as text. A format is one file, one constant and one line in list.h. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/listener.h"
#include "core/stream/row.h"

struct format_options {
    bool colour;    /* text: use the terminal's escape sequences */
    bool terminal;  /* sql: it is read rather than run, so escape what SQL cannot */
    bool ascii;     /* text: the locale is not UTF-8 */
    bool wants_ddl; /* the user asked for DDL by name, so send it though some readers fail on it */
    bool rows_only; /* see is_plain_row */
    /* canal: give this stream's executed set, so write each change as it comes; may be NULL */
    const struct stream *gtids_of;
    const struct listener *listener;
};

/* A format's own state starts with this. For one thread. */
struct formatter {
    const struct format *format;
};

enum key_change {
    KEY_CHANGE_REPEATED,     /* the same message under each key: its readers can tell a repeat */
    KEY_CHANGE_SPLIT,        /* a delete and an insert, when partitions go by key */
    KEY_CHANGE_ALWAYS_SPLIT, /* likewise wherever it goes: `write` does it too */
};

struct format {
    const char *name;
    const char *help;
    bool needs_definitions; /* open its stream with `full_definitions` */
    const char *suffix;     /* of files; NULL means "json" */
    /* How an update of a key reaches the partitions of both keys. */
    enum key_change key_change;
    bool tombstones;           /* a keyed message with no value follows each delete */
    const char *header_prefix; /* of the headers "oldkey" and "newkey"; NULL means "rowtap." */
    struct formatter *(*open)(const struct format_options *options);
    /* Adds whole lines; none when the format has no message for this change. */
    bool (*write)(struct formatter *formatter, const struct row *row, struct buffer *out,
                  struct fault *fault);
    /* Optional: adds the Kafka key of a row that has a table; nothing for a null key. */
    void (*key)(struct formatter *formatter, const struct row *row, struct buffer *out);
    /* Optional: the transaction is complete. Only a format with this has lines that depend on its
     * earlier ones, so that each file or message needs a formatter of its own. */
    void (*commit)(struct formatter *formatter, struct buffer *out);
    /* Optional, with `commit`: whether the row would need no line but its own, and change nothing
     * for later ones. A formatter opened with `rows_only` can then write it instead. */
    bool (*is_plain_row)(const struct formatter *formatter, const struct change *change);
    /* Optional, for Kafka: the transaction is complete; may add a message that says so. */
    void (*end)(struct formatter *formatter, struct buffer *out);
    void (*close)(struct formatter *formatter);
};

#define FORMAT(name) extern const struct format name;
#include "core/format/list.h"
#undef FORMAT

/* Ends with NULL. */
extern const struct format *const formats[];

/* Fails with FAULT_USAGE and lists the names. */
const struct format *format_find(const char *name, struct fault *fault);
/* A value as the json format writes it. */
void format_json_value(struct buffer *out, const struct value *value);
