#include "core/rules/survey.h"

#include <strings.h>

#include "core/base/memory.h"
#include "core/base/nearest.h"
#include "core/rules/rule_list.h"

enum { SUGGESTIONS = 3 };

struct suggestions {
    char *wanted;
    const char *names[SUGGESTIONS];
    size_t distances[SUGGESTIONS];
    size_t count;
};

static void suggest(struct suggestions *best, const char *name, size_t distance)
{
    for (size_t i = 0; i < best->count; i++)
        if (strcmp(best->names[i], name) == 0)
            return;
    size_t place = best->count;
    best->count += best->count < SUGGESTIONS;
    for (; place > 0 && distance < best->distances[place - 1]; place--) {
        if (place < SUGGESTIONS) {
            best->names[place] = best->names[place - 1];
            best->distances[place] = best->distances[place - 1];
        }
    }
    if (place < SUGGESTIONS) {
        best->names[place] = name;
        best->distances[place] = distance;
    }
}

/* Takes `complaint`, which must be allocated, and releases the suggestions. */
static char *with_suggestions(char *complaint, struct suggestions *best)
{
    struct buffer text = {};
    buffer_add_text(&text, complaint);
    for (size_t i = 0; i < best->count && best->distances[i] <= best->distances[0] + 1; i++)
        buffer_format(&text, "%s%s", i == 0 ? "; nearest: " : ", ", best->names[i]);
    free(complaint);
    free(best->wanted);
    return buffer_take_text(&text);
}

/* The pattern's letters, without its syntax. */
static char *plain_text(const char *pattern)
{
    struct buffer text = {};
    for (; *pattern; pattern++)
        if (!strchr("\\/`*?^$", *pattern) && !(*pattern == '.' && pattern[1] == '*'))
            buffer_add_char(&text, *pattern);
    return buffer_take_text(&text);
}

static bool is_servers_own(struct rules *rules, const struct inventory_table *table)
{
    return rules_judge_table(rules, table->db, table->name).rule == VERDICT_SYSTEM;
}

static bool is_selected(struct rules *rules, const struct inventory_table *table)
{
    return rules_judge_table(rules, table->db, table->name).passes;
}

static char *describe_no_table(struct rules *rules, const char *pattern,
                               const struct inventory *inventory)
{
    struct suggestions best = { .wanted = plain_text(pattern) };
    size_t size = strlen(best.wanted);
    if (size > 0 && best.wanted[size - 1] == '.')
        best.wanted[size - 1] = '\0';
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_table *table = inventory->tables[i];
        if (is_servers_own(rules, table))
            continue;
        if (strchr(best.wanted, '.')) {
            suggest(&best, table->full_name, nearest_distance(best.wanted, table->full_name));
        } else {
            suggest(&best, table->db, nearest_distance(best.wanted, table->db));
            if (nearest_distance(best.wanted, table->name) <= 1)
                suggest(&best, table->full_name, nearest_distance(best.wanted, table->name));
        }
    }
    return with_suggestions(memory_text("matches no table"), &best);
}

static void add_owned(struct text_list *list, char *text)
{
    text_list_add(list, text);
    free(text);
}

static void add_route(struct rules *rules, const struct compiled_rule *item,
                      const struct inventory_table *table, struct survey *survey)
{
    add_owned(&survey->matched,
              memory_format("%s -> %s.%s", table->full_name,
                            route_expand(item->target.db, table->db, &rules->routed_db),
                            route_expand(item->target.name, table->name, &rules->routed_name)));
}

static void survey_tables(struct rules *rules, struct compiled_rule *item,
                          const struct inventory *inventory, struct survey *survey)
{
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_table *table = inventory->tables[i];
        enum pattern_answer answer = pattern_match(item->pattern, table->db, table->name, nullptr);
        if (answer == PATTERN_TOO_COSTLY) {
            survey->problem = memory_format("takes too long to match against %s", table->full_name);
            return;
        }
        const char *only_db = pattern_only_db(item->pattern);
        if (is_servers_own(rules, table) && !(answer == PATTERN_MATCHES && only_db))
            continue;
        if (answer == PATTERN_MISSES)
            text_list_add(&survey->missed, table->full_name);
        else if (item->rule.kind == RULE_ROUTE)
            add_route(rules, item, table, survey);
        else
            text_list_add(&survey->matched, table->full_name);
    }
    const char *pattern = item->rule.text;
    if (item->rule.kind == RULE_ROUTE)
        pattern += route_target_size(pattern) + 1;
    if (survey->matched.count == 0)
        survey->problem = describe_no_table(rules, pattern, inventory);
}

