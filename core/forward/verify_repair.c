#include "core/forward/verify_table.h"

#include <sys/param.h>

enum {
    MOST_MISMATCHES = 200000,
    MOST_HANDLE_BYTES = 16 << 20,
    WRITE_BYTES = 4 << 20,
};

struct want {
    uint64_t copies;
    enum write_kind kind;
};

void repair_note(struct repair *repair, const struct mismatch *mismatch)
{
    if (repair->wanted.count >= MOST_MISMATCHES || repair->arena.held_bytes >= MOST_HANDLE_BYTES)
        return;
    uint64_t in_source = mismatch->counts[SIDE_SOURCE];
    uint64_t in_mirror = mismatch->counts[SIDE_MIRROR];
    if (in_mirror > in_source) {
        for (size_t i = 0; i < MIN(in_mirror - in_source, mismatch->mirror_handle_count); i++) {
            struct bytes handle = arena_copy(&repair->arena, mismatch->mirror_handles[i]);
            buffer_add(&repair->handles, &handle, sizeof handle);
        }
        return;
    }
    struct want *want = arena_new(&repair->arena, 1, sizeof *want);
    want->copies = MAX(in_source - in_mirror, 1);
    want->kind = in_mirror ? WRITE_REPLACE : WRITE_INSERT;
    map_put(&repair->wanted, bytes_of(mismatch->identity, DIGEST_SIZE), want);
}

static bool send_writes(struct repair *repair, struct fault *fault)
{
    struct comparison *comparison = repair->comparison;
    struct verifier *verifier = comparison->verifier;
    size_t count = repair->writes.size / sizeof(struct write);
    bool done = !count || verifier->mirror->write(verifier->sink, &comparison->target,
                                                  (const void *)repair->writes.data, count,
                                                  repair->version, fault);
    repair->writes.size = 0;
    arena_release(&repair->write_arena);
    return done;
}

static bool write_if_wanted(void *context, const struct value *values,
                            const struct fingerprint *fingerprint, struct fault *fault)
{
    struct repair *repair = context;
    const struct want *want =
        map_remove(&repair->wanted, bytes_of(fingerprint->identity, DIGEST_SIZE));
    if (!want)
        return true;
    struct table *table = repair->comparison->shaped;
    struct arena *arena = &repair->write_arena;
    struct write write = { .kind = want->kind,
                           .table = table,
                           .values = arena_new(arena, table->column_count, sizeof *values),
                           .copies = want->copies,
                           .file = "" };
    for (size_t i = 0; i < table->column_count; i++)
        write.values[i] = value_copy(&values[i], arena);
    if (!mirror_has_key(table)) {
        uint8_t *digest = arena_take(arena, DIGEST_SIZE);
        mirror_digest(table, values, &repair->scratch, digest);
        write.kind = WRITE_ADD;
        write.digest = digest;
    }
    buffer_add(&repair->writes, &write, sizeof write);
    return arena->held_bytes < WRITE_BYTES || send_writes(repair, fault);
}

/* Whatever the forward has written by now, it read from MySQL before the repair will. */
static bool choose_version(struct repair *repair, struct fault *fault)
{
    struct verifier *verifier = repair->comparison->verifier;
    struct holding holding = {};
    bool done =
        verifier->mirror->inspect(verifier->sink, &repair->comparison->target, &holding, fault);
    json_decref(holding.mark);
    repair->version = holding.version + 1;
    return done;
}

bool repair_apply(struct repair *repair, struct fault *fault)
{
    struct comparison *comparison = repair->comparison;
    struct verifier *verifier = comparison->verifier;
    struct sink *sink = verifier->sink;
    struct target *target = &comparison->target;
    if (comparison->holding.foreign && !verifier->options->forward->adopt)
        return fault_set(fault, FAULT_CONFIG, "add --adopt to repair it all the same",
                         "%s.%s holds data that rowtap did not put there", target->db,
                         target->name);
    size_t handle_count = repair->handles.size / sizeof(struct bytes);
    json_t *state = nullptr;
    bool done =
        choose_version(repair, fault) &&
        (!comparison->shaped ||
         verifier->mirror->prepare(sink, target, comparison->shaped, fault)) &&
        (!handle_count || verifier->reader->remove(sink, target, (const void *)repair->handles.data,
                                                   handle_count, repair->version, fault)) &&
        (!repair->wanted.count ||
         (comparison_read_source(comparison, write_if_wanted, repair, fault) &&
          send_writes(repair, fault))) &&
        sink->type->flush(sink, &state, fault);
    json_decref(state);
    return done;
}

void repair_release(struct repair *repair)
{
    map_release(&repair->wanted, nullptr);
    buffer_release(&repair->handles);
    buffer_release(&repair->writes);
    buffer_release(&repair->scratch);
    arena_release(&repair->arena);
    arena_release(&repair->write_arena);
}
