/* With gtid_mode=ON, MySQL ends a dump at a transaction without a GTID; with OFF, at one that has
 * one. Each change of the mode begins a file, and those of the permissive modes may hold both. */
#include "core/binlog/gtid_event.h"
#include "core/source/reader.h"

enum trial { TRIAL_EMPTY, TRIAL_SENT, TRIAL_WITHHELD, TRIAL_FAILED };

/* Asks for the file's first transaction, or for all of them. */
static enum trial try_file(struct log *log, size_t file, bool whole, struct fault *fault)
{
    struct position head = position_at(log->files[file].name, POSITION_FIRST_OFFSET);
    struct position end = position_at(head.file, log->files[file].size);
    struct reader *reader = reader_open(log, &head, READER_TO_END, fault);
    enum reader_result result = reader ? READER_IDLE : READER_FAILED;
    bool sent = false;
    while (result != READER_FAILED && result != READER_END && (whole || !sent) &&
           position_compare(&reader->position, &end) < 0) {
        struct event event;
        result = reader->next(reader, false, &event, fault);
        sent |= result == READER_EVENT && event_opens_transaction(&event);
    }
    reader_close(reader);
    if (result == READER_FAILED)
        return fault->kind == FAULT_WITHHELD ? TRIAL_WITHHELD : TRIAL_FAILED;
    return sent ? TRIAL_SENT : TRIAL_EMPTY;
}

bool log_skip_withheld(struct log *log, const struct position *until, struct position *start,
                       struct fault *fault)
{
    size_t count = (size_t)(log_find_file(log, until->file) + 1);
    size_t first = count;
    /* The mode may have gone there and back, so the files cannot be bisected. */
    for (; first > 0; first--) {
        enum trial trial = try_file(log, first - 1, false, fault);
        if (trial == TRIAL_FAILED)
            return false;
        if (trial == TRIAL_WITHHELD)
            break;
    }
    for (size_t file = first; file < count; file++) {
        enum trial trial = try_file(log, file, true, fault);
        if (trial == TRIAL_FAILED)
            return false;
        if (trial == TRIAL_SENT)
            break;
        if (trial == TRIAL_WITHHELD)
            first = file + 1;
    }
    *start = first < count ? position_at(log->files[first].name, POSITION_FIRST_OFFSET) : *until;
    return true;
}
