/* What the parts of undo share. The log is read forwards into a ledger of the selected changes and
 * of all that later touched the same rows; the ledger is then read backwards into SQL. */
#pragma once

#include "core/base/map.h"
#include "core/base/spill.h"
#include "core/binlog/table_cache.h"
#include "core/undo/undo.h"

/* What happened to a row or a table is a set of bits: these, then one for each column that a
 * selected update changed. */
enum {
    BIT_TOUCHED,  /* the row changed in some way */
    BIT_REPLACED, /* it was inserted or deleted, or its key changed; or the table lost its rows */
    BIT_ALTERED,  /* the table lost or renamed a column */
    BIT_FIRST_COLUMN,
    BIT_WORDS = (BIT_FIRST_COLUMN + TABLE_MAX_COLUMNS) / 64 + 1,
};

struct bits {
    size_t word_count;
    uint64_t words[BIT_WORDS];
};

/* A foreign key of another table that refers to this one, and changes rows by itself. */
struct child {
    struct table *table; /* held */
    const struct foreign_key *key;
    bool cascaded; /* in the selection, maybe */
};

/* A table with selected changes. */
struct subject {
    uint64_t seed;
    const char *db;
    const char *name;
    struct map column_bits; /* by name; of size_t */
    struct child *children;
    size_t child_count;
    struct table *last_table; /* of its last selected change */
    bool without_rollback;    /* as of that change */
    struct bits later;        /* while reading backwards: what happened to the whole table */
    struct text_list triggers;
};

enum entry_kind { ENTRY_SELECTED, ENTRY_LATER_ROW, ENTRY_LATER_TABLE };

/* In the ledger it follows its words of bits and its two images. */
struct entry {
    enum entry_kind kind;
    enum change_op op;
    bool no_foreign_key_checks;
    bool after_has_options;
    struct subject *subject;
    struct table *table; /* ENTRY_SELECTED */
    uint64_t old_key;    /* hashes; the same unless an update changed the key */
    uint64_t new_key;
    size_t word_count;
    size_t before_size;
    size_t after_size;
};

struct undo {
    struct undo_options options;
    struct server *server; /* NULL for files */
    struct map subjects;   /* by database and name */
    struct table **tables; /* held: those of the selected changes */
    size_t table_count;
    struct arena arena;
    struct spill ledger;

    uint64_t filtered; /* changes in the range that the rules left out */
    struct transaction first_selected;
    struct transaction last_selected;
    struct position read_until;
    struct buffer irreversible;  /* comment lines, of the first few */
    uint64_t unclear_statements; /* later ones that may have changed any table */
    struct buffer unclear;

    /* With GTIDs, MySQL refuses a transaction that has both kinds of table. */
    struct spill statements;
    struct spill statements_without_rollback;
    struct spill apart;
    struct undo_summary summary;
};

static inline void bits_set(struct bits *bits, size_t bit)
{
    bit %= BIT_WORDS * 64;
    while (bits->word_count <= bit / 64)
        bits->words[bits->word_count++] = 0;
    bits->words[bit / 64] |= UINT64_C(1) << (bit % 64);
}

static inline bool bits_have(const struct bits *bits, size_t bit)
{
    bit %= BIT_WORDS * 64;
    return bit / 64 < bits->word_count && (bits->words[bit / 64] >> (bit % 64) & 1);
}

/* gather.c: reads the log into the ledger. */
bool undo_gather(struct undo *undo, struct fault *fault);
/* reverse.c: reads the ledger into `statements` and `apart`. */
bool undo_reverse(struct undo *undo, struct fault *fault);

/* subject.c */
struct subject *subject_find(struct undo *undo, const char *db, const char *name);
/* Holds the definition, and makes its table a subject if it is not one yet. */
struct subject *subject_add_table(struct undo *undo, struct table *table);
/* The column's bit, or 0 when it has none. */
size_t subject_column_bit(const struct subject *subject, const char *name);
size_t subject_add_column_bit(struct undo *undo, struct subject *subject, const char *name);
/* Finds the subjects' children and triggers, as far as the account may see them. */
bool subjects_read_relatives(struct undo *undo, struct fault *fault);
void subjects_release(struct undo *undo);
