/* Reads the ledger from its end, knowing at each change what has happened to its row since. */
#include "core/format/sql_change.h"
#include "core/schema/literal.h"
#include "core/undo/ledger.h"
#include "core/undo/marks.h"

struct reverse {
    struct undo *undo;
    struct marks marks; /* by key: what was done later, and stays done */
    struct arena arena;
    struct buffer text;
    struct buffer comment;
    struct buffer condition;
    bool foreign_key_checks_off;
};

static uint64_t word_hash(uint64_t key, size_t word)
{
    return key + word * UINT64_C(0x9e3779b97f4a7c15);
}

static void mark(struct reverse *reverse, uint64_t key, const struct bits *bits)
{
    for (size_t i = 0; i < bits->word_count; i++)
        marks_add(&reverse->marks, word_hash(key, i), bits->words[i]);
}

static void mark_change(struct reverse *reverse, const struct entry *entry, const struct bits *bits)
{
    mark(reverse, entry->new_key, bits);
    if (entry->old_key != entry->new_key)
        mark(reverse, entry->old_key, bits);
}

static void read_marks(struct reverse *reverse, const struct subject *subject, uint64_t key,
                       struct bits *bits)
{
    size_t needed = (BIT_FIRST_COLUMN + subject->column_bits.count) / 64 + 1;
    bits->word_count = needed < BIT_WORDS ? needed : BIT_WORDS;
    for (size_t i = 0; i < bits->word_count; i++)
        bits->words[i] =
            i == 0 || bits->words[0] ? marks_get(&reverse->marks, word_hash(key, i)) : 0;
}

/* The first column that the update assigns and that is among the bits, or NULL. */
static const char *column_among(const struct sql_change *change, const struct subject *subject,
                                const struct bits *bits)
{
    for (size_t i = 0; i < change->table->column_count; i++) {
        const char *name = change->table->columns[i].name;
        if (sql_assigns(change, i) && bits_have(bits, subject_column_bit(subject, name)))
            return name;
    }
    return nullptr;
}

static bool assigns_any(const struct sql_change *change)
{
    for (size_t i = 0; i < change->table->column_count; i++)
        if (sql_assigns(change, i))
            return true;
    return false;
}

/* Why the change must be set apart, or NULL. May set `*column`. */
static const char *find_obstacle(struct reverse *reverse, const struct entry *entry,
                                 const struct sql_change *change, const struct bits *later,
                                 const char **column)
{
    const struct subject *subject = entry->subject;
    if (bits_have(&subject->later, BIT_REPLACED))
        return "a later statement changed the table, and the log does not say which rows";
    if (bits_have(&subject->later, BIT_ALTERED) &&
        (entry->op != OP_UPDATE || (*column = column_among(change, subject, &subject->later))))
        return "a column was dropped or renamed later";
    if (bits_have(later, BIT_REPLACED))
        return entry->op == OP_DELETE     ? "the row was inserted again later"
               : change->table->key_count ? "the row was deleted or given another key later"
                                          : "the row, which has no key, was changed again later";
    if (entry->op != OP_UPDATE)
        return bits_have(later, BIT_TOUCHED) ? "the row was changed again later" : nullptr;
    if (bits_have(later, BIT_TOUCHED) && (*column = column_among(change, subject, later)))
        return "changed again later";
    bool old_key_taken = entry->old_key != entry->new_key && change->table->key_count > 0 &&
                         (marks_get(&reverse->marks, entry->old_key) >> BIT_REPLACED & 1);
    return old_key_taken ? "its old key was used again later" : nullptr;
}

static bool refers_to_assigned(const struct sql_change *change, const struct foreign_key *key)
{
    for (size_t i = 0; i < key->column_count; i++) {
        int column = table_find_column(change->table, key->parent_columns[i]);
        if (column >= 0 && sql_assigns(change, (size_t)column))
            return true;
    }
    return false;
}

/* In a derived table, since the child may be the table that is being changed. */
static void add_childless(struct buffer *out, const struct sql_change *change,
                          const struct child *child)
{
    size_t start = out->size;
    buffer_add_text(out, " AND NOT EXISTS (SELECT 1 FROM (SELECT 1 FROM ");
    sql_add_table(out, child->table->db, child->table->name);
    for (size_t i = 0; i < child->key->column_count; i++) {
        int parent = table_find_column(change->table, child->key->parent_columns[i]);
        if (parent < 0 || change->from[parent].kind == VALUE_NULL) {
            out->size = start;
            return;
        }
        struct column column = change->table->columns[parent];
        column.name = child->key->columns[i];
        buffer_add_text(out, i ? " AND " : " WHERE ");
        sql_add_match(out, &column, &change->from[parent], false);
    }
    buffer_add_text(out, " LIMIT 1) AS child)");
}

/* Notes what the change may have done to its children, and keeps the reversal of an insert from
 * taking with it the children that the row has gained since. */
static void mind_children(struct reverse *reverse, const struct entry *entry,
                          struct sql_change *change)
{
    reverse->condition.size = 0;
    for (size_t i = 0; !entry->no_foreign_key_checks && i < entry->subject->child_count; i++) {
        struct child *child = &entry->subject->children[i];
        if (entry->op == OP_UPDATE)
            child->cascaded |=
                child->key->on_update == FOREIGN_SET_NULL && refers_to_assigned(change, child->key);
        else if (child->key->on_delete != FOREIGN_NO_ACTION && entry->op == OP_DELETE)
            child->cascaded = true;
        else if (child->key->on_delete != FOREIGN_NO_ACTION)
            add_childless(&reverse->condition, change, child);
        reverse->undo->summary.cascades |= child->cascaded;
    }
    change->condition = buffer_bytes(&reverse->condition);
}

