/* The SQL that undoes a change, a transaction or a marked range: shown, and saved if asked. */
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/undo/undo.h"
#include "tui/console/commands.h"
#include "tui/console/inquiry.h"
#include "tui/console/task.h"

enum { SHOWN_BYTES = 128 * 1024, CONTINUATION_INDENT = 5 };

/* What is to be undone. */
struct scope {
    const char *title;
    struct undo_bound first;
    struct undo_bound last;
    bool has_more; /* it is one change of a larger transaction */
    struct rules *rules;
    char *db; /* NULL, or the table that the view is narrowed to */
    char *name;
};

/* A task fills it in, and it then becomes the view. */
struct script {
    struct view view;
    struct scope scope;
    struct stream_options stream;
    char *path; /* NULL when it is only to be shown */
    int descriptor;
    struct undo_summary summary;
    struct buffer head;
    bool is_cut;
    struct choice lines;
    size_t line_count;
};

static void release_script(struct script *script)
{
    if (script->scope.rules)
        rules_free(script->scope.rules);
    free(script->scope.db);
    free(script->scope.name);
    free(script->path);
    buffer_release(&script->head);
}

static void free_script(void *script)
{
    release_script(script);
    free(script);
}

static bool take_piece(void *context, struct bytes piece, struct fault *fault)
{
    struct script *script = context;
    size_t room = SHOWN_BYTES - script->head.size;
    buffer_add(&script->head, piece.data, piece.size < room ? piece.size : room);
    script->is_cut |= piece.size > room;
    if (script->path && !file_write_all(script->descriptor, piece))
        return file_fault(fault, "write", script->path);
    return cancel_check(script->stream.cancel, fault);
}

static bool write_script(void *context, struct cancel *cancel, const struct listener *listener,
                         struct fault *fault)
{
    struct script *script = context;
    struct scope *scope = &script->scope;
    script->stream.cancel = cancel;
    script->stream.listener = listener;
    struct undo_options options = { script->stream, scope->rules, &scope->first,
                                    &scope->last,   scope->db,    scope->name };
    struct undo *undo = undo_prepare(&options, fault);
    bool opened = undo && (!script->path || file_create(script->path, &script->descriptor, fault));
    bool done = opened && undo_write(undo, take_piece, script, fault);
    if (opened && script->path) {
        close(script->descriptor);
        if (!done)
            unlink(script->path);
    }
    if (done)
        script->summary = *undo_summary(undo);
    undo_free(undo);
    return done;
}

static enum style style_of_word(struct bytes word)
{
    static const struct {
        const char *start;
        enum style style;
    } words[] = { { "INSERT", STYLE_INSERT },
                  { "UPDATE", STYLE_UPDATE },
                  { "DELETE", STYLE_DELETE },
                  { "`", STYLE_TABLE } };
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (bytes_start_with(word, words[i].start))
            return words[i].style;
    return STYLE_PLAIN;
}

static enum style style_of_comment(struct bytes comment)
{
    static const char *const warnings[] = { "-- Cannot", "-- Set apart", "-- Statements",
                                            "-- Later statements" };
    for (size_t i = 0; i < COUNT_OF(warnings); i++)
        if (bytes_start_with(comment, warnings[i]))
            return STYLE_WARNING;
    return STYLE_FAINT;
}

/* Breaks it between words. Returns the screen line after it. */
static int draw_sql_line(struct area area, int row, struct bytes sql)
{
    bool is_comment = bytes_start_with(sql, "--");
    enum style comment_style = style_of_comment(sql);
    bool quoted = false;
    struct pen pen = pen_at(area, row);
    pen_pad(&pen, 1);
    while (sql.size > 0 && row < area.height) {
        const uint8_t *space = memchr(sql.data, ' ', sql.size);
        struct bytes word = bytes_of(sql.data, space ? (size_t)(space - sql.data) : sql.size);
        struct pen ruler = { .row = -1, .end = INT32_MAX };
        pen_bytes(&ruler, STYLE_PLAIN, word);
        if (ruler.column > pen_room(&pen) && pen.column > CONTINUATION_INDENT) {
            pen = pen_at(area, ++row);
            pen_pad(&pen, CONTINUATION_INDENT);
        }
        pen_bytes(&pen,
                  is_comment ? comment_style
                  : quoted   ? STYLE_PLAIN
                             : style_of_word(word),
                  word);
        pen_pad(&pen, pen.column + 1);
        for (size_t i = 0; i < word.size; i++)
            quoted ^= word.data[i] == '\'';
        sql = bytes_after(sql, word.size + (space != nullptr));
    }
    return row + 1;
}

/* It scrolls by lines of SQL, each of which may wrap. */
static void draw(struct console *, struct view *view, struct area area)
{
    struct script *script = (struct script *)view;
    struct pen title = pen_title(area_take_top(&area, 1), script->scope.title, true);
    struct bytes rest = buffer_bytes(&script->head);
    int row = 0;
    size_t shown = 0;
    for (script->line_count = 0; rest.size > 0; script->line_count++) {
        const uint8_t *end = memchr(rest.data, '\n', rest.size);
        size_t size = end ? (size_t)(end - rest.data) : rest.size;
        if (script->line_count >= script->lines.top && row < area.height) {
            row = draw_sql_line(area, row, bytes_of(rest.data, size));
            shown++;
        }
        rest = bytes_after(rest, size + (end != nullptr));
    }
    script->lines.height = shown > 1 ? shown - 1 : 1;
    pen_note(&title, STYLE_GOOD, "not run");
    if (script->path)
        pen_note(&title, STYLE_PLAIN, "saved");
    if (script->is_cut)
        pen_note(&title, STYLE_WARNING, "shortened here");
    if (script->lines.top + shown < script->line_count)
        pen_note(&title, STYLE_FAINT, "more below");
    pen_rule(&title);
}

