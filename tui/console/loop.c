/* The console's start, its loop and its end. */
#include <unistd.h>

#include "core/base/clock.h"
#include "core/rules/guards.h"
#include "tui/console/forwards.h"
#include "tui/console/frame.h"
#include "tui/console/home.h"
#include "tui/console/known_tables.h"
#include "tui/console/loop.h"
#include "tui/console/prompt.h"
#include "tui/console/search.h"
#include "tui/console/tables.h"
#include "tui/console/task.h"
#include "tui/job/report.h"

static constexpr int64_t FRAME_US = 33 * MILLISECOND_US;
/* How long work may keep a key waiting. */
static constexpr int64_t SLICE_US = 6 * MILLISECOND_US;
/* Wakes are heard no more often than this, so that a busy stream is taken in batches. */
static constexpr int64_t WAKE_GAP_US = 3 * MILLISECOND_US;
static constexpr int64_t TICK_US = 250 * MILLISECOND_US;

enum { WHEEL_LINES = 3, KEYS_IN_A_ROW = 256 };

static void answer(struct console *console, int key)
{
    const struct command *instead = console->question.instead;
    if (key == 'y' || key == 'Y') {
        console_answer(console, ANSWER_YES);
    } else if (key == 'n' || key == 'N' || key == PRESS_ESCAPE || key == PRESS_CONTROL('C')) {
        console_answer(console, ANSWER_NO);
    } else if (instead && key == instead->keys[0]) {
        console_answer(console, ANSWER_NONE);
        command_run_line(console, instead->name);
    }
}

static void press_mouse(struct console *console, struct press press)
{
    struct view *view = console->view;
    for (int i = 0; press.key != PRESS_CLICK && i < WHEEL_LINES; i++)
        command_move(console, press.key == PRESS_WHEEL_UP ? MOTION_UP : MOTION_DOWN);
    if (press.key == PRESS_CLICK && view->type->click)
        view->type->click(console, view, press.row, press.column);
}

static void handle(struct console *console, struct press press)
{
    int key = press.key;
    if (key == PRESS_LEAVE) {
        console->leaving = true;
    } else if (key == PRESS_CONTROL('Z')) {
        terminal_suspend();
    } else if (key == PRESS_CONTROL('L')) {
        terminal_repaint();
    } else if (key == PRESS_REDRAW) {
        return;
    } else if (console->question.text) {
        answer(console, key);
    } else if (prompt_is_open(console->prompt)) {
        if (key == PRESS_ENTER)
            messages_dismiss(&console->messages);
        prompt_press(console, key);
    } else if (key == PRESS_CLICK || key == PRESS_WHEEL_UP || key == PRESS_WHEEL_DOWN) {
        press_mouse(console, press);
    } else {
        messages_dismiss(&console->messages);
        command_press(console, key);
    }
}

static void hear_notice(void *context, enum notice_level level, const char *text)
{
    struct console *console = context;
    messages_add(&console->messages, level == NOTICE_WARNING ? MESSAGE_WARNING : MESSAGE_INFO, text,
                 nullptr);
}

/* True if the slice ended with more to do. */
static bool tend_lists(struct console *console)
{
    int64_t deadline_us = clock_steady_us() + SLICE_US;
    bool more = false;
    struct change_list *list = console_list(console);
    if (list != console->watch.list)
        more |= change_list_tend(list, deadline_us);
    struct view *view = console->view;
    if (view->type->tend)
        more |= view->type->tend(console, view, deadline_us);
    more |= search_tend(console, deadline_us);
    return watch_tend(console, deadline_us) || more;
}

/* Keys that were typed ahead see the effect of a rule that came before them. */
static bool read_keys(struct console *console)
{
    int count = 0;
    for (; count < KEYS_IN_A_ROW && !console->leaving; count++) {
        struct press press = terminal_read(console->terminal);
        if (press.key == PRESS_NONE)
            break;
        if (console->filter.edits != console->watch.list->scrollback.edits)
            tend_lists(console);
        handle(console, press);
    }
    return count > 0;
}

static bool tend(struct console *console)
{
    const struct listener reader = { .notice = hear_notice, .context = console };
    uint64_t taken = console->watch.list->taken;
    console->changed |= crew_tend(console->crew, &reader);
    bool more = tend_lists(console);
    task_tend(console);
    tables_tend(console);
    forwards_tend(console);
    known_tables_tend(console);
    prompt_tend(console);
    console->changed |= more || taken != console->watch.list->taken;
    return more;
}

