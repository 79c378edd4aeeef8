/* Columns, indexes and foreign keys, as CREATE TABLE and ALTER TABLE declare them. */
#include <ctype.h>

#include "core/schema/parser.h"

enum { FIRST_MYSQL_WITH_INLINE_REFERENCES = 90000, FIRST_MARIADB_WITH_INLINE_REFERENCES = 100500 };
enum { FIRST_MYSQL_THAT_IGNORES_HASH = 80000 };

static struct index index_over(struct parser *parser, const char *const *columns, size_t count)
{
    struct index index = {
        .columns = arena_new(parser->arena, count, sizeof *index.columns),
        .prefixes = arena_new(parser->arena, count, sizeof *index.prefixes),
        .part_count = count,
    };
    for (size_t i = 0; i < count; i++)
        index.columns[i] = columns[i];
    return index;
}

static void read_index_type(struct parser *parser, struct index *index)
{
    if (parser_accept_any(parser, "USING TYPE")) {
        const struct dialect *dialect = parser->lexer.dialect;
        index->hash = (dialect->mariadb || dialect->author == AUTHOR_ROWTAP) &&
                      parser_sees_any(parser, "HASH");
        parser->ddl->remakes_indexes |=
            !parser_sees_any(parser, "HASH") || dialect->version < FIRST_MYSQL_THAT_IGNORES_HASH;
        parser_skip(parser);
    }
}

void parse_index_parts(struct parser *parser, struct index *index)
{
    const char *columns[INDEX_MAX_PARTS] = {};
    uint32_t prefixes[INDEX_MAX_PARTS] = {};
    size_t count = 0;
    read_index_type(parser, index);
    parser_expect(parser, "(");
    do {
        if (!parser_sees_any(parser, "(")) {
            columns[count] = parser_name(parser);
            if (parser_accept(parser, "(")) {
                prefixes[count] = parser_number(parser);
                parser_expect(parser, ")");
            }
        }
        /* A period in a key stands for its end and its start, if the statement names them. */
        if (parser_accept(parser, "WITHOUT OVERLAPS")) {
            bool known = parser->period && count + 1 < INDEX_MAX_PARTS;
            columns[count] = known ? parser->period[1] : nullptr;
            if (known)
                columns[++count] = parser->period[0];
        }
        parser_skip_item(parser);
    } while (++count < INDEX_MAX_PARTS && parser_accept(parser, ","));
    parser_expect(parser, ")");
    struct index parts = index_over(parser, columns, count);
    index->columns = parts.columns;
    index->prefixes = memcpy(parts.prefixes, prefixes, count * sizeof *prefixes);
    index->part_count = count;
    read_index_type(parser, index);
}

static const char *const *read_column_list(struct parser *parser, size_t *count)
{
    struct index list = {};
    parse_index_parts(parser, &list);
    for (size_t i = 0; i < list.part_count; i++)
        if (!list.columns[i])
            parser_fail(parser);
    *count = list.part_count;
    return list.columns;
}

static enum foreign_action read_action(struct parser *parser)
{
    if (parser_accept(parser, "CASCADE"))
        return FOREIGN_CASCADE;
    if (parser_accept(parser, "SET NULL"))
        return FOREIGN_SET_NULL;
    parser_accept_any(parser, "SET NO");
    parser_skip(parser);
    return FOREIGN_NO_ACTION;
}

/* MariaDB takes the child's names, and MySQL the parent's primary key. */
static const char *const *implied_parent_columns(struct parser *parser,
                                                 const struct foreign_key *key)
{
    if (parser->lexer.dialect->mariadb)
        return key->columns;
    const char **columns = arena_new(parser->arena, key->column_count, sizeof *columns);
    for (size_t i = 0; i < key->column_count; i++)
        columns[i] = "";
    return columns;
}

