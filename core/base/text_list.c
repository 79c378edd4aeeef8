#include "core/base/text_list.h"

#include "core/base/memory.h"

void text_list_add(struct text_list *list, const char *text)
{
    list->items = memory_extend(list->items, list->count, sizeof *list->items);
    list->items[list->count++] = memory_text(text);
}

void text_list_add_all(struct text_list *list, const struct text_list *others)
{
    for (size_t i = 0; i < others->count; i++)
        text_list_add(list, others->items[i]);
}

bool text_list_has(const struct text_list *list, const char *text)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->items[i], text) == 0)
            return true;
    return false;
}

void text_list_release(struct text_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i]);
    free(list->items);
    *list = (struct text_list){};
}
