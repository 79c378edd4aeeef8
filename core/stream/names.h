/* Which definition holds for a table at the stream's position: proven or positional, never
 * guessed. Called on the stream's thread, in log order. It makes its own connections. */
#pragma once

#include <jansson.h>

#include "core/schema/statement.h"
#include "core/source/log.h"

struct names_options {
    const struct log *log; /* the stream's: looked at only while opening */
    struct position start;
    json_t *saved;           /* names_save at `start`, or NULL */
    const char *schema_file; /* holds at `start`, or NULL */
    const char *history_dir; /* where definitions are remembered between runs, or NULL */
    bool never_wait;         /* give NAMES_UNCONFIRMED tables while a thread scans the log */
    bool full_definitions;   /* see stream_options */
    struct cancel *cancel;
    const struct listener *listener;
};

struct names *names_open(const struct names_options *options, struct fault *fault);
void names_close(struct names *names);

/* Completes `mapped`, from table_map_parse, for its event at `at`. Returns a table that the
 * caller releases, with its plan. The stream keeps it until the table's map changes or a statement
 * has an effect on it, so this is not called for each event. With `wanted` false nobody will look
 * at the rows: spend no time on the server and give no warning. FAULT_RETRY may be tried again. */
struct table *names_resolve(struct names *names, const struct table *mapped,
                            const struct position *at, bool wanted, struct fault *fault);
/* Follows a statement whose event is at `at`. The result is borrowed until the next call. A
 * statement that is not understood is no failure. */
const struct statement *names_apply(struct names *names, const struct query *query,
                                    const struct position *at, struct fault *fault);
/* A part of the log is missing before `at`, and any DDL may be in it. */
void names_pass_gap(struct names *names, const struct position *at);
/* The stream has passed that many more bytes of log. */
void names_note_reading(struct names *names, uint64_t bytes);
/* The definitions known now, as a new reference that nobody changes. Cheap while there is no DDL.
 */
json_t *names_save(struct names *names);
