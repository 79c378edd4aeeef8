/* Which tables, changes and rows the rules let through. */
#include "core/rules/rule_list.h"

#include <ctype.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/rules/inventory.h"

enum { MAX_WARNINGS = 20 };

static const struct verdict shown = { true, VERDICT_BY_DEFAULT };

/* gh-ost and pt-online-schema-change keep copies of table T as _T_gho, _T_del, _T_new and _T_old.
 * Returns T for such a name, which the caller frees; otherwise NULL. */
static char *original_of_copy(const char *name)
{
    static const char *const endings[] = { "_gho", "_del", "_new", "_old" };
    const char *ending = strrchr(name, '_');
    for (size_t i = 0; *name == '_' && ending > name && i < COUNT_OF(endings); i++)
        if (strcmp(ending, endings[i]) == 0)
            return memory_bytes(bytes_of(name + 1, (size_t)(ending - name) - 1));
    return nullptr;
}

bool rule_reaches(struct compiled_rule *item, const char *db, const char *name)
{
    char *original = original_of_copy(name);
    bool reaches = pattern_reaches(item->pattern, db, name) ||
                   (original && pattern_reaches(item->pattern, db, original));
    free(original);
    return reaches;
}

bool rule_matches(struct rules *rules, struct compiled_rule *item, const char *db, const char *name,
                  const char *column)
{
    enum pattern_answer answer = pattern_match(item->pattern, db, name, column);
    char *original = column && answer != PATTERN_MATCHES ? original_of_copy(name) : nullptr;
    if (original && answer != PATTERN_TOO_COSTLY)
        answer = pattern_match(item->pattern, db, original, column);
    free(original);
    if (answer == PATTERN_TOO_COSTLY)
        fault_set(&rules->trouble, FAULT_CONFIG, "simplify it, avoiding repeats within repeats",
                  "--%s '%s' takes too long to match against %s.%s",
                  rule_kind_name(item->rule.kind), item->rule.text, db, name);
    return answer == PATTERN_MATCHES;
}

bool rules_rule_matches(struct rules *rules, size_t index, const char *db, const char *name)
{
    struct compiled_rule *item = &rules->items[index];
    if (item->rule.kind == RULE_DROP || item->rule.kind == RULE_MASK)
        return rule_reaches(item, db, name);
    return item->pattern && pattern_match(item->pattern, db, name, nullptr) == PATTERN_MATCHES;
}

static const char *find_system_database(const char *db)
{
    static const char *const names[] = { "mysql", "sys", "information_schema",
                                         "performance_schema" };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcasecmp(db, names[i]) == 0)
            return names[i];
    return nullptr;
}

static bool spells_out_database(const char *pattern, const char *db)
{
    for (const char *found = pattern; (found = strcasestr(found, db)); found++) {
        char next = found[strlen(db)];
        if ((found == pattern || strchr("/^`(|{,:", found[-1])) && !isalnum((unsigned char)next) &&
            next != '_')
            return true;
    }
    return false;
}

/* With `any_table`, `name` is empty and an include rule need only match some table of `db`. */
static struct verdict judge_names(struct rules *rules, const char *db, const char *name,
                                  bool any_table)
{
    bool is_system = find_system_database(db) != nullptr;
    struct verdict verdict = shown;
    if (is_system || rules_have(rules, RULE_INCLUDE))
        verdict = (struct verdict){ false, is_system ? VERDICT_SYSTEM : VERDICT_NOT_INCLUDED };
    for (size_t i = 0; i < rules->count; i++) {
        struct compiled_rule *item = &rules->items[i];
        if (rule_is_active(item, RULE_EXCLUDE) && rule_matches(rules, item, db, name, nullptr))
            return (struct verdict){ false, (int)i };
        if (verdict.passes || !rule_is_active(item, RULE_INCLUDE) ||
            (is_system && !spells_out_database(item->rule.text, db)))
            continue;
        if (any_table ? pattern_reaches(item->pattern, db, nullptr)
                      : rule_matches(rules, item, db, name, nullptr))
            verdict = (struct verdict){ true, (int)i };
    }
    /* When a pattern could not tell, the change goes on to rules_shape, which says so. */
    return rules->trouble.kind == FAULT_NONE ? verdict : shown;
}

struct verdict rules_judge_table(struct rules *rules, const char *db, const char *name)
{
    return judge_names(rules, db, name, !*name);
}

