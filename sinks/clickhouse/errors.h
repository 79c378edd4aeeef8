/* ClickHouse's errors as faults. Its HTTP status says little, so they go by their code. */
#pragma once

#include "core/base/bytes.h"
#include "core/base/fault.h"

enum {
    CODE_UNKNOWN_TABLE = 60,
    CODE_UNKNOWN_DATABASE = 81,
    CODE_SAME_QUERY_RUNS = 216,
    CODE_UNKNOWN_SESSION = 372,
    CODE_SESSION_IN_USE = 373,
    CODE_VIOLATED_CONSTRAINT = 469,
};

/* Finds an error in a reply, fills in the fault and returns the code; or returns 0. */
unsigned errors_explain(const char *label, struct bytes reply, struct fault *fault);
/* For a reply that is not ClickHouse's, such as a gateway's. Returns false. */
bool errors_refuse_stranger(const char *label, long status, struct fault *fault);
