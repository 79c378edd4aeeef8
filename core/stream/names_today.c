#include "core/stream/names_today.h"

#include "core/base/memory.h"
#include "core/schema/schema.h"

enum { SCANS_BEFORE_READING_AHEAD = 8, BATCH_GROWTH = 8 };

static void free_snapshot(void *value)
{
    struct snapshot *snapshot = value;
    if (snapshot)
        definition_release(snapshot->definition);
    free(snapshot);
}

void today_release(struct today *today)
{
    map_release(&today->snapshots, free_snapshot);
    text_list_release(&today->unread);
    *today = (struct today){};
}

const struct snapshot *today_find(const struct today *today, struct table_name table)
{
    struct buffer room = {};
    const struct snapshot *snapshot = map_get(&today->snapshots, table_name_key(table, &room));
    buffer_release(&room);
    return snapshot;
}

void today_forget(struct today *today, struct table_name table)
{
    struct buffer room = {};
    free_snapshot(map_remove(&today->snapshots, table_name_key(table, &room)));
    buffer_release(&room);
}

static void keep(struct today *today, struct table_name table, const struct snapshot *snapshot)
{
    struct snapshot *kept = memory_new(1, sizeof *kept);
    *kept = *snapshot;
    struct buffer room = {};
    free_snapshot(map_put(&today->snapshots, table_name_key(table, &room), kept));
    buffer_release(&room);
}

/* DDL can hold a definition locked for long. Giving up lets the stream say so, and try again. */
static bool read_definition(struct server *server, struct table_name table,
                            struct snapshot *snapshot, struct fault *fault)
{
    return server_set(server, "SET lock_wait_timeout = 2", fault) &&
           catalog_prepare(server, fault) &&
           catalog_read_definition(server, table, &snapshot->finding, &snapshot->definition, fault);
}

bool today_read_one(struct log *log, struct table_name table, struct snapshot *snapshot,
                    struct fault *fault)
{
    return read_definition(log->server, table, snapshot, fault) ||
           (fault->kind == FAULT_RETRY && log_refresh(log, fault) &&
            read_definition(log->server, table, snapshot, fault));
}

struct listing {
    const char *db;
    struct text_list same_database;
    struct text_list others;
};

static void list_table(void *context, const char *db, const char *name, uint64_t)
{
    struct listing *listing = context;
    struct text_list *list =
        strcmp(db, listing->db) == 0 ? &listing->same_database : &listing->others;
    text_list_add(list, db);
    text_list_add(list, name);
}

static void list_unread(struct today *today, struct server *server, const char *db)
{
    struct fault ignored = {};
    struct listing listing = { .db = db };
    today->listed = true;
    catalog_list_tables(server, false, list_table, &listing, &ignored);
    text_list_add_all(&listing.others, &listing.same_database);
    text_list_release(&listing.same_database);
    today->unread = listing.others;
}

/* This only saves time, so a failure just ends it: what is needed is asked for again. */
static void read_ahead(struct today *today, struct server *server, const char *db,
                       const struct position *since)
{
    if (today->scans < SCANS_BEFORE_READING_AHEAD)
        return;
    if (!today->listed)
        list_unread(today, server, db);
    size_t left = (size_t)BATCH_GROWTH * (today->scans - SCANS_BEFORE_READING_AHEAD + 1);
    for (bool ok = true; ok && left && today->unread.count; left--) {
        char *name = today->unread.items[--today->unread.count];
        char *database = today->unread.items[--today->unread.count];
        struct table_name table = { database, name };
        struct fault ignored = {};
        struct snapshot snapshot = { .since = *since, .read_ahead = true };
        if (!today_find(today, table)) {
            ok = catalog_read_definition(server, table, &snapshot.finding, &snapshot.definition,
                                         &ignored);
            if (ok)
                keep(today, table, &snapshot);
        }
        free(name);
        free(database);
    }
}

/* One query, where listing the files takes two and grows with their number. */
static bool ends_as_listed(struct log *log)
{
    struct fault ignored = {};
    struct position listed = log_end(log);
    struct position end;
    return server_log_end(log->server, &end, &ignored) && position_compare(&end, &listed) == 0;
}

bool today_read(struct today *today, struct log *log, struct table_name table,
                const struct position *known, struct fault *fault)
{
    struct snapshot snapshot = { .since = log_end(log) };
    if (position_compare(&snapshot.since, known) < 0)
        snapshot.since = *known;
    if (!today_read_one(log, table, &snapshot, fault))
        return false;
    keep(today, table, &snapshot);
    read_ahead(today, log->server, table.db, &snapshot.since);
    if (!ends_as_listed(log) && !log_refresh(log, fault))
        return false;
    struct position end = log_end(log);
    today->scans += position_compare(&end, known) > 0;
    return true;
}
