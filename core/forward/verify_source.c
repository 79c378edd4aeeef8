/* MySQL's side of a comparison. */
#include "core/forward/verify_table.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/source/catalog.h"
#include "core/source/copy.h"
#include "core/stream/walk.h"

static constexpr int64_t REST_US = 3 * SECOND_US;

struct server *verifier_server(struct verifier *verifier, struct fault *fault)
{
    if (verifier->server && clock_steady_us() - verifier->server_used_us > REST_US) {
        server_close(verifier->server);
        verifier->server = nullptr;
    }
    if (!verifier->server)
        verifier->server =
            server_connect(verifier->options->forward->source, verifier->options->cancel, fault);
    verifier->server_used_us = clock_steady_us();
    return verifier->server;
}

bool comparison_define(struct comparison *comparison, struct fault *fault)
{
    struct verifier *verifier = comparison->verifier;
    table_release(comparison->table);
    table_release(comparison->shaped);
    comparison->table = comparison->shaped = nullptr;
    if (!verifier_server(verifier, fault) ||
        !catalog_read_table(verifier->server, comparison->target.source_db,
                            comparison->target.source_name, &comparison->table, fault))
        return false;
    if (!comparison->table)
        return true;
    comparison->shaped = table_hold(rules_shape_table(verifier->rules, comparison->table, fault));
    comparison->table->retired = true;
    return comparison->shaped != nullptr;
}

bool comparison_read_source(struct comparison *comparison,
                            bool (*take)(void *context, const struct value *values,
                                         const struct fingerprint *fingerprint,
                                         struct fault *fault),
                            void *context, struct fault *fault)
{
    struct verifier *verifier = comparison->verifier;
    struct table *table = comparison->table;
    if (!table)
        return true;
    struct copy *copy = verifier_server(verifier, fault)
                            ? copy_open(verifier->server, table, &(struct copy_request){}, fault)
                            : nullptr;
    struct transaction transaction = {};
    struct change change = { .op = OP_SNAPSHOT,
                             .transaction = &transaction,
                             .db = table->db,
                             .name = table->name,
                             .table = table };
    bool done = copy != nullptr;
    while (done) {
        struct row row = { .change = &change,
                           .op = OP_SNAPSHOT,
                           .db = table->db,
                           .name = table->name,
                           .table = table,
                           .after = copy_next(copy, fault) };
        if (!row.after) {
            done = fault->kind == FAULT_NONE;
            break;
        }
        if (!rules_judge_row(verifier->rules, &row).passes)
            continue;
        done = rules_shape(verifier->rules, &row, fault);
        struct fingerprint fingerprint;
        if (done)
            verifier->reader->expect(verifier->sink, &comparison->target, comparison->shaped,
                                     row.after, &fingerprint);
        done = done && take(context, row.after, &fingerprint, fault);
    }
    copy_close(copy);
    return done;
}

struct log_reading {
    struct comparison *comparison;
    struct row_decoder decoder;
    struct value *values;
};

static bool is_compared(void *context, const char *db, const char *name)
{
    const struct target *target = &((struct comparison *)context)->target;
    return db && name && strcmp(db, target->source_db) == 0 &&
           strcmp(name, target->source_name) == 0;
}

static bool upsets(struct comparison *comparison, const struct statement *statement)
{
    for (size_t i = 0; i < statement->effect_count; i++) {
        const struct effect *effect = &statement->effects[i];
        const char *name =
            effect->kind == EFFECT_DROP_DATABASE ? comparison->target.source_name : effect->name;
        if (effect->kind != EFFECT_MENTION && !effect->keeps_rows_and_key &&
            (is_compared(comparison, effect->db, name) ||
             is_compared(comparison, effect->new_db, effect->new_name)))
            return true;
    }
    return false;
}

static bool touch(struct comparison *comparison, struct table *table, const struct value *values,
                  struct fault *fault)
{
    struct verifier *verifier = comparison->verifier;
    struct fingerprint fingerprint;
    verifier->reader->expect(verifier->sink, &comparison->target, table, values, &fingerprint);
    fingerprint.handle.size = 0;
    return tally_add(&comparison->tally, SIDE_LOG, &fingerprint, fault);
}

static bool note_change(void *context, const struct change *change, struct fault *fault)
{
    struct log_reading *reading = context;
    struct comparison *comparison = reading->comparison;
    if (change->statement)
        comparison->upset |= upsets(comparison, change->statement);
    if (!change->table || comparison->upset || !is_compared(comparison, change->db, change->name))
        return true;
    comparison->upset = change->table->names == NAMES_POSITIONAL;
    struct row row;
    if (comparison->upset)
        return true;
    if (!row_decode(&reading->decoder, change, &row, fault) ||
        !rules_shape(comparison->verifier->rules, &row, fault))
        return false;
    for (size_t i = 0; i < row.table->column_count; i++)
        reading->values[i] = *row_value(&row, i);
    return touch(comparison, row.table, reading->values, fault) &&
           (row.op != OP_UPDATE || touch(comparison, row.table, row.before, fault));
}

bool comparison_read_log(struct comparison *comparison, const struct position *from,
                         struct fault *fault)
{
    const struct verify_options *options = comparison->verifier->options;
    struct stream_options range = { .source = options->forward->source,
                                    .from = place_at(from),
                                    .until = { .kind = PLACE_NOW },
                                    .history_dir = options->forward->history_dir,
                                    .full_definitions = true,
                                    .wants_table = is_compared,
                                    .context = comparison,
                                    .cancel = options->cancel };
    struct stream *stream = *from->file ? stream_open(&range, fault) : nullptr;
    if (!stream) {
        /* It may be purged, or another server's. */
        comparison->upset = true;
        *fault = (struct fault){};
        return cancel_check(options->cancel, fault);
    }
    struct log_reading reading = { .comparison = comparison,
                                   .values = memory_new(TABLE_MAX_COLUMNS, sizeof(struct value)) };
    struct walk walk = { .task = "reading the changes in flight",
                         .change = note_change,
                         .context = &reading,
                         .listener = comparison->verifier->listener };
    bool done = walk_stream(stream, &walk, fault);
    stream_close(stream);
    row_decoder_release(&reading.decoder);
    free(reading.values);
    return done;
}
