#include "core/binlog/image.h"

#include <math.h>

#include "core/binlog/decimal.h"
#include "core/binlog/field.h"
#include "core/binlog/image_plan.h"
#include "core/binlog/json_binary.h"
#include "core/binlog/temporal.h"

enum { OPTION_PARTIAL_JSON = 1, YEAR_BASE = 1900, INFLATED_LIMIT_GB = 4 };

/* What comes before a row's values. */
struct header {
    const uint8_t *edited; /* a bit for each JSON column of the table; NULL when none is set */
    const uint8_t *nulls;  /* a bit for each column that is present */
};

static bool bit_at(const uint8_t *bits, size_t index)
{
    return bits[index / 8] >> (index % 8) & 1;
}

static size_t count_bits(const uint8_t *bits, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bit_at(bits, i);
    return count;
}

static bool any_bit(const uint8_t *bits, size_t size)
{
    unsigned seen = size % 8 ? bits[size / 8] & ((1U << size % 8) - 1) : 0;
    for (size_t i = 0; i < size / 8; i++)
        seen |= bits[i];
    return seen != 0;
}

[[gnu::always_inline]] static inline struct header
take_header(const struct table *table, const struct image *image, struct cursor *in)
{
    struct header header = {};
    if (image->has_options) {
        uint64_t options = cursor_packed(in);
        if (options == OPTION_PARTIAL_JSON)
            header.edited = cursor_bytes(in, (table->plan->json_count + 7) / 8).data;
        else if (options != 0)
            cursor_fail(in);
    }
    size_t count = table->column_count;
    if (image->present)
        count = count_bits(image->present, count);
    header.nulls = cursor_bytes(in, (count + 7) / 8).data;
    return header;
}

/* A small value, or a length. */
[[gnu::always_inline]] static inline uint64_t take_word(struct cursor *in, const struct step *step)
{
    uint64_t word;
    if (__builtin_expect(in->left < sizeof word, 0))
        return cursor_uint(in, step->size);
    memcpy(&word, cursor_bytes(in, step->size).data, sizeof word);
    return le64toh(word) & step->mask;
}

[[gnu::always_inline]] static inline struct bytes take_field(struct cursor *in,
                                                             const struct step *step)
{
    return cursor_bytes(in, step_has_length(step) ? take_word(in, step) : step->size);
}

/* Moves over the first `count` columns, and returns how many of them were present. */
[[gnu::always_inline]] static inline size_t skip_columns(const struct table *table,
                                                         const uint8_t *present,
                                                         const uint8_t *nulls, size_t count,
                                                         struct cursor *in)
{
    const struct step *steps = table->plan->steps;
    size_t logged = 0;
    for (size_t i = 0; i < count; i++)
        if ((!present || bit_at(present, i)) && !bit_at(nulls, logged++))
            take_field(in, &steps[i]);
    return logged;
}

void image_measure(const struct table *table, struct cursor *in, struct image *image)
{
    const struct image_plan *plan = table->plan;
    struct cursor row = *in;
    const uint8_t *nulls = take_header(table, image, &row).nulls;
    if (!row.overrun && (image->present || any_bit(nulls, table->column_count))) {
        skip_columns(table, image->present, nulls, table->column_count, &row);
    } else {
        for (size_t i = 0; i < plan->stride_count; i++) {
            cursor_skip(&row, plan->strides[i].fixed_size);
            cursor_skip(&row, take_word(&row, &plan->strides[i].last));
        }
        cursor_skip(&row, plan->tail_size);
    }
    image->encoded = bytes_of(in->next, (size_t)(row.next - in->next));
    *in = row;
}

static bool set_decimal(struct value *value, const uint8_t *text, const uint8_t *end)
{
    *value =
        (struct value){ .kind = VALUE_DECIMAL, .bytes = { text, end ? (size_t)(end - text) : 0 } };
    return end != nullptr;
}

