#pragma once

#include "tui/job/job.h"

/* Runs the console until the user leaves. It reports its own faults. */
enum exit_status console_main(struct job *job);
