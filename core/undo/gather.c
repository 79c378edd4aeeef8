/* Reads the selection, and then the rest of the log, into the ledger. */
#include "core/base/memory.h"
#include "core/format/diff.h"
#include "core/format/sql_change.h"
#include "core/schema/describe.h"
#include "core/stream/walk.h"
#include "core/undo/ledger.h"

enum {
    SEEN_BYTES = 4 << 20,
    STATEMENTS_NAMED = 50,
    STATEMENT_CHARACTERS = 200,
};

/* What is known of one definition, once it has been met. */
struct known {
    bool has_selected;
    struct subject *subject;
    size_t subjects_then; /* how many there were when `subject` was not found */
};

struct gather {
    struct undo *undo;
    bool in_range;
    struct table_cache known;
    struct row_decoder decoder;
    struct buffer scratch;
    /* A Bloom filter of the selected keys: most later changes are to other rows. */
    uint8_t *seen;
};

static bool was_seen(const struct gather *gather, uint64_t key)
{
    return (gather->seen[key % SEEN_BYTES] >> (key >> 61) & 1) != 0;
}

static void see(struct gather *gather, uint64_t key)
{
    gather->seen[key % SEEN_BYTES] |= (uint8_t)(1U << (key >> 61));
}

static bool add_entry(struct gather *gather, struct entry entry, const struct bits *bits,
                      const struct change *change, struct fault *fault)
{
    struct spill *ledger = &gather->undo->ledger;
    struct buffer *body = &gather->scratch;
    entry.word_count = bits->word_count;
    body->size = 0;
    buffer_add(body, bits->words, bits->word_count * sizeof *bits->words);
    if (entry.kind == ENTRY_SELECTED) {
        entry.before_size = change->before.encoded.size;
        entry.after_size = change->after.encoded.size;
        entry.after_has_options = change->after.has_options;
        entry.no_foreign_key_checks = change->no_foreign_key_checks;
        buffer_add_bytes(body, change->before.encoded);
        buffer_add_bytes(body, change->after.encoded);
    }
    buffer_add(body, &entry, sizeof entry);
    return spill_add(ledger, buffer_bytes(body), fault);
}

static bool add_row(struct gather *gather, const struct known *known, const struct row *row,
                    bool selected, struct fault *fault)
{
    struct subject *subject = known->subject;
    struct entry entry = { .kind = selected ? ENTRY_SELECTED : ENTRY_LATER_ROW,
                           .op = row->op,
                           .subject = subject,
                           .table = row->table,
                           .new_key = row_hash_key(row, true, subject->seed, &gather->scratch) };
    entry.old_key = row->op == OP_UPDATE ? row_hash_key(row, false, subject->seed, &gather->scratch)
                                         : entry.new_key;
    if (selected) {
        see(gather, entry.old_key);
        see(gather, entry.new_key);
    } else if (!was_seen(gather, entry.old_key) && !was_seen(gather, entry.new_key)) {
        return true;
    }
    struct bits bits;
    bits.word_count = 0;
    bits_set(&bits, BIT_TOUCHED);
    if (row->op != OP_UPDATE || entry.old_key != entry.new_key)
        bits_set(&bits, BIT_REPLACED);
    for (size_t i = 0; row->op == OP_UPDATE && i < row->table->column_count; i++) {
        if (!row_changed(row, i))
            continue;
        const char *name = row->table->columns[i].name;
        bits_set(&bits, selected ? subject_add_column_bit(gather->undo, subject, name)
                                 : subject_column_bit(subject, name));
    }
    return add_entry(gather, entry, &bits, row->change, fault);
}

static bool add_table_entry(struct gather *gather, struct subject *subject, const struct bits *bits,
                            struct fault *fault)
{
    struct entry entry = { .kind = ENTRY_LATER_TABLE, .subject = subject };
    return add_entry(gather, entry, bits, nullptr, fault);
}

/* Nothing that came before can be undone in this table. */
static bool add_barrier(struct gather *gather, struct subject *subject, struct fault *fault)
{
    struct bits bits = {};
    bits_set(&bits, BIT_REPLACED);
    return !subject || add_table_entry(gather, subject, &bits, fault);
}

static bool have_same_key(const struct table *left, const struct table *right)
{
    if (left == right)
        return true;
    if (left->key_count != right->key_count || right->names != NAMES_PROVEN)
        return false;
    for (size_t i = 0; i < left->key_count; i++)
        if (strcmp(left->columns[left->key[i]].name, right->columns[right->key[i]].name) != 0)
            return false;
    return left->key_count > 0 || left->column_count == right->column_count;
}

