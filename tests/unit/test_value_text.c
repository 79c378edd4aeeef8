/* The value writers, against the C library and other independent readers. */
#include <inttypes.h>
#include <jansson.h>
#include <math.h>
#include <openssl/evp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

#include <cmocka.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/shortest.h"
#include "core/binlog/utf8.h"
#include "core/binlog/value_text.h"

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state ^ *state >> 29;
}

static void assert_written(struct buffer *out, const char *expected)
{
    assert_string_equal(buffer_text(out), expected);
    buffer_release(out);
}

static void integers_match_printf(void **)
{
    struct buffer out = {};
    uint64_t random = 1;
    for (unsigned i = 0; i < 200000; i++) {
        uint64_t number = i < 20000 ? i : next_random(&random) >> i % 64;
        char expected[64];
        snprintf(expected, sizeof expected, "%" PRIu64 "%" PRId64, number, (int64_t)(0 - number));
        text_add_uint(&out, number);
        text_add_int(&out, (int64_t)(0 - number));
        assert_written(&out, expected);
    }
    text_add_int(&out, INT64_MIN);
    assert_written(&out, "-9223372036854775808");
}

/* From the first that is not zero to the last. */
static size_t count_digits(const char *number)
{
    size_t count = 0;
    size_t seen = 0;
    for (; *number && *number != 'e'; number++) {
        bool counts = *number >= '1' && *number <= '9';
        seen += counts || (*number == '0' && seen > 0);
        count = counts ? seen : count;
    }
    return count;
}

static void doubles_read_back(void **)
{
    struct buffer out = {};
    uint64_t random = 1;
    for (unsigned i = 0; i < 100000; i++) {
        uint64_t bits = next_random(&random);
        double number = (double)(bits >> i % 64) / pow(10, i % 23);
        if (i % 3 == 0)
            memcpy(&number, &bits, sizeof number);
        if (!isfinite(number))
            continue;
        text_add_double(&out, number);
        assert_true(strtod(buffer_text(&out), nullptr) == number);
        char shortest[SHORTEST_SIZE + 1];
        *shortest_double(shortest, number) = '\0';
        assert_int_equal(count_digits(buffer_text(&out)), count_digits(shortest));
        buffer_release(&out);
    }
}

static void reals_are_laid_out_as_the_server_does(void **)
{
    static const struct {
        double number;
        const char *text;
    } cases[] = {
        { 0, "0" },
        { -0.0, "-0" },
        { 0.1 + 0.2, "0.30000000000000004" },
        { -19.9, "-19.9" },
        { 100.05, "100.05" },
        { 1e14, "100000000000000" },
        { 1e15, "1e15" },
        { 1e-15, "0.000000000000001" },
        { 1.5e-16, "1.5e-16" },
        { 5e-324, "5e-324" },
    };
    struct buffer out = {};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        text_add_double(&out, cases[i].number);
        assert_written(&out, cases[i].text);
    }
    text_add_float(&out, 3.4e10F);
    assert_written(&out, "34000000000");
}

static void the_calendar_matches_gmtime(void **)
{
    for (time_t second = -62167219200; second < 253402300800; second += 86399 * 7) {
        struct tm expected;
        gmtime_r(&second, &expected);
        struct moment moment = moment_from_epoch_us(second * SECOND_US + 5);
        assert_int_equal(moment.year, expected.tm_year + 1900);
        assert_int_equal(moment.month, expected.tm_mon + 1);
        assert_int_equal(moment.day, expected.tm_mday);
        int64_t epoch_us = 0;
        assert_true(moment_to_epoch_us(&moment, &epoch_us));
        assert_int_equal(epoch_us, second * SECOND_US + 5);
    }
    int64_t unused;
    assert_false(
        moment_to_epoch_us(&(struct moment){ .year = 2100, .month = 2, .day = 29 }, &unused));
    assert_false(moment_to_epoch_us(&(struct moment){ .year = 1987, .day = 9 }, &unused));
}

static void strings_read_back_at_every_length_and_place(void **)
{
    struct buffer out = {};
    for (size_t size = 1; size < 70; size++) {
        for (size_t turn = 0; turn < size * 128; turn++) {
            char *text = memset(memory_new(size, 1), 'x', size);
            text[turn / 128] = (char)(turn % 128);
            text_add_json_utf8(&out, bytes_of(text, size));
            json_t *read = json_loadb((const char *)out.data, out.size,
                                      JSON_DECODE_ANY | JSON_ALLOW_NUL, nullptr);
            assert_int_equal(json_string_length(read), size);
            assert_memory_equal(json_string_value(read), text, size);
            json_decref(read);
            text[turn / 128] = (char)(128 + turn % 128);
            assert_false(utf8_is_valid(bytes_of(text, size)));
            free(text);
            buffer_release(&out);
        }
    }
}

static void utf8_is_judged_as_jansson_judges_it(void **)
{
    static const uint8_t edges[] = { 'a',  0x7F, 0x80, 0x8F, 0x90, 0x9F, 0xA0,
                                     0xBF, 0xC0, 0xC1, 0xC2, 0xDF, 0xE0, 0xE1,
                                     0xED, 0xEF, 0xF0, 0xF1, 0xF4, 0xF5, 0xFF };
    uint64_t random = 1;
    for (unsigned i = 0; i < 500000; i++) {
        char text[80];
        size_t start = next_random(&random) % 70;
        size_t size = start + 4 + next_random(&random) % (sizeof text - start - 3);
        memset(text, 'x', sizeof text);
        for (size_t at = start; at < start + 1 + i % 4; at++)
            text[at] = (char)edges[next_random(&random) % sizeof edges];
        size -= i % 7 == 0 ? 2 : 0;
        json_t *string = json_stringn(text, size);
        assert_int_equal(utf8_is_valid(bytes_of(text, size)), string != nullptr);
        json_decref(string);
    }
    struct buffer out = {};
    text_add_json_string(&out, bytes_of_text("é\xFF\"\xE9"));
    assert_written(&out, "\"é\uFFFD\\\"\uFFFD\"");
}

static void base64_matches_openssl(void **)
{
    struct buffer out = {};
    uint64_t random = 1;
    for (size_t size = 0; size < 40000; size += size < 200 ? 1 : 4999) {
        uint8_t *bytes = memory_new(size + (size == 0), 1);
        uint8_t *expected = memory_new(size + 3, 2);
        for (size_t i = 0; i < size; i++)
            bytes[i] = (uint8_t)next_random(&random);
        EVP_EncodeBlock(expected, bytes, (int)size);
        text_add_base64(&out, bytes_of(bytes, size));
        assert_written(&out, (const char *)expected);
        free(bytes);
        free(expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(integers_match_printf),
        cmocka_unit_test(doubles_read_back),
        cmocka_unit_test(reals_are_laid_out_as_the_server_does),
        cmocka_unit_test(the_calendar_matches_gmtime),
        cmocka_unit_test(strings_read_back_at_every_length_and_place),
        cmocka_unit_test(utf8_is_judged_as_jansson_judges_it),
        cmocka_unit_test(base64_matches_openssl),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