[[gnu::always_inline]] static inline bool decode_small(const struct step *step,
                                                       const struct column *column, uint64_t stored,
                                                       struct value *value, struct arena *arena)
{
    uint64_t sign_bit = step->mask ^ step->mask >> 1;
    int64_t integer = (int64_t)((stored ^ sign_bit) - sign_bit);
    uint32_t low = (uint32_t)stored;
    switch (step->kind) {
    case STEP_SIGNED:
        *value = (struct value){ .kind = VALUE_INT, .integer = integer };
        return true;
    case STEP_UNSIGNED:
        *value = (struct value){ .kind = VALUE_UINT, .natural = stored };
        return true;
    case STEP_SIGNLESS:
        *value = (struct value){ .kind = integer < 0 ? VALUE_SIGNLESS : VALUE_INT,
                                 .width = step->size,
                                 .integer = integer };
        return true;
    case STEP_FLOAT:
        *value = (struct value){ .kind = VALUE_FLOAT };
        memcpy(&value->single, &low, sizeof low);
        return isfinite(value->single);
    case STEP_DOUBLE:
        *value = (struct value){ .kind = VALUE_DOUBLE, .natural = stored };
        return isfinite(value->real);
    case STEP_BIT:
        *value =
            (struct value){ .kind = VALUE_UINT, .natural = word_big_endian(stored, step->size) };
        return true;
    case STEP_YEAR:
        *value = (struct value){ .kind = VALUE_INT, .natural = stored ? YEAR_BASE + stored : 0 };
        return true;
    case STEP_TEMPORAL:
        return temporal_decode(column->wire_type, column->scale, stored, value);
    case STEP_SMALL_DECIMAL: {
        uint8_t *text = arena_take(arena, column->length + DECIMAL_EXTRA_ROOM);
        stored = word_big_endian(stored, step->size);
        return set_decimal(value, text, decimal_put_small(text, stored, step->size, column->scale));
    }
    default:
        if (column->type == COLUMN_ENUM && stored - 1 < column->label_count) {
            *value = (struct value){ .kind = VALUE_ENUM,
                                     .natural = stored,
                                     .bytes = column->labels[stored - 1] };
            return true;
        }
        return field_member(column, stored, value, arena);
    }
}

static bool decode_decimal(const struct column *column, struct bytes stored, struct value *value,
                           struct arena *arena)
{
    uint8_t *text = arena_take(arena, column->length + DECIMAL_EXTRA_ROOM);
    return set_decimal(value, text, decimal_put(text, stored.data, column->length, column->scale));
}

static void set_document(struct value *value, struct json_origin origin, struct arena *arena)
{
    *value =
        (struct value){ .kind = VALUE_JSON,
                        .origin = memcpy(arena_take(arena, sizeof origin), &origin, sizeof origin),
                        .bytes = arena_copy(arena, buffer_bytes(&arena->draft)) };
}

static bool decode_json(struct bytes stored, struct value *value, struct arena *arena)
{
    if (!json_binary_print(arena_draft(arena), stored, JSON_AS_SELECTED))
        return false;
    set_document(value, (struct json_origin){ .document = stored }, arena);
    return true;
}

static bool decode_edits(struct bytes edits, const struct value *before, struct value *value,
                         struct arena *arena)
{
    struct buffer *text = arena_draft(arena);
    if (before && before->kind == VALUE_JSON && before->origin) {
        buffer_add_bytes(text, before->bytes);
        if (!json_edits_apply(text, edits, JSON_AS_SELECTED))
            return false;
        set_document(value, (struct json_origin){ before->origin->document, edits }, arena);
        return true;
    }
    if (!json_edits_print(text, edits))
        return false;
    *value =
        (struct value){ .edited = edits.size > 0, .bytes = arena_copy(arena, buffer_bytes(text)) };
    return true;
}

[[gnu::noinline]] static bool decode_large(enum step_kind kind, const struct column *column,
                                           struct bytes stored, struct value *value,
                                           struct arena *arena)
{
    switch (kind) {
    case STEP_ASCII_FIRST:
    case STEP_STRING:
        charset_read(column->charset, stored, value, arena);
        if (column->type == COLUMN_CHAR && column->charset)
            field_trim(value);
        return true;
    case STEP_DECIMAL:
        return decode_decimal(column, stored, value, arena);
    case STEP_COMPRESSED:
        if (!field_inflate(&stored, arena))
            return false;
        charset_read(column->charset, stored, value, arena);
        return true;
    case STEP_BYTES:
        *value = (struct value){ .kind = VALUE_BINARY, .bytes = stored };
        return true;
    case STEP_PADDED:
        return field_padded(column, stored, value, arena);
    case STEP_JSON:
        return decode_json(stored, value, arena);
    default:
        *value = (struct value){ .kind = VALUE_VECTOR, .bytes = stored };
        return stored.size % sizeof(float) == 0;
    }
}

