/* What the command line asks for, checked and with its defaults filled in. */
#pragma once

#include "core/forward/forward.h"

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE };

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
    bool repair;
    const char *config;
    size_t scrollback_bytes;
    const char *hint;
};

/* The options of a stream over the job's source and range. */
struct stream_options job_stream_options(struct job *job, struct cancel *cancel,
                                         const struct listener *listener);
/* Takes a SOURCE that was typed at a prompt. */
bool job_set_source(struct job *job, const char *text, struct fault *fault);

/* The commands. Each reports its own faults. */
enum exit_status console_main(struct job *job);
enum exit_status tail_main(struct job *job);
enum exit_status top_main(struct job *job);
enum exit_status undo_main(struct job *job);
enum exit_status forward_main(struct job *job);
enum exit_status verify_main(struct job *job);
enum exit_status check_main(struct job *job);
enum exit_status run_main(struct job *job);
