#include "tui/console/prompt.h"

#include <stdarg.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "tui/console/line_editor.h"
#include "tui/console/prompt_memory.h"
#include "tui/console/secrets.h"

enum { CANDIDATES_KEPT = 64, PREVIEW_LINES = 4 };

struct completion {
    char *word; /* what is typed of it */
    size_t start;
    struct text_list candidates;
    size_t count;  /* also of those that were not kept */
    size_t common; /* bytes that all start with */
};

struct preview {
    struct text_list lines;
    enum style styles[PREVIEW_LINES];
};

struct prompt {
    bool is_open;
    const struct command *command;
    struct line_editor editor;
    struct prompt_memory memory;
    size_t recalled; /* the index in the memory; its count for the new line */
    char *draft;     /* the new line, while an old one is recalled */
    struct completion completion;
    size_t cycled; /* how often Tab has gone on to the next candidate */
    struct preview preview;
    int64_t prepared_us; /* 0 after an edit */
};

struct prompt *prompt_new(const char *state_folder)
{
    struct prompt *prompt = memory_new(1, sizeof *prompt);
    prompt_memory_load(&prompt->memory, state_folder);
    return prompt;
}

static void forget_completion(struct completion *completion)
{
    free(completion->word);
    text_list_release(&completion->candidates);
    *completion = (struct completion){};
}

static void close_prompt(struct prompt *prompt)
{
    line_editor_release(&prompt->editor);
    forget_completion(&prompt->completion);
    text_list_release(&prompt->preview.lines);
    free(prompt->draft);
    *prompt = (struct prompt){ .memory = prompt->memory };
}

void prompt_free(struct prompt *prompt)
{
    close_prompt(prompt);
    prompt_memory_release(&prompt->memory);
    free(prompt);
}

void prompt_open(struct console *console, const struct command *command)
{
    struct prompt *prompt = console->prompt;
    close_prompt(prompt);
    prompt->is_open = true;
    prompt->command = command;
    prompt->recalled = prompt->memory.lines.count;
    console->changed = true;
}

bool prompt_is_open(const struct prompt *prompt)
{
    return prompt->is_open;
}

void completion_offer(struct completion *completion, const char *text)
{
    size_t size = strlen(completion->word);
    const char *dot = strchr(text, '.');
    bool from_start = strncasecmp(text, completion->word, size) == 0;
    if (!from_start && !(dot && strncasecmp(dot + 1, completion->word, size) == 0))
        return;
    if (text_list_has(&completion->candidates, text))
        return;
    if (completion->count++ == 0)
        completion->common = strlen(text);
    if (completion->candidates.count < CANDIDATES_KEPT)
        text_list_add(&completion->candidates, text);
    size_t same = 0;
    while (same < completion->common && text[same] == completion->candidates.items[0][same])
        same++;
    while ((text[same] & 0xc0) == 0x80 && same > 0)
        same--;
    completion->common = from_start || completion->count == 1 ? same : 0;
}