static void move(struct console *, struct view *view, enum motion motion)
{
    struct script *script = (struct script *)view;
    choice_scroll(&script->lines, motion, script->line_count);
}

static void close_view(struct view *view)
{
    free_script(view);
}

const struct view_type undo_view = {
    .bar = "save copy undo-transaction",
    .is_page = true,
    .draw = draw,
    .move = move,
    .close = close_view,
};

static void show_script(struct console *console, void *context)
{
    struct script *script = memory_new(1, sizeof *script);
    *script = *(struct script *)context;
    *(struct script *)context = (struct script){};
    if (console->view->type == &undo_view)
        console_pop(console);
    console_push(console, &script->view);
    struct buffer text = {};
    if (script->path)
        buffer_format(&text, "Wrote %s: ", script->path);
    undo_describe(&script->summary, &text);
    buffer_add_text(&text, script->scope.has_more ? ". U undoes its whole transaction." : ".");
    bool is_whole =
        !script->summary.set_apart && !script->summary.irreversible && !script->summary.cascades;
    messages_add(&console->messages, is_whole ? MESSAGE_INFO : MESSAGE_WARNING, buffer_text(&text),
                 nullptr);
    buffer_release(&text);
}

/* Copies what the scope points to. */
static void start(struct console *console, const struct scope *scope, const char *file)
{
    struct script *script = memory_new(1, sizeof *script);
    *script = (struct script){ .view.type = &undo_view,
                               .scope = *scope,
                               .stream = inquiry_stream_options(console, &scope->first.position),
                               .path = file[0] ? command_path(file) : nullptr };
    script->scope.rules = rules_copy(scope->rules);
    script->scope.db = memory_text(scope->db);
    script->scope.name = memory_text(scope->name);
    task_start(console, &(struct task_request){ .title = "Looking for later changes",
                                                .work = write_script,
                                                .done = show_script,
                                                .release = free_script,
                                                .context = script });
}

static void start_unfiltered(struct console *console, struct scope scope, const char *file)
{
    scope.rules = inquiry_open_rules(console);
    start(console, &scope, file);
    rules_free(scope.rules);
}

static void start_transaction(struct console *console, const struct position *at, const char *file)
{
    start_unfiltered(console,
                     (struct scope){ .title = "Undo of a transaction",
                                     .first = { *at, 0 },
                                     .last = { *at, UINT64_MAX } },
                     file);
}

/* Just the changes that the list shows between the marks. */
static void start_range(struct console *console, const char *file)
{
    const struct change_id *marks = console->marks;
    const struct change_list *list = console_list(console);
    const struct meter_line *focus = table_view_focus(console);
    if (list->options.keeps) {
        console_warn(console, "A marked range has more than this row. Undo it from the main view.");
        return;
    }
    struct scope scope = { .title = "Undo of the marked range",
                           .first = { marks[0].start, marks[0].row },
                           .last = { marks[1].start, marks[1].row },
                           .rules = list->scrollback.filter->rules,
                           .db = focus ? (char *)focus->db : nullptr,
                           .name = focus ? (char *)focus->name : nullptr };
    start(console, &scope, file);
}

void command_undo(struct console *console, const char *argument)
{
    if (!watch_can_reread(console))
        return;
    struct kept_change kept;
    const struct change *change = nullptr;
    if (console->view->type == &undo_view) {
        start(console, &((struct script *)console->view)->scope, argument);
    } else if (transactions_selected(console)) {
        start_transaction(console, &transactions_selected(console)->start, argument);
    } else if (console->marks[1].start.file[0]) {
        start_range(console, argument);
    } else if (console->view->type == &transaction_view) {
        command_undo_transaction(console, argument);
    } else if ((change = console_selected(console, &kept))) {
        struct undo_bound bound = { change->transaction->start, change->row };
        start_unfiltered(console,
                         (struct scope){ .title = "Undo of one change",
                                         .first = bound,
                                         .last = bound,
                                         .has_more = change->row > 0 || !change->last },
                         argument);
    }
}

void command_undo_transaction(struct console *console, const char *argument)
{
    if (!watch_can_reread(console))
        return;
    struct kept_change kept;
    const struct change *change = nullptr;
    if (console->view->type == &undo_view)
        start_transaction(console, &((struct script *)console->view)->scope.first.position,
                          argument);
    else if (transactions_selected(console))
        start_transaction(console, &transactions_selected(console)->start, argument);
    else if ((change = console_selected(console, &kept)))
        start_transaction(console, &change->transaction->start, argument);
}

struct bytes undo_view_text(const struct console *console)
{
    const struct script *script = (const struct script *)console->view;
    return console->view->type == &undo_view ? buffer_bytes(&script->head) : bytes_of(nullptr, 0);
}
