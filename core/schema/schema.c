#include "core/schema/schema.h"

#include "core/base/memory.h"
#include "core/schema/definition_text.h"

/* Names that were dropped are remembered for CREATE ... IF NOT EXISTS, while there are few. */
enum { MOST_NAMES_WITH_ABSENT = 20000, SAVED_VERSION = 1 };

struct entry {
    enum presence presence;
    struct definition *definition;
    json_t *text; /* made when it is first saved */
};

struct database {
    enum presence presence;
    bool complete; /* a table with no entry is absent */
    const struct charset *charset;
    struct map tables;
};

struct bytes table_name_key(struct table_name table, struct buffer *room)
{
    room->size = 0;
    buffer_add(room, table.db, strlen(table.db) + 1);
    buffer_add_text(room, table.name);
    return buffer_bytes(room);
}

bool table_names_equal(struct table_name left, struct table_name right)
{
    return left.name && right.name && strcmp(left.name, right.name) == 0 &&
           strcmp(left.db, right.db) == 0;
}

static void free_entry(void *value)
{
    struct entry *entry = value;
    if (!entry)
        return;
    definition_release(entry->definition);
    json_decref(entry->text);
    free(entry);
}

static void free_database(void *value)
{
    struct database *database = value;
    if (database)
        map_release(&database->tables, free_entry);
    free(database);
}

static void mark_changed(struct schema *schema)
{
    json_decref(schema->saved);
    schema->saved = nullptr;
}

void schema_release(struct schema *schema)
{
    map_release(&schema->databases, free_database);
    map_release(&schema->parents, nullptr);
    mark_changed(schema);
}

static struct database *find_database(const struct schema *schema, const char *db)
{
    return map_get(&schema->databases, bytes_of_text(db));
}

static struct database *edit_database(struct schema *schema, const char *db)
{
    struct database *database = find_database(schema, db);
    if (!database) {
        database = memory_new(1, sizeof *database);
        map_put(&schema->databases, bytes_of_text(db), database);
    }
    mark_changed(schema);
    return database;
}

struct definition *schema_find(const struct schema *schema, struct table_name table)
{
    const struct database *database = find_database(schema, table.db);
    const struct entry *entry =
        database ? map_get(&database->tables, bytes_of_text(table.name)) : nullptr;
    return entry ? entry->definition : nullptr;
}

enum presence schema_presence(const struct schema *schema, struct table_name table)
{
    const struct database *database = find_database(schema, table.db);
    if (!database)
        return PRESENCE_UNKNOWN;
    const struct entry *entry = map_get(&database->tables, bytes_of_text(table.name));
    if (entry)
        return entry->presence;
    return database->complete ? PRESENCE_ABSENT : PRESENCE_UNKNOWN;
}

static void set_entry(struct schema *schema, struct table_name table, enum presence presence,
                      struct definition *definition)
{
    struct database *database = edit_database(schema, table.db);
    struct bytes key = bytes_of_text(table.name);
    bool implied = presence == (database->complete ? PRESENCE_ABSENT : PRESENCE_UNKNOWN);
    if (implied ||
        (presence == PRESENCE_ABSENT && database->tables.count > MOST_NAMES_WITH_ABSENT)) {
        free_entry(map_remove(&database->tables, key));
        return;
    }
    struct entry *entry = memory_new(1, sizeof *entry);
    *entry = (struct entry){ .presence = presence, .definition = definition_hold(definition) };
    free_entry(map_put(&database->tables, key, entry));
    if (presence == PRESENCE_THERE)
        database->presence = PRESENCE_THERE;
}

static void note_parents(struct schema *schema, const struct definition *definition)
{
    struct buffer room = {};
    for (size_t i = 0; definition && i < definition->reference_count; i++) {
        const struct foreign_key *key = &definition->references[i].key;
        struct table_name parent = { key->parent_db, key->parent_name };
        map_put(&schema->parents, table_name_key(parent, &room), schema);
    }
    buffer_release(&room);
}

bool schema_is_parent(const struct schema *schema, struct table_name table)
{
    struct buffer room = {};
    bool found = map_get(&schema->parents, table_name_key(table, &room)) != nullptr;
    buffer_release(&room);
    return found;
}

void schema_put(struct schema *schema, struct table_name table, struct definition *definition)
{
    note_parents(schema, definition);
    set_entry(schema, table, PRESENCE_THERE, definition);
}

void schema_drop(struct schema *schema, struct table_name table)
{
    set_entry(schema, table, PRESENCE_ABSENT, nullptr);
}

void schema_forget(struct schema *schema, struct table_name table)
{
    set_entry(schema, table, PRESENCE_UNKNOWN, nullptr);
}