static void rest(struct console *console, int64_t next_frame_us)
{
    int64_t now_us = clock_steady_us();
    int64_t until_us = console->changed ? next_frame_us : now_us + TICK_US;
    int64_t due_us = console->watch.list->due_us;
    if (due_us > 0 && due_us < until_us)
        until_us = due_us;
    if (!terminal_wait(console->terminal, -1, WAKE_GAP_US))
        terminal_wait(console->terminal, crew_descriptor(console->crew),
                      until_us - now_us - WAKE_GAP_US);
}

static void run(struct console *console)
{
    int64_t next_frame_us = 0;
    while (!console->leaving) {
        bool pressed = read_keys(console);
        enum watch_state state = watch_state(&console->watch);
        bool more = tend(console);
        if (pressed || state != watch_state(&console->watch) ||
            (console->changed && clock_steady_us() >= next_frame_us)) {
            next_frame_us = clock_steady_us() + FRAME_US;
            console->changed = false;
            frame_draw(console);
        }
        if (more || pressed)
            terminal_wait(console->terminal, -1, 0);
        else if (!console->leaving)
            rest(console, next_frame_us);
    }
}

static void start(struct console *console)
{
    struct job *job = console->job;
    console->crew = crew_new();
    console->filter.rules = rules_copy(job->rules);
    console->tables = tables_new(job->source.files.count > 0 || job->until.kind != PLACE_UNSET);
    console->known_tables = known_tables_new();
    console->prompt = prompt_new(job->state_folder);
    console->asks_for_server = !job->source_was_given;
    console->changed = true;
    console_push(console, home_new());
    if (job->hint)
        messages_add(&console->messages, MESSAGE_HINT, job->hint, nullptr);
    watch_start(console);
}

static enum exit_status finish(struct console *console)
{
    terminal_close(console->terminal);
    console_answer(console, ANSWER_NONE);
    task_cancel(console);
    console_go_home(console);
    view_close(console->view);
    known_tables_free(console->known_tables);
    watch_release(&console->watch);
    search_free(console->search);
    prompt_free(console->prompt);
    tables_free(console->tables);
    messages_release(&console->messages);
    forwards_free(console->forwards);

    enum exit_status status =
        console->fatal.kind != FAULT_NONE ? report_fault(&console->fatal) : EXIT_DONE;
    if (!crew_free(console->crew))
        _exit((int)status); /* a stuck thread still borrows the job */
    filter_release(&console->filter);
    return status;
}

/* With no source given, a server that is not there is a reason to ask for one later. */
static bool check_guards(struct job *job, struct fault *fault)
{
    struct stream_options options = job_stream_options(job, nullptr, report_listener());
    bool guarded = rules_have(job->rules, RULE_DROP) || rules_have(job->rules, RULE_MASK);
    if (guarded && !job->source_was_given) {
        struct server *server = server_connect(&job->source, nullptr, &(struct fault){});
        guarded = server != nullptr;
        server_close(server);
    }
    return !guarded || guards_check(job->rules, &options, fault);
}

static enum exit_status open_console(struct job *job, const struct config *config)
{
    struct console console = { .job = job };
    if (!check_guards(job, &console.fatal))
        return report_fault(&console.fatal);
    console.forwards = forwards_new(job->metrics ? job->metrics : config->metrics, &console.fatal);
    if (!console.forwards)
        return report_fault(&console.fatal);
    console.terminal = terminal_open(text_list_has(&job->source.files, "-"), &console.fatal);
    if (!console.terminal) {
        forwards_free(console.forwards);
        return report_fault(&console.fatal);
    }
    start(&console);
    forwards_start_configured(&console, config);
    run(&console);
    return finish(&console);
}

enum exit_status console_main(struct job *job)
{
    struct config config = {};
    struct fault fault = {};
    if (job->config && !config_read(job, &config, &fault))
        return report_fault(&fault);
    if (job->config && !job->source_was_given)
        job_borrow_source(job, config_first_job(&config));
    enum exit_status status = open_console(job, &config);
    config_release(&config);
    return status;
}
