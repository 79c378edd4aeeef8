#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/memory.h"
#include "core/rules/survey.h"

static struct rules *rules_of(enum rule_kind kind, const char *text)
{
    struct rules *rules = rules_new();
    struct fault fault;
    if (!rules_add(rules, kind, text, &fault))
        fail_msg("%s: %s", text, fault.message);
    return rules;
}

static void includes_what_the_pattern_says(void **)
{
    static const struct {
        const char *pattern, *db, *name;
        bool passes;
    } cases[] = {
        { "shop", "SHOP", "orders", true },
        { "shop", "shop2", "orders", false },
        { "shop.*", "shop.eu", "orders", false },
        { "shop.order_?", "shop", "order_é", true },
        { "shop.order_?", "shop", "order_12", false },
        { "shop.orders", "shop", "orders_old", false },
        { "shop.a.b", "shop", "a.b", true },
        { "shop.a.b", "shop", "axb", false },
        { "`my.db`.`a,*`", "my.db", "a,*", true },
        { "`my.db`.`a,*`", "my.db", "a,b", false },
        { "`a``b`", "a`b", "t", true },
        { "shop.a$b", "shop", "a$b", true },
        { "МАГАЗИН.Ä*", "магазин", "äpfel", true },
        { "shop.{a,b}_[0-3]", "shop", "b_2", true },
        { "shop.t[!0-3]", "shop", "t2", false },
        { " crm.x , shop.* ,", "shop", "t", true },
        { "crm, \f,\vshop", "shop", "t", true },
        { "shop\\..*", "shop", "t", true },
        { "shop\\\\..*", "shop", "t", true },
        { "shop\\..*", "myshop", "t", false },
        { "shop\\.t\\d{1,2},crm\\..*", "shop", "t12", true },
        { "shop\\.a|shop\\.ab", "shop", "ab", true },
        { "shop\\.(?!tmp).*", "shop", "tmp1", false },
        { "/shop.a,b/,crm", "shop", "a,b", true },
        { "shop.t", "shop", "t\n", false },
        { "*", "mysql", "user", false },
        { ".*\\..*", "mysql", "user", false },
        { "*.sys*", "sys", "sys_config", false },
        { "mysql.user", "mysql", "user", true },
        { "(shop|mysql)\\..*", "mysql", "user", true },
        { "shop.orders", "shop", "", true },
        { "shop\\.orders", "crm", "", false },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rules *rules = rules_of(RULE_INCLUDE, cases[i].pattern);
        if (rules_judge_table(rules, cases[i].db, cases[i].name).passes != cases[i].passes)
            fail_msg("%s on %s.%s", cases[i].pattern, cases[i].db, cases[i].name);
        rules_free(rules);
    }
}

static void refuses_a_malformed_rule_whole(void **)
{
    static const struct {
        enum rule_kind kind;
        const char *text, *says;
    } cases[] = {
        { RULE_INCLUDE, "", "empty" },
        { RULE_INCLUDE, "crm,shop..*", "empty name" },
        { RULE_INCLUDE, "shop\\.(a", "parenthesis" },
        { RULE_INCLUDE, "/a)|(b/", "parenthesis" },
        { RULE_INCLUDE, "/shop", "slash" },
        { RULE_INCLUDE, "`shop", "backquote" },
        { RULE_INCLUDE, "shop.{a", "{" },
        { RULE_OP, "insert,updat", "updat" },
        { RULE_MASK, "users.email", "db.table.column" },
        { RULE_ROUTE, "shop.*", "no target" },
        { RULE_ROUTE, "a.:shop.*", "target" },
    };
    struct rules *rules = rules_new();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct fault fault;
        assert_false(rules_add(rules, cases[i].kind, cases[i].text, &fault));
        assert_int_equal(fault.kind, FAULT_USAGE);
        if (!strstr(fault.message, cases[i].says))
            fail_msg("%s: %s", cases[i].text, fault.message);
        assert_int_equal(rules_count(rules), 0);
    }
    rules_free(rules);
}

static void names_the_rule_that_decided(void **)
{
    struct fault fault;
    struct rules *rules = rules_of(RULE_EXCLUDE, "*.tmp_*");
    assert_true(rules_add(rules, RULE_INCLUDE, "crm,shop", &fault));
    struct table *table = table_new("shop", "tmp_1", 0);
    struct change change = { .op = OP_INSERT, .table = table };
    assert_false(rules_judge_change(rules, &change).passes);
    assert_int_equal(rules_judge_change(rules, &change).rule, 0);
    assert_int_equal(rules_judge_table(rules, "hr", "t").rule, VERDICT_NOT_INCLUDED);
    rules_enable(rules, 0, false);
    assert_int_equal(rules_judge_change(rules, &change).rule, 2);
    struct rules *copy = rules_copy(rules);
    rules_remove(rules, 2);
    assert_false(rules_judge_change(rules, &change).passes);
    assert_true(rules_judge_change(copy, &change).passes);
    rules_free(copy);
    rules_free(rules);
    table_release(table);
}

