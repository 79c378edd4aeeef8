#include "core/format/renderer.h"

#include <pthread.h>

#include "core/base/memory.h"
#include "core/binlog/table_cache.h"
#include "core/rules/guards.h"
#include "core/stream/block.h"

enum {
    PIECE_COUNT = 8,
    PIECES_FOR_HELPER = 3, /* with that many waiting, the caller renders the next itself */
    TEXT_BYTES = 256 << 10,
    KEPT_TEXT_BYTES = 4 * TEXT_BYTES,
    BLOCK_BYTES = 96 << 10,
    LARGE_TRANSACTION_BYTES = 16 << 10,
    SHARED_CHANGE_BYTES = 8 << 10,
    ROWS_BETWEEN_OFFERS = 64,
    NOTICES_REMEMBERED = 1000,
};

/* What one thread renders with. */
struct lane {
    struct rules *rules;
    struct formatter *formatter;
};

/* A stretch of the output. */
struct piece {
    bool for_helper;
    bool done;
    struct block *changes; /* the helper's input */
    struct buffer text;
    bool failed; /* at the change after the text */
    struct fault fault;
};

struct renderer {
    const struct format *format;
    struct format_options options;
    renderer_output *output;
    void *context;
    struct lane own;
    struct lane helper;         /* unset until the thread starts */
    struct table_cache checked; /* tables of which the caller's rules have passed a row */
    bool stays_alone;
    bool broken;
    uint64_t rows_since_offer;
    const struct listener *reader;
    struct listener once;
    pthread_t thread;

    struct piece pieces[PIECE_COUNT];
    uint64_t given_out;
    pthread_mutex_t lock; /* guards the rest, and `done` */
    pthread_cond_t moved;
    uint64_t sealed; /* the piece after these is being filled */
    size_t waiting;  /* for the helper, or in its hands */
    bool closing;
    struct map notices;
};

/* Each lane's formatter warns once of a table. */
static void tell_once(void *context, enum notice_level level, const char *text)
{
    struct renderer *renderer = context;
    pthread_mutex_lock(&renderer->lock);
    if (renderer->notices.count >= NOTICES_REMEMBERED)
        map_release(&renderer->notices, nullptr);
    bool is_new = !map_put(&renderer->notices, bytes_of_text(text), renderer);
    pthread_mutex_unlock(&renderer->lock);
    if (is_new)
        listener_notice(renderer->reader, level, "%s", text);
}

struct renderer *renderer_new(const struct format *format, const struct format_options *options,
                              struct rules *rules, renderer_output *output, void *context)
{
    struct renderer *renderer = memory_new(1, sizeof *renderer);
    renderer->format = format;
    renderer->options = *options;
    renderer->output = output;
    renderer->context = context;
    renderer->reader = options->listener;
    renderer->once = (struct listener){ .notice = tell_once, .context = renderer };
    renderer->options.listener = &renderer->once;
    renderer->own = (struct lane){ rules, format->open(&renderer->options) };
    renderer->stays_alone = format->commit && !format->is_plain_row;
    pthread_mutex_init(&renderer->lock, nullptr);
    pthread_cond_init(&renderer->moved, nullptr);
    return renderer;
}

static struct piece *piece_at(struct renderer *renderer, uint64_t number)
{
    return &renderer->pieces[number % PIECE_COUNT];
}

static bool render(const struct lane *lane, const struct change *change, struct piece *piece)
{
    struct row row;
    enum rules_outcome outcome = rules_apply(lane->rules, change, &row, &piece->fault);
    size_t whole = piece->text.size;
    if (outcome == RULES_HIDDEN ||
        (outcome == RULES_PASSED &&
         lane->formatter->format->write(lane->formatter, &row, &piece->text, &piece->fault)))
        return true;
    piece->text.size = whole;
    piece->failed = true;
    return false;
}

/* Holds the lock. NULL on closing. */
static struct piece *await_piece(struct renderer *renderer, uint64_t *next)
{
    while (!renderer->closing && renderer->waiting == 0)
        pthread_cond_wait(&renderer->moved, &renderer->lock);
    if (renderer->closing)
        return nullptr;
    if (*next < renderer->given_out)
        *next = renderer->given_out;
    while (piece_at(renderer, *next)->done)
        ++*next;
    return piece_at(renderer, *next);
}

static void *help(void *context)
{
    struct renderer *renderer = context;
    const struct lane lane = renderer->helper;
    uint64_t next = 0;
    pthread_mutex_lock(&renderer->lock);
    for (struct piece *piece; (piece = await_piece(renderer, &next));) {
        pthread_mutex_unlock(&renderer->lock);
        struct kept_change kept = {};
        uint32_t count = block_count(piece->changes);
        for (uint32_t slot = 0; slot < count; slot++) {
            if (!render(&lane, block_read(piece->changes, slot, &kept), piece))
                break;
        }
        pthread_mutex_lock(&renderer->lock);
        piece->done = true;
        renderer->waiting--;
        pthread_cond_broadcast(&renderer->moved);
    }
    pthread_mutex_unlock(&renderer->lock);
    return nullptr;
}

static void release_helper(struct renderer *renderer)
{
    renderer->format->close(renderer->helper.formatter);
    rules_free(renderer->helper.rules);
    renderer->helper = (struct lane){};
}

