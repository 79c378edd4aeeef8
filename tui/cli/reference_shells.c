/* Completion for bash and zsh. */
#include "tui/cli/reference.h"

#include "core/format/format.h"
#include "tui/cli/commands.h"
#include "tui/job/options.h"

#define MADE_BY "# Made by `make reference` from the tables in tui/. Do not edit.\n"

static bool takes(const struct option *option, const char *argument)
{
    return option->argument && strcmp(option->argument, argument) == 0;
}

/* The words that can follow the option, between spaces; or none. */
static void add_choices(struct buffer *out, const struct option *option)
{
    if (takes(option, "FORMAT")) {
        for (const struct format *const *format = formats; *format; format++)
            buffer_format(out, "%s%s", format == formats ? "" : " ", (*format)->name);
    } else if (takes(option, "POSITION")) {
        buffer_add_text(out, "now oldest");
    } else if (takes(option, "KINDS")) {
        for (enum change_op op = 0; op < OP_COUNT; op++)
            buffer_format(out, "%s%s", op == 0 ? "" : " ", change_op_name(op));
    } else if (strchr(option->argument, '|')) {
        for (const char *next = option->argument; *next; next++)
            buffer_add(out, *next == '|' ? " " : next, 1);
    }
}

static void add_bash_value(struct buffer *out, const struct option *option)
{
    buffer_format(out, "    --%s", option->name);
    if (option->letter)
        buffer_format(out, " | -%c", option->letter);
    buffer_add_text(out, ") ");
    if (takes(option, "FILE") || takes(option, "DIR")) {
        buffer_add_text(out, "compopt -o default ;;\n");
        return;
    }
    struct buffer choices = {};
    add_choices(&choices, option);
    if (choices.size > 0)
        buffer_format(out, "words='%s' ", buffer_text(&choices));
    buffer_add_text(out, ";;\n");
    buffer_release(&choices);
}

static void add_bash_options(struct buffer *out, const struct cli_command *command)
{
    buffer_format(out, "    %s) options='--help", *command->name ? command->name : "*");
    for (const struct option *option = option_table; option->name; option++)
        if (option->commands & command->bit)
            buffer_format(out, " --%s", option->name);
    buffer_format(out, "%s' ;;\n", *command->name ? "" : " --version");
}

static void add_command_names(struct buffer *out)
{
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (*command->name)
            buffer_format(out, "%s ", command->name);
    buffer_add_text(out, "help");
}

void reference_add_bash(struct buffer *out)
{
    buffer_add_text(out, "# shellcheck shell=bash\n" MADE_BY "_rowtap() {\n"
                         "    local current=$2 previous=$3 options='' words=''\n"
                         "    [[ $previous == = ]] && previous=${COMP_WORDS[COMP_CWORD - 2]}\n"
                         "    case ${COMP_WORDS[1]} in\n");
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (*command->name)
            add_bash_options(out, command);
    if (cli_command_named(""))
        add_bash_options(out, cli_command_named(""));
    buffer_add_text(out, "    esac\n    case $previous in\n");
    for (const struct option *option = option_table; option->name; option++)
        if (option->argument && !option->argument_is_optional)
            add_bash_value(out, option);
    buffer_add_text(out,
                    "    *)\n        compopt -o default\n        ((COMP_CWORD == 1)) && words='");
    add_command_names(out);
    buffer_add_text(out, "'\n        [[ $current == -* ]] && words=$options\n        ;;\n    esac\n"
                         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n"
                         "}\ncomplete -F _rowtap rowtap\n");
}

static void add_zsh_option(struct buffer *out, const struct option *option, bool by_letter)
{
    struct buffer spec = {};
    buffer_add_text(&spec, option->repeats ? "*" : "");
    if (by_letter)
        buffer_format(&spec, "-%c", option->letter);
    else
        buffer_format(&spec, "--%s", option->name);
    if (option->argument)
        buffer_add_text(&spec, option->argument_is_optional ? (by_letter ? "-" : "=-")
                                                            : (by_letter ? "+" : "="));
    buffer_add_char(&spec, '[');
    reference_add_escaped(&spec, option->help, "[]:\\", "\\");
    buffer_add_char(&spec, ']');
    if (option->argument) {
        buffer_add_text(&spec, option->argument_is_optional ? "::" : ":");
        reference_add_escaped(&spec, option->argument, ":", "\\");
        if (takes(option, "FILE") || takes(option, "DIR")) {
            buffer_add_text(&spec, ":_files");
        } else {
            buffer_add_text(&spec, ":(");
            add_choices(&spec, option);
            buffer_add_char(&spec, ')');
        }
    }
    buffer_add_text(out, " \\\n        '");
    reference_add_escaped(out, buffer_text(&spec), "'", "'\\'");
    buffer_add_char(out, '\'');
    buffer_release(&spec);
}

static void add_zsh_command(struct buffer *out, const struct cli_command *command)
{
    if (*command->name)
        buffer_format(out, "%s)\n    shift words && ((CURRENT--))\n", command->name);
    else
        buffer_add_text(out, "*)\n");
    buffer_add_text(out, "    _arguments -S '--help[Show help]' '*:source:_files'");
    for (const struct option *option = option_table; option->name; option++) {
        if (!(option->commands & command->bit))
            continue;
        add_zsh_option(out, option, false);
        if (option->letter)
            add_zsh_option(out, option, true);
    }
    buffer_add_text(out, "\n    ;;\n");
}

void reference_add_zsh(struct buffer *out)
{
    buffer_add_text(out, "#compdef rowtap\n" MADE_BY "((CURRENT == 2)) && compadd -- ");
    add_command_names(out);
    buffer_add_text(out, "\ncase ${words[CURRENT == 2 ? 1 : 2]} in\n");
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (*command->name)
            add_zsh_command(out, command);
    if (cli_command_named(""))
        add_zsh_command(out, cli_command_named(""));
    buffer_add_text(out, "esac\n");
}
