/* Finds the binlog files among the paths that a user gave. */
#pragma once

#include "core/source/log.h"

#define LOG_MAGIC "\376bin"
#define LOG_ENCRYPTED_MAGIC "\375bin"

/* Adds them to the log's list, in log order. */
bool log_files_find(struct log *log, struct fault *fault);
void log_files_add(struct log *log, const char *name, uint64_t size, const char *path);
