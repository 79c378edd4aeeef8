#include "core/meter/meter.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/table_cache.h"

enum {
    HISTORY_SLOTS = 64,
    RATE_SLOTS = 4,
    RATE_SECONDS = RATE_SLOTS - 1,
    /* Some servers log when a statement started, and a session can set its own time. A commit is
     * taken to be no earlier than the one before it, unless this many in a row disagree by far. */
    STRAGGLER_LIMIT = 16,
    STRAGGLER_SECONDS = 3600,
};

struct recent {
    float inserts;
    float updates;
    float deletes;
};

struct meter_table {
    struct tally open; /* in the transaction that is being read */
    bool is_open;
    struct tally total;
    int64_t second; /* the last with a change; the rings hold the seconds up to it */
    struct recent recent[RATE_SLOTS];
    float bytes[HISTORY_SLOTS];
    const char *name;
    char db[];
};

struct meter {
    struct table_cache by_definition;
    struct map by_name;
    struct buffer name;
    struct meter_table **tables;
    size_t table_count;
    struct meter_table **open_tables; /* has room for all */
    size_t open_count;
    uint64_t logged_count; /* the open transaction's changes, counted or not, once it is known */

    int64_t second; /* the one in progress; 0 before the first */
    int64_t first_second;
    unsigned stragglers;
    uint64_t transactions;
    int64_t first_us;
    int64_t last_us;
    struct timeline *timeline;
    struct largest *largest;
};

struct meter *meter_new(void)
{
    struct meter *meter = memory_new(1, sizeof *meter);
    meter->timeline = timeline_new();
    meter->largest = largest_new();
    return meter;
}

void meter_free(struct meter *meter)
{
    if (!meter)
        return;
    table_cache_release(&meter->by_definition);
    map_release(&meter->by_name, free);
    buffer_release(&meter->name);
    free((void *)meter->tables);
    free((void *)meter->open_tables);
    timeline_free(meter->timeline);
    largest_free(meter->largest);
    free(meter);
}

static struct meter_table *table_named(struct meter *meter, const char *db, const char *name)
{
    struct buffer *key = &meter->name;
    key->size = 0;
    buffer_add(key, db, strlen(db) + 1);
    buffer_add(key, name, strlen(name) + 1);
    struct meter_table *table = map_get(&meter->by_name, buffer_bytes(key));
    if (table)
        return table;
    table = memory_new(1, sizeof *table + key->size);
    memcpy(table->db, key->data, key->size);
    table->name = table->db + strlen(db) + 1;
    map_put(&meter->by_name, buffer_bytes(key), table);
    meter->tables = memory_extend(meter->tables, meter->table_count, sizeof(void *));
    meter->open_tables = memory_extend(meter->open_tables, meter->table_count, sizeof(void *));
    meter->tables[meter->table_count++] = table;
    return table;
}

static struct meter_table *table_of(struct meter *meter, const struct change *change)
{
    if (!change->table)
        return table_named(meter, change->db, change->name);
    struct meter_table *table = table_cache_get(&meter->by_definition, change->table);
    if (!table) {
        table = table_named(meter, change->db, change->name);
        table_cache_put(&meter->by_definition, change->table, table);
    }
    return table;
}

void meter_add(struct meter *meter, const struct change *change)
{
    struct meter_table *table = table_of(meter, change);
    if (!table->is_open) {
        table->is_open = true;
        meter->open_tables[meter->open_count++] = table;
    }
    table->open.ops[change->op]++;
    table->open.bytes += change->bytes;
    if (change->last)
        meter->logged_count = change->row + 1;
}

static void set_clock(struct meter *meter, int64_t second)
{
    if (meter->second == 0 || second < meter->first_second)
        meter->first_second = second;
    meter->second = second;
    meter->stragglers = 0;
}

static void follow_commit_time(struct meter *meter, int64_t second)
{
    meter->stragglers = second < meter->second - STRAGGLER_SECONDS ? meter->stragglers + 1 : 0;
    if (second > meter->second || meter->stragglers >= STRAGGLER_LIMIT)
        set_clock(meter, second);
}

static size_t slot(int64_t second, size_t slot_count)
{
    return (uint64_t)second % slot_count;
}

static void close_table(struct meter_table *table, int64_t second)
{
    bool overtaken = second < table->second || second - table->second > HISTORY_SLOTS;
    for (int64_t past = overtaken ? second - HISTORY_SLOTS : table->second; past++ < second;) {
        table->bytes[slot(past, HISTORY_SLOTS)] = 0;
        table->recent[slot(past, RATE_SLOTS)] = (struct recent){};
    }
    table->second = second;
    struct recent *recent = &table->recent[slot(second, RATE_SLOTS)];
    recent->inserts += (float)table->open.ops[OP_INSERT];
    recent->updates += (float)table->open.ops[OP_UPDATE];
    recent->deletes += (float)table->open.ops[OP_DELETE];
    table->bytes[slot(second, HISTORY_SLOTS)] += (float)table->open.bytes;
    tally_add(&table->total, &table->open);
    table->open = (struct tally){};
    table->is_open = false;
}

static int compare_open_bytes(const void *left, const void *right)
{
    uint64_t left_bytes = (*(struct meter_table *const *)left)->open.bytes;
    uint64_t right_bytes = (*(struct meter_table *const *)right)->open.bytes;
    return (left_bytes < right_bytes) - (left_bytes > right_bytes);
}

