#include "core/format/json_split.h"

#include <ctype.h>

#include "core/base/memory.h"

struct bytes json_trim(struct bytes text)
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

bool json_split(struct bytes container, struct json_members *members)
{
    if (container.size < 2 || (container.data[0] != '{' && container.data[0] != '['))
        return false;
    bool is_object = container.data[0] == '{';
    if (container.data[container.size - 1] != (is_object ? '}' : ']'))
        return false;
    struct bytes rest = json_trim(bytes_of(container.data + 1, container.size - 2));
    bool sound = true;
    while (sound && rest.size > 0) {
        size_t size = size_until(rest, ',', &sound);
        struct json_member member = { .value = json_trim(bytes_of(rest.data, size)) };
        rest = bytes_after(rest, size + (size < rest.size));
        if (is_object) {
            size_t colon = size_until(member.value, ':', &sound);
            member.name = json_trim(bytes_of(member.value.data, colon));
            if (colon == member.value.size || member.name.size < 2 || member.name.data[0] != '"')
                return false;
            member.value = json_trim(bytes_after(member.value, colon + 1));
        }
        sound &= member.value.size > 0;
        members->items = memory_extend(members->items, members->count, sizeof member);
        members->items[members->count++] = member;
    }
    return sound;
}
