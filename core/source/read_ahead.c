/* Receives, decrypts and verifies a backlog on a second thread, while the first decodes it. */
#include <pthread.h>

#include "core/base/memory.h"
#include "core/source/reader.h"

enum { BLOCK_BYTES = 256 * 1024, BLOCK_COUNT = 8 };

/* Events of one file, each followed by its body. */
struct block {
    struct buffer events;
    struct position position;
    struct log_format format;
    enum reader_result then; /* what came after them; READER_EVENT for more events */
};

struct ahead {
    struct reader reader;
    struct reader *inner; /* the thread's, until it has ended */
    struct position until;
    const struct cancel *cancel;
    pthread_t thread;
    bool has_thread;
    struct block *reading;
    size_t read_bytes;

    pthread_mutex_t lock;
    pthread_cond_t moved;
    struct block blocks[BLOCK_COUNT];
    uint64_t filled;
    uint64_t emptied;
    bool ended; /* no block follows those that are filled */
    bool closing;
    struct fault fault;
};

/* Such a body is not copied: it stays in the inner reader, which waits until it has been used. */
static bool is_lent(const struct event *event)
{
    return event->body.size > BLOCK_BYTES;
}

/* Gives the next block to fill once only `most_unread` are unread, or NULL on closing. */
static struct block *hand_over(struct ahead *ahead, uint64_t most_unread)
{
    pthread_mutex_lock(&ahead->lock);
    ahead->filled++;
    pthread_cond_signal(&ahead->moved);
    while (!ahead->closing && ahead->filled - ahead->emptied > most_unread)
        pthread_cond_wait(&ahead->moved, &ahead->lock);
    struct block *block = ahead->closing ? nullptr : &ahead->blocks[ahead->filled % BLOCK_COUNT];
    pthread_mutex_unlock(&ahead->lock);
    if (block) {
        block->events.size = 0;
        block->then = READER_EVENT;
    }
    return block;
}

static struct block *add_event(struct ahead *ahead, struct block *block, const struct event *event)
{
    if (event->type == EVENT_FORMAT && block->events.size &&
        !(block = hand_over(ahead, BLOCK_COUNT - 1)))
        return nullptr;
    if (block->events.size == 0) {
        block->position = ahead->inner->position;
        block->format = ahead->inner->format;
    }
    buffer_add(&block->events, event, sizeof *event);
    if (is_lent(event))
        return hand_over(ahead, 0);
    buffer_add_bytes(&block->events, event->body);
    return block->events.size < BLOCK_BYTES ? block : hand_over(ahead, BLOCK_COUNT - 1);
}

static void *run(void *context)
{
    struct ahead *ahead = context;
    struct reader *inner = ahead->inner;
    struct block *block = ahead->blocks;
    for (uint64_t end = position_end_within(&inner->position, &ahead->until);
         block && inner->position.offset < end;) {
        struct event event;
        enum reader_result result = inner->next(inner, false, &event, &ahead->fault);
        if (result == READER_EVENT) {
            if (event.type == EVENT_FORMAT)
                end = position_end_within(&inner->position, &ahead->until);
            block = add_event(ahead, block, &event);
            continue;
        }
        /* Another heartbeat will come if the server still has nothing when this has been read. */
        block->then = result == READER_CAUGHT_UP ? READER_IDLE : result;
        if (result != READER_IDLE)
            break;
        block = hand_over(ahead, BLOCK_COUNT - 1);
    }
    pthread_mutex_lock(&ahead->lock);
    ahead->filled += block != nullptr;
    ahead->ended = true;
    pthread_cond_signal(&ahead->moved);
    pthread_mutex_unlock(&ahead->lock);
    return nullptr;
}

static void end_thread(struct ahead *ahead)
{
    pthread_join(ahead->thread, nullptr);
    ahead->has_thread = false;
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        buffer_release(&ahead->blocks[i].events);
}

/* Gives back the block that has been read, and says what followed it. */
static enum reader_result finish_block(struct ahead *ahead)
{
    enum reader_result then = ahead->reading->then;
    ahead->reading = nullptr;
    pthread_mutex_lock(&ahead->lock);
    bool more = ++ahead->emptied < ahead->filled;
    pthread_cond_signal(&ahead->moved);
    pthread_mutex_unlock(&ahead->lock);
    return more ? READER_EVENT : then;
}

static void await_block(struct ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->ended && ahead->emptied == ahead->filled)
        pthread_cond_wait(&ahead->moved, &ahead->lock);
    if (ahead->emptied < ahead->filled)
        ahead->reading = &ahead->blocks[ahead->emptied % BLOCK_COUNT];
    pthread_mutex_unlock(&ahead->lock);
    ahead->read_bytes = 0;
    if (!ahead->reading) {
        end_thread(ahead);
    } else if (ahead->reading->events.size) {
        ahead->reader.position = ahead->reading->position;
        ahead->reader.format = ahead->reading->format;
    }
}

static void take_event(struct ahead *ahead, struct event *event)
{
    const uint8_t *next = ahead->reading->events.data + ahead->read_bytes;
    memcpy(event, next, sizeof *event);
    ahead->read_bytes += sizeof *event;
    if (!is_lent(event)) {
        event->body.data = next + sizeof *event;
        ahead->read_bytes += event->body.size;
    }
    ahead->reader.position.offset = event->offset + event->size;
}

static enum reader_result ahead_next(struct reader *reader, bool unfinished, struct event *event,
                                     struct fault *fault)
{
    struct ahead *ahead = (struct ahead *)reader;
    while (ahead->has_thread) {
        if (ahead->reading && ahead->read_bytes < ahead->reading->events.size) {
            take_event(ahead, event);
            return READER_EVENT;
        }
        enum reader_result result = ahead->reading ? finish_block(ahead) : READER_EVENT;
        if (result == READER_FAILED)
            *fault = ahead->fault;
        if (!cancel_check(ahead->cancel, fault))
            return READER_FAILED;
        if (result != READER_EVENT && !(result == READER_IDLE && unfinished))
            return result;
        await_block(ahead);
    }
    enum reader_result result = ahead->inner->next(ahead->inner, unfinished, event, fault);
    reader->position = ahead->inner->position;
    reader->format = ahead->inner->format;
    return result;
}

static void ahead_close(struct reader *reader)
{
    struct ahead *ahead = (struct ahead *)reader;
    if (ahead->has_thread) {
        pthread_mutex_lock(&ahead->lock);
        ahead->closing = true;
        pthread_cond_signal(&ahead->moved);
        pthread_mutex_unlock(&ahead->lock);
        dump_reader_interrupt(ahead->inner);
        end_thread(ahead);
    }
    reader_close(ahead->inner);
    pthread_cond_destroy(&ahead->moved);
    pthread_mutex_destroy(&ahead->lock);
    free(ahead);
}

struct reader *read_ahead_start(struct reader *dump, const struct log *log)
{
    struct ahead *ahead = memory_new(1, sizeof *ahead);
    ahead->reader = *dump;
    ahead->reader.next = ahead_next;
    ahead->reader.close = ahead_close;
    ahead->inner = dump;
    ahead->until = log_end(log);
    ahead->cancel = log->cancel;
    ahead->blocks[0].then = READER_EVENT;
    pthread_mutex_init(&ahead->lock, nullptr);
    pthread_cond_init(&ahead->moved, nullptr);
    ahead->has_thread = pthread_create(&ahead->thread, nullptr, run, ahead) == 0;
    return &ahead->reader;
}