static struct table_plan *make_plan(struct rules *rules, struct table *table)
{
    struct table_plan *plan = memory_new(1, sizeof *plan);
    plan->verdict = judge_names(rules, table->db, table->name, false);
    table_cache_put(&rules->plans, table, plan);
    if (!plan->verdict.passes && plan->verdict.rule == VERDICT_SYSTEM)
        rules->system_db_met = find_system_database(table->db);
    else
        rules->other_rows_met = true;
    if (rules->inventory)
        inventory_add_table(rules->inventory, table);
    return plan;
}

const char *rules_only_system_database(const struct rules *rules)
{
    return rules->other_rows_met ? nullptr : rules->system_db_met;
}

struct table_plan *rules_plan(struct rules *rules, struct table *table)
{
    struct table_plan *plan = table_cache_get(&rules->plans, table);
    return plan ? plan : make_plan(rules, table);
}

static struct verdict judge_effect(struct rules *rules, const struct effect *effect)
{
    if (rules->inventory && effect->after)
        inventory_add_table(rules->inventory, effect->after);
    else if (rules->inventory && *effect->name)
        inventory_add(rules->inventory, effect->db, effect->name);
    struct verdict verdict =
        judge_names(rules, effect->db, effect->name, effect->kind == EFFECT_DROP_DATABASE);
    if (verdict.passes || effect->kind != EFFECT_RENAME)
        return verdict;
    return judge_names(rules, effect->new_db, effect->new_name, false);
}

static struct verdict judge_statement(struct rules *rules, const struct change *change)
{
    const struct statement *statement = change->statement;
    if (statement->effect_count == 0) {
        bool may_change_any_table =
            statement->kind == STATEMENT_DML && !statement->effects_complete;
        return may_change_any_table ? shown : judge_names(rules, change->db, change->name, false);
    }
    struct verdict verdict = judge_effect(rules, &statement->effects[0]);
    for (size_t i = 1; !verdict.passes && i < statement->effect_count; i++) {
        struct verdict other = judge_effect(rules, &statement->effects[i]);
        verdict = other.passes ? other : verdict;
    }
    return verdict;
}

/* DML logged as text counts as each kind of change that it can make. */
static unsigned ops_of_text(const char *verb)
{
    if (strcmp(verb, "UPDATE") == 0)
        return 1U << OP_TEXT_UPDATE;
    if (strcmp(verb, "DELETE") == 0)
        return 1U << OP_TEXT_DELETE;
    return 1U << OP_TEXT_INSERT | 1U << OP_TEXT_UPDATE |
           (strcmp(verb, "INSERT") == 0 ? 0 : 1U << OP_TEXT_DELETE);
}

static unsigned ops_of_ddl(const struct statement *statement)
{
    const char *verb = statement->verb;
    const char *object = statement->object;
    bool adds_or_drops = strcmp(verb, "CREATE") == 0 || strcmp(verb, "DROP") == 0;
    if (strcmp(object, "DATABASE") == 0)
        return adds_or_drops ? 1U << OP_DB_DDL : 0;
    bool defines = adds_or_drops || strcmp(verb, "ALTER") == 0 || strcmp(verb, "RENAME") == 0;
    bool is_of_table = strcmp(object, "TABLE") == 0 || strcmp(object, "INDEX") == 0;
    return defines && is_of_table ? 1U << OP_TABLE_DDL : 0;
}

static unsigned ops_of(const struct change *change)
{
    const struct statement *statement = change->statement;
    if (!statement)
        return 1U << change->op;
    return 1U << change->op |
           (change->op == OP_STATEMENT ? ops_of_text(statement->verb) : ops_of_ddl(statement));
}

bool rules_pass_op(const struct rules *rules, enum change_op op)
{
    return rules->ops == 0 || rules->ops & 1U << op;
}

struct verdict rules_judge_change(struct rules *rules, const struct change *change)
{
    struct verdict verdict = change->table ? rules_plan(rules, change->table)->verdict
                             : change->statement
                                 ? judge_statement(rules, change)
                                 : rules_judge_table(rules, change->db, change->name);
    if (verdict.passes && rules->ops != 0 && !(rules->ops & ops_of(change)))
        return (struct verdict){ false, rules->first_op_rule };
    return verdict;
}

