#include "core/schema/definition_text.h"

#include "core/schema/alter.h"
#include "core/schema/literal.h"

static const char *const type_words[] = {
    [COLUMN_TINYINT] = "tinyint",
    [COLUMN_SMALLINT] = "smallint",
    [COLUMN_MEDIUMINT] = "mediumint",
    [COLUMN_INT] = "int",
    [COLUMN_BIGINT] = "bigint",
    [COLUMN_DECIMAL] = "decimal",
    [COLUMN_FLOAT] = "float",
    [COLUMN_DOUBLE] = "double",
    [COLUMN_BIT] = "bit",
    [COLUMN_YEAR] = "year",
    [COLUMN_DATE] = "date",
    [COLUMN_TIME] = "time",
    [COLUMN_DATETIME] = "datetime",
    [COLUMN_TIMESTAMP] = "timestamp",
    [COLUMN_CHAR] = "char",
    [COLUMN_VARCHAR] = "varchar",
    [COLUMN_TEXT] = "text",
    [COLUMN_ENUM] = "enum",
    [COLUMN_SET] = "set",
    [COLUMN_JSON] = "json",
    [COLUMN_GEOMETRY] = "geometry",
    [COLUMN_VECTOR] = "vector",
    [COLUMN_UUID] = "uuid",
    [COLUMN_INET4] = "inet4",
    [COLUMN_INET6] = "inet6",
};

static void add_label(struct buffer *out, struct bytes label)
{
    static const char special[] = { '\0', '\n', '\r', '\\', '\'' };
    static const char *const escapes[] = { "\\0", "\\n", "\\r", "\\\\", "''" };
    buffer_add_char(out, '\'');
    for (size_t i = 0; i < label.size; i++) {
        const char *found = memchr(special, label.data[i], sizeof special);
        if (found)
            buffer_add_text(out, escapes[found - special]);
        else
            buffer_add(out, &label.data[i], 1);
    }
    buffer_add_char(out, '\'');
}

static void add_labels(struct buffer *out, const struct field *field)
{
    for (size_t i = 0; i < field->label_count; i++) {
        buffer_add_char(out, i ? ',' : '(');
        add_label(out, field->labels[i]);
    }
    buffer_add_char(out, ')');
}

static void add_string_type(struct buffer *out, const struct field *field)
{
    bool binary = field_is_binary(field);
    uint32_t length = field->length;
    if (field->type == COLUMN_TEXT && !field->length_in_characters) {
        const char *size = length == UINT32_MAX ? "long" : length > UINT16_MAX ? "medium" : "";
        buffer_format(out, "%s%s", length == UINT8_MAX ? "tiny" : size, binary ? "blob" : "text");
    } else if (binary) {
        buffer_format(out, "%sbinary(%u)", field->type == COLUMN_VARCHAR ? "var" : "", length);
    } else {
        buffer_format(out, "%s(%u)", type_words[field->type], length);
    }
}

void field_add_type(struct buffer *out, const struct field *field)
{
    if (field->type >= COLUMN_CHAR && field->type <= COLUMN_TEXT) {
        add_string_type(out, field);
        return;
    }
    buffer_add_text(out, field->shape ? field->shape : type_words[field->type]);
    if (field->labels)
        add_labels(out, field);
    else if (field->length && field->type >= COLUMN_DECIMAL && field->type <= COLUMN_DOUBLE)
        buffer_format(out, "(%u,%u)", field->length, field->scale);
    else if (field->length || field->scale)
        buffer_format(out, "(%u)", field->length ? field->length : field->scale);
    if (field->is_unsigned && field->type <= COLUMN_DOUBLE)
        buffer_add_text(out, field->zerofill ? " unsigned zerofill" : " unsigned");
}

static void add_charset(struct buffer *out, struct charset_choice text)
{
    buffer_format(out, " CHARSET %s", text.charset ? charset_name(text.charset) : "unknown");
}

