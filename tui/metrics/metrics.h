/* Serves the state of forwards over HTTP, as Prometheus text and a health check. Any thread may
 * call these. */
#pragma once

#include "core/forward/forward.h"

struct metrics *metrics_new(void);
/* Its forwards must have been removed, or be alive still. */
void metrics_free(struct metrics *metrics);
/* Starts to serve, once: at "HOST:PORT", or at "PORT" on loopback. A NULL address does nothing. */
bool metrics_listen(struct metrics *metrics, const char *address, struct fault *fault);
/* With a `canal_destination`, the forward also appears under Canal's names. */
void metrics_add(struct metrics *metrics, struct forward *forward, const char *canal_destination);
/* Call it before forward_free. */
void metrics_remove(struct metrics *metrics, struct forward *forward);
