#include "core/rules/guards.h"

#include <libdeflate.h>

#include "core/base/memory.h"
#include "core/base/nearest.h"
#include "core/rules/rule_list.h"
#include "core/rules/survey.h"
#include "core/stream/walk.h"

enum { TYPO_EDITS = 2 };

struct search {
    struct rules *rules;
    struct inventory inventory;
    struct table_cache seen;
};

static bool spells_column(const struct compiled_rule *item)
{
    const char *column = rule_is_guard(item) ? pattern_only_column(item->pattern) : nullptr;
    return column && *column != '@';
}

bool guards_in_doubt(const struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++)
        if (rules->items[i].in_doubt)
            return true;
    return false;
}

static void clear_doubts(struct rules *rules, const struct inventory_table *table)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct compiled_rule *item = &rules->items[i];
        for (size_t j = 0; item->in_doubt && j < table->columns.count; j++)
            item->in_doubt =
                !rule_matches(rules, item, table->db, table->name, table->columns.items[j]);
    }
}

static size_t edits(const char *typed, const char *name)
{
    return typed ? nearest_distance(typed, name) : 0;
}

/* Whether the rule, which matches nothing, was meant for this table. Only a catalog has all the
 * tables, so without one a rule for many tables needs a column that looks like its own. */
static bool was_meant(struct rules *rules, struct compiled_rule *item,
                      const struct inventory_table *table, bool is_catalog)
{
    if (table->columns.count == 0 || !rules_judge_table(rules, table->db, table->name).passes)
        return false;
    bool reaches = rule_reaches(item, table->db, table->name);
    const char *name = pattern_only_name(item->pattern);
    if (reaches && (is_catalog || name))
        return true;
    size_t table_edits =
        edits(pattern_only_db(item->pattern), table->db) + edits(name, table->name);
    if (!reaches && (table_edits == 0 || table_edits > TYPO_EDITS))
        return false;
    for (size_t i = 0; i < table->columns.count; i++) {
        const char *column = table->columns.items[i];
        if (edits(pattern_only_column(item->pattern), column) <= (reaches ? TYPO_EDITS : 0U) &&
            !rules_find_guard(rules, table->db, table->name, column))
            return true;
    }
    return false;
}

static bool refuse(struct rules *rules, size_t index, const struct inventory *inventory,
                   const struct inventory_table *table, struct fault *fault)
{
    struct compiled_rule *item = &rules->items[index];
    const char *column = pattern_only_column(item->pattern);
    char *problem = rule_reaches(item, table->db, table->name)
                        ? survey_missing_column(rules, index, inventory)
                        : memory_format("matches no table; nearest: %s", table->full_name);
    fault_set(fault, FAULT_CONFIG, nullptr, "--%s '%.200s' %s", rule_kind_name(item->rule.kind),
              item->rule.text, problem);
    free(problem);
    return fault_hint(fault,
                      "correct the rule or leave it out; for a column that is yet to come, "
                      "write its name as %s%s%s",
                      strchr(item->rule.text, '\\') ? "(" : "{", column,
                      strchr(item->rule.text, '\\') ? ")" : "}");
}

static bool judge(struct rules *rules, const struct inventory *inventory, bool is_catalog,
                  struct fault *fault)
{
    for (size_t i = 0; i < rules->count; i++)
        for (size_t j = 0; rules->items[i].in_doubt && j < inventory->count; j++)
            if (was_meant(rules, &rules->items[i], inventory->tables[j], is_catalog))
                return refuse(rules, i, inventory, inventory->tables[j], fault);
    return true;
}

/* A table without names is left to rules_shape, which refuses it. */
static void learn(struct rules *rules, struct inventory *inventory, const struct table *table)
{
    if (!table || table->names == NAMES_POSITIONAL)
        return;
    inventory_add_table(inventory, table);
    clear_doubts(rules, inventory_add(inventory, table->db, table->name));
}

void guards_doubt_table(struct rules *rules, const char *db, const char *name)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct compiled_rule *item = &rules->items[i];
        item->in_doubt |=
            spells_column(item) && pattern_only_name(item->pattern) && rule_reaches(item, db, name);
    }
}

bool guards_check_table(struct rules *rules, const struct table *table, struct fault *fault)
{
    if (!guards_in_doubt(rules))
        return true;
    struct inventory alone = {};
    learn(rules, &alone, table);
    bool safe = judge(rules, &alone, false, fault);
    inventory_release(&alone);
    return safe;
}

static bool search_catalog(struct search *search, const struct stream_options *options,
                           struct fault *fault)
{
    struct server *server = server_connect(options->source, options->cancel, fault);
    if (!server && options->source->standby && fault->kind == FAULT_RETRY)
        server = server_connect(options->source->standby, options->cancel, fault);
    bool read = server && inventory_read(&search->inventory, server, true, fault);
    server_close(server);
    for (size_t i = 0; read && i < search->inventory.count; i++)
        clear_doubts(search->rules, search->inventory.tables[i]);
    return read;
}

static bool search_change(void *context, const struct change *change, struct fault *)
{
    struct search *search = context;
    if (change->table && !table_cache_get(&search->seen, change->table)) {
        table_cache_put(&search->seen, change->table, search);
        learn(search->rules, &search->inventory, change->table);
    }
    for (size_t i = 0; change->statement && i < change->statement->effect_count; i++) {
        learn(search->rules, &search->inventory, change->statement->effects[i].before);
        learn(search->rules, &search->inventory, change->statement->effects[i].after);
    }
    return guards_in_doubt(search->rules);
}

static bool wants_table(void *context, const char *db, const char *name)
{
    return rules_judge_table(context, db, name).passes;
}

/* The column may have been dropped or renamed since. Damage in the log is for the real reading to
 * report, once it has given what comes before. */
static bool search_log(struct search *search, struct stream_options options, struct fault *fault)
{
    const struct listener *listener = options.listener;
    if (source_is_server(options.source))
        options.until = (struct place){ .kind = PLACE_NOW };
    options.range_check = RANGE_UNCHECKED;
    options.listener = nullptr;
    options.full_definitions = true;
    options.never_wait_for_names = false;
    options.wants_table = wants_table;
    options.context = search->rules;
    struct stream *stream = stream_open(&options, fault);
    if (!stream)
        return false;
    struct walk walk = { "looking for a rule's column", search_change, nullptr, search, listener };
    walk_stream(stream, &walk, &(struct fault){});
    stream_close(stream);
    return cancel_check(options.cancel, fault);
}

bool guards_check(struct rules *rules, const struct stream_options *options, struct fault *fault)
{
    for (size_t i = 0; i < rules->count; i++)
        rules->items[i].in_doubt = spells_column(&rules->items[i]);
    if (!guards_in_doubt(rules) || text_list_has(&options->source->files, "-"))
        return true;
    struct search search = { .rules = rules };
    bool is_server = source_is_server(options->source);
    bool safe = (!is_server || search_catalog(&search, options, fault)) &&
                (!guards_in_doubt(rules) || search_log(&search, *options, fault)) &&
                judge(rules, &search.inventory, is_server, fault);
    table_cache_release(&search.seen);
    inventory_release(&search.inventory);
    return safe;
}

uint32_t guards_digest(const struct rules *rules)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < rules->count; i++) {
        const char *text = rules->items[i].rule.text;
        sum += spells_column(&rules->items[i]) ? libdeflate_crc32(0, text, strlen(text)) : 0;
    }
    return guards_in_doubt(rules) ? 0 : sum;
}