static void add_field(struct buffer *out, const struct definition *definition,
                      const struct field *field)
{
    static const char *const roles[] = {
        [FIELD_PLAIN] = "",
        [FIELD_STORED] = " AS (0) STORED",
        [FIELD_VIRTUAL] = " AS (0)",
        [FIELD_ROW_START] = " AS ROW START",
        [FIELD_ROW_END] = " AS ROW END",
    };
    sql_add_name(out, field->name);
    buffer_add_char(out, ' ');
    field_add_type(out, field);
    if (field_is_string(field) && (field->text.charset != definition->text.charset ||
                                   (definition->text.from_database && !field->text.from_database)))
        add_charset(out, field->text);
    buffer_format(out, "%s%s%s%s%s", roles[field->role], field->nullable ? "" : " NOT NULL",
                  field->auto_increment ? " AUTO_INCREMENT" : "",
                  field->auto_updated ? " ON UPDATE NOW()" : "",
                  field->invisible ? " INVISIBLE" : "");
}

static void add_parts(struct buffer *out, const char *const *columns, const uint32_t *prefixes,
                      size_t count)
{
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, i ? "," : " (");
        if (columns[i])
            sql_add_name(out, columns[i]);
        else
            buffer_add_text(out, "(0)");
        if (prefixes && prefixes[i])
            buffer_format(out, "(%u)", prefixes[i]);
    }
    buffer_add_char(out, ')');
}

static void add_index(struct buffer *out, const struct index *index)
{
    buffer_format(out, ", %sKEY ", index->primary ? "PRIMARY " : index->unique ? "UNIQUE " : "");
    sql_add_name(out, index->name);
    add_parts(out, index->columns, index->prefixes, index->part_count);
    if (index->hash)
        buffer_add_text(out, " USING HASH");
}

static void add_reference(struct buffer *out, const struct reference *reference)
{
    static const char *const actions[] = { [FOREIGN_NO_ACTION] = "NO ACTION",
                                           [FOREIGN_CASCADE] = "CASCADE",
                                           [FOREIGN_SET_NULL] = "SET NULL" };
    const struct foreign_key *key = &reference->key;
    buffer_add_text(out, ", CONSTRAINT ");
    sql_add_name(out, reference->name);
    buffer_add_text(out, " FOREIGN KEY");
    add_parts(out, key->columns, nullptr, key->column_count);
    buffer_add_text(out, " REFERENCES ");
    sql_add_table(out, key->parent_db, key->parent_name);
    add_parts(out, key->parent_columns, nullptr, key->column_count);
    buffer_format(out, " ON DELETE %s ON UPDATE %s", actions[key->on_delete],
                  actions[key->on_update]);
}

bool definition_add_text(struct buffer *out, const struct definition *definition)
{
    if (definition->inverted)
        return false;
    buffer_add_text(out, "CREATE TABLE t ");
    for (size_t i = 0; i < definition->field_count; i++) {
        buffer_add_text(out, i ? ", " : "(");
        add_field(out, definition, &definition->fields[i]);
    }
    for (size_t i = 0; i < definition->index_count; i++)
        add_index(out, &definition->indexes[i]);
    for (size_t i = 0; i < definition->reference_count; i++)
        add_reference(out, &definition->references[i]);
    buffer_add_char(out, ')');
    if (!definition->text.from_database)
        add_charset(out, definition->text);
    if (definition->engine)
        buffer_format(out, " ENGINE=%s", definition->engine->name);
    for (size_t i = 0; i < definition->member_count; i++) {
        buffer_add_text(out, i ? "," : " UNION=(");
        sql_add_table(out, definition->members[i].db, definition->members[i].name);
    }
    if (definition->member_count)
        buffer_add_char(out, ')');
    if (definition->versioned)
        buffer_add_text(out, " WITH SYSTEM VERSIONING");
    return true;
}

struct definition *definition_from_text(struct bytes text, const char *db,
                                        const struct dialect *dialect)
{
    struct arena arena = {};
    const struct ddl *ddl = ddl_parse(text, db, dialect, &arena);
    struct definition *definition = nullptr;
    if (ddl->kind == DDL_CREATE_TABLE)
        definition = definition_create(ddl, (struct charset_choice){ .from_database = true });
    arena_release(&arena);
    return definition;
}

struct definition *definition_from_saved(const char *text)
{
    return definition_from_text(bytes_of_text(text), "",
                                &(struct dialect){ .author = AUTHOR_ROWTAP });
}