static void revise_database(struct schema *schema, const struct database *database,
                            schema_reviser *visit, const void *context)
{
    size_t place = 0;
    for (struct map_entry *each; database && (each = map_next(&database->tables, &place));) {
        struct entry *entry = each->value;
        struct definition *revised =
            entry->definition ? visit(context, entry->definition) : nullptr;
        if (!revised)
            continue;
        definition_release(entry->definition);
        json_decref(entry->text);
        *entry = (struct entry){ .presence = PRESENCE_THERE, .definition = revised };
        note_parents(schema, revised);
        mark_changed(schema);
    }
}

void schema_revise(struct schema *schema, schema_reviser *visit, const void *context)
{
    size_t place = 0;
    for (struct map_entry *each; (each = map_next(&schema->databases, &place));)
        revise_database(schema, each->value, visit, context);
}

struct charset_choice schema_database_charset(const struct schema *schema, const char *db)
{
    const struct database *database = find_database(schema, db);
    const struct charset *charset = database ? database->charset : nullptr;
    return (struct charset_choice){ .charset = charset, .from_database = !charset };
}

static struct definition *settle_charset(const void *charset, struct definition *definition)
{
    return definition_awaits_charset(definition) ? definition_settle_charset(definition, charset)
                                                 : nullptr;
}

void schema_learn_charset(struct schema *schema, const char *db, const struct charset *charset)
{
    revise_database(schema, find_database(schema, db), settle_charset, charset);
    edit_database(schema, db)->charset = charset;
}

void schema_change_charset(struct schema *schema, const char *db, const struct charset *charset)
{
    revise_database(schema, find_database(schema, db), settle_charset, nullptr);
    edit_database(schema, db)->charset = charset;
}

static void reset_database(struct schema *schema, const char *db, enum presence presence,
                           const struct charset *charset)
{
    struct database *database = edit_database(schema, db);
    map_release(&database->tables, free_entry);
    *database = (struct database){ .presence = presence, .complete = true, .charset = charset };
}

void schema_create_database(struct schema *schema, const char *db, const struct charset *charset,
                            bool conditional)
{
    if (!conditional || edit_database(schema, db)->presence == PRESENCE_ABSENT)
        reset_database(schema, db, PRESENCE_THERE, charset);
}

void schema_drop_database(struct schema *schema, const char *db)
{
    reset_database(schema, db, PRESENCE_ABSENT, nullptr);
    if (schema->databases.count > MOST_NAMES_WITH_ABSENT)
        free_database(map_remove(&schema->databases, bytes_of_text(db)));
}

static json_t *save_database(const struct database *database)
{
    json_t *tables = json_object();
    struct buffer text = {};
    size_t place = 0;
    for (struct map_entry *each; (each = map_next(&database->tables, &place));) {
        struct entry *entry = each->value;
        text.size = 0;
        if (!entry->text && entry->definition && definition_add_text(&text, entry->definition))
            entry->text = json_string(buffer_text(&text));
        if (entry->text)
            json_object_set(tables, (const char *)each->key.data, entry->text);
    }
    buffer_release(&text);
    return json_pack("{s:s*, s:o}", "charset",
                     database->charset ? charset_name(database->charset) : nullptr, "tables",
                     tables);
}

json_t *schema_save(struct schema *schema)
{
    if (!schema->saved) {
        json_t *databases = json_object();
        size_t place = 0;
        for (struct map_entry *each; (each = map_next(&schema->databases, &place));) {
            const struct database *database = each->value;
            if (database->charset || database->tables.count)
                json_object_set_new(databases, (const char *)each->key.data,
                                    save_database(database));
        }
        schema->saved = json_pack("{s:i, s:o}", "version", SAVED_VERSION, "databases", databases);
    }
    return json_incref(schema->saved);
}

static bool restore_database(struct schema *schema, const char *db, json_t *saved)
{
    const char *charset = nullptr;
    json_t *tables = nullptr;
    if (json_unpack(saved, "{s?s, s:o}", "charset", &charset, "tables", &tables) != 0)
        return false;
    edit_database(schema, db)->charset = charset ? charset_by_name(charset) : nullptr;
    for (void *each = json_object_iter(tables); each; each = json_object_iter_next(tables, each)) {
        const char *text = json_string_value(json_object_iter_value(each));
        if (!text)
            return false;
        struct definition *definition = definition_from_saved(text);
        schema_put(schema, (struct table_name){ db, json_object_iter_key(each) }, definition);
        definition_release(definition);
    }
    return true;
}

bool schema_restore(struct schema *schema, json_t *saved, struct fault *fault)
{
    int version = 0;
    json_t *all = nullptr;
    bool sound = json_unpack(saved, "{s:i, s:o}", "version", &version, "databases", &all) == 0 &&
                 version == SAVED_VERSION;
    for (void *each = json_object_iter(all); sound && each; each = json_object_iter_next(all, each))
        sound = restore_database(schema, json_object_iter_key(each), json_object_iter_value(each));
    return sound ||
           fault_set(fault, FAULT_CORRUPT,
                     "use the rowtap that wrote the checkpoint, or begin again with --restart",
                     "the saved table definitions are damaged, or of another version");
}
