/* Drop, mask and route. */
#include "core/rules/rule_list.h"

#include <openssl/core_names.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include "core/base/memory.h"
#include "core/binlog/value_text.h"

#define WITHHELD "/* withheld: it may hold dropped or masked values */"

enum {
    MASK_BYTES = 16,
    KEEP_SCRATCH_BYTES = 1 << 20,
    SHAPING_KINDS = GUARDING_KINDS | 1U << RULE_ROUTE,
};

static bool another_route_reaches(struct rules *rules, const struct compiled_rule *taken,
                                  const char *db, const char *name)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct compiled_rule *item = &rules->items[i];
        if (item != taken && rule_is_active(item, RULE_ROUTE) &&
            route_can_reach(&item->target, item->pattern, db, name))
            return true;
    }
    return false;
}

static const struct compiled_rule *find_route(struct rules *rules, const char *db, const char *name)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct compiled_rule *item = &rules->items[i];
        if (rule_is_active(item, RULE_ROUTE) && rule_matches(rules, item, db, name, nullptr))
            return item;
    }
    return nullptr;
}

void rules_route(struct rules *rules, const char **db, const char **name, bool *merges)
{
    const struct compiled_rule *taken = find_route(rules, *db, *name);
    if (taken) {
        *db = route_expand(taken->target.db, *db, &rules->routed_db);
        if (**name)
            *name = route_expand(taken->target.name, *name, &rules->routed_name);
    }
    if (merges)
        *merges = (taken && route_merges(&taken->target, taken->pattern)) ||
                  another_route_reaches(rules, taken, *db, *name);
}

/* A rule that names none of the unnamed columns by number may mean any of them. */
static bool mark_fates(struct rules *rules, struct compiled_rule *item, const struct table *table,
                       uint8_t *fates, struct fault *fault)
{
    uint8_t fate = item->rule.kind == RULE_DROP ? COLUMN_DROPPED : COLUMN_MASKED;
    bool has_unnamed = false;
    bool matches_unnamed = false;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->hidden)
            continue;
        has_unnamed |= column->positional;
        if (!rule_matches(rules, item, table->db, table->name, column->name))
            continue;
        matches_unnamed |= column->positional;
        fates[i] = fate > fates[i] ? fate : fates[i];
    }
    if (!has_unnamed || matches_unnamed || !rule_reaches(item, table->db, table->name))
        return true;
    return fault_set(fault, FAULT_CONFIG,
                     "give --schema, name the Nth column as db.table.@N, or exclude the table",
                     "--%s '%s' cannot be applied to %s.%s, whose column names are not certain",
                     rule_kind_name(item->rule.kind), item->rule.text, table->db, table->name);
}

const struct rule *rules_find_guard(struct rules *rules, const char *db, const char *name,
                                    const char *column)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct compiled_rule *item = &rules->items[i];
        if (rule_is_guard(item) && rule_matches(rules, item, db, name, column))
            return &item->rule;
    }
    return nullptr;
}

static void describe_as_hash(struct column *column)
{
    const struct charset *charset = charset_by_name("utf8mb4");
    *column = (struct column){
        .name = column->name,
        .declared = "varchar(32)",
        .type = COLUMN_VARCHAR,
        .charset = charset,
        .length = 2 * MASK_BYTES * charset_max_bytes(charset),
        .nullable = column->nullable,
        .positional = column->positional,
        .generated = column->generated,
        .masked = true,
    };
}

static struct table *reshape_table(const struct table *table, const char *db, const char *name,
                                   const uint8_t *fates)
{
    struct table *shaped = table_copy(table);
    shaped->db = arena_text(&shaped->arena, db);
    shaped->name = arena_text(&shaped->arena, name);
    for (size_t i = 0; i < table->column_count; i++) {
        if (fates[i] == COLUMN_MASKED)
            describe_as_hash(&shaped->columns[i]);
        shaped->columns[i].hidden |= fates[i] == COLUMN_DROPPED;
    }
    for (size_t i = 0; i < table->key_count; i++)
        if (fates[table->key[i]] == COLUMN_DROPPED)
            shaped->key_count = 0; /* what is left of the key tells no row from another */
    return shaped;
}

