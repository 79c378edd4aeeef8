#include "tui/run/json_file.h"

#include "core/base/memory.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

/* jansson keeps no lines, but it keeps the order: these are the lines of the keys and the opening
 * braces, in the order in which a walk of its tree meets them. */
struct marks {
    unsigned *lines;
    size_t count;
    size_t used;
};

static void add_mark(struct marks *marks, unsigned line)
{
    marks->lines = memory_extend(marks->lines, marks->count, sizeof *marks->lines);
    marks->lines[marks->count++] = line;
}

static char *end_of_string(char *next)
{
    for (next++; *next && *next != '"' && *next != '\n'; next++)
        next += *next == '\\' && next[1];
    return next + (*next == '"');
}

/* NULL when no comment starts here. */
static char *end_of_comment(char *next)
{
    if (*next == '#' || strncmp(next, "//", 2) == 0)
        return next + strcspn(next, "\n");
    char *end = strncmp(next, "/*", 2) == 0 ? strstr(next + 2, "*/") : nullptr;
    return end ? end + 2 : nullptr;
}

static void blank_comments(char *next)
{
    while (*next) {
        char *end = end_of_comment(next);
        if (!end)
            next = *next == '"' ? end_of_string(next) : next + 1;
        for (; end && next < end; next++)
            *next = *next == '\n' ? '\n' : ' ';
    }
}

static char next_token(const char *next)
{
    return next[strspn(next, " \t\r\n")];
}

/* Also blanks the commas that end a list. */
static void find_marks(char *next, struct marks *marks)
{
    for (unsigned line = 1; *next;) {
        char first = *next;
        if (first == ',' && (next_token(next + 1) == '}' || next_token(next + 1) == ']'))
            *next = ' ';
        next = first == '"' ? end_of_string(next) : next + 1;
        line += first == '\n';
        if (first == '{' || (first == '"' && next_token(next) == ':'))
            add_mark(marks, line);
    }
}

static void give_mark(struct json_file *file, struct marks *marks, const void *item)
{
    if (marks->used == marks->count)
        return;
    unsigned *line = memory_new(1, sizeof *line);
    *line = marks->lines[marks->used++];
    map_put(&file->lines, bytes_of((const void *)&item, sizeof item), line);
}

static void give_marks(struct json_file *file, struct marks *marks, json_t *value)
{
    if (json_is_object(value))
        give_mark(file, marks, value);
    const char *key;
    json_t *member;
    json_object_foreach(value, key, member)
    {
        give_mark(file, marks, key);
        give_marks(file, marks, member);
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        give_marks(file, marks, json_array_get(value, i));
}

static bool refuse(json_error_t *error, const char *path, struct fault *fault)
{
    const char *hint = "correct the JSON";
    char *quotation = strstr(error->text, " near '");
    if (json_error_code(error) == json_error_duplicate_key)
        hint = "give each key once, with an array for several values";
    else if (quotation)
        *quotation = '\0'; /* it may be a password */
    if (json_error_code(error) == json_error_invalid_utf8)
        hint = "save the file as UTF-8";
    else if (strstr(error->text, "escape"))
        hint = "in JSON, write each backslash twice: \"shop\\\\..*\"";
    return fault_set(fault, FAULT_USAGE, hint, "%s line %d, column %d: %s", path, error->line,
                     error->column, error->text);
}

bool json_file_parse(struct bytes text, const char *path, struct json_file *file,
                     struct fault *fault)
{
    *file = (struct json_file){};
    if (bytes_start_with(text, BYTE_ORDER_MARK))
        text = bytes_after(text, strlen(BYTE_ORDER_MARK));
    char *plain = memory_bytes(text);
    if (strlen(plain) != text.size) {
        free(plain);
        return fault_set(fault, FAULT_USAGE, "give a JSON file, saved as UTF-8",
                         "%s holds NUL bytes: it may be in UTF-16", path);
    }
    for (char *next = plain; (next = strchr(next, '\r')); next++)
        *next = next[1] == '\n' ? ' ' : '\n';
    struct marks marks = {};
    json_error_t error;
    blank_comments(plain);
    find_marks(plain, &marks);
    file->root = json_loads(plain, JSON_REJECT_DUPLICATES, &error);
    give_marks(file, &marks, file->root);
    free(marks.lines);
    free(plain);
    return file->root || refuse(&error, path, fault);
}

void json_file_release(struct json_file *file)
{
    json_decref(file->root);
    map_release(&file->lines, free);
}

unsigned json_file_line(const struct json_file *file, const void *item)
{
    const unsigned *line = map_get(&file->lines, bytes_of((const void *)&item, sizeof item));
    return line ? *line : 1;
}
