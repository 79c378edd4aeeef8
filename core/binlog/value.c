#include "core/binlog/value.h"

#include "core/binlog/json_binary.h"

static bool moment_equal(const struct moment *left, const struct moment *right)
{
    return left->microsecond == right->microsecond && left->second == right->second &&
           left->minute == right->minute && left->hour == right->hour && left->day == right->day &&
           left->month == right->month && left->year == right->year &&
           left->negative == right->negative;
}

static bool has_bytes(const struct value *value)
{
    return value->kind == VALUE_DECIMAL || value->kind >= VALUE_TEXT || value->edited;
}

bool json_origin_print(struct buffer *out, const struct json_origin *origin)
{
    return json_binary_print(out, origin->document, JSON_WITH_TYPES) &&
           json_edits_apply(out, origin->edits, JSON_WITH_TYPES);
}

/* Of two documents with the same text. A partial update leaves holes, so equal ones can be stored
 * differently. */
static bool same_types(const struct json_origin *left, const struct json_origin *right)
{
    if (!left || !right ||
        (bytes_equal(left->document, right->document) && bytes_equal(left->edits, right->edits)))
        return true;
    struct buffer one = {};
    struct buffer other = {};
    bool same = json_origin_print(&one, left) && json_origin_print(&other, right) &&
                bytes_equal(buffer_bytes(&one), buffer_bytes(&other));
    buffer_release(&one);
    buffer_release(&other);
    return same;
}

bool value_equal(const struct value *left, const struct value *right)
{
    if (left->kind != right->kind)
        return false;
    switch (left->kind) {
    case VALUE_ABSENT:
    case VALUE_NULL:
        return true;
    case VALUE_INT:
    case VALUE_UINT:
    case VALUE_SIGNLESS:
    case VALUE_DOUBLE:
        return left->natural == right->natural;
    case VALUE_FLOAT:
        return bytes_equal(bytes_of(&left->single, sizeof(float)),
                           bytes_of(&right->single, sizeof(float)));
    case VALUE_DATE:
    case VALUE_TIME:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        return moment_equal(&left->moment, &right->moment);
    case VALUE_ENUM:
    case VALUE_SET:
        return left->natural == right->natural && bytes_equal(left->bytes, right->bytes);
    case VALUE_TEXT:
        if (left->stored || right->stored)
            return left->stored && right->stored && bytes_equal(*left->stored, *right->stored);
        return bytes_equal(left->bytes, right->bytes);
    case VALUE_JSON:
        return bytes_equal(left->bytes, right->bytes) && same_types(left->origin, right->origin);
    default:
        return bytes_equal(left->bytes, right->bytes);
    }
}

bool value_hides_member(const struct value *value)
{
    if (value->kind != VALUE_SET)
        return value->kind == VALUE_ENUM && value->natural == 0;
    int shown = value->bytes.size > 0;
    for (size_t i = 0; i < value->bytes.size; i++)
        shown += value->bytes.data[i] == ',';
    return shown < __builtin_popcountll(value->natural);
}

struct value value_copy(const struct value *value, struct arena *arena)
{
    struct value copy = *value;
    if (has_bytes(value))
        copy.bytes = arena_copy(arena, value->bytes);
    if (value->kind == VALUE_TEXT && value->stored) {
        struct bytes *stored = arena_take(arena, sizeof *stored);
        *stored = arena_copy(arena, *value->stored);
        copy.stored = stored;
    }
    if (value->kind == VALUE_JSON && value->origin) {
        struct json_origin *origin = arena_take(arena, sizeof *origin);
        origin->document = arena_copy(arena, value->origin->document);
        origin->edits = arena_copy(arena, value->origin->edits);
        copy.origin = origin;
    }
    return copy;
}
