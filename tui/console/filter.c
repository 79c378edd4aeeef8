#include "tui/console/filter.h"

#include "core/base/memory.h"

void filter_edited(struct filter *filter, enum filter_edit edit)
{
    filter->edits++;
    filter->widenings += edit == FILTER_WIDENED;
}

void filter_release(struct filter *filter)
{
    rules_free(filter->rules);
    row_decoder_release(&filter->decoder);
}

size_t filter_enabled_count(const struct filter *filter)
{
    size_t count = 0;
    for (size_t i = 0; i < rules_count(filter->rules); i++)
        count += rules_get(filter->rules, i)->enabled;
    return count;
}

struct verdict filter_judge_values(struct filter *filter, const struct change *change)
{
    struct row row;
    struct fault fault;
    if (!change->table || !row_decode(&filter->decoder, change, &row, &fault))
        return (struct verdict){ .passes = true, .rule = VERDICT_BY_DEFAULT };
    return rules_judge_row(filter->rules, &row);
}

struct verdict filter_judge(struct filter *filter, const struct change *change)
{
    struct verdict verdict = rules_judge_change(filter->rules, change);
    if (!verdict.passes || !rules_have(filter->rules, RULE_WHERE))
        return verdict;
    struct verdict by_values = filter_judge_values(filter, change);
    return by_values.passes && by_values.rule < 0 ? verdict : by_values;
}

bool filter_shape(struct filter *filter, const struct change *change, struct row *row,
                  struct fault *fault)
{
    return row_decode(&filter->decoder, change, row, fault) &&
           rules_shape(filter->rules, row, fault);
}

char *filter_explain(const struct filter *filter, struct verdict verdict)
{
    if (verdict.rule == VERDICT_NOT_INCLUDED)
        return memory_text("hidden: it matches no include rule");
    if (verdict.rule == VERDICT_SYSTEM)
        return memory_text("hidden: it is the server's own, and no include rule names it");
    if (verdict.rule < 0)
        return memory_text("shown: no rule hides it");
    const struct rule *rule = rules_get(filter->rules, (size_t)verdict.rule);
    return memory_format("%s by rule %d: %s %s", verdict.passes ? "let through" : "hidden",
                         verdict.rule + 1, rule_kind_name(rule->kind), rule->text);
}