/* A value that is neither NULL nor edits. */
[[gnu::always_inline]] static inline bool decode_field(const struct step *step,
                                                       const struct column *column,
                                                       struct cursor *in, struct value *value,
                                                       struct arena *arena)
{
    if (__builtin_expect(step->hidden, 0)) {
        take_field(in, step);
        *value = (struct value){};
        return !in->overrun;
    }
    if (step->kind < STEP_DECIMAL)
        return decode_small(step, column, take_word(in, step), value, arena) && !in->overrun;
    struct bytes stored = take_field(in, step);
    if (in->overrun)
        return false;
    if (step->kind != STEP_ASCII_FIRST || !utf8_is_ascii(stored))
        return decode_large(step->kind, column, stored, value, arena);
    *value = (struct value){ .kind = VALUE_TEXT, .bytes = { stored.data, stored.size } };
    if (column->type == COLUMN_CHAR)
        field_trim(value);
    return true;
}

static void set_null(const struct step *step, struct value *value)
{
    *value = (struct value){ .kind = step->hidden ? VALUE_ABSENT : VALUE_NULL };
}

static bool fail_damaged(const struct table *table, const struct column *column,
                         struct fault *fault)
{
    return fault_set(fault, FAULT_CORRUPT,
                     "check the log with mysqlbinlog, and any definition given with --schema",
                     "column %s of %s.%s has a value that its type cannot hold", column->name,
                     table->db, table->name);
}

/* Tells a value that is past a limit from one that is damaged. */
[[gnu::cold]] static bool fail_value(const struct table *table, const struct image *image,
                                     size_t index, struct fault *fault)
{
    const struct step *step = &table->plan->steps[index];
    const struct column *column = &table->columns[index];
    struct cursor in = cursor_over(image->encoded);
    skip_columns(table, image->present, take_header(table, image, &in).nulls, index, &in);
    struct bytes stored = take_field(&in, step);
    if (step->kind == STEP_JSON && json_binary_is_too_deep(stored))
        return fault_set(fault, FAULT_CORRUPT, "go on from a later position",
                         "column %s of %s.%s has a document over the limit of %d levels",
                         column->name, table->db, table->name, JSON_MAX_DEPTH);
    if (step->kind == STEP_COMPRESSED && field_inflated_size(stored) > FIELD_MAX_INFLATED_BYTES)
        return fault_set(fault, FAULT_CORRUPT, "go on from a later position",
                         "column %s of %s.%s has a compressed value over the limit of %d GB",
                         column->name, table->db, table->name, FIELD_MAX_INFLATED_BYTES >> 30);
    return fail_damaged(table, column, fault);
}

/* Each compressed value can grow a thousandfold, and a row's are all in memory at once. */
[[gnu::noinline]] static bool check_inflated_size(const struct table *table,
                                                  const struct image *image, struct fault *fault)
{
    struct cursor in = cursor_over(image->encoded);
    const uint8_t *nulls = take_header(table, image, &in).nulls;
    uint64_t total = 0;
    for (size_t i = 0, logged = 0; i < table->column_count && !in.overrun; i++) {
        const struct step *step = &table->plan->steps[i];
        if ((image->present && !bit_at(image->present, i)) || bit_at(nulls, logged++))
            continue;
        struct bytes stored = take_field(&in, step);
        total += step->kind == STEP_COMPRESSED ? field_inflated_size(stored) : 0;
        if (total > (uint64_t)INFLATED_LIMIT_GB << 30)
            return fault_set(fault, FAULT_CORRUPT, "go on from a later position",
                             "the compressed columns of a row of %s.%s are over the limit of %d GB",
                             table->db, table->name, INFLATED_LIMIT_GB);
    }
    return true;
}

/* An image that lacks some columns, has edits in place of documents, or may be compressed. */
static bool decode_partial(const struct table *table, const struct image *image,
                           const struct value *before, struct value *values, struct arena *arena,
                           struct fault *fault)
{
    struct cursor in = cursor_over(image->encoded);
    struct header header = take_header(table, image, &in);
    if (in.overrun)
        return fail_damaged(table, table->columns, fault);
    if (table->plan->has_compressed && !check_inflated_size(table, image, fault))
        return false;
    size_t logged = 0;
    size_t documents = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct step *step = &table->plan->steps[i];
        bool edited =
            step->kind == STEP_JSON && header.edited && bit_at(header.edited, documents++);
        bool sound = true;
        if (image->present && !bit_at(image->present, i))
            values[i] = (struct value){};
        else if (bit_at(header.nulls, logged++))
            set_null(step, &values[i]);
        else if (edited && !step->hidden)
            sound = decode_edits(take_field(&in, step), before ? &before[i] : nullptr, &values[i],
                                 arena);
        else
            sound = decode_field(step, &table->columns[i], &in, &values[i], arena);
        if (!sound || in.overrun)
            return fail_value(table, image, i, fault);
    }
    return true;
}

