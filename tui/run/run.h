#pragma once

#include "tui/job/job.h"

/* Runs the forwards of the job's configuration. It reports its own faults. */
enum exit_status run_main(struct job *job);
