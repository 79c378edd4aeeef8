/* The manual page, and the same tables in Markdown. */
#include "tui/cli/reference.h"

#include "core/base/memory.h"
#include "core/format/format.h"
#include "tui/cli/help.h"
#include "tui/console/commands.h"
#include "tui/console/detail.h"

#define MADE_BY "Made by `make reference` from the tables in tui/. Do not edit."

struct topic {
    const char *term;
    const char *text;
};

static const struct topic words[] = {
    { "POSITION", "now, oldest, binlog.000007, binlog.000007:1942, a GTID, gtid:SET, -15m, 10:42, "
                  "2027-01-02 10:42:00, ISO 8601 with a zone, or epoch seconds or milliseconds. A "
                  "time is a commit time, and local unless it has a zone." },
    { "PATTERN", "Matches the whole of db.table, ignoring case. It is a glob (shop, shop.*, "
                 "shop.order_?), or a PCRE2 expression when it stands between slashes or has a "
                 "backslash (shop\\..*)." },
    { "EXPR", "Comparisons, in, like, between and is null, joined by and, or and not, as in SQL. "
              "old.x is a column's value before the change, and changed(x) is true when an update "
              "gave it another." },
};

static const struct topic variables[] = {
    { "MYSQL_HOST, MYSQL_TCP_PORT, MYSQL_UNIX_PORT, MYSQL_PWD", "As for the mysql client." },
    { "ROWTAP_MASK_KEY", "The key for --mask." },
    { "ROWTAP_TO", "The destination that the console suggests." },
    { "NO_COLOR", "When set, there is no colour." },
    { "TMPDIR", "Where large transactions wait; by default /var/tmp." },
};

static const struct topic files[] = {
    { "/etc/my.cnf, /etc/mysql/my.cnf, ~/.my.cnf",
      "The groups [client] and [mysql] say how to connect; [rowtap] may set any option." },
    { "$XDG_STATE_HOME/rowtap", "Checkpoints, table definitions and the key for --mask; by default "
                                "under ~/.local/state." },
};

static const struct topic statuses[] = {
    { "0", "Done; also after SIGINT or SIGTERM, once the position is saved." },
    { "1", "Failed, or verify or check found something." },
    { "2", "Wrong usage." },
};

/* Adds "tail, top", or nothing when every command that reads a source takes the option. */
static void add_takers(struct buffer *out, const struct option *option)
{
    if ((option->commands & FOR_SOURCES) == FOR_SOURCES)
        return;
    const char *separator = "";
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        if (option->commands & command->bit) {
            buffer_format(out, "%s%s", separator, *command->name ? command->name : "console");
            separator = ", ";
        }
    }
}

/* ":seek POSITION" */
static void add_console_synopsis(struct buffer *out, const struct command *command)
{
    buffer_format(out, ":%s", command->name);
    if (command->argument)
        buffer_format(out, command->prompt ? " %s" : " [%s]", command->argument);
}

/* "D Del (after f)" */
static void add_console_keys(struct buffer *out, const struct command *command)
{
    char name[8];
    for (size_t i = 0; i < COUNT_OF(command->keys) && command->keys[i]; i++)
        buffer_format(out, "%s%s", i > 0 ? " " : "", press_name(command->keys[i], name));
    if (command->view == &detail_view)
        buffer_add_text(out, " (in a change)");
    else if (command->view && command->keys[0])
        buffer_format(out, " (after %s)", command->view->name);
}

static void add_roff_line(struct buffer *out, const char *prefix, const char *text)
{
    buffer_format(out, "%s\\&", prefix);
    for (; *text; text++) {
        const char *escaped = *text == '\\'   ? "\\e"
                              : *text == '-'  ? "\\-"
                              : *text == '\'' ? "\\(aq"
                              : *text == '"'  ? "\\(dq"
                              : *text == '~'  ? "\\(ti"
                                              : nullptr;
        buffer_add(out, escaped ? escaped : text, escaped ? strlen(escaped) : 1);
    }
    buffer_add_char(out, '\n');
}

static void add_roff_entry(struct buffer *out, const char *term, const char *text)
{
    add_roff_line(out, ".TP\n.B ", term);
    add_roff_line(out, "", text);
}

static void add_roff_topics(struct buffer *out, const char *title, const struct topic *topics,
                            size_t count)
{
    buffer_format(out, ".SH %s\n", title);
    for (size_t i = 0; i < count; i++)
        add_roff_entry(out, topics[i].term, topics[i].text);
}

static void add_roff_commands(struct buffer *out)
{
    struct buffer usage = {};
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        usage.size = 0;
        help_add_usage(&usage, command);
        add_roff_entry(out, buffer_text(&usage), command->details);
        add_roff_line(out, ".IP\n", command->example);
    }
    buffer_release(&usage);
}