static bool is_whole(const struct table *table, const struct image *image)
{
    return !image->present && !image->has_options && !table->plan->has_compressed &&
           image->encoded.size >= (table->column_count + 7) / 8;
}

static struct cursor whole_fields(const struct table *table, const struct image *image)
{
    return cursor_over(bytes_after(image->encoded, (table->column_count + 7) / 8));
}

bool image_decode(const struct table *table, const struct image *image, const struct value *before,
                  struct value *values, struct arena *arena, struct fault *fault)
{
    if (!is_whole(table, image))
        return decode_partial(table, image, before, values, arena, fault);
    const struct step *steps = table->plan->steps;
    const struct column *columns = table->columns;
    const uint8_t *nulls = image->encoded.data;
    struct cursor in = whole_fields(table, image);
    for (size_t i = 0, count = table->column_count; i < count; i++) {
        if (bit_at(nulls, i))
            set_null(&steps[i], &values[i]);
        else if (!decode_field(&steps[i], &columns[i], &in, &values[i], arena))
            return fail_value(table, image, i, fault);
    }
    return true;
}

[[gnu::always_inline]] static inline size_t count_same_bytes(const struct cursor *left,
                                                             const struct cursor *right)
{
    size_t size = left->left < right->left ? left->left : right->left;
    size_t at = 0;
    for (; at + LANE_COUNT <= size; at += LANE_COUNT) {
        lanes differences = (lanes)(lanes_load(left->next + at) != lanes_load(right->next + at));
        if (lanes_any(differences))
            return at + lanes_first(differences);
    }
    while (at < size && left->next[at] == right->next[at])
        at++;
    return at;
}

bool image_decode_update(const struct table *table, const struct image *old_image,
                         const struct image *image, const struct value *before,
                         struct value *values, struct arena *arena, struct fault *fault)
{
    if (!is_whole(table, old_image) || !is_whole(table, image))
        return image_decode(table, image, before, values, arena, fault);
    const struct step *steps = table->plan->steps;
    const uint8_t *old_nulls = old_image->encoded.data;
    const uint8_t *nulls = image->encoded.data;
    struct cursor old = whole_fields(table, old_image);
    struct cursor in = whole_fields(table, image);
    size_t same = 0; /* bytes ahead that are known to be alike in both */
    for (size_t i = 0, count = table->column_count; i < count; i++) {
        if (!bit_at(old_nulls, i)) {
            if (same == 0)
                same = count_same_bytes(&old, &in);
            size_t left = old.left;
            take_field(&old, &steps[i]);
            size_t size = left - old.left;
            if (size <= same && !bit_at(nulls, i)) {
                memcpy(&values[i], &before[i], sizeof *values);
                cursor_skip(&in, size);
                same -= size;
                continue;
            }
        } else if (bit_at(nulls, i)) {
            set_null(&steps[i], &values[i]);
            continue;
        }
        same = 0;
        if (bit_at(nulls, i))
            set_null(&steps[i], &values[i]);
        else if (!decode_field(&steps[i], &table->columns[i], &in, &values[i], arena))
            return fail_value(table, image, i, fault);
    }
    return true;
}

bool image_is_current(const struct table *table, const struct image *image)
{
    size_t column = table->row_end_column;
    struct cursor in = cursor_over(image->encoded);
    const uint8_t *nulls = take_header(table, image, &in).nulls;
    if (in.overrun || (image->present && !bit_at(image->present, column)))
        return true;
    if (bit_at(nulls, skip_columns(table, image->present, nulls, column, &in)))
        return true;
    /* The highest TIMESTAMP(6), whose first bit is set since MariaDB 11.5; or transaction id. */
    struct bytes end = take_field(&in, &table->plan->steps[column]);
    return bytes_equal(end, bytes_of_text("\x7F\xFF\xFF\xFF\x0F\x42\x3F")) ||
           bytes_equal(end, bytes_of_text("\xFF\xFF\xFF\xFF\x0F\x42\x3F")) ||
           bytes_equal(end, bytes_of_text("\xFF\xFF\xFF\xFF\xFF\xFF\xFF\xFF"));
}
