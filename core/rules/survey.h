/* What one rule does to the tables of an inventory: the rule report. It does no I/O, and is quick
 * enough for each keystroke. Its texts hold untrusted names. */
#pragma once

#include "core/rules/inventory.h"
#include "core/rules/rules.h"

struct survey {
    /* db.table for each table that it matches; db.table.column for drop and mask; "from -> to" for
     * a route. Where, drop and mask look only at tables that the table rules select, and a where
     * rule matches those that have all its columns. */
    struct text_list matched;
    struct text_list missed; /* the other tables that it looked at, but for the server's own */
    /* "matches no table; the nearest is shop.orders". NULL when all is well. */
    char *problem;
};

/* Whether a survey of these rules needs an inventory at all, and one with columns. */
bool survey_needs_tables(const struct rules *rules);
bool survey_needs_columns(const struct rules *rules);
/* The rule need not be enabled. */
struct survey survey_rule(struct rules *rules, size_t index, const struct inventory *inventory);
/* The problem of a drop or mask rule that matches nothing. Free it. */
char *survey_missing_column(struct rules *rules, size_t index, const struct inventory *inventory);
void survey_release(struct survey *survey);
/* Gives a warning for each enabled rule that has a problem. */
void survey_warn(struct rules *rules, const struct inventory *inventory,
                 const struct listener *listener);
