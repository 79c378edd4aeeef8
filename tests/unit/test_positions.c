#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include <cmocka.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/gtid.h"
#include "core/binlog/position.h"

#define ONE "3e11fa47-71ca-11e1-9e33-c80aa9429562"
#define TWO "4e11fa47-71ca-11e1-9e33-c80aa9429562"

static struct place parsed(const char *text)
{
    struct place place;
    struct fault fault;
    if (!place_parse(text, &place, &fault))
        fail_msg("%s", fault.message);
    return place;
}

static void times_have_many_spellings(void **)
{
    static const char *const spellings[] = {
        "2027-01-02 10:42:00",
        "2027-01-02 10:42",
        " 2027/1/2  10:42:00.000\r\n",
        "'2027-01-02T10:42'",
        "2027-01-02T09:42:00Z",
        "2027-01-02t09:42:00z",
        "2027-01-02T15:12:00+05:30",
        "2027-01-02 04:42 -0500",
        "2027-01-02 09:42:00 UTC",
        "1798882920",
        "1798882920000",
        "@1798882920",
    };
    setenv("TZ", "CET-1", 1);
    tzset();
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        assert_int_equal(parsed(spellings[i]).kind, PLACE_TIME);
        assert_int_equal(parsed(spellings[i]).time_us, 1798882920 * SECOND_US);
    }
    assert_int_equal(parsed("2027-01-02T09:42:00.120345Z").time_us, 1798882920120345);
    struct place today = parsed("10:42");
    assert_int_equal(today.time_us - today.day_before_us, 86400 * SECOND_US);
}

static void ages_count_back_from_now(void **)
{
    static const char *const spellings[] = { "-90m", "-1h30m", "-1.5H", "90 min ago", "-5400s" };
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        int64_t before_us = clock_wall_us();
        int64_t then_us = parsed(spellings[i]).time_us + 5400 * SECOND_US;
        assert_in_range(then_us, before_us, clock_wall_us());
    }
}

static void files_take_an_optional_offset(void **)
{
    assert_string_equal(parsed("/var/lib/mysql/binlog.000007:1942").position.file, "binlog.000007");
    assert_int_equal(parsed("binlog.000007:5000000000").position.offset, 5000000000);
    assert_int_equal(parsed("binlog.000007").position.offset, POSITION_FIRST_OFFSET);
    assert_true(position_compare_files("binlog.999999", "binlog.1000000") < 0);
}

static void a_gtid_is_told_from_a_file_and_a_date(void **)
{
    static const char *const gtids[] = {
        ONE ":7",
        " '" ONE ":night:7'\n",
        "0-1-7",
        "0-0-7",
        "1000-1-7",
        "2027-1-700",
        "00000000-0000-0000-0000-000000000001:7",
    };
    for (size_t i = 0; i < COUNT_OF(gtids); i++)
        assert_true(parsed(gtids[i]).kind == PLACE_GTIDS && parsed(gtids[i]).one_gtid);
    assert_true(parsed("after:0-1-7").one_gtid && parsed("after:0-1-7").after);
    static const char *const times[] = { "2027-1-7", "2027-01-07", "'2027-11-17'",
                                         "2027-11-17 10:42" };
    for (size_t i = 0; i < COUNT_OF(times); i++)
        assert_int_equal(parsed(times[i]).kind, PLACE_TIME);
}

static void doubtful_places_are_refused(void **)
{
    static const char *const texts[] = {
        "",
        "1942",
        "01/02/2027",
        "02.01.2027",
        "2027-02-30",
        "25:00",
        "10:61",
        "-15",
        "-15x",
        "yesterday",
        "binlog.000007:",
        "20270102104200",
        "binlog.7:-1",
        "gtid:5",
        "15m",
        "10:42x",
        "gtid:0-1",
        "2027-01-02 25:00",
        "01/02/2027 10:42",
        "2.1.2027 10:42",
        "02-01-2027",
        "2027-13-45",
        "2027-11-17 10",
        "0-1-7,1-1-3",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        struct place place;
        struct fault fault;
        if (place_parse(texts[i], &place, &fault))
            fail_msg("'%s' was accepted", texts[i]);
        assert_int_equal(fault.kind, FAULT_USAGE);
    }
}

static void assert_set_reads_as(const char *text, const char *expected)
{
    struct gtid_set set = {};
    struct buffer written = {};
    struct fault fault;
    assert_true(gtid_set_parse(text, &set, &fault));
    gtid_set_write(&set, &written);
    assert_string_equal(buffer_text(&written), expected);
    buffer_release(&written);
    gtid_set_release(&set);
}

static void gtid_sets_merge_their_ranges(void **)
{
    assert_set_reads_as(ONE ":9:1-3:5:4:11-12:20", ONE ":1-5:9:11-12:20");
    assert_set_reads_as(ONE ":1:3:5:7,\\n" TWO ":1, " ONE ":2-6", ONE ":1-7," TWO ":1");
    assert_set_reads_as(ONE ":1-2:Night:5", ONE ":1-2," ONE ":night:5");
    assert_set_reads_as("0-1-57,1-1-3,0-2-60", "1-1-3,0-2-60");
}

static bool covers(const char *whole_text, const char *part_text)
{
    struct gtid_set whole = {};
    struct gtid_set part = {};
    struct fault fault;
    assert_true(gtid_set_parse(whole_text, &whole, &fault));
    assert_true(gtid_set_parse(part_text, &part, &fault));
    bool result = gtid_set_covers(&whole, &part);
    gtid_set_release(&whole);
    gtid_set_release(&part);
    return result;
}

static void a_gtid_set_covers_only_what_it_has(void **)
{
    assert_true(covers(ONE ":1-10:12", ONE ":2-10:12"));
    assert_false(covers(ONE ":1-10:12", ONE ":10-12"));
    assert_false(covers(ONE ":1-10", ONE ":tag:1"));
    assert_true(covers("0-2-60", "0-1-57"));
    assert_false(covers("0-2-60", "1-2-5"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_have_many_spellings),
        cmocka_unit_test(ages_count_back_from_now),
        cmocka_unit_test(files_take_an_optional_offset),
        cmocka_unit_test(a_gtid_is_told_from_a_file_and_a_date),
        cmocka_unit_test(doubtful_places_are_refused),
        cmocka_unit_test(gtid_sets_merge_their_ranges),
        cmocka_unit_test(a_gtid_set_covers_only_what_it_has),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
