/* The tables with selected changes, and what the server says about them today. */
#include "core/base/memory.h"
#include "core/source/catalog.h"
#include "core/undo/ledger.h"

static struct buffer key_of(const char *db, const char *name)
{
    struct buffer key = {};
    buffer_add(&key, db, strlen(db) + 1);
    buffer_add_text(&key, name);
    return key;
}

struct subject *subject_find(struct undo *undo, const char *db, const char *name)
{
    struct buffer key = key_of(db, name);
    struct subject *subject = map_get(&undo->subjects, buffer_bytes(&key));
    buffer_release(&key);
    return subject;
}

static struct subject *add_subject(struct undo *undo, const struct table *table)
{
    struct subject *subject = arena_new(&undo->arena, 1, sizeof *subject);
    subject->seed = undo->subjects.count;
    subject->db = arena_text(&undo->arena, table->db);
    subject->name = arena_text(&undo->arena, table->name);
    struct buffer key = key_of(table->db, table->name);
    map_put(&undo->subjects, buffer_bytes(&key), subject);
    buffer_release(&key);
    return subject;
}

struct subject *subject_add_table(struct undo *undo, struct table *table)
{
    undo->tables = memory_extend(undo->tables, undo->table_count, sizeof(void *));
    undo->tables[undo->table_count++] = table_hold(table);
    struct subject *subject = subject_find(undo, table->db, table->name);
    return subject ? subject : add_subject(undo, table);
}

size_t subject_column_bit(const struct subject *subject, const char *name)
{
    const size_t *bit = map_get(&subject->column_bits, bytes_of_text(name));
    return bit ? *bit : 0;
}

size_t subject_add_column_bit(struct undo *undo, struct subject *subject, const char *name)
{
    size_t *bit = map_get(&subject->column_bits, bytes_of_text(name));
    if (!bit) {
        bit = arena_new(&undo->arena, 1, sizeof *bit);
        *bit = BIT_FIRST_COLUMN + subject->column_bits.count;
        map_put(&subject->column_bits, bytes_of_text(name), bit);
    }
    return *bit;
}

/* Adds every field of every row to `fields`. */
static bool read_fields(struct server *server, const char *sql, struct text_list *fields,
                        struct fault *fault)
{
    if (!server_query(server, sql, fault))
        return false;
    for (const struct bytes *row; (row = server_next_row(server, fault));)
        for (size_t i = 0; i < server_field_count(server); i++)
            text_list_add(fields, row[i].data ? (const char *)row[i].data : "");
    return fault->kind == FAULT_NONE;
}

static void adopt(struct undo *undo, struct table *child)
{
    for (size_t i = 0; i < child->foreign_key_count; i++) {
        const struct foreign_key *key = &child->foreign_keys[i];
        struct subject *parent = subject_find(undo, key->parent_db, key->parent_name);
        if (!parent || (key->on_delete == FOREIGN_NO_ACTION && key->on_update == FOREIGN_NO_ACTION))
            continue;
        parent->children =
            memory_extend(parent->children, parent->child_count, sizeof *parent->children);
        parent->children[parent->child_count++] = (struct child){ table_hold(child), key, false };
    }
}

static bool read_children(struct undo *undo, struct fault *fault)
{
    struct text_list fields = {};
    bool done = read_fields(undo->server,
                            "SELECT DISTINCT TABLE_SCHEMA, TABLE_NAME, REFERENCED_TABLE_SCHEMA, "
                            "REFERENCED_TABLE_NAME FROM information_schema.KEY_COLUMN_USAGE "
                            "WHERE REFERENCED_TABLE_NAME IS NOT NULL ORDER BY 1, 2",
                            &fields, fault);
    char **last = nullptr;
    for (size_t i = 0; done && i < fields.count; i += 4) {
        char **row = &fields.items[i];
        bool repeated = last && strcmp(last[0], row[0]) == 0 && strcmp(last[1], row[1]) == 0;
        if (repeated || !subject_find(undo, row[2], row[3]))
            continue;
        last = row;
        struct table *child = nullptr;
        done = catalog_read_table(undo->server, row[0], row[1], &child, fault);
        if (child)
            adopt(undo, child);
        table_release(child);
    }
    text_list_release(&fields);
    return done;
}

static bool read_triggers(struct undo *undo, struct fault *fault)
{
    struct text_list fields = {};
    bool done = read_fields(undo->server,
                            "SELECT EVENT_OBJECT_SCHEMA, EVENT_OBJECT_TABLE, TRIGGER_NAME "
                            "FROM information_schema.TRIGGERS",
                            &fields, fault);
    for (size_t i = 0; done && i < fields.count; i += 3) {
        struct subject *subject = subject_find(undo, fields.items[i], fields.items[i + 1]);
        if (subject)
            text_list_add(&subject->triggers, fields.items[i + 2]);
    }
    text_list_release(&fields);
    return done;
}

bool subjects_read_relatives(struct undo *undo, struct fault *fault)
{
    const struct stream_options *stream = &undo->options.stream;
    if (undo->subjects.count == 0 || !source_is_server(stream->source))
        return true;
    undo->server = server_connect(stream->source, stream->cancel, fault);
    return undo->server && read_children(undo, fault) && read_triggers(undo, fault);
}

static void release_subject(void *value)
{
    struct subject *subject = value;
    map_release(&subject->column_bits, nullptr);
    for (size_t i = 0; i < subject->child_count; i++)
        table_release(subject->children[i].table);
    free(subject->children);
    text_list_release(&subject->triggers);
}

void subjects_release(struct undo *undo)
{
    for (size_t i = 0; i < undo->table_count; i++)
        table_release(undo->tables[i]);
    free((void *)undo->tables);
    map_release(&undo->subjects, release_subject);
    if (undo->server)
        server_close(undo->server);
}