/* After the word REFERENCES. */
static void read_parent(struct parser *parser, struct foreign_key *key)
{
    const char *session_db = parser->db;
    parser->db = parser->ddl->tables[0].db;
    struct table_name parent = parser_table_name(parser);
    parser->db = session_db;
    key->parent_db = parent.db;
    key->parent_name = parent.name;
    size_t count = key->column_count;
    if (parser_sees_any(parser, "("))
        key->parent_columns = read_column_list(parser, &count);
    else
        key->parent_columns = implied_parent_columns(parser, key);
    if (count != key->column_count)
        key->parent_columns = nullptr;
    if (parser_accept(parser, "MATCH"))
        parser_skip(parser);
    for (;;) {
        if (parser_accept(parser, "ON DELETE"))
            key->on_delete = read_action(parser);
        else if (parser_accept(parser, "ON UPDATE"))
            key->on_update = read_action(parser);
        else
            return;
    }
}

/* `clause->index` has the name for the index that the server makes if there is none. */
static void add_reference(struct parser *parser, struct clause *clause)
{
    const struct foreign_key *key = &clause->reference.key;
    if (!key->parent_columns)
        parser_fail(parser);
    clause->kind = CLAUSE_ADD_REFERENCE;
    parser_add_clause(parser, clause);
    const char *name = clause->reference.name ? clause->reference.name : clause->index.name;
    clause->kind = CLAUSE_ADD_INDEX;
    clause->index = index_over(parser, key->columns, key->column_count);
    clause->index.name = name;
    clause->index.implicit = true;
    parser_add_clause(parser, clause);
}

static const char *read_index_name(struct parser *parser, struct clause *clause, const char *usual)
{
    clause->conditional = parser_accept(parser, "IF NOT EXISTS");
    return parser_sees_any(parser, "( USING") ? usual : parser_name(parser);
}

static void read_foreign_key(struct parser *parser, const char *constraint)
{
    struct clause clause = {};
    struct foreign_key *key = &clause.reference.key;
    clause.index.name = read_index_name(parser, &clause, nullptr);
    clause.reference.name =
        !constraint && parser->lexer.dialect->mariadb ? clause.index.name : constraint;
    key->columns = read_column_list(parser, &key->column_count);
    parser_expect(parser, "REFERENCES");
    read_parent(parser, key);
    add_reference(parser, &clause);
}

static void read_index(struct parser *parser, const char *constraint)
{
    struct clause clause = { .kind = CLAUSE_ADD_INDEX };
    struct index *index = &clause.index;
    index->primary = parser_accept(parser, "PRIMARY");
    index->unique = index->primary || parser_accept(parser, "UNIQUE");
    parser_accept_any(parser, "FULLTEXT SPATIAL VECTOR");
    parser_accept_any(parser, "KEY INDEX");
    index->name = read_index_name(parser, &clause, constraint);
    parse_index_parts(parser, index);
    while (!parser_at_item_end(parser) && !parser_sees_any(parser, "PARTITION")) {
        if (parser_sees_any(parser, "USING")) {
            read_index_type(parser, index);
        } else {
            parser->ddl->remakes_indexes = true;
            parser_skip(parser);
        }
    }
    parser_add_clause(parser, &clause);
}

static void read_period(struct parser *parser)
{
    bool of_system = parser_sees_any(parser, "SYSTEM_TIME");
    parser_skip(parser);
    size_t count = 0;
    const char *const *columns = read_column_list(parser, &count);
    if (!of_system && count == 2)
        parser->period = columns;
}