/* With `pattern`, from the tables that it reaches, if there are any. */
static char *describe_no_column(struct rules *rules, const char *column, struct pattern *pattern,
                                const struct inventory *inventory)
{
    struct suggestions best = { .wanted = plain_text(column) };
    bool has_tables = false;
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_table *table = inventory->tables[i];
        if (!is_selected(rules, table) ||
            (pattern && !pattern_reaches(pattern, table->db, table->name)))
            continue;
        has_tables = true;
        for (size_t j = 0; j < table->columns.count; j++)
            suggest(&best, table->columns.items[j],
                    nearest_distance(best.wanted, table->columns.items[j]));
    }
    if (!pattern)
        return with_suggestions(
            memory_format("names '%s', a column that no selected table has", column), &best);
    return with_suggestions(
        memory_text(has_tables ? "matches no column" : "matches no selected table"), &best);
}

char *survey_missing_column(struct rules *rules, size_t index, const struct inventory *inventory)
{
    const struct compiled_rule *item = &rules->items[index];
    const char *dot = strrchr(item->rule.text, '.');
    return describe_no_column(rules, dot ? dot + 1 : item->rule.text, item->pattern, inventory);
}

static void survey_columns(struct rules *rules, struct compiled_rule *item,
                           const struct inventory *inventory, struct survey *survey)
{
    /* One that takes all but some columns is there for those that are yet to come. */
    bool takes_the_rest = strstr(item->rule.text, "(?!") != nullptr;
    bool may_match = false;
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_table *table = inventory->tables[i];
        if (!is_selected(rules, table))
            continue;
        size_t matched_before = survey->matched.count;
        bool reaches = pattern_reaches(item->pattern, table->db, table->name);
        may_match |= reaches && (takes_the_rest || table->columns.count == 0);
        for (size_t j = 0; reaches && j < table->columns.count; j++) {
            const char *column = table->columns.items[j];
            if (pattern_match(item->pattern, table->db, table->name, column) == PATTERN_MATCHES)
                add_owned(&survey->matched, memory_format("%s.%s", table->full_name, column));
        }
        if (survey->matched.count == matched_before)
            text_list_add(&survey->missed, table->full_name);
    }
    if (survey->matched.count == 0 && !may_match)
        survey->problem = survey_missing_column(rules, (size_t)(item - rules->items), inventory);
}

static bool may_have_column(const struct inventory_table *table, const char *name)
{
    for (size_t i = 0; i < table->columns.count; i++)
        if (strcasecmp(table->columns.items[i], name) == 0)
            return true;
    return table->columns.count == 0 || *name == '@';
}

static void survey_where(struct rules *rules, const struct text_list *columns,
                         const struct inventory *inventory, struct survey *survey)
{
    bool *found = memory_new(columns->count + 1, sizeof *found);
    for (size_t i = 0; i < inventory->count; i++) {
        const struct inventory_table *table = inventory->tables[i];
        if (!is_selected(rules, table))
            continue;
        bool has_all = true;
        for (size_t j = 0; j < columns->count; j++) {
            bool has = may_have_column(table, columns->items[j]);
            found[j] |= has;
            has_all &= has;
        }
        text_list_add(has_all ? &survey->matched : &survey->missed, table->full_name);
    }
    for (size_t j = 0; survey->missed.count > 0 && !survey->problem && j < columns->count; j++)
        if (!found[j])
            survey->problem = describe_no_column(rules, columns->items[j], nullptr, inventory);
    free(found);
}

struct survey survey_rule(struct rules *rules, size_t index, const struct inventory *inventory)
{
    struct survey survey = {};
    struct compiled_rule *item = &rules->items[index];
    if (item->rule.kind == RULE_WHERE)
        survey_where(rules, &item->expression->columns, inventory, &survey);
    else if (item->rule.kind == RULE_DROP || item->rule.kind == RULE_MASK)
        survey_columns(rules, item, inventory, &survey);
    else if (item->rule.kind != RULE_OP)
        survey_tables(rules, item, inventory, &survey);
    return survey;
}

void survey_release(struct survey *survey)
{
    text_list_release(&survey->matched);
    text_list_release(&survey->missed);
    free(survey->problem);
    survey->problem = nullptr;
}

bool survey_needs_tables(const struct rules *rules)
{
    return rules->enabled_kinds & ~(1U << RULE_OP);
}

bool survey_needs_columns(const struct rules *rules)
{
    return rules_have(rules, RULE_WHERE) || rules_have(rules, RULE_DROP) ||
           rules_have(rules, RULE_MASK);
}

void survey_warn(struct rules *rules, const struct inventory *inventory,
                 const struct listener *listener)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i].rule;
        if (!rule->enabled)
            continue;
        struct survey survey = survey_rule(rules, i, inventory);
        if (survey.problem)
            listener_notice(listener, NOTICE_WARNING, "--%s '%.200s' %s",
                            rule_kind_name(rule->kind), rule->text, survey.problem);
        survey_release(&survey);
    }
}
