#include "core/forward/verify.h"

#include "core/base/memory.h"
#include "core/forward/verify_table.h"
#include "core/source/catalog.h"

struct candidate {
    const char *db;
    const char *name;
    bool in_mysql;
};

struct candidates {
    struct rules *rules;
    struct candidate *items;
    size_t count;
    struct map seen;
    struct arena arena;
    struct buffer key;
};

static void add_candidate(struct candidates *list, const char *db, const char *name, bool in_mysql)
{
    list->key.size = 0;
    buffer_format(&list->key, "%s%c%s", db, '\0', name);
    if (!rules_judge_table(list->rules, db, name).passes ||
        map_put(&list->seen, buffer_bytes(&list->key), list))
        return;
    list->items = memory_extend(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = (struct candidate){ arena_text(&list->arena, db),
                                                     arena_text(&list->arena, name), in_mysql };
}

static void add_from_mysql(void *context, const char *db, const char *name, uint64_t)
{
    add_candidate(context, db, name, true);
}

static void add_from_mirror(void *context, const char *db, const char *name)
{
    add_candidate(context, db, name, false);
}

static bool verify_candidate(struct verifier *verifier, const struct candidate *candidate,
                             struct fault *fault)
{
    const char *forward = verifier->name;
    struct comparison comparison = { .verifier = verifier };
    struct target *target = &comparison.target;
    target->db = target->source_db = candidate->db;
    target->name = target->source_name = candidate->name;
    rules_route(verifier->rules, &target->db, &target->name, &target->merged);
    struct arena names = {};
    target->db = arena_text(&names, target->db);
    target->name = arena_text(&names, target->name);

    bool done = verifier->mirror->inspect(verifier->sink, target, &comparison.holding, fault);
    const char *writer = json_string_value(json_object_get(comparison.holding.mark, "forward"));
    comparison.forward = arena_text(&names, writer ? writer : forward);
    /* What only the mirror has may be another server's table, and so another forward's. */
    if (done && (candidate->in_mysql || (writer && strcmp(writer, forward) == 0)))
        done = comparison_run(&comparison, fault);
    if (!done && fault->kind != FAULT_CANCELLED)
        fault_locate(fault, "verifying %s.%s", candidate->db, candidate->name);

    if (verifier->mirror->forget)
        verifier->mirror->forget(verifier->sink, target);
    json_decref(comparison.holding.mark);
    table_release(comparison.table);
    table_release(comparison.shaped);
    tally_release(&comparison.tally);
    arena_release(&names);
    return done;
}

static bool verify_tables(struct verifier *verifier, struct fault *fault)
{
    struct candidates list = { .rules = verifier->rules };
    bool done = verifier_server(verifier, fault) &&
                catalog_list_tables(verifier->server, false, add_from_mysql, &list, fault) &&
                (!verifier->reader->list ||
                 verifier->reader->list(verifier->sink, add_from_mirror, &list, fault));
    for (size_t i = 0; done && i < list.count; i++) {
        listener_progress(verifier->listener, "verifying", i, list.count);
        done = verify_candidate(verifier, &list.items[i], fault);
    }
    listener_progress(verifier->listener, "verifying", list.count, list.count);
    free(list.items);
    map_release(&list.seen, nullptr);
    arena_release(&list.arena);
    buffer_release(&list.key);
    return done && (verifier->totals->tables ||
                    fault_set(fault, FAULT_CONFIG,
                              "check --include and --exclude, and that the account has SELECT",
                              "no table is selected, so nothing was compared"));
}

static bool check_options(const struct forward_options *forward, struct fault *fault)
{
    if (!source_is_server(forward->source))
        return fault_set(fault, FAULT_USAGE, "give a mysql:// URL",
                         "verify reads the tables, which binlog files do not have");
    if (!forward->sink->mirror || !forward->sink->mirror->reader)
        return fault_set(fault, FAULT_USAGE, "give the URL of a mirror, such as mongodb://host",
                         "this destination is a log, which has no rows to compare");
    if (rules_have(forward->rules, RULE_OP))
        return fault_set(fault, FAULT_USAGE, "leave out --op to see how it differs",
                         "a mirror that takes only some kinds of change need not equal MySQL");
    return rules_check_mirror(forward->rules, fault);
}

bool verify_run(const struct verify_options *options, struct verify_totals *totals,
                struct fault *fault)
{
    const struct forward_options *forward = options->forward;
    *fault = (struct fault){};
    if (!check_options(forward, fault))
        return false;
    char *name = forward_name(forward);
    struct sink_options sink_options = { .url = forward->to,
                                         .name = name,
                                         .series = "",
                                         .settings = forward->settings,
                                         .cancel = options->cancel,
                                         .listener = forward->listener };
    struct verifier verifier = { .options = options,
                                 .listener = forward->listener,
                                 .totals = totals,
                                 .rules = rules_copy(forward->rules),
                                 .name = name,
                                 .sink = forward->sink->open(&sink_options, fault),
                                 .mirror = forward->sink->mirror,
                                 .reader = forward->sink->mirror->reader };
    bool done = verifier.sink && verify_tables(&verifier, fault);
    if (verifier.sink)
        verifier.sink->type->close(verifier.sink);
    if (verifier.server)
        server_close(verifier.server);
    json_decref(verifier.silent);
    rules_free(verifier.rules);
    free(name);
    return done;
}
