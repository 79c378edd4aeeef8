/* Works out the job's source from its arguments, as the mysql client would. */
#pragma once

#include "tui/job/job.h"

/* Call once all options are stored. `defaults` may name a SOURCE, for when the arguments do not. */
bool job_source_resolve(struct job *job, const struct arguments *defaults, struct fault *fault);
