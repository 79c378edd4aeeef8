#include "sinks/files/scribe.h"

#include "core/base/memory.h"
#include "core/base/vital.h"

enum { PIECE_COUNT = 8, KEPT_TEXT_BYTES = 1 << 20, WAITING_LIMIT_BYTES = 4 << 20 };

struct piece {
    struct store_draft *draft;
    struct buffer text;
};

struct scribe {
    struct compressor *compressor;
    struct publisher *publisher;
    pthread_t thread;
    struct piece pieces[PIECE_COUNT];
    struct fault fault; /* the thread's, until `failed` */

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t moved;
    uint64_t given;
    uint64_t stored;
    size_t waiting_bytes;
    bool failed;
    bool closing;
};

static bool store(struct scribe *scribe, struct piece *piece)
{
    struct bytes packed = compressor_pack(scribe->compressor, buffer_bytes(&piece->text));
    bool stored = publisher_append(scribe->publisher, piece->draft, packed, &scribe->fault);
    buffer_reset(&piece->text, KEPT_TEXT_BYTES);
    return stored;
}

static void *work(void *context)
{
    struct scribe *scribe = context;
    pthread_mutex_lock(&scribe->lock);
    while (!scribe->closing && !scribe->failed) {
        if (scribe->stored == scribe->given) {
            pthread_cond_wait(&scribe->moved, &scribe->lock);
            continue;
        }
        struct piece *piece = &scribe->pieces[scribe->stored % PIECE_COUNT];
        size_t size = piece->text.size;
        pthread_mutex_unlock(&scribe->lock);
        bool stored = store(scribe, piece);
        pthread_mutex_lock(&scribe->lock);
        scribe->failed = !stored;
        scribe->stored++;
        scribe->waiting_bytes -= size;
        pthread_cond_signal(&scribe->moved);
    }
    pthread_mutex_unlock(&scribe->lock);
    return nullptr;
}

struct scribe *scribe_new(struct compressor *compressor, struct publisher *publisher)
{
    struct scribe *scribe = memory_new(1, sizeof *scribe);
    *scribe = (struct scribe){ .compressor = compressor,
                               .publisher = publisher,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .moved = PTHREAD_COND_INITIALIZER };
    scribe->thread = vital_thread(work, scribe);
    return scribe;
}

void scribe_free(struct scribe *scribe)
{
    if (!scribe)
        return;
    pthread_mutex_lock(&scribe->lock);
    scribe->closing = true;
    pthread_cond_signal(&scribe->moved);
    pthread_mutex_unlock(&scribe->lock);
    pthread_join(scribe->thread, nullptr);
    for (size_t i = 0; i < PIECE_COUNT; i++)
        buffer_release(&scribe->pieces[i].text);
    pthread_cond_destroy(&scribe->moved);
    pthread_mutex_destroy(&scribe->lock);
    free(scribe);
}

/* Holds the lock. */
static bool wait_until_left(struct scribe *scribe, size_t most_pieces, struct fault *fault)
{
    while (!scribe->failed && (scribe->given - scribe->stored > most_pieces ||
                               scribe->waiting_bytes > WAITING_LIMIT_BYTES))
        pthread_cond_wait(&scribe->moved, &scribe->lock);
    if (scribe->failed)
        *fault = scribe->fault;
    return !scribe->failed;
}

bool scribe_give(struct scribe *scribe, struct store_draft *draft, struct buffer *text, size_t kept,
                 struct fault *fault)
{
    struct piece *piece = &scribe->pieces[scribe->given % PIECE_COUNT];
    struct buffer rest = piece->text;
    text->size -= kept;
    buffer_add(&rest, text->data + text->size, kept);
    *piece = (struct piece){ draft, *text };
    *text = rest;
    pthread_mutex_lock(&scribe->lock);
    scribe->given++;
    scribe->waiting_bytes += piece->text.size;
    pthread_cond_signal(&scribe->moved);
    bool ok = wait_until_left(scribe, PIECE_COUNT - 1, fault);
    pthread_mutex_unlock(&scribe->lock);
    return ok;
}

bool scribe_finish(struct scribe *scribe, struct fault *fault)
{
    pthread_mutex_lock(&scribe->lock);
    bool ok = wait_until_left(scribe, 0, fault);
    pthread_mutex_unlock(&scribe->lock);
    return ok;
}
