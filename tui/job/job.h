/* What the command line asks for, checked and with its defaults filled in. */
#pragma once

#include "core/forward/forward.h"
#include "tui/job/arguments.h"

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

enum protocol { PROTOCOL_BY_HOST, PROTOCOL_TCP, PROTOCOL_SOCKET };

struct top_options {
    const char *sort; /* NULL when not given */
    uint64_t limit;   /* 0 when not given */
    bool columns;
};

struct job {
    struct source source;
    bool source_was_given; /* by an argument or an option, not merely by defaults */
    struct rules *rules;
    struct place from;
    struct place until;
    const char *schema_file;
    const char *history_dir;
    const char *format; /* NULL when not given */
    /* Complete, with the fields above; `to` and `sink` are NULL without --to. */
    struct forward_options forward;
    struct top_options top;
    bool repair;
    const char *config;
    const char *metrics; /* the address; NULL when not given */
    size_t scrollback_bytes;
    const char *hint;
    const char *default_to;     /* $ROWTAP_TO, for the console to suggest; or NULL */
    struct arguments arguments; /* as given, without what option files add */

    /* The rest serves to make the fields above. */
    unsigned command;
    struct source standby;
    const char *standby_url;
    const char *mask_key;
    const char *state_folder; /* NULL when there is no home */
    enum protocol protocol;
    bool asks_password;
    bool tls_mode_was_given;
    struct arena arena;
};

/* `command` is a FOR_ bit. Copies the arguments, reads option files, and asks for the password if
 * told to. */
struct job *job_new(unsigned command, const struct arguments *arguments, struct fault *fault);
void job_free(struct job *job);
/* Gives `rules` the key for --mask, making one if need be. job_new does it for the job's rules
 * when they have a mask. */
bool job_load_mask_key(struct job *job, struct rules *rules, struct fault *fault);

/* The options of a stream over the job's source and range. */
struct stream_options job_stream_options(struct job *job, struct cancel *cancel,
                                         const struct listener *listener);
/* Takes a SOURCE that was typed at a prompt, where mysql:// may be left out. */
bool job_set_source(struct job *job, const char *text, struct fault *fault);
/* Gives the job another's source, which must outlive it. */
void job_borrow_source(struct job *job, const struct job *lender);
