/* A configuration: the forwards that rowtap's JSON file or Canal's folder describes. */
#pragma once

#include "tui/job/job.h"

static constexpr int CONFIG_VERSION = 1;
enum { CONFIG_LIMIT_BYTES = 4 << 20, CONFIG_LIMIT_FORWARDS = 1000 };

struct config_forward {
    struct arguments arguments; /* as for `rowtap forward` */
    char *origin;               /* for errors: "forwards.json line 3" */
    char *name;                 /* this and the job come from config_read */
    struct job *job;            /* free it, if you take it and leave NULL */
    /* Each of Canal's destinations has a file of its own, and so fails alone: it has no job then.
     */
    struct fault mistake;
};

struct config_note {
    enum notice_level level;
    char *text;
};

/* Zeroed, it is empty and ready. */
struct config {
    struct config_forward *forwards;
    size_t count;
    struct config_note *notes; /* what the user should hear of, such as keys that are ignored */
    size_t note_count;
    char *metrics; /* the address that the forwards name, or NULL */
    bool is_canal;
};

/* Whether a path that could be a SOURCE is a configuration instead. */
bool config_recognise(const char *path);
/* Reads `job->config`. The job's other arguments hold for every forward, but of a console's only
 * --state. It fails if no forward has a job, and then leaves nothing to release. */
bool config_read(const struct job *job, struct config *config, struct fault *fault);
/* The first that there is, or NULL. */
const struct job *config_first_job(const struct config *config);
void config_release(struct config *config);
/* Whether a reload can leave the running forward alone. */
bool config_may_stay(const struct job *running, const struct job *wanted);

/* For the readers of each kind of file. */

/* Takes the arguments. */
struct config_forward *config_add_forward(struct config *config, struct arguments *arguments,
                                          const char *origin);
/* A text that is there already is left out. */
[[gnu::format(printf, 3, 4)]] void config_note(struct config *config, enum notice_level level,
                                               const char *format, ...);
/* Call before giving an option values that override the inherited ones. Rules that hide data stay,
 * so that a forward's own mask never lifts the mask that all share. */
void config_make_way(struct arguments *arguments, const struct option *option);
