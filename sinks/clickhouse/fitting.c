#include "sinks/clickhouse/fitting.h"

#include "sinks/clickhouse/amend.h"
#include "sinks/clickhouse/ddl.h"
#include "sinks/clickhouse/names.h"

static struct endpoint *endpoint_of(const struct share *share)
{
    return share->warehouse->endpoint;
}

static struct outline design(const struct share *share, const struct table *table)
{
    struct outline wanted = {};
    outline_design(&wanted, table, share->target->merged, endpoint_of(share)->release);
    return wanted;
}

static bool has_same(const struct outline *outline, const struct field *wanted)
{
    const struct field *field = outline_find_exactly(outline, wanted->name);
    return field && strcmp(field->type.text, wanted->type.text) == 0;
}

static bool has_same_key(const struct outline *outline, const struct outline *wanted)
{
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->fields[i].in_key && !has_same(outline, &wanted->fields[i]))
            return false;
    return outline_has_key(outline, wanted);
}

/* Whether MySQL's table had that column when rowtap last looked. */
static bool was_known(const struct site *site, const char *name)
{
    return json_object_get(site->columns, name) != nullptr;
}

static bool is_as_designed(const struct site *site, const struct outline *wanted)
{
    const struct outline *outline = &site->live.outline;
    for (size_t i = 0; i < wanted->count; i++)
        if (!has_same(outline, &wanted->fields[i]))
            return false;
    for (size_t i = 0; i < outline->count; i++)
        if (was_known(site, outline->fields[i].name) &&
            !outline_find_exactly(wanted, outline->fields[i].name))
            return false;
    return outline_has_key(outline, wanted);
}

/* Returns whether that is news. */
static bool note_columns(struct share *share, const struct outline *wanted)
{
    struct site *site = share->site;
    json_t *columns =
        share->target->merged && site->columns ? json_copy(site->columns) : json_object();
    for (size_t i = 0; i < wanted->count; i++)
        if (wanted->fields[i].role == ROLE_COLUMN)
            json_object_set_new(columns, wanted->fields[i].name, json_true());
    bool changed = !json_equal(columns, site->columns);
    json_decref(site->columns);
    site->columns = columns;
    return changed;
}

/* `before` is the name of the column to follow, which may be one that is being added. */
static void add_column(struct buffer *changes, const struct endpoint *endpoint,
                       const struct field *field, const char *type, const struct field *before)
{
    buffer_format(changes, " ADD COLUMN %s %s", field->quoted, type);
    if (before)
        buffer_format(changes, " AFTER %s", before->quoted);
    else if (endpoint_is_modern(endpoint))
        buffer_add_text(changes, " FIRST");
    buffer_add_char(changes, ',');
}

/* Alters an empty clone of the live table. A column whose type changes is made anew. */
static bool conform_clone(struct share *share, struct relation *clone, const struct outline *wanted,
                          struct fault *fault)
{
    struct endpoint *endpoint = endpoint_of(share);
    struct buffer changes = {};
    for (size_t i = 0; i < clone->outline.count; i++) {
        const struct field *field = &clone->outline.fields[i];
        if (!has_same(wanted, field) &&
            (was_known(share->site, field->name) || outline_find_exactly(wanted, field->name)))
            buffer_format(&changes, " DROP COLUMN %s,", field->quoted);
    }
    bool done = ddl_alter(endpoint, clone, &changes, fault);
    for (size_t i = 0; i < wanted->count; i++) {
        const struct field *field = &wanted->fields[i];
        if (!outline_find_exactly(&clone->outline, field->name))
            add_column(&changes, endpoint, field, field->type.text, i ? field - 1 : nullptr);
    }
    done = done && ddl_alter(endpoint, clone, &changes, fault);
    buffer_release(&changes);
    return done;
}

/* Makes an empty table to replace the live one, with what a user has added to that. */
static bool make_successor(struct share *share, struct relation *next, const struct outline *wanted,
                           struct fault *fault)
{
    struct endpoint *endpoint = endpoint_of(share);
    const struct relation *live = &share->site->live;
    if (!live->exists || !has_same_key(&live->outline, wanted) ||
        !ddl_clone_suits(endpoint, live, wanted))
        return ddl_create(endpoint, next, wanted, fault);
    if (!ddl_clone(endpoint, next, live, fault))
        return false;
    if (conform_clone(share, next, wanted, fault))
        return true;
    if (fault->kind == FAULT_CANCELLED || !endpoint->code)
        return false;
    listener_notice(share->warehouse->options->listener, NOTICE_WARNING,
                    "%s is made anew, without what was added to it by hand: %s", live->label,
                    fault->message);
    *fault = (struct fault){};
    return ddl_create(endpoint, next, wanted, fault);
}

/* The claim names both tables first, so that it holds wherever a crash comes. */
bool fitting_install(struct share *share, struct relation *next, struct fault *fault)
{
    struct site *site = share->site;
    site->own = true;
    share_put_claim(share, next);
    return records_send(&share->warehouse->records, fault) &&
           ddl_replace(endpoint_of(share), next, &site->live, fault);
}

/* A mark that says that there are rows would be void once there are none. */
static bool expect_no_rows(struct share *share, struct fault *fault)
{
    share->site->filled = false;
    if (share->mark)
        share_put_mark(share, share->mark);
    return records_send(&share->warehouse->records, fault);
}

static bool make_empty(struct share *share, const struct outline *wanted, struct fault *fault)
{
    struct relation *draft = &share->site->draft;
    if (!make_successor(share, draft, wanted, fault))
        return false;
    note_columns(share, wanted);
    return expect_no_rows(share, fault) && fitting_install(share, draft, fault);
}

