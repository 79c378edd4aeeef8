#include "core/forward/copier.h"

#include "core/base/clock.h"
#include "core/source/catalog.h"
#include "core/source/copy.h"

static constexpr int64_t REST_AFTER_US = 3 * SECOND_US;
static constexpr int64_t CHUNK_DURATION_US = 100 * MILLISECOND_US;
static constexpr int64_t PROOF_PATIENCE_US = 100 * MILLISECOND_US;
static constexpr int64_t THROTTLE_STEP_US = 10 * MILLISECOND_US;

enum {
    FIRST_CHUNK_ROWS = 2000,
    MOST_CHUNK_ROWS = 64000,
    LOCKING_CHUNK_ROWS = 1000,
    ROWS_BETWEEN_REPORTS = 1024,
    FETCH_KEYS = 500,
    ERROR_NO_SUCH_DATABASE = 1049,
    ERROR_NO_SUCH_COLUMN = 1054,
    ERROR_NO_SUCH_TABLE = 1146,
    ERROR_DEFINITION_CHANGED = 1412,
    FIRST_CLIENT_ERROR = 2000,
    LAST_CLIENT_ERROR = 2999,
};

bool copier_refuse_files(struct fault *fault)
{
    return fault_set(fault, FAULT_USAGE, "leave out --snapshot, or name a server as the source",
                     "binlog files have no tables to copy");
}

struct server *copier_server(struct copier *copier, struct fault *fault)
{
    struct session *session = copier->session;
    copier_rest(copier);
    copier->used_us = clock_steady_us();
    if (!copier->cancel)
        copier->cancel = cancel_new_child(session->monitor->sink_cancel);
    if (copier->server)
        return copier->server;
    copier->server = server_connect(session->status->source, copier->cancel, fault);
    if (copier->server && !copy_prepare(copier->server, fault))
        copier_disconnect(copier);
    /* A SELECT that waits for a stalled destination would hold up DDL, and all queries behind it.
     */
    if (copier->server && !session->options->copy_rows_per_second &&
        !server_query(copier->server, "SET SESSION net_write_timeout = 60", fault))
        copier_disconnect(copier);
    return copier->server;
}

void copier_disconnect(struct copier *copier)
{
    if (copier->server)
        server_close(copier->server);
    if (copier->cancel)
        cancel_free(copier->cancel);
    copier->server = nullptr;
    copier->cancel = nullptr;
    copier->visible = (struct position){};
}

void copier_rest(struct copier *copier)
{
    if (copier->server && !copier->busy && clock_steady_us() - copier->used_us > REST_AFTER_US)
        copier_disconnect(copier);
}

bool copier_log_end(struct copier *copier, struct position *end, struct fault *fault)
{
    return copier_server(copier, fault) && server_log_end(copier->server, end, fault);
}

bool copier_define(struct copier *copier, const char *db, const char *name, struct table **table,
                   struct fault *fault)
{
    return copier_server(copier, fault) &&
           catalog_read_table(copier->server, db, name, table, fault);
}

bool copier_define_if_allowed(struct copier *copier, const char *db, const char *name,
                              struct table **table, struct fault *fault)
{
    if (copier_define(copier, db, name, table, fault))
        return true;
    bool denied = fault->kind == FAULT_CONFIG && copier->server;
    if (denied)
        *fault = (struct fault){};
    return denied;
}

struct listing {
    struct rules *rules;
    void (*visit)(void *context, const char *db, const char *name, uint64_t rows);
    void *context;
};

static void visit_selected(void *context, const char *db, const char *name, uint64_t rows)
{
    const struct listing *listing = context;
    if (rules_judge_table(listing->rules, db, name).passes)
        listing->visit(listing->context, db, name, rows);
}

bool copier_list(struct copier *copier, bool with_rows,
                 void (*visit)(void *context, const char *db, const char *name, uint64_t rows),
                 void *context, struct fault *fault)
{
    struct listing listing = { copier->session->rules, visit, context };
    return copier_server(copier, fault) &&
           catalog_list_tables(copier->server, with_rows, visit_selected, &listing, fault);
}

bool copier_estimate(struct copier *copier, const char *db, const char *name, uint64_t *rows,
                     struct fault *fault)
{
    return copier_server(copier, fault) &&
           catalog_ask_about_table(copier->server, "table_rows", db, name, rows, fault);
}

