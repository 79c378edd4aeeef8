/* The input is rules, one on a line: "where id = 1", "include shop.*". They judge and shape an
 * update with values of every kind. A line of another kind names its table, and is one of its
 * values. */
#include "tests/fuzz/fuzz.h"

#include "core/base/memory.h"
#include "core/binlog/utf8.h"
#include "core/rules/needle.h"
#include "core/rules/rules.h"

#define BYTES(of_kind, text)                                                                       \
    .kind = (of_kind), .bytes = { (const uint8_t *)(text), sizeof(text) - 1 }
#define MOMENT(of_kind, ...) .kind = (of_kind), .moment = { __VA_ARGS__ }

static const struct {
    const char *name;
    enum column_type type;
    struct value value;
} columns[] = {
    { "s", COLUMN_VARCHAR, { BYTES(VALUE_TEXT, "50% Ünï_x") } },
    { "id", COLUMN_BIGINT, { .kind = VALUE_INT, .integer = INT64_MIN } },
    { "u", COLUMN_BIGINT, { .kind = VALUE_UINT, .natural = UINT64_MAX } },
    { "w", COLUMN_TINYINT, { .kind = VALUE_SIGNLESS, .integer = -1, .width = 1 } },
    { "f", COLUMN_FLOAT, { .kind = VALUE_FLOAT, .single = 0.1F } },
    { "r", COLUMN_DOUBLE, { .kind = VALUE_DOUBLE, .real = -1.7e308 } },
    { "n", COLUMN_DECIMAL, { BYTES(VALUE_DECIMAL, "-12.50") } },
    { "d", COLUMN_DATE, { MOMENT(VALUE_DATE, .year = 0) } },
    { "t", COLUMN_TIME, { MOMENT(VALUE_TIME, .hour = 838, .negative = true) } },
    { "m", COLUMN_DATETIME, { MOMENT(VALUE_DATETIME, .year = 2027, .month = 2, .day = 30) } },
    { "z", COLUMN_TIMESTAMP, { MOMENT(VALUE_TIMESTAMP, .year = 2027, .month = 1, .day = 2) } },
    { "e", COLUMN_ENUM, { BYTES(VALUE_ENUM, "paid"), .natural = 2 } },
    { "k", COLUMN_SET, { .kind = VALUE_UINT, .natural = 5 } },
    { "b", COLUMN_TEXT, { BYTES(VALUE_BINARY, "\0\xff") } },
    { "j", COLUMN_JSON, { BYTES(VALUE_JSON, "{\"a\": [1]}") } },
    { "x", COLUMN_INT, { .kind = VALUE_NULL } },
    { "a", COLUMN_INT, { .kind = VALUE_ABSENT } },
};

/* False when the line is no rule. */
static bool add_rule(struct rules *rules, struct bytes line)
{
    struct bytes word = fuzz_take(&line, " ");
    for (enum rule_kind kind = RULE_INCLUDE; kind <= RULE_ROUTE; kind++) {
        if (!bytes_equal(word, bytes_of_text(rule_kind_name(kind))))
            continue;
        struct fault fault = {};
        size_t count = rules_count(rules);
        char *text = memory_bytes(line);
        if (!rules_add(rules, kind, text, &fault))
            assert(fault.kind == FAULT_USAGE && rules_count(rules) == count);
        free(text);
        return true;
    }
    return false;
}

static void apply(struct rules *rules, const char *name, struct bytes text)
{
    struct fault fault;
    struct table *table = table_new("shop", name, COUNT_OF(columns));
    struct value before[COUNT_OF(columns)];
    struct value after[COUNT_OF(columns)];
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        table->columns[i].name = columns[i].name;
        table->columns[i].type = columns[i].type;
        before[i] = after[i] = columns[i].value;
    }
    after[0].bytes = text;
    struct change change = {
        .op = OP_UPDATE, .db = table->db, .name = table->name, .table = table
    };
    struct row row = { &change, OP_UPDATE, table->db, table->name, table, before, after, {} };
    struct needle needle = {};
    needle_set(&needle, name);
    needle_is_in(&needle, &row);
    needle_release(&needle);
    rules_judge_table(rules, table->db, "");
    rules_judge_change(rules, &change);
    rules_judge_row_before(rules, &row);
    rules_judge_row(rules, &row);
    rules_fingerprint(rules, table->db, name);
    rules_shape(rules, &row, &fault);
    table_release(table);
}

static void run(struct bytes input)
{
    struct arena arena = {};
    struct rules *rules = rules_new();
    rules_set_listener(rules, &fuzz_listener);
    rules_set_mask_key(rules, bytes_of_text("key"));
    struct bytes other = bytes_of_text("orders");
    while (input.size) {
        struct bytes line = fuzz_take(&input, "\n");
        if (!add_rule(rules, line))
            other = arena_copy(&arena, utf8_repair(line, &arena));
    }
    struct bytes text = fuzz_copy(other);
    apply(rules, (const char *)other.data, text);
    free((void *)text.data);
    rules_free(rules);
    arena_release(&arena);
}

const struct fuzz_target rules_target = { .name = "rules", .run = run };
