#include "sinks/clickhouse/share.h"

#include <sys/param.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "sinks/clickhouse/names.h"
#include "sinks/clickhouse/zone.h"

static constexpr int64_t HIGHEST_VERSION = INT64_MAX - INT64_MAX / 64;

static struct site *find_site(struct warehouse *warehouse, const char *db, const char *name)
{
    struct site *site = memory_new(1, sizeof *site);
    relation_name(&site->live, db, name);
    struct site *known = map_get(&warehouse->sites, bytes_of_text(site->live.quoted));
    if (known) {
        site_free(site);
        return known;
    }
    relation_name(&site->staging, db, name_helper(&site->live.names, "staging", name));
    relation_name(&site->draft, db, name_helper(&site->live.names, "draft", name));
    map_put(&warehouse->sites, bytes_of_text(site->live.quoted), site);
    return site;
}

void site_free(void *pointer)
{
    struct site *site = pointer;
    relation_release(&site->live);
    relation_release(&site->staging);
    relation_release(&site->draft);
    json_decref(site->columns);
    free(site);
}

struct share *share_of(struct sink *sink, struct target *target)
{
    if (target->sink_data)
        return target->sink_data;
    struct share *share = target->sink_data = memory_new(1, sizeof *share);
    struct arena *arena = &share->arena;
    const char *db = name_database(arena, target->db);
    share->warehouse = warehouse_of(sink);
    share->target = target;
    share->site = find_site(share->warehouse, db, name_table(arena, db, target->name));
    share->source = name_source(arena, target->source_db, target->source_name);
    char *filter = memory_format(" AND _source = %s", quote_text(arena, share->source));
    share->own_rows = target->merged ? arena_text(arena, filter) : "";
    free(filter);
    share->first_copy = share->warehouse->next_copy;
    return share;
}

void share_forget(struct sink *, struct target *target)
{
    struct share *share = target->sink_data;
    if (!share)
        return;
    json_decref(share->mark);
    binding_release(&share->binding);
    table_release(share->unfit);
    arena_release(&share->arena);
    free(share);
    target->sink_data = nullptr;
}

bool share_has_rows(struct share *share, const char *condition, bool *found, struct fault *fault)
{
    struct endpoint *endpoint = share->warehouse->endpoint;
    if (!endpoint_run(endpoint, ERRAND_SEARCH, fault,
                      "SELECT 1 FROM %s FINAL WHERE _sign = 1%s LIMIT 1", share->site->live.quoted,
                      condition))
        return false;
    *found = endpoint->reply.body.size > 0;
    return true;
}

bool share_measure(struct share *share, uint64_t *highest, struct fault *fault)
{
    struct endpoint *endpoint = share->warehouse->endpoint;
    struct site *site = share->site;
    /* ClickHouse 26.7 fails on max() here if a table has columns such as `a` and `a.null`. */
    if (!endpoint_run(
            endpoint, ERRAND_SEARCH, fault,
            "SELECT toUInt64(_version) FROM %s ORDER BY _version DESC LIMIT 1 FORMAT RowBinary",
            site->live.quoted))
        return false;
    struct cursor in = endpoint_reply(endpoint);
    site->filled = in.left > 0;
    *highest = site->filled ? cursor_uint(&in, 8) : 0;
    site->newest = MAX(site->newest, *highest);
    return *highest <= HIGHEST_VERSION ||
           fault_set(fault, FAULT_CONFIG,
                     "delete that row with ALTER TABLE ... DELETE, or empty the table",
                     "%s in ClickHouse has a row whose _version is too high to be replaced",
                     site->live.label);
}

struct findings {
    const struct share *share;
    json_t *documents[RECORD_KIND_COUNT];
};

static void note_record(void *context, enum record_kind kind, const char *, const char *source,
                        json_t *document)
{
    struct findings *findings = context;
    if (!*source || strcmp(source, findings->share->source) == 0)
        findings->documents[kind] = json_incref(document);
}

static json_int_t number_in(const json_t *document, const char *name)
{
    return json_integer_value(json_object_get(document, name));
}

static void read_claim(struct site *site, json_t *claim)
{
    const json_t *tables = json_object_get(claim, "tables");
    site->claimed = false;
    for (size_t i = 0; site->live.exists && i < json_array_size(tables); i++) {
        const char *identity = json_string_value(json_array_get(tables, i));
        site->claimed |= identity && strcmp(identity, site->live.identity) == 0;
    }
    site->own = site->claimed && json_is_true(json_object_get(claim, "own"));
    site->era = site->claimed ? number_in(claim, "era") : 0;
    json_decref(site->columns);
    site->columns = site->claimed ? json_incref(json_object_get(claim, "columns")) : nullptr;
}

static bool has_lost_columns(const struct site *site)
{
    const char *name = nullptr;
    json_t *ignored = nullptr;
    bool lost = false;
    json_object_foreach(site->columns, name, ignored)
    {
        lost |= !outline_find(&site->live.outline, name);
    }
    return lost && site->own;
}

