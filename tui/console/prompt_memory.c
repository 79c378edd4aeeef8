#include "tui/console/prompt_memory.h"

#include <jansson.h>

#include "core/base/file.h"
#include "core/base/memory.h"

enum { FORMAT_VERSION = 1, LINES_KEPT = 200 };

void prompt_memory_load(struct prompt_memory *memory, const char *state_folder)
{
    if (!state_folder)
        return;
    memory->path = memory_format("%s/console-commands", state_folder);
    json_t *saved = json_load_file(memory->path, 0, nullptr);
    json_t *lines = json_object_get(saved, "commands");
    bool known = json_integer_value(json_object_get(saved, "version")) == FORMAT_VERSION;
    for (size_t i = 0; known && i < json_array_size(lines); i++) {
        if (json_is_string(json_array_get(lines, i)))
            text_list_add(&memory->lines, json_string_value(json_array_get(lines, i)));
    }
    json_decref(saved);
}

void prompt_memory_add(struct prompt_memory *memory, const char *line)
{
    struct text_list *lines = &memory->lines;
    if (lines->count == 0 || strcmp(lines->items[lines->count - 1], line) != 0)
        text_list_add(lines, line);
}

static void save(const struct prompt_memory *memory)
{
    const struct text_list *lines = &memory->lines;
    json_t *commands = json_array();
    for (size_t i = lines->count > LINES_KEPT ? lines->count - LINES_KEPT : 0; i < lines->count;
         i++)
        json_array_append_new(commands, json_string(lines->items[i]));
    json_t *saved = json_pack("{s:i, s:o}", "version", FORMAT_VERSION, "commands", commands);
    char *text = json_dumps(saved, JSON_INDENT(1));
    char *folder =
        memory_bytes(bytes_of(memory->path, (size_t)(strrchr(memory->path, '/') - memory->path)));
    struct fault ignored;
    if (text && file_make_folders(folder, &ignored))
        file_replace(memory->path, bytes_of_text(text), &ignored);
    free(folder);
    free(text);
    json_decref(saved);
}

void prompt_memory_release(struct prompt_memory *memory)
{
    if (memory->path && memory->lines.count > 0)
        save(memory);
    text_list_release(&memory->lines);
    free(memory->path);
}
