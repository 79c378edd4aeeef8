/* The log of `rowtap run`: one line an event on standard error, from any thread. */
#pragma once

#include "core/base/fault.h"
#include "core/base/listener.h"

enum journal_level { JOURNAL_INFO, JOURNAL_WARNING, JOURNAL_ERROR };

/* "2027-01-02T10:17:03.120Z info orders: text". `subject` is a forward's name, or NULL. */
[[gnu::format(printf, 3, 4)]] void journal_line(enum journal_level level, const char *subject,
                                                const char *format, ...);
/* An error: what it led to, then the fault with its remedy. */
void journal_fault(const char *subject, const char *outcome, const struct fault *fault);
/* For a struct listener whose context is the subject. */
void journal_notice(void *subject, enum notice_level level, const char *text);