bool fitting_check_key(const struct share *share, const struct outline *wanted, struct fault *fault)
{
    const struct relation *live = &share->site->live;
    if (outline_has_key(&live->outline, wanted))
        return true;
    fault_set(fault, FAULT_CONFIG, nullptr,
              "%s in ClickHouse is ordered by (%s), and to mirror %s it must be ordered by (%s)",
              live->label, live->outline.order, share->source, wanted->order);
    return fault_hint(fault, "drop it, and rowtap makes and fills it again%s",
                      share->site->own ? "" : "; or make it again with that ORDER BY");
}

/* For a table that stays: it gains the columns that are new in MySQL. */
static bool extend(struct share *share, const struct outline *wanted, struct fault *fault)
{
    struct endpoint *endpoint = endpoint_of(share);
    struct site *site = share->site;
    if (!fitting_check_key(share, wanted, fault))
        return false;
    struct buffer changes = {};
    struct buffer left_out = {};
    struct arena arena = {};
    const struct field *before = nullptr;
    for (size_t i = 0; i < wanted->count; i++) {
        const struct field *field = &wanted->fields[i];
        const struct field *found = outline_find(&site->live.outline, field->name);
        if (!found && !site->own && (!site->claimed || was_known(site, field->name))) {
            buffer_format(&left_out, "%s%s", left_out.size ? ", " : "", field->name);
            continue;
        }
        /* The rows of other sources have no value for it. */
        bool needs_null = share->target->merged && field->type.family != FAMILY_FLOATS;
        struct type type = needs_null
                               ? type_named(&arena, field->type.bare, true, endpoint->release)
                               : field->type;
        if (!found)
            add_column(&changes, endpoint, field, type.text, before);
        before = found ? found : field;
    }
    bool done = ddl_alter(endpoint, &site->live, &changes, fault);
    if (done && left_out.size && !site->claimed)
        listener_notice(share->warehouse->options->listener, NOTICE_WARNING,
                        "%s in ClickHouse lacks these columns, which are left out: %s",
                        site->live.label, buffer_text(&left_out));
    if (done && (note_columns(share, wanted) || !site->claimed))
        share_put_claim(share, nullptr);
    buffer_release(&changes);
    buffer_release(&left_out);
    arena_release(&arena);
    return done && records_send(&share->warehouse->records, fault);
}

bool fitting_prepare(struct share *share, struct table *table, struct fault *fault)
{
    struct site *site = share->site;
    struct outline wanted = design(share, table);
    bool stays = site->live.exists;
    bool done = true;
    if (stays && site->own && !is_as_designed(site, &wanted) &&
        (!share->target->merged || !outline_has_key(&site->live.outline, &wanted)))
        done = share_has_rows(share, "", &stays, fault);
    done = done && (stays ? extend(share, &wanted, fault) : make_empty(share, &wanted, fault));
    outline_release(&wanted);
    return done;
}

static bool drop_site(struct share *share, struct fault *fault)
{
    struct site *site = share->site;
    if (!ddl_drop(endpoint_of(share), &site->live, fault))
        return false;
    site->claimed = site->own = site->filled = false;
    json_decref(site->columns);
    site->columns = nullptr;
    records_put(&share->warehouse->records, RECORD_CLAIM, site->live.quoted, "", nullptr);
    return true;
}

static bool remove_rows(struct share *share, bool drop, uint64_t version, struct fault *fault)
{
    struct site *site = share->site;
    if (drop && share_is_replaceable(share))
        return !site->claimed || drop_site(share, fault);
    if (!site->live.exists)
        return true;
    if (share->target->merged && outline_find_role(&site->live.outline, ROLE_SOURCE))
        return amend_remove_old(share, version, version, fault);
    return expect_no_rows(share, fault) && endpoint_run(endpoint_of(share), ERRAND_WORK, fault,
                                                        "TRUNCATE TABLE %s", site->live.quoted);
}

bool fitting_clear(struct share *share, bool drop, uint64_t version, struct fault *fault)
{
    struct relation *staging = &share->site->staging;
    if ((staging->exists && !ddl_drop(endpoint_of(share), staging, fault)) ||
        !remove_rows(share, drop, version, fault))
        return false;
    share_put_sweep(share, false, 0);
    if (drop && share->mark)
        share_put_mark(share, nullptr);
    return records_send(&share->warehouse->records, fault);
}

bool fitting_stage(struct share *share, struct table *table, struct fault *fault)
{
    if (share_is_replaceable(share)) {
        struct outline wanted = design(share, table);
        share_put_sweep(share, false, 0);
        bool done = make_successor(share, &share->site->staging, &wanted, fault);
        outline_release(&wanted);
        return done && records_send(&share->warehouse->records, fault);
    }
    uint64_t highest = 0;
    if (!fitting_prepare(share, table, fault) || !share_measure(share, &highest, fault))
        return false;
    /* What an unfinished copy held back must lose its values too. */
    share_put_sweep(share, true, share_holds_back(share) ? share->old_version : highest);
    share->first_copy = share->warehouse->next_copy;
    return records_send(&share->warehouse->records, fault);
}

bool fitting_publish(struct share *share, struct table *table, uint64_t version,
                     struct fault *fault)
{
    if (share->sweeps) {
        if (share_holds_back(share) ? !amend_reveal(share, table, version, fault)
                                    : !amend_remove_old(share, share->old_version, version, fault))
            return false;
        share_put_sweep(share, false, 0);
        return records_send(&share->warehouse->records, fault);
    }
    struct outline wanted = design(share, table);
    note_columns(share, &wanted);
    outline_release(&wanted);
    uint64_t highest = 0;
    return fitting_install(share, &share->site->staging, fault) &&
           share_measure(share, &highest, fault);
}
