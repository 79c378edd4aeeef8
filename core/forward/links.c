#include "core/forward/links.h"

#include <strings.h>

#include "core/base/memory.h"

/* Values of `links->tables`. */
static const char defined[] = "its own links are known";
static const char traced[] = "and so are its ancestors'";

bool link_cascades(const struct foreign_key *key)
{
    return key->on_delete != FOREIGN_NO_ACTION || key->on_update != FOREIGN_NO_ACTION;
}

bool link_has_parent(const struct link *link, const char *db, const char *name)
{
    return strcmp(link->key.parent_name, name) == 0 && strcmp(link->key.parent_db, db) == 0;
}

static bool link_has_child(const struct link *link, const char *db, const char *name)
{
    return strcmp(link->name, name) == 0 && strcmp(link->db, db) == 0;
}

bool links_have_parent(const struct links *links, const char *db, const char *name)
{
    for (size_t i = 0; i < links->count; i++)
        if (link_has_parent(links->items[i], db, name))
            return true;
    return false;
}

bool links_guess_parent(const struct links *links, const char *db, const char *name)
{
    for (size_t i = 0; i < links->count; i++)
        if (links->items[i]->trust == LINK_TODAYS && link_has_parent(links->items[i], db, name))
            return true;
    return false;
}

bool links_have_child(const struct links *links, const char *db, const char *name)
{
    for (size_t i = 0; i < links->count; i++)
        if (link_has_child(links->items[i], db, name))
            return true;
    return false;
}

static const char **copy_names(const char *const *names, size_t count, struct arena *arena)
{
    const char **copies = arena_new(arena, count, sizeof *copies);
    for (size_t i = 0; i < count; i++)
        copies[i] = arena_text(arena, names[i]);
    return copies;
}

static bool is_same_key(const struct link *link, const struct foreign_key *key)
{
    const struct foreign_key *own = &link->key;
    if (!link_has_parent(link, key->parent_db, key->parent_name) ||
        own->column_count != key->column_count || own->on_delete != key->on_delete ||
        own->on_update != key->on_update)
        return false;
    for (size_t i = 0; i < key->column_count; i++)
        if (strcasecmp(own->columns[i], key->columns[i]) != 0 ||
            strcasecmp(own->parent_columns[i], key->parent_columns[i]) != 0)
            return false;
    return true;
}

static void add_link(struct links *links, const char *db, const char *name,
                     const struct foreign_key *key, enum link_trust trust, bool child_computes)
{
    if (!link_cascades(key))
        return;
    links->has_unsure |= trust != LINK_SURE;
    for (size_t i = 0; i < links->count; i++) {
        struct link *link = links->items[i];
        if (link_has_child(link, db, name) && is_same_key(link, key)) {
            link->trust = trust > link->trust ? trust : link->trust;
            link->child_computes |= child_computes;
            return;
        }
    }
    struct link *link = memory_new(1, sizeof *link);
    link->db = arena_text(&link->arena, db);
    link->name = arena_text(&link->arena, name);
    link->trust = trust;
    link->child_computes = child_computes;
    link->key = *key;
    link->key.parent_db = arena_text(&link->arena, key->parent_db);
    link->key.parent_name = arena_text(&link->arena, key->parent_name);
    link->key.columns = copy_names(key->columns, key->column_count, &link->arena);
    link->key.parent_columns = copy_names(key->parent_columns, key->column_count, &link->arena);
    links->items = memory_resize(links->items, links->count + 1, sizeof(struct link *));
    links->items[links->count++] = link;
    links->edition++;
}

static void add_links(struct links *links, const char *db, const char *name,
                      const struct table *table, enum link_trust trust)
{
    bool computes = false;
    for (size_t i = 0; i < table->column_count; i++)
        computes |= table->columns[i].generated && !table->columns[i].hidden;
    for (size_t i = 0; i < table->foreign_key_count; i++)
        add_link(links, db, name, &table->foreign_keys[i], trust, computes);
}

