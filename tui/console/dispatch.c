/* From a key or a typed line to its command. */
#include "core/base/memory.h"
#include "core/base/nearest.h"
#include "tui/console/prompt.h"

const struct command *command_named(const char *name)
{
    for (const struct command *command = commands; command->name; command++) {
        if (strcasecmp(command->name, name) == 0)
            return command;
    }
    return nullptr;
}

const struct command *command_of_line(const char *line, const char **argument)
{
    line += strspn(line, " :");
    size_t size = strcspn(line, " ");
    *argument = line + size + strspn(line + size, " ");
    const struct command *found = nullptr;
    size_t count = 0;
    for (const struct command *command = commands; size > 0 && command->name; command++) {
        if (strncasecmp(command->name, line, size) != 0)
            continue;
        if (!command->name[size])
            return command;
        found = command;
        count++;
    }
    return count == 1 ? found : nullptr;
}

void complete_command(struct console *, struct completion *completion)
{
    for (const struct command *command = commands; command->name; command++) {
        if (command->motion == MOTION_NONE)
            completion_offer(completion, command->name);
    }
}

void command_move(struct console *console, enum motion motion)
{
    struct view *view = console->view;
    if (view->type->move)
        view->type->move(console, view, motion);
    else if (view->type->list)
        change_list_move(view->type->list(console, view), motion);
}

static void run(struct console *console, const struct command *command, const char *argument)
{
    if (argument[0] && !command->argument)
        console_warn(console, ":%s takes no argument.", command->name);
    else if (!argument[0] && command->prompt)
        prompt_open(console, command);
    else if (command->run)
        command->run(console, argument);
    else
        command_move(console, command->motion);
}

/* The word may be a URL that was typed without its command, so only its letters are repeated. */
static void report_unknown(struct console *console, const char *line)
{
    line += strspn(line, " :");
    char *word = memory_bytes(bytes_of(line, strcspn(line, " :@")));
    struct nearest nearest = { .wanted = word };
    struct buffer longer = {};
    for (const struct command *command = commands; command->name; command++) {
        nearest_offer(&nearest, command->name);
        if (*word && strncasecmp(command->name, word, strlen(word)) == 0)
            buffer_format(&longer, " :%s", command->name);
    }
    if (longer.size > 0)
        console_warn(console, ":%s could be%s", word, buffer_text(&longer));
    else if (nearest.name)
        console_warn(console, "There is no command :%s. Did you mean :%s?", word, nearest.name);
    else
        console_warn(console, "There is no command :%s. ? lists them.", word);
    buffer_release(&longer);
    free(word);
}

void command_run_line(struct console *console, const char *line)
{
    const char *rest = nullptr;
    const struct command *command = command_of_line(line, &rest);
    if (!command) {
        report_unknown(console, line);
        return;
    }
    size_t size = strlen(rest);
    while (size > 0 && rest[size - 1] == ' ')
        size--;
    char *argument = memory_bytes(bytes_of(rest, size));
    run(console, command, argument);
    free(argument);
}

static const struct command *command_of_key(const struct view_type *view, int key)
{
    for (const struct command *command = commands; command->name; command++) {
        for (size_t i = 0; command->view == view && i < COUNT_OF(command->keys); i++) {
            if (command->keys[i] == key)
                return command;
        }
    }
    return view ? command_of_key(nullptr, key) : nullptr;
}

void command_press(struct console *console, int key)
{
    const struct view_type *view = console->view->type;
    const struct command *command =
        command_of_key(view, view->is_page && key == 'q' ? PRESS_ESCAPE : key);
    if (command)
        run(console, command, "");
}

bool command_pick(struct console *console, const char *thing, const char *argument, size_t selected,
                  size_t count, size_t *index)
{
    char *end = nullptr;
    unsigned long number = strtoul(argument, &end, 10);
    *index = argument[0] ? number - 1 : selected;
    if (*index < count && !*end)
        return true;
    if (count == 0)
        console_warn(console, "There are no %ss.", thing);
    else
        console_warn(console, "Give the number of a %s, from 1 to %zu.", thing, count);
    return false;
}

char *command_path(const char *argument)
{
    const char *home = getenv("HOME");
    bool expands = home && strncmp(argument, "~/", 2) == 0;
    return memory_format("%s%s", expands ? home : "", argument + expands);
}
