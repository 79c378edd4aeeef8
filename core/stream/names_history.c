#include "core/stream/names_history.h"

#include <dirent.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "core/base/clock.h"
#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/schema/definition_text.h"
#include "core/source/reader.h"

enum {
    HISTORY_VERSION = 1,
    FINGERPRINT_BYTES = 16 * 1024,
    DIGEST_SIZE = 17,
    REST_PER_SAVE = 20, /* times as long as saving took */
    PAGE_LIMIT_BYTES = 8 * 1024 * 1024,
    FOLDER_LIMIT_BYTES = 64 * 1024 * 1024,
    FOLDER_LIMIT_FILES = 512,
    /* The same definition is recorded again only this much later, so that it stays within reach. */
    REPEAT_DISTANCE_BYTES = 256 * 1024 * 1024,
};

static const char page_suffix[] = ".names.json";

/* What is known of one binlog file. `tables` has, by database and name, pairs of offset and text.
 */
struct page {
    char file[POSITION_FILE_SIZE];
    uint64_t through; /* the digest is of the events that start up to here */
    char digest[DIGEST_SIZE];
    json_t *tables;
    size_t bytes;
};

struct history {
    const char *folder;
    struct log *log;
    char identity[SERVER_TEXT_SIZE];
    struct page page; /* being added to */
    bool unsaved;
    int64_t next_save_us;
    bool loaded;
    struct anchor *anchors;
    size_t anchor_count;
    struct arena arena;
};

struct history *history_open(const char *folder, struct log *log)
{
    struct history *history = memory_new(1, sizeof *history);
    history->log = log;
    if (log->server) {
        history->folder = folder;
        memcpy(history->identity, server_facts(log->server)->identity, sizeof history->identity);
    }
    return history;
}

static char *page_path(const struct history *history, const char *file)
{
    uint64_t server = XXH3_64bits(history->identity, strlen(history->identity));
    return memory_format("%s/%016" PRIx64 "%s", history->folder,
                         XXH3_64bits_withSeed(file, strlen(file), server), page_suffix);
}

static bool take_digest(struct log *log, struct page *page)
{
    struct fault ignored = {};
    struct position start = position_at(page->file, POSITION_FIRST_OFFSET);
    struct position end = position_at(page->file, page->through);
    struct reader *reader = reader_open(log, &start, READER_TO_END, &ignored);
    if (!reader)
        return false;
    uint64_t digest = reader->format.created_seconds;
    enum reader_result result = READER_IDLE;
    while (result != READER_END && result != READER_FAILED &&
           position_compare(&reader->position, &end) <= 0) {
        struct event event;
        result = reader->next(reader, false, &event, &ignored);
        /* The format event changes when its file is closed. */
        if (result == READER_EVENT && event.type != EVENT_FORMAT)
            digest = XXH3_64bits_withSeed(event.body.data, event.body.size, digest + event.seconds);
    }
    reader_close(reader);
    snprintf(page->digest, sizeof page->digest, "%016" PRIx64, digest);
    return result == READER_EVENT;
}

/* Gives the page's tables, as a new reference, if they were saved for this very log. A page that
 * has no digest yet gets the saved one's extent. */
static json_t *load_tables(const struct history *history, struct page *page)
{
    struct fault ignored = {};
    struct buffer contents = {};
    char *path = page_path(history, page->file);
    json_t *saved = file_read(path, 2 * (size_t)PAGE_LIMIT_BYTES, &contents, &ignored)
                        ? json_loadb((const char *)contents.data, contents.size, 0, nullptr)
                        : nullptr;
    int version = 0;
    const char *identity = nullptr;
    const char *digest = nullptr;
    json_int_t through = 0;
    json_t *tables = nullptr;
    bool sound =
        json_unpack(saved, "{s:i, s:s, s:I, s:s, s:o}", "version", &version, "server", &identity,
                    "through", &through, "digest", &digest, "tables", &tables) == 0 &&
        version == HISTORY_VERSION && strcmp(identity, history->identity) == 0 &&
        json_is_object(tables) && through > 0 && through <= FINGERPRINT_BYTES;
    if (sound && !page->digest[0]) {
        page->through = (uint64_t)through;
        page->bytes = contents.size;
        sound = take_digest(history->log, page);
    }
    tables = sound && strcmp(digest, page->digest) == 0 ? json_incref(tables) : nullptr;
    json_decref(saved);
    buffer_release(&contents);
    free(path);
    return tables;
}

struct stored {
    char *path;
    int64_t changed;
    uint64_t bytes;
};

static int newest_first(const void *left, const void *right)
{
    const struct stored *one = left;
    const struct stored *other = right;
    return (one->changed < other->changed) - (one->changed > other->changed);
}

static void prune(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    struct stored *files = nullptr;
    size_t count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *suffix = strchr(entry->d_name, '.');
        struct stat facts;
        if (!suffix || strcmp(suffix, page_suffix) != 0 ||
            fstatat(dirfd(listing), entry->d_name, &facts, 0) != 0)
            continue;
        files = memory_extend(files, count, sizeof *files);
        files[count++] = (struct stored){ memory_format("%s/%s", folder, entry->d_name),
                                          facts.st_mtime, (uint64_t)facts.st_size };
    }
    closedir(listing);
    if (count)
        qsort(files, count, sizeof *files, newest_first);
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        bytes += files[i].bytes;
        if (i >= FOLDER_LIMIT_FILES || bytes > FOLDER_LIMIT_BYTES)
            unlink(files[i].path);
        free(files[i].path);
    }
    free(files);
}

