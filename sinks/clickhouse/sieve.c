#include "sinks/clickhouse/sieve.h"

#include "core/base/memory.h"
#include "sinks/clickhouse/errors.h"

enum { KEPT_LIMIT_BYTES = 16 << 20 };

struct kept_write {
    const struct target *target;
    struct write write;
    size_t start;
    size_t end;
};

/* Some of an INSERT's rows. Those of no kept write are the marks of deleted rows. */
struct stretch {
    size_t start;
    size_t end;
    const struct kept_write *writes;
    size_t count;
};

struct sifting {
    struct endpoint *endpoint;
    struct bytes insert;
    struct buffer request; /* starts with the INSERT's head */
    size_t head_size;
};

void sieve_keep(struct sieve *sieve, const struct target *target, const struct write *write,
                size_t start, size_t end)
{
    size_t width = write->table->column_count;
    struct value *values = arena_take(&sieve->arena, width * sizeof *values);
    for (size_t i = 0; i < width; i++)
        values[i] = value_copy(&write->values[i], &sieve->arena);
    sieve->writes = memory_extend(sieve->writes, sieve->count, sizeof *sieve->writes);
    sieve->writes[sieve->count++] = (struct kept_write){
        .target = target,
        .write = { .kind = write->kind,
                   .table = table_hold(write->table),
                   .values = values,
                   .file = arena_text(&sieve->arena, write->file),
                   .offset = write->offset },
        .start = start,
        .end = end,
    };
}

bool sieve_is_full(const struct sieve *sieve)
{
    return sieve->arena.held_bytes >= KEPT_LIMIT_BYTES;
}

static bool reject(const struct endpoint *endpoint, const struct kept_write *kept,
                   struct fault *fault)
{
    const struct fault refusal = *fault;
    *fault = (struct fault){};
    return sink_reject_write(endpoint->options, kept->target, &kept->write, refusal.message, fault);
}

static bool sift(struct sifting *sifting, struct stretch rows, struct fault *fault)
{
    if (rows.start == rows.end)
        return true;
    sifting->request.size = sifting->head_size;
    buffer_add(&sifting->request, sifting->insert.data + rows.start, rows.end - rows.start);
    if (endpoint_insert(sifting->endpoint, buffer_bytes(&sifting->request), fault))
        return true;
    if (sifting->endpoint->code != CODE_VIOLATED_CONSTRAINT || rows.count == 0)
        return false;
    size_t half = rows.count / 2;
    const struct kept_write *middle = &rows.writes[half];
    if (middle->start == rows.start && middle->end == rows.end)
        return reject(sifting->endpoint, middle, fault);
    *fault = (struct fault){};
    /* A single write is cut from the marks before it, or else from those after it. */
    bool leads = middle->start == rows.start;
    size_t cut = leads ? middle->end : middle->start;
    half += leads;
    return sift(sifting, (struct stretch){ rows.start, cut, rows.writes, half }, fault) &&
           sift(sifting, (struct stretch){ cut, rows.end, rows.writes + half, rows.count - half },
                fault);
}

bool sieve_send(const struct sieve *sieve, struct endpoint *endpoint, struct bytes insert,
                size_t head_size, struct fault *fault)
{
    struct sifting sifting = { .endpoint = endpoint, .insert = insert, .head_size = head_size };
    buffer_add(&sifting.request, insert.data, head_size);
    bool done = sift(
        &sifting, (struct stretch){ head_size, insert.size, sieve->writes, sieve->count }, fault);
    buffer_release(&sifting.request);
    return done;
}

void sieve_release(struct sieve *sieve)
{
    for (size_t i = 0; i < sieve->count; i++)
        table_release(sieve->writes[i].write.table);
    free(sieve->writes);
    arena_release(&sieve->arena);
    *sieve = (struct sieve){};
}
