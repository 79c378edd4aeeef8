#include "sinks/clickhouse/amend.h"

#include <inttypes.h>
#include <sys/param.h>

#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "core/format/printable.h"
#include "sinks/clickhouse/backlog.h"
#include "sinks/clickhouse/encode.h"
#include "sinks/clickhouse/fitting.h"
#include "sinks/clickhouse/names.h"
#include "sinks/clickhouse/row_binary.h"

/* A query's text may have 256 KiB. */
enum { DIGESTS_IN_A_QUERY = 5000, TUPLE_BYTES_IN_A_QUERY = 48 << 10, SHOWN_CHARACTERS = 80 };

/* A forward that runs meanwhile must learn of a repair's version before that is in any row. */
static bool note_version(struct share *share, uint64_t version, struct fault *fault)
{
    struct warehouse *warehouse = share->warehouse;
    struct site *site = share->site;
    warehouse->wrote = true;
    site->newest = MAX(site->newest, version);
    if (!warehouse->repairs || site->repair_version == version)
        return true;
    site->repair_version = version;
    records_put(&warehouse->records, RECORD_REPAIR, site->live.quoted, "",
                json_pack("{sI}", "version", (json_int_t)version));
    return records_send(&warehouse->records, fault);
}

static bool reject(struct share *share, const struct write *write, const struct misfit *misfit,
                   struct fault *fault)
{
    struct buffer reason = {};
    struct buffer text = {};
    const struct slot *slot = misfit->slot;
    if (slot) {
        const struct value *value = &write->values[slot->column];
        text_add_value(&text, value);
        buffer_format(&reason, "its column %s is a %.100s, which cannot hold ", slot->field->name,
                      slot->type.text);
        printable_add(&reason,
                      value->kind <= VALUE_NULL
                          ? bytes_of_text("NULL")
                          : printable_head(buffer_bytes(&text), SHOWN_CHARACTERS),
                      false);
        buffer_add_text(&reason, " unaltered");
    } else {
        buffer_add_text(&reason, "another key could read the same, so its ORDER BY must end in a "
                                 "column _stored String");
    }
    bool done = sink_reject_write(share->warehouse->options, share->target, write,
                                  buffer_text(&reason), fault);
    buffer_release(&reason);
    buffer_release(&text);
    return done;
}

static bool add_write(struct share *share, const struct write *write, uint64_t version,
                      struct buffer *out, struct misfit *misfit)
{
    struct binding *binding = &share->binding;
    struct entry entry = { .values = write->values,
                           .digest = write->digest,
                           .live = write->kind != WRITE_DELETE,
                           .pending = share->target->staged && share_holds_back(share),
                           .version = version };
    size_t start = out->size;
    for (uint64_t left = write->kind == WRITE_ADD ? write->copies : 1; left; left--) {
        entry.copy = share->warehouse->next_copy++;
        if (!binding_encode(binding, &entry, 0, binding->count, out, misfit)) {
            out->size = start;
            /* A key that does not fit is not there to delete. */
            return !entry.live;
        }
    }
    if (entry.live && binding->relation->has_constraints)
        sieve_keep(&binding->relation->sieve, share->target, write, start, out->size);
    return true;
}

/* Adds the writes that delete, or the others, up to the first that does not fit. */
static bool add_run(struct share *share, const struct write *writes, size_t count, bool deletes,
                    uint64_t version, size_t *next, struct misfit *misfit, struct fault *fault)
{
    struct table *table = writes[*next].table;
    struct binding *binding = share_bind(share, share_relation(share), table, fault);
    struct buffer *out = binding ? backlog_open(share->warehouse, binding, fault) : nullptr;
    if (!out)
        return false;
    size_t start = out->size;
    for (; *next < count && writes[*next].table == table; ++*next) {
        const struct write *write = &writes[*next];
        if (write->kind != WRITE_REMOVE && (write->kind == WRITE_DELETE) == deletes &&
            !add_write(share, write, version, out, misfit))
            break;
    }
    share->site->filled |= out->size > start && binding->relation == &share->site->live;
    return backlog_close(share->warehouse, out->size - start, fault) &&
           (!sieve_is_full(&binding->relation->sieve) || backlog_drain(share->warehouse, fault));
}

