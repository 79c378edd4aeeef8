#include "core/format/json_paths.h"

#include <ctype.h>

#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/binlog/value_text.h"

enum { DOCUMENT_LIMIT_BYTES = 1 << 20, DEPTH_LIMIT = 12 };

struct member {
    struct bytes name; /* with its quotes; empty in an array */
    struct bytes value;
    bool paired;
};

struct members {
    struct member *items;
    size_t count;
};

struct walk {
    struct buffer path;
    size_t found;
    void (*visit)(void *context, const struct json_difference *difference);
    void *context;
};

static struct bytes trimmed(struct bytes text)
{
    while (text.size > 0 && isspace(text.data[0]))
        text = bytes_after(text, 1);
    while (text.size > 0 && isspace(text.data[text.size - 1]))
        text.size--;
    return text;
}

/* The size of the text before the first `stop` that is outside all strings and brackets. */
static size_t size_until(struct bytes text, uint8_t stop, bool *balanced)
{
    size_t depth = 0;
    bool quoted = false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '"')
            quoted = !quoted;
        else if (quoted)
            i += byte == '\\';
        else if (byte == '{' || byte == '[')
            depth++;
        else if ((byte == '}' || byte == ']') && depth-- == 0)
            *balanced = false;
        else if (byte == stop && depth == 0)
            return i;
    }
    *balanced &= depth == 0 && !quoted;
    return text.size;
}

static bool split(struct bytes container, struct members *members)
{
    bool is_object = container.data[0] == '{';
    if (container.size < 2 || container.data[container.size - 1] != (is_object ? '}' : ']'))
        return false;
    struct bytes rest = trimmed(bytes_of(container.data + 1, container.size - 2));
    bool sound = true;
    while (sound && rest.size > 0) {
        size_t size = size_until(rest, ',', &sound);
        struct member member = { .value = trimmed(bytes_of(rest.data, size)) };
        rest = bytes_after(rest, size + (size < rest.size));
        if (is_object) {
            size_t colon = size_until(member.value, ':', &sound);
            member.name = trimmed(bytes_of(member.value.data, colon));
            if (colon == member.value.size || member.name.size < 2 || member.name.data[0] != '"')
                return false;
            member.value = trimmed(bytes_after(member.value, colon + 1));
        }
        sound &= member.value.size > 0;
        members->items = memory_extend(members->items, members->count, sizeof member);
        members->items[members->count++] = member;
    }
    return sound;
}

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
static void compare_members(struct walk *walk, const struct member *before,
                            const struct member *after, size_t index, unsigned depth)
{
    struct json_difference difference = { 0 };
    struct bytes name = { 0 };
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

static void compare_objects(struct walk *walk, struct members before, struct members after,
                            unsigned depth)
{
    size_t same = 0;
    for (; same < before.count && same < after.count; same++) {
        if (!bytes_equal(before.items[same].name, after.items[same].name))
            break;
        compare_members(walk, &before.items[same], &after.items[same], 0, depth);
    }
    struct map by_name = { 0 };
    for (size_t i = same; i < before.count; i++)
        map_put(&by_name, before.items[i].name, &before.items[i]);
    for (size_t i = same; i < after.count; i++) {
        struct member *former = map_get(&by_name, after.items[i].name);
        if (former)
            former->paired = true;
        compare_members(walk, former, &after.items[i], 0, depth);
    }
    for (size_t i = same; i < before.count; i++)
        if (!before.items[i].paired)
            compare_members(walk, &before.items[i], NULL, 0, depth);
    map_release(&by_name, NULL);
}

static void compare_arrays(struct walk *walk, struct members before, struct members after,
                           unsigned depth)
{
    /* With the common end set aside, an element put in the middle is one difference. */
    while (before.count > 0 && after.count > 0 &&
           bytes_equal(before.items[before.count - 1].value, after.items[after.count - 1].value)) {
        before.count--;
        after.count--;
    }
    for (size_t i = 0; i < before.count || i < after.count; i++)
        compare_members(walk, i < before.count ? &before.items[i] : NULL,
                        i < after.count ? &after.items[i] : NULL, i, depth);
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
    struct members former = { 0 };
    struct members latter = { 0 };
    size_t found = walk->found;
    if (split(before, &former) && split(after, &latter))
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
    compare_containers(&walk, trimmed(before), trimmed(after), 0);
    buffer_release(&walk.path);
    return walk.found;
}
