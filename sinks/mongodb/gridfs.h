/* Values that are too large for a document, as GridFS files in the bucket rowtap.fs. A file's
 * metadata names the home, the document and the field that refer to it. */
#pragma once

#include "sinks/mongodb/home.h"

/* Stores the encoder's attachments, which belong to the document with that _id element. */
bool gridfs_store(struct destination *destination, const char *owner, struct bytes id,
                  struct fault *fault);
/* Adds as much of the file as is there. */
bool gridfs_read(struct destination *destination, const bson_oid_t *id, struct buffer *content,
                 struct fault *fault);
/* Deletes the home's files that nothing refers to, and brings `file_holders` up to date. `id` is an
 * _id element, to look only at that document's files; or empty. */
bool gridfs_sweep(struct home *home, struct bytes id, struct fault *fault);
/* Sweeps all, unless `file_holders` is known already. */
bool gridfs_learn(struct home *home, struct fault *fault);
/* Sweeps all, unless the home is known to have no files. */
bool gridfs_tidy(struct home *home, struct fault *fault);
