/* The report on itself that a forward leaves in its destination. */
#pragma once

#include "core/forward/monitor.h"

/* A new reference. Call it on the forward's thread. */
json_t *heartbeat_report(const struct monitor *monitor, const struct source *source);
