#include "tui/cli/commands.h"

#include "tui/cli/options.h"

/* clang-format off */
const struct cli_command cli_commands[] = {
    { .name = "tail", .bit = FOR_TAIL, .run = tail_main,
      .usage = "SOURCE [selection] [--format FORMAT]",
      .summary = "Write changes on standard output",
      .details = "Writes committed changes in commit order. It follows a server until --until or "
                 "Ctrl-C, and reads files to their end.",
      .example = "rowtap tail mysql://tap@db1 -p --from -15m --include shop.orders" },

    { 0 },
};
/* clang-format on */

const struct cli_command *cli_command_named(const char *name)
{
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (strcmp(command->name, name) == 0)
            return command;
    return NULL;
}
