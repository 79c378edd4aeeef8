/* Warns the listener of the job's forward, or else standard error, of rules that match nothing. */
#pragma once

#include "core/rules/inventory.h"
#include "tui/job/job.h"

/* Asks a server's catalog at once, if there are rules; a failure is left for the stream to report.
 * For files, has job->rules note the tables that they are shown in `seen`, which starts zeroed. */
void rule_warnings_start(struct job *job, struct inventory *seen, struct cancel *cancel);
/* For files that were read to the end, warns now. Releases `seen`. */
void rule_warnings_finish(struct job *job, struct inventory *seen, bool complete);