static void keep_as_large(struct meter *meter, const struct transaction *transaction,
                          const struct tally *tally)
{
    struct large_transaction large = { .transaction = *transaction,
                                       .tally = *tally,
                                       .table_count = meter->open_count };
    qsort((void *)meter->open_tables, meter->open_count, sizeof(void *), compare_open_bytes);
    for (size_t i = 0; i < meter->open_count && i < LARGEST_TABLES; i++) {
        const struct meter_table *table = meter->open_tables[i];
        large.tables[i] = (struct large_table){ table->db, table->name, tally_rows(&table->open),
                                                table->open.bytes };
    }
    largest_add(meter->largest, &large);
}

void meter_commit(struct meter *meter, const struct transaction *transaction)
{
    follow_commit_time(meter, transaction->commit_us / SECOND_US);
    if (meter->open_count == 0)
        return;
    struct tally tally = {};
    for (size_t i = 0; i < meter->open_count; i++)
        tally_add(&tally, &meter->open_tables[i]->open);
    if (tally_rows(&tally) + tally_statements(&tally) == meter->logged_count)
        tally.bytes = transaction->bytes;
    timeline_add(meter->timeline, meter->second, &transaction->start, &tally);
    if (largest_wants(meter->largest, transaction, &tally))
        keep_as_large(meter, transaction, &tally);
    while (meter->open_count > 0)
        close_table(meter->open_tables[--meter->open_count], meter->second);
    meter->logged_count = 0;
    if (meter->transactions++ == 0)
        meter->first_us = transaction->commit_us;
    meter->last_us = transaction->commit_us;
}

void meter_idle(struct meter *meter, const struct stream_status *status)
{
    if (!status->at_live_end)
        return;
    int64_t second = (clock_wall_us() + status->clock_offset_us) / SECOND_US;
    if (second > meter->second || second < meter->second - RATE_SECONDS)
        set_clock(meter, second);
    timeline_reach(meter->timeline, second);
}

void meter_end(struct meter *meter)
{
    if (meter->second != 0)
        meter->second++;
}

void meter_restart(struct meter *meter)
{
    for (size_t i = 0; i < meter->table_count; i++)
        *meter->tables[i] = (struct meter_table){ .name = meter->tables[i]->name };
    meter->open_count = 0;
    meter->logged_count = 0;
    meter->second = 0;
    meter->transactions = 0;
    meter->first_us = 0;
    meter->last_us = 0;
}

static struct meter_rates rates_of(const struct meter *meter, const struct meter_table *table)
{
    int64_t seconds = meter->second - meter->first_second;
    seconds -= seconds > 1; /* reading began somewhere inside the first */
    seconds = seconds < RATE_SECONDS ? seconds : RATE_SECONDS;
    struct meter_rates rates = {};
    if (table->second > meter->second)
        return rates;
    for (int64_t past = meter->second - seconds; past < meter->second && past <= table->second;
         past++) {
        const struct recent *recent = &table->recent[slot(past, RATE_SLOTS)];
        rates.inserts += recent->inserts / (double)seconds;
        rates.updates += recent->updates / (double)seconds;
        rates.deletes += recent->deletes / (double)seconds;
        rates.bytes += table->bytes[slot(past, HISTORY_SLOTS)] / (double)seconds;
    }
    return rates;
}

void meter_read(const struct meter *meter, struct meter_view *view)
{
    *view = (struct meter_view){
        .lines = memory_resize(view->lines, meter->table_count + 1, sizeof *view->lines),
        .transactions = meter->transactions,
        .first_us = meter->first_us,
        .last_us = meter->last_us,
    };
    for (size_t i = 0; i < meter->table_count; i++) {
        const struct meter_table *table = meter->tables[i];
        struct meter_line line = { table, table->db, table->name, table->total,
                                   rates_of(meter, table) };
        tally_add(&line.total, &table->open);
        if (tally_rows(&line.total) + tally_statements(&line.total) == 0)
            continue;
        view->lines[view->count++] = line;
        tally_add(&view->total, &line.total);
        view->rate.inserts += line.rate.inserts;
        view->rate.updates += line.rate.updates;
        view->rate.deletes += line.rate.deletes;
        view->rate.bytes += line.rate.bytes;
    }
}

void meter_read_history(const struct meter *meter, const struct meter_table *table,
                        float bytes[METER_HISTORY_SECONDS])
{
    for (int64_t i = 0; i < METER_HISTORY_SECONDS; i++) {
        int64_t past = meter->second - METER_HISTORY_SECONDS + i;
        bool kept = past <= table->second && table->second <= meter->second;
        bytes[i] = kept ? table->bytes[slot(past, HISTORY_SLOTS)] : 0;
    }
}

const struct timeline *meter_timeline(const struct meter *meter)
{
    return meter->timeline;
}

const struct largest *meter_largest(const struct meter *meter)
{
    return meter->largest;
}

int64_t meter_lag_us(const struct stream_status *status)
{
    if (status->at_live_end || status->commit_us == 0)
        return 0;
    int64_t lag_us = clock_wall_us() + status->clock_offset_us - status->commit_us;
    /* MariaDB and MySQL 5.7 log whole seconds, and the commit may have come at the end of one. */
    if (status->commit_us % SECOND_US == 0)
        lag_us -= SECOND_US;
    return lag_us > 0 ? lag_us : 0;
}
