/* An ordered list of rules that choose changes and reshape them. It caches its verdicts for each
 * table, so each thread needs its own: see rules_copy. */
#pragma once

#include "core/base/listener.h"
#include "core/stream/row.h"

enum rule_kind {
    RULE_INCLUDE,
    RULE_EXCLUDE,
    RULE_OP,
    RULE_WHERE,
    RULE_DROP,
    RULE_MASK,
    RULE_ROUTE
};

struct rule {
    enum rule_kind kind;
    const char *text;
    bool enabled;
};

enum {
    VERDICT_BY_DEFAULT = -1,   /* shown: no rule is concerned */
    VERDICT_NOT_INCLUDED = -2, /* hidden: it matches none of the include rules */
    VERDICT_SYSTEM = -3,       /* hidden: one of the server's own databases, and not named */
};

struct verdict {
    bool passes;
    int rule; /* the index of the rule that decided, or one of the above */
};

struct rules *rules_new(void);
struct rules *rules_copy(const struct rules *rules);
void rules_free(struct rules *rules);

/* "include", as its option is spelled. */
const char *rule_kind_name(enum rule_kind kind);
/* A comma list adds a rule for each item. Fails with FAULT_USAGE, and then adds nothing. */
bool rules_add(struct rules *rules, enum rule_kind kind, const char *text, struct fault *fault);
size_t rules_count(const struct rules *rules);
/* Of the rules that are on, in any order. Never 0. */
uint32_t rules_digest(const struct rules *rules);
const struct rule *rules_get(const struct rules *rules, size_t index);
void rules_enable(struct rules *rules, size_t index, bool enabled);
void rules_remove(struct rules *rules, size_t index);
void rules_set_mask_key(struct rules *rules, struct bytes key);
/* Hears, once for each table, of a where rule that lacks a column. Copies have no listener. */
void rules_set_listener(struct rules *rules, const struct listener *listener);
/* Has each table that the rules are shown added to `inventory`, or to none. Not for copies. */
struct inventory;
void rules_set_inventory(struct rules *rules, struct inventory *inventory);
/* Whether an enabled op rule asks for DDL, truncates or other statements. */
bool rules_name_statements(const struct rules *rules);
/* Whether the op rules, if any, let it through. */
bool rules_pass_op(const struct rules *rules, enum change_op op);
/* Fails if a where rule tests a change rather than a row, so that no mirror could hold to it. */
bool rules_check_mirror(const struct rules *rules, struct fault *fault);
/* Whether a rule of that kind is enabled. */
bool rules_have(const struct rules *rules, enum rule_kind kind);
/* Whether their stream must have `full_definitions`. */
static inline bool rules_need_definitions(const struct rules *rules)
{
    return rules_have(rules, RULE_DROP) || rules_have(rules, RULE_MASK);
}

/* By the include and exclude rules. An empty `name` asks whether any table of `db` could pass. */
struct verdict rules_judge_table(struct rules *rules, const char *db, const char *name);
/* Whether that one rule's pattern matches the table, enabled or not. */
bool rules_rule_matches(struct rules *rules, size_t index, const char *db, const char *name);
/* By table and operation, with no decoding. A statement passes if any of its tables does. */
struct verdict rules_judge_change(struct rules *rules, const struct change *change);
/* If every row judged so far was left out for being in the server's own databases, one of those. */
const char *rules_only_system_database(const struct rules *rules);
/* By the where rules, on the newest values of a row that is not yet shaped. Statements pass. */
struct verdict rules_judge_row(struct rules *rules, const struct row *row);
/* The same for the values before an update: a mirror needs to know if a row stops matching. */
struct verdict rules_judge_row_before(struct rules *rules, const struct row *row);

/* Applies drop, mask and route in place. Columns keep their indexes: a dropped one becomes hidden
 * and absent, a masked one text. The row then borrows from `rules` until the next call. Fails
 * rather than let a value through when a drop or mask cannot be applied, as with positional names.
 */
bool rules_shape(struct rules *rules, struct row *row, struct fault *fault);
/* Fails if the statement renames a selected column or table out of the reach of its drop or mask
 * rule. It needs a stream with `full_definitions`. rules_apply calls it. */
bool rules_check_renames(struct rules *rules, const struct statement *statement,
                         struct fault *fault);
/* Where that would fail, adds the rule that is wanting instead. True if it did: call it again. */
bool rules_follow_rename(struct rules *rules, const struct statement *statement,
                         const struct listener *listener);
/* The table that rules_shape gives this table's rows; borrowed as a table_cache entry is. */
struct table *rules_shape_table(struct rules *rules, struct table *table, struct fault *fault);
/* Where the routes send a table; borrowed until the next call. Sets `*merges` when other tables
 * can be sent to the same place; it may be NULL. */
void rules_route(struct rules *rules, const char **db, const char **name, bool *merges);
/* Changes with the where, drop and mask rules that can reach the table, and the key of its masks.
 * 0 when there are none. */
uint64_t rules_fingerprint(struct rules *rules, const char *db, const char *name);

enum rules_outcome { RULES_PASSED, RULES_HIDDEN, RULES_FAILED };

/* The whole way from a change to a row to write: judge, decode, judge and shape. */
enum rules_outcome rules_apply(struct rules *rules, const struct change *change, struct row *row,
                               struct fault *fault);