static bool add_writes(struct share *share, const struct write *writes, size_t count, bool deletes,
                       uint64_t version, struct fault *fault)
{
    for (size_t next = 0; next < count;) {
        const struct table *table = writes[next].table;
        struct misfit misfit = {};
        if (!add_run(share, writes, count, deletes, version, &next, &misfit, fault))
            return false;
        if (next == count || writes[next].table != table)
            continue;
        bool widened = false;
        if (!fitting_widen(share, &misfit, writes[next].values, &widened, fault) ||
            (!widened && !reject(share, &writes[next], &misfit, fault)))
            return false;
        next += !widened;
    }
    return true;
}

bool amend_remove(struct share *share, const struct binding *binding, const struct bytes *keys,
                  size_t count, uint64_t version, struct fault *fault)
{
    struct buffer *out = note_version(share, version, fault)
                             ? backlog_open(share->warehouse, binding, fault)
                             : nullptr;
    if (!out)
        return false;
    size_t start = out->size;
    struct misfit ignored;
    for (size_t i = 0; i < count; i++) {
        buffer_add_bytes(out, keys[i]);
        binding_encode(&share->binding, &(struct entry){ .version = version }, binding->mark_count,
                       binding->count, out, &ignored);
    }
    return backlog_close(share->warehouse, out->size - start, fault);
}

/* The source's rows that count just now: during a copy in place, only the new ones. */
static void add_present_rows(struct buffer *out, const struct share *share)
{
    buffer_format(out, " FROM %s FINAL WHERE _sign = 1%s", share_relation(share)->quoted,
                  share->own_rows);
    if (share->target->staged && share->sweeps)
        buffer_format(out, " AND _version > %" PRIu64, share->old_version);
}

static void add_digest(struct buffer *out, const uint8_t *digest)
{
    struct cursor in = cursor_over(bytes_of(digest, DIGEST_SIZE));
    uint64_t high = cursor_uint(&in, 8);
    uint64_t low = cursor_uint(&in, 8);
    buffer_format(out, "'%08x-%04x-%04x-%04x-%012" PRIx64 "'", (unsigned)(high >> 32),
                  (unsigned)(high >> 16 & 0xFFFF), (unsigned)(high & 0xFFFF), (unsigned)(low >> 48),
                  low & (UINT64_MAX >> 16));
}

/* Some rows to remove from a table with no key. */
struct removal {
    const struct binding *binding;
    struct map wanted;  /* from a digest to how many more copies */
    struct buffer keys; /* of struct bytes */
    struct arena arena;
};

static bool take_copy(void *context, struct cursor *in, struct fault *)
{
    struct removal *removal = context;
    const uint8_t *start = in->next;
    const uint8_t *digest = nullptr;
    for (size_t i = 0; i < removal->binding->mark_count; i++) {
        const struct slot *slot = &removal->binding->slots[i];
        digest = slot->role == ROLE_ROW ? in->next : digest;
        skip_value(in, &slot->type);
    }
    if (in->overrun)
        return true;
    uint64_t *left = map_get(&removal->wanted, bytes_of(digest, DIGEST_SIZE));
    if (!left || !*left)
        return true;
    --*left;
    struct bytes key = arena_copy(&removal->arena, bytes_of(start, (size_t)(in->next - start)));
    buffer_add(&removal->keys, &key, sizeof key);
    return true;
}

