/* The members of a JSON object or array as pieces of its text, so that no number is reread. */
#pragma once

#include "core/base/bytes.h"

struct json_member {
    struct bytes name; /* with its quotes; empty in an array */
    struct bytes value;
    bool paired; /* for the caller */
};

struct json_members {
    struct json_member *items;
    size_t count;
};

struct bytes json_trim(struct bytes text);
/* False unless the trimmed text is an object or an array. Free `items`, also then. */
bool json_split(struct bytes container, struct json_members *members);
