/* --help and --version, on standard output. */
#pragma once

#include "tui/cli/commands.h"
#include "tui/job/options.h"

#define HELP_TAGLINE "watch, search and forward the row changes of MySQL and MariaDB"
#define HELP_SOURCE                                                                                \
    "SOURCE is mysql://user:password@host:port, or binlog files (several, a folder, or -), or "    \
    "absent. What is absent comes from where the mysql client finds it: its options, ~/.my.cnf, "  \
    "MYSQL_PWD."

/* For the console or NULL, it starts with the list of commands. */
void help_print(const struct cli_command *command);
void help_print_version(void);
/* Adds "-h, --host HOST". */
void help_add_synopsis(struct buffer *out, const struct option *option);
/* Adds "rowtap tail SOURCE...". */
void help_add_usage(struct buffer *out, const struct cli_command *command);
