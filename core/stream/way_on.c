#include "core/stream/way_on.h"

static void suggest_past_withheld(const struct track *track, struct fault *fault)
{
    struct fault ignored = {};
    struct position start;
    if (!log_refresh(track->log, &ignored))
        return;
    struct position end = log_end(track->log);
    if (log_skip_withheld(track->log, &end, &start, &ignored) &&
        position_compare(&start, &track->mark.position) > 0)
        fault_hint(fault, "to skip them, start from %s; %s",
                   start.offset == POSITION_FIRST_OFFSET ? start.file : "now", fault->hint);
}

/* Nothing in a damaged file says for sure where its next transaction starts. */
static void suggest_past_damage(const struct track *track, struct fault *fault)
{
    struct log *log = track->log;
    if (log->is_pipe || (log->server && !log_refresh(log, &(struct fault){})))
        return;
    size_t next = (size_t)(log_find_file(log, track->mark.position.file) + 1);
    if (next > 0 && next < log->file_count)
        fault_hint(fault, "%s; the next file is %s", fault->hint, log->files[next].name);
    else if (next > 0 && log->server)
        fault_hint(fault, "%s; FLUSH BINARY LOGS begins a sound file to start from", fault->hint);
}

void way_on_suggest(const struct track *track, struct fault *fault)
{
    if (fault->kind == FAULT_WITHHELD)
        suggest_past_withheld(track, fault);
    else if (fault->kind == FAULT_CORRUPT && strstr(fault->hint, "a later position"))
        suggest_past_damage(track, fault);
}
