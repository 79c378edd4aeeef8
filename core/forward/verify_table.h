/* The parts of verify.h, which work on one table at a time. */
#pragma once

#include "core/base/map.h"
#include "core/forward/verify.h"
#include "core/forward/verify_tally.h"

struct verifier {
    const struct verify_options *options;
    const struct listener *listener;
    struct verify_totals *totals;
    struct rules *rules;
    const char *name; /* of the forward that the options describe */
    struct sink *sink;
    const struct sink_mirror *mirror;
    const struct mirror_reader *reader;
    struct server *server; /* see verifier_server */
    int64_t server_used_us;
    json_t *silent; /* the heartbeat of a forward that was found not to be running */
    bool gave_up_waiting;
};

struct comparison {
    struct verifier *verifier;
    struct target target;
    struct holding holding;
    const char *forward;  /* the name of the one that writes to the target */
    struct table *table;  /* held; NULL if MySQL has no such table */
    struct table *shaped; /* held likewise */
    struct tally tally;
    uint64_t rows;
    /* The log has something that makes the two sides incomparable, or could not be read. */
    bool upset;
};

/* What a forward last said of itself. */
struct pulse {
    json_t *report;        /* held; NULL if it has said nothing */
    struct position saved; /* its file is empty if unknown */
    bool ended;
    bool streaming; /* neither copying, paused nor retrying */
};

/* Compares the table, reports and perhaps repairs its differences, and adds to the totals. */
bool comparison_run(struct comparison *comparison, struct fault *fault);

/* verify_source.c */

/* Connects anew after a rest, since the server may have hung up. NULL on failure. */
struct server *verifier_server(struct verifier *verifier, struct fault *fault);
/* Reads today's definition into `table` and `shaped`. */
bool comparison_define(struct comparison *comparison, struct fault *fault);
/* Each row that passes the rules, shaped, with its fingerprint. */
bool comparison_read_source(struct comparison *comparison,
                            bool (*take)(void *context, const struct value *values,
                                         const struct fingerprint *fingerprint,
                                         struct fault *fault),
                            void *context, struct fault *fault);
/* Adds to the tally the rows that were changed in the log since `from`. */
bool comparison_read_log(struct comparison *comparison, const struct position *from,
                         struct fault *fault);

/* verify_pulse.c */

/* Replaces `*pulse`, which starts zeroed. */
bool pulse_read(struct comparison *comparison, struct pulse *pulse, struct fault *fault);
/* Tells whether the forward is running, by waiting for a heartbeat newer than `pulse`. */
bool pulse_confirm(struct comparison *comparison, const struct pulse *pulse, bool *running,
                   struct fault *fault);
/* Waits, within reason, for the forward to pass the present end of the log. */
bool pulse_await_delivery(struct comparison *comparison, struct fault *fault);

/* verify_repair.c */

/* Mends a bounded number of mismatches. Zero it and set `comparison`. */
struct repair {
    struct comparison *comparison;
    uint64_t version;
    struct map wanted;     /* rows to write, by identity */
    struct buffer handles; /* struct bytes, to remove */
    struct buffer writes;  /* struct write */
    struct arena arena;
    struct arena write_arena;
    struct buffer scratch;
};

/* When it is full, the mismatch is left for a later repair. */
void repair_note(struct repair *repair, const struct mismatch *mismatch);
bool repair_apply(struct repair *repair, struct fault *fault);
void repair_release(struct repair *repair);
