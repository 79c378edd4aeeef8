/* A command of many replacements costs a replica set far less as one transaction, which commits
 * once and is one entry of the oplog. Nothing depends on it: what fails there is sent plainly.
 *
 * A transaction outlives a killed process by a minute and holds its documents, so the sessions are
 * recorded in rowtap.flushes, and the next process ends them. */
#pragma once

#include "sinks/mongodb/destination.h"

enum { GROUPING_LEAST_ITEMS = 64 };

bool grouping_end_former_sessions(struct destination *destination, struct fault *fault);
/* Gives each client a session, where transactions are of use. */
bool grouping_prepare(struct destination *destination, struct fault *fault);
/* As client_write_encoded, for a client that has a session. Unless it sets `*written`, the command
 * must be built and sent again. */
bool grouping_write(struct client *client, const char *db, struct buffer *command, bool *written,
                    struct fault *fault);