static bool choose_locking(struct copier *copier, const char **locking, struct fault *fault)
{
    struct position needed = session_reached(copier->session);
    struct position visible = {};
    bool proven = false;
    *locking = nullptr;
    if (*copier->visible.file && position_compare(&copier->visible, &needed) >= 0)
        return true;
    if (!visibility_wait(copier->server, &needed, copier->lacks_proof ? 0 : PROOF_PATIENCE_US,
                         &visible, &proven, fault))
        return false;
    copier->lacks_proof = !proven;
    if (proven)
        copier->visible = visible;
    else
        *locking = visibility_locking(copier->server, fault);
    return proven || *locking;
}

/* An old definition can fail in many ways. A copy reads today's, and so can trust its errors. */
static bool tells_of_change(unsigned code, bool is_copy)
{
    if (!is_copy)
        return code < FIRST_CLIENT_ERROR || code > LAST_CLIENT_ERROR;
    return code == 0 || code == ERROR_NO_SUCH_DATABASE || code == ERROR_NO_SUCH_COLUMN ||
           code == ERROR_NO_SUCH_TABLE || code == ERROR_DEFINITION_CHANGED;
}

static enum sweep_result judge_failure(struct copier *copier, const struct table *table,
                                       bool is_copy, struct fault *fault)
{
    bool locked = visibility_was_locked(copier->server);
    if (fault->kind == FAULT_CANCELLED ||
        (!locked && !tells_of_change(server_error_code(copier->server), is_copy))) {
        fault_locate(fault, "copying %s.%s", table->db, table->name);
        return SWEEP_FAILED;
    }
    *fault = (struct fault){};
    return locked ? SWEEP_MORE : SWEEP_CHANGED;
}

static void advance(struct sweep *sweep, const struct value *values)
{
    const struct table *table = sweep->table;
    sweep->rows++;
    if (sweep->whole)
        return;
    arena_reset(&sweep->arena);
    sweep->after = arena_take(&sweep->arena, table->key_count * sizeof *sweep->after);
    for (size_t i = 0; i < table->key_count; i++)
        sweep->after[i] = value_copy(&values[table->key[i]], &sweep->arena);
}

static bool pace(struct copier *copier, const struct sweep *sweep, struct fault *fault)
{
    struct session *session = copier->session;
    uint64_t rate = session->options->copy_rows_per_second;
    session->monitor->status.done++;
    if (sweep->rows % ROWS_BETWEEN_REPORTS == 0)
        monitor_publish(session->monitor);
    if ((rate || sweep->rows % ROWS_BETWEEN_REPORTS == 0) && !session_keep_alive(session, fault))
        return false;
    if (rate == 0)
        return session_check_stop(session, fault);
    int64_t now_us = clock_steady_us();
    if (copier->paced_since_us == 0 ||
        now_us - copier->paced_since_us >
            (int64_t)(copier->paced_rows * SECOND_US / rate) + SECOND_US) {
        copier->paced_since_us = now_us;
        copier->paced_rows = 0;
    }
    int64_t early_us =
        copier->paced_since_us + (int64_t)(copier->paced_rows++ * SECOND_US / rate) - now_us;
    return session_check_stop(session, fault) &&
           (early_us < THROTTLE_STEP_US ||
            cancel_sleep(session->monitor->source_cancel, early_us, fault));
}

struct reading {
    struct table *table;
    struct copy_request request;
    struct sweep *sweep; /* NULL when fetching */
    const struct row_taker *taker;
    uint64_t rows;
};

static bool take_rows(struct copier *copier, struct copy *copy, struct reading *reading,
                      struct fault *fault)
{
    struct session *session = copier->session;
    struct table *table = reading->table;
    struct transaction transaction = { .start = session->status->position,
                                       .end_offset = session->status->position.offset,
                                       .commit_us = clock_wall_us(),
                                       .failovers = session->failovers };
    transaction.begin_us = transaction.commit_us;
    struct change change = { .op = OP_SNAPSHOT,
                             .transaction = &transaction,
                             .db = table->db,
                             .name = table->name,
                             .table = table };
    for (const struct value *values; (values = copy_next(copy, fault)); reading->rows++) {
        struct row row = { .change = &change,
                           .op = OP_SNAPSHOT,
                           .db = table->db,
                           .name = table->name,
                           .table = table,
                           .after = values };
        change.row = session->delivered;
        if (reading->sweep && !pace(copier, reading->sweep, fault))
            return false;
        if (reading->sweep)
            advance(reading->sweep, values);
        if (rules_judge_row(session->rules, &row).passes &&
            (!rules_shape(session->rules, &row, fault) ||
             !reading->taker->take(reading->taker->context, &row, fault)))
            return false;
    }
    return true;
}

