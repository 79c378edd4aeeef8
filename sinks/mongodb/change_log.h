/* With --log: one document for each change, in rowtap.changes. Its _id is the series and the serial
 * of the change, so the collection sorts in commit order and a retry adds nothing. */
#pragma once

#include "core/forward/sink_log.h"
#include "sinks/mongodb/destination.h"

extern const struct sink_log mongodb_log;

bool change_log_open(struct destination *destination, struct fault *fault);
/* Sends what is buffered, and gives the state to keep in the checkpoint. */
bool change_log_flush(struct change_log *log, json_t **state, struct fault *fault);
void change_log_free(struct change_log *log);
