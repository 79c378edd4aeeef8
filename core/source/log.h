/* The binlog as a whole, on a server or in files: which files it has, and where it ends.
 * For one thread at a time. */
#pragma once

#include "core/base/listener.h"
#include "core/binlog/query.h"
#include "core/source/server.h"

struct log_file {
    char name[POSITION_FILE_SIZE];
    uint64_t size;
    char *path; /* NULL on a server */
};

struct log {
    const struct source *source;
    struct cancel *cancel;
    struct server *server;  /* NULL for files */
    struct log_file *files; /* oldest first; never empty */
    size_t file_count;
    bool is_pipe; /* can be read only once, from its start */
};

/* Connects, or lists the files. Fails when the server's binlog is off. */
struct log *log_open(const struct source *source, struct cancel *cancel, struct fault *fault);
void log_close(struct log *log);
/* Lists the files again, over a new connection if the old one has timed out. */
bool log_refresh(struct log *log, struct fault *fault);

/* These answer from the last listing. */
struct position log_oldest(const struct log *log);
struct position log_end(const struct log *log);
/* The file's index, or -1. */
long log_find_file(const struct log *log, const char *name);
/* Whether files are missing between the file of that index and the one before it. */
bool log_has_gap_before(const struct log *log, size_t index);
/* Fails with FAULT_GONE, naming what there is, unless the position lies in the log. */
bool log_check_position(const struct log *log, const struct position *position,
                        struct fault *fault);
uint64_t log_bytes_between(const struct log *log, const struct position *from,
                           const struct position *until);

/* After FAULT_WITHHELD: the earliest place from which the server sends all up to `until`. */
bool log_skip_withheld(struct log *log, const struct position *until, struct position *start,
                       struct fault *fault);

/* Visits each statement logged as text in [from, until), but for BEGIN, COMMIT and their like,
 * with the position of its event. It runs at the speed of the dump. `visit` returns false to stop
 * early, which is no failure. */
bool log_scan_statements(struct log *log, const struct position *from, const struct position *until,
                         bool (*visit)(void *context, const struct query *query,
                                       const struct position *at),
                         void *context, const struct listener *listener, struct fault *fault);
