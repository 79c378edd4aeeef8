#include "tui/cli/command_line.h"

#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/nearest.h"
#include "core/base/url.h"
#include "tui/job/options.h"
#include "tui/run/config.h"

#define SEE_HELP "see rowtap --help"

static void wipe_secret(const struct option *option, char *value)
{
    char *equals = strchr(value, '=');
    if (option->secret == SECRET_IN_URL)
        url_wipe(value);
    else if (option->secret == SECRET_WHOLE)
        memset(value, 'x', strlen(value));
    else if (option->secret == SECRET_IN_PAIR && equals &&
             url_name_is_secret(bytes_of(value, (size_t)(equals - value))))
        memset(equals + 1, 'x', strlen(equals + 1));
}

static bool add_and_wipe(struct command_line *line, const struct option *option, char *value,
                         struct fault *fault)
{
    bool added = arguments_add(&line->arguments, option, value, nullptr, fault);
    if (value)
        wipe_secret(option, value);
    return added;
}

static bool is_option(const char *word)
{
    return word[0] == '-' && word[1] != '\0';
}

static bool could_be_source(const char *word)
{
    return url_has_scheme(word) || strcmp(word, "-") == 0 || access(word, F_OK) == 0;
}

static bool refuse_unknown_option(const struct command_line *line, const char *dashes,
                                  const char *name, struct fault *fault)
{
    fault_set(fault, FAULT_USAGE, SEE_HELP, "unknown option %s%s", dashes, name);
    const char *nearest = option_nearest(name, line->command->bit);
    return nearest && fault_hint(fault, "did you mean --%s?", nearest);
}

static bool refuse_misplaced_option(const struct command_line *line, const struct option *option,
                                    struct fault *fault)
{
    struct buffer takers = {};
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (option->commands & command->bit)
            buffer_format(&takers, "%s%s", takers.size ? ", " : "it is an option of: ",
                          *command->name ? command->name : "the console");
    fault_set(fault, FAULT_USAGE, buffer_text(&takers), "%s does not take --%s",
              *line->command->name ? line->command->name : "the console", option->name);
    buffer_release(&takers);
    return false;
}

/* Sets `*attached` to a value that is part of the same word, or NULL. */
static const struct option *find_option(const struct command_line *line, char *word,
                                        char **attached, struct fault *fault)
{
    if (word[1] != '-') {
        const struct option *option = option_lettered(word[1]);
        *attached = word[2] ? word + 2 : nullptr;
        if (!option)
            refuse_unknown_option(line, "-", (char[]){ word[1], '\0' }, fault);
        return option;
    }
    size_t size = strcspn(word + 2, "= ");
    *attached = word[2 + size] ? word + 3 + size : nullptr;
    char *name = memory_bytes(bytes_of(word + 2, size));
    const struct option *option = option_named(name);
    if (!option)
        refuse_unknown_option(line, "--", name, fault);
    free(name);
    return option;
}

/* Moves `*words` to the last word that the option used. */
static bool read_option(struct command_line *line, char ***words, struct fault *fault)
{
    char *value;
    const struct option *option = find_option(line, **words, &value, fault);
    if (!option)
        return false;
    if (!(option->commands & line->command->bit))
        return refuse_misplaced_option(line, option, fault);
    char *next = (*words)[1];
    if (!value && next && option->argument_is_optional) {
        if (!is_option(next) && !could_be_source(next) && strcmp(next, line->command->name) != 0)
            return fault_set(fault, FAULT_USAGE,
                             "write -pPASSWORD with no space, or -p alone to be asked",
                             "the word after -p is not a URL or a file");
    } else if (!value && next && option->argument) {
        if (option->secret == SECRET_WHOLE || strncmp(next, "--", 2) != 0)
            value = *++*words;
    }
    return add_and_wipe(line, option, value, fault);
}

static bool read_request(struct command_line *line, char **words)
{
    const char *word = *words;
    if (strcmp(word, "--help") == 0 || strcmp(word, "-?") == 0 ||
        (strcmp(word, "-h") == 0 && !words[1])) {
        line->request = REQUEST_HELP;
    } else if (strcmp(word, "--version") == 0 || strcmp(word, "-V") == 0) {
        line->request = REQUEST_VERSION;
    } else if (strcmp(word, "--reference") == 0) {
        line->request = REQUEST_REFERENCE;
        line->reference = words[1] ? words[1] : "";
    }
    return line->request != REQUEST_RUN;
}

static bool refuse_unknown_command(const char *word, struct fault *fault)
{
    struct nearest nearest = { .wanted = word };
    for (const struct cli_command *command = cli_commands; command->name; command++)
        if (*command->name)
            nearest_offer(&nearest, command->name);
    fault_set(fault, FAULT_USAGE, SEE_HELP, "'%s' is not a command, a mysql:// URL or a file",
              word);
    return nearest.name && fault_hint(fault, "did you mean rowtap %s?", nearest.name);
}

/* Users of the mysql client put options such as --defaults-file first. */
static char **skip_options(char **words)
{
    for (; *words && is_option(*words); words++) {
        const char *word = *words;
        const struct option *option = word[1] == '-' ? option_named(word + 2)
                                      : word[2]      ? nullptr
                                                     : option_lettered(word[1]);
        if (option && option->argument && !option->argument_is_optional && words[1])
            words++;
    }
    return words;
}

/* Sets `*name` to the word that names the command, or NULL for the console. */
static bool read_command(struct command_line *line, char **words, char **name, struct fault *fault)
{
    if (*words && strcmp(*words, "help") == 0) {
        line->request = REQUEST_HELP;
        words++;
    }
    *name = *skip_options(words);
    line->command = *name ? cli_command_named(*name) : nullptr;
    if (line->command)
        return true;
    *name = nullptr;
    line->command = cli_command_named("");
    return !*words || is_option(*words) || could_be_source(*words) || strpbrk(*words, "./@:") ||
           refuse_unknown_command(*words, fault);
}

static bool read_plain_word(struct command_line *line, char *word, struct fault *fault)
{
    const char *name = line->command->positional ? line->command->positional : "source";
    if ((option_named("config")->commands & line->command->bit) && config_recognise(word))
        name = "config";
    return add_and_wipe(line, option_named(name), word, fault);
}

bool command_line_read(char **words, struct command_line *line, struct fault *fault)
{
    *line = (struct command_line){};
    char *command_name;
    if (!read_command(line, words, &command_name, fault))
        return false;
    for (char **next = words; *next && strcmp(*next, "--") != 0; next++)
        if (read_request(line, next))
            return true;
    if (!line->command)
        line->request = REQUEST_HELP;
    if (line->request != REQUEST_RUN)
        return true;

    bool options_ended = false;
    for (; *words; words++) {
        if (*words == command_name)
            continue;
        if (!options_ended && strcmp(*words, "--") == 0)
            options_ended = true;
        else if (!options_ended && is_option(*words) ? !read_option(line, &words, fault)
                                                     : !read_plain_word(line, *words, fault))
            return false;
    }
    return true;
}