/* Each warning is given once, whatever DDL does to its table. */
static void warn(struct rules *rules, const struct table *table, const char *column,
                 const char *consequence)
{
    if (!rules->listener || rules->warnings_given.count > MAX_WARNINGS)
        return;
    char *text = memory_format("--where: %s.%s.%s %s", table->db, table->name, column, consequence);
    if (!map_put(&rules->warnings_given, bytes_of_text(text), rules))
        listener_notice(rules->listener, NOTICE_WARNING, "%s",
                        rules->warnings_given.count > MAX_WARNINGS
                            ? "--where: there are more such tables; narrow them with --include"
                            : text);
    free(text);
}

static int bind_column(struct rules *rules, const struct table *table, const char *name)
{
    int index = table_find_column(table, name);
    if (index >= 0 && !table->columns[index].hidden)
        return index;
    if (table->names == NAMES_POSITIONAL && *name != '@')
        return COLUMN_IS_UNNAMED;
    warn(rules, table, name, "does not exist, so no test of it is true");
    return COLUMN_IS_MISSING;
}

static int *bind_columns(struct rules *rules, const struct table *table)
{
    size_t count = 0;
    int *indexes = memory_extend(nullptr, count, sizeof *indexes);
    for (size_t i = 0; i < rules->count; i++) {
        if (!rule_is_active(&rules->items[i], RULE_WHERE))
            continue;
        const struct text_list *columns = &rules->items[i].expression->columns;
        for (size_t column = 0; column < columns->count; column++) {
            indexes[count++] = bind_column(rules, table, columns->items[column]);
            indexes = memory_extend(indexes, count, sizeof *indexes);
        }
    }
    return indexes;
}

static void tell_obstacle(struct rules *rules, struct table_plan *plan,
                          const struct expression *expression, const struct evaluation *evaluation)
{
    if (plan->obstacles_told & (1U << evaluation->obstacle))
        return;
    plan->obstacles_told |= 1U << evaluation->obstacle;
    const char *consequence = "holds a value that cannot be compared with the one given, so that "
                              "test is not true";
    if (evaluation->indexes[evaluation->obstacle_column] == COLUMN_IS_UNNAMED)
        consequence = "cannot be told, as the log has no names for it, so all rows that might "
                      "match are let through; give --schema, or write @N for the Nth column";
    else if (evaluation->obstacle == OBSTACLE_UNDECIDED)
        consequence = "is not fully logged for some rows, so all that might match are let through; "
                      "binlog_row_image=FULL logs every value";
    warn(rules, evaluation->row->table, expression->columns.items[evaluation->obstacle_column],
         consequence);
}

static struct verdict judge_row(struct rules *rules, const struct row *row, bool before)
{
    struct verdict verdict = shown;
    if (!row->table || !rules_have(rules, RULE_WHERE))
        return verdict;
    struct table_plan *plan = rules_plan(rules, row->table);
    if (!plan->where_indexes)
        plan->where_indexes = bind_columns(rules, row->table);
    const int *indexes = plan->where_indexes;
    for (size_t i = 0; verdict.passes && i < rules->count; i++) {
        if (!rule_is_active(&rules->items[i], RULE_WHERE))
            continue;
        struct expression *expression = rules->items[i].expression;
        struct evaluation evaluation = { .row = row, .indexes = indexes, .before = before };
        verdict = (struct verdict){ expression_admits(expression, &evaluation), (int)i };
        if (evaluation.obstacle != OBSTACLE_NONE)
            tell_obstacle(rules, plan, expression, &evaluation);
        indexes += expression->columns.count;
    }
    return verdict;
}

struct verdict rules_judge_row(struct rules *rules, const struct row *row)
{
    return judge_row(rules, row, false);
}

struct verdict rules_judge_row_before(struct rules *rules, const struct row *row)
{
    return judge_row(rules, row, true);
}

enum rules_outcome rules_apply(struct rules *rules, const struct change *change, struct row *row,
                               struct fault *fault)
{
    if (change->statement && !rules_check_renames(rules, change->statement, fault))
        return RULES_FAILED;
    if (!rules_judge_change(rules, change).passes)
        return RULES_HIDDEN;
    if (!row_decode(&rules->decoder, change, row, fault))
        return RULES_FAILED;
    if (!judge_row(rules, row, false).passes)
        return RULES_HIDDEN;
    return rules_shape(rules, row, fault) ? RULES_PASSED : RULES_FAILED;
}
