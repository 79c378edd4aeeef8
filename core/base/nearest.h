/* Finds what someone probably meant to type. Set `wanted`, offer every name, and read `name`. */
#pragma once

#include <stddef.h>

struct nearest {
    const char *wanted;
    const char *name; /* borrowed from an offer; NULL while nothing is near enough */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
/* The edits from one to the other, ignoring ASCII case. Swapping two neighbours is one edit. */
size_t nearest_distance(const char *left, const char *right);
