#include "tui/console/task.h"

#include "core/base/memory.h"

struct task {
    struct worker worker;
    struct task_request request;
    char *title;
    bool succeeded;
    struct fault fault;
};

static void run(struct worker *worker)
{
    struct task *task = (struct task *)worker;
    task->succeeded =
        task->request.work(task->request.context, worker->cancel, &worker->listener, &task->fault);
}

static void release(struct worker *worker)
{
    struct task *task = (struct task *)worker;
    task->request.release(task->request.context);
    free(task->title);
    free(task);
}

void task_start(struct console *console, const struct task_request *request)
{
    task_cancel(console);
    struct task *task = console->task = memory_new(1, sizeof *task);
    task->worker = (struct worker){ .run = run, .release = release, .quiet = true };
    task->request = *request;
    task->title = memory_text(request->title);
    worker_start(&task->worker, console->crew);
}

bool task_cancel(struct console *console)
{
    if (!console->task)
        return false;
    worker_dismiss(&console->task->worker);
    console->task = nullptr;
    return true;
}

void task_tend(struct console *console)
{
    struct task *task = console->task;
    if (!task || !task->worker.finished)
        return;
    task_cancel(console); /* it is released later, and `done` may start another */
    console->changed = true;
    if (task->succeeded)
        task->request.done(console, task->request.context);
    else
        console_fail(console, &task->fault);
}

const char *task_progress(struct console *console, struct progress *progress)
{
    if (!console->task)
        return nullptr;
    *progress = worker_progress(&console->task->worker);
    return console->task->title;
}
