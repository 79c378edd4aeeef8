#include "core/rules/route.h"

#include <strings.h>

#include "core/base/memory.h"

size_t route_target_size(const char *text)
{
    bool is_quoted = false;
    for (const char *next = text; *next; next++) {
        is_quoted ^= *next == '`';
        if (!is_quoted && strchr(":([/\\", *next))
            return *next == ':' ? (size_t)(next - text) : 0;
    }
    return 0;
}

bool route_target_parse(struct bytes text, struct route_target *target, struct fault *fault)
{
    struct buffer parts[2] = {};
    size_t part = 0;
    bool is_quoted = false;
    bool is_valid = true;
    for (size_t i = 0; i < text.size; i++) {
        char character = (char)text.data[i];
        if (character == '`' && !(is_quoted && i + 1 < text.size && text.data[i + 1] == '`'))
            is_quoted = !is_quoted;
        else if (!is_quoted && character == '.' && part == 0)
            part = 1;
        else if (!is_quoted && strchr("?{}]", character))
            is_valid = false;
        else if (is_quoted || character != ' ')
            buffer_add_char(&parts[part], (char)text.data[i += character == '`']);
    }
    if (part == 0)
        buffer_add_char(&parts[1], '*');
    target->db = buffer_take_text(&parts[0]);
    target->name = buffer_take_text(&parts[1]);
    if (is_valid && *target->db && *target->name &&
        strchr(target->db, '*') == strrchr(target->db, '*') &&
        strchr(target->name, '*') == strrchr(target->name, '*'))
        return true;
    return fault_set(fault, FAULT_USAGE,
                     "write db.table, where one * in each stands for the source's name",
                     "'%.*s' is not a valid target", (int)text.size, text.data);
}

void route_target_release(struct route_target *target)
{
    free(target->db);
    free(target->name);
}

const char *route_expand(const char *part, const char *source, struct buffer *room)
{
    room->size = 0;
    for (; *part; part++)
        buffer_add(room, *part == '*' ? source : part, *part == '*' ? strlen(source) : 1);
    return buffer_text(room);
}

bool route_merges(const struct route_target *target, const struct pattern *pattern)
{
    return (!strchr(target->db, '*') && !pattern_only_db(pattern)) ||
           (!strchr(target->name, '*') && !pattern_only_name(pattern));
}

static bool part_can_give(const char *part, const char *only_source, const char *wanted)
{
    const char *star = strchr(part, '*');
    if (!star)
        return strcmp(part, wanted) == 0;
    size_t before = (size_t)(star - part);
    size_t after = strlen(star + 1);
    size_t size = strlen(wanted);
    if (size <= before + after || strncmp(part, wanted, before) != 0 ||
        strcmp(star + 1, wanted + size - after) != 0)
        return false;
    return !only_source || (strlen(only_source) == size - before - after &&
                            strncasecmp(only_source, wanted + before, strlen(only_source)) == 0);
}

bool route_can_reach(const struct route_target *target, const struct pattern *pattern,
                     const char *db, const char *name)
{
    return part_can_give(target->db, pattern_only_db(pattern), db) &&
           part_can_give(target->name, pattern_only_name(pattern), name);
}