static void doubt_links_of(struct links *links, const char *db, const char *name)
{
    for (size_t i = 0; i < links->count; i++) {
        if (link_has_child(links->items[i], db, name)) {
            links->items[i]->trust = LINK_DOUBTED;
            links->has_unsure = true;
        }
    }
}

static void remove_link(struct links *links, size_t index)
{
    arena_release(&links->items[index]->arena);
    free(links->items[index]);
    links->items[index] = links->items[--links->count];
    links->edition++;
}

/* With `name` NULL, of every table of the database. */
static void remove_links_of(struct links *links, const char *db, const char *name)
{
    for (size_t i = links->count; i-- > 0;)
        if (link_has_child(links->items[i], db, name ? name : links->items[i]->name))
            remove_link(links, i);
}

/* With `knowledge` NULL, forgets the table. Returns what was known before. */
static const char *note_table(struct links *links, const char *db, const char *name,
                              const char *knowledge)
{
    struct buffer buffer = {};
    struct bytes key = table_key(&buffer, db, name);
    const char *former = knowledge ? map_put(&links->tables, key, (void *)knowledge)
                                   : map_remove(&links->tables, key);
    buffer_release(&buffer);
    return former;
}

static void define_as(struct links *links, const char *db, const char *name,
                      const struct table *table)
{
    remove_links_of(links, db, name);
    add_links(links, db, name, table, LINK_SURE);
    note_table(links, db, name, defined);
}

void links_define(struct links *links, const struct table *table)
{
    define_as(links, table->db, table->name, table);
}

static bool read_catalog(struct links *links, struct copier *copier, const char *db,
                         const char *name, bool is_defined, struct fault *fault)
{
    struct table *table = nullptr;
    if (!copier_define_if_allowed(copier, db, name, &table, fault))
        return false;
    if (table && !is_defined)
        add_links(links, db, name, table, LINK_TODAYS);
    /* An engine such as MyISAM takes a statement's foreign keys and ignores them. */
    if (table && is_defined && table->foreign_key_count == 0)
        doubt_links_of(links, db, name);
    table_release(table);
    return !links->has_unsure || copier_log_end(copier, &links->today, fault);
}

bool links_trace(struct links *links, struct copier *copier, const char *db, const char *name,
                 struct fault *fault)
{
    const char *known = note_table(links, db, name, traced);
    if (known == traced)
        return true;
    if ((!known || links_have_child(links, db, name)) &&
        !read_catalog(links, copier, db, name, known != nullptr, fault))
        return false;
    for (size_t i = 0; i < links->count; i++) {
        const struct link *link = links->items[i];
        if (link_has_child(link, db, name) &&
            !links_trace(links, copier, link->key.parent_db, link->key.parent_name, fault))
            return false;
    }
    return true;
}

static void rename_table(struct links *links, const struct effect *effect)
{
    for (size_t i = 0; i < links->count; i++) {
        struct link *link = links->items[i];
        if (link_has_child(link, effect->db, effect->name)) {
            link->db = arena_text(&link->arena, effect->new_db);
            link->name = arena_text(&link->arena, effect->new_name);
        }
        if (link_has_parent(link, effect->db, effect->name)) {
            link->key.parent_db = arena_text(&link->arena, effect->new_db);
            link->key.parent_name = arena_text(&link->arena, effect->new_name);
        }
    }
    note_table(links, effect->db, effect->name, nullptr);
    note_table(links, effect->new_db, effect->new_name, nullptr);
}

static void rename_parent_columns(struct link *link, const struct effect *effect)
{
    struct foreign_key *key = &link->key;
    const char **names = copy_names(key->parent_columns, key->column_count, &link->arena);
    for (size_t i = 0; i < key->column_count; i++) {
        int origin = table_find_column(effect->before, key->parent_columns[i]);
        for (size_t column = 0; origin >= 0 && column < effect->after->column_count; column++)
            if (effect->origins[column] == origin)
                names[i] = arena_text(&link->arena, effect->after->columns[column].name);
    }
    key->parent_columns = names;
}

