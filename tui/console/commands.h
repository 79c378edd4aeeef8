/* Everything that the user can do. One row of the table gives an action its keys, its `:` name, its
 * prompt and completion, and its lines in the help and the key bar. */
#pragma once

#include "tui/console/console.h"

struct completion;
struct preview;

enum command_group {
    COMMANDS_STREAM,
    COMMANDS_MOVE,
    COMMANDS_TABLES,
    COMMANDS_INVESTIGATE,
    COMMANDS_FILTER,
    COMMANDS_FORWARD,
    COMMANDS_GENERAL,
    COMMANDS_GROUP_COUNT,
};

struct command {
    const char *name;
    int keys[3];
    const struct view_type *view; /* its keys work only there, where they come first */
    const char *label;            /* for a key bar */
    const char *help;
    const char *brief; /* for the few on the first page of the help */
    enum command_group group;

    /* Either: the argument is "" when there is none, and has no spaces around it. */
    void (*run)(struct console *console, const char *argument);
    enum motion motion;

    const char *argument; /* "POSITION"; NULL if it takes none */
    const char *prompt;   /* asks for a missing argument; NULL if it is optional */
    const char *example;  /* shown while the prompt is empty */
    bool takes_address;   /* which may hold a password */
    int kind;             /* for a function that serves several rows */
    void (*complete)(struct console *console, struct completion *completion);
    void (*preview)(struct console *console, const struct command *command, const char *argument,
                    struct preview *preview);
    const char *(*offer)(struct console *console); /* what Enter alone means; may give NULL */
};

/* Ends with a row that has no name. */
extern const struct command commands[];

/* NULL when there is none. */
const struct command *command_named(const char *name);
/* By the line's first word, or the only name that starts with it. Sets `*argument` regardless. */
const struct command *command_of_line(const char *line, const char **argument);
void command_run_line(struct console *console, const char *line);
void command_press(struct console *console, int key);
void command_move(struct console *console, enum motion motion);
/* Reads the number of one of `count` things, counting from 1; with no argument, takes the index
 * `selected`. False, after saying why, when there is no such thing. */
bool command_pick(struct console *console, const char *thing, const char *argument, size_t selected,
                  size_t count, size_t *index);
/* A file name as typed, with ~/ expanded. Free it. */
char *command_path(const char *argument);

/* For `complete`: offer every candidate, and the prompt picks those that fit. */
void completion_offer(struct completion *completion, const char *text);
/* For `preview`: a line above the prompt. */
[[gnu::format(printf, 3, 4)]] void preview_add(struct preview *preview, enum style style,
                                               const char *format, ...);

typedef void command_function(struct console *console, const char *argument);
typedef void complete_function(struct console *console, struct completion *completion);
typedef void preview_function(struct console *console, const struct command *command,
                              const char *argument, struct preview *preview);

#define COMMAND(function, ...) command_function function;
#define MOVEMENT(...)
#include "tui/console/command_list.h"
#undef COMMAND
#undef MOVEMENT

/* dispatch.c */
complete_function complete_command;

/* actions.c */
complete_function complete_position, complete_pace;
preview_function preview_position;

/* tables.c */
complete_function complete_sort;

/* filters.c */
extern const struct view_type filters_view;

/* rule_preview.c */
complete_function complete_table, complete_column, complete_table_column, complete_op;
preview_function preview_rule;

/* forwards_view.c */
extern const struct view_type forwards_view;
const char *offer_destination(struct console *console);
const char *offer_database(struct console *console);

/* export.c */
complete_function complete_copy, complete_format, complete_export;

/* inquiry.c, and the views that inquiry.h names */
complete_function complete_ranking;

/* help.c */
const char *command_group_title(enum command_group group);
