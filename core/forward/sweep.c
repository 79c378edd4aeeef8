/* A sweep's last key, as a checkpoint keeps it. */
#include <openssl/crypto.h>
#include <xxhash.h>

#include "core/binlog/value_text.h"
#include "core/forward/copier.h"
#include "core/forward/sink_mirror.h"

static bool is_moment(enum value_kind kind)
{
    return kind >= VALUE_DATE && kind <= VALUE_TIMESTAMP;
}

static json_t *save_bytes(struct bytes bytes)
{
    struct buffer hex = {};
    text_add_hex(&hex, bytes);
    json_t *string = json_string(buffer_text(&hex));
    buffer_release(&hex);
    return string;
}

static json_t *save_value(const struct value *value)
{
    const struct moment *at = &value->moment;
    if (is_moment(value->kind))
        return json_pack("[i[iiiiiiiii]]", value->kind, at->year, at->month, at->day, at->hour,
                         at->minute, at->second, (int)at->microsecond, at->fraction_digits,
                         at->negative);
    if (value->kind == VALUE_TEXT)
        return json_pack("[iioo*]", value->kind, 0, save_bytes(value->bytes),
                         value->stored ? save_bytes(*value->stored) : nullptr);
    bool has_bytes = value->kind >= VALUE_DECIMAL;
    return json_pack("[iIo]", value->kind, (json_int_t)value->integer,
                     save_bytes(has_bytes ? value->bytes : bytes_of("", 0)));
}

bool sweep_can_resume(const struct sweep *sweep, struct rules *rules)
{
    struct fault ignored;
    const struct table *shaped = rules_shape_table(rules, sweep->table, &ignored);
    if (sweep->whole || !shaped || !mirror_has_key(shaped))
        return false;
    for (size_t i = 0; i < shaped->key_count; i++)
        if (shaped->columns[shaped->key[i]].masked)
            return false;
    return true;
}

json_t *sweep_save(const struct sweep *sweep, struct rules *rules)
{
    if (!sweep->after || !sweep_can_resume(sweep, rules))
        return nullptr;
    json_t *values = json_array();
    for (size_t i = 0; i < sweep->table->key_count; i++)
        json_array_append_new(values, save_value(&sweep->after[i]));
    return json_pack("{sI sI so}", "shape", (json_int_t)table_shape(sweep->table), "rows",
                     (json_int_t)sweep->rows, "after", values);
}

static struct bytes load_bytes(const json_t *hex, struct arena *arena)
{
    size_t room = json_string_length(hex) / 2;
    uint8_t *data = arena_take(arena, room);
    size_t size = 0;
    if (room)
        OPENSSL_hexstr2buf_ex(data, room, &size, json_string_value(hex), '\0');
    return bytes_of(data, size);
}

static json_int_t number_at(const json_t *array, size_t index)
{
    return json_integer_value(json_array_get(array, index));
}

static struct moment load_moment(const json_t *fields)
{
    size_t next = 0;
    struct moment moment;
    moment.year = (uint16_t)number_at(fields, next++);
    moment.month = (uint8_t)number_at(fields, next++);
    moment.day = (uint8_t)number_at(fields, next++);
    moment.hour = (uint16_t)number_at(fields, next++);
    moment.minute = (uint8_t)number_at(fields, next++);
    moment.second = (uint8_t)number_at(fields, next++);
    moment.microsecond = (uint32_t)number_at(fields, next++);
    moment.fraction_digits = (uint8_t)number_at(fields, next++);
    moment.negative = number_at(fields, next);
    return moment;
}

static struct value load_value(const json_t *saved, struct arena *arena)
{
    struct value value = { .kind = (enum value_kind)number_at(saved, 0) };
    if (is_moment(value.kind)) {
        value.moment = load_moment(json_array_get(saved, 1));
        return value;
    }
    value.integer = number_at(saved, 1);
    value.bytes = load_bytes(json_array_get(saved, 2), arena);
    if (json_array_get(saved, 3)) {
        struct bytes *stored = arena_new(arena, 1, sizeof *stored);
        *stored = load_bytes(json_array_get(saved, 3), arena);
        value.stored = stored;
    }
    return value;
}

bool sweep_resume(struct sweep *sweep, const json_t *saved)
{
    const json_t *values = json_object_get(saved, "after");
    size_t count = sweep->table->key_count;
    if (sweep->whole || json_array_size(values) != count ||
        json_integer_value(json_object_get(saved, "shape")) != table_shape(sweep->table))
        return false;
    sweep->rows = (uint64_t)json_integer_value(json_object_get(saved, "rows"));
    sweep->after = arena_new(&sweep->arena, count, sizeof *sweep->after);
    for (size_t i = 0; i < count; i++)
        sweep->after[i] = load_value(json_array_get(values, i), &sweep->arena);
    return true;
}

void sweep_release(struct sweep *sweep)
{
    table_release(sweep->table);
    arena_release(&sweep->arena);
    *sweep = (struct sweep){};
}

int64_t table_shape(const struct table *table)
{
    struct buffer text = {};
    for (size_t i = 0; i < table->column_count; i++)
        if (!table->columns[i].hidden)
            buffer_format(&text, "%d %s%c", table->columns[i].type, table->columns[i].name, '\0');
    for (size_t i = 0; i < table->key_count; i++)
        buffer_format(&text, "key %s%c", table->columns[table->key[i]].name, '\0');
    uint64_t hash = XXH3_64bits(text.data, text.size);
    buffer_release(&text);
    return (int64_t)(hash >> 1 | 1);
}
