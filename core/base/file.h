/* Files that are private to the user and survive a crash. A full disk is FAULT_RETRY. */
#pragma once

#include <sys/types.h>

#include "core/base/buffer.h"
#include "core/base/fault.h"

/* The remedy when descriptors run out, which is FAULT_RETRY too. */
extern const char file_limit_hint[];

/* False with errno set. */
bool file_write_all(int descriptor, struct bytes bytes);
/* Fails with "cannot VERB PATH: cause", of the kind and with the remedy that errno calls for. */
bool file_fault(struct fault *fault, const char *verb, const char *path);
/* Adds the whole file to `contents`; refuses one over `limit_bytes`. */
bool file_read(const char *path, size_t limit_bytes, struct buffer *contents, struct fault *fault);
/* Afterwards, or after a crash, the path has either its old contents or all of the new. */
bool file_replace(const char *path, struct bytes contents, struct fault *fault);
/* Makes a new or renamed entry durable. */
bool file_sync_parent(const char *path, struct fault *fault);
/* Like mkdir -p. */
bool file_make_folders(const char *path, struct fault *fault);
/* Opens an unnamed file in $TMPDIR or /var/tmp. */
bool file_open_temporary(int *descriptor, struct fault *fault);
/* As file_fault, for such a file. */
bool file_temporary_fault(struct fault *fault, const char *verb);
/* The same, for folders that others may be let into. */
bool file_make_shared_folders(const char *path, mode_t mode, struct fault *fault);
/* Opens a new file for writing; never one that exists. */
bool file_create(const char *path, int *descriptor, struct fault *fault);