static void add_roff_options(struct buffer *out, enum option_group group)
{
    buffer_format(out, ".SS %s\n", option_group_title(group));
    struct buffer text = {};
    for (const struct option *option = option_table; option->name; option++) {
        if (option->group != group)
            continue;
        text.size = 0;
        help_add_synopsis(&text, option);
        add_roff_entry(out, buffer_text(&text), option->help);
        text.size = 0;
        add_takers(&text, option);
        if (text.size > 0)
            add_roff_line(out, ".br\nFor: ", buffer_text(&text));
    }
    buffer_release(&text);
}

static void add_roff_console(struct buffer *out, enum command_group group)
{
    buffer_format(out, ".SS %s\n", command_group_title(group));
    struct buffer term = {};
    for (const struct command *command = commands; command->name; command++) {
        if (command->group != group)
            continue;
        term.size = 0;
        add_console_keys(&term, command);
        buffer_add_text(&term, term.size > 0 ? ", " : "");
        add_console_synopsis(&term, command);
        add_roff_entry(out, buffer_text(&term), command->help);
    }
    buffer_release(&term);
}

void reference_add_manual(struct buffer *out)
{
    buffer_add_text(out,
                    ".\\\" -*- coding: UTF-8 -*-\n.\\\" " MADE_BY "\n.TH ROWTAP 1\n.nh\n.ad l\n"
                    ".SH NAME\nrowtap \\- " HELP_TAGLINE "\n"
                    ".SH SYNOPSIS\n.B rowtap\n[COMMAND] [SOURCE] [OPTION]...\n"
                    ".SH DESCRIPTION\n"
                    "rowtap attaches to a server as a replica, or reads its binlog files. It "
                    "needs the privileges SELECT, REPLICATION SLAVE and REPLICATION CLIENT, "
                    "and never writes to the server.\n");
    add_roff_line(out, ".PP\n", HELP_SOURCE);
    buffer_add_text(out, ".SH COMMANDS\n");
    add_roff_commands(out);
    buffer_add_text(out, ".SH OPTIONS\n");
    for (enum option_group group = 0; group < GROUP_COUNT; group++)
        add_roff_options(out, group);
    add_roff_topics(out, "VALUES", words, COUNT_OF(words));
    buffer_add_text(out, ".SH CONSOLE\n");
    for (enum command_group group = 0; group < COMMANDS_GROUP_COUNT; group++)
        add_roff_console(out, group);
    buffer_add_text(out, ".SH FORMATS\n");
    for (const struct format *const *format = formats; *format; format++)
        add_roff_entry(out, (*format)->name, (*format)->help);
    add_roff_topics(out, "ENVIRONMENT", variables, COUNT_OF(variables));
    add_roff_topics(out, "FILES", files, COUNT_OF(files));
    add_roff_topics(out, "EXIT STATUS", statuses, COUNT_OF(statuses));
    buffer_add_text(out, ".SH SEE ALSO\n.BR mysql (1),\n.BR mysqlbinlog (1)\n");
}

static void add_markdown_row(struct buffer *out, struct buffer *term, const char *text)
{
    buffer_add_text(out, "| `");
    reference_add_escaped(out, buffer_text(term), "|", "\\");
    buffer_add_text(out, "` | ");
    reference_add_escaped(out, text, "|*$<", "\\");
    buffer_add_text(out, " |");
    term->size = 0;
}

static void add_markdown_console(struct buffer *out, enum command_group group)
{
    buffer_format(out, "\n### %s\n\n| Command | What it does | Keys |\n|---|---|---|\n",
                  command_group_title(group));
    struct buffer text = {};
    for (const struct command *command = commands; command->name; command++) {
        if (command->group != group)
            continue;
        add_console_synopsis(&text, command);
        add_markdown_row(out, &text, command->help);
        add_console_keys(&text, command);
        buffer_add_char(out, ' ');
        reference_add_escaped(out, buffer_text(&text), "|*<[", "\\");
        buffer_add_text(out, " |\n");
        text.size = 0;
    }
    buffer_release(&text);
}

void reference_add_markdown(struct buffer *out)
{
    struct buffer term = {};
    buffer_add_text(out, "<!-- " MADE_BY " -->\n# Commands and options\n\n"
                         "| Command | What it does |\n|---|---|\n");
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        help_add_usage(&term, command);
        add_markdown_row(out, &term, command->summary);
        buffer_add_char(out, '\n');
    }
    for (enum option_group group = 0; group < GROUP_COUNT; group++) {
        buffer_format(out, "\n## %s\n\n| Option | Meaning | Only for |\n|---|---|---|\n",
                      option_group_title(group));
        for (const struct option *option = option_table; option->name; option++) {
            if (option->group != group)
                continue;
            help_add_synopsis(&term, option);
            add_markdown_row(out, &term, option->help);
            buffer_add_char(out, ' ');
            add_takers(out, option);
            buffer_add_text(out, " |\n");
        }
    }
    buffer_add_text(out, "\n## In the console\n");
    for (enum command_group group = 0; group < COMMANDS_GROUP_COUNT; group++)
        add_markdown_console(out, group);
    buffer_release(&term);
}
