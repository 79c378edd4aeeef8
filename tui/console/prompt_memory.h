/* The commands that were entered, oldest first, kept from one run to the next. Losing them is no
 * harm, so failures to read or write are passed over. */
#pragma once

#include "core/base/text_list.h"

struct prompt_memory {
    struct text_list lines;
    char *path; /* NULL when there is nowhere to keep them */
};

void prompt_memory_load(struct prompt_memory *memory, const char *state_folder);
/* The line must hold no secret. */
void prompt_memory_add(struct prompt_memory *memory, const char *line);
void prompt_memory_release(struct prompt_memory *memory);
