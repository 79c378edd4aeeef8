/* Reads argv. */
#pragma once

#include "tui/cli/commands.h"
#include "tui/job/arguments.h"

enum request { REQUEST_RUN, REQUEST_HELP, REQUEST_VERSION, REQUEST_REFERENCE };

struct command_line {
    enum request request;
    const struct cli_command *command; /* may be NULL, but not for REQUEST_RUN */
    const char *reference;             /* which one: "man" */
    struct arguments arguments;        /* release them, also after a failure */
};

/* Overwrites the secrets in `words`, so that ps does not show them. */
bool command_line_read(char **words, struct command_line *line, struct fault *fault);
