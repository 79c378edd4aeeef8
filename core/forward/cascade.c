#include "core/forward/cascade.h"

#include <strings.h>

#include "core/base/memory.h"

enum { MOST_KEY_COLUMNS = 32, MANY_ORPHAN_VALUES = 20000 };

struct table_list {
    struct mirrored **items;
    size_t count;
};

struct branch {
    const struct link *link;
    int columns[MOST_KEY_COLUMNS]; /* the parent's; -1 where the name is not found */
    struct mirrored *child;        /* NULL when not selected */
    /* The selected tables further down, which a delete or an update of the parent can reach. */
    struct table_list below_delete;
    struct table_list below_update;
};

struct cascade {
    struct branch *branches;
    size_t count;
};

/* Values of one foreign key whose parents are gone. */
struct orphans {
    struct orphans *next;
    struct text_list columns;
    bool set_null;
    struct buffer tuples; /* of struct value */
    struct map known;     /* the same, as arrays of 64-bit numbers */
};

static bool shares_column(const struct foreign_key *changed, const struct foreign_key *referring)
{
    for (size_t i = 0; i < changed->column_count; i++)
        for (size_t j = 0; j < referring->column_count; j++)
            if (strcasecmp(changed->columns[i], referring->parent_columns[j]) == 0)
                return true;
    return false;
}

struct descent {
    struct mirror *mirror;
    struct table_list *found;
    uint8_t *seen; /* for each link: 1 once followed for an update, 2 for a delete */
};

/* Rows of the table were deleted, or had the columns of `changed` updated; any, if that is NULL. */
static void descend(const struct descent *descent, const char *db, const char *name, bool deleted,
                    const struct foreign_key *changed)
{
    const struct links *links = &descent->mirror->links;
    for (size_t i = 0; i < links->count; i++) {
        const struct link *link = links->items[i];
        enum foreign_action action = deleted ? link->key.on_delete : link->key.on_update;
        uint8_t way = deleted ? 2 : 1;
        if (action == FOREIGN_NO_ACTION || descent->seen[i] & way ||
            !link_has_parent(link, db, name) ||
            (!deleted && changed && !shares_column(changed, &link->key)))
            continue;
        descent->seen[i] |= way;
        struct table_list *found = descent->found;
        struct mirrored *child = mirror_find(descent->mirror, link->db, link->name);
        if (child) {
            found->items = memory_extend(found->items, found->count, sizeof(struct mirrored *));
            found->items[found->count++] = child;
        }
        descend(descent, link->db, link->name, deleted && action == FOREIGN_CASCADE, &link->key);
    }
}

static void find_below(struct mirror *mirror, const char *db, const char *name, bool deleted,
                       const struct foreign_key *changed, struct table_list *found)
{
    struct descent descent = { mirror, found, memory_new(mirror->links.count + 1, 1) };
    descend(&descent, db, name, deleted, changed);
    free(descent.seen);
}

void cascade_mark_descendants(struct mirror *mirror, const char *db, const char *name,
                              const char *reason)
{
    struct table_list found = {};
    find_below(mirror, db, name, true, nullptr, &found);
    find_below(mirror, db, name, false, nullptr, &found);
    for (size_t i = 0; i < found.count; i++)
        mirror_mark_stale(mirror, found.items[i], reason);
    free(found.items);
}

static bool plan_branch(struct mirror *mirror, const struct table *parent, struct branch *branch)
{
    const struct link *link = branch->link;
    const struct foreign_key *key = &link->key;
    for (size_t i = 0; i < key->column_count && i < MOST_KEY_COLUMNS; i++)
        branch->columns[i] = table_find_column(parent, key->parent_columns[i]);
    branch->child = mirror_find(mirror, link->db, link->name);
    if (key->on_delete != FOREIGN_NO_ACTION)
        find_below(mirror, link->db, link->name, key->on_delete == FOREIGN_CASCADE, key,
                   &branch->below_delete);
    if (key->on_update != FOREIGN_NO_ACTION)
        find_below(mirror, link->db, link->name, false, key, &branch->below_update);
    return branch->child || branch->below_delete.count || branch->below_update.count;
}

