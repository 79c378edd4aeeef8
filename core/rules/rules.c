/* The list of rules: adding, removing and switching them. */
#include "core/rules/rule_list.h"

#include <libdeflate.h>
#include <openssl/evp.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/base/vital.h"

static void free_plan(void *entry)
{
    struct table_plan *plan = entry;
    if (plan->shaped)
        plan->shaped->retired = true;
    table_release(plan->shaped);
    free(plan->where_indexes);
    free(plan->fates);
    free(plan);
}

struct rules *rules_new(void)
{
    struct rules *rules = memory_new(1, sizeof *rules);
    rules->plans.free_entry = free_plan;
    return rules;
}

static void release_rule(struct compiled_rule *item)
{
    free((char *)item->rule.text);
    pattern_free(item->pattern);
    route_target_release(&item->target);
    expression_free(item->expression);
}

void rules_free(struct rules *rules)
{
    if (!rules)
        return;
    for (size_t i = 0; i < rules->count; i++)
        release_rule(&rules->items[i]);
    free(rules->items);
    table_cache_release(&rules->plans);
    map_release(&rules->warnings_given, nullptr);
    EVP_MAC_CTX_free(rules->masker);
    buffer_release(&rules->mask_key);
    buffer_release(&rules->routed_db);
    buffer_release(&rules->routed_name);
    buffer_release(&rules->scratch);
    arena_release(&rules->shaped_values);
    row_decoder_release(&rules->decoder);
    free(rules);
}

static void forget_conclusions(struct rules *rules)
{
    table_cache_release(&rules->plans);
    rules->trouble.kind = FAULT_NONE;
    rules->enabled_kinds = 0;
    rules->ops = 0;
    for (size_t i = rules->count; i-- > 0;) {
        const struct compiled_rule *item = &rules->items[i];
        if (item->rule.enabled)
            rules->enabled_kinds |= 1U << item->rule.kind;
        if (rule_is_active(item, RULE_OP)) {
            rules->ops |= item->ops;
            rules->first_op_rule = (int)i;
        }
    }
}

const char *rule_kind_name(enum rule_kind kind)
{
    static const char *const names[] = {
        [RULE_INCLUDE] = "include", [RULE_EXCLUDE] = "exclude", [RULE_OP] = "op",
        [RULE_WHERE] = "where",     [RULE_DROP] = "drop",       [RULE_MASK] = "mask",
        [RULE_ROUTE] = "route",
    };
    return names[kind];
}

static bool compile_op(struct compiled_rule *item, struct fault *fault)
{
    static const struct {
        const char *name;
        unsigned ops;
    } kinds[] = {
        { "insert", 1U << OP_INSERT | 1U << OP_SNAPSHOT | 1U << OP_TEXT_INSERT },
        { "update", 1U << OP_UPDATE | 1U << OP_TEXT_UPDATE },
        { "delete", 1U << OP_DELETE | 1U << OP_TEXT_DELETE },
        { "ddl", 1U << OP_DDL | 1U << OP_TRUNCATE },
        { "truncate", 1U << OP_TRUNCATE },
        { "snapshot", 1U << OP_SNAPSHOT },
        { "statement", 1U << OP_STATEMENT },
        { "insert-rows", 1U << OP_INSERT | 1U << OP_SNAPSHOT },
        { "update-rows", 1U << OP_UPDATE },
        { "delete-rows", 1U << OP_DELETE },
        { "table-ddl", 1U << OP_TABLE_DDL | 1U << OP_TRUNCATE },
        { "database-ddl", 1U << OP_DB_DDL },
    };
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (strcasecmp(item->rule.text, kinds[i].name) == 0) {
            item->ops = kinds[i].ops;
            return true;
        }
    }
    struct buffer names = {};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        buffer_format(&names, "%s%s", i > 0 ? ", " : "", kinds[i].name);
    fault_set(fault, FAULT_USAGE, nullptr, "'%s' is not a kind of change", item->rule.text);
    fault_hint(fault, "use one of: %s", buffer_text(&names));
    buffer_release(&names);
    return false;
}

static bool compile_route(struct compiled_rule *item, struct fault *fault)
{
    const char *text = item->rule.text;
    size_t size = route_target_size(text);
    if (size == 0)
        return fault_set(
            fault, FAULT_USAGE,
            "write TARGET:PATTERN, such as all.orders:shard_*.orders_* or copy.*:shop.*",
            "'%s' has no target", text);
    if (!route_target_parse(bytes_of(text, size), &item->target, fault))
        return false;
    text += size + 1;
    item->pattern = pattern_new(text + strspn(text, " "), PATTERN_OF_TABLES, fault);
    return item->pattern != nullptr;
}

