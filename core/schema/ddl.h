/* A statement, parsed as far as it bears on tables. The one parser for the log, the catalog and
 * schema files: safe on any bytes, without recursion, in linear time. */
#pragma once

#include "core/binlog/query.h"
#include "core/binlog/value.h"
#include "core/schema/definition.h"
#include "core/schema/lexer.h"

enum ddl_kind {
    DDL_OTHER, /* changes no table */
    DDL_CREATE_TABLE,
    DDL_ALTER_TABLE,   /* also CREATE INDEX and DROP INDEX */
    DDL_RENAME_TABLES, /* `tables` holds pairs */
    DDL_DROP_TABLES,
    DDL_TRUNCATE,
    DDL_CREATE_DATABASE, /* `tables` holds the database, with an empty name */
    DDL_ALTER_DATABASE,
    DDL_DROP_DATABASE,
    DDL_USE,
    DDL_DML,    /* `tables` holds those that it can change */
    DDL_OPAQUE, /* may have changed any definition */
};

enum clause_kind {
    CLAUSE_ADD_FIELD,
    CLAUSE_CHANGE_FIELD,
    CLAUSE_RENAME_FIELD,
    CLAUSE_DROP_FIELD,
    CLAUSE_ADD_INDEX,
    CLAUSE_RENAME_INDEX,
    CLAUSE_DROP_INDEX,
    CLAUSE_ADD_REFERENCE,
    CLAUSE_DROP_REFERENCE,
    CLAUSE_DROP_CONSTRAINT,
    CLAUSE_ADD_VERSIONING,
    CLAUSE_DROP_VERSIONING,
    CLAUSE_SET_VISIBILITY, /* to that of `field` */
};

struct clause {
    enum clause_kind kind;
    bool conditional;     /* IF EXISTS, IF NOT EXISTS */
    const char *name;     /* of what it changes or drops */
    const char *new_name; /* of a field that it adds, changes or renames, or a renamed index */
    bool first;
    const char *after;
    bool names_charset; /* otherwise the field takes the table's */
    struct field field;
    const bool *raw_labels; /* for each label, whether it is bytes in the field's character set */
    struct value fill;      /* see parse_fill */
    struct index index;
    struct reference reference;
};

enum charset_option { CHARSET_UNSAID, CHARSET_NAMED, CHARSET_OF_DATABASE };

struct charset_clause {
    enum charset_option option;
    const struct charset *charset; /* NULL for a name that is not known */
};

/* How an ALTER moves rows between a partition and `other`. */
enum partner_role { PARTNER_NONE, PARTNER_EXCHANGED, PARTNER_CREATED, PARTNER_ABSORBED };

struct ddl {
    enum ddl_kind kind;
    const char *verb;
    const char *object;
    /* False: the tables are right, but not what happens to them. For DML: there may be others. */
    bool understood;
    bool maybe_temporary; /* it may be about temporary tables that hide those of the same names */
    struct dialect dialect;
    struct table_name *tables;
    size_t table_count;

    bool conditional; /* IF NOT EXISTS; for a rename or an ALTER, IF EXISTS */
    bool or_replace;
    bool changes_rows;  /* partition commands, ALTER IGNORE, CREATE ... SELECT */
    bool lists_members; /* it has a UNION, which may be empty */
    bool alters_defaults;
    bool sets_options;      /* so the server writes the definition anew, even with no clause */
    bool remakes_indexes;   /* even those that it drops and adds with the same name and parts */
    struct table_name like; /* each has a NULL name when it does not apply */
    struct table_name renamed;
    struct table_name other;
    enum partner_role partner;
    struct charset_clause default_charset;
    struct charset_clause converted_charset;
    const struct engine *engine; /* NULL unless it names one */
    struct table_name *members;
    size_t member_count;
    struct clause *clauses;
    size_t clause_count;
};

/* `sql` is UTF-8, and `db` the session's database. The result lives in `arena`. */
struct ddl *ddl_parse(struct bytes sql, const char *db, const struct dialect *dialect,
                      struct arena *arena);

/* A logged statement in UTF-8, with its settings. */
struct logged_sql {
    struct bytes sql;
    const char *db;
    struct dialect dialect;
    const struct charset *server_charset; /* a new database's default */
    bool failed;
    bool took_effect;
    bool maybe_temporary;
    bool copies_temporary;
    bool origin_unknown; /* see origin.h */
    bool converted;      /* from a character set other than UTF-8 */
};

/* Tells at a glance, so that a scan need not parse it. */
bool query_is_plain_dml(const struct query *query);
/* The result borrows from the query and from `arena`. */
struct logged_sql logged_sql_read(const struct query *query, bool folds_names, struct arena *arena);
struct ddl *ddl_parse_logged(const struct logged_sql *logged, struct arena *arena);
/* Whether a table or a database's default may be defined otherwise afterwards. */
bool ddl_changes_definitions(const struct ddl *ddl);
