#include "sinks/mongodb/shortcuts.h"

#include <sys/param.h>

#include "core/base/memory.h"
#include "sinks/mongodb/datum.h"
#include "sinks/mongodb/gridfs.h"
#include "sinks/mongodb/staging.h"

enum { TUPLES_AT_ONCE = 20000 };

/* Frees `update`. */
static bool update_all(struct home *home, const bson_t *filter, bson_t *update, struct fault *fault)
{
    bson_t *command = BCON_NEW("update", BCON_UTF8(home_current(home)), "updates", "[", "{", "q",
                               BCON_DOCUMENT(filter), "u", BCON_DOCUMENT(update), "multi",
                               BCON_BOOL(true), "}", "]");
    bson_destroy(update);
    return client_write(home->destination->patient, home->db, command, fault);
}

static char *field_name(const char *prefix, const char *column)
{
    struct buffer name = {};
    buffer_add_text(&name, prefix);
    escape_field(&name, column);
    return buffer_take_text(&name);
}

static void add_number(struct buffer *out, size_t element, const struct value *value)
{
    encode_settle(out, element, datum_encode_key(out, value, true));
}

/* {a: {$in: [1, 2]}}, or for several columns {$or: [{a: 1, b: 2}, ...]}. */
static void match_tuples(struct buffer *out, char *const *fields, size_t width,
                         const struct value *tuples, size_t count)
{
    size_t condition = width == 1 ? encode_open_named(out, fields[0]) : 0;
    encode_named(out, BSON_TYPE_ARRAY, width == 1 ? "$in" : "$or");
    size_t array = encode_open(out);
    for (uint32_t i = 0; i < count; i++) {
        size_t element = encode_item(out, BSON_TYPE_DOCUMENT, i);
        if (width == 1) {
            add_number(out, element, &tuples[i]);
            continue;
        }
        size_t tuple = encode_open(out);
        for (size_t j = 0; j < width; j++)
            add_number(out, encode_named(out, BSON_TYPE_NULL, fields[j]), &tuples[i * width + j]);
        encode_close(out, tuple);
    }
    encode_close(out, array);
    if (width == 1)
        encode_close(out, condition);
}

static bool unlink_some(struct home *home, const struct unlink *unlink, char *const *fields,
                        size_t first, struct fault *fault)
{
    struct buffer match = {};
    match_tuples(&match, fields, unlink->column_count,
                 unlink->tuples + first * unlink->column_count,
                 MIN(TUPLES_AT_ONCE, unlink->tuple_count - first));
    bson_t tuples;
    encoded_wrap(&tuples, buffer_bytes(&match));
    buffer_release(&match);
    bson_t *filter = home_filter(home);
    bson_concat(filter, &tuples);
    bson_destroy(&tuples);
    if (!unlink->set_null)
        return client_delete(home->destination->patient, home->db, home_current(home), filter,
                             fault);
    bson_t nulls = BSON_INITIALIZER;
    for (size_t i = 0; i < unlink->column_count; i++)
        BSON_APPEND_NULL(&nulls, fields[i]);
    bool done = update_all(home, filter, BCON_NEW("$set", BCON_DOCUMENT(&nulls)), fault);
    bson_destroy(&nulls);
    bson_destroy(filter);
    return done;
}

bool shortcut_unlink(struct home *home, const struct unlink *unlink, struct fault *fault)
{
    char **fields = memory_new(unlink->column_count, sizeof *fields);
    for (size_t i = 0; i < unlink->column_count; i++)
        fields[i] = field_name("", unlink->columns[i]);
    bool done = true;
    for (size_t first = 0; done && first < unlink->tuple_count; first += TUPLES_AT_ONCE)
        done = unlink_some(home, unlink, fields, first, fault);
    for (size_t i = 0; i < unlink->column_count; i++)
        free(fields[i]);
    free(fields);
    return done && gridfs_tidy(home, fault);
}

