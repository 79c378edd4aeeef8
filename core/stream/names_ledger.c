#include "core/stream/names_ledger.h"

#include "core/base/memory.h"
#include "core/schema/alter.h"

struct mark_list {
    struct mark *items;
    size_t count;
};

static const struct table_name everything = { "", "" };

static void free_list(void *value)
{
    struct mark_list *list = value;
    free(list->items);
    free(list);
}

void ledger_release(struct ledger *ledger)
{
    map_release(&ledger->marks, free_list);
    arena_release(&ledger->arena);
    *ledger = (struct ledger){ .folds_names = ledger->folds_names };
}

void ledger_restart(struct ledger *ledger, const struct position *from)
{
    ledger_release(ledger);
    ledger->until = *from;
}

struct position mark_position(const struct mark *mark)
{
    return position_at(mark->file, mark->offset);
}

static struct table_name keep_name(struct ledger *ledger, struct table_name table)
{
    return (struct table_name){ arena_text(&ledger->arena, table.db),
                                arena_text(&ledger->arena, table.name) };
}

/* The result is valid until the next mark is added. */
static struct mark *add_mark(struct ledger *ledger, enum mark_kind kind, struct table_name table,
                             const struct position *at)
{
    struct buffer room = {};
    struct bytes key = table_name_key(table, &room);
    struct mark_list *list = map_get(&ledger->marks, key);
    if (!list) {
        list = memory_new(1, sizeof *list);
        map_put(&ledger->marks, key, list);
    }
    buffer_release(&room);
    if (!ledger->last_file || strcmp(ledger->last_file, at->file) != 0)
        ledger->last_file = arena_text(&ledger->arena, at->file);
    list->items = memory_extend(list->items, list->count, sizeof *list->items);
    list->items[list->count] = (struct mark){
        .kind = kind,
        .order = ++ledger->count,
        .file = ledger->last_file,
        .offset = at->offset,
        .table = list->count ? list->items[0].table : keep_name(ledger, table),
    };
    return &list->items[list->count++];
}

static void mark_rename(struct ledger *ledger, const struct ddl *ddl, struct table_name from,
                        struct table_name to, const struct position *at)
{
    if (table_names_equal(from, to))
        return;
    add_mark(ledger, MARK_DROPPED, to, at);
    add_mark(ledger, ddl->understood ? MARK_RENAMED : MARK_OBSCURED, from, at)->successor =
        keep_name(ledger, to);
}

static void mark_alter(struct ledger *ledger, const struct ddl *ddl,
                       const struct logged_sql *logged, const struct position *at)
{
    struct logged_sql *text = arena_new(&ledger->arena, 1, sizeof *text);
    *text = *logged;
    text->sql = arena_copy(&ledger->arena, logged->sql);
    text->db = arena_text(&ledger->arena, logged->db);
    add_mark(ledger, ddl->understood ? MARK_ALTERED : MARK_OBSCURED, ddl->tables[0], at)->text =
        text;
    if (ddl->partner == PARTNER_CREATED || ddl->partner == PARTNER_ABSORBED)
        add_mark(ledger, MARK_DROPPED, ddl->other, at);
    if (ddl->renamed.name)
        mark_rename(ledger, ddl, ddl->tables[0], ddl->renamed, at);
}

/* With IF NOT EXISTS it does nothing to a table that is being followed, as that one exists. */
static void mark_create(struct ledger *ledger, const struct ddl *ddl, const struct position *at)
{
    if (ddl->conditional)
        return;
    add_mark(ledger, MARK_DROPPED, ddl->tables[0], at);
    if (ddl->like.name && ddl->understood)
        add_mark(ledger, MARK_COPIED, ddl->like, at)->successor = keep_name(ledger, ddl->tables[0]);
}

static void mark_statement(struct ledger *ledger, const struct ddl *ddl,
                           const struct logged_sql *logged, const struct position *at)
{
    switch (ddl->kind) {
    case DDL_CREATE_TABLE:
        mark_create(ledger, ddl, at);
        break;
    case DDL_ALTER_TABLE:
        mark_alter(ledger, ddl, logged, at);
        break;
    case DDL_RENAME_TABLES:
        for (size_t i = 0; i + 1 < ddl->table_count; i += 2)
            mark_rename(ledger, ddl, ddl->tables[i], ddl->tables[i + 1], at);
        break;
    case DDL_ALTER_DATABASE:
        if (ddl->default_charset.option)
            add_mark(ledger, MARK_CHARSET, ddl->tables[0], at);
        break;
    case DDL_OPAQUE:
        add_mark(ledger, MARK_OBSCURED, everything, at);
        break;
    default:
        for (size_t i = 0; !ddl->conditional && i < ddl->table_count; i++)
            add_mark(ledger, MARK_DROPPED, ddl->tables[i], at);
    }
}

