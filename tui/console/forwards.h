/* The forwards that were started from the console. Each has its own stream and rules, which nothing
 * in the view changes. */
#pragma once

#include "core/base/map.h"
#include "tui/console/console.h"
#include "tui/run/config.h"

struct forward_entry {
    struct forward *forward;
    struct forward_options options; /* to start it again with a consent; owns `to` and `rules` */
    char *name;
    struct forward_status status;
    bool is_replay;
    bool paused;
    int64_t stop_us;                 /* when it was asked to stop; otherwise 0 */
    struct forward_entry *successor; /* to start once this one has stopped; not yet listed */
    bool end_told;
    int64_t running_us; /* when it was last seen to run */
    bool retired;       /* done a while ago, so only the panel lists it */
};

struct forwards {
    struct forward_entry **entries;
    size_t count;
    int64_t read_us;
    char *last_destination;
    struct map names; /* of all that had one of their own, by destination and rules */
    struct metrics *metrics;
    bool is_canal; /* the named ones are Canal's destinations */
};

/* Fails if it cannot serve metrics at the address, which may be NULL. */
struct forwards *forwards_new(const char *metrics_address, struct fault *fault);
/* Stops them all, waits until they have saved, and reports where. */
void forwards_free(struct forwards *forwards);

/* Options for a forward from now to that URL, with the rules that are on. They borrow from the
 * console and the URL. False, after saying why, if there can be none. */
bool forwards_prepare(struct console *console, const char *url, struct forward_options *options);
void forwards_start(struct console *console, const struct forward_options *options, bool is_replay);
/* The configuration must outlive the forwards. */
void forwards_start_configured(struct console *console, const struct config *config);
/* The name of the last forward to that URL with those rules; NULL for the usual one. */
const char *forwards_find_name(const struct forwards *forwards, const char *url,
                               const struct rules *rules);
/* The number of the forward that runs under that name, from 1; otherwise 0. */
size_t forwards_number_of(const struct forwards *forwards, const char *name);
/* The forward must have ended. */
void forwards_relaunch(struct forwards *forwards, struct forward_entry *entry);
void forwards_stop(struct forward_entry *entry);
void forwards_tell_end(struct console *console, struct forward_entry *entry);
/* What to do about its fault, in the console's terms. Free it. */
char *forwards_remedy(const struct forwards *forwards, const struct forward_entry *entry);
/* The forward must have ended. */
void forwards_remove(struct forwards *forwards, size_t index);
/* Reads their state now and then, tells of their ends, and asks for consents. */
void forwards_tend(struct console *console);
size_t forwards_running(const struct forwards *forwards);
bool forward_entry_has_ended(const struct forward_entry *entry);

/* Takes a line for each, up to `limit`, off the bottom of the area. */
void forwards_draw_lines(const struct forwards *forwards, struct area *area, int limit);
/* In the panel, which must be the view on top. */
bool forwards_selected_is_paused(const struct console *console);
