#include "core/format/members.h"

#include "core/base/memory.h"
#include "core/binlog/value_text.h"

struct members *members_new(const struct table *table, struct buffer lead)
{
    struct members *members =
        memory_new(1, sizeof *members + (table->column_count + 1) * sizeof *members->starts);
    members->text = lead;
    for (size_t i = 0; i < table->column_count; i++) {
        members->starts[i] = members->text.size;
        buffer_add_char(&members->text, ',');
        text_add_json_string(&members->text, bytes_of_text(table->columns[i].name));
        buffer_add_char(&members->text, ':');
    }
    members->starts[table->column_count] = members->text.size;
    memset(buffer_reserve(&members->text, MEMBERS_BLOCK_SIZE), 0, MEMBERS_BLOCK_SIZE);
    return members;
}

void members_free(void *entry)
{
    struct members *members = entry;
    buffer_release(&members->text);
    free(members);
}
