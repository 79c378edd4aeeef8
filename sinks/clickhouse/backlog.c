#include "sinks/clickhouse/backlog.h"

#include "core/base/memory.h"
#include "sinks/clickhouse/row_binary.h"

enum { HELD_LIMIT_BYTES = 16 << 20 };

/* Bare RowBinary would be misread after an ALTER by someone else. A modern server checks the types
 * that come before the rows; an old one is asked for them before each insert. */
static void add_head(struct buffer *out, const struct binding *binding, bool modern)
{
    buffer_format(out, "INSERT INTO %s (%s) FORMAT RowBinary%s\n", binding->relation->quoted,
                  binding->names, modern ? "WithNamesAndTypes" : "");
    if (!modern)
        return;
    add_size(out, binding->count);
    for (size_t i = 0; i < binding->count; i++)
        add_string(out, bytes_of_text(binding->slots[i].field->name));
    for (size_t i = 0; i < binding->count; i++)
        add_string(out, bytes_of_text(binding->slots[i].type.text));
}

static bool send_held(struct warehouse *warehouse, struct relation *relation, struct fault *fault)
{
    struct endpoint *endpoint = warehouse->endpoint;
    size_t kept = 0;
    for (size_t i = 0; i < warehouse->holder_count; i++)
        if (warehouse->holders[i] != relation)
            warehouse->holders[kept++] = warehouse->holders[i];
    warehouse->holder_count = kept;
    warehouse->held_bytes -= relation->held.size - relation->head_size;
    if (relation->held.size == relation->head_size) {
        buffer_release(&relation->held);
        return true;
    }
    if (relation->sieve.count) {
        bool done = sieve_send(&relation->sieve, endpoint, buffer_bytes(&relation->held),
                               relation->head_size, fault);
        sieve_release(&relation->sieve);
        buffer_release(&relation->held);
        return done;
    }
    return (endpoint_is_modern(endpoint) || relation_check_unchanged(endpoint, relation, fault)) &&
           endpoint_start_insert(endpoint, relation->label, &relation->held, fault);
}

struct buffer *backlog_open(struct warehouse *warehouse, const struct binding *binding,
                            struct fault *fault)
{
    struct relation *relation = binding->relation;
    struct buffer head = {};
    add_head(&head, binding, endpoint_is_modern(warehouse->endpoint));
    bool continues =
        relation->held.size &&
        bytes_equal(buffer_bytes(&head), bytes_of(relation->held.data, relation->head_size));
    bool done = continues || !relation->held.size || send_held(warehouse, relation, fault);
    if (done && !continues) {
        buffer_add_bytes(&relation->held, buffer_bytes(&head));
        relation->head_size = head.size;
        warehouse->holders = memory_resize(warehouse->holders, warehouse->holder_count + 1,
                                           sizeof(struct relation *));
        warehouse->holders[warehouse->holder_count++] = relation;
    }
    buffer_release(&head);
    return done ? &relation->held : nullptr;
}

bool backlog_close(struct warehouse *warehouse, size_t added_bytes, struct fault *fault)
{
    warehouse->held_bytes += added_bytes;
    if (warehouse->held_bytes < HELD_LIMIT_BYTES)
        return true;
    struct relation *fullest = warehouse->holders[0];
    for (size_t i = 1; i < warehouse->holder_count; i++)
        if (warehouse->holders[i]->held.size > fullest->held.size)
            fullest = warehouse->holders[i];
    return send_held(warehouse, fullest, fault);
}

bool backlog_drain(struct warehouse *warehouse, struct fault *fault)
{
    while (warehouse->holder_count)
        if (!send_held(warehouse, warehouse->holders[0], fault))
            return false;
    return endpoint_finish_insert(warehouse->endpoint, fault);
}
