/* Keeps a process that lost its lease, perhaps while frozen with a request half sent, from leaving
 * stale data. Each new holder records its number in rowtap.fences before it writes anything.
 *
 * Where MongoDB has transactions, rows are written in one that also updates that record, so the
 * server refuses a former holder. Any other write that outlasts the lease is reported by its
 * writer as a doubt, which the present holder answers by having the table copied again. */
#pragma once

#include "sinks/mongodb/destination.h"

/* Both do nothing without a lease. The first fails if a later holder has raised its fence. */
bool fence_check_turn(struct destination *destination, struct fault *fault);
bool fence_raise(struct destination *destination, struct fault *fault);

/* As client_write_encoded with the first client. Sets `*undone` when an error for one document took
 * the others back with it. */
bool fence_write(struct destination *destination, const char *db, struct buffer *command,
                 bool *undone, struct fault *fault);
/* After failed work on the place with that record: reports a doubt if a write was late. */
void fence_confess(struct destination *destination, const char *record);
/* If there are doubts, takes the marks off their places and fails with FAULT_RETRY. */
bool fence_check_doubts(struct destination *destination, struct fault *fault);
