#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/memory.h"
#include "core/rules/rules.h"

#define TEXT(string)                                                                               \
    { .kind = VALUE_TEXT, .bytes = { (const uint8_t *)(string), sizeof(string) - 1 } }

static const char *const names[] = { "id", "old", "a b", "note", "ratio", "unlogged", "signless" };
static const struct value before[] = {
    { .kind = VALUE_UINT, .natural = UINT64_MAX },
    TEXT("new"),
    TEXT("50% Ünï_x"),
    { .kind = VALUE_NULL },
    { .kind = VALUE_FLOAT, .single = 0.1F },
    { .kind = VALUE_ABSENT },
    { .kind = VALUE_SIGNLESS, .integer = -1, .width = 1 },
};
static const struct value after[COUNT_OF(before)] = { [1] = TEXT("paid") };

static void count_notice(void *context, enum notice_level, const char *)
{
    ++*(int *)context;
}

static void judges_an_update(void **)
{
    static const struct {
        const char *text;
        bool passes;
        int warnings;
    } cases[] = {
        { "id = 18446744073709551615", true, 0 },
        { "id = 18446744073709551614", false, 0 },
        { "id > 18446744073709551614.9999999999999999999999", true, 0 },
        { "id = 1.8446744073709551615e19 and id > -1 and id < 1e9999", true, 0 },
        { "0.0 = -0 and .050 = 5e-2 and -1.5 < -1.25 and 0010 = 10.", true, 0 },
        { "old = 'PAID' and old.old = \"new\" and changed(old) and not changed(id)", true, 0 },
        { "binary old = 'PAID'", false, 0 },
        { "`a b` like '50\\% ün_\\_%' and `A B` not like '5\\%%'", true, 0 },
        { "old like '%a%d' and old like '%' and old not like '%a' and old not like '_____'", true,
          0 },
        { "note = null or note != 1 or not note = 1", false, 0 },
        { "id not in (1, null)", false, 0 },
        { "note <=> null and not id <=> null and id is not null", true, 0 },
        { "ratio = 0.1", true, 0 },
        { "1 = 1 or 1 = 2 and 1 = 2", true, 0 },
        { "unlogged = 1", true, 1 },
        { "not unlogged = 1", true, 1 },
        { "unlogged = 1 and old = 'new'", false, 0 },
        { "unlogged = 1 or old = 'paid'", true, 0 },
        { "signless = 7", false, 0 },
        { "signless = 255", true, 1 },
        { "missing = 1 or missing is null or not missing = 1", false, 1 },
        { "id != 'soon'", false, 1 },
    };
    struct table *table = table_new("shop", "orders", COUNT_OF(names));
    for (size_t i = 0; i < COUNT_OF(names); i++)
        table->columns[i].name = names[i];
    struct row row = { .op = OP_UPDATE, .table = table, .before = before, .after = after };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int warnings = 0;
        struct listener listener = { .notice = count_notice, .context = &warnings };
        struct rules *rules = rules_new();
        struct fault fault;
        rules_set_listener(rules, &listener);
        if (!rules_add(rules, RULE_WHERE, cases[i].text, &fault))
            fail_msg("%s: %s", cases[i].text, fault.message);
        rules_judge_row(rules, &row);
        if (rules_judge_row(rules, &row).passes != cases[i].passes || warnings != cases[i].warnings)
            fail_msg("%s, with %d warnings", cases[i].text, warnings);
        rules_free(rules);
    }

    struct rules *rules = rules_new();
    struct fault fault;
    assert_true(rules_add(rules, RULE_WHERE, "old = 'new'", &fault));
    assert_true(rules_judge_row_before(rules, &row).passes);
    assert_false(rules_judge_row(rules, &row).passes);
    rules_free(rules);
    table_release(table);
}

static void assert_refused(const char *text, const char *says)
{
    struct rules *rules = rules_new();
    struct fault fault;
    assert_false(rules_add(rules, RULE_WHERE, text, &fault));
    assert_int_equal(fault.kind, FAULT_USAGE);
    if (!strstr(fault.message, says))
        fail_msg("%.80s: %s", text, fault.message);
    rules_free(rules);
}

static void says_what_is_wrong_and_where(void **)
{
    assert_refused("", "column 1: expected a column or a value");
    assert_refused("é = 'paid", "column 5: this quote is not closed");
    assert_refused("a = 1 and", "column 10: expected a column or a value, but the expression ends");
    assert_refused("a = 1 b = 2", "column 7: expected and, or, or the end, but found b");
    assert_refused("(a = 1", "column 7");
    assert_refused("a in ()", "column 7");
    assert_refused("a is 1", "expected null");
    assert_refused("a", "expected =");
    assert_refused("a like b", "pattern in quotes");
    assert_refused("lower(a) = 'x'", "the only function");
    assert_refused("orders.id = 1", "only old. or new.");
    assert_refused("at > 2027-01-02", "column 6: a date or a time needs quotes");
    assert_refused("a = ‘x’", "curly");
    assert_refused("a = 0xabc", "two hexadecimal digits");

    char *deep = memory_new(100001, 1);
    memset(deep, '(', 100000);
    assert_refused(deep, "nested more than 100 deep");
    free(deep);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(judges_an_update),
        cmocka_unit_test(says_what_is_wrong_and_where),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