static bool decode(struct reverse *reverse, const struct entry *entry, struct bytes images,
                   struct sql_change *change, struct fault *fault)
{
    const struct table *table = entry->table;
    struct image before = { .encoded = bytes_of(images.data, entry->before_size) };
    struct image after = { .encoded = bytes_after(images, entry->before_size),
                           .has_options = entry->after_has_options };
    arena_reset(&reverse->arena);
    struct value *values = arena_take(&reverse->arena, 2 * table->column_count * sizeof *values);
    struct value *old_values = entry->op == OP_INSERT ? nullptr : values;
    struct value *new_values = entry->op == OP_DELETE ? nullptr : values + table->column_count;
    *change = (struct sql_change){ .db = table->db,
                                   .name = table->name,
                                   .table = table,
                                   .from = new_values,
                                   .to = old_values,
                                   .guarded = true };
    return (!old_values ||
            image_decode(table, &before, nullptr, old_values, &reverse->arena, fault)) &&
           (!new_values ||
            image_decode(table, &after, old_values, new_values, &reverse->arena, fault));
}

static bool set_apart(struct reverse *reverse, const char *obstacle, const char *column,
                      struct fault *fault)
{
    reverse->undo->summary.set_apart++;
    struct buffer *text = &reverse->text;
    text->size--;
    buffer_format(text, "  -- %s%s%s", obstacle, column ? ": " : "", column ? column : "");
    reverse->comment.size = 0;
    sql_add_comment(&reverse->comment, buffer_bytes(text));
    return spill_add(&reverse->undo->apart, buffer_bytes(&reverse->comment), fault);
}

static bool keep(struct reverse *reverse, bool without_foreign_key_checks, struct fault *fault)
{
    struct buffer *setting = &reverse->comment;
    setting->size = 0;
    sql_set_foreign_key_checks(setting, &reverse->foreign_key_checks_off,
                               without_foreign_key_checks);
    return spill_add(&reverse->undo->statements, buffer_bytes(setting), fault) &&
           spill_add(&reverse->undo->statements, buffer_bytes(&reverse->text), fault);
}

static bool reverse_selected(struct reverse *reverse, const struct entry *entry,
                             const struct bits *own, struct bytes images, struct fault *fault)
{
    struct sql_change change;
    if (!decode(reverse, entry, images, &change, fault))
        return false;
    struct bits later;
    read_marks(reverse, entry->subject, entry->new_key, &later);
    if (entry->op == OP_UPDATE && bits_have(&later, BIT_TOUCHED)) {
        /* The time of the row's last change belongs to the change that stays. */
        change.keep_auto_updated = true;
        change.keep_auto_updated = assigns_any(&change);
    }
    mind_children(reverse, entry, &change);
    reverse->text.size = 0;
    if (!sql_add_change(&reverse->text, &change))
        return true;
    const char *column = nullptr;
    const char *obstacle = find_obstacle(reverse, entry, &change, &later, &column);
    if (obstacle) {
        mark_change(reverse, entry, own);
        return set_apart(reverse, obstacle, column, fault);
    }
    /* The row gets its old key back, and takes along what was done to it under the new one. */
    if (entry->old_key != entry->new_key)
        mark(reverse, entry->old_key, &later);
    reverse->undo->summary.undone++;
    if (entry->subject->without_rollback)
        return spill_add(&reverse->undo->statements_without_rollback, buffer_bytes(&reverse->text),
                         fault);
    return keep(reverse, entry->no_foreign_key_checks, fault);
}

static void add_bits(struct bits *sum, const struct bits *bits)
{
    for (size_t i = 0; i < bits->word_count; i++) {
        if (i == sum->word_count)
            sum->words[sum->word_count++] = 0;
        sum->words[i] |= bits->words[i];
    }
}

/* Takes the entry that ends at `*end`, and moves that to its start. */
static bool reverse_entry(struct reverse *reverse, uint64_t *end, struct fault *fault)
{
    struct spill *ledger = &reverse->undo->ledger;
    struct entry entry;
    struct bytes bytes;
    if (!spill_read(ledger, *end - sizeof entry, sizeof entry, &bytes, fault))
        return false;
    memcpy(&entry, bytes.data, sizeof entry);
    struct bits bits;
    bits.word_count = entry.word_count;
    size_t bits_size = entry.word_count * sizeof *bits.words;
    size_t size = bits_size + entry.before_size + entry.after_size;
    *end -= sizeof entry + size;
    if (!spill_read(ledger, *end, size, &bytes, fault))
        return false;
    memcpy(bits.words, bytes.data, bits_size);
    if (entry.kind == ENTRY_SELECTED)
        return reverse_selected(reverse, &entry, &bits, bytes_after(bytes, bits_size), fault);
    if (entry.kind == ENTRY_LATER_ROW)
        mark_change(reverse, &entry, &bits);
    else
        add_bits(&entry.subject->later, &bits);
    return true;
}

bool undo_reverse(struct undo *undo, struct fault *fault)
{
    struct reverse reverse = { .undo = undo };
    bool done = true;
    for (uint64_t end = spill_size(&undo->ledger); done && end > 0;)
        done = cancel_check(undo->options.stream.cancel, fault) &&
               reverse_entry(&reverse, &end, fault);
    reverse.text.size = 0;
    done = done && keep(&reverse, false, fault);
    if (done && reverse.marks.fault.kind) {
        *fault = reverse.marks.fault;
        done = false;
    }
    marks_release(&reverse.marks);
    arena_release(&reverse.arena);
    buffer_release(&reverse.text);
    buffer_release(&reverse.comment);
    buffer_release(&reverse.condition);
    return done;
}