struct cascade *cascade_new(struct mirror *mirror, const struct table *parent)
{
    struct cascade found = {};
    for (size_t i = 0; i < mirror->links.count; i++) {
        struct branch branch = { .link = mirror->links.items[i] };
        if (!link_has_parent(branch.link, parent->db, parent->name) ||
            !plan_branch(mirror, parent, &branch))
            continue;
        found.branches = memory_extend(found.branches, found.count, sizeof branch);
        found.branches[found.count++] = branch;
    }
    if (found.count == 0)
        return nullptr;
    struct cascade *cascade = memory_new(1, sizeof *cascade);
    *cascade = found;
    return cascade;
}

void cascade_free(struct cascade *cascade)
{
    if (!cascade)
        return;
    for (size_t i = 0; i < cascade->count; i++) {
        free(cascade->branches[i].below_delete.items);
        free(cascade->branches[i].below_update.items);
    }
    free(cascade->branches);
    free(cascade);
}

static bool is_integer(const struct value *value)
{
    return value->kind == VALUE_INT || value->kind == VALUE_UINT;
}

static bool key_may_have_changed(const struct branch *branch, const struct row *row)
{
    size_t count = branch->link->key.column_count;
    for (size_t i = 0; i < count; i++)
        if (i >= MOST_KEY_COLUMNS || branch->columns[i] < 0 ||
            row_changed(row, (size_t)branch->columns[i]))
            return true;
    return false;
}

/* Only integers are sure to compare in the destination as they do in MySQL. */
static bool can_match(const struct mirror *mirror, const struct branch *branch,
                      const struct row *row, bool set_null)
{
    const struct link *link = branch->link;
    if (!mirror->calls->unlink || link->trust != LINK_SURE || !branch->child->plain ||
        !branch->child->keyed || branch->child->may_ignore_keys ||
        link->key.column_count > MOST_KEY_COLUMNS || (set_null && link->child_computes))
        return false;
    for (size_t i = 0; i < link->key.column_count; i++) {
        if (branch->columns[i] < 0)
            return false;
        size_t column = (size_t)branch->columns[i];
        if (row->table->columns[column].type > COLUMN_BIGINT || !is_integer(&row->before[column]))
            return false;
    }
    return true;
}

static bool is_for(const struct orphans *orphans, const struct foreign_key *key, bool set_null)
{
    if (orphans->set_null != set_null || orphans->columns.count != key->column_count)
        return false;
    for (size_t i = 0; i < key->column_count; i++)
        if (strcmp(orphans->columns.items[i], key->columns[i]) != 0)
            return false;
    return true;
}

/* A row whose column one key has set to NULL is out of the reach of another over that column. */
static bool must_come_after(const struct orphans *orphans, const struct foreign_key *key,
                            bool set_null)
{
    for (; orphans; orphans = orphans->next) {
        if (is_for(orphans, key, set_null) || (!orphans->set_null && !set_null))
            continue;
        for (size_t i = 0; i < orphans->columns.count; i++)
            for (size_t j = 0; j < key->column_count; j++)
                if (strcmp(orphans->columns.items[i], key->columns[j]) == 0)
                    return true;
    }
    return false;
}

static struct orphans *find_orphans(struct mirrored *child, const struct foreign_key *key,
                                    bool set_null)
{
    struct orphans **place = &child->orphans;
    while (*place && !is_for(*place, key, set_null))
        place = &(*place)->next;
    if (!*place) {
        *place = memory_new(1, sizeof **place);
        (*place)->set_null = set_null;
        for (size_t i = 0; i < key->column_count; i++)
            text_list_add(&(*place)->columns, key->columns[i]);
    }
    return *place;
}

static bool add_orphans(struct mirror *mirror, const struct branch *branch, const struct row *row,
                        bool set_null, struct fault *fault)
{
    const struct foreign_key *key = &branch->link->key;
    if ((must_come_after(branch->child->orphans, key, set_null) &&
         !mirror_send(mirror, true, fault)) ||
        !mirror_mark_delicate(mirror, branch->child, fault))
        return false;
    struct orphans *orphans = find_orphans(branch->child, key, set_null);
    uint64_t numbers[MOST_KEY_COLUMNS];
    for (size_t i = 0; i < key->column_count; i++) {
        const struct value *value = &row->before[branch->columns[i]];
        numbers[i] = value->natural;
        buffer_add(&orphans->tuples, value, sizeof *value);
    }
    map_put(&orphans->known, bytes_of(numbers, key->column_count * sizeof *numbers), orphans);
    mirror_enqueue(mirror, branch->child, 0);
    mirror->base.session->changed = true;
    return true;
}

