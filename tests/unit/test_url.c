#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/memory.h"
#include "core/base/url.h"

static void takes_passwords_as_they_are_pasted(void **)
{
    static const char *const passwords[] = {
        "plain", "p@ss", "a:b:c",   "a/b", "123/456", "a#b", "a?b",   "a?b=c", "@",
        "100%",  "%zz",  "p@ss/w@", "[x]", "a,b",     "é ü", "a://b", "%00",
    };
    for (size_t i = 0; i < COUNT_OF(passwords); i++) {
        char *text = memory_format("MySQL://tap:%s@db1:3307/shop?note=a@b", passwords[i]);
        struct url url;
        struct fault fault;
        assert_true(url_parse(text, &url, &fault));
        assert_string_equal(url.scheme, "mysql");
        assert_string_equal(url.user, "tap");
        assert_string_equal(url.password, passwords[i]);
        assert_string_equal(url.hosts[0].name, "db1");
        assert_int_equal(url.hosts[0].port, 3307);
        assert_string_equal(url.path, "/shop");
        assert_string_equal(url_parameter(&url, "NOTE"), "a@b");
        char *shown = url_public(text);
        assert_string_equal(shown, "MySQL://tap@db1:3307/shop?note=a@b");
        free(shown);
        url_release(&url);
        free(text);
    }
}

static void reads_host_lists_and_encodes_again(void **)
{
    struct url url;
    struct fault fault;
    assert_true(url_parse("mongodb://a%40b:p%2Fq@r@one,[::1]:2/?w=1", &url, &fault));
    assert_string_equal(url.user, "a@b");
    assert_string_equal(url.password, "p/q@r");
    assert_int_equal(url.host_count, 2);
    assert_int_equal(url.hosts[0].port, 0);
    assert_string_equal(url.hosts[1].name, "::1");
    char *strict = url_strict(&url);
    assert_string_equal(strict, "mongodb://a%40b:p%2Fq%40r@one,[::1]:2/?w=1");
    free(strict);
    url_release(&url);

    assert_true(url_parse("file:///var/a@b:c/%7Bdb%7D", &url, &fault));
    assert_int_equal(url.host_count, 0);
    assert_null(url.user);
    assert_string_equal(url.path, "/var/a@b:c/{db}");
    url_release(&url);
}

static void keeps_secrets_out_of_every_form(void **)
{
    static const char *const texts[] = {
        "mysql://tap:hunter2",          "mysql://tap:hunter2@db:99999",
        "mysql:/tap:hunter2@db",        "tap:hunter2@db",
        "mysql://tap:hunter2@[::1",     "mysql://tap:hunter2/db:3306",
        "x://h?a=1&Password=hunter2",   "x://h/p?delegation=hunter2&b=2",
        "x://h:1/?password=me@hunter2", "jdbc:mysql://tap:hunter2@db",
        "x://h:x?password=hunter2",     "x://u@tap:hunter2/x@h",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct url url;
        struct fault fault = {};
        url_parse(texts[i], &url, &fault);
        url_release(&url);
        assert_null(strstr(fault.message, "hunter2"));
        char *shown = url_public(texts[i]);
        assert_null(strstr(shown, "hunter2"));
        free(shown);
        char *wiped = memory_text(texts[i]);
        url_wipe(wiped);
        assert_null(strstr(wiped, "hunter2"));
        free(wiped);
    }
    char *shown = url_public("x://h/p?token=1&b=2&secret=3");
    assert_string_equal(shown, "x://h/p?b=2");
    free(shown);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(takes_passwords_as_they_are_pasted),
        cmocka_unit_test(reads_host_lists_and_encodes_again),
        cmocka_unit_test(keeps_secrets_out_of_every_form),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