static bool visit(void *context, const struct query *query, const struct position *at)
{
    if (query_is_plain_dml(query))
        return true;
    struct ledger *ledger = context;
    bool seen = ledger->until_marked && position_compare(at, &ledger->until) == 0;
    struct arena scratch = {};
    struct logged_sql logged = logged_sql_read(query, ledger->folds_names, &scratch);
    const struct ddl *ddl = ddl_parse_logged(&logged, &scratch);
    if (!seen && ddl_changes_definitions(ddl)) {
        mark_statement(ledger, ddl, &logged, at);
        ledger->until = *at;
        ledger->until_marked = true;
    }
    arena_release(&scratch);
    return true;
}

bool ledger_catch_up(struct ledger *ledger, struct log *log, const struct listener *listener,
                     struct fault *fault)
{
    struct position from = ledger->until;
    struct position end = log_end(log);
    if (position_compare(&from, &end) >= 0)
        return true;
    if (!log_scan_statements(log, &from, &end, visit, ledger, listener, fault))
        return false;
    ledger->until = end;
    ledger->until_marked = false;
    return true;
}

/* The first mark that comes after `order` and not before `from`, which may be NULL. */
static const struct mark *find_mark(const struct ledger *ledger, struct table_name table,
                                    size_t order, const struct position *from)
{
    struct buffer room = {};
    const struct mark_list *list = map_get(&ledger->marks, table_name_key(table, &room));
    buffer_release(&room);
    size_t low = 0;
    size_t high = list ? list->count : 0;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        struct position at = mark_position(&list->items[middle]);
        if (list->items[middle].order > order && (!from || position_compare(&at, from) >= 0))
            high = middle;
        else
            low = middle + 1;
    }
    return list && low < list->count ? &list->items[low] : nullptr;
}

static const struct mark *earlier(const struct mark *left, const struct mark *right)
{
    return !left || (right && right->order < left->order) ? right : left;
}

static const struct mark *next_mark(const struct ledger *ledger, struct table_name table,
                                    size_t order, const struct position *from)
{
    struct table_name database = { table.db, "" };
    return earlier(
        earlier(find_mark(ledger, table, order, from), find_mark(ledger, database, order, from)),
        find_mark(ledger, everything, order, from));
}

bool ledger_touches(const struct ledger *ledger, struct table_name table,
                    const struct position *from)
{
    return next_mark(ledger, table, 0, from) != nullptr;
}

static void add_step(struct trail *trail, const struct mark *mark)
{
    trail->steps = memory_resize(trail->steps, trail->count + 1, sizeof *trail->steps);
    trail->steps[trail->count++] = *mark;
}

static void follow_on(const struct ledger *ledger, struct trail *trail, size_t order,
                      const struct position *from)
{
    trail->lost = false;
    for (const struct mark *mark; (mark = next_mark(ledger, trail->table, order, from));) {
        order = mark->order;
        if (mark->kind == MARK_DROPPED || mark->kind == MARK_OBSCURED) {
            trail->lost = true;
            trail->loss = *mark;
            return;
        }
        if (mark->kind != MARK_CHARSET)
            add_step(trail, mark);
        if (mark->kind == MARK_RENAMED)
            trail->table = mark->successor;
    }
}

void ledger_follow(const struct ledger *ledger, struct table_name table,
                   const struct position *from, struct trail *trail)
{
    trail->count = 0;
    trail->table = table;
    follow_on(ledger, trail, 0, from);
}

bool ledger_follow_copy(const struct ledger *ledger, struct trail *trail)
{
    for (size_t i = trail->count; i-- > 0;) {
        struct mark *step = &trail->steps[i];
        if (step->kind != MARK_COPIED)
            continue;
        step->kind = MARK_BRANCHED;
        trail->count = i + 1;
        trail->table = step->successor;
        follow_on(ledger, trail, step->order, nullptr);
        return true;
    }
    return false;
}

static struct definition *invert_step(const struct mark *step, struct definition *after)
{
    if (step->kind == MARK_BRANCHED) {
        /* A copy has no foreign keys. */
        struct definition *original = definition_freeze(after);
        original->inverted = true;
        return original;
    }
    if (step->kind != MARK_ALTERED)
        return definition_hold(after);
    struct arena scratch = {};
    struct definition *before = definition_invert(after, ddl_parse_logged(step->text, &scratch));
    arena_release(&scratch);
    return before;
}

struct definition *trail_invert(const struct trail *trail, size_t count, struct definition *after,
                                const struct mark **blame)
{
    struct definition *definition = definition_hold(after);
    for (size_t i = count; definition && i-- > 0;) {
        struct definition *before = invert_step(&trail->steps[i], definition);
        if (!before || (before->inverted && !definition->inverted))
            *blame = &trail->steps[i];
        definition_release(definition);
        definition = before;
    }
    return definition;
}

void trail_release(struct trail *trail)
{
    free(trail->steps);
    *trail = (struct trail){};
}
