/* Makes tables of definitions, using nothing that is uncertain. */
#pragma once

#include "core/schema/definition.h"

/* What a table leaves open. */
struct doubts {
    bool contradicted; /* the definition does not fit the table map, and was not used */
    size_t names;
    size_t types;    /* columns whose sign, character set, labels or true type is unknown */
    bool references; /* the columns that a foreign key refers to */
    bool key;
};

/* Lower is better, and 0 is no doubt at all. */
size_t doubts_weight(const struct doubts *doubts);

/* A copy of `mapped`, from a table map, with what `definition` adds to it. That may be NULL. The
 * result has no plan yet. */
struct table *describe_mapped(const struct table *mapped, const struct definition *definition,
                              struct doubts *doubts);
/* The columns that SELECT can name. NULL for a NULL definition, or one with gaps. */
struct table *describe_definition(const char *db, const char *name,
                                  const struct definition *definition);
/* MariaDB logs each new state of a sequence as an insert, which no statement can delete. */
bool table_is_sequence(const struct table *table);