static void alter_table(struct links *links, const struct effect *effect)
{
    for (size_t i = 0; effect->origins && i < links->count; i++)
        if (link_has_parent(links->items[i], effect->db, effect->name))
            rename_parent_columns(links->items[i], effect);
    note_table(links, effect->db, effect->name, nullptr);
    if (effect->after)
        define_as(links, effect->db, effect->name, effect->after);
    else
        doubt_links_of(links, effect->db, effect->name);
}

void links_follow(struct links *links, const struct effect *effect)
{
    links->edition++;
    switch (effect->kind) {
    case EFFECT_CREATE:
    case EFFECT_ALTER:
        alter_table(links, effect);
        break;
    case EFFECT_RENAME:
        rename_table(links, effect);
        break;
    case EFFECT_DROP:
        remove_links_of(links, effect->db, effect->name);
        note_table(links, effect->db, effect->name, nullptr);
        break;
    case EFFECT_DROP_DATABASE:
        remove_links_of(links, effect->db, nullptr);
        map_release(&links->tables, nullptr);
        break;
    default:
        break;
    }
}

void links_confirm(struct links *links)
{
    struct buffer key = {};
    for (size_t i = links->count; i-- > 0;) {
        struct link *link = links->items[i];
        if (link->trust == LINK_TODAYS)
            link->trust = LINK_SURE;
        else if (link->trust == LINK_DOUBTED &&
                 map_get(&links->tables, table_key(&key, link->db, link->name)) == traced)
            remove_link(links, i);
    }
    buffer_release(&key);
    links->has_unsure = false;
    links->edition++;
}

static json_t *save_names(const char *const *names, size_t count)
{
    json_t *array = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(array, json_string(names[i]));
    return array;
}

#define LINK_LAYOUT "{s[sso] s[sso] si si sb sb}"

json_t *links_save(const struct links *links)
{
    json_t *saved = json_array();
    for (size_t i = 0; i < links->count; i++) {
        const struct link *link = links->items[i];
        const struct foreign_key *key = &link->key;
        json_array_append_new(
            saved, json_pack(LINK_LAYOUT, "child", link->db, link->name,
                             save_names(key->columns, key->column_count), "parent", key->parent_db,
                             key->parent_name, save_names(key->parent_columns, key->column_count),
                             "on_delete", key->on_delete, "on_update", key->on_update, "sure",
                             link->trust == LINK_SURE, "computes", link->child_computes));
    }
    return saved;
}

static const char **load_names(const json_t *array, struct arena *arena)
{
    const char **names = arena_new(arena, json_array_size(array), sizeof *names);
    for (size_t i = 0; i < json_array_size(array); i++)
        names[i] = json_string_value(json_array_get(array, i));
    return names;
}

void links_load(struct links *links, json_t *saved)
{
    struct arena arena = {};
    for (size_t i = 0; i < json_array_size(saved); i++) {
        struct foreign_key key = {};
        const char *db = nullptr;
        const char *name = nullptr;
        json_t *columns = nullptr;
        json_t *parent_columns = nullptr;
        int on_delete = 0;
        int on_update = 0;
        int sure = 0;
        int computes = 0;
        if (json_unpack(json_array_get(saved, i), LINK_LAYOUT, "child", &db, &name, &columns,
                        "parent", &key.parent_db, &key.parent_name, &parent_columns, "on_delete",
                        &on_delete, "on_update", &on_update, "sure", &sure, "computes",
                        &computes) != 0)
            continue;
        key.columns = load_names(columns, &arena);
        key.parent_columns = load_names(parent_columns, &arena);
        key.column_count = json_array_size(columns);
        key.on_delete = (enum foreign_action)on_delete;
        key.on_update = (enum foreign_action)on_update;
        add_link(links, db, name, &key, sure ? LINK_SURE : LINK_DOUBTED, computes);
    }
    arena_release(&arena);
}

void links_release(struct links *links)
{
    while (links->count)
        remove_link(links, links->count - 1);
    free(links->items);
    map_release(&links->tables, nullptr);
}
