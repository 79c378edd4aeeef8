#include "core/binlog/table.h"

#include "core/base/memory.h"
#include "core/binlog/name_case.h"

struct table *table_new(const char *db, const char *name, size_t column_count)
{
    struct table *table = memory_new(1, sizeof *table);
    table->holders = 1;
    table->db = arena_text(&table->arena, db);
    table->name = arena_text(&table->arena, name);
    table->columns = arena_new(&table->arena, column_count, sizeof *table->columns);
    table->column_count = column_count;
    return table;
}

static void copy_column(struct arena *arena, struct column *copy, const struct column *column)
{
    *copy = *column;
    copy->name = arena_text(arena, column->name);
    copy->declared = arena_text(arena, column->declared);
    if (!column->labels)
        return;
    struct bytes *labels = arena_new(arena, column->label_count, sizeof *labels);
    for (size_t i = 0; i < column->label_count; i++)
        labels[i] = arena_copy(arena, column->labels[i]);
    copy->labels = labels;
}

static const char *const *copy_names(struct arena *arena, const char *const *names, size_t count)
{
    const char **copy = arena_new(arena, count, sizeof *copy);
    for (size_t i = 0; i < count; i++)
        copy[i] = arena_text(arena, names[i]);
    return copy;
}

struct foreign_key foreign_key_copy(struct arena *arena, const struct foreign_key *key)
{
    struct foreign_key copy = *key;
    copy.parent_db = arena_text(arena, key->parent_db);
    copy.parent_name = arena_text(arena, key->parent_name);
    copy.columns = copy_names(arena, key->columns, key->column_count);
    copy.parent_columns = copy_names(arena, key->parent_columns, key->column_count);
    return copy;
}

const struct table_name *table_names_copy(struct arena *arena, const struct table_name *names,
                                          size_t count)
{
    struct table_name *copy = count ? arena_new(arena, count, sizeof *copy) : nullptr;
    for (size_t i = 0; i < count; i++) {
        copy[i].db = arena_text(arena, names[i].db);
        copy[i].name = arena_text(arena, names[i].name);
    }
    return copy;
}

struct table *table_copy(const struct table *table)
{
    struct table *copy = table_new(table->db, table->name, table->column_count);
    struct arena *arena = &copy->arena;
    for (size_t i = 0; i < table->column_count; i++)
        copy_column(arena, &copy->columns[i], &table->columns[i]);
    copy->key_count = table->key_count;
    copy->key = arena_new(arena, table->key_count, sizeof *copy->key);
    for (size_t i = 0; i < table->key_count; i++)
        copy->key[i] = table->key[i];
    copy->foreign_key_count = table->foreign_key_count;
    copy->foreign_keys = arena_new(arena, table->foreign_key_count, sizeof *copy->foreign_keys);
    for (size_t i = 0; i < table->foreign_key_count; i++)
        copy->foreign_keys[i] = foreign_key_copy(arena, &table->foreign_keys[i]);
    copy->engine = table->engine;
    copy->members = table_names_copy(arena, table->members, table->member_count);
    copy->member_count = table->member_count;
    copy->mariadb = table->mariadb;
    copy->names = table->names;
    copy->doubt = arena_text(arena, table->doubt);
    copy->versioned = table->versioned;
    copy->row_end_column = table->row_end_column;
    return copy;
}

struct table *table_hold(struct table *table)
{
    if (table)
        atomic_fetch_add(&table->holders, 1);
    return table;
}

void table_release(struct table *table)
{
    while (table && atomic_fetch_sub(&table->holders, 1) == 1) {
        struct table *settled = table->settled;
        arena_release(&table->arena);
        free(table);
        table = settled;
    }
}

int table_find_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (names_match(table->columns[i].name, name))
            return (int)i;
    return -1;
}
