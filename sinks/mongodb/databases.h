/* Which MongoDB database each MySQL database goes to. Of names that differ only by case, the first
 * keeps its spelling; rowtap.databases remembers the outcome. */
#pragma once

#include "sinks/mongodb/destination.h"

/* Changes nothing in MongoDB. The name lasts as long as the destination. */
const char *databases_resolve(struct destination *destination, const char *db, struct fault *fault);
/* Records what databases_resolve answered, once the database exists. */
bool databases_claim(struct destination *destination, const char *db, struct fault *fault);
void databases_free(struct databases *databases);