static bool remove_some_copies(struct share *share, const struct write *writes, size_t count,
                               size_t *next, uint64_t version, struct fault *fault)
{
    struct removal removal = { .binding = share_bind(share, share_relation(share),
                                                     writes[*next].table, fault) };
    if (!removal.binding)
        return false;
    struct buffer query = {};
    for (size_t i = 0; i < removal.binding->mark_count; i++)
        buffer_format(&query, "%s%s", i ? ", " : "", removal.binding->slots[i].field->quoted);
    add_present_rows(&query, share);
    uint64_t most = 0;
    for (; *next < count && removal.wanted.count < DIGESTS_IN_A_QUERY; ++*next) {
        const struct write *write = &writes[*next];
        if (write->kind != WRITE_REMOVE)
            continue;
        buffer_add_text(&query, removal.wanted.count ? "," : " AND _row IN (");
        add_digest(&query, write->digest);
        uint64_t *left = arena_new(&removal.arena, 1, sizeof *left);
        *left = write->copies;
        most = MAX(most, *left);
        map_put(&removal.wanted, bytes_of(write->digest, DIGEST_SIZE), left);
    }
    buffer_format(&query, ") LIMIT %" PRIu64 " BY _row", most);
    struct warehouse *warehouse = share->warehouse;
    bool done =
        backlog_drain(warehouse, fault) &&
        endpoint_scan(warehouse->endpoint, buffer_text(&query), take_copy, &removal, fault) &&
        amend_remove(share, removal.binding, (const void *)removal.keys.data,
                     removal.keys.size / sizeof(struct bytes), version, fault);
    buffer_release(&query);
    buffer_release(&removal.keys);
    map_release(&removal.wanted, nullptr);
    arena_release(&removal.arena);
    return done;
}

bool amend_rows(struct share *share, const struct write *writes, size_t count, uint64_t version,
                struct fault *fault)
{
    for (size_t next = 0; next < count;) {
        if (writes[next].kind != WRITE_REMOVE)
            next++;
        else if (!remove_some_copies(share, writes, count, &next, version, fault))
            return false;
    }
    /* Of two rows with one version, the later counts. So deletes go first, as ClickHouse may take
     * two keys for one, such as 0 and -0. */
    return note_version(share, version, fault) &&
           add_writes(share, writes, count, true, version, fault) &&
           add_writes(share, writes, count, false, version, fault);
}

static bool is_among(const struct field *field, const struct field *const *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (fields[i] == field)
            return true;
    return false;
}

/* Starts an INSERT of new versions of the rows that a SELECT finds: deleted ones, or else ones with
 * NULL in those fields. */
static void add_rewrite(struct buffer *out, const struct relation *relation,
                        const struct field *const *nulls, size_t null_count, uint64_t version)
{
    struct buffer values = {};
    buffer_format(out, "INSERT INTO %s (", relation->quoted);
    for (size_t i = 0; i < relation->outline.count; i++) {
        const struct field *field = &relation->outline.fields[i];
        bool is_kept = null_count || field->in_key || field->in_partition;
        if (field->computed || field->role >= ROLE_SIGN || !is_kept ||
            is_among(field, nulls, null_count))
            continue;
        buffer_format(&values, "%s, ", field->quoted);
    }
    buffer_add_bytes(out, buffer_bytes(&values));
    for (size_t i = 0; i < null_count; i++) {
        buffer_format(out, "%s, ", nulls[i]->quoted);
        buffer_format(&values, "CAST(NULL AS %s) AS `%%~%zu`, ", nulls[i]->type.text, i);
    }
    buffer_format(out, "_sign, _version) SELECT %s%d, %" PRIu64, buffer_text(&values),
                  null_count > 0, version);
    buffer_release(&values);
}

bool amend_remove_old(struct share *share, uint64_t old_version, uint64_t version,
                      struct fault *fault)
{
    const struct relation *relation = &share->site->live;
    struct buffer rewrite = {};
    add_rewrite(&rewrite, relation, nullptr, 0, version);
    bool done = note_version(share, version, fault) &&
                endpoint_run(share->warehouse->endpoint, ERRAND_WORK, fault,
                             "%s FROM %s FINAL WHERE _sign = 1%s AND _version <= %" PRIu64,
                             buffer_text(&rewrite), relation->quoted, share->own_rows, old_version);
    buffer_release(&rewrite);
    return done;
}

/* Rows come in the order of their digests, so even where the statement makes several parts, an
 * unchanged row's old and new copies are in the same one. */
