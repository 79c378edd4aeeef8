#include "tui/cli/commands.h"

#include "tui/console/loop.h"
#include "tui/job/options.h"
#include "tui/run/run.h"

/* clang-format off */
const struct cli_command cli_commands[] = {
    { .name = "", .bit = FOR_CONSOLE, .run = console_main,
      .usage = "SOURCE [selection] [--to URL]",
      .summary = "Watch changes in the console",
      .details = "Shows each table's rates, the lag and every change. You can pause, seek, filter "
                 "and forward from there; ? lists the keys.",
      .example = "rowtap mysql://tap@db1 -p" },

    { .name = "tail", .bit = FOR_TAIL, .run = tail_main,
      .usage = "SOURCE [selection] [--format FORMAT]",
      .summary = "Write changes on standard output",
      .details = "Writes committed changes in commit order. It follows a server until --until or "
                 "Ctrl-C, and reads files to their end.",
      .example = "rowtap tail mysql://tap@db1 -p --from -15m --include shop.orders" },

    { .name = "top", .bit = FOR_TOP, .run = top_main,
      .usage = "SOURCE [selection] [--format json]",
      .summary = "Total each table's changes, and list the largest transactions",
      .details = "Reads the last 15 minutes of a server's log, or all of some files, unless --from "
                 "and --until say otherwise. Tables are sorted by their bytes in the log.",
      .example = "rowtap top mysql://tap@db1 -p --from 22:00 --until 06:00" },

    { .name = "undo", .bit = FOR_UNDO, .run = undo_main,
      .usage = "SOURCE --from POSITION [selection]",
      .summary = "Write SQL that reverses the selected changes",
      .details = "Writes the SQL and never runs it. It reads the log up to now, and sets apart as "
                 "comments the rows that were changed again later.",
      .example = "rowtap undo mysql://tap@db1 -p --from 10:42 --until 10:43 --include shop.orders "
                 "> undo.sql" },

    { .name = "check", .bit = FOR_CHECK, .run = check_main,
      .usage = "SOURCE [selection] [--to URL]",
      .summary = "Tell whether the server is ready, and which tables each rule matches",
      .details = "Tries the privileges, reads the log settings, lists what each rule matches and "
                 "asks the destination for an answer. Each finding comes with its remedy and makes "
                 "the exit status 1; a note does not. Given a configuration in place of SOURCE, it "
                 "checks each forward.",
      .example = "rowtap check mysql://tap@db1 -p --include 'shop.order*' --to mongodb://dw" },

    { .name = "forward", .bit = FOR_FORWARD, .run = forward_main,
      .usage = "SOURCE [selection] --to URL",
      .summary = "Deliver changes, resuming where it left off",
      .details = "Keeps a mirror of the tables, or a log of their changes. With no --from, a new "
                 "mirror first copies the existing rows and a new log starts at now. Run again, the "
                 "same command line resumes from its checkpoint.",
      .example = "rowtap forward mysql://tap@db1 -p --include shop --to mongodb://dw" },

    { .name = "verify", .bit = FOR_VERIFY, .run = verify_main,
      .usage = "SOURCE [selection] --to URL [--repair]",
      .summary = "Compare a mirror with MySQL, row by row",
      .details = "Lists the keys that are missing, extra or different, and leaves aside changes "
                 "that a running forward has yet to deliver. Give it the forward's rules. It exits "
                 "with 1 if differences remain.",
      .example = "rowtap verify mysql://tap@db1 -p --include shop --to mongodb://dw" },

    { .name = "run", .bit = FOR_RUN, .run = run_main, .positional = "config",
      .usage = "CONFIG",
      .summary = "Run many forwards in one process",
      .details = "CONFIG is a JSON file whose keys are the options of forward, or Canal's conf "
                 "folder. Options given here hold for every forward. One that fails does not stop "
                 "the others, and SIGHUP reloads. rowtap check CONFIG tries it out.",
      .example = "rowtap run /etc/rowtap/forwards.json --state /var/lib/rowtap" },

    {},
};
/* clang-format on */

const struct cli_command *cli_command_named(const char *name)
{
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (strcmp(command->name, name) == 0)
            return command;
    return nullptr;
}
