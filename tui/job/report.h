/* Tells the user, on standard error, from any thread. Control bytes are made harmless. */
#pragma once

#include <stdarg.h>

#include "core/base/buffer.h"
#include "core/base/fault.h"
#include "core/base/listener.h"
#include "tui/job/job.h"

/* Prints the fault and its remedy, and returns the status to exit with. FAULT_CANCELLED prints
 * nothing and is EXIT_DONE. */
enum exit_status report_fault(const struct fault *fault);
/* The same, with no memory, for texts that need no escaping. No report can follow it. */
void report_last_words(const char *message, const char *hint);
/* One line, after "rowtap: ". */
[[gnu::format(printf, 1, 2)]] void report_line(const char *format, ...);
/* Adds the text as one harmless line, cut to a few thousand characters. */
[[gnu::format(printf, 2, 0)]] void report_add_text(struct buffer *out, const char *format,
                                                   va_list arguments);
/* On a terminal, shows a line that the next report replaces; elsewhere does nothing. Call it a few
 * times a second at most. NULL removes it. */
void report_status(const char *text);
/* Writes to standard output. SQL and JSON can hold controls, so on a terminal those are escaped,
 * unless `is_styled`. A reader that has gone, as head does, is FAULT_CANCELLED. */
bool report_data(struct bytes data, bool is_styled, struct fault *fault);
/* For what goes to standard output through stdio. The first failure is kept, and returned by each
 * later call, but a reader that has gone is none. */
bool report_flush(struct fault *fault);
/* Prints notices, and on a terminal the progress of tasks that take a while. */
const struct listener *report_listener(void);
