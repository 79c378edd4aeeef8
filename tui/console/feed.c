#include "tui/console/feed.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/meter/meter.h"

enum {
    BLOCKS_IN_SCROLLBACK = 64,
    BLOCKS_AHEAD = 6,
    BLOCKS_SPARE = 2,
    SMALLEST_BLOCK = 4 * 1024,
    LARGEST_BLOCK = 1024 * 1024,
};

static constexpr int64_t PUBLISH_EVERY_US = 10 * MILLISECOND_US;

struct feed {
    struct worker worker;
    struct feed_options options;
    char *from_gtids;
    char *until_gtids;
    size_t block_bytes;

    struct block *filling; /* the newest of the queue, held again by the feed's thread */
    int64_t published_us;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t room;
    struct feed_offer queue[BLOCKS_AHEAD];
    size_t queue_count;
    struct block *spare[BLOCKS_SPARE];
    size_t spare_count;
    struct feed_status status;
};

static bool differs(const struct stream_status *old, const struct stream_status *now)
{
    return old->position.offset != now->position.offset || old->at_live_end != now->at_live_end ||
           old->reconnecting != now->reconnecting;
}

static void publish(struct feed *feed, const struct stream *stream, enum feed_phase phase)
{
    const struct stream_status *status = stream_status(stream);
    pthread_mutex_lock(&feed->lock);
    bool news = phase != feed->status.phase || differs(&feed->status.stream, status);
    if (feed->filling) {
        struct feed_offer *newest = &feed->queue[feed->queue_count - 1];
        news |= newest->count != block_count(feed->filling);
        newest->count = block_count(feed->filling);
    }
    feed->status.phase = phase;
    feed->status.stream = *status;
    feed->status.lag_us = meter_lag_us(status);
    pthread_mutex_unlock(&feed->lock);
    feed->published_us = clock_steady_us();
    if (news)
        crew_wake(feed->worker.crew);
}

static bool queue_is_full(const struct feed *feed)
{
    size_t bytes = 0;
    for (size_t i = 0; i < feed->queue_count; i++)
        bytes += block_size(feed->queue[i].block);
    return bytes >= BLOCKS_AHEAD * feed->block_bytes;
}

/* Completes the block being filled, waits for room, and starts another with this change. */
static void start_block(struct feed *feed, const struct stream *stream, const struct change *change)
{
    publish(feed, stream, FEED_READING);
    pthread_mutex_lock(&feed->lock);
    if (feed->filling)
        feed->queue[feed->queue_count - 1].complete = true;
    block_release(feed->filling);
    feed->filling = nullptr;
    crew_wake(feed->worker.crew);
    while (queue_is_full(feed) && !cancel_is_triggered(feed->worker.cancel))
        pthread_cond_wait(&feed->room, &feed->lock);

    if (!queue_is_full(feed)) {
        struct block *block = feed->spare_count > 0 ? feed->spare[--feed->spare_count] : nullptr;
        if (!block || !block_add(block, change)) {
            block_release(block);
            block = block_new(feed->block_bytes, change);
            block_add(block, change);
        }
        feed->queue[feed->queue_count++] = (struct feed_offer){ .block = block, .count = 1 };
        feed->filling = block_hold(block);
    }
    pthread_mutex_unlock(&feed->lock);
}

/* False once the limit is reached. */
static bool take_change(struct feed *feed, const struct stream *stream, const struct change *change)
{
    struct feed_options *options = &feed->options;
    if (options->first.start.file[0]) {
        if (change_id_compare(change, &options->first) < 0)
            return true;
        options->first.start.file[0] = '\0';
    }
    if (options->limit.start.file[0] && change_id_compare(change, &options->limit) >= 0)
        return false;
    if (options->keeps && !options->keeps(options->context, change))
        return true;
    if (!feed->filling || !block_add(feed->filling, change))
        start_block(feed, stream, change);
    return true;
}

static enum feed_phase read_stream(struct feed *feed, struct stream *stream, struct fault *fault)
{
    for (;;) {
        const struct change *change = nullptr;
        switch (stream_next(stream, &change, fault)) {
        case STREAM_CHANGE:
            if (!take_change(feed, stream, change))
                return FEED_ENDED;
            if (!feed->filling && cancel_is_triggered(feed->worker.cancel))
                return FEED_ENDED;
            break;
        case STREAM_COMMIT:
            if (clock_steady_us() - feed->published_us >= PUBLISH_EVERY_US)
                publish(feed, stream, FEED_READING);
            break;
        case STREAM_IDLE:
            publish(feed, stream, FEED_READING);
            break;
        case STREAM_END:
            return FEED_ENDED;
        case STREAM_FAILED:
            return FEED_FAILED;
        }
    }
}

/* A stream that has ended may still be confirming the names of the changes that it gave. */
static void linger(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    while (!cancel_is_triggered(feed->worker.cancel))
        pthread_cond_wait(&feed->room, &feed->lock);
    pthread_mutex_unlock(&feed->lock);
}

