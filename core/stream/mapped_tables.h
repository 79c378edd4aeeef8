/* From the table id in a rows event to its table. The servers repeat a table's map before every
 * statement, often under a new id, so a map is parsed and named only when its bytes change. */
#pragma once

#include "core/base/map.h"
#include "core/binlog/event.h"
#include "core/schema/statement.h"

struct mapped_table {
    struct buffer map;   /* the event's body, after its id and flags */
    uint64_t offset;     /* of the latest such event */
    struct table *table; /* NULL until rows need it */
};

/* Zeroed, it is empty. */
struct mapped_tables {
    struct map by_name;
    struct table_binding *bindings; /* of the current statement */
    size_t binding_count;
    size_t binding_capacity;
};

bool mapped_tables_bind(struct mapped_tables *tables, const struct event *event,
                        struct fault *fault);
/* NULL when the statement has mapped no such id. */
struct mapped_table *mapped_tables_find(const struct mapped_tables *tables, uint64_t id);
void mapped_tables_end_statement(struct mapped_tables *tables);
/* Forgets the definitions that the statement may have changed. */
void mapped_tables_follow(struct mapped_tables *tables, const struct statement *statement);
void mapped_tables_release(struct mapped_tables *tables);
