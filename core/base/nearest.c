#include "core/base/nearest.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

enum { COMPARED_BYTES = 160 };

static bool same(char left, char right)
{
    return tolower((unsigned char)left) == tolower((unsigned char)right);
}

size_t nearest_distance(const char *left, const char *right)
{
    size_t height = strnlen(left, COMPARED_BYTES);
    size_t width = strnlen(right, COMPARED_BYTES);
    size_t rows[3][COMPARED_BYTES + 1] = {};
    for (size_t j = 0; j <= width; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= height; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= width; j++) {
            size_t replaced = above[j - 1] + (same(left[i - 1], right[j - 1]) ? 0 : 1);
            size_t shifted = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(replaced, shifted);
            if (i > 1 && j > 1 && same(left[i - 1], right[j - 2]) &&
                same(left[i - 2], right[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[height % 3][width];
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    size_t size = strlen(nearest->wanted);
    size_t distance = nearest_distance(nearest->wanted, name);
    bool abbreviates = size >= 3 && strncasecmp(nearest->wanted, name, size) == 0;
    if (abbreviates)
        distance = MIN(distance, 2);
    else if (distance > 1 + size / 4)
        return;
    if (!nearest->name || distance < nearest->distance) {
        nearest->name = name;
        nearest->distance = distance;
    }
}
