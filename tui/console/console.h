/* The console: a stack of views under one header, above the messages, the prompt and the key bar.
 * All of it belongs to the screen thread, which never waits for the network or a long scan. */
#pragma once

#include "tui/console/messages.h"
#include "tui/console/terminal.h"
#include "tui/console/watch.h"
#include "tui/job/job.h"

struct console;

/* A view's own state starts with this. */
struct view {
    const struct view_type *type;
    struct view *below;
};

/* A view is one file and one constant. Its own keys are rows of command_list.h. All
 * functions but `draw` are optional. */
struct view_type {
    const char *name; /* in the help, before its own keys: "f", the key that opens it */
    const char *bar;  /* the commands on its key bar: "open undo back" */
    bool is_page;     /* `q` closes it, as in less */
    /* For a panel: how many of these lines it takes, leaving the rest to the view below. */
    int (*height)(struct console *console, struct view *view, int lines);
    void (*draw)(struct console *console, struct view *view, struct area area);
    /* Called at least once a second while it is on top. True if the deadline left more to do. */
    bool (*tend)(struct console *console, struct view *view, int64_t deadline_us);
    /* Its list of changes. The console tends it, and it is the default for the next three. */
    struct change_list *(*list)(struct console *console, struct view *view);
    void (*move)(struct console *console, struct view *view, enum motion motion);
    void (*open)(struct console *console, struct view *view); /* Enter */
    const struct change *(*selected)(struct view *view, struct kept_change *kept);
    void (*click)(struct console *console, struct view *view, int row, int column);
    /* Frees it; by default with free. */
    void (*close)(struct view *view);
};

/* Asked in place of the key bar. `y` answers yes; `n` and Esc, no. */
struct question {
    char *text; /* owned; its last line is the question */
    void (*yes)(struct console *console, void *context);
    void (*no)(struct console *console, void *context); /* optional */
    const struct command *instead;  /* optional: its key is a third answer, which runs it */
    void (*release)(void *context); /* optional: called after any answer */
    void *context;
};

enum answer { ANSWER_NONE, ANSWER_YES, ANSWER_NO };

struct console {
    struct job *job;
    struct terminal *terminal;
    struct area screen;
    struct crew *crew;
    struct filter filter;
    struct watch watch;
    struct tables *tables;
    struct forwards *forwards;
    struct known_tables *known_tables;
    struct view *view; /* the top one */
    struct prompt *prompt;
    struct question question;
    struct task *task;
    struct search *search; /* NULL before the first */
    struct messages messages;
    struct change_id marks[2]; /* the ends of a range, in order; either may be unset */
    struct position marks_end; /* of the last marked transaction */
    size_t form;               /* which one a change was last shown in */
    bool changed;              /* the screen needs drawing: keys and wakes set it */
    bool asks_for_server;      /* none was given */
    bool leaving;
    struct fault fatal; /* reported once the terminal is restored */
};

void console_push(struct console *console, struct view *view);
void view_close(struct view *view);
/* Closes the top view, unless it is the last. */
void console_pop(struct console *console);
/* Closes all views but the last. */
void console_go_home(struct console *console);
/* Closes the views above the one of that type and returns it; NULL, closing none, if there is none.
 */
struct view *console_return_to(struct console *console, const struct view_type *type);

/* Closes the panel on top, if there is one. True if it was of that type. */
bool console_toggle_panel(struct console *console, const struct view_type *type);

/* The list of the topmost view that has one. */
struct change_list *console_list(struct console *console);
/* The change that commands act on; NULL, after saying so, when there is none. */
const struct change *console_selected(struct console *console, struct kept_change *kept);
/* For a stream over the job's source. Its `from` and `until` are unset. */
struct feed_options console_feed_options(struct console *console);

[[gnu::format(printf, 2, 3)]] void console_say(struct console *console, const char *format, ...);
[[gnu::format(printf, 2, 3)]] void console_warn(struct console *console, const char *format, ...);
void console_fail(struct console *console, const struct fault *fault);
void console_ask(struct console *console, struct question question);
/* Takes the question away, answered or not. */
void console_answer(struct console *console, enum answer answer);
