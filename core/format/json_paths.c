#include "core/format/json_paths.h"

#include <ctype.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "core/format/json_split.h"

enum { DOCUMENT_LIMIT_BYTES = 1 << 20, DEPTH_LIMIT = 12 };

struct walk {
    struct buffer path;
    size_t found;
    void (*visit)(void *context, const struct json_difference *difference);
    void *context;
};

static void add_step(struct buffer *path, struct bytes quoted_name, size_t index)
{
    if (quoted_name.size == 0) {
        buffer_add_char(path, '[');
        text_add_uint(path, index);
        buffer_add_char(path, ']');
        return;
    }
    struct bytes name = bytes_of(quoted_name.data + 1, quoted_name.size - 2);
    bool bare = name.size > 0;
    for (size_t i = 0; i < name.size; i++)
        bare &= isalnum(name.data[i]) || name.data[i] == '_' || name.data[i] >= 0x80;
    buffer_add_char(path, '.');
    buffer_add_bytes(path, bare ? name : quoted_name);
}

static bool compare_containers(struct walk *walk, struct bytes before, struct bytes after,
                               unsigned depth);

/* Either member may be NULL. */
static void compare_members(struct walk *walk, const struct json_member *before,
                            const struct json_member *after, size_t index, unsigned depth)
{
    struct json_difference difference = {};
    struct bytes name = {};
    if (before) {
        difference.before = before->value;
        name = before->name;
    }
    if (after) {
        difference.after = after->value;
        name = after->name;
    }
    if (bytes_equal(difference.before, difference.after))
        return;
    size_t parent_size = walk->path.size;
    add_step(&walk->path, name, index);
    if (!compare_containers(walk, difference.before, difference.after, depth + 1)) {
        difference.path = buffer_bytes(&walk->path);
        walk->found++;
        walk->visit(walk->context, &difference);
    }
    walk->path.size = parent_size;
}

static void compare_objects(struct walk *walk, struct json_members before,
                            struct json_members after, unsigned depth)
{
    size_t same = 0;
    for (; same < before.count && same < after.count; same++) {
        if (!bytes_equal(before.items[same].name, after.items[same].name))
            break;
        compare_members(walk, &before.items[same], &after.items[same], 0, depth);
    }
    struct map by_name = {};
    for (size_t i = same; i < before.count; i++)
        map_put(&by_name, before.items[i].name, &before.items[i]);
    for (size_t i = same; i < after.count; i++) {
        struct json_member *former = map_get(&by_name, after.items[i].name);
        if (former)
            former->paired = true;
        compare_members(walk, former, &after.items[i], 0, depth);
    }
    for (size_t i = same; i < before.count; i++)
        if (!before.items[i].paired)
            compare_members(walk, &before.items[i], nullptr, 0, depth);
    map_release(&by_name, nullptr);
}

static void compare_arrays(struct walk *walk, struct json_members before, struct json_members after,
                           unsigned depth)
{
    /* With the common end set aside, an element put in the middle is one difference. */
    while (before.count > 0 && after.count > 0 &&
           bytes_equal(before.items[before.count - 1].value, after.items[after.count - 1].value)) {
        before.count--;
        after.count--;
    }
    for (size_t i = 0; i < before.count || i < after.count; i++)
        compare_members(walk, i < before.count ? &before.items[i] : nullptr,
                        i < after.count ? &after.items[i] : nullptr, i, depth);
}

/* False unless it found the differences inside them. */
static bool compare_containers(struct walk *walk, struct bytes before, struct bytes after,
                               unsigned depth)
{
    if (depth > DEPTH_LIMIT || before.size == 0 || after.size == 0)
        return false;
    uint8_t opening = before.data[0];
    if (opening != after.data[0] || (opening != '{' && opening != '['))
        return false;
    struct json_members former = {};
    struct json_members latter = {};
    size_t found = walk->found;
    if (json_split(before, &former) && json_split(after, &latter))
        (opening == '{' ? compare_objects : compare_arrays)(walk, former, latter, depth);
    free(former.items);
    free(latter.items);
    return walk->found > found;
}

size_t json_paths_compare(struct bytes before, struct bytes after,
                          void (*visit)(void *context, const struct json_difference *difference),
                          void *context)
{
    if (before.size > DOCUMENT_LIMIT_BYTES || after.size > DOCUMENT_LIMIT_BYTES)
        return 0;
    struct walk walk = { .visit = visit, .context = context };
    compare_containers(&walk, json_trim(before), json_trim(after), 0);
    buffer_release(&walk.path);
    return walk.found;
}
