#include "core/stream/late_renames.h"

#include "core/binlog/table_map.h"
#include "core/schema/follow.h"

enum { FIRST_THAT_FORBIDS = 8'00'00, ID_AND_FLAGS_BYTES = 8 };
enum { OLD_DB, OLD_NAME, NEW_DB, NEW_NAME, RENAME_PARTS };

static bool allows_them(const struct group *rows)
{
    return !rows->format.mariadb && rows->format.server_version < FIRST_THAT_FORBIDS;
}

void late_renames_add(struct group *rows, const struct effect *effects, size_t count)
{
    for (size_t i = 0; allows_them(rows) && i < count; i++) {
        if (effects[i].kind != EFFECT_RENAME)
            continue;
        text_list_add(&rows->renames, effects[i].db);
        text_list_add(&rows->renames, effects[i].name);
        text_list_add(&rows->renames, effects[i].new_db);
        text_list_add(&rows->renames, effects[i].new_name);
    }
}

struct search {
    struct group *rows;
    bool folds_names;
};

static bool visit(void *context, const struct query *query, const struct position *)
{
    if (query_is_plain_dml(query))
        return true;
    const struct search *search = context;
    struct arena scratch = {};
    struct schema unknown = {};
    struct effect_list effects = {};
    struct logged_sql logged = logged_sql_read(query, search->folds_names, &scratch);
    schema_follow(&unknown, ddl_parse_logged(&logged, &scratch), &effects, &scratch);
    late_renames_add(search->rows, effects.items, effects.count);
    effect_list_release(&effects);
    schema_release(&unknown);
    arena_release(&scratch);
    return true;
}

bool late_renames_find(struct group *rows, struct log *log, const struct position *until,
                       struct fault *fault)
{
    struct search search = { rows, log->server && server_facts(log->server)->folds_names };
    text_list_release(&rows->renames);
    return !allows_them(rows) || log_scan_statements(log, &rows->transaction.start, until, visit,
                                                     &search, nullptr, fault);
}

struct bytes late_renames_apply(const struct group *rows, struct bytes map, struct buffer *room)
{
    if (rows->renames.count == 0)
        return map;
    struct cursor in = cursor_over(map);
    struct bytes head = cursor_bytes(&in, ID_AND_FLAGS_BYTES);
    struct bytes db = table_map_take_name(&in);
    struct bytes name = table_map_take_name(&in);
    if (in.overrun)
        return map;
    for (size_t i = 0; i < rows->renames.count; i += RENAME_PARTS) {
        char *const *rename = &rows->renames.items[i];
        if (bytes_equal(db, bytes_of_text(rename[OLD_DB])) &&
            bytes_equal(name, bytes_of_text(rename[OLD_NAME]))) {
            db = bytes_of_text(rename[NEW_DB]);
            name = bytes_of_text(rename[NEW_NAME]);
        }
    }
    buffer_add_bytes(room, head);
    table_map_add_name(room, db);
    table_map_add_name(room, name);
    buffer_add(room, in.next, in.left);
    return buffer_bytes(room);
}