static bool compile(struct compiled_rule *item, struct fault *fault)
{
    enum rule_kind kind = item->rule.kind;
    if (kind == RULE_OP)
        return compile_op(item, fault);
    if (kind == RULE_ROUTE)
        return compile_route(item, fault);
    if (kind == RULE_WHERE) {
        item->expression = expression_parse(item->rule.text, fault);
        return item->expression != nullptr;
    }
    bool is_of_columns = kind == RULE_DROP || kind == RULE_MASK;
    item->pattern =
        pattern_new(item->rule.text, is_of_columns ? PATTERN_OF_COLUMNS : PATTERN_OF_TABLES, fault);
    return item->pattern != nullptr;
}

/* The rule is in the list even if it fails. */
static bool append(struct rules *rules, struct rule rule, struct fault *fault)
{
    rules->items = memory_extend(rules->items, rules->count, sizeof *rules->items);
    struct compiled_rule *item = &rules->items[rules->count++];
    item->rule = rule;
    item->rule.text = memory_text(rule.text);
    return compile(item, fault);
}

/* In "all.orders:a.orders,b.orders" the second pattern has the first one's target. */
static void share_targets(struct text_list *texts)
{
    for (size_t i = 1; i < texts->count; i++) {
        int size = (int)route_target_size(texts->items[i - 1]);
        if (size == 0 || route_target_size(texts->items[i]) > 0)
            continue;
        char *whole = memory_format("%.*s:%s", size, texts->items[i - 1], texts->items[i]);
        free(texts->items[i]);
        texts->items[i] = whole;
    }
}

bool rules_add(struct rules *rules, enum rule_kind kind, const char *text, struct fault *fault)
{
    struct text_list texts = {};
    if (kind == RULE_WHERE)
        text_list_add(&texts, text);
    else
        pattern_split_list(text, &texts);
    if (kind == RULE_ROUTE)
        share_targets(&texts);

    size_t old_count = rules->count;
    bool added = texts.count > 0 || fault_set(fault, FAULT_USAGE,
                                              "give a value, or leave the rule out", "it is empty");
    for (size_t i = 0; added && i < texts.count; i++)
        added = append(rules, (struct rule){ kind, texts.items[i], true }, fault);
    text_list_release(&texts);
    while (!added && rules->count > old_count)
        release_rule(&rules->items[--rules->count]);
    if (added)
        forget_conclusions(rules);
    return added;
}

struct rules *rules_copy(const struct rules *rules)
{
    struct rules *copy = rules_new();
    struct fault fault;
    for (size_t i = 0; i < rules->count; i++)
        if (!append(copy, rules->items[i].rule, &fault))
            vital_lack_memory(); /* it compiled before */
    for (size_t i = 0; i < copy->count; i++)
        copy->items[i].in_doubt = rules->items[i].in_doubt;
    buffer_add_bytes(&copy->mask_key, buffer_bytes(&rules->mask_key));
    forget_conclusions(copy);
    return copy;
}

size_t rules_count(const struct rules *rules)
{
    return rules->count;
}

uint32_t rules_digest(const struct rules *rules)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i].rule;
        sum += rule->enabled ? libdeflate_crc32(rule->kind, rule->text, strlen(rule->text)) : 0;
    }
    return sum ? sum : 1;
}

const struct rule *rules_get(const struct rules *rules, size_t index)
{
    return &rules->items[index].rule;
}

void rules_enable(struct rules *rules, size_t index, bool enabled)
{
    rules->items[index].rule.enabled = enabled;
    forget_conclusions(rules);
}

void rules_remove(struct rules *rules, size_t index)
{
    release_rule(&rules->items[index]);
    rules->count--;
    memmove(&rules->items[index], &rules->items[index + 1],
            (rules->count - index) * sizeof *rules->items);
    forget_conclusions(rules);
}

void rules_set_mask_key(struct rules *rules, struct bytes key)
{
    rules->mask_key.size = 0;
    buffer_add_bytes(&rules->mask_key, key);
    EVP_MAC_CTX_free(rules->masker);
    rules->masker = nullptr;
}

void rules_set_listener(struct rules *rules, const struct listener *listener)
{
    rules->listener = listener;
}

void rules_set_inventory(struct rules *rules, struct inventory *inventory)
{
    rules->inventory = inventory;
}

bool rules_name_statements(const struct rules *rules)
{
    return rules->ops & (1U << OP_DDL | 1U << OP_DB_DDL | 1U << OP_TRUNCATE | 1U << OP_STATEMENT);
}

bool rules_check_mirror(const struct rules *rules, struct fault *fault)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct compiled_rule *item = &rules->items[i];
        if (rule_is_active(item, RULE_WHERE) && item->expression->looks_back)
            return fault_set(fault, FAULT_USAGE,
                             "test present values, or forward to a log, such as MongoDB with --log",
                             "a mirror holds rows and not changes, so its --where cannot have old. "
                             "or changed()");
    }
    return true;
}

bool rules_have(const struct rules *rules, enum rule_kind kind)
{
    return rules->enabled_kinds & (1U << kind);
}
