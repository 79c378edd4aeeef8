/* The inside of a GTID set, shared by its arithmetic and its text form. */
#pragma once

#include "core/binlog/gtid.h"

struct gtid_range {
    uint64_t first;
    uint64_t last;
};

struct gtid_series {
    struct gtid_origin origin;
    struct gtid_range *ranges; /* at least one; in order, with gaps between them */
    size_t count;
};
