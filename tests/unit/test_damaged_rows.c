/* Whatever bytes the decoder gets, it fails or gives values that can be written. Each input has an
 * allocation of its exact size, so that a sanitizer sees any read past it. */
#include <jansson.h>
#include <openssl/crypto.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#include "core/base/memory.h"
#include "core/binlog/image.h"
#include "core/binlog/json_binary.h"
#include "core/binlog/table_map.h"
#include "core/format/format.h"
#include "core/schema/literal.h"

struct sample {
    struct log_format format;
    bool is_partial_update;
    const char *map;
    const char *rows;
};

/* From real servers: a partial update of a row with most types, and compressed columns. */
static const struct sample samples[] = {
    { .format = { .server_version = 90600 },
      .is_partial_update = true,
      .map = "01640001740012030df60405101213110afefe0ffefcfef2f516140a04080101030501f701f8012400fe"
             "0c02fe030404feff030101c00305f8360c3f3f0d010104290269640179016e0166016401620264740174"
             "0274730264610165017301670175016b0262690176016a0a01e005050201780179060602016102c3a908"
             "01000c03ffffc0",
      .rows = "00000001000000657ffffffffee2329affff3333333f666666666666e63f010199a544310517707fef7c"
              "f9e5805e0d5da53c22c80f020306d1a99530d93204d83edd8a0200c0e30101040000000000803f5f0000"
              "000002005e001200010013000200021500004d00616b22070038000501000719000f1d000b23000f2b00"
              "0f350004010070110100f6040302813200000000000000400a08000000000044a5190f0100010011000b"
              "0001000c0c007a0474657874010100000001000000657ffffffffee2329affff3333333f666666666666"
              "e63f010199a544310517707fef7cf9e5805e0d5da53c22c80f020306d1a99530d93204d83edd8a0200c0"
              "e30101040000000000803f230000000006242e615b305d030502000109242e226b5c22222e6203050300"
              "0206242e615b365d" },
    { .format = { .mariadb = true, .server_version = 101119 },
      .map = "016400017400028c8d0302b1040302012d040401610162",
      .rows = "fc0c008a01903bbcf2f0281c441000060000706c61696e" },
};

static struct bytes from_hex(const char *hex)
{
    long size = 0;
    const uint8_t *data = OPENSSL_hexstr2buf(hex, &size);
    return bytes_of(data, (size_t)size);
}

static void write_values(const struct table *table, const struct value *values)
{
    struct buffer out = {};
    for (size_t i = 0; i < table->column_count; i++) {
        format_json_value(&out, &values[i]);
        json_error_t error;
        json_t *read =
            json_loadb((const char *)out.data, out.size,
                       JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
        if (!read && json_error_code(&error) != json_error_null_byte_in_key)
            fail_msg("%s: %s", error.text, buffer_text(&out));
        json_decref(read);
        sql_add_match(&out, &table->columns[i], &values[i], true);
        out.size = 0;
    }
    buffer_release(&out);
}

static bool decode_rows(const struct sample *sample, const struct table *table, struct bytes rows)
{
    struct arena arena = {};
    struct cursor in = cursor_over(rows);
    struct fault fault;
    struct value *before = nullptr;
    bool sound = true;
    for (int turn = 0; sound && turn <= sample->is_partial_update; turn++) {
        struct image image = { .has_options = turn == 1 };
        struct value *values = arena_new(&arena, table->column_count, sizeof *values);
        image_measure(table, &in, &image);
        sound = !in.overrun && image_decode(table, &image, before, values, &arena, &fault);
        if (sound)
            write_values(table, values);
        before = values;
    }
    arena_release(&arena);
    return sound && in.left == 0;
}

/* As the after image of an update, a row decodes as it does alone. */
static void decode_as_update(const struct table *table, struct bytes old_rows, struct bytes rows)
{
    struct arena arena = {};
    struct fault fault;
    size_t count = table->column_count;
    struct value *values = arena_new(&arena, 3 * count, sizeof *values);
    struct image old_image = { .encoded = old_rows };
    struct image image = { .encoded = rows };
    if (image_decode(table, &old_image, nullptr, values, &arena, &fault)) {
        bool sound = image_decode(table, &image, nullptr, values + count, &arena, &fault);
        assert_int_equal(sound, image_decode_update(table, &old_image, &image, values,
                                                    values + 2 * count, &arena, &fault));
        for (size_t i = 0; sound && i < count; i++)
            assert_true(value_equal(&values[count + i], &values[2 * count + i]));
    }
    arena_release(&arena);
}

static bool decode(const struct sample *sample, struct bytes map, struct bytes rows)
{
    struct fault fault;
    struct table *table = table_map_parse(map, &sample->format, &fault);
    bool sound = table && image_prepare(table, &fault);
    if (sound) {
        struct bytes undamaged = from_hex(sample->rows);
        decode_as_update(table, undamaged, rows);
        decode_as_update(table, rows, undamaged);
        OPENSSL_free((void *)undamaged.data);
        sound = decode_rows(sample, table, rows);
    }
    table_release(table);
    return sound;
}

/* Tries other values for each byte of `target`, which is `*map` or `*rows`, and each shorter size.
 */
static void damage(const struct sample *sample, struct bytes *target, const struct bytes *map,
                   const struct bytes *rows)
{
    static const uint8_t flips[] = { 1, 2, 3, 4, 7, 8, 15, 16, 32, 64, 127, 128, 254, 255 };
    struct bytes whole = *target;
    for (size_t at = 0; at < whole.size; at++) {
        uint8_t *copy = memcpy(memory_new(whole.size, 1), whole.data, whole.size);
        *target = bytes_of(copy, whole.size);
        for (size_t i = 0; i < sizeof flips; i++) {
            copy[at] = whole.data[at] ^ flips[i];
            decode(sample, *map, *rows);
        }
        memcpy(copy + whole.size - at, whole.data, at);
        *target = bytes_after(*target, whole.size - at);
        bool sound = decode(sample, *map, *rows);
        assert_false(sound && target == rows);
        free(copy);
    }
    *target = whole;
}

static void any_one_byte_may_be_wrong(void **)
{
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        struct bytes map = from_hex(samples[i].map);
        struct bytes rows = from_hex(samples[i].rows);
        assert_true(decode(&samples[i], map, rows));
        damage(&samples[i], &map, &map, &rows);
        damage(&samples[i], &rows, &map, &rows);
        OPENSSL_free((void *)map.data);
        OPENSSL_free((void *)rows.data);
    }
}

