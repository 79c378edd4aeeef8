/* The tables that rules are tried against, from a catalog or from a log. Zeroed, it is empty. */
#pragma once

#include "core/base/map.h"
#include "core/binlog/table.h"
#include "core/source/server.h"

struct inventory_table {
    char *db;
    char *name;
    char *full_name;          /* db.table */
    struct text_list columns; /* none when they are not known */
};

struct inventory {
    struct inventory_table **tables; /* in the order that they were added */
    size_t count;
    struct map by_name;
};

/* Adding a table again changes nothing, but for columns that are new. */
struct inventory_table *inventory_add(struct inventory *inventory, const char *db,
                                      const char *name);
void inventory_add_table(struct inventory *inventory, const struct table *table);
/* Adds the tables that the account may see. */
bool inventory_read(struct inventory *inventory, struct server *server, bool with_columns,
                    struct fault *fault);
void inventory_release(struct inventory *inventory);
