#include "core/binlog/position.h"

#include <inttypes.h>
#include <stdio.h>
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
    uint64_t number = 0;
    /* Each transaction compares files, and strtoull takes several times as long. */
    for (const char *digit = dot ? dot + 1 : ""; *digit >= '0' && *digit <= '9'; digit++)
        number = number * 10 + (uint64_t)(*digit - '0');
    return number;
}

uint64_t position_file_number(const struct position *position)
{
    return number_of(position->file);
}

int position_compare_files(const char *left, const char *right)
{
    int by_name = strcmp(left, right);
    if (by_name == 0)
        return 0;
    uint64_t left_number = number_of(left);
    uint64_t right_number = number_of(right);
    return left_number == right_number ? by_name : left_number < right_number ? -1 : 1;
}

int position_compare(const struct position *left, const struct position *right)
{
    int by_file = position_compare_files(left->file, right->file);
    return by_file ? by_file : (left->offset > right->offset) - (left->offset < right->offset);
}

uint64_t position_end_within(const struct position *position, const struct position *end)
{
    int order = position_compare_files(position->file, end->file);
    return order < 0 ? UINT64_MAX : order == 0 ? end->offset : 0;
}

const char *position_text(const struct position *position, char text[POSITION_TEXT_SIZE])
{
    snprintf(text, POSITION_TEXT_SIZE, "%s:%" PRIu64, position->file, position->offset);
    return text;
}
