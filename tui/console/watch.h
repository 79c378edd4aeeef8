/* The console's own stream: its changes, its meter, how far behind it is, and moving it. */
#pragma once

#include "core/meter/meter.h"
#include "tui/console/change_list.h"

struct console;

enum watch_state {
    WATCH_CONNECTING,
    WATCH_LIVE,
    WATCH_REPLAY,
    WATCH_PAUSED,
    WATCH_END,
    WATCH_RECONNECTING,
};

/* Loading the changes above the first row, in ever longer stretches until one is shown. */
struct earlier {
    bool active;
    struct change_list *list; /* NULL between stretches */
    struct change_id limit;
    uint64_t stretch_bytes;
    bool apart; /* a stretch had nothing to show, and was left out */
    enum motion motion;
    bool to_head; /* and then to the start of that transaction */
};

struct watch {
    struct change_list *list;
    struct change_list *seeking; /* takes the list's place once its stream is open */
    bool keeps_totals;           /* that seek only fills gaps in the list */
    struct earlier earlier;
    struct meter *meter; /* one for the session */
    struct log_poll *poll;
    const struct log *listing; /* NULL until there is one */
    int64_t listed_us;
    struct position start;           /* of the view, since the last seek */
    struct position origin;          /* where the first stream started */
    struct position unaltered_until; /* no DDL lies between the origin and this */
    bool may_be_altered;             /* so that is as far as it goes */
    bool connected;                  /* a stream has been open */
    bool proven;                     /* and could be read */
    bool caught_up;
    bool over;
    int64_t behind_since_us;
    int64_t lag_us;
    uint64_t lag_bytes;
};

/* Opens the job's range, in place of all that there was. */
void watch_start(struct console *console);
void watch_release(struct watch *watch);
/* True if the deadline left it with more to do. */
bool watch_tend(struct console *console, int64_t deadline_us);
enum watch_state watch_state(const struct watch *watch);
/* A server does not purge the file that it is sending to a reader who has stopped. */
bool watch_may_hold_files(const struct console *console);

/* For a feed that reads the log again. */
struct feed_options watch_feed_options(struct console *console, const struct place *from);
/* The job's schema file if it is known to hold at that position; otherwise NULL. */
const char *watch_schema_at(const struct console *console, const struct position *position);

/* Closes the views above the main one, which stays as it is until the new stream is open. The
 * cursor then goes to the first change there. */
void watch_seek(struct console *console, const struct place *place);
/* The same for where the view has been, keeping the end of its range. */
void watch_seek_back(struct console *console, const struct position *position);
/* The same for that very change, but only moves the cursor when it is in the scrollback. */
void watch_show_change(struct console *console, const struct change_id *id);
/* Moves in the list; above its first row, loads earlier changes. */
void watch_move(struct console *console, enum motion motion);
void watch_previous_transaction(struct console *console);
/* To the start of the selected transaction, reading it again if that is no longer loaded. */
void watch_go_to_head(struct console *console);
/* Call instead of filter_edited for the console's filter. */
void watch_filter_edited(struct console *console, enum filter_edit edit);
bool watch_reads_pipe(const struct console *console);
/* Whether the log can be read a second time; says so if not. */
bool watch_can_reread(struct console *console);
/* Stops a seek, or the loading of earlier changes. False if there was neither. */
bool watch_cancel(struct console *console);
/* The title of what it is waiting for, or NULL. */
const char *watch_progress(struct console *console, struct progress *progress);

/* Loads changes above the first row, and then makes that motion. */
void earlier_start(struct console *console, enum motion motion);
bool earlier_tend(struct console *console, int64_t deadline_us);
void earlier_stop(struct earlier *earlier);
