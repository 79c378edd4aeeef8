#include "tui/console/console.h"

#include <stdarg.h>

#include "core/base/memory.h"
#include "tui/console/remedy.h"

void console_push(struct console *console, struct view *view)
{
    view->below = console->view;
    console->view = view;
}

void view_close(struct view *view)
{
    if (view->type->close)
        view->type->close(view);
    else
        free(view);
}

void console_pop(struct console *console)
{
    struct view *view = console->view;
    if (!view->below)
        return;
    console->view = view->below;
    view_close(view);
}

void console_go_home(struct console *console)
{
    while (console->view->below)
        console_pop(console);
}

struct view *console_return_to(struct console *console, const struct view_type *type)
{
    struct view *view = console->view;
    while (view && view->type != type)
        view = view->below;
    while (view && console->view != view)
        console_pop(console);
    return view;
}

bool console_toggle_panel(struct console *console, const struct view_type *type)
{
    const struct view_type *top = console->view->type;
    if (top->height)
        console_pop(console);
    return top == type;
}

struct change_list *console_list(struct console *console)
{
    for (struct view *view = console->view; view; view = view->below) {
        if (view->type->list)
            return view->type->list(console, view);
    }
    return console->watch.list;
}

const struct change *console_selected(struct console *console, struct kept_change *kept)
{
    struct view *view = console->view;
    while (view->below && !view->type->selected && !view->type->list)
        view = view->below;
    const struct change *change = view->type->selected
                                      ? view->type->selected(view, kept)
                                      : change_list_selected(console_list(console), kept);
    if (!change)
        console_warn(console, "No change is selected.");
    return change;
}

struct feed_options console_feed_options(struct console *console)
{
    const struct job *job = console->job;
    /* A name that is only likely could put the mask on the wrong column. */
    const struct rules *rules = console->filter.rules;
    bool guarded = rules_have(rules, RULE_DROP) || rules_have(rules, RULE_MASK);
    return (struct feed_options){
        .stream = { .source = &job->source,
                    .history_dir = job->history_dir,
                    .never_wait_for_names = !guarded,
                    .full_definitions = true },
        .scrollback_bytes = job->scrollback_bytes,
    };
}

[[gnu::format(printf, 3, 0)]] static void tell(struct console *console, enum message_level level,
                                               const char *format, va_list arguments)
{
    char text[2 * FAULT_TEXT_SIZE];
    vsnprintf(text, sizeof text, format, arguments);
    messages_add(&console->messages, level, text, nullptr);
    console->changed = true;
}

void console_say(struct console *console, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(console, MESSAGE_INFO, format, arguments);
    va_end(arguments);
}

void console_warn(struct console *console, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    tell(console, MESSAGE_WARNING, format, arguments);
    va_end(arguments);
}

void console_fail(struct console *console, const struct fault *fault)
{
    char *remedy = remedy_for_console(fault->hint);
    if (fault->kind != FAULT_CANCELLED)
        messages_add(&console->messages, MESSAGE_ERROR, fault->message, remedy);
    free(remedy);
    console->changed = true;
}

void console_ask(struct console *console, struct question question)
{
    console_answer(console, ANSWER_NONE);
    console->question = question;
}

void console_answer(struct console *console, enum answer answer)
{
    struct question question = console->question;
    console->question = (struct question){};
    console->changed = true;
    if (answer == ANSWER_YES)
        question.yes(console, question.context);
    else if (answer == ANSWER_NO && question.no)
        question.no(console, question.context);
    if (question.release)
        question.release(question.context);
    free(question.text);
}