static bool keeps_column(const struct effect *effect, size_t column)
{
    int found = table_find_column(effect->after, effect->before->columns[column].name);
    return found >= 0 && effect->origins[found] == (int)column &&
           strcmp(effect->after->columns[found].name, effect->before->columns[column].name) == 0;
}

static bool follow_alter(struct gather *gather, struct subject *subject,
                         const struct effect *effect, struct fault *fault)
{
    if (effect->keeps_rows_and_key)
        return true;
    if (!effect->before || !effect->after || !effect->origins || effect->rewrites_values ||
        !have_same_key(effect->before, effect->after))
        return add_barrier(gather, subject, fault);
    struct bits bits = {};
    for (size_t i = 0; i < effect->before->column_count; i++) {
        if (keeps_column(effect, i))
            continue;
        bits_set(&bits, BIT_ALTERED);
        bits_set(&bits, subject_column_bit(subject, effect->before->columns[i].name));
    }
    return add_table_entry(gather, subject, &bits, fault);
}

static bool follow_effect(struct gather *gather, const struct effect *effect, struct fault *fault)
{
    struct undo *undo = gather->undo;
    struct subject *subject = subject_find(undo, effect->db, effect->name);
    size_t place = 0;
    switch (effect->kind) {
    case EFFECT_MENTION:
        return true;
    case EFFECT_ALTER:
        return !subject || follow_alter(gather, subject, effect, fault);
    case EFFECT_RENAME:
        return add_barrier(gather, subject, fault) &&
               add_barrier(gather, subject_find(undo, effect->new_db, effect->new_name), fault);
    case EFFECT_DROP_DATABASE:
        for (struct map_entry *entry; (entry = map_next(&undo->subjects, &place));) {
            subject = entry->value;
            if (strcmp(subject->db, effect->db) == 0 && !add_barrier(gather, subject, fault))
                return false;
        }
        return true;
    default:
        return add_barrier(gather, subject, fault);
    }
}

static void name_statement(struct buffer *comments, uint64_t *count, const struct change *change)
{
    if ((*count)++ >= STATEMENTS_NAMED)
        return;
    char position[POSITION_TEXT_SIZE];
    struct styled line = { .unstyled = true };
    buffer_format(&line.text, "  %s  ", position_text(&change->transaction->start, position));
    diff_add_statement(&line, change->sql, STATEMENT_CHARACTERS);
    sql_add_comment(comments, buffer_bytes(&line.text));
    styled_release(&line);
}

static bool take_statement(struct gather *gather, const struct change *change, bool selected,
                           struct fault *fault)
{
    struct undo *undo = gather->undo;
    const struct statement *statement = change->statement;
    if (gather->in_range && !rules_check_renames(undo->options.rules, statement, fault))
        return false;
    if (selected)
        name_statement(&undo->irreversible, &undo->summary.irreversible, change);
    else if (!statement->effects_complete && undo->subjects.count > 0)
        name_statement(&undo->unclear, &undo->unclear_statements, change);
    for (size_t i = 0; i < statement->effect_count; i++)
        if (!follow_effect(gather, &statement->effects[i], fault))
            return false;
    return true;
}

static struct known *known_of(struct gather *gather, struct table *table)
{
    struct known *known = table_cache_get(&gather->known, table);
    if (!known) {
        known = memory_new(1, sizeof *known);
        table_cache_put(&gather->known, table, known);
    }
    if (!known->subject && known->subjects_then != gather->undo->subjects.count) {
        known->subject = subject_find(gather->undo, table->db, table->name);
        known->subjects_then = gather->undo->subjects.count;
    }
    return known;
}

static bool check_not_reshaped(struct rules *rules, struct table *table, struct fault *fault)
{
    const struct table *shaped = rules_shape_table(rules, table, fault);
    if (!shaped || shaped == table)
        return shaped != nullptr;
    return fault_set(fault, FAULT_USAGE, "leave that rule out",
                     "a drop, mask or route rule applies to %s.%s, and undo can only put the real "
                     "values back in the real table",
                     table->db, table->name);
}

static bool is_in_chosen_table(const struct undo_options *options, const struct change *change)
{
    return !options->db ||
           (strcmp(change->db, options->db) == 0 && strcmp(change->name, options->name) == 0);
}

