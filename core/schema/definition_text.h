/* Definitions as SQL, which is how the catalog gives them and how they are stored. */
#pragma once

#include "core/schema/definition.h"
#include "core/schema/lexer.h"

/* Adds the type as SHOW CREATE TABLE spells it: "decimal(8,2) unsigned". */
void field_add_type(struct buffer *out, const struct field *field);
/* Adds a CREATE TABLE for definition_from_saved. False, with nothing added, if it has gaps. */
bool definition_add_text(struct buffer *out, const struct definition *definition);
/* Both give NULL unless the text is a CREATE TABLE that is understood. */
struct definition *definition_from_saved(const char *text);
struct definition *definition_from_text(struct bytes text, const char *db,
                                        const struct dialect *dialect);
