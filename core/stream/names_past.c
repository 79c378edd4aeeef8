#include "core/stream/names_past.h"

#include "core/schema/definition_text.h"
#include "core/schema/follow.h"

/* About ten seconds of a dump. */
static constexpr uint64_t REACH_BYTES = UINT64_C(4) << 30;

static struct position earliest_in_reach(const struct log *log, const struct position *at)
{
    long index = log_find_file(log, at->file);
    if (index < 0)
        return *at;
    uint64_t bytes = at->offset;
    while (index > 0 && !log_has_gap_before(log, (size_t)index) &&
           (bytes += log->files[index - 1].size) <= REACH_BYTES)
        index--;
    return position_at(log->files[index].name, POSITION_FIRST_OFFSET);
}

/* Those from before `until` are only passed over: unread DDL may have followed them. */
static void take_anchors(struct past *past, const struct position *through)
{
    for (; past->anchor_count; past->anchors++, past->anchor_count--) {
        struct position at = anchor_position(past->anchors);
        if (position_compare(&at, through) > 0)
            return;
        if (position_compare(&at, &past->until) < 0)
            continue;
        struct definition *definition = definition_from_saved(past->anchors->text);
        schema_put(&past->schema, past->anchors->table, definition);
        definition_release(definition);
    }
}

static bool visit(void *context, const struct query *query, const struct position *at)
{
    if (query_is_plain_dml(query))
        return true;
    struct past *past = context;
    struct arena scratch = {};
    struct logged_sql logged = logged_sql_read(query, past->folds_names, &scratch);
    const struct ddl *ddl = ddl_parse_logged(&logged, &scratch);
    take_anchors(past, at);
    if (ddl_changes_definitions(ddl))
        schema_follow(&past->schema, ddl, nullptr, &scratch);
    arena_release(&scratch);
    return true;
}

static void restart(struct past *past, struct history *history, const struct position *from)
{
    schema_release(&past->schema);
    past->until = *from;
    past->anchors = history_anchors(history, &past->anchor_count);
}

/* What the server withholds is out of reach, like what it has purged. */
static bool scan(struct past *past, struct log *log, struct history *history,
                 const struct position *at, const struct listener *listener, struct fault *fault)
{
    struct position from = past->until;
    if (log_scan_statements(log, &from, at, visit, past, listener, fault))
        return true;
    if (fault->kind != FAULT_WITHHELD || !log_skip_withheld(log, at, &from, fault))
        return false;
    restart(past, history, &from);
    return log_scan_statements(log, &from, at, visit, past, listener, fault);
}

bool past_advance(struct past *past, struct log *log, struct history *history,
                  const struct position *at, const struct position *last_ddl,
                  const struct listener *listener, struct fault *fault)
{
    bool begun = past->until.file[0] != '\0';
    if (!begun || position_compare(last_ddl, &past->until) >= 0) {
        if (log->server && !log_refresh(log, fault))
            return false;
        struct position earliest = earliest_in_reach(log, at);
        if (!begun || position_compare(&past->until, &earliest) < 0)
            restart(past, history, &earliest);
        if (!scan(past, log, history, at, listener, fault)) {
            past->until.file[0] = '\0';
            return false;
        }
    }
    take_anchors(past, at);
    past->until = *at;
    return true;
}