void preview_add(struct preview *preview, enum style style, const char *format, ...)
{
    if (preview->lines.count == PREVIEW_LINES)
        return;
    char text[2 * FAULT_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    preview->styles[preview->lines.count] = style;
    text_list_add(&preview->lines, text);
}

/* The command that the line is for, and where its argument starts; NULL while its name is typed. */
static const struct command *find_command(struct prompt *prompt, const char **argument)
{
    const char *line = buffer_text(&prompt->editor.text);
    *argument = line;
    if (prompt->command)
        return prompt->command;
    const struct command *command = command_of_line(line, argument);
    return *argument > line && (*argument)[-1] == ' ' ? command : nullptr;
}

static void find_candidates(struct console *console)
{
    struct prompt *prompt = console->prompt;
    struct completion *completion = &prompt->completion;
    const char *argument = nullptr;
    const struct command *command = find_command(prompt, &argument);
    const char *line = buffer_text(&prompt->editor.text);
    size_t start = prompt->editor.cursor;
    while (start > 0 && !strchr(" ,(=<>:", line[start - 1]))
        start--;
    forget_completion(completion);
    completion->start = start;
    completion->word = memory_bytes(bytes_of(line + start, prompt->editor.cursor - start));
    if (!prompt->command && start == 0)
        complete_command(console, completion);
    else if (command && command->complete)
        command->complete(console, completion);
}

static void make_preview(struct console *console)
{
    struct prompt *prompt = console->prompt;
    const char *argument = nullptr;
    const struct command *command = find_command(prompt, &argument);
    text_list_release(&prompt->preview.lines);
    if (command && command->preview && *argument)
        command->preview(console, command, argument, &prompt->preview);
    else if (command)
        preview_add(&prompt->preview, STYLE_FAINT, "%s",
                    command->example ? command->example : command->help);
}

void prompt_tend(struct console *console)
{
    struct prompt *prompt = console->prompt;
    if (!prompt->is_open || clock_steady_us() - prompt->prepared_us < SECOND_US / 2)
        return;
    if (prompt->cycled == 0)
        find_candidates(console);
    make_preview(console);
    prompt->prepared_us = clock_steady_us();
    console->changed = true;
}

static const char *offer_of(struct console *console)
{
    const char *argument = nullptr;
    const struct command *command = find_command(console->prompt, &argument);
    return command && command->offer && !*argument ? command->offer(console) : nullptr;
}

static void complete(struct console *console)
{
    struct prompt *prompt = console->prompt;
    struct completion *completion = &prompt->completion;
    const char *offer = offer_of(console);
    if (offer) {
        line_editor_replace(&prompt->editor, prompt->editor.cursor, bytes_of_text(offer));
        return;
    }
    if (prompt->cycled == 0)
        find_candidates(console);
    if (completion->count == 0)
        return;
    const struct text_list *candidates = &completion->candidates;
    struct bytes text = bytes_of(candidates->items[0], completion->common);
    if (completion->count > 1 && completion->common <= strlen(completion->word))
        text = bytes_of_text(candidates->items[prompt->cycled++ % candidates->count]);
    line_editor_replace(&prompt->editor, completion->start, text);
    if (completion->count == 1 && !prompt->command && completion->start == 0)
        line_editor_press(&prompt->editor, ' ');
}

/* What a remembered line puts in this prompt, or NULL if it is for another command. */
static const char *recall_text(const struct prompt *prompt, const char *line)
{
    const char *argument = nullptr;
    if (!prompt->command)
        return line;
    return command_of_line(line, &argument) == prompt->command && *argument ? argument : nullptr;
}

static void recall(struct prompt *prompt, int direction)
{
    const struct text_list *lines = &prompt->memory.lines;
    size_t index = prompt->recalled + (size_t)direction;
    while (index < lines->count && !recall_text(prompt, lines->items[index]))
        index += (size_t)direction;
    if (index > lines->count)
        return;
    if (prompt->recalled == lines->count) {
        free(prompt->draft);
        prompt->draft = memory_text(buffer_text(&prompt->editor.text));
    }
    prompt->recalled = index;
    line_editor_set(&prompt->editor, index == lines->count
                                         ? prompt->draft
                                         : recall_text(prompt, lines->items[index]));
}

/* The line with its secrets treated by `treat`. */
static char *without_secrets(struct prompt *prompt, char *(*treat)(const char *, bool))
{
    const char *argument = nullptr;
    const struct command *command = find_command(prompt, &argument);
    const char *line = buffer_text(&prompt->editor.text);
    if (!command)
        argument = line;
    char *treated = treat(argument, command && command->takes_address);
    char *whole = memory_format("%.*s%s", (int)(argument - line), line, treated);
    free(treated);
    return whole;
}

static void accept_line(struct console *console)
{
    struct prompt *prompt = console->prompt;
    const char *offer = offer_of(console);
    if (offer)
        line_editor_replace(&prompt->editor, prompt->editor.cursor, bytes_of_text(offer));
    const char *name = prompt->command ? prompt->command->name : "";
    const char *space = prompt->command ? " " : "";
    const char *typed = buffer_text(&prompt->editor.text);
    bool is_blank = !typed[strspn(typed, " ")];
    char *line = memory_format("%s%s%s", name, space, typed);
    char *public = without_secrets(prompt, secrets_leave_out);
    char *remembered = memory_format("%s%s%s", name, space, public);
    close_prompt(prompt);
    if (!is_blank) {
        prompt_memory_add(&prompt->memory, remembered);
        command_run_line(console, line);
    }
    explicit_bzero(line, strlen(line));
    free(line);
    free(public);
    free(remembered);
}

void prompt_press(struct console *console, int key)
{
    struct prompt *prompt = console->prompt;
    prompt->prepared_us = 0;
    if (key != PRESS_TAB)
        prompt->cycled = 0;
    if (key == PRESS_ENTER)
        accept_line(console);
    else if (key == PRESS_ESCAPE || key == PRESS_CONTROL('C') || key == PRESS_CONTROL('G'))
        close_prompt(prompt);
    else if (key == PRESS_TAB)
        complete(console);
    else if (key == PRESS_UP || key == PRESS_CONTROL('P'))
        recall(prompt, -1);
    else if (key == PRESS_DOWN || key == PRESS_CONTROL('N'))
        recall(prompt, +1);
    else
        line_editor_press(&prompt->editor, key);
}

static struct pen draw_line(struct console *console, struct pen pen)
{
    struct prompt *prompt = console->prompt;
    if (prompt->command)
        pen_format(&pen, STYLE_ACCENT, " %s: ", prompt->command->prompt);
    else
        pen_text(&pen, STYLE_ACCENT, " :");
    char *text = without_secrets(prompt, secrets_mask);
    char *head = memory_bytes(bytes_of(text, prompt->editor.cursor));
    int before = text_width(head);
    int hidden = before + 2 > pen_room(&pen) ? before + 2 - pen_room(&pen) : 0;
    struct pen cursor = pen;
    cursor.column += before - hidden;
    pen.skip = hidden;
    pen_text(&pen, STYLE_PLAIN, text);
    free(head);
    free(text);

    const char *offer = offer_of(console);
    char *masked = offer ? secrets_mask(offer, true) : nullptr;
    if (masked)
        pen_text(&pen, STYLE_FAINT, masked);
    free(masked);
    return cursor;
}

static void draw_candidates(const struct prompt *prompt, struct pen pen)
{
    const struct text_list *candidates = &prompt->completion.candidates;
    size_t current = prompt->cycled > 0 ? (prompt->cycled - 1) % candidates->count : 0;
    pen_text(&pen, STYLE_FAINT, " Tab:");
    for (size_t i = current > 2 ? current - 2 : 0; i < candidates->count; i++) {
        pen_pad(&pen, pen.column + 2);
        pen_text(&pen, prompt->cycled > 0 && i == current ? STYLE_MATCH : STYLE_TABLE,
                 candidates->items[i]);
    }
}

struct pen prompt_draw(struct console *console, struct area *area)
{
    struct prompt *prompt = console->prompt;
    const struct completion *completion = &prompt->completion;
    struct pen cursor = draw_line(console, pen_at(area_take_bottom(area, 1), 0));
    if (completion->count > 1 ||
        (completion->count == 1 && completion->common > strlen(completion->word)))
        draw_candidates(prompt, pen_at(area_take_bottom(area, 1), 0));

    const struct text_list *lines = &prompt->preview.lines;
    for (size_t i = lines->count; i-- > 0;) {
        struct area ruler = { .width = area->width };
        int height = paint_paragraph(ruler, 0, 1, STYLE_PLAIN, lines->items[i]);
        paint_paragraph(area_take_bottom(area, height < 3 ? height : 3), 0, 1,
                        prompt->preview.styles[i], lines->items[i]);
    }
    return cursor;
}
