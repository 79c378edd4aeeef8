/* A table as DDL declares it, apart from its name. One that was worked out backwards from a later
 * definition has gaps, and says where. It does not change once made; any thread may hold it. */
#pragma once

#include "core/binlog/name_case.h"
#include "core/binlog/table.h"

enum { DEFINITION_MAX_INDEXES = 256, INDEX_MAX_PARTS = 64 };
enum { INDEX_MAX_PLAIN_BYTES = 3072 }; /* MariaDB hashes a longer unique one */

/* The column that MySQL adds under sql_generate_invisible_primary_key. */
enum { FIRST_WITH_GENERATED_KEYS = 80030 };
#define GENERATED_KEY_NAME "my_row_id"

/* A character set, which may be its database's default at a time when that was not known. */
struct charset_choice {
    const struct charset *charset; /* NULL when unknown */
    bool from_database;
};

enum field_role { FIELD_PLAIN, FIELD_STORED, FIELD_VIRTUAL, FIELD_ROW_START, FIELD_ROW_END };

struct field {
    const char *name;
    bool typed; /* false: only the name is known */
    enum column_type type;
    const char *shape; /* COLUMN_GEOMETRY: "point" */
    /* What stands in parentheses, 0 for nothing; but for COLUMN_TEXT, the most bytes. */
    uint32_t length;
    bool length_in_characters; /* TEXT(100), until its character set is known */
    uint8_t scale;
    bool is_unsigned;
    bool zerofill;
    bool nullable;
    bool auto_increment;
    bool auto_updated;
    bool invisible; /* followed through ALTER COLUMN only for GENERATED_KEY_NAME */
    enum field_role role;
    struct charset_choice text;
    const struct bytes *labels; /* NULL when unknown */
    size_t label_count;

    bool adrift;   /* its place among the others is unknown */
    bool optional; /* it may not have existed */
    bool dropped;  /* so the key may have lost it */
};

struct index {
    const char *name;
    const char **columns; /* NULL for an expression */
    uint32_t *prefixes;   /* 0 for a whole column */
    size_t part_count;
    bool primary;
    bool unique;
    bool hash;     /* MariaDB keeps a hidden column for a unique one */
    bool may_hash; /* it may have had one until a later ALTER */
    bool implicit; /* made for a foreign key, and dropped when another index serves it */
};

struct reference {
    const char *name;
    struct foreign_key key; /* its parent's columns are "" for a primary key that is not known */
};

struct definition {
    struct field *fields;
    size_t field_count;
    struct index *indexes; /* in the server's order */
    size_t index_count;
    struct reference *references;
    size_t reference_count;
    struct charset_choice text;       /* for columns that name none */
    const struct engine *engine;      /* NULL when unknown */
    const struct table_name *members; /* of a MERGE table */
    size_t member_count;
    bool versioned;
    bool inverted;       /* worked out backwards through DDL that lost something */
    bool primary_lost;   /* it had a primary key, which is not among `indexes` */
    size_t indexes_lost; /* how many others may be missing or wrong */

    atomic_size_t holders;
    struct arena arena;
};

/* A deep copy, held once, of a draft whose parts may be anywhere. */
struct definition *definition_freeze(const struct definition *draft);
/* A draft with its own arrays in `scratch`, each with room for `extra` more items. What the items
 * point to is still borrowed. */
struct definition definition_draft(const struct definition *definition, size_t extra,
                                   struct arena *scratch);
/* Both take NULL. */
struct definition *definition_hold(struct definition *definition);
void definition_release(struct definition *definition);

/* These ignore case, and give -1 for a name that is not there. */
int definition_find_field(const struct definition *definition, const char *name);
int definition_find_index(const struct definition *definition, const char *name);
int definition_find_reference(const struct definition *definition, const char *name);
void definition_remove_field(struct definition *draft, size_t place);
void definition_remove_index(struct definition *draft, size_t place);
void definition_remove_reference(struct definition *draft, size_t place);
/* Gives the columns in a draft's indexes and foreign keys the names that `rename` returns. One for
 * which it returns NULL leaves its index. */
void definition_rename_parts(struct definition *draft,
                             const char *(*rename)(const void *context, const char *name),
                             const void *context, struct arena *scratch);

bool definition_awaits_charset(const struct definition *definition);
/* A copy in which the database's default is `charset`; NULL says that it will never be known. */
struct definition *definition_settle_charset(const struct definition *definition,
                                             const struct charset *charset);

bool reference_lacks_columns(const struct reference *reference);

bool field_is_string(const struct field *field);
bool field_is_binary(const struct field *field);
bool field_labels_are_ascii(const struct field *field);
bool field_is_integer(const struct field *field);
/* Also picks the TEXT type that holds `length`. */
void field_set_charset(struct field *field, struct charset_choice text);
