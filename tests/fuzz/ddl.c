/* The input is a script. Its statements are followed and inverted as those of a log are, and then
 * it is read as a schema file. Its fourth byte, within an opening comment, chooses the dialect. */
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

#include "core/binlog/utf8.h"
#include "core/schema/alter.h"
#include "core/schema/definition_text.h"
#include "core/schema/describe.h"
#include "core/schema/follow.h"
#include "core/schema/schema_file.h"
#include "core/schema/secrets.h"

static struct dialect choose_dialect(unsigned bits)
{
    return (struct dialect){
        .mariadb = bits & 1,
        .version = bits & 1 ? 101119 : 80402,
        .folds_names = bits & 2,
        .timestamps_not_null = bits & 4,
        .sql_mode = (bits & 8 ? MODE_ANSI_QUOTES | MODE_REAL_AS_FLOAT : 0) |
                    (bits & 128 ? MODE_ORACLE | MODE_MSSQL | MODE_NO_BACKSLASH_ESCAPES : 0),
    };
}

/* What a checkpoint holds must be readable, and mean the same. */
static void check_saved_text(const struct definition *definition)
{
    struct buffer saved = {};
    struct buffer again = {};
    if (definition && definition_add_text(&saved, definition)) {
        struct definition *restored = definition_from_saved(buffer_text(&saved));
        assert(restored && definition_add_text(&again, restored));
        assert(bytes_equal(buffer_bytes(&saved), buffer_bytes(&again)));
        definition_release(restored);
    }
    buffer_release(&saved);
    buffer_release(&again);
}

static void follow(struct schema *schema, struct bytes sql, const struct dialect *dialect)
{
    struct arena arena = {};
    struct effect_list effects = {};
    sql = utf8_repair(sql, &arena);
    const struct ddl *ddl = ddl_parse(sql, "d", dialect, &arena);
    secrets_remove(sql, dialect, ddl, &arena);
    bool alters = ddl->kind == DDL_ALTER_TABLE;
    struct definition *later = alters ? schema_find(schema, ddl->tables[0]) : nullptr;
    struct definition *earlier = later ? definition_invert(later, ddl) : nullptr;
    if (earlier)
        definition_release(definition_invert(earlier, ddl));
    table_release(describe_definition("d", "t", earlier));
    definition_release(earlier);
    schema_follow(schema, ddl, &effects, &arena);
    if (alters || ddl->kind == DDL_CREATE_TABLE) {
        later = schema_find(schema, ddl->tables[0]);
        check_saved_text(later);
        definition_release(alters && later ? definition_invert(later, ddl) : nullptr);
    }
    effect_list_release(&effects);
    arena_release(&arena);
}

static void check_restores(struct schema *schema)
{
    struct fault fault;
    struct schema restored = {};
    json_t *saved = schema_save(schema);
    assert(schema_restore(&restored, saved, &fault));
    json_decref(saved);
    schema_release(&restored);
}

static void run(struct bytes input)
{
    struct fault fault;
    struct dialect dialect = choose_dialect(input.size > 3 ? input.data[3] : 0);
    struct schema schema = {};
    schema_create_database(&schema, "d", charset_by_name("utf8mb4"), false);
    for (struct bytes rest = input; rest.size;) {
        struct bytes sql = fuzz_copy(fuzz_take(&rest, ";\n"));
        follow(&schema, sql, &dialect);
        free((void *)sql.data);
    }
    check_restores(&schema);
    schema_release(&schema);
    if (schema_load_file(&schema, fuzz_file(input), &dialect, &fuzz_listener, &fault))
        check_restores(&schema);
    schema_release(&schema);
}

const struct fuzz_target ddl_target = { .name = "ddl", .run = run };
