/* SHOW CREATE TABLE prints ? for a four-byte character in an ENUM or SET label, so a label with a
 * question mark has to be confirmed another way. */
#pragma once

#include "core/schema/ddl.h"
#include "core/source/server.h"

/* Fills in what it can of the labels that `definition`, not yet shared, lacks. `printed` is the
 * same text, taken at its word. */
void catalog_recover_labels(struct server *server, struct table_name table,
                            const struct definition *printed, struct definition *definition);
