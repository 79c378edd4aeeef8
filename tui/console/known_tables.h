/* The tables that rules are tried against and completed from: those seen in the log, and those of
 * the server's catalog, which is read on a thread of its own when it is first needed. */
#pragma once

#include "core/rules/inventory.h"
#include "tui/console/console.h"

struct known_tables *known_tables_new(void);
void known_tables_free(struct known_tables *known);
void known_tables_tend(struct console *console);

/* As far as they are known now; borrowed until the console is next tended. */
const struct inventory *known_tables_get(struct console *console, bool with_columns);
/* How many the rule at that index matches; -1 for a kind that is not about tables. */
long known_tables_matching(struct console *console, size_t index);
/* Warns of rules that match nothing, from that one on, once a fresh catalog bears it out. */
void known_tables_check_rules(struct console *console, size_t first);
