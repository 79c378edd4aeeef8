/* Reads verified events in order, from a server's dump or from files, across rotations. */
#pragma once

#include "core/binlog/event.h"
#include "core/source/log.h"

enum reader_result {
    READER_EVENT,
    READER_IDLE,      /* the next call may wait */
    READER_CAUGHT_UP, /* the server has nothing more for now */
    READER_END,
    READER_FAILED,
};

struct reader {
    /* The event is borrowed until the next call. `unfinished` says that a transaction is open, so
     * more must come: there is then no READER_IDLE, and a file that ends is cut. */
    enum reader_result (*next)(struct reader *reader, bool unfinished, struct event *event,
                               struct fault *fault);
    void (*close)(struct reader *reader);
    struct position position; /* after the last event, in that event's file */
    struct log_format format; /* of that file */
    bool passed_gap;          /* set on passing where files are missing; its user clears it */
};

enum reader_mode {
    READER_TO_END, /* no replica: it ends where the log does, and evicts nobody */
    READER_FOLLOW, /* on a server, attach as a replica and wait for more */
};

/* Opens at an event's start, and reads the file's format. The log must outlive the reader. */
struct reader *reader_open(struct log *log, const struct position *from, enum reader_mode mode,
                           struct fault *fault);
void reader_close(struct reader *reader);
/* Puts the reader's file and that offset before the fault's message. */
bool reader_locate(const struct reader *reader, uint64_t offset, struct fault *fault);

struct reader *dump_reader_open(struct log *log, const struct position *from, enum reader_mode mode,
                                struct fault *fault);
/* From any thread: makes the dump's present or next read fail. */
void dump_reader_interrupt(struct reader *reader);
/* Takes over a dump, and reads it ahead of its user as far as the log's listed end. */
struct reader *read_ahead_start(struct reader *dump, const struct log *log);
struct reader *file_reader_open(struct log *log, const struct position *from, struct fault *fault);
/* Makes the rotate event's target a position, or fails. */
bool reader_rotate_target(const struct event *event, struct position *target, struct fault *fault);
