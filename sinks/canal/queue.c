#include "sinks/canal/queue.h"

#include <inttypes.h>
#include <time.h>

#include "core/base/clock.h"

enum { KIB = 1024, MOST_BATCH_BYTES = 64 << 20 };

/* The entries that a get would take. */
struct choice {
    struct entry *passed; /* the last of the hidden ones that come first, or NULL */
    struct entry *last;   /* NULL if all are hidden */
    size_t count;
    size_t bytes;
    bool full;
};

static void show_waiting(struct queue *queue, enum reader_stage stage, const struct entry *entry)
{
    queue->readers->stages[stage].waiting_since_us = entry ? entry->commit_us : 0;
}

static void count(struct queue *queue, enum reader_stage stage, const struct entry_list *entries)
{
    queue->readers->stages[stage].rows += entries->rows;
    queue->readers->stages[stage].entries += entries->count;
    queue->readers->stages[stage].bytes += entries->bytes;
}

void queue_init(struct queue *queue)
{
    pthread_mutex_init(&queue->lock, nullptr);
    pthread_cond_init(&queue->room, nullptr);
    queue->oldest_id = queue->next_id = 1;
}

void queue_release(struct queue *queue)
{
    /* They will be offered again, and the difference of these counters is what is held. */
    queue->readers->stages[READERS_ACKNOWLEDGED].entries += queue->entries.count;
    queue->readers->stages[READERS_ACKNOWLEDGED].bytes += queue->entries.bytes;
    show_waiting(queue, READERS_FETCHED, nullptr);
    show_waiting(queue, READERS_ACKNOWLEDGED, nullptr);
    entry_list_release(&queue->entries);
    pthread_cond_destroy(&queue->room);
    pthread_mutex_destroy(&queue->lock);
}

static void note_size(struct queue *queue)
{
    const struct entry_list *entries = &queue->entries;
    queue->full = entries->bytes + entries->count * sizeof(struct entry) >= queue->capacity_bytes;
}

bool queue_add(struct queue *queue, struct entry_list *entries)
{
    uint64_t amount = queue->counts_entries ? entries->count : entries->bytes;
    bool ends_batch = queue->ddl_alone && entries->first->kind == ENTRY_DDL;
    count(queue, READERS_OFFERED, entries);
    pthread_mutex_lock(&queue->lock);
    for (enum reader_stage stage = READERS_FETCHED; stage < READER_STAGES; stage++)
        if (queue->readers->stages[stage].waiting_since_us == 0)
            show_waiting(queue, stage, entries->first);
    entry_list_join(&queue->entries, entries);
    note_size(queue);
    bool wakes = queue->wanted > 0 && (amount >= queue->wanted || queue->full || ends_batch);
    if (queue->wanted > 0)
        queue->wanted = wakes ? 0 : queue->wanted - amount;
    pthread_mutex_unlock(&queue->lock);
    *entries = (struct entry_list){};
    return wakes;
}

bool queue_wait_for_room(struct queue *queue, int64_t duration_us)
{
    if (!queue->full)
        return true;
    int64_t began_us = clock_steady_us();
    int64_t end_us = began_us + duration_us;
    struct timespec deadline = { .tv_sec = end_us / SECOND_US,
                                 .tv_nsec = end_us % SECOND_US * 1000 };
    pthread_mutex_lock(&queue->lock);
    while (queue->full &&
           pthread_cond_clockwait(&queue->room, &queue->lock, CLOCK_MONOTONIC, &deadline) == 0)
        continue;
    pthread_mutex_unlock(&queue->lock);
    queue->readers->full_us += (uint64_t)(clock_steady_us() - began_us);
    return !queue->full;
}

static struct open_batch *batch_of(struct queue *queue, int64_t id)
{
    return &queue->batches[id % QUEUE_MOST_BATCHES];
}

static bool has_open(const struct queue *queue)
{
    return queue->oldest_id < queue->next_id;
}

static struct entry *first_unfetched(struct queue *queue)
{
    return has_open(queue) ? batch_of(queue, queue->next_id - 1)->last->next : queue->entries.first;
}

static void let_go_through(struct queue *queue, const struct entry *last)
{
    struct entry_list gone = {};
    uint64_t serial = queue->acknowledged;
    for (bool done = false; !done;) {
        struct entry *entry = entry_list_shift(&queue->entries);
        done = entry == last;
        serial = entry->serial ? entry->serial : serial;
        gone.count++;
        gone.bytes += entry->size;
        gone.rows += entry->rows;
        free(entry);
    }
    queue->acknowledged = serial;
    count(queue, READERS_ACKNOWLEDGED, &gone);
    show_waiting(queue, READERS_ACKNOWLEDGED, queue->entries.first);
    note_size(queue);
    pthread_cond_signal(&queue->room);
}

/* Sets `*end` if the whole transaction is here and the filter hides all of it. */
static enum filter_answer judge_transaction(struct client_filter *filter, struct entry *begin,
                                            struct entry **end, struct fault *fault)
{
    for (struct entry *entry = begin->next; entry; entry = entry->next) {
        if (entry->kind == ENTRY_END) {
            *end = entry;
            return FILTER_HIDES;
        }
        enum filter_answer answer = client_filter_judge(filter, entry_names(entry), fault);
        if (answer != FILTER_HIDES)
            return answer;
    }
    return FILTER_PASSES;
}