static bool select_row(struct gather *gather, struct known *known, const struct row *row,
                       struct fault *fault)
{
    struct undo *undo = gather->undo;
    if ((!known->has_selected && !check_not_reshaped(undo->options.rules, row->table, fault)) ||
        !sql_check_row(row, true, fault))
        return false;
    if (row->change->before.present || row->change->after.present)
        return fault_set(fault, FAULT_CONFIG, "it needs binlog_row_image=FULL",
                         "the row images of %s.%s are partial", row->db, row->name);
    if (!known->has_selected)
        known->subject = subject_add_table(undo, row->table);
    known->has_selected = true;
    known->subject->last_table = row->table;
    const struct transaction *transaction = row->change->transaction;
    known->subject->without_rollback = transaction->without_rollback;
    if (undo->first_selected.start.offset == 0)
        undo->first_selected = *transaction;
    if (undo->last_selected.end_offset != transaction->end_offset ||
        undo->last_selected.commit_us != transaction->commit_us)
        undo->last_selected = *transaction;
    return add_row(gather, known, row, true, fault);
}

static int compare_to_bound(const struct change *change, const struct undo_bound *bound)
{
    int order = position_compare(&change->transaction->start, &bound->position);
    return order ? order : (change->row > bound->row) - (change->row < bound->row);
}

static bool take_change(void *context, const struct change *change, struct fault *fault)
{
    struct gather *gather = context;
    const struct undo_options *options = &gather->undo->options;
    bool in_range = gather->in_range &&
                    (!options->first || compare_to_bound(change, options->first) >= 0) &&
                    (!options->last || compare_to_bound(change, options->last) <= 0);
    bool selected = in_range && is_in_chosen_table(options, change) &&
                    rules_judge_change(options->rules, change).passes;
    if (!change->table)
        return take_statement(gather, change, selected, fault);
    if (table_is_sequence(change->table))
        return true;
    struct known *known = known_of(gather, change->table);
    struct row row;
    if ((selected || known->subject) && !row_decode(&gather->decoder, change, &row, fault))
        return false;
    if (selected && rules_judge_row(options->rules, &row).passes)
        return select_row(gather, known, &row, fault);
    gather->undo->filtered += in_range;
    if (!known->subject)
        return true;
    if (!have_same_key(known->subject->last_table, row.table))
        return add_barrier(gather, known->subject, fault);
    return add_row(gather, known, &row, false, fault);
}

static bool wants_table(void *context, const char *db, const char *name)
{
    return rules_judge_table(context, db, name).passes;
}

/* Reads one stream to its end, and gives its bookmark if asked. */
static bool read_stream(struct gather *gather, const struct stream_options *options,
                        json_t **bookmark, struct fault *fault)
{
    struct stream *stream = stream_open(options, fault);
    if (!stream)
        return false;
    struct walk walk = { .task = "reading the log",
                         .change = take_change,
                         .context = gather,
                         .listener = options->listener };
    bool done = walk_stream(stream, &walk, fault);
    gather->undo->read_until = stream_status(stream)->position;
    if (done && bookmark)
        *bookmark = stream_bookmark(stream);
    stream_close(stream);
    return done;
}

static bool read_log(struct gather *gather, struct fault *fault)
{
    struct stream_options options = gather->undo->options.stream;
    options.wants_table = wants_table;
    options.context = gather->undo->options.rules;
    options.full_definitions = true;
    options.never_wait_for_names = false;
    bool goes_on = options.until.kind != PLACE_UNSET && options.until.kind != PLACE_NOW;
    if (goes_on && text_list_has(&options.source->files, "-"))
        return fault_set(fault, FAULT_USAGE, "save it to a file, and name that",
                         "undo reads on after --until, and standard input can be read only once");
    struct place end = { .kind = PLACE_NOW };
    options.until = goes_on ? options.until : end;
    options.track_gtids = goes_on;
    gather->in_range = true;
    if (!read_stream(gather, &options, goes_on ? &options.bookmark : nullptr, fault))
        return false;
    bool done = true;
    if (goes_on && gather->undo->subjects.count > 0) {
        gather->in_range = false;
        options.until = end;
        done = read_stream(gather, &options, nullptr, fault);
    }
    json_decref(options.bookmark);
    return done;
}

bool undo_gather(struct undo *undo, struct fault *fault)
{
    struct gather gather = { .undo = undo,
                             .known = { .free_entry = free },
                             .seen = memory_new(SEEN_BYTES, 1) };
    bool done = read_log(&gather, fault);
    table_cache_release(&gather.known);
    row_decoder_release(&gather.decoder);
    buffer_release(&gather.scratch);
    free(gather.seen);
    return done;
}