static bool has_no_rows(const struct mirror *mirror, struct mirrored *table)
{
    return table->inspected && table->bare && table->plain && table->whole && !table->queued &&
           mirror_is_exact(mirror, table);
}

static void mark_reached(struct mirror *mirror, struct mirrored *table)
{
    if (!table->stale && !has_no_rows(mirror, table))
        mirror_mark_stale(mirror, table, "a foreign key cascaded into it");
}

static bool apply_branch(struct mirror *mirror, const struct branch *branch, const struct row *row,
                         struct fault *fault)
{
    bool deleted = row->op == OP_DELETE;
    enum foreign_action action =
        deleted ? branch->link->key.on_delete : branch->link->key.on_update;
    struct mirrored *child = branch->child;
    if (action == FOREIGN_NO_ACTION || (!deleted && !key_may_have_changed(branch, row)) ||
        (child && has_no_rows(mirror, child)))
        return true;
    const struct table_list *below = deleted ? &branch->below_delete : &branch->below_update;
    for (size_t i = 0; i < below->count; i++)
        mark_reached(mirror, below->items[i]);
    if (!child || child->gone || child->phase == PHASE_WAITING)
        return true;
    bool set_null = action == FOREIGN_SET_NULL;
    if ((deleted || set_null) && can_match(mirror, branch, row, set_null))
        return add_orphans(mirror, branch, row, set_null, fault);
    mark_reached(mirror, child);
    return true;
}

bool cascade_apply(struct mirror *mirror, const struct cascade *cascade, const struct row *row,
                   struct fault *fault)
{
    for (size_t i = 0; i < cascade->count; i++)
        if (!apply_branch(mirror, &cascade->branches[i], row, fault))
            return false;
    return true;
}

static bool includes(const struct orphans *orphans, const struct row *row)
{
    uint64_t numbers[MOST_KEY_COLUMNS];
    size_t absent = 0;
    for (size_t i = 0; i < orphans->columns.count; i++) {
        int column = table_find_column(row->table, orphans->columns.items[i]);
        if (column < 0)
            return true;
        const struct value *value = &row->after[column];
        if (value->kind == VALUE_NULL)
            return false;
        absent += !is_integer(value);
        numbers[i] = value->natural;
    }
    if (absent)
        return absent < orphans->columns.count || row->op == OP_INSERT;
    return map_get(&orphans->known, bytes_of(numbers, orphans->columns.count * sizeof *numbers));
}

bool orphans_include(const struct mirrored *table, const struct row *row)
{
    for (const struct orphans *orphans = table->orphans; orphans; orphans = orphans->next)
        if (includes(orphans, row))
            return true;
    return false;
}

bool orphans_are_many(const struct mirrored *table)
{
    for (const struct orphans *orphans = table->orphans; orphans; orphans = orphans->next)
        if (orphans->tuples.size / sizeof(struct value) > MANY_ORPHAN_VALUES)
            return true;
    return false;
}

bool orphans_send(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    bool ok = true;
    for (const struct orphans *orphans = table->orphans; ok && orphans; orphans = orphans->next) {
        struct unlink unlink = {
            .columns = (const char *const *)orphans->columns.items,
            .column_count = orphans->columns.count,
            .tuples = (const struct value *)orphans->tuples.data,
            .tuple_count = orphans->tuples.size / sizeof(struct value) / orphans->columns.count,
            .set_null = orphans->set_null,
        };
        ok = mirror->calls->unlink(mirror->sink, &table->target, &unlink,
                                   mirror_next_version(mirror), fault);
    }
    orphans_release(table);
    return ok;
}

void orphans_release(struct mirrored *table)
{
    while (table->orphans) {
        struct orphans *orphans = table->orphans;
        table->orphans = orphans->next;
        text_list_release(&orphans->columns);
        buffer_release(&orphans->tuples);
        map_release(&orphans->known, nullptr);
        free(orphans);
    }
}