bool parse_constraint(struct parser *parser)
{
    const struct lexer *lexer = &parser->lexer;
    const char *constraint = nullptr;
    if (parser_accept(parser, "CONSTRAINT")) {
        parser_accept(parser, "IF NOT EXISTS");
        if (!parser_sees_any(parser, "PRIMARY UNIQUE FOREIGN CHECK"))
            constraint = parser_name(parser);
    }
    if (parser_accept(parser, "FOREIGN KEY"))
        read_foreign_key(parser, constraint);
    else if (parser_sees_any(parser, "PRIMARY UNIQUE KEY INDEX FULLTEXT SPATIAL") ||
             lexer_sees(lexer, "VECTOR KEY") || lexer_sees(lexer, "VECTOR INDEX"))
        read_index(parser, constraint);
    else if (parser_accept(parser, "PERIOD FOR"))
        read_period(parser);
    else if (parser_sees_any(parser, "CHECK") || lexer_sees(lexer, "PERIOD IF"))
        parser_skip_item(parser);
    else
        return false;
    return true;
}

/* What a column's attributes declare beside the column. */
struct attributes {
    struct charset_clause charset;
    bool has_default;
    struct lexer after_default; /* zeroed if there is none */
    bool serial;
    bool unique;
    bool primary;
    bool versioning;
    struct clause reference;
};

static bool read_type_attribute(struct parser *parser, struct field *field,
                                struct charset_clause *charset)
{
    if (parser_accept(parser, "UNSIGNED"))
        field->is_unsigned = true;
    else if (parser_accept(parser, "ZEROFILL"))
        field->is_unsigned = field->zerofill = true;
    else if (parser_accept(parser, "ASCII"))
        *charset = (struct charset_clause){ CHARSET_NAMED, charset_by_name("latin1") };
    else if (parser_accept(parser, "UNICODE"))
        *charset = (struct charset_clause){ CHARSET_NAMED, charset_by_name("ucs2") };
    else if (parser_accept(parser, "BYTE"))
        *charset = (struct charset_clause){ CHARSET_NAMED, charset_by_name("binary") };
    else
        return parser_charset(parser, charset);
    return true;
}

/* Any part of a qualified name may look like an attribute. */
static void skip_operand(struct parser *parser)
{
    bool number = isdigit(parser->lexer.token.text.size ? parser->lexer.token.text.data[0] : 0);
    parser_skip(parser);
    while (!number && parser_accept(parser, "."))
        parser_skip(parser);
}

static bool read_value_attribute(struct parser *parser, struct field *field)
{
    if (parser_accept(parser, "NOT NULL"))
        field->nullable = false;
    else if (parser_accept(parser, "NULL"))
        field->nullable = true;
    else if (parser_accept(parser, "AUTO_INCREMENT"))
        field->auto_increment = true;
    else if (parser_accept(parser, "ON UPDATE"))
        field->auto_updated = true;
    else if (parser_accept(parser, "AS ROW START"))
        field->role = FIELD_ROW_START;
    else if (parser_accept(parser, "AS ROW END"))
        field->role = FIELD_ROW_END;
    else if (parser_accept(parser, "AS"))
        field->role = FIELD_VIRTUAL;
    else if (parser_accept_any(parser, "STORED PERSISTENT"))
        field->role = FIELD_STORED;
    else if (parser_accept(parser, "INVISIBLE"))
        field->invisible = true;
    else if (parser_accept_any(parser, "DEFAULT COLUMN_FORMAT STORAGE"))
        skip_operand(parser);
    else
        return false;
    return true;
}

static bool read_key_attribute(struct parser *parser, const struct field *field,
                               struct attributes *attributes)
{
    if (parser_accept(parser, "SERIAL DEFAULT VALUE")) {
        attributes->serial = true;
    } else if (parser_accept(parser, "UNIQUE KEY") || parser_accept(parser, "UNIQUE")) {
        attributes->unique = true;
    } else if (parser_accept(parser, "KEY")) {
        attributes->primary = true;
    } else if (parser_accept(parser, "WITH SYSTEM VERSIONING")) {
        attributes->versioning = true;
    } else if (parser_accept(parser, "CONSTRAINT")) {
        if (!parser_sees_any(parser, "CHECK REFERENCES"))
            attributes->reference.reference.name = parser_name(parser);
    } else if (parser_accept(parser, "REFERENCES")) {
        struct foreign_key *key = &attributes->reference.reference.key;
        key->columns = index_over(parser, &field->name, 1).columns;
        key->column_count = 1;
        read_parent(parser, key);
    } else {
        return false;
    }
    return true;
}

