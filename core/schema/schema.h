/* The definitions that are known at one point of a log. Zeroed, it is empty and ready. */
#pragma once

#include <jansson.h>

#include "core/base/fault.h"
#include "core/base/map.h"
#include "core/schema/ddl.h"

struct schema {
    struct map databases;
    struct map parents; /* tables that a foreign key has named */
    bool case_unknown;  /* the server may or may not fold the names of tables */
    json_t *saved;      /* NULL when out of date */
};

enum presence { PRESENCE_UNKNOWN, PRESENCE_ABSENT, PRESENCE_THERE };

/* Forgets everything, and leaves it usable. */
void schema_release(struct schema *schema);
/* Borrowed; NULL when unknown. */
struct definition *schema_find(const struct schema *schema, struct table_name table);
enum presence schema_presence(const struct schema *schema, struct table_name table);
/* Says that the table exists, and holds its definition, which may be NULL for an unknown one. */
void schema_put(struct schema *schema, struct table_name table, struct definition *definition);
void schema_drop(struct schema *schema, struct table_name table);
/* Says that nothing is known, not even whether it exists. */
void schema_forget(struct schema *schema, struct table_name table);
/* Returns a definition to take this one's place, whose hold it hands over; or NULL to keep it. */
typedef struct definition *schema_reviser(const void *context, struct definition *definition);
void schema_revise(struct schema *schema, schema_reviser *visit, const void *context);
bool schema_is_parent(const struct schema *schema, struct table_name table);

struct charset_choice schema_database_charset(const struct schema *schema, const char *db);
/* Says what the default has been since it last changed, also for the tables that took it. */
void schema_learn_charset(struct schema *schema, const char *db, const struct charset *charset);
void schema_change_charset(struct schema *schema, const char *db, const struct charset *charset);
/* With `conditional`, the database may have been there already. */
void schema_create_database(struct schema *schema, const char *db, const struct charset *charset,
                            bool conditional);
void schema_drop_database(struct schema *schema, const char *db);

/* A new reference to a value that nobody changes. Definitions with gaps are left out. */
json_t *schema_save(struct schema *schema);
bool schema_restore(struct schema *schema, json_t *saved, struct fault *fault);

/* A key for maps, valid until the buffer's next change. */
struct bytes table_name_key(struct table_name table, struct buffer *room);
bool table_names_equal(struct table_name left, struct table_name right);
