/* The inside of struct rules, for the files of this folder. */
#pragma once

#include <openssl/types.h>

#include "core/binlog/table_cache.h"
#include "core/rules/expression.h"
#include "core/rules/route.h"
#include "core/rules/rules.h"

/* What an op rule can tell apart, beyond enum change_op. */
enum fine_op { OP_TEXT_INSERT = OP_COUNT, OP_TEXT_UPDATE, OP_TEXT_DELETE, OP_TABLE_DDL, OP_DB_DDL };

struct compiled_rule {
    struct rule rule;
    struct pattern *pattern;       /* all but op and where */
    struct route_target target;    /* route */
    struct expression *expression; /* where */
    unsigned ops;                  /* op: a bit for each enum change_op and fine_op */
    bool in_doubt;                 /* drop and mask: its column has not been seen; see guards.h */
};

enum { GUARDING_KINDS = 1U << RULE_DROP | 1U << RULE_MASK };

enum column_fate { COLUMN_KEPT, COLUMN_MASKED, COLUMN_DROPPED };

/* What the rules mean for one table definition. All but the verdict is made when first needed. */
struct table_plan {
    struct verdict verdict;
    int *where_indexes; /* for the columns of each enabled where rule in turn */
    unsigned obstacles_told;
    bool is_shaped;
    struct table *shaped; /* NULL when the rules leave it as it is */
    uint8_t *fates;       /* an enum column_fate for each column; NULL when all are kept */
};

struct rules {
    struct compiled_rule *items;
    size_t count;
    unsigned enabled_kinds; /* a bit for each enum rule_kind */
    unsigned ops;           /* of the enabled op rules */
    int first_op_rule;
    struct table_cache plans;
    struct fault trouble; /* a pattern was too costly to tell: nothing may be shaped any more */

    const struct listener *listener;
    struct map warnings_given;
    struct inventory *inventory;
    const char *system_db_met; /* one of the server's own whose rows were left out; a constant */
    bool other_rows_met;

    struct buffer mask_key;
    EVP_MAC_CTX *masker;
    struct buffer routed_db;
    struct buffer routed_name;
    struct buffer scratch;
    struct arena shaped_values;
    struct row_decoder decoder;
};

static inline bool rule_is_active(const struct compiled_rule *item, enum rule_kind kind)
{
    return item->rule.enabled && item->rule.kind == kind;
}

static inline bool rule_is_guard(const struct compiled_rule *item)
{
    return rule_is_active(item, RULE_DROP) || rule_is_active(item, RULE_MASK);
}

/* `column` is NULL for a rule over tables. A pattern that is too costly sets `trouble`. */
bool rule_matches(struct rules *rules, struct compiled_rule *item, const char *db, const char *name,
                  const char *column);
/* Whether a drop or mask rule could match some column of the table. */
bool rule_reaches(struct compiled_rule *item, const char *db, const char *name);
struct table_plan *rules_plan(struct rules *rules, struct table *table);
/* The first drop or mask rule that matches the column, or NULL. */
const struct rule *rules_find_guard(struct rules *rules, const char *db, const char *name,
                                    const char *column);
/* The table has changed in an unknown way: its rules are in doubt again. */
void guards_doubt_table(struct rules *rules, const char *db, const char *name);
/* Fails if a rule that is in doubt was meant for this table, and misses. */
bool guards_check_table(struct rules *rules, const struct table *table, struct fault *fault);
