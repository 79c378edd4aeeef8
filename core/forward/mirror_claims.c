#include "core/base/memory.h"
#include "core/forward/mirror.h"
#include "core/forward/rivals.h"

#define MARK_LAYOUT "{si ss ss ss ss sI}"

enum { MARK_VERSION = 1 };

struct mark {
    const char *series;
    const char *forward;
    const char *source; /* the server's identity; empty for files */
    struct position position;
    uint64_t stamp; /* the mirror's version at the time; 0 if the mark has none */
};

static bool read_mark(json_t *saved, struct mark *mark)
{
    int version = 0;
    const char *file = nullptr;
    json_int_t offset = 0;
    if (json_unpack(saved, MARK_LAYOUT, "version", &version, "series", &mark->series, "forward",
                    &mark->forward, "source", &mark->source, "file", &file, "offset",
                    &offset) != 0 ||
        version != MARK_VERSION)
        return false;
    mark->position = position_at(file, (uint64_t)offset);
    mark->stamp = (uint64_t)json_integer_value(json_object_get(saved, "stamp"));
    return true;
}

bool mirror_write_marks(struct mirror *mirror, struct fault *fault)
{
    const struct sink_options *options = &mirror->base.session->sink_options;
    struct target **targets = memory_new(mirror->table_count + 1, sizeof(struct target *));
    size_t count = 0;
    for (size_t i = 0; i < mirror->table_count; i++) {
        struct mirrored *table = mirror->tables[i];
        if (table->needs_mark)
            targets[count++] = &table->target;
        table->marked |= table->needs_mark;
        table->needs_mark = false;
    }
    json_t *mark = json_pack(MARK_LAYOUT, "version", MARK_VERSION, "series", options->series,
                             "forward", options->name, "source", mirror->identity, "file",
                             mirror->newest.file, "offset", (json_int_t)mirror->newest.offset);
    json_object_set_new(mark, "stamp", json_integer((json_int_t)mirror->version));
    bool ok = count == 0 || mirror->calls->mark(mirror->sink, targets, count, mark, fault);
    json_decref(mark);
    free(targets);
    return ok;
}

static bool refuse_place(struct mirror *mirror, const struct mirrored *table, const char *whose,
                         struct fault *fault)
{
    mirror->base.session->monitor->status.needs = CONSENT_ADOPT;
    return fault_set(fault, FAULT_CONFIG,
                     "add --adopt to take it over, which may replace all that it holds, or send "
                     "the table elsewhere with --route",
                     "%s.%s in the destination is not empty, and %s", table->target.db,
                     table->target.name, whose);
}

/* A replay sets rows back unless it is sure to run on to where they were. */
static bool would_rewind(const struct mirror *mirror, const struct mirrored *table,
                         const struct position *newest)
{
    const struct session *session = mirror->base.session;
    const struct stream_status *status = session->status;
    bool of_this_log = !*mirror->identity || position_compare(newest, &mirror->opened_end) <= 0;
    bool is_copied = table->phase == PHASE_WAITING && mirror->can_read;
    return of_this_log && !is_copied && mirror_is_before(mirror, newest) &&
           !(status->has_end && position_compare(&status->end, newest) >= 0);
}

static bool judge_earlier_writer(struct mirror *mirror, struct mirrored *table,
                                 const struct mark *mark, struct fault *fault)
{
    struct session *session = mirror->base.session;
    const struct forward_options *options = session->options;
    if (*mark->source && *mirror->identity && strcmp(mark->source, mirror->identity) != 0)
        return table->bare || options->adopt || strcmp(mark->forward, options->name) == 0 ||
               refuse_place(mirror, table, "is another forward's mirror of another server", fault);
    if (options->rewind || !would_rewind(mirror, table, &mark->position))
        return true;
    char newest[POSITION_TEXT_SIZE];
    char start[POSITION_TEXT_SIZE];
    session->monitor->status.needs = CONSENT_REWIND;
    return fault_set(fault, FAULT_CONFIG,
                     "add --rewind to overwrite the newer rows, or send the replay elsewhere with "
                     "--route",
                     "%s.%s in the destination is already at %s, and a replay from %s would set it "
                     "back",
                     table->target.db, table->target.name, position_text(&mark->position, newest),
                     position_text(&session->status->start, start));
}

/* --rewind is consent to write over whoever else keeps the table. */
static bool check_writer_is_idle(struct mirror *mirror, const struct mirrored *table,
                                 const char *forward, struct fault *fault)
{
    struct session *session = mirror->base.session;
    return session->options->rewind || strcmp(forward, session->options->name) == 0 ||
           map_put(&mirror->idle_forwards, bytes_of_text(forward), mirror) ||
           rivals_check_writer(session, forward, &table->target, fault);
}

/* Rows that it does not know of may be of any time up to now. */
static void expect_newer_rows(struct mirror *mirror, struct mirrored *table)
{
    if (table->bare || !mirror->can_read)
        return;
    table->unsettled = true;
    table->horizon = mirror->opened_end;
}

static bool judge_holding(struct mirror *mirror, struct mirrored *table,
                          const struct holding *holding, struct fault *fault)
{
    table->bare = holding->empty;
    table->foreign = holding->foreign;
    table->has_staging = holding->staged;
    struct mark mark = {};
    bool has_mark = holding->mark && read_mark(holding->mark, &mark);
    if (holding->version > mirror->version)
        mirror->version = holding->version;
    if ((table->marked && !has_mark) || (table->target.staged && !holding->staged))
        mirror_mark_waiting(mirror, table, "the destination no longer has it");
    table->marked &= has_mark;
    if (has_mark && strcmp(mark.series, mirror->base.session->sink_options.series) == 0) {
        /* As when the checkpoint is from a backup, or from a copy of the folder. */
        if (mark.stamp > mirror->resumed_version)
            expect_newer_rows(mirror, table);
        return true;
    }
    if (!mirror->copies || !rules_pass_op(mirror->base.session->rules, OP_DELETE))
        expect_newer_rows(mirror, table);
    else if (table->marked)
        mirror_mark_waiting(mirror, table, "another forward has written to it");
    return !has_mark || ((table->marked || judge_earlier_writer(mirror, table, &mark, fault)) &&
                         check_writer_is_idle(mirror, table, mark.forward, fault));
}

bool mirror_inspect(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    if (!session_may_write(mirror->base.session, fault))
        return false;
    if (table->inspected)
        return true;
    struct holding holding = {};
    table->inspected = mirror->calls->inspect(mirror->sink, &table->target, &holding, fault) &&
                       judge_holding(mirror, table, &holding, fault);
    json_decref(holding.mark);
    return table->inspected;
}

bool mirror_claim(struct mirror *mirror, struct mirrored *table, struct fault *fault)
{
    return mirror_inspect(mirror, table, fault) &&
           (!table->foreign || mirror->base.session->options->adopt ||
            refuse_place(mirror, table,
                         table->target.merged ? "rowtap did not make it for merged tables"
                                              : "rowtap did not make it",
                         fault));
}
