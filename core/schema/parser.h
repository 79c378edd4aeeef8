/* What the parts of the DDL parser share. Failure sticks, and puts the lexer at the end. */
#pragma once

#include "core/schema/ddl.h"

struct parser {
    struct lexer lexer;
    struct arena *arena;
    const char *db;
    struct ddl *ddl;
    const char *const *period; /* the start and end of an application period that it declared */
    bool mode_unknown; /* the log has the mode that it ran in, not the one that it was read in */
    bool failed;
};

void parser_fail(struct parser *parser);
bool parser_at_end(const struct parser *parser);
/* Words are separated by spaces: see lexer_accept and token_is_among. */
bool parser_accept(struct parser *parser, const char *words);
bool parser_accept_any(struct parser *parser, const char *words);
bool parser_sees_any(const struct parser *parser, const char *words);
void parser_expect(struct parser *parser, const char *words);
/* Moves over one token, or all that stands in a pair of parentheses. */
void parser_skip(struct parser *parser);
/* Whether a comma, a closing parenthesis or the end comes next. */
bool parser_at_item_end(const struct parser *parser);
void parser_skip_item(struct parser *parser);
void parser_skip_rest(struct parser *parser);

/* These give "" or 0 on failure. */
const char *parser_name(struct parser *parser);
const char *parser_column_name(struct parser *parser); /* without its table */
const char *parser_database_name(struct parser *parser);
struct table_name parser_table_name(struct parser *parser);
uint32_t parser_number(struct parser *parser);
/* Reads CHARACTER SET or COLLATE and its value, if one comes next. */
bool parser_charset(struct parser *parser, struct charset_clause *clause);

/* Returns an array of `count` items with room for one more, which is zeroed. */
void *parser_extend(struct parser *parser, void *items, size_t count, size_t size);
void parser_add_table(struct parser *parser, struct table_name table);
void parser_add_clause(struct parser *parser, const struct clause *clause);

/* The type, up to its attributes. True for SERIAL, which implies a unique key. */
bool parse_type(struct parser *parser, struct clause *clause);
/* Once the sign is known: gives an integer the width that SHOW CREATE TABLE would print. */
void settle_display_width(const struct dialect *dialect, struct field *field);
/* A column's name, type and attributes. Adds the clause, and one for each key that it declares. */
void parse_field(struct parser *parser, struct clause clause);
/* What a new field has in existing rows; absent when that is not certain. `after_default` stands
 * after its word DEFAULT, or is NULL. */
struct value parse_fill(struct parser *parser, const struct field *field,
                        const struct lexer *after_default);
/* Reads an index, a foreign key or a check, if one comes next. */
bool parse_constraint(struct parser *parser);
/* From after an index's name to the end of its list of columns. */
void parse_index_parts(struct parser *parser, struct index *index);
/* These start after the word TABLE or INDEX. */
void parse_create_table(struct parser *parser);
void parse_create_sequence(struct parser *parser);
void parse_alter_table(struct parser *parser);
void parse_create_index(struct parser *parser, bool unique);
void parse_drop_index(struct parser *parser);
/* False, with nothing read, when the statement is not DML. */
bool parse_dml(struct parser *parser);
