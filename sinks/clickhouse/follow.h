/* DDL that rowtap's own tables follow without a new copy, as in struct sink_mirror. */
#pragma once

#include "sinks/clickhouse/share.h"

bool follow_rename(struct share *from, struct share *to, bool *done, struct fault *fault);
bool follow_reshape(struct share *share, const struct reshape *reshape, bool *done,
                    struct fault *fault);
