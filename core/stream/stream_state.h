/* What the parts of a stream share. */
#pragma once

#include "core/base/clock.h"
#include "core/stream/prepared.h"
#include "core/stream/range.h"
#include "core/stream/stream.h"
#include "core/stream/unpacker.h"

static constexpr int64_t IDLE_STEP_US = 250 * MILLISECOND_US;

struct stream {
    struct stream_options options;
    struct stream_status status;
    struct track *track;
    struct range_end end;
    struct prepared prepared;
    struct group xa_rows;
    struct transaction transaction;
    struct buffer text;
    struct unpacker unpacker;
    bool unpacking;
    /* Stands for a commit whose rows are no longer in the log. */
    struct statement lost_statement;
    bool lost_rows;

    unsigned failures;
    int64_t lost_at_us;
    int64_t next_attempt_us;
    int64_t clocks_wall_us; /* when the offset was last measured, by both of our clocks */
    int64_t clocks_steady_us;
};

/* Starts the names afresh at the track's mark, with the definitions in `saved`, if any. */
bool stream_open_names(struct stream *stream, json_t *saved, struct fault *fault);
/* Fills in the status from a new track. */
void stream_describe_source(struct stream *stream);
/* Definitions hold across a failover by GTID, which resumes at the same point, but not by time. */
bool stream_definitions_carry_over(const struct bookmark *from, const struct bookmark *to);

/* Asks now and then for what a dump does not tell. */
bool stream_review_server(struct stream *stream, struct fault *fault);
void stream_note_trouble(struct stream *stream, const struct fault *fault);
void stream_note_recovery(struct stream *stream);
/* Gives up the track's reader, or the stream if a retry cannot help. */
enum stream_result stream_lose_track(struct stream *stream, struct fault *fault);
/* One attempt, or one step of the wait for it. */
enum stream_result stream_reconnect(struct stream *stream, struct fault *fault);
