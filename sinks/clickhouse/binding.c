#include "sinks/clickhouse/binding.h"

#include "core/base/memory.h"
#include "core/forward/sink_mirror.h"
#include "sinks/clickhouse/encode.h"
#include "sinks/clickhouse/names.h"
#include "sinks/clickhouse/row_binary.h"

enum group { GROUP_KEY, GROUP_PARTITION, GROUP_REST };

static enum group group_of(const struct field *field)
{
    return field->in_key ? GROUP_KEY : field->in_partition ? GROUP_PARTITION : GROUP_REST;
}

static void add_slot(struct binding *binding, const struct field *field, size_t column)
{
    binding->slots[binding->count++] =
        (struct slot){ .field = field, .type = field->type, .role = field->role, .column = column };
}

static void add_role(struct binding *binding, enum role role)
{
    const struct field *field = outline_find_role(&binding->relation->outline, role);
    if (field && (field->in_key || role >= ROLE_SIGN))
        add_slot(binding, field, 0);
}

static void add_columns(struct binding *binding, enum group group)
{
    bool of_key = group == GROUP_KEY;
    const struct outline *outline = &binding->relation->outline;
    const struct table *table = binding->table;
    struct arena arena = {};
    for (size_t i = 0; table && i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        const struct field *field =
            column->hidden ? nullptr : outline_find(outline, name_column(&arena, column->name));
        binding->missing += of_key && !field && !column->hidden;
        if (!field || field->computed || group_of(field) != group)
            continue;
        add_slot(binding, field, i);
        binding->may_share_keys |= of_key && column->type >= COLUMN_CHAR;
    }
    for (size_t i = 0; !table && group != GROUP_REST && i < outline->count; i++) {
        const struct field *field = &outline->fields[i];
        if (group_of(field) == group && field->role == ROLE_COLUMN && !field->computed)
            add_slot(binding, field, 0);
    }
    arena_release(&arena);
}

static bool check_field(const struct relation *relation, const struct field *field,
                        struct fault *fault)
{
    if (field->expires)
        return fault_set(fault, FAULT_CONFIG,
                         "ALTER TABLE ... MODIFY COLUMN ... REMOVE TTL, or leave the column out "
                         "with --drop",
                         "the column %s of %s in ClickHouse has a TTL, which would replace "
                         "MySQL's values by its default",
                         field->name, relation->label);
    return field->type.family != FAMILY_UNKNOWN ||
           fault_set(fault, FAULT_CONFIG,
                     "make it a String, from which a MATERIALIZED column can derive that type",
                     "the column %s of %s in ClickHouse is a %s, which rowtap cannot write",
                     field->name, relation->label, field->type.text);
}

bool binding_make(struct binding *binding, struct relation *relation, struct table *table,
                  const char *source, struct fault *fault)
{
    *binding = (struct binding){
        .relation = relation,
        .edition = relation->edition,
        .table = table_hold(table),
        .source = source,
        .slots = memory_new(relation->outline.count + (table ? table->column_count : 0) + 1,
                            sizeof *binding->slots),
    };
    add_columns(binding, GROUP_KEY);
    for (enum role role = ROLE_SOURCE; role < ROLE_SIGN; role++)
        add_role(binding, role);
    binding->key_count = binding->count;
    add_columns(binding, GROUP_PARTITION);
    binding->mark_count = binding->count;
    add_columns(binding, GROUP_REST);
    add_role(binding, ROLE_SIGN);
    add_role(binding, ROLE_VERSION);
    struct buffer names = {};
    bool writable = true;
    for (size_t i = 0; i < binding->count; i++) {
        const struct field *field = binding->slots[i].field;
        buffer_format(&names, "%s%s", i ? ", " : "", field->quoted);
        binding->parts_keys |= field->role == ROLE_STORED;
        writable = writable && check_field(relation, field, fault);
    }
    binding->names = buffer_take_text(&names);
    return writable;
}

void binding_release(struct binding *binding)
{
    table_release(binding->table);
    free(binding->slots);
    free(binding->names);
    buffer_release(&binding->scratch);
    *binding = (struct binding){};
}

/* Empty unless another key could read the same: text that other bytes also convert to, or an
 * ENUM's invalid value, which reads as ''. */
static struct bytes stored_key(struct binding *binding, const struct value *values)
{
    struct buffer *out = &binding->scratch;
    out->size = 0;
    for (size_t i = 0; i < binding->key_count && binding->slots[i].role == ROLE_COLUMN; i++) {
        const struct value *value = &values[binding->slots[i].column];
        bool ambiguous = value->kind == VALUE_TEXT && value->stored;
        if (!ambiguous && (value->kind != VALUE_ENUM || value->natural))
            continue;
        add_size(out, i);
        add_string(out, ambiguous ? *value->stored : value->bytes);
    }
    return buffer_bytes(out);
}

static void encode_role(struct binding *binding, const struct slot *slot, const struct entry *entry,
                        struct buffer *out)
{
    switch (slot->role) {
    case ROLE_SOURCE:
        add_string(out, bytes_of_text(binding->source));
        break;
    case ROLE_STORED:
        add_string(out, stored_key(binding, entry->values));
        break;
    case ROLE_ROW:
        buffer_add(out, entry->digest, DIGEST_SIZE);
        break;
    case ROLE_COPY:
        add_number(out, entry->copy, slot->type.size);
        break;
    case ROLE_SIGN:
        add_number(out, entry->live && !entry->pending, slot->type.size);
        break;
    default:
        add_number(out, entry->version, slot->type.size);
    }
}

bool binding_encode(struct binding *binding, const struct entry *entry, size_t first, size_t end,
                    struct buffer *out, struct misfit *misfit)
{
    misfit->slot = nullptr;
    if (first == 0 && binding->may_share_keys && !binding->parts_keys &&
        stored_key(binding, entry->values).size)
        return false;
    for (size_t i = first; i < end; i++) {
        const struct slot *slot = &binding->slots[i];
        size_t start = out->size;
        if (slot->role != ROLE_COLUMN) {
            encode_role(binding, slot, entry, out);
        } else if (!entry->live && i >= binding->mark_count) {
            put_blank(out, &slot->type);
        } else if (!put_value(out, &slot->type, &entry->values[slot->column])) {
            if (entry->live || i < binding->key_count) {
                misfit->slot = slot;
                return false;
            }
            /* The log may have only the key of a deleted row. */
            out->size = start;
            put_blank(out, &slot->type);
        }
    }
    return true;
}
