/* The part of a search that lies beyond the scrollback. A log can only be read forwards, so going
 * back it reads ever longer stretches, and takes the last hit of the first that has one. */
#include "core/base/memory.h"
#include "core/rules/needle.h"
#include "core/stream/walk.h"
#include "tui/console/inquiry.h"
#include "tui/console/search.h"
#include "tui/console/task.h"

enum { FIRST_STRETCH_BYTES = 16 << 20, STRETCH_GROWTH = 8 };

struct log_search {
    struct stream_options stream; /* for reading on from `from` */
    struct position origin;       /* where the schema file holds */
    const char *schema_file;
    struct filter filter;
    char *db; /* NULL, or the table that the view is narrowed to */
    char *name;
    struct needle needle;
    struct change_id from;
    int direction;

    struct change_id hit;
    char *found_in;
    bool is_over; /* this stretch needs no more reading */
    const struct listener *listener;
    uint64_t bytes_done; /* in earlier stretches */
    uint64_t bytes_total;
};

static bool is_shown(struct log_search *search, const struct change *change)
{
    if (search->db &&
        (strcmp(change->db, search->db) != 0 || strcmp(change->name, search->name) != 0))
        return false;
    return search->filter.shows_hidden || filter_judge(&search->filter, change).passes;
}

static bool look_at(void *context, const struct change *change, struct fault *fault)
{
    struct log_search *search = context;
    int order = change_id_compare(change, &search->from);
    search->is_over = search->direction < 0 && order >= 0;
    if (search->is_over || (search->direction > 0 && order <= 0))
        return !search->is_over;
    struct row row;
    struct fault ignored;
    if (!is_shown(search, change) || !filter_shape(&search->filter, change, &row, &ignored) ||
        !needle_is_in(&search->needle, &row))
        return cancel_check(search->stream.cancel, fault);
    search->hit = change_id_of(change);
    free(search->found_in);
    search->found_in = memory_text(search->needle.found_in);
    search->is_over = search->direction > 0;
    return !search->is_over;
}

static void add_progress(void *context, const char *task, uint64_t done, uint64_t total)
{
    const struct log_search *search = context;
    if (done < total && search->bytes_done + done < search->bytes_total)
        listener_progress(search->listener, task, search->bytes_done + done, search->bytes_total);
}

static bool wants_table(void *context, const char *db, const char *name)
{
    struct log_search *search = context;
    return search->filter.shows_hidden || rules_judge_table(search->filter.rules, db, name).passes;
}

static bool read_stretch(struct log_search *search, struct stream_options options,
                         struct fault *fault)
{
    search->is_over = false;
    options.wants_table = wants_table;
    options.context = search;
    struct stream *stream = stream_open(&options, fault);
    if (!stream)
        return false;
    if (search->direction > 0)
        search->bytes_total = stream_bytes_left(stream);
    struct listener listener = { .progress = add_progress, .context = search };
    struct walk walk = {
        .task = "searching", .change = look_at, .context = search, .listener = &listener
    };
    bool done = walk_stream(stream, &walk, fault) || search->is_over;
    search->bytes_done += stream_status(stream)->bytes_read;
    stream_close(stream);
    return done;
}

/* About that many bytes before `end`; but only whole files beyond its own. */
static struct position stretch_start(const struct log *log, const struct position *end,
                                     uint64_t bytes)
{
    if (end->offset > bytes + POSITION_FIRST_OFFSET)
        return position_at(end->file, end->offset - bytes);
    long file = log_find_file(log, end->file);
    for (uint64_t taken = end->offset; file > 0; taken += log->files[--file].size)
        if (taken > POSITION_FIRST_OFFSET && taken + log->files[file - 1].size > bytes)
            break;
    return position_at(log->files[file].name, POSITION_FIRST_OFFSET);
}

static bool read_back(struct log_search *search, const struct log *log, struct fault *fault)
{
    struct position oldest = log_oldest(log);
    struct position end = search->from.start;
    if (log_find_file(log, end.file) < 0)
        return true;
    search->bytes_total = log_bytes_between(log, &oldest, &end);
    for (uint64_t bytes = FIRST_STRETCH_BYTES;; bytes *= STRETCH_GROWTH) {
        struct stream_options options = search->stream;
        bool by_schema = search->schema_file && position_compare(&search->origin, &end) < 0;
        struct position start = by_schema ? search->origin : stretch_start(log, &end, bytes);
        options.schema_file = by_schema ? search->schema_file : nullptr;
        options.from = place_at(&start);
        options.until = place_at(&end);
        /* The first stretch takes in the start of the transaction that the search began in. */
        options.until.position.offset += bytes == FIRST_STRETCH_BYTES && search->from.row > 0;
        if (!read_stretch(search, options, fault))
            return false;
        if (search->hit.start.file[0] || position_compare(&start, &oldest) <= 0)
            return true;
        end = start;
    }
}

static bool work(void *context, struct cancel *cancel, const struct listener *listener,
                 struct fault *fault)
{
    struct log_search *search = context;
    search->stream.cancel = cancel;
    search->listener = listener;
    if (search->direction > 0)
        return read_stretch(search, search->stream, fault);
    struct log *log = log_open(search->stream.source, cancel, fault);
    if (!log)
        return false;
    bool done = read_back(search, log, fault);
    log_close(log);
    return done;
}

static void conclude(struct console *console, void *context)
{
    struct log_search *search = context;
    search_conclude(console, search->hit.start.file[0] ? &search->hit : nullptr, search->found_in);
}

static void release(void *context)
{
    struct log_search *search = context;
    filter_release(&search->filter);
    needle_release(&search->needle);
    free(search->db);
    free(search->name);
    free(search->found_in);
    free(search);
}

void search_log_start(struct console *console, const char *text, const struct change_id *from,
                      int direction)
{
    struct log_search *search = memory_new(1, sizeof *search);
    const struct meter_line *focus = table_view_focus(console);
    *search = (struct log_search){
        .stream = inquiry_stream_options(console, &from->start),
        .origin = console->watch.origin,
        .schema_file = console->job->schema_file,
        .filter = { .rules = rules_copy(console->filter.rules),
                    .shows_hidden = console->filter.shows_hidden },
        .db = memory_text(focus ? focus->db : nullptr),
        .name = memory_text(focus ? focus->name : nullptr),
        .from = *from,
        .direction = direction,
    };
    needle_set(&search->needle, text);
    task_start(console,
               &(struct task_request){ .title = direction < 0 ? "Searching back through the log"
                                                              : "Searching on through the log",
                                       .work = work,
                                       .done = conclude,
                                       .release = release,
                                       .context = search });
}
