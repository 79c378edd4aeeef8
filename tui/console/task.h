/* Long work on a thread of its own, one piece at a time, with its progress above the key bar. Esc
 * cancels it. */
#pragma once

#include "tui/console/console.h"

struct task_request {
    const char *title; /* "Searching the log"; copied */
    /* On the task's thread, where it may touch only `context`. The listener takes progress. */
    bool (*work)(void *context, struct cancel *cancel, const struct listener *listener,
                 struct fault *fault);
    /* On the screen thread, once `work` has succeeded. A failure is shown instead. */
    void (*done)(struct console *console, void *context);
    /* On the screen thread, however it ended. */
    void (*release)(void *context);
    void *context;
};

/* Cancels the one that was running. */
void task_start(struct console *console, const struct task_request *request);
/* False if none was running. */
bool task_cancel(struct console *console);
void task_tend(struct console *console);
/* The title of what runs, or NULL. */
const char *task_progress(struct console *console, struct progress *progress);
