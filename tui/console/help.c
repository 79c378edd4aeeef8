/* The help view and the key bar, both made from the table of commands. */
#include "tui/console/help.h"

#include "core/base/memory.h"
#include "tui/console/commands.h"
#include "tui/console/forwards.h"

enum { KEYS_WIDTH = 11, NAME_WIDTH = 22, BAR_GAP = 2 };
enum { BRIEF_WIDTH = 40, BRIEF_KEY_WIDTH = 6, BRIEF_NAME_WIDTH = 15 };

struct help {
    struct view view;
    struct choice lines;
    size_t line_count;
};

const char *command_group_title(enum command_group group)
{
    static const char *const group_names[COMMANDS_GROUP_COUNT] = {
        [COMMANDS_STREAM] = "Stream",   [COMMANDS_MOVE] = "Moving",
        [COMMANDS_TABLES] = "Tables",   [COMMANDS_INVESTIGATE] = "Changes",
        [COMMANDS_FILTER] = "Filters",  [COMMANDS_FORWARD] = "Forwards",
        [COMMANDS_GENERAL] = "Console",
    };
    return group_names[group];
}

static void draw_keys(struct pen *pen, const struct command *command, size_t limit)
{
    char name[8];
    if (command->view && command->view->name && command->keys[0])
        pen_format(pen, STYLE_FAINT, "%s ", command->view->name);
    for (size_t i = 0; i < limit && command->keys[i]; i++) {
        if (text_width(press_name(command->keys[i], name)) < pen_room(pen))
            pen_format(pen, STYLE_ACCENT, "%s ", press_name(command->keys[i], name));
    }
}

static int draw_command(struct area area, int line, const struct command *command)
{
    bool optional = command->argument && !command->prompt;
    int indent = 2 + KEYS_WIDTH + NAME_WIDTH;
    int end = paint_paragraph(area, line, indent, STYLE_PLAIN, command->help);
    struct pen pen = pen_at(area, line);
    pen_pad(&pen, 2);
    struct pen keys = pen_part(&pen, KEYS_WIDTH);
    draw_keys(&keys, command, command->view ? 1 : COUNT_OF(command->keys));
    pen_format(&pen, STYLE_STRONG, ":%s", command->name);
    if (command->argument)
        pen_format(&pen, STYLE_FAINT, optional ? " [%s]" : " %s", command->argument);
    return end;
}

static void draw_brief(struct pen pen, const struct command *command)
{
    char name[8];
    pen_right(&pen, STYLE_ACCENT,
              command->view || !command->keys[0] ? "" : press_name(command->keys[0], name),
              BRIEF_KEY_WIDTH);
    struct pen typed = pen_part(&pen, BRIEF_NAME_WIDTH);
    pen_format(&typed, STYLE_STRONG, " :%s", command->name);
    pen_text(&pen, STYLE_PLAIN, command->brief);
}

static struct pen brief_pen(struct area area, int top, int index, int lines)
{
    struct pen pen = pen_at(area, top + index % lines);
    pen.column = index / lines * BRIEF_WIDTH;
    pen.end = pen.column + BRIEF_WIDTH < pen.end ? pen.column + BRIEF_WIDTH : pen.end;
    return pen;
}

/* The common commands in columns, so that one small screen holds them. Returns the next line. */
static int draw_overview(struct area area, int top)
{
    int count = 0;
    for (const struct command *command = commands; command->name; command++)
        count += command->brief != nullptr;
    int columns = area.width >= BRIEF_WIDTH ? area.width / BRIEF_WIDTH : 1;
    int lines = (count + columns - 1) / columns;
    int index = 0;
    for (const struct command *command = commands; command->name; command++) {
        if (command->brief)
            draw_brief(brief_pen(area, top, index++, lines), command);
    }
    return top + lines;
}

static void draw(struct console *, struct view *view, struct area area)
{
    struct help *help = (struct help *)view;
    struct pen title = pen_title(area_take_top(&area, 1), "Help", true);
    int line = draw_overview(area, -(int)help->lines.top);
    line = paint_paragraph(
        area, line, 0, STYLE_FAINT,
        "\n  Arrows, j k g G, PgUp and PgDn move. + ~ - ! are insert, update, delete, DDL.\n\n");
    for (enum command_group group = 0; group < COMMANDS_GROUP_COUNT; group++) {
        line = paint_paragraph(area, line, 1, STYLE_HEADING, command_group_title(group));
        for (const struct command *command = commands; command->name; command++) {
            if (command->group == group)
                line = draw_command(area, line, command);
        }
        line++;
    }
    help->lines.height = area.height > 0 ? (size_t)area.height : 1;
    help->line_count = help->lines.top + (size_t)(line - 1);
    if (line - 1 > area.height)
        pen_note(&title, STYLE_FAINT, "Space pages down to every command");
    pen_rule(&title);
}

static void move(struct console *, struct view *view, enum motion motion)
{
    struct help *help = (struct help *)view;
    choice_scroll(&help->lines, motion, help->line_count);
}

static const struct view_type help_view = {
    .bar = "command",
    .is_page = true,
    .draw = draw,
    .move = move,
};

void command_help(struct console *console, const char *)
{
    if (console->view->type == &help_view) {
        console_pop(console);
        return;
    }
    struct help *help = memory_new(1, sizeof *help);
    help->view.type = &help_view;
    console_push(console, &help->view);
}

static void draw_bar_item(struct pen *pen, const struct console *console,
                          const struct command *command)
{
    char name[8];
    bool resumes = command->run == command_pause ? console->watch.list->paused
                                                 : command->run == command_forward_pause &&
                                                       forwards_selected_is_paused(console);
    pen_text(pen, STYLE_ACCENT, press_name(command->keys[0], name));
    pen_format(pen, STYLE_PLAIN, " %s", resumes ? "Resume" : command->label);
    pen_pad(pen, pen->column + BAR_GAP);
}

/* Draws the named commands for as long as they fit. */
static void draw_bar_items(struct pen *pen, const struct console *console, const char *names)
{
    while (*names) {
        size_t size = strcspn(names, " ");
        char *name = memory_bytes(bytes_of(names, size));
        const struct command *command = command_named(name);
        free(name);
        names += size + strspn(names + size, " ");
        if (!command)
            continue;
        struct pen ruler = { .row = -1, .end = INT32_MAX };
        draw_bar_item(&ruler, console, command);
        if (ruler.column - BAR_GAP > pen_room(pen))
            return;
        draw_bar_item(pen, console, command);
    }
}

void help_draw_bar(const struct console *console, struct pen pen)
{
    const char *always = console->view->below ? "back help" : "help quit";
    struct pen ruler = { .row = -1, .end = INT32_MAX };
    draw_bar_items(&ruler, console, always);
    pen_pad(&pen, 1);
    struct pen own = pen_part(&pen, pen_room(&pen) - ruler.column + 1 - BAR_GAP);
    draw_bar_items(&own, console, console->view->type->bar);
    pen_pad(&pen, pen.column + BAR_GAP);
    draw_bar_items(&pen, console, always);
}
