/* The input is two bytes of size, a binary JSON document of that size, and the edits of a partial
 * update. It is also taken for the text of one of MariaDB's documents, which may be anything. */
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

#include "core/base/cursor.h"
#include "core/binlog/json_binary.h"
#include "core/format/diff.h"
#include "core/format/format.h"
#include "core/schema/literal.h"
#include "sinks/mongodb/structure.h"

static void encode_structure(struct bytes text)
{
    struct buffer out = {};
    bool exact = true;
    bson_type_t type = structure_encode(&out, text, &exact);
    if (type == BSON_TYPE_DOCUMENT || type == BSON_TYPE_ARRAY) {
        bson_t document;
        assert(bson_init_static(&document, out.data, out.size));
        assert(bson_validate(&document, BSON_VALIDATE_NONE, nullptr));
    }
    buffer_release(&out);
}

static void write_update(const struct value *before, const struct value *after)
{
    struct styled line = {};
    diff_add_update(&line, "j", before, after, 40);
    styled_release(&line);
    encode_structure(after->bytes);
}

static void read_as_text(struct bytes input)
{
    input.size = utf8_valid_size(input);
    struct value before = { .kind = VALUE_TEXT, .bytes = fuzz_copy(fuzz_take(&input, "\n")) };
    struct value after = { .kind = VALUE_TEXT, .bytes = fuzz_copy(input) };
    write_update(&before, &after);
    free((void *)before.bytes.data);
    free((void *)after.bytes.data);
}

static void run(struct bytes input)
{
    read_as_text(input);
    struct cursor in = cursor_over(input);
    size_t size = cursor_uint(&in, 2);
    struct json_origin origin = {};
    origin.document = fuzz_copy(cursor_bytes(&in, size < in.left ? size : in.left));
    origin.edits = fuzz_copy(cursor_rest(&in));
    struct buffer text = {};
    if (json_edits_print(&text, origin.edits))
        fuzz_assert_json(buffer_bytes(&text));
    text.size = 0;
    if (json_binary_print(&text, origin.document, JSON_AS_SELECTED)) {
        struct value before = { .kind = VALUE_JSON, .bytes = fuzz_copy(buffer_bytes(&text)) };
        fuzz_assert_json(before.bytes);
        if (json_edits_apply(&text, origin.edits, JSON_AS_SELECTED)) {
            struct value after = { .kind = VALUE_JSON, .bytes = fuzz_copy(buffer_bytes(&text)) };
            after.origin = &origin;
            fuzz_assert_json(after.bytes);
            write_update(&before, &after);
            sql_add_document(&text, &after);
            free((void *)after.bytes.data);
        }
        free((void *)before.bytes.data);
    }
    buffer_release(&text);
    free((void *)origin.document.data);
    free((void *)origin.edits.data);
}

const struct fuzz_target json_target = { .name = "json", .run = run };