static bool check_trouble(const struct rules *rules, struct fault *fault)
{
    if (rules->trouble.kind != FAULT_NONE)
        *fault = rules->trouble;
    return rules->trouble.kind == FAULT_NONE;
}

static bool plan_shape(struct rules *rules, const struct table *table, struct table_plan *plan,
                       struct fault *fault)
{
    uint8_t *fates = memory_new(table->column_count + 1, 1);
    bool planned = guards_check_table(rules, table, fault);
    for (size_t i = 0; planned && i < rules->count; i++) {
        struct compiled_rule *item = &rules->items[i];
        if (rule_is_guard(item))
            planned = mark_fates(rules, item, table, fates, fault);
    }
    const char *db = table->db;
    const char *name = table->name;
    rules_route(rules, &db, &name, nullptr);
    plan->is_shaped = planned && check_trouble(rules, fault);

    bool keeps_all = true;
    for (size_t i = 0; i < table->column_count; i++)
        keeps_all &= fates[i] == COLUMN_KEPT;
    if (plan->is_shaped && (!keeps_all || db != table->db))
        plan->shaped = reshape_table(table, db, name, fates);
    if (plan->is_shaped && !keeps_all)
        plan->fates = fates;
    else
        free(fates);
    return plan->is_shaped;
}

static struct table_plan *shaped_plan(struct rules *rules, struct table *table, struct fault *fault)
{
    struct table_plan *plan = rules_plan(rules, table);
    return plan->is_shaped || plan_shape(rules, table, plan, fault) ? plan : nullptr;
}

struct table *rules_shape_table(struct rules *rules, struct table *table, struct fault *fault)
{
    struct table_plan *plan = shaped_plan(rules, table, fault);
    if (!plan)
        return nullptr;
    return plan->shaped ? plan->shaped : table;
}

/* It is stored, so the hash is one that tells nothing of the key. The rules' order is no part of
 * it. */
uint64_t rules_fingerprint(struct rules *rules, const char *db, const char *name)
{
    uint64_t sum = 0;
    struct buffer text = {};
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i].rule;
        bool guards = GUARDING_KINDS & 1U << rule->kind && rules_rule_matches(rules, i, db, name);
        if (!rule->enabled || (!guards && rule->kind != RULE_WHERE))
            continue;
        text.size = 0;
        buffer_format(&text, "%s %s\n", rule_kind_name(rule->kind), rule->text);
        if (rule->kind == RULE_MASK)
            buffer_add_bytes(&text, buffer_bytes(&rules->mask_key));
        uint8_t hash[SHA256_DIGEST_LENGTH];
        struct cursor in = cursor_over(bytes_of(SHA256(text.data, text.size, hash), sizeof hash));
        sum += cursor_uint(&in, sizeof sum);
    }
    buffer_release(&text);
    return sum;
}

static bool open_masker(struct rules *rules, struct fault *fault)
{
    if (rules->mask_key.size == 0)
        return fault_set(fault, FAULT_CONFIG, "give one in ROWTAP_MASK_KEY", "--mask has no key");
    EVP_MAC *hmac = EVP_MAC_fetch(nullptr, "HMAC", nullptr);
    rules->masker = hmac ? EVP_MAC_CTX_new(hmac) : nullptr;
    EVP_MAC_free(hmac);
    char digest[] = "SHA256";
    OSSL_PARAM settings[] = { OSSL_PARAM_construct_utf8_string(OSSL_MAC_PARAM_DIGEST, digest, 0),
                              OSSL_PARAM_construct_end() };
    if (rules->masker &&
        EVP_MAC_init(rules->masker, rules->mask_key.data, rules->mask_key.size, settings))
        return true;
    EVP_MAC_CTX_free(rules->masker);
    rules->masker = nullptr;
    return fault_set(fault, FAULT_CONFIG, "check OpenSSL's configuration, or use a longer key",
                     "OpenSSL refuses HMAC-SHA256 for --mask");
}

