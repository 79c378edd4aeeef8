#include "core/binlog/position.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct position position_at(const char *file, uint64_t offset)
{
    struct position position = { .offset = offset };
    memcpy(position.file, file, strnlen(file, POSITION_FILE_SIZE - 1));
    return position;
}

static uint64_t number_of(const char *file)
{
    const char *dot = strrchr(file, '.');
    return dot ? strtoull(dot + 1, NULL, 10) : 0;
}

uint64_t position_file_number(const struct position *position)
{
    return number_of(position->file);
}

int position_compare_files(const char *left, const char *right)
{
    int by_name = strcmp(left, right);
    if (by_name == 0 || number_of(left) == number_of(right))
        return by_name;
    return number_of(left) < number_of(right) ? -1 : 1;
}

int position_compare(const struct position *left, const struct position *right)
{
    int by_file = position_compare_files(left->file, right->file);
    return by_file ? by_file : (left->offset > right->offset) - (left->offset < right->offset);
}

const char *position_text(const struct position *position, char text[POSITION_TEXT_SIZE])
{
    snprintf(text, POSITION_TEXT_SIZE, "%s:%" PRIu64, position->file, position->offset);
    return text;
}