static void read_records(struct share *share, json_t *const *documents)
{
    struct site *site = share->site;
    read_claim(site, documents[RECORD_CLAIM]);
    json_t *mark = documents[RECORD_MARK];
    json_t *sweep = documents[RECORD_SWEEP];
    bool emptied = !site->filled && json_is_true(json_object_get(mark, "filled"));
    bool holds =
        site->claimed && number_in(mark, "era") == site->era && !emptied && !has_lost_columns(site);
    json_decref(share->mark);
    share->mark = holds ? json_incref(json_object_get(mark, "mark")) : nullptr;
    share->sweeps = site->claimed && number_in(sweep, "era") == site->era;
    share->old_version = (uint64_t)number_in(sweep, "version");
    uint64_t repaired = (uint64_t)number_in(documents[RECORD_REPAIR], "version");
    site->newest = MAX(site->newest, repaired);
}

static bool inspect_rows(struct share *share, struct holding *holding, struct fault *fault)
{
    struct site *site = share->site;
    bool merges = share->target->merged && outline_find_role(&site->live.outline, ROLE_SOURCE);
    bool has_own = false;
    bool has_any = false;
    if (site->filled && !share_has_rows(share, merges ? share->own_rows : "", &has_own, fault))
        return false;
    if (site->filled && !site->claimed && !share_has_rows(share, "", &has_any, fault))
        return false;
    holding->empty = !has_own;
    holding->foreign = has_any;
    return true;
}

bool share_inspect(struct share *share, struct holding *holding, struct fault *fault)
{
    struct warehouse *warehouse = share->warehouse;
    struct site *site = share->site;
    struct findings findings = { .share = share };
    uint64_t highest = 0;
    site->filled = false;
    bool done = relation_describe(warehouse->endpoint, &site->live, fault) &&
                (!site->live.exists || (relation_check_engine(&site->live, fault) &&
                                        share_measure(share, &highest, fault))) &&
                relation_describe(warehouse->endpoint, &site->staging, fault) &&
                records_read(&warehouse->records, RECORD_KIND_COUNT, site->live.quoted, note_record,
                             &findings, fault);
    if (done)
        read_records(share, findings.documents);
    for (size_t i = 0; i < RECORD_KIND_COUNT; i++)
        json_decref(findings.documents[i]);
    if (!done || !inspect_rows(share, holding, fault))
        return false;
    holding->staged = share->sweeps || (site->staging.exists && share_is_replaceable(share));
    holding->mark = json_incref(share->mark);
    holding->version = site->newest;
    if (warehouse->options->fence)
        holding->version = MAX(site->newest, warehouse->holder_version) + 60 * SECOND_US;
    return true;
}

static bool find_zones(struct warehouse *warehouse, struct binding *binding, struct fault *fault)
{
    struct endpoint *endpoint = warehouse->endpoint;
    for (size_t i = 0; i < binding->count; i++) {
        struct type *type = &binding->slots[i].type;
        if (type->family == FAMILY_DATETIME &&
            !zone_find(endpoint, &warehouse->zones,
                       type->zone_name ? type->zone_name : endpoint->zone, &type->zone, fault))
            return false;
    }
    return true;
}

struct binding *share_bind(struct share *share, struct relation *relation, struct table *table,
                           struct fault *fault)
{
    struct binding *binding = &share->binding;
    if (binding->relation == relation && binding->edition == relation->edition &&
        binding->table == table)
        return binding;
    binding_release(binding);
    if (binding_make(binding, relation, table, share->source, fault) &&
        find_zones(share->warehouse, binding, fault))
        return binding;
    binding_release(binding);
    return nullptr;
}

void share_put_claim(struct share *share, const struct relation *next)
{
    struct site *site = share->site;
    json_t *tables = json_array();
    if (site->live.exists)
        json_array_append_new(tables, json_string(site->live.identity));
    if (next)
        json_array_append_new(tables, json_string(next->identity));
    if (!site->claimed)
        site->era = clock_wall_us();
    site->claimed = true;
    records_put(&share->warehouse->records, RECORD_CLAIM, site->live.quoted, "",
                json_pack("{sI sb so sO*}", "era", site->era, "own", site->own, "tables", tables,
                          "columns", site->columns));
}

void share_put_mark(struct share *share, json_t *mark)
{
    const struct site *site = share->site;
    json_incref(mark);
    json_decref(share->mark);
    share->mark = mark;
    records_put(&share->warehouse->records, RECORD_MARK, site->live.quoted, share->source,
                mark ? json_pack("{sI sb ss ss sO}", "era", site->era, "filled", site->filled, "db",
                                 share->target->source_db, "table", share->target->source_name,
                                 "mark", mark)
                     : nullptr);
}

void share_put_sweep(struct share *share, bool sweeps, uint64_t old_version)
{
    const struct site *site = share->site;
    if (sweeps || share->sweeps)
        records_put(&share->warehouse->records, RECORD_SWEEP, site->live.quoted, share->source,
                    sweeps
                        ? json_pack("{sI sI}", "era", site->era, "version", (json_int_t)old_version)
                        : nullptr);
    share->sweeps = sweeps;
    share->old_version = old_version;
}
