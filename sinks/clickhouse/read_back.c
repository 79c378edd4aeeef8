/* Reads a mirror for verify. Rows are compared in RowBinary, as they would be written. A handle is
 * what a row's mark would keep, in that form and as a string, and then its key as text. */
#include <xxhash.h>

#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "sinks/clickhouse/amend.h"
#include "sinks/clickhouse/clickhouse.h"
#include "sinks/clickhouse/encode.h"
#include "sinks/clickhouse/fitting.h"
#include "sinks/clickhouse/row_binary.h"

enum {
    CLOSING_SLOTS = 2, /* _sign and _version */
    KEYLESS_TEXT_BYTES = 80,
};

static void set_identity(struct fingerprint *fingerprint, struct bytes bytes, uint64_t seed)
{
    XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data, bytes.size, seed);
    memcpy(fingerprint->identity, &hash, DIGEST_SIZE);
}

/* `row` starts with the key. Copies of a row with no key differ only in the key's last number. */
static void take_prints(struct fingerprint *fingerprint, const struct binding *binding,
                        struct bytes row, size_t key_size)
{
    struct bytes rest = bytes_after(row, key_size);
    fingerprint->content = XXH3_64bits(rest.data, rest.size);
    if (binding->key_count && binding->slots[binding->key_count - 1].role == ROLE_COPY)
        set_identity(fingerprint, bytes_of(row.data, key_size - sizeof(uint64_t)),
                     fingerprint->content);
    else
        set_identity(fingerprint, bytes_of(row.data, key_size), 0);
}

/* NULL if the place cannot have this table's rows, or that is not known yet. */
static struct binding *bind_if_fit(struct share *share, struct table *table, struct fault *fault)
{
    struct relation *live = &share->site->live;
    if (share->binding.table == table && share->binding.relation == live &&
        share->binding.edition == live->edition)
        return &share->binding;
    if (!live->exists || (table && share->unfit == table))
        return nullptr;
    struct outline wanted = {};
    if (table)
        outline_design(&wanted, table, share->target->merged, share->warehouse->endpoint->release);
    /* The forward replaces its own table when the key has changed. */
    bool fits = !table || (share_is_replaceable(share) ? outline_has_key(&live->outline, &wanted)
                                                       : fitting_check_key(share, &wanted, fault));
    outline_release(&wanted);
    struct binding *binding = fits ? share_bind(share, live, table, fault) : nullptr;
    table_release(share->unfit);
    share->unfit = binding ? nullptr : table_hold(table);
    return binding;
}

static void add_key_text(struct buffer *out, const struct table *table, const struct value *values)
{
    bool keyed = mirror_has_key(table);
    size_t start = out->size;
    for (size_t i = 0; i < table->column_count; i++) {
        if (keyed ? !table_is_key(table, i) : table->columns[i].hidden)
            continue;
        buffer_format(out, "%s%s=", out->size > start ? " " : "", table->columns[i].name);
        if (values[i].kind == VALUE_NULL)
            buffer_add_text(out, "NULL");
        text_add_value(out, &values[i]);
        if (!keyed && out->size - start > KEYLESS_TEXT_BYTES) {
            out->size = start + utf8_valid_size(bytes_of(out->data + start, KEYLESS_TEXT_BYTES));
            return;
        }
    }
}

static void expect(struct sink *sink, struct target *target, struct table *table,
                   const struct value *values, struct fingerprint *fingerprint)
{
    struct share *share = share_of(sink, target);
    struct buffer *row = &share->warehouse->row;
    struct buffer *handle = &share->warehouse->handle;
    struct fault ignored = {}; /* the scan meets it too */
    struct binding *binding = bind_if_fit(share, table, &ignored);
    uint8_t digest[DIGEST_SIZE] = {};
    if (!mirror_has_key(table))
        mirror_digest(table, values, row, digest);
    row->size = handle->size = 0;
    add_size(handle, 0);
    add_key_text(handle, table, values);
    fingerprint->handle = buffer_bytes(handle);

    struct entry entry = { .values = values, .digest = digest, .live = true };
    struct misfit misfit;
    if (!binding || !binding_encode(binding, &entry, 0, binding->key_count, row, &misfit)) {
        set_identity(fingerprint, fingerprint->handle, XXH3_64bits(digest, sizeof digest));
        fingerprint->content = 0;
        return;
    }
    size_t key_size = row->size;
    /* What cannot be there must match nothing that is. */
    if (!binding_encode(binding, &entry, binding->key_count, binding->count - CLOSING_SLOTS, row,
                        &misfit) ||
        (binding->missing && share->site->own))
        buffer_add(row, "no row ends so", sizeof "no row ends so");
    take_prints(fingerprint, binding, buffer_bytes(row), key_size);
}

struct scan {
    struct share *share;
    const struct binding *binding;
    const struct fingerprint_taker *taker;
};

static bool is_shown(const struct slot *slot)
{
    return slot->role == ROLE_COLUMN || slot->role == ROLE_ROW;
}