/* Definitions follow from a schema file only onwards from where it holds, so a later start is read
 * up to from there, and an earlier one goes without the file. */
static struct stream *open_stream(struct feed_options *options, struct fault *fault)
{
    struct stream_options plain = options->stream;
    if (options->schema_at.file[0])
        plain.schema_file = nullptr;
    struct stream *stream = stream_open(&plain, fault);
    if (!stream || plain.schema_file == options->stream.schema_file || plain.from.kind == PLACE_NOW)
        return stream;
    struct position start = stream_status(stream)->start;
    if (position_compare(&start, &options->schema_at) < 0)
        return stream;
    stream_close(stream);
    if (!options->first.start.file[0])
        options->first.start = start;
    options->stream.from = place_at(&options->schema_at);
    return stream_open(&options->stream, fault);
}

static void run(struct worker *worker)
{
    struct feed *feed = (struct feed *)worker;
    struct fault fault = {};
    feed->options.stream.cancel = worker->cancel;
    feed->options.stream.listener = &worker->listener;
    struct stream *stream = open_stream(&feed->options, &fault);
    enum feed_phase phase = FEED_FAILED;
    if (stream) {
        publish(feed, stream, FEED_READING);
        phase = read_stream(feed, stream, &fault);
        publish(feed, stream, FEED_READING);
    }

    pthread_mutex_lock(&feed->lock);
    feed->status.phase = phase;
    feed->status.fault = fault;
    pthread_mutex_unlock(&feed->lock);
    crew_wake(worker->crew);
    if (phase == FEED_ENDED)
        linger(feed);
    if (stream)
        stream_close(stream);
}

static void release(struct worker *worker)
{
    struct feed *feed = (struct feed *)worker;
    if (feed->options.free_context)
        feed->options.free_context(feed->options.context);
    block_release(feed->filling);
    for (size_t i = 0; i < feed->queue_count; i++)
        block_release(feed->queue[i].block);
    for (size_t i = 0; i < feed->spare_count; i++)
        block_release(feed->spare[i]);
    pthread_cond_destroy(&feed->room);
    pthread_mutex_destroy(&feed->lock);
    free(feed->from_gtids);
    free(feed->until_gtids);
    free(feed);
}

static size_t block_bytes(size_t scrollback_bytes)
{
    size_t bytes = scrollback_bytes / BLOCKS_IN_SCROLLBACK;
    return bytes < SMALLEST_BLOCK ? SMALLEST_BLOCK : bytes > LARGEST_BLOCK ? LARGEST_BLOCK : bytes;
}

size_t feed_bytes_left(size_t scrollback_bytes)
{
    size_t block = block_bytes(scrollback_bytes);
    size_t own = (BLOCKS_AHEAD + BLOCKS_SPARE) * block;
    return scrollback_bytes > 2 * own ? scrollback_bytes - own : own;
}

struct feed *feed_start(struct crew *crew, const struct feed_options *options)
{
    struct feed *feed = memory_new(1, sizeof *feed);
    feed->worker = (struct worker){ .run = run, .release = release, .quiet = options->quiet };
    feed->options = *options;
    feed->options.stream.from.gtids = feed->from_gtids = memory_text(options->stream.from.gtids);
    feed->options.stream.until.gtids = feed->until_gtids = memory_text(options->stream.until.gtids);
    feed->block_bytes = block_bytes(options->scrollback_bytes);
    pthread_mutex_init(&feed->lock, nullptr);
    pthread_cond_init(&feed->room, nullptr);
    worker_start(&feed->worker, crew);
    return feed;
}

void feed_close(struct feed *feed)
{
    if (!feed)
        return;
    worker_dismiss(&feed->worker);
    pthread_mutex_lock(&feed->lock);
    pthread_cond_signal(&feed->room);
    pthread_mutex_unlock(&feed->lock);
}

struct progress feed_progress(struct feed *feed)
{
    return worker_progress(&feed->worker);
}

struct feed_offer feed_look(struct feed *feed, struct feed_status *status)
{
    pthread_mutex_lock(&feed->lock);
    struct feed_offer offer = feed->queue_count > 0 ? feed->queue[0] : (struct feed_offer){};
    *status = feed->status;
    pthread_mutex_unlock(&feed->lock);
    return offer;
}

void feed_advance(struct feed *feed)
{
    pthread_mutex_lock(&feed->lock);
    block_release(feed->queue[0].block);
    feed->queue_count--;
    memmove(feed->queue, feed->queue + 1, feed->queue_count * sizeof feed->queue[0]);
    pthread_cond_signal(&feed->room);
    pthread_mutex_unlock(&feed->lock);
}

void feed_recycle(struct feed *feed, struct block *block)
{
    if (feed && block_size(block) == feed->block_bytes && block_clear(block)) {
        pthread_mutex_lock(&feed->lock);
        if (feed->spare_count < BLOCKS_SPARE) {
            feed->spare[feed->spare_count++] = block;
            block = nullptr;
        }
        pthread_mutex_unlock(&feed->lock);
    }
    block_release(block);
}
