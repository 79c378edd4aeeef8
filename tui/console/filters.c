/* The panel of rules, and the commands that edit them. */
#include "core/base/memory.h"
#include "core/format/amount.h"
#include "core/rules/pattern.h"
#include "tui/console/known_tables.h"
#include "tui/console/prompt.h"
#include "tui/console/tables.h"

enum { KIND_WIDTH = 9, TABLES_WIDTH = 9, HITS_WIDTH = 18 };

struct filters_panel {
    struct view view;
    struct choice choice;
};

static int height(struct console *console, struct view *, int lines)
{
    size_t count = rules_count(console->filter.rules);
    int wanted = 2 + (count > 2 ? (int)count : 2);
    return wanted < lines / 2 ? wanted : lines / 2;
}

static void draw_rule(struct console *console, struct pen *pen, size_t index)
{
    const struct rule *rule = rules_get(console->filter.rules, index);
    char count[AMOUNT_TEXT_SIZE];
    pen->dimmed = !rule->enabled;
    pen_format(pen, STYLE_FAINT, "%3zu ", index + 1);
    pen_text(pen, STYLE_GOOD, rule->enabled ? "[x] " : "[ ] ");
    pen_left(pen, rule->kind == RULE_EXCLUDE ? STYLE_OLD : STYLE_TABLE, rule_kind_name(rule->kind),
             KIND_WIDTH);
    pen_left(pen, STYLE_PLAIN, rule->text, pen_room(pen) - TABLES_WIDTH - HITS_WIDTH - 1);

    long tables = known_tables_matching(console, index);
    pen_right(pen, tables == 0 ? STYLE_WARNING : STYLE_PLAIN,
              tables < 0 ? "" : amount_count((uint64_t)tables, count), TABLES_WIDTH);
    bool judges = rule->enabled && rule->kind <= RULE_WHERE;
    amount_count(scrollback_hits(&console->watch.list->scrollback, index), count);
    const char *effect = !judges ? "" : rule->kind == RULE_INCLUDE ? " passed" : " hidden";
    pen_right(pen, STYLE_PLAIN,
              judges          ? count
              : rule->enabled ? ""
                              : "off",
              HITS_WIDTH - (int)strlen(effect));
    pen_text(pen, STYLE_FAINT, effect);
    pen_pad(pen, pen->end);
}

static void draw(struct console *console, struct view *view, struct area area)
{
    struct choice *choice = &((struct filters_panel *)view)->choice;
    size_t count = rules_count(console->filter.rules);
    struct pen pen = pen_title(area_take_top(&area, 1), "Filters", true);
    pen_rule(&pen);
    if (count == 0) {
        paint_empty(area, "There are no rules, so every change is shown.",
                    "i includes tables, x excludes them, e tests values");
        return;
    }
    pen = pen_at(area_take_top(&area, 1), 0);
    pen_left(&pen, STYLE_HEADING, "  # ON  RULE", pen_room(&pen) - TABLES_WIDTH - HITS_WIDTH - 1);
    pen_right(&pen, STYLE_HEADING, "TABLES", TABLES_WIDTH);
    pen_right(&pen, STYLE_HEADING, "HITS", HITS_WIDTH);
    choice_fit(choice, count, area.height);
    for (size_t i = choice->top; i < count && i < choice->top + choice->height; i++) {
        pen = pen_at(area, (int)(i - choice->top));
        pen.selected = i == choice->selected;
        draw_rule(console, &pen, i);
    }
}

static void move(struct console *console, struct view *view, enum motion motion)
{
    choice_move(&((struct filters_panel *)view)->choice, motion,
                rules_count(console->filter.rules));
}

static void toggle_selected(struct console *console, struct view *)
{
    command_toggle(console, "");
}

const struct view_type filters_view = {
    .name = "f",
    .bar = "toggle delete include exclude where op hidden export",
    .height = height,
    .draw = draw,
    .move = move,
    .open = toggle_selected,
};

void command_filters(struct console *console, const char *)
{
    if (console_toggle_panel(console, &filters_view))
        return;
    struct filters_panel *panel = memory_new(1, sizeof *panel);
    panel->view.type = &filters_view;
    console_push(console, &panel->view);
}

static struct choice *panel_choice(struct console *console)
{
    bool is_open = console->view->type == &filters_view;
    return is_open ? &((struct filters_panel *)console->view)->choice : nullptr;
}

