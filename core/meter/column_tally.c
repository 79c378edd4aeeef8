#include "core/meter/column_tally.h"

#include "core/base/memory.h"
#include "core/binlog/table_cache.h"

/* Counts go by the columns' names, so they carry on across an ALTER. */
struct table_counts {
    uint64_t updates;
    struct map columns; /* of struct column_count */
};

struct definition_counts {
    struct table_counts *table;
    struct column_count *columns[];
};

struct column_tally {
    struct map tables;
    struct table_cache definitions;
    struct arena arena;
};

struct column_tally *column_tally_new(void)
{
    struct column_tally *tally = memory_new(1, sizeof *tally);
    tally->definitions.free_entry = free;
    return tally;
}

static void release_counts(void *counts)
{
    map_release(&((struct table_counts *)counts)->columns, nullptr);
}

void column_tally_free(struct column_tally *tally)
{
    if (!tally)
        return;
    table_cache_release(&tally->definitions);
    map_release(&tally->tables, release_counts);
    arena_release(&tally->arena);
    free(tally);
}

static struct buffer key_of(const char *db, const char *name)
{
    struct buffer key = {};
    buffer_add(&key, db, strlen(db) + 1);
    buffer_add_text(&key, name);
    return key;
}

static struct definition_counts *add_definition(struct column_tally *tally, const char *db,
                                                const char *name, struct table *table)
{
    struct definition_counts *counts =
        memory_new(1, sizeof *counts + table->column_count * sizeof(void *));
    struct buffer key = key_of(db, name);
    counts->table = map_get(&tally->tables, buffer_bytes(&key));
    if (!counts->table) {
        counts->table = arena_new(&tally->arena, 1, sizeof *counts->table);
        map_put(&tally->tables, buffer_bytes(&key), counts->table);
    }
    buffer_release(&key);
    for (size_t i = 0; i < table->column_count; i++) {
        struct bytes column_name = bytes_of_text(table->columns[i].name);
        struct column_count *column = map_get(&counts->table->columns, column_name);
        if (!column) {
            column = arena_new(&tally->arena, 1, sizeof *column);
            column->name = arena_text(&tally->arena, table->columns[i].name);
            map_put(&counts->table->columns, column_name, column);
        }
        counts->columns[i] = column;
    }
    table_cache_put(&tally->definitions, table, counts);
    return counts;
}

void column_tally_add(struct column_tally *tally, const char *db, const char *name,
                      const struct row *row)
{
    if (!row->before || !row->after)
        return;
    struct definition_counts *counts = table_cache_get(&tally->definitions, row->table);
    if (!counts)
        counts = add_definition(tally, db, name, row->table);
    counts->table->updates++;
    for (size_t i = 0; i < row->table->column_count; i++)
        counts->columns[i]->updates += row_changed(row, i);
}

static int compare_counts(const void *left, const void *right)
{
    const struct column_count *first = left;
    const struct column_count *second = right;
    if (first->updates != second->updates)
        return first->updates > second->updates ? -1 : 1;
    return strcmp(first->name, second->name);
}

struct column_ranking column_tally_rank(const struct column_tally *tally, const char *db,
                                        const char *name)
{
    struct buffer key = key_of(db, name);
    const struct table_counts *table = map_get(&tally->tables, buffer_bytes(&key));
    buffer_release(&key);
    if (!table)
        return (struct column_ranking){};
    struct column_ranking ranking = {
        .updates = table->updates,
        .columns = memory_new(table->columns.count + 1, sizeof *ranking.columns),
    };
    size_t place = 0;
    for (struct map_entry *entry; (entry = map_next(&table->columns, &place));) {
        const struct column_count *column = entry->value;
        if (column->updates > 0)
            ranking.columns[ranking.count++] = *column;
    }
    qsort(ranking.columns, ranking.count, sizeof *ranking.columns, compare_counts);
    return ranking;
}