/* Adds `new_column: "$PREFIXold_column"`. A field that is missing stays missing. */
static void add_move(bson_t *fields, const char *prefix, const char *old_column,
                     const char *new_column)
{
    char *path = field_name(prefix, old_column);
    char *name = field_name("", new_column);
    BSON_APPEND_UTF8(fields, name, path);
    free(path);
    free(name);
}

static void add_fill(bson_t *fields, const struct column *column, const struct value *fill)
{
    struct buffer out = {};
    bool exact = true;
    char *name = field_name("", column->name);
    size_t literal = encode_open_named(&out, name);
    size_t element = encode_named(&out, BSON_TYPE_NULL, "$literal");
    encode_settle(&out, element, datum_encode(&out, fill, datum_is_wide(column), &exact));
    encode_close(&out, literal);
    bson_t field;
    encoded_wrap(&field, buffer_bytes(&out));
    bson_concat(fields, &field);
    bson_destroy(&field);
    buffer_release(&out);
    free(name);
}

/* Each document is rebuilt in one step, so that readers never see it half changed. */
static bson_t *reshape_command(const struct home *home, const struct reshape *reshape)
{
    const struct table *after = reshape->after;
    bson_t *fields = BCON_NEW("_id", "$_id");
    bson_t exact = BSON_INITIALIZER;
    for (size_t i = 0; i < after->column_count; i++) {
        if (after->columns[i].hidden)
            continue;
        if (reshape->origins[i] < 0) {
            add_fill(fields, &after->columns[i], &reshape->fills[i]);
            continue;
        }
        const char *old_column = reshape->before->columns[reshape->origins[i]].name;
        add_move(fields, "$", old_column, after->columns[i].name);
        add_move(&exact, "$_exact.", old_column, after->columns[i].name);
    }
    BCON_APPEND(fields, "_exact", "{", "$cond", "[", "{", "$eq", "[", BCON_DOCUMENT(&exact), "{",
                "}", "]", "}", "$$REMOVE", BCON_DOCUMENT(&exact), "]", "}");
    bson_t *filter = home_filter(home);
    bson_t *command = BCON_NEW("update", BCON_UTF8(home->collection), "updates", "[", "{", "q",
                               BCON_DOCUMENT(filter), "u", "[", "{", "$replaceWith",
                               BCON_DOCUMENT(fields), "}", "]", "multi", BCON_BOOL(true), "}", "]");
    bson_destroy(filter);
    bson_destroy(fields);
    bson_destroy(&exact);
    return command;
}

bool shortcut_reshape(struct home *home, const struct reshape *reshape, bool *done,
                      struct fault *fault)
{
    if (!gridfs_learn(home, fault))
        return false;
    /* A multiset's ids and a file's metadata depend on the columns. */
    if (!mirror_has_key(reshape->after) || home->file_holders.count || home->target->staged)
        return true;
    struct client *client = home->destination->patient;
    *done = client_write(client, home->db, reshape_command(home, reshape), fault);
    /* An index or a validator may refuse the new shape part of the way: a copy then says which. */
    return *done || (fault->kind == FAULT_CONFIG && bson_has_field(&client->reply, "writeErrors"));
}

static bool has_own_settings(struct home *home, bool *has, struct fault *fault)
{
    bson_t *listing;
    bson_t indexes = BSON_INITIALIZER;
    bson_t options;
    bool done = home_describe(home, home->collection, &listing, fault) &&
                (!listing || staging_list_indexes(home, &indexes, fault));
    *has = !bson_empty(&indexes) ||
           (listing && reply_document(listing, "options", &options) && !bson_empty(&options));
    bson_destroy(listing);
    bson_destroy(&indexes);
    return done;
}

bool shortcut_rename(struct home *from, struct home *to, bool *done, struct fault *fault)
{
    bool keeps_settings = false;
    if (!gridfs_learn(from, fault) || !has_own_settings(to, &keeps_settings, fault))
        return false;
    /* A move to another database is a copy in MongoDB too. */
    if (from->file_holders.count || keeps_settings || strcmp(from->db, to->db) != 0)
        return true;
    *done = staging_move(from, from->collection, to, fault) && home_delete_record(from, fault);
    return *done;
}