static bool take_row(void *context, struct cursor *in, struct fault *fault)
{
    const struct scan *scan = context;
    const struct binding *binding = scan->binding;
    const uint8_t *start = in->next;
    size_t key_size = 0;
    size_t mark_size = 0;
    for (size_t i = 0; i < binding->count - CLOSING_SLOTS; i++) {
        skip_value(in, &binding->slots[i].type);
        key_size = i < binding->key_count ? (size_t)(in->next - start) : key_size;
        mark_size = i < binding->mark_count ? (size_t)(in->next - start) : mark_size;
    }
    struct bytes row = bytes_of(start, (size_t)(in->next - start));
    struct buffer *handle = &scan->share->warehouse->handle;
    handle->size = 0;
    add_string(handle, bytes_of(start, mark_size));
    const char *gap = "";
    for (size_t i = 0; i < binding->key_count; i++) {
        if (!is_shown(&binding->slots[i]))
            continue;
        buffer_format(handle, "%s%s=", gap, binding->slots[i].field->name);
        buffer_add_bytes(handle, read_string(in));
        gap = " ";
    }
    if (in->overrun)
        return true;
    struct fingerprint fingerprint = { .handle = buffer_bytes(handle) };
    take_prints(&fingerprint, binding, row, key_size);
    return scan->taker->take(scan->taker->context, &fingerprint, fault);
}

static bool scan(struct sink *sink, struct target *target, struct table *table,
                 const struct fingerprint_taker *taker, struct fault *fault)
{
    struct share *share = share_of(sink, target);
    struct endpoint *endpoint = share->warehouse->endpoint;
    struct relation *live = &share->site->live;
    table_release(share->unfit);
    share->unfit = nullptr;
    /* After a change, this round differs, and the next one has the table as it is. */
    if (!relation_describe(endpoint, live, fault) ||
        (live->exists && !relation_check_engine(live, fault)))
        return false;
    share->scanned = live->description;
    const struct binding *binding = bind_if_fit(share, table, fault);
    if (!binding)
        return fault->kind == FAULT_NONE;
    struct buffer query = {};
    for (size_t i = 0; i < binding->count - CLOSING_SLOTS; i++)
        buffer_format(&query, "%s%s", i ? ", " : "", binding->slots[i].field->quoted);
    for (size_t i = 0; i < binding->key_count; i++)
        if (is_shown(&binding->slots[i]))
            buffer_format(&query, ", toString(assumeNotNull(%s))", binding->slots[i].field->quoted);
    buffer_format(&query, " FROM %s FINAL WHERE _sign = 1%s", live->quoted, share->own_rows);
    bool done = endpoint_scan(endpoint, buffer_text(&query), take_row,
                              &(struct scan){ share, binding, taker }, fault);
    buffer_release(&query);
    return done;
}

static void describe(struct sink *, struct target *, struct table *, struct bytes handle,
                     struct buffer *out)
{
    struct cursor in = cursor_over(handle);
    read_string(&in);
    buffer_add_bytes(out, cursor_rest(&in));
}

static bool remove_rows(struct sink *sink, struct target *target, const struct bytes *handles,
                        size_t count, uint64_t version, struct fault *fault)
{
    struct share *share = share_of(sink, target);
    struct relation *live = &share->site->live;
    /* The keys are of the table as it was scanned. The next round finds what is left. */
    if (live->description != share->scanned)
        return true;
    struct table *table = table_hold(share->binding.table);
    const struct binding *binding = share_bind(share, live, table, fault);
    table_release(table);
    struct bytes *keys = memory_new(count, sizeof *keys);
    for (size_t i = 0; i < count; i++) {
        struct cursor in = cursor_over(handles[i]);
        keys[i] = read_string(&in);
    }
    bool done = binding && amend_remove(share, binding, keys, count, version, fault);
    free(keys);
    return done;
}

static bool unmark(struct sink *sink, struct target *target, struct fault *fault)
{
    share_put_mark(share_of(sink, target), nullptr);
    return records_send(&warehouse_of(sink)->records, fault);
}

struct listing {
    void (*visit)(void *context, const char *db, const char *name);
    void *context;
};

static void list_mark(void *context, enum record_kind, const char *, const char *, json_t *document)
{
    const struct listing *listing = context;
    const char *db = nullptr;
    const char *name = nullptr;
    if (json_unpack(document, "{ss ss}", "db", &db, "table", &name) == 0)
        listing->visit(listing->context, db, name);
}

static bool list(struct sink *sink, void (*visit)(void *context, const char *db, const char *name),
                 void *context, struct fault *fault)
{
    return records_read(&warehouse_of(sink)->records, RECORD_MARK, nullptr, list_mark,
                        &(struct listing){ visit, context }, fault);
}

static bool report(struct sink *sink, const char *forward, json_t **heartbeat, struct fault *fault)
{
    return records_get(&warehouse_of(sink)->records, RECORD_HEARTBEAT, forward, heartbeat, fault);
}

const struct mirror_reader clickhouse_reader = {
    .expect = expect,
    .scan = scan,
    .describe = describe,
    .remove = remove_rows,
    .unmark = unmark,
    .list = list,
    .report = report,
};