static void a_costly_pattern_fails_rather_than_guesses(void **)
{
    struct rules *rules = rules_of(RULE_INCLUDE, "/(a|aa)+\\.(b|c)/");
    struct table *table =
        table_new("aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "t", 0);
    struct change change = { .op = OP_INSERT, .table = table };
    struct row row = { .table = table };
    struct fault fault;
    assert_true(rules_judge_change(rules, &change).passes);
    assert_false(rules_shape(rules, &row, &fault));
    assert_non_null(strstr(fault.message, "takes too long"));
    rules_free(rules);
    table_release(table);
}

static void routes_and_tells_when_tables_merge(void **)
{
    static const struct {
        const char *routes, *db, *name, *to;
        bool merges;
    } cases[] = {
        { "all.orders:shard_*.orders_*", "shard_1", "orders_2", "all.orders", true },
        { "copy.*:shop.*", "shop", "t", "copy.t", false },
        { "copy:shop\\..*", "shop", "t", "copy.t", false },
        { "copy.*:shop.*", "crm", "t", "crm.t", false },
        { "copy.*:shard_*", "shard_1", "t", "copy.t", true },
        { "*_old.v_*:*", "shop", "t", "shop_old.v_t", false },
        { "a.b:shop.t", "shop", "t", "a.b", false },
        { "a.b:shop.t,crm.t", "shop", "t", "a.b", true },
        { "copy.*:shop.t,copy.*:shop.u", "shop", "t", "copy.t", false },
        { "a.b:/x{1,2}.(?:t|u)/,c.d:x.*", "x", "v", "c.d", true },
        { "shop.a:shop.b", "shop", "a", "shop.a", true },
        { "`a.b`.`c:d`:shop.t", "shop", "t", "a.b.c:d", false },
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rules *rules = rules_of(RULE_ROUTE, cases[i].routes);
        const char *db = cases[i].db;
        const char *name = cases[i].name;
        bool merges;
        rules_route(rules, &db, &name, &merges);
        char *to = memory_format("%s.%s", db, name);
        if (strcmp(to, cases[i].to) != 0 || merges != cases[i].merges)
            fail_msg("%s gave %s, merging: %d", cases[i].routes, to, merges);
        free(to);
        rules_free(rules);
    }
}

static void the_survey_suggests_near_names(void **)
{
    static const struct {
        enum rule_kind kind;
        const char *text, *problem;
    } cases[] = {
        { RULE_INCLUDE, "shop.ordres", "matches no table; nearest: shop.orders" },
        { RULE_INCLUDE, "orders", "matches no table; nearest: shop.orders" },
        { RULE_EXCLUDE, "shpo\\..*", "matches no table; nearest: shop" },
        { RULE_MASK, "shop.users.emial", "matches no column; nearest: email" },
        { RULE_DROP, "crm.users.email", "matches no selected table" },
        { RULE_WHERE, "id = 1 and totl > 5",
          "'totl', a column that no selected table has; nearest: total" },
    };
    struct inventory inventory = {};
    text_list_add(&inventory_add(&inventory, "shop", "users")->columns, "email");
    text_list_add(&inventory_add(&inventory, "shop", "orders")->columns, "id");
    text_list_add(&inventory_add(&inventory, "shop", "orders")->columns, "total");
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rules *rules = rules_of(cases[i].kind, cases[i].text);
        struct survey survey = survey_rule(rules, 0, &inventory);
        assert_non_null(survey.problem);
        if (!strstr(survey.problem, cases[i].problem))
            fail_msg("%s: %s", cases[i].text, survey.problem);
        survey_release(&survey);
        rules_free(rules);
    }
    inventory_release(&inventory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(includes_what_the_pattern_says),
        cmocka_unit_test(refuses_a_malformed_rule_whole),
        cmocka_unit_test(names_the_rule_that_decided),
        cmocka_unit_test(a_costly_pattern_fails_rather_than_guesses),
        cmocka_unit_test(routes_and_tells_when_tables_merge),
        cmocka_unit_test(the_survey_suggests_near_names),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