bool amend_reveal(struct share *share, struct table *table, uint64_t version, struct fault *fault)
{
    struct relation *live = &share->site->live;
    const struct binding *binding = share_bind(share, live, table, fault);
    if (!binding || !note_version(share, version, fault))
        return false;
    char *is_new = memory_format("(_copy >= %" PRIu64 " AND _copy < %" PRIu64 ")",
                                 share->first_copy, share->warehouse->next_copy);
    struct buffer values = {};
    for (size_t i = 0; binding->slots[i].role != ROLE_SIGN; i++) {
        const char *name = binding->slots[i].field->quoted;
        if (i < binding->mark_count)
            buffer_format(&values, "%s, ", name);
        else
            buffer_format(&values, "if(%s, %s, defaultValueOfArgumentType(%s)), ", is_new, name,
                          name);
    }
    bool done = endpoint_run(share->warehouse->endpoint, ERRAND_WORK, fault,
                             "INSERT INTO %s (%s) SELECT %s%s, %" PRIu64
                             " FROM %s FINAL WHERE (_sign = 1 OR _version > %" PRIu64 ")%s",
                             live->quoted, binding->names, buffer_text(&values), is_new, version,
                             live->quoted, share->old_version, share->own_rows);
    buffer_release(&values);
    free(is_new);
    return done;
}

static bool find_linked(const struct relation *relation, const struct unlink *unlink,
                        const struct field **fields, struct fault *fault)
{
    struct arena arena = {};
    const char *unfit = nullptr;
    for (size_t i = 0; i < unlink->column_count; i++) {
        fields[i] = outline_find(&relation->outline, name_column(&arena, unlink->columns[i]));
        if (!fields[i] || fields[i]->computed || (unlink->set_null && !fields[i]->type.nullable))
            unfit = unlink->columns[i];
    }
    arena_release(&arena);
    return !unfit ||
           fault_set(fault, FAULT_CONFIG, "add or alter that column, and then add --restart",
                     "%s in ClickHouse needs a %scolumn %s, to follow what a foreign key does",
                     relation->label, unlink->set_null ? "Nullable " : "", unfit);
}

/* Adds a condition for as many tuples as fit. Any but an integer column is compared as text. */
static void add_tuples(struct buffer *out, const struct unlink *unlink,
                       const struct field *const *fields, size_t *next)
{
    size_t width = unlink->column_count;
    for (size_t i = 0; i < width; i++)
        buffer_format(out, "%s%s(%s)", i ? ", " : " AND (",
                      fields[i]->type.family == FAMILY_INTEGER ? "" : "toString",
                      fields[i]->quoted);
    buffer_add_text(out, ") IN (");
    for (size_t start = out->size;
         *next < unlink->tuple_count && out->size - start < TUPLE_BYTES_IN_A_QUERY; ++*next) {
        for (size_t i = 0; i < width; i++) {
            const char *quote = fields[i]->type.family == FAMILY_INTEGER ? "" : "'";
            buffer_format(out, "%s%s", i ? "," : "(", quote);
            text_add_value(out, &unlink->tuples[*next * width + i]);
            buffer_add_text(out, quote);
        }
        buffer_add_text(out, "),");
    }
    out->data[out->size - 1] = ')';
}

bool amend_unlink(struct share *share, const struct unlink *unlink, uint64_t version,
                  struct fault *fault)
{
    const struct relation *relation = share_relation(share);
    if (!relation->exists)
        return true;
    const struct field **fields = memory_new(unlink->column_count, sizeof(struct field *));
    struct buffer query = {};
    bool done = find_linked(relation, unlink, fields, fault) && note_version(share, version, fault);
    for (size_t next = 0; done && next < unlink->tuple_count; query.size = 0) {
        add_rewrite(&query, relation, fields, unlink->set_null ? unlink->column_count : 0, version);
        add_present_rows(&query, share);
        add_tuples(&query, unlink, fields, &next);
        done =
            endpoint_run(share->warehouse->endpoint, ERRAND_WORK, fault, "%s", buffer_text(&query));
    }
    buffer_release(&query);
    free(fields);
    return done;
}
