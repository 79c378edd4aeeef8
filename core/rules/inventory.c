#include "core/rules/inventory.h"

#include "core/base/memory.h"
#include "core/source/catalog.h"

/* Free it. Unlike db.table, it is different for every table. */
static char *key_of(const char *db, const char *name)
{
    return memory_format("%zu %s%s", strlen(db), db, name);
}

static struct inventory_table *find(const struct inventory *inventory, const char *db,
                                    const char *name)
{
    char *key = key_of(db, name);
    struct inventory_table *table = map_get(&inventory->by_name, bytes_of_text(key));
    free(key);
    return table;
}

struct inventory_table *inventory_add(struct inventory *inventory, const char *db, const char *name)
{
    struct inventory_table *table = find(inventory, db, name);
    if (table)
        return table;
    table = memory_new(1, sizeof *table);
    table->db = memory_text(db);
    table->name = memory_text(name);
    table->full_name = memory_format("%s.%s", db, name);
    char *key = key_of(db, name);
    map_put(&inventory->by_name, bytes_of_text(key), table);
    free(key);
    inventory->tables =
        memory_extend(inventory->tables, inventory->count, sizeof(struct inventory_table *));
    inventory->tables[inventory->count++] = table;
    return table;
}

void inventory_add_table(struct inventory *inventory, const struct table *table)
{
    struct text_list *columns = &inventory_add(inventory, table->db, table->name)->columns;
    bool is_new = columns->count == 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (!column->hidden && (is_new || !text_list_has(columns, column->name)))
            text_list_add(columns, column->name);
    }
}

static void add_listed(void *context, const char *db, const char *name, uint64_t)
{
    inventory_add(context, db, name);
}

static bool read_columns(struct inventory *inventory, struct server *server, struct fault *fault)
{
    if (!server_query(
            server,
            "SELECT table_schema, table_name, column_name FROM information_schema.columns"
            " WHERE table_schema NOT IN ('information_schema','performance_schema','sys')",
            fault))
        return false;
    for (const struct bytes *row; (row = server_next_row(server, fault));) {
        struct inventory_table *table =
            find(inventory, (const char *)row[0].data, (const char *)row[1].data);
        if (table)
            text_list_add(&table->columns, (const char *)row[2].data);
    }
    return fault->kind == FAULT_NONE;
}

bool inventory_read(struct inventory *inventory, struct server *server, bool with_columns,
                    struct fault *fault)
{
    return catalog_list_tables(server, false, add_listed, inventory, fault) &&
           (!with_columns || read_columns(inventory, server, fault));
}

static void free_table(void *entry)
{
    struct inventory_table *table = entry;
    free(table->db);
    free(table->name);
    free(table->full_name);
    text_list_release(&table->columns);
    free(table);
}

void inventory_release(struct inventory *inventory)
{
    map_release(&inventory->by_name, free_table);
    free(inventory->tables);
    *inventory = (struct inventory){};
}
