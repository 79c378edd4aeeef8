#include "core/binlog/image_plan.h"

#include "core/binlog/decimal.h"
#include "core/binlog/image.h"
#include "core/binlog/temporal.h"

static struct step step_of(enum step_kind kind, unsigned size)
{
    return (struct step){ .kind = (uint8_t)kind, .size = (uint8_t)size };
}

static struct step integer_step(const struct column *column, unsigned size)
{
    if (column->sign == SIGN_UNKNOWN)
        return step_of(STEP_SIGNLESS, size);
    return step_of(column->sign == SIGN_SIGNED ? STEP_SIGNED : STEP_UNSIGNED, size);
}

static struct step decimal_step(const struct column *column)
{
    if (!decimal_is_sound(column->length, column->scale))
        return step_of(STEP_DECIMAL, 0);
    unsigned size = decimal_size(column->length, column->scale);
    return step_of(size <= 8 && column->scale <= 8 ? STEP_SMALL_DECIMAL : STEP_DECIMAL, size);
}

static enum step_kind string_kind(const struct column *column)
{
    switch (column->type) {
    case COLUMN_UUID:
    case COLUMN_INET4:
    case COLUMN_INET6:
        return STEP_PADDED;
    case COLUMN_VECTOR:
        return STEP_VECTOR;
    case COLUMN_GEOMETRY:
        return STEP_BYTES;
    default:
        if (!column->charset)
            return STEP_STRING;
        if (charset_is_binary(column->charset))
            return column->type == COLUMN_CHAR ? STEP_PADDED : STEP_BYTES;
        return charset_extends_ascii(column->charset) ? STEP_ASCII_FIRST : STEP_STRING;
    }
}

/* A size of 0 says that the column cannot be read. */
static struct step column_step(const struct column *column)
{
    unsigned meta = column->wire_meta;
    unsigned length_size = meta > UINT8_MAX ? 2 : 1;
    switch (column->wire_type) {
    case WIRE_TINY:
        return integer_step(column, 1);
    case WIRE_SHORT:
        return integer_step(column, 2);
    case WIRE_INT24:
        return integer_step(column, 3);
    case WIRE_LONG:
        return integer_step(column, 4);
    case WIRE_LONGLONG:
        return integer_step(column, 8);
    case WIRE_FLOAT:
        return step_of(STEP_FLOAT, 4);
    case WIRE_DOUBLE:
        return step_of(STEP_DOUBLE, 8);
    case WIRE_BIT:
        return step_of(STEP_BIT, column->length <= 64 ? (column->length + 7) / 8 : 0);
    case WIRE_YEAR:
        return step_of(STEP_YEAR, 1);
    case WIRE_DECIMAL:
        return decimal_step(column);
    case WIRE_ENUM:
    case WIRE_SET:
        return step_of(STEP_MEMBER, meta);
    case WIRE_STRING:
    case WIRE_VARCHAR:
        return step_of(string_kind(column), length_size);
    case WIRE_BLOB:
    case WIRE_GEOMETRY:
    case WIRE_VECTOR:
        return step_of(string_kind(column), meta);
    case WIRE_VARCHAR_COMPRESSED:
        return step_of(STEP_COMPRESSED, length_size);
    case WIRE_BLOB_COMPRESSED:
        return step_of(STEP_COMPRESSED, meta);
    case WIRE_JSON:
    case WIRE_TYPED_ARRAY:
        return step_of(STEP_JSON, meta);
    default:
        return step_of(STEP_TEMPORAL, column->scale <= TEMPORAL_MAX_SCALE
                                          ? temporal_size(column->wire_type, column->scale)
                                          : 0);
    }
}

static bool fail_unsized(const struct table *table, const struct column *column,
                         struct fault *fault)
{
    if (column->scale == COLUMN_SCALE_UNKNOWN)
        return fault_set(fault, FAULT_CONFIG, "supply the table's definition with --schema",
                         "column %s of %s.%s has MariaDB's older time format, whose size is not in "
                         "the log",
                         column->name, table->db, table->name);
    return fault_set(fault, FAULT_CORRUPT, "check the log with mysqlbinlog",
                     "column %s of %s.%s has an impossible size", column->name, table->db,
                     table->name);
}

bool image_prepare(struct table *table, struct fault *fault)
{
    struct image_plan *plan = arena_new(&table->arena, 1, sizeof *plan);
    plan->steps = arena_new(&table->arena, table->column_count, sizeof *plan->steps);
    plan->strides = arena_new(&table->arena, table->column_count, sizeof *plan->strides);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        struct step step = column_step(column);
        if (step.size == 0 || (step.size > 8 && step.kind != STEP_DECIMAL))
            return fail_unsized(table, column, fault);
        if (column->charset && !charset_check(column->charset, fault))
            return fault_locate(fault, "%s.%s", table->db, table->name);
        step.hidden = column->hidden;
        step.mask = step.size < 8 ? (UINT64_C(1) << 8 * step.size) - 1 : UINT64_MAX;
        plan->steps[i] = step;
        plan->json_count += step.kind == STEP_JSON;
        plan->has_compressed |= step.kind == STEP_COMPRESSED;
        if (step_has_length(&step)) {
            plan->strides[plan->stride_count++] = (struct stride){ plan->tail_size, step };
            plan->tail_size = 0;
        } else {
            plan->tail_size += step.size;
        }
    }
    table->plan = plan;
    return true;
}