/* Another process may have saved other tables meanwhile. */
static void merge_saved(struct history *history)
{
    json_t *saved = load_tables(history, &history->page);
    if (saved && json_object_update_recursive(saved, history->page.tables) == 0) {
        json_decref(history->page.tables);
        history->page.tables = json_incref(saved);
    }
    json_decref(saved);
}

static void save_page(struct history *history)
{
    struct page *page = &history->page;
    if (!history->unsaved)
        return;
    int64_t began_us = clock_steady_us();
    merge_saved(history);
    json_t *saved =
        json_pack("{s:i, s:s, s:s, s:I, s:s, s:O}", "version", HISTORY_VERSION, "server",
                  history->identity, "file", page->file, "through", (json_int_t)page->through,
                  "digest", page->digest, "tables", page->tables);
    char *text = json_dumps(saved, JSON_COMPACT);
    char *path = page_path(history, page->file);
    struct fault ignored = {};
    if (text && file_make_folders(history->folder, &ignored) &&
        file_replace(path, bytes_of_text(text), &ignored))
        prune(history->folder);
    free(path);
    free(text);
    json_decref(saved);
    history->unsaved = false;
    history->next_save_us = began_us + SECOND_US + (clock_steady_us() - began_us) * REST_PER_SAVE;
}

static bool turn_page(struct history *history, const struct position *at)
{
    struct page *page = &history->page;
    if (strcmp(page->file, at->file) == 0)
        return page->tables != nullptr;
    save_page(history);
    json_decref(page->tables);
    *page = (struct page){};
    memcpy(page->file, at->file, sizeof page->file);
    page->tables = load_tables(history, page);
    if (!page->tables) {
        page->bytes = 0;
        page->through = at->offset < FINGERPRINT_BYTES ? at->offset : FINGERPRINT_BYTES;
        page->tables = take_digest(history->log, page) ? json_object() : nullptr;
    }
    return page->tables != nullptr;
}

/* Makes it, of the same kind as `fresh`, unless it is there. */
static json_t *member(json_t *object, const char *key, json_t *fresh)
{
    json_t *found = json_object_get(object, key);
    if (found && json_typeof(found) == json_typeof(fresh))
        json_decref(fresh);
    else
        json_object_set_new(object, key, fresh);
    return json_object_get(object, key);
}

static bool is_recorded(json_t *pairs, uint64_t offset, const char *text)
{
    for (size_t i = 0; i < json_array_size(pairs); i++) {
        json_int_t old_offset = 0;
        const char *old_text = nullptr;
        if (json_unpack(json_array_get(pairs, i), "[Is]", &old_offset, &old_text) == 0 &&
            offset - (uint64_t)old_offset < REPEAT_DISTANCE_BYTES && strcmp(text, old_text) == 0)
            return true;
    }
    return false;
}

void history_record(struct history *history, struct table_name table, const struct position *at,
                    const struct definition *definition)
{
    struct page *page = &history->page;
    struct buffer text = {};
    if (history->folder && definition_add_text(&text, definition) && turn_page(history, at) &&
        page->bytes + text.size < PAGE_LIMIT_BYTES) {
        json_t *pairs =
            member(member(page->tables, table.db, json_object()), table.name, json_array());
        if (!is_recorded(pairs, at->offset, buffer_text(&text))) {
            json_array_append_new(pairs,
                                  json_pack("[Is]", (json_int_t)at->offset, buffer_text(&text)));
            page->bytes += text.size + strlen(table.name);
            history->unsaved = true;
        }
        if (clock_steady_us() >= history->next_save_us)
            save_page(history);
    }
    buffer_release(&text);
}

static void add_anchors(struct history *history, const char *file, const char *db, json_t *tables)
{
    struct arena *arena = &history->arena;
    db = arena_text(arena, db);
    for (void *each = json_object_iter(tables); each; each = json_object_iter_next(tables, each)) {
        json_t *pairs = json_object_iter_value(each);
        for (size_t i = 0; i < json_array_size(pairs); i++) {
            json_int_t offset = 0;
            const char *text = nullptr;
            if (json_unpack(json_array_get(pairs, i), "[Is]", &offset, &text) != 0)
                continue;
            history->anchors =
                memory_extend(history->anchors, history->anchor_count, sizeof *history->anchors);
            history->anchors[history->anchor_count++] = (struct anchor){
                .table = { db, arena_text(arena, json_object_iter_key(each)) },
                .file = file,
                .offset = (uint64_t)offset,
                .text = arena_text(arena, text),
            };
        }
    }
}

struct position anchor_position(const struct anchor *anchor)
{
    return position_at(anchor->file, anchor->offset);
}

static int in_log_order(const void *left, const void *right)
{
    struct position one = anchor_position(left);
    struct position other = anchor_position(right);
    return position_compare(&one, &other);
}

const struct anchor *history_anchors(struct history *history, size_t *count)
{
    for (size_t i = 0; history->folder && !history->loaded && i < history->log->file_count; i++) {
        struct page page = {};
        memcpy(page.file, history->log->files[i].name, sizeof page.file);
        json_t *all = load_tables(history, &page);
        const char *file = all ? arena_text(&history->arena, page.file) : nullptr;
        for (void *each = json_object_iter(all); each; each = json_object_iter_next(all, each))
            add_anchors(history, file, json_object_iter_key(each), json_object_iter_value(each));
        json_decref(all);
    }
    if (!history->loaded && history->anchor_count)
        qsort(history->anchors, history->anchor_count, sizeof *history->anchors, in_log_order);
    history->loaded = true;
    *count = history->anchor_count;
    return history->anchors;
}

void history_close(struct history *history)
{
    if (!history)
        return;
    save_page(history);
    json_decref(history->page.tables);
    free(history->anchors);
    arena_release(&history->arena);
    free(history);
}