static void add_rule(struct console *console, enum rule_kind kind, const char *text)
{
    struct rules *rules = console->filter.rules;
    struct fault fault = {};
    size_t first = rules_count(rules);
    bool widens = kind == RULE_INCLUDE || (kind == RULE_OP && rules_have(rules, RULE_OP));
    if ((kind == RULE_MASK && !job_load_mask_key(console->job, rules, &fault)) ||
        !rules_add(rules, kind, text, &fault)) {
        console_fail(console, &fault);
        return;
    }
    if (panel_choice(console))
        panel_choice(console)->selected = first;
    watch_filter_edited(console, widens ? FILTER_WIDENED : FILTER_NARROWED);
    known_tables_check_rules(console, first);
}

void command_include(struct console *console, const char *argument)
{
    add_rule(console, RULE_INCLUDE, argument);
}

void command_exclude(struct console *console, const char *argument)
{
    add_rule(console, RULE_EXCLUDE, argument);
}

void command_where(struct console *console, const char *argument)
{
    add_rule(console, RULE_WHERE, argument);
}

void command_op(struct console *console, const char *argument)
{
    add_rule(console, RULE_OP, argument);
}

void command_drop(struct console *console, const char *argument)
{
    add_rule(console, RULE_DROP, argument);
}

void command_mask(struct console *console, const char *argument)
{
    add_rule(console, RULE_MASK, argument);
}

void command_route(struct console *console, const char *argument)
{
    add_rule(console, RULE_ROUTE, argument);
}

static bool find_rule(struct console *console, const char *argument, size_t *index)
{
    const struct choice *choice = panel_choice(console);
    return command_pick(console, "rule", argument, choice ? choice->selected : SIZE_MAX,
                        rules_count(console->filter.rules), index);
}

void command_toggle(struct console *console, const char *argument)
{
    size_t index = 0;
    if (!find_rule(console, argument, &index))
        return;
    bool enabled = !rules_get(console->filter.rules, index)->enabled;
    rules_enable(console->filter.rules, index, enabled);
    watch_filter_edited(console, FILTER_WIDENED);
    if (!panel_choice(console))
        console_say(console, "Rule %zu is %s.", index + 1, enabled ? "on" : "off");
}

void command_delete(struct console *console, const char *argument)
{
    size_t index = 0;
    if (!find_rule(console, argument, &index))
        return;
    rules_remove(console->filter.rules, index);
    watch_filter_edited(console, FILTER_WIDENED);
}

void command_hidden(struct console *console, const char *)
{
    struct filter *filter = &console->filter;
    filter->shows_hidden = !filter->shows_hidden;
    watch_filter_edited(console, filter->shows_hidden ? FILTER_WIDENED : FILTER_NARROWED);
}

/* In the pane of tables, its selected line; otherwise the selected change's table. */
static bool find_selected_table(struct console *console, const char **db, const char **name)
{
    const struct meter_line *line = tables_selected(console->tables);
    struct kept_change kept;
    if (console->tables->focused && line) {
        *db = line->db;
        *name = line->name;
        return true;
    }
    const struct change *change = console_selected(console, &kept);
    if (change) {
        *db = change->db;
        *name = change->name;
    }
    return change != nullptr;
}

static void add_rule_for_selection(struct console *console, enum rule_kind kind)
{
    const char *db = nullptr;
    const char *name = nullptr;
    if (!find_selected_table(console, &db, &name))
        return;
    char *pattern = pattern_spell(db, name, nullptr);
    console_say(console, "Rule %zu: %s %s", rules_count(console->filter.rules) + 1,
                rule_kind_name(kind), pattern);
    add_rule(console, kind, pattern);
    free(pattern);
}

void command_only(struct console *console, const char *)
{
    add_rule_for_selection(console, RULE_INCLUDE);
}

void command_hide(struct console *console, const char *)
{
    add_rule_for_selection(console, RULE_EXCLUDE);
}

static void explain(struct console *console, const char *subject, struct verdict verdict)
{
    char *reason = filter_explain(&console->filter, verdict);
    console_say(console, "%s is %s", subject, reason);
    free(reason);
}

static void explain_table(struct console *console, const char *db, const char *name)
{
    char *subject = memory_format("%s.%s", db, name);
    explain(console, subject, rules_judge_table(console->filter.rules, db, name));
    free(subject);
}

void command_why(struct console *console, const char *argument)
{
    const struct meter_line *line = tables_selected(console->tables);
    const char *dot = strchr(argument, '.');
    struct kept_change kept;
    const struct change *change = nullptr;
    if (dot) {
        char *db = memory_bytes(bytes_of(argument, (size_t)(dot - argument)));
        explain_table(console, db, dot + 1);
        free(db);
    } else if (argument[0]) {
        console_warn(console, "Name the table as db.table.");
    } else if (console->tables->focused && line) {
        explain_table(console, line->db, line->name);
    } else if ((change = console_selected(console, &kept))) {
        explain(console, "This change", filter_judge(&console->filter, change));
    }
}
