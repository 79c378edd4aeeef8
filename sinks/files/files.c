/* Changes as files that appear complete and exactly once, on this machine or in HDFS. */
#include <strings.h>

#include "config.h"
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/forward/sink_log.h"
#include "sinks/files/batch.h"
#include "sinks/sinks.h"

enum {
    USUAL_ROLL_ROWS = 100000,
    USUAL_ROLL_S = 60,
    USUAL_KEEP_HOURS = 7 * 24,
    HOUR_S = 3600,
    FOLDERS_IN_BATCH_LIMIT = 50000,
};

struct files {
    struct sink base;
    struct url url;
    struct layout layout;
    struct compressor compressor;
    struct publisher publisher;
    struct file_batch batch;
    uint64_t roll_rows;
    uint64_t roll_s;
    int64_t roll_at_us; /* 0 while nothing is written */
    struct store *local_copy;
    uint64_t keep_hours;
    int64_t expire_at_us;
};

static bool read_mode(const struct sink_options *options, mode_t *mode, struct fault *fault)
{
    const char *text = sink_setting(options, "file-mode", "600");
    char *end = nullptr;
    unsigned long number = strtoul(text, &end, 8);
    *mode = (mode_t)number;
    return (!*end && (number & ~0066UL) == 0600) ||
           fault_set(fault, FAULT_USAGE, "give 600, 640, 644, 660 or the like",
                     "--file-mode cannot be \"%s\"", text);
}

static struct store *open_store(struct files *files, const struct sink_options *options,
                                mode_t mode, struct fault *fault)
{
    const struct url *url = &files->url;
#ifdef HAVE_CURL
    if (strcmp(url->scheme, "file") != 0)
        return webhdfs_store_open(options, url, files->layout.root, mode, fault);
#endif
    bool is_local = url->host_count == 0 || strcasecmp(url->host_text, "localhost") == 0;
    if (!is_local || url->user || url->parameter_count > 0 || !*url->path)
        fault_set(fault, FAULT_USAGE,
                  "write file:///DIR, with three slashes, and %40 for an @ or %3F for a ? in it",
                  "--to does not name a folder on this machine");
    else if (sink_setting(options, "local-copy", nullptr))
        fault_set(fault, FAULT_USAGE, "leave it out", "--local-copy is only for HDFS");
    else
        return local_store_open(files->layout.root, mode);
    return nullptr;
}

static bool open_stores(struct files *files, const struct sink_options *options,
                        struct fault *fault)
{
    struct publisher *publisher = &files->publisher;
    mode_t mode = 0;
    if (!read_mode(options, &mode, fault) ||
        !(publisher->stores[0] = open_store(files, options, mode, fault)))
        return false;
    publisher->store_count = 1;
    const char *folder = sink_setting(options, "local-copy", "");
    if (*folder)
        publisher->stores[publisher->store_count++] = files->local_copy =
            local_store_open(folder, mode);
    return true;
}

static bool read_settings(struct files *files, const struct sink_options *options,
                          struct fault *fault)
{
    files->roll_rows = USUAL_ROLL_ROWS;
    files->roll_s = USUAL_ROLL_S;
    files->keep_hours = USUAL_KEEP_HOURS;
    return sink_setting_number(options, "roll-rows", 1, UINT32_MAX, &files->roll_rows, fault) &&
           sink_setting_number(options, "roll-seconds", 1, UINT32_MAX, &files->roll_s, fault) &&
           sink_setting_number(options, "keep-hours", 1, UINT32_MAX, &files->keep_hours, fault) &&
           compressor_start(&files->compressor, sink_setting(options, "compress", "none"), fault) &&
           layout_read(&files->layout, files->url.path, options, fault) &&
           (files->batch.formatter = sink_open_formatter(options, fault));
}

static void expire_local_copies(struct files *files)
{
    if (!files->local_copy || clock_steady_us() < files->expire_at_us)
        return;
    local_store_expire(files->local_copy, publisher_owns_name, files->keep_hours * HOUR_S);
    files->expire_at_us = clock_steady_us() + HOUR_S / 6 * SECOND_US;
}

static void files_close(struct sink *sink)
{
    struct files *files = (struct files *)sink;
    scribe_free(files->batch.scribe);
    file_batch_release(&files->batch);
    if (files->batch.formatter)
        files->batch.formatter->format->close(files->batch.formatter);
    publisher_release(&files->publisher);
    compressor_release(&files->compressor);
    layout_release(&files->layout);
    url_release(&files->url);
    free(files);
}

static struct files *files_new(const struct sink_options *options, struct fault *fault)
{
    struct url url;
    if (!url_parse(options->url, &url, fault))
        return nullptr;
    struct files *files = memory_new(1, sizeof *files);
    files->base.type = &files_sink;
    files->url = url;
    files->batch.layout = &files->layout;
    files->batch.compressor = &files->compressor;
    files->batch.publisher = &files->publisher;
    if (read_settings(files, options, fault) && open_stores(files, options, fault))
        return files;
    files_close(&files->base);
    return nullptr;
}

static struct sink *files_open(const struct sink_options *options, struct fault *fault)
{
    struct files *files = files_new(options, fault);
    if (!files)
        return nullptr;
    if (!publisher_start(&files->publisher, options, fault)) {
        files_close(&files->base);
        return nullptr;
    }
    files->batch.scribe = scribe_new(&files->compressor, &files->publisher);
    expire_local_copies(files);
    return &files->base;
}

static bool files_probe(const struct sink_options *options, struct fault *fault)
{
    struct files *files = files_new(options, fault);
    if (!files)
        return false;
    bool fit = true;
    for (size_t i = 0; fit && i < files->publisher.store_count; i++)
        fit = files->publisher.stores[i]->type->probe(files->publisher.stores[i], fault);
    files_close(&files->base);
    return fit;
}

static bool files_write(struct sink *sink, const struct row *row, uint64_t, struct fault *fault)
{
    struct files *files = (struct files *)sink;
    if (files->roll_at_us == 0)
        files->roll_at_us = clock_steady_us() + (int64_t)files->roll_s * SECOND_US;
    return file_batch_write(&files->batch, row, fault);
}

static bool files_commit(struct sink *sink, const struct transaction *, struct fault *)
{
    file_batch_commit(&((struct files *)sink)->batch);
    return true;
}

static int64_t files_due_us(struct sink *sink)
{
    const struct files *files = (const struct files *)sink;
    bool is_full = files->batch.most_rows >= files->roll_rows ||
                   files->batch.drafts.count >= FOLDERS_IN_BATCH_LIMIT;
    return is_full ? 0 : files->roll_at_us;
}

static bool files_flush(struct sink *sink, json_t **state, struct fault *fault)
{
    struct files *files = (struct files *)sink;
    files->roll_at_us = 0;
    if (!file_batch_end(&files->batch, fault))
        return false;
    *state = publisher_state(&files->publisher);
    return true;
}

static bool files_saved(struct sink *sink, struct fault *fault)
{
    struct files *files = (struct files *)sink;
    expire_local_copies(files);
    return publisher_publish(&files->publisher, fault);
}

static const char *const schemes[] = {
    "file",
#ifdef HAVE_CURL
    "webhdfs",
    "swebhdfs",
#endif
    nullptr,
};

const struct sink_type files_sink = {
    .schemes = schemes,
    .open = files_open,
    .probe = files_probe,
    .flush = files_flush,
    .saved = files_saved,
    .close = files_close,
    .log =
        &(const struct sink_log){
            .write = files_write, .commit = files_commit, .due_us = files_due_us, .is_text = true },
};