static void read_attributes(struct parser *parser, struct clause *clause,
                            struct attributes *attributes)
{
    struct field *field = &clause->field;
    while (!parser_at_item_end(parser) && !parser_sees_any(parser, "PARTITION")) {
        attributes->has_default = attributes->has_default || parser_sees_any(parser, "DEFAULT AS");
        struct lexer ahead = parser->lexer;
        if (lexer_accept(&ahead, "DEFAULT"))
            attributes->after_default = ahead;
        if (parser_accept(parser, "FIRST"))
            clause->first = true;
        else if (parser_accept(parser, "AFTER"))
            clause->after = parser_name(parser);
        else if (!read_value_attribute(parser, field) &&
                 !read_type_attribute(parser, field, &attributes->charset) &&
                 !read_key_attribute(parser, field, attributes))
            parser_skip(parser);
    }
}

static void add_declared_keys(struct parser *parser, const struct clause *column,
                              struct attributes *attributes)
{
    const struct dialect *dialect = parser->lexer.dialect;
    struct clause clause = { .kind = CLAUSE_ADD_INDEX,
                             .conditional = column->conditional,
                             .index = index_over(parser, &column->field.name, 1) };
    clause.index.unique = true;
    clause.index.primary = attributes->primary;
    if (attributes->primary)
        parser_add_clause(parser, &clause);
    clause.index.primary = false;
    if ((attributes->unique || attributes->serial) && !(attributes->primary && dialect->mariadb))
        parser_add_clause(parser, &clause);
    if (attributes->versioning && parser->ddl->kind == DDL_CREATE_TABLE)
        parser_add_clause(parser, &(struct clause){ .kind = CLAUSE_ADD_VERSIONING });
    /* Older servers read REFERENCES after a column, and ignore it. */
    if (attributes->reference.reference.key.columns &&
        dialect->version >= (dialect->mariadb ? FIRST_MARIADB_WITH_INLINE_REFERENCES
                                              : FIRST_MYSQL_WITH_INLINE_REFERENCES))
        add_reference(parser, &attributes->reference);
}

void parse_field(struct parser *parser, struct clause clause)
{
    const struct dialect *dialect = parser->lexer.dialect;
    struct field *field = &clause.field;
    field->name = clause.new_name = parser_column_name(parser);
    if (clause.kind == CLAUSE_CHANGE_FIELD && !clause.name)
        clause.name = field->name;
    struct attributes attributes = { .serial = parse_type(parser, &clause) };
    field->nullable = field->type != COLUMN_TIMESTAMP || !dialect->timestamps_not_null;
    read_attributes(parser, &clause, &attributes);
    /* Only the first such TIMESTAMP gets ON UPDATE unasked, but it does no harm to expect it. */
    if (field->type == COLUMN_TIMESTAMP && dialect->timestamps_not_null && !field->nullable &&
        !attributes.has_default)
        field->auto_updated = true;
    field->auto_increment = field->auto_increment || attributes.serial;
    if (field->auto_increment || attributes.primary || field->role >= FIELD_ROW_START)
        field->nullable = false;
    if (attributes.charset.option == CHARSET_NAMED && field_is_string(field)) {
        clause.names_charset = true;
        field->text.charset = attributes.charset.charset;
    }
    settle_display_width(dialect, field);
    if (clause.kind == CLAUSE_ADD_FIELD && parser->ddl->kind == DDL_ALTER_TABLE)
        clause.fill = parse_fill(
            parser, field, attributes.after_default.dialect ? &attributes.after_default : nullptr);
    parser_add_clause(parser, &clause);
    add_declared_keys(parser, &clause, &attributes);
}