/* SWEEP_MORE: a lock was in the way. */
static enum sweep_result read_rows(struct copier *copier, struct reading *reading,
                                   struct fault *fault)
{
    *fault = (struct fault){};
    struct copy *copy = copy_open(copier->server, reading->table, &reading->request, fault);
    copier->busy = true;
    bool taken = !copy || take_rows(copier, copy, reading, fault);
    copier->busy = false;
    copier->used_us = clock_steady_us();
    if (!taken) {
        cancel_trigger(copier->cancel); /* rather than read the rest of the table */
        copy_close(copy);
        copier_disconnect(copier);
        return SWEEP_FAILED;
    }
    enum sweep_result result =
        fault->kind == FAULT_NONE
            ? SWEEP_DONE
            : judge_failure(copier, reading->table, reading->sweep != nullptr, fault);
    copy_close(copy);
    return result;
}

static enum sweep_result sweep_whole(struct copier *copier, struct reading *reading,
                                     struct fault *fault)
{
    const struct table *table = reading->table;
    struct window *window = &reading->sweep->window;
    struct position needed = session_reached(copier->session);
    uint64_t has_snapshots = 0;
    reading->sweep->proven = false;
    if (!catalog_ask_about_table(copier->server, "engine = 'InnoDB'", table->db, table->name,
                                 &has_snapshots, fault) ||
        !visibility_snapshot(copier->server, table, &needed, window, &reading->sweep->proven,
                             fault))
        return SWEEP_FAILED;
    if (!reading->sweep->proven && reading->sweep->needs_proof)
        return server_query(copier->server, "COMMIT", fault) ? SWEEP_MORE : SWEEP_FAILED;
    enum sweep_result result = read_rows(copier, reading, fault);
    if (result == SWEEP_FAILED || !server_query(copier->server, "COMMIT", fault) ||
        (!has_snapshots && !server_log_end(copier->server, &window->until, fault)))
        return SWEEP_FAILED;
    return result == SWEEP_MORE ? SWEEP_CHANGED : result;
}

static uint64_t lesser(uint64_t left, uint64_t right)
{
    return left < right ? left : right;
}

/* Chunks are sized to take about as long as the stream can be left waiting. */
static enum sweep_result sweep_chunk(struct copier *copier, struct reading *reading,
                                     struct fault *fault)
{
    struct sweep *sweep = reading->sweep;
    struct copy_request *request = &reading->request;
    if (!choose_locking(copier, &request->locking, fault))
        return SWEEP_FAILED;
    uint64_t rate = copier->session->options->copy_rows_per_second;
    if (sweep->chunk_rows == 0)
        sweep->chunk_rows = lesser(FIRST_CHUNK_ROWS, rate ? rate / 10 + 1 : UINT64_MAX);
    request->limit = lesser(sweep->chunk_rows, request->locking ? LOCKING_CHUNK_ROWS : UINT64_MAX);
    request->after = sweep->after;
    int64_t start_us = clock_steady_us();
    enum sweep_result result = read_rows(copier, reading, fault);
    if (clock_steady_us() - start_us < CHUNK_DURATION_US)
        sweep->chunk_rows = lesser(sweep->chunk_rows * 2, MOST_CHUNK_ROWS);
    else
        sweep->chunk_rows = sweep->chunk_rows * 2 / 3 + 1;
    return result == SWEEP_DONE && reading->rows == request->limit ? SWEEP_MORE : result;
}

enum sweep_result copier_sweep(struct copier *copier, struct sweep *sweep,
                               const struct row_taker *taker, struct fault *fault)
{
    struct reading reading = { .table = sweep->table, .sweep = sweep, .taker = taker };
    if (!copier_server(copier, fault))
        return SWEEP_FAILED;
    return sweep->whole ? sweep_whole(copier, &reading, fault)
                        : sweep_chunk(copier, &reading, fault);
}

enum sweep_result copier_fetch(struct copier *copier, struct table *table, const struct value *keys,
                               size_t key_count, const struct row_taker *taker, struct fault *fault)
{
    for (size_t done = 0; done < key_count;) {
        struct reading reading = {
            .table = table,
            .request = { .keys = keys + done * table->key_count,
                         .key_count = lesser(key_count - done, FETCH_KEYS) },
            .taker = taker,
        };
        if (!copier_server(copier, fault) ||
            !choose_locking(copier, &reading.request.locking, fault))
            return SWEEP_FAILED;
        enum sweep_result result = read_rows(copier, &reading, fault);
        if (result == SWEEP_DONE)
            done += reading.request.key_count;
        else if (result != SWEEP_MORE)
            return result;
    }
    return SWEEP_DONE;
}
