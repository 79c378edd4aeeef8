/* Notices a statement that takes a column out of the reach of its drop or mask rule. */
#include "core/rules/rule_list.h"

#include "core/base/memory.h"

struct column_name {
    const char *db;
    const char *name;
    const char *column;
};

/* Takes `pattern`, that of the rule to add. */
static bool refuse(struct rules *rules, const struct rule *guard, struct column_name from,
                   struct column_name to, char *pattern, struct rule *remedy, struct fault *fault)
{
    *remedy = (struct rule){ guard->kind, arena_text(&rules->shaped_values, pattern), true };
    free(pattern);
    fault_set(fault, FAULT_CONFIG, nullptr,
              "%s.%s.%s was renamed to %s.%s.%s, which --%s '%s' does not match", from.db,
              from.name, from.column, to.db, to.name, to.column, rule_kind_name(guard->kind),
              guard->text);
    return fault_hint(fault, "add --%s '%s', or exclude that table, and run again",
                      rule_kind_name(remedy->kind), remedy->text);
}

static bool check_column(struct rules *rules, struct column_name from, struct column_name to,
                         struct rule *remedy, struct fault *fault)
{
    const struct rule *guard = rules_find_guard(rules, from.db, from.name, from.column);
    return !guard || rules_find_guard(rules, to.db, to.name, to.column) ||
           refuse(rules, guard, from, to, pattern_spell(to.db, to.name, to.column), remedy, fault);
}

static bool any_guard_reaches(struct rules *rules, const char *db, const char *name)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rule_is_guard(&rules->items[i]) && rule_reaches(&rules->items[i], db, name))
            return true;
    return false;
}

/* A table whose columns are not known is taken to have those that its rules speak of. */
static bool check_unknown_table(struct rules *rules, struct column_name from, struct column_name to,
                                struct rule *remedy, struct fault *fault)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct compiled_rule *item = &rules->items[i];
        if (!rule_is_guard(item) || !rule_reaches(item, from.db, from.name))
            continue;
        from.column = to.column = pattern_only_column(item->pattern);
        if (from.column && !check_column(rules, from, to, remedy, fault))
            return false;
        if (from.column || any_guard_reaches(rules, to.db, to.name))
            continue;
        const char *text = item->rule.text;
        from.column = to.column = strpbrk(text, "\\/`") ? "*" : strrchr(text, '.') + 1;
        char *table = pattern_spell(to.db, to.name, nullptr);
        char *pattern = memory_format("%s.%s", table, to.column);
        free(table);
        return refuse(rules, &item->rule, from, to, pattern, remedy, fault);
    }
    return true;
}

static bool check_rename(struct rules *rules, const struct effect *effect, struct rule *remedy,
                         struct fault *fault)
{
    bool moves = effect->kind == EFFECT_RENAME;
    struct column_name from = { effect->db, effect->name, nullptr };
    struct column_name to =
        moves ? (struct column_name){ effect->new_db, effect->new_name, nullptr } : from;
    if (effect->kind == EFFECT_ALTER && !effect->origins && !effect->keeps_rows_and_key)
        guards_doubt_table(rules, effect->db, effect->name);
    if (!(moves || effect->origins) || !rules_judge_table(rules, to.db, to.name).passes)
        return true;
    if (!effect->after)
        return check_unknown_table(rules, from, to, remedy, fault);
    for (size_t i = 0; i < effect->after->column_count; i++) {
        if (!moves && effect->origins[i] < 0)
            continue;
        to.column = effect->after->columns[i].name;
        from.column = moves ? to.column : effect->before->columns[effect->origins[i]].name;
        if (!check_column(rules, from, to, remedy, fault))
            return false;
    }
    return true;
}

/* On failure `remedy` is the rule to add, borrowed until the next use of the rules. */
static bool check_renames(struct rules *rules, const struct statement *statement,
                          struct rule *remedy, struct fault *fault)
{
    for (size_t i = 0; (rules->enabled_kinds & GUARDING_KINDS) && i < statement->effect_count; i++)
        if (!check_rename(rules, &statement->effects[i], remedy, fault))
            return false;
    return true;
}

bool rules_check_renames(struct rules *rules, const struct statement *statement,
                         struct fault *fault)
{
    return check_renames(rules, statement, &(struct rule){}, fault);
}

bool rules_follow_rename(struct rules *rules, const struct statement *statement,
                         const struct listener *listener)
{
    struct rule remedy = {};
    struct fault fault;
    if (check_renames(rules, statement, &remedy, &fault))
        return false;
    for (size_t i = 0; i < rules->count; i++)
        if (rule_is_guard(&rules->items[i]) && strcmp(rules->items[i].rule.text, remedy.text) == 0)
            return false; /* adding it did not help before */
    listener_notice(listener, NOTICE_WARNING, "%s, so a rule was added for it", fault.message);
    return rules_add(rules, remedy.kind, remedy.text, &fault);
}