/* Arrays in arrays. With a `count` of 2, both members of each are the same bytes. */
static bool print_nested(size_t depth, uint8_t count)
{
    struct buffer document = {};
    uint8_t head_size = (uint8_t)(4 + 3 * count);
    buffer_add_char(&document, 2);
    for (size_t left = depth - 1; left > 0; left--) {
        size_t size = left * head_size + 4;
        buffer_add(&document, (uint8_t[]){ count, 0, (uint8_t)size, (uint8_t)(size >> 8) }, 4);
        for (size_t i = 0; i < count; i++)
            buffer_add(&document, (uint8_t[]){ 2, head_size, 0 }, 3);
    }
    buffer_add(&document, (uint8_t[]){ 0, 0, 4, 0 }, 4);
    struct buffer out = {};
    bool sound = json_binary_print(&out, buffer_bytes(&document), JSON_AS_SELECTED);
    buffer_release(&out);
    buffer_release(&document);
    return sound;
}

static void documents_have_limits(void **)
{
    assert_true(print_nested(JSON_MAX_DEPTH, 1));
    assert_false(print_nested(JSON_MAX_DEPTH + 1, 1));
    assert_true(print_nested(3, 2));
    assert_false(print_nested(100, 2));
}

/* The sign that the INT of (YEAR, INT) gets from these bits. */
static enum column_sign sign_after_year(uint32_t server_version, uint8_t bits)
{
    const uint8_t map[] = { 1, 'd', 0, 1, 't', 0, 2, 13, 3, 0, 0, 1, 1, bits };
    struct log_format format = { .server_version = server_version };
    struct fault fault;
    struct table *table = table_map_parse(bytes_of(map, sizeof map), &format, &fault);
    assert_non_null(table);
    enum column_sign sign = table->columns[1].sign;
    table_release(table);
    return sign;
}

static void a_year_may_have_no_sign_bit(void **)
{
    assert_int_equal(sign_after_year(80402, 0x80), SIGN_SIGNED);
    assert_int_equal(sign_after_year(80019, 0x80), SIGN_UNKNOWN);
    assert_int_equal(sign_after_year(80019, 0x00), SIGN_SIGNED);
    assert_int_equal(sign_after_year(80019, 0xC0), SIGN_UNSIGNED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_one_byte_may_be_wrong),
        cmocka_unit_test(documents_have_limits),
        cmocka_unit_test(a_year_may_have_no_sign_bit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