/* The hash is of the value's text alone, so that masked columns still join. */
static bool mask_value(struct rules *rules, struct value *value, struct fault *fault)
{
    if (value->kind == VALUE_ABSENT || value->kind == VALUE_NULL) {
        value->bytes = bytes_of_text(value->edited ? "[]" : "");
        return true;
    }
    if (!rules->masker && !open_masker(rules, fault))
        return false;
    struct buffer *text = &rules->scratch;
    text_add_value(text, value);
    uint8_t hash[EVP_MAX_MD_SIZE];
    size_t size;
    bool hashed = EVP_MAC_init(rules->masker, nullptr, 0, nullptr) &&
                  EVP_MAC_update(rules->masker, text->data, text->size) &&
                  EVP_MAC_final(rules->masker, hash, &size, sizeof hash);
    buffer_reset(text, KEEP_SCRATCH_BYTES);
    if (!hashed)
        return fault_set(fault, FAULT_CONFIG, "check OpenSSL's configuration",
                         "cannot mask a value");
    text_add_hex(text, bytes_of(hash, MASK_BYTES));
    *value = (struct value){ .kind = VALUE_TEXT };
    value->bytes = arena_copy(&rules->shaped_values, buffer_bytes(text));
    text->size = 0;
    return true;
}

static bool shape_image(struct rules *rules, const uint8_t *fates, size_t count,
                        const struct value **image, struct fault *fault)
{
    if (!*image)
        return true;
    struct value *values = arena_take(&rules->shaped_values, count * sizeof *values);
    memcpy(values, *image, count * sizeof *values);
    *image = values;
    for (size_t i = 0; i < count; i++) {
        if (fates[i] == COLUMN_DROPPED)
            values[i] = (struct value){ .kind = VALUE_ABSENT };
        else if (fates[i] == COLUMN_MASKED && !mask_value(rules, &values[i], fault))
            return false;
    }
    return true;
}

/* CREATE TABLE ... SELECT, logged as text, is DDL that carries values as DML does. */
static bool carries_values(const struct statement *statement)
{
    bool changes_rows = false;
    for (size_t i = 0; i < statement->effect_count; i++)
        changes_rows |= statement->effects[i].kind == EFFECT_ROWS;
    return statement->kind == STATEMENT_DML ||
           (changes_rows && strcmp(statement->verb, "CREATE") == 0);
}

/* Through joins and triggers, the text behind any table's rows can hold any other's values. */
static void withhold_text(struct row *row)
{
    if (row->table)
        row->sql = (struct bytes){};
    else if (row->change->statement && carries_values(row->change->statement))
        row->sql = bytes_of_text(WITHHELD);
}

bool rules_shape(struct rules *rules, struct row *row, struct fault *fault)
{
    if (!(rules->enabled_kinds & SHAPING_KINDS))
        return check_trouble(rules, fault);
    if (rules->enabled_kinds & GUARDING_KINDS)
        withhold_text(row);
    if (!row->table) {
        rules_route(rules, &row->db, &row->name, nullptr);
        return check_trouble(rules, fault);
    }
    const struct table_plan *plan = shaped_plan(rules, row->table, fault);
    if (!plan || !check_trouble(rules, fault))
        return false;
    if (plan->shaped) {
        row->table = plan->shaped;
        row->db = plan->shaped->db;
        row->name = plan->shaped->name;
    }
    if (!plan->fates)
        return true;
    arena_reset(&rules->shaped_values);
    return shape_image(rules, plan->fates, row->table->column_count, &row->before, fault) &&
           shape_image(rules, plan->fates, row->table->column_count, &row->after, fault);
}