static uint64_t shortfall(const struct queue *queue, const struct take *take,
                          const struct choice *choice)
{
    uint64_t size = queue->counts_entries ? take->size : take->size * KIB + 1;
    uint64_t has = queue->counts_entries ? choice->count : choice->bytes;
    return has >= size || choice->bytes >= MOST_BATCH_BYTES ? 0 : size - has;
}

static enum take_result choose(struct queue *queue, const struct take *take, struct choice *choice,
                               struct fault *fault)
{
    for (struct entry *entry = first_unfetched(queue); entry; entry = entry->next) {
        struct entry *end = entry;
        enum filter_answer answer =
            entry->kind == ENTRY_BEGIN
                ? judge_transaction(take->filter, entry, &end, fault)
                : client_filter_judge(take->filter, entry_names(entry), fault);
        if (answer == FILTER_LATER || answer == FILTER_FAILED)
            return answer == FILTER_LATER ? TAKE_LATER : TAKE_FAILED;
        if (answer == FILTER_HIDES) {
            for (; entry != end; entry = entry->next)
                entry->hidden = true;
            entry->hidden = true;
            *(choice->last ? &choice->last : &choice->passed) = entry;
            continue;
        }
        bool alone = queue->ddl_alone && entry->kind == ENTRY_DDL;
        choice->full |= alone && choice->count > 0;
        if (choice->full)
            break;
        entry->hidden = false;
        choice->last = entry;
        choice->count++;
        choice->bytes += entry->size;
        choice->full = alone || shortfall(queue, take, choice) == 0;
    }
    return TAKE_DONE;
}

static void pass_over(struct queue *queue, struct entry *last)
{
    if (has_open(queue))
        batch_of(queue, queue->next_id - 1)->last = last;
    else
        let_go_through(queue, last);
}

static void open_batch(struct queue *queue, struct take *take, const struct choice *choice)
{
    struct entry_list taken = { .count = choice->count, .bytes = choice->bytes };
    buffer_reserve(&take->entries, choice->bytes);
    for (struct entry *entry = first_unfetched(queue); entry != choice->last->next;
         entry = entry->next) {
        if (!entry->hidden) {
            buffer_add(&take->entries, entry->data, entry->size);
            taken.rows += entry->rows;
        }
    }
    count(queue, READERS_FETCHED, &taken);
    take->id = queue->next_id++;
    *batch_of(queue, take->id) = (struct open_batch){ .last = choice->last, .taker = take->taker };
}

static enum take_result take_locked(struct queue *queue, struct take *take, struct fault *fault)
{
    struct choice choice = {};
    enum take_result result = choose(queue, take, &choice, fault);
    if (choice.passed)
        pass_over(queue, choice.passed);
    if (result != TAKE_DONE)
        return result;
    if (choice.last && (choice.full || queue->full || !take->must_be_full)) {
        open_batch(queue, take, &choice);
        return TAKE_DONE;
    }
    uint64_t wanted = shortfall(queue, take, &choice);
    if (take->must_be_full && (queue->wanted == 0 || wanted < queue->wanted))
        queue->wanted = wanted;
    return TAKE_NOTHING;
}

enum take_result queue_take(struct queue *queue, struct take *take, struct fault *fault)
{
    if (queue->next_id - queue->oldest_id == QUEUE_MOST_BATCHES) {
        fault_set(fault, FAULT_USAGE, "acknowledge them or roll them back", "%d batches are open",
                  QUEUE_MOST_BATCHES);
        return TAKE_FAILED;
    }
    pthread_mutex_lock(&queue->lock);
    enum take_result result = take_locked(queue, take, fault);
    show_waiting(queue, READERS_FETCHED, first_unfetched(queue));
    pthread_mutex_unlock(&queue->lock);
    return result;
}

static bool check_oldest(const struct queue *queue, int64_t id, struct fault *fault)
{
    if (id < queue->oldest_id || id >= queue->next_id)
        return fault_set(fault, FAULT_USAGE,
                         "what was not acknowledged comes again, under a new id, after a rollback",
                         "batch %" PRId64 " is not open", id);
    return id == queue->oldest_id ||
           fault_set(fault, FAULT_USAGE, "take batches in their order",
                     "batch %" PRId64 " is not the oldest open one, which is %" PRId64, id,
                     queue->oldest_id);
}

bool queue_acknowledge(struct queue *queue, int64_t id, struct fault *fault)
{
    if (!check_oldest(queue, id, fault))
        return false;
    pthread_mutex_lock(&queue->lock);
    let_go_through(queue, batch_of(queue, id)->last);
    pthread_mutex_unlock(&queue->lock);
    queue->acknowledged_id = queue->oldest_id++;
    return true;
}

bool queue_roll_back(struct queue *queue, int64_t id, struct fault *fault)
{
    /* A client may roll its batches back one by one, though the first took the rest along. */
    if (id > queue->acknowledged_id && id < queue->oldest_id)
        return true;
    if (id != 0 && !check_oldest(queue, id, fault))
        return false;
    queue->oldest_id = queue->next_id;
    pthread_mutex_lock(&queue->lock);
    show_waiting(queue, READERS_FETCHED, queue->entries.first);
    pthread_mutex_unlock(&queue->lock);
    return true;
}

uint64_t queue_oldest_taker(const struct queue *queue)
{
    return has_open(queue) ? queue->batches[queue->oldest_id % QUEUE_MOST_BATCHES].taker : 0;
}