/* `unsealed` counts the pieces that it is about to get. */
static bool helper_is_free(struct renderer *renderer, size_t unsealed)
{
    if (!renderer->helper.rules) {
        struct format_options options = renderer->options;
        options.rows_only = true;
        renderer->helper =
            (struct lane){ rules_copy(renderer->own.rules), renderer->format->open(&options) };
        renderer->stays_alone = pthread_create(&renderer->thread, nullptr, help, renderer) != 0;
        if (renderer->stays_alone)
            release_helper(renderer);
    }
    pthread_mutex_lock(&renderer->lock);
    bool is_free = renderer->waiting + unsealed < PIECES_FOR_HELPER;
    pthread_mutex_unlock(&renderer->lock);
    return is_free && !renderer->stays_alone;
}

static bool give_out(struct renderer *renderer, struct piece *piece, struct fault *fault)
{
    renderer->broken = !renderer->output(renderer->context, buffer_bytes(&piece->text), fault);
    if (!renderer->broken && piece->failed) {
        *fault = piece->fault;
        renderer->broken = true;
    }
    buffer_reset(&piece->text, KEPT_TEXT_BYTES);
    if (piece->for_helper)
        block_clear(piece->changes);
    piece->for_helper = false;
    return !renderer->broken;
}

/* Ends the piece being filled and gives out those that are done, waiting while more than
 * `most_left` would remain. */
static bool seal(struct renderer *renderer, uint64_t most_left, struct fault *fault)
{
    pthread_mutex_lock(&renderer->lock);
    struct piece *piece = piece_at(renderer, renderer->sealed++);
    piece->done = !piece->for_helper;
    renderer->waiting += piece->for_helper;
    if (piece->for_helper)
        pthread_cond_broadcast(&renderer->moved);
    bool ok = true;
    while (ok && renderer->given_out < renderer->sealed) {
        piece = piece_at(renderer, renderer->given_out);
        if (piece->done) {
            pthread_mutex_unlock(&renderer->lock);
            ok = give_out(renderer, piece, fault);
            pthread_mutex_lock(&renderer->lock);
            renderer->given_out++;
        } else if (renderer->sealed - renderer->given_out > most_left) {
            pthread_cond_wait(&renderer->moved, &renderer->lock);
        } else {
            break;
        }
    }
    pthread_mutex_unlock(&renderer->lock);
    return ok;
}

/* For a row of a chosen table. The first of each table is the caller's, whose rules check its
 * columns and warn. */
static bool may_share(struct renderer *renderer, const struct change *change)
{
    if (renderer->format->commit &&
        !renderer->format->is_plain_row(renderer->own.formatter, change))
        return false;
    if (table_cache_get(&renderer->checked, change->table))
        return change->before.encoded.size + change->after.encoded.size + change->sql.size <=
               SHARED_CHANGE_BYTES;
    if (!guards_in_doubt(renderer->own.rules))
        table_cache_put(&renderer->checked, change->table, renderer);
    return false;
}

static bool hand_over(struct renderer *renderer, const struct change *change)
{
    struct piece *piece = piece_at(renderer, renderer->sealed);
    if (!piece->changes)
        piece->changes = block_new(BLOCK_BYTES, nullptr);
    piece->for_helper = true;
    return block_add(piece->changes, change);
}

bool renderer_add(struct renderer *renderer, const struct change *change, struct fault *fault)
{
    bool shares = change->transaction->bytes >= LARGE_TRANSACTION_BYTES && change->table &&
                  !renderer->stays_alone;
    if (shares && !rules_judge_change(renderer->own.rules, change).passes)
        return true;
    shares = shares && may_share(renderer, change);
    struct piece *piece = piece_at(renderer, renderer->sealed);
    if (shares && piece->for_helper && block_add(piece->changes, change))
        return true;
    bool is_full = piece->for_helper || piece->text.size >= TEXT_BYTES;
    bool hands_over = shares &&
                      (is_full || ++renderer->rows_since_offer % ROWS_BETWEEN_OFFERS == 0) &&
                      helper_is_free(renderer, piece->for_helper);
    if ((is_full || hands_over) && !seal(renderer, PIECE_COUNT - 1, fault))
        return false;
    if (hands_over)
        return hand_over(renderer, change);
    return render(&renderer->own, change, piece_at(renderer, renderer->sealed)) ||
           seal(renderer, 0, fault);
}

bool renderer_commit(struct renderer *renderer, struct fault *fault)
{
    if (!renderer->format->commit)
        return true;
    if (piece_at(renderer, renderer->sealed)->for_helper && !seal(renderer, PIECE_COUNT - 1, fault))
        return false;
    renderer->format->commit(renderer->own.formatter, &piece_at(renderer, renderer->sealed)->text);
    return true;
}

bool renderer_is_empty(const struct renderer *renderer)
{
    const struct piece *piece = &renderer->pieces[renderer->sealed % PIECE_COUNT];
    return renderer->given_out == renderer->sealed && !piece->for_helper && piece->text.size == 0;
}

bool renderer_flush(struct renderer *renderer, struct fault *fault)
{
    return renderer->broken || seal(renderer, 0, fault);
}

void renderer_free(struct renderer *renderer)
{
    if (renderer->helper.rules) {
        pthread_mutex_lock(&renderer->lock);
        renderer->closing = true;
        pthread_cond_broadcast(&renderer->moved);
        pthread_mutex_unlock(&renderer->lock);
        pthread_join(renderer->thread, nullptr);
        release_helper(renderer);
    }
    for (size_t i = 0; i < PIECE_COUNT; i++) {
        block_release(renderer->pieces[i].changes);
        buffer_release(&renderer->pieces[i].text);
    }
    renderer->format->close(renderer->own.formatter);
    table_cache_release(&renderer->checked);
    map_release(&renderer->notices, nullptr);
    pthread_cond_destroy(&renderer->moved);
    pthread_mutex_destroy(&renderer->lock);
    free(renderer);
}
