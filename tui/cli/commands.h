/* The one table of commands. */
#pragma once

#include "tui/job/job.h"

struct cli_command {
    const char *name;  /* "" for the console */
    const char *usage; /* what follows the name */
    const char *summary;
    const char *details; /* a paragraph for its help and the manual */
    const char *example;
    enum exit_status (*run)(struct job *job);
    unsigned bit;           /* its FOR_ bit in the option table */
    const char *positional; /* the option that its plain arguments stand for; NULL for "source" */
};

/* Ends with a row that has no name. */
extern const struct cli_command cli_commands[];

/* NULL when there is none. */
const struct cli_command *cli_command_named(const char *name);

/* The commands of this folder. Each reports its own faults. */
enum exit_status tail_main(struct job *job);
enum exit_status top_main(struct job *job);
enum exit_status undo_main(struct job *job);
enum exit_status forward_main(struct job *job);
enum exit_status verify_main(struct job *job);
enum exit_status check_main(struct job *job);
