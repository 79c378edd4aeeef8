/* A list of owned strings. Zeroed, it is empty and ready. */
#pragma once

#include <stddef.h>

struct text_list {
    char **items;
    size_t count;
};

void text_list_add(struct text_list *list, const char *text);
void text_list_add_all(struct text_list *list, const struct text_list *others);
bool text_list_has(const struct text_list *list, const char *text);
void text_list_release(struct text_list *list);
