/* One of Canal's entries, ready to be sent. It is a single block: release it with free. */
#pragma once

#include <stdlib.h>

#include "core/base/bytes.h"

enum entry_kind { ENTRY_BEGIN, ENTRY_CHANGE, ENTRY_DDL, ENTRY_END };

struct entry {
    struct entry *next;
    /* On a transaction's last entry, that of its last change; otherwise 0. A restart repeats whole
     * transactions, as Canal's does. */
    uint64_t serial;
    int64_t commit_us;
    size_t size;       /* as a field of a batch */
    size_t names_size; /* what a filter judges: each "db.table" ends with a NUL. None passes all */
    uint32_t rows;
    enum entry_kind kind;
    bool hidden;    /* the queue's own */
    uint8_t data[]; /* the field, and then the names */
};

/* Zeroed, it is empty. */
struct entry_list {
    struct entry *first;
    struct entry *last;
    size_t count;
    size_t bytes;
    size_t rows;
};

static inline struct bytes entry_names(const struct entry *entry)
{
    return bytes_of(entry->data + entry->size, entry->names_size);
}

static inline void entry_list_join(struct entry_list *list, const struct entry_list *more)
{
    *(list->last ? &list->last->next : &list->first) = more->first;
    list->last = more->last;
    list->count += more->count;
    list->bytes += more->bytes;
    list->rows += more->rows;
}

/* The list must have one. The caller frees it. */
static inline struct entry *entry_list_shift(struct entry_list *list)
{
    struct entry *entry = list->first;
    list->first = entry->next;
    if (!list->first)
        list->last = nullptr;
    list->count--;
    list->bytes -= entry->size;
    list->rows -= entry->rows;
    return entry;
}

static inline void entry_list_release(struct entry_list *list)
{
    while (list->first)
        free(entry_list_shift(list));
}
