#include "core/forward/batch.h"

#include <openssl/evp.h>
#include <xxhash.h>

#include "core/base/memory.h"
#include "core/base/vital.h"

enum { FIRST_CAPACITY = 8 };

struct batch_key {
    uint64_t hash;
    struct bytes identity; /* empty for a row that was appended */
};

bool mirror_has_key(const struct table *table)
{
    for (size_t i = 0; i < table->key_count; i++)
        if (table->columns[table->key[i]].hidden)
            return false;
    return table->key_count > 0;
}

static void add_number(struct buffer *out, uint64_t number)
{
    number = htole64(number);
    buffer_add(out, &number, sizeof number);
}

static void add_moment(struct buffer *out, const struct moment *at)
{
    add_number(out, (uint64_t)at->year << 16 | (uint64_t)at->month << 8 | at->day);
    add_number(out, (uint64_t)at->hour << 24 | (uint64_t)at->minute << 16 |
                        (uint64_t)at->second << 8 | at->negative);
    add_number(out, at->microsecond);
}

/* Digests are stored, so this spelling is the same on every machine and must not change. */
static void add_identity(struct buffer *out, const struct value *value)
{
    /* Two stored values can read the same: ambiguous text, and some of an ENUM or a SET. */
    bool ambiguous = value->kind == VALUE_TEXT && value->stored;
    bool hides = value_hides_member(value);
    buffer_add_char(out, (char)((value->kind > VALUE_NULL) + (ambiguous || hides)));
    if (hides)
        add_number(out, value->natural);
    uint32_t single = 0;
    switch (value->kind) {
    case VALUE_ABSENT:
    case VALUE_NULL:
        break;
    case VALUE_INT:
    case VALUE_UINT:
    case VALUE_SIGNLESS:
    case VALUE_DOUBLE:
        add_number(out, value->natural);
        break;
    case VALUE_FLOAT:
        memcpy(&single, &value->single, sizeof single);
        add_number(out, single);
        break;
    case VALUE_DATE:
    case VALUE_TIME:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        add_moment(out, &value->moment);
        break;
    default:
        add_number(out, ambiguous ? value->stored->size : value->bytes.size);
        buffer_add_bytes(out, ambiguous ? *value->stored : value->bytes);
    }
}

void mirror_digest(const struct table *table, const struct value *values, struct buffer *scratch,
                   uint8_t digest[DIGEST_SIZE])
{
    scratch->size = 0;
    for (size_t i = 0; i < table->column_count; i++)
        if (!table->columns[i].hidden)
            add_identity(scratch, &values[i]);
    uint8_t whole[EVP_MAX_MD_SIZE];
    if (!EVP_Digest(scratch->data, scratch->size, whole, nullptr, EVP_sha256(), nullptr))
        vital_lack_memory();
    memcpy(digest, whole, DIGEST_SIZE);
}

static uint32_t *find_slot(const struct batch *batch, const struct batch_key *key)
{
    size_t mask = batch->slot_count - 1;
    for (size_t i = key->hash & mask;; i = (i + 1) & mask) {
        uint32_t *slot = &batch->slots[i];
        if (*slot == 0)
            return slot;
        const struct batch_key *other = &batch->keys[*slot - 1];
        if (other->hash == key->hash && bytes_equal(other->identity, key->identity))
            return slot;
    }
}

static void make_room(struct batch *batch)
{
    if (batch->count < batch->capacity)
        return;
    batch->capacity = batch->capacity ? batch->capacity * 4 : FIRST_CAPACITY;
    batch->writes = memory_resize(batch->writes, batch->capacity, sizeof *batch->writes);
    batch->keys = memory_resize(batch->keys, batch->capacity, sizeof *batch->keys);
    free(batch->slots);
    batch->slot_count = batch->capacity * 2;
    batch->slots = memory_new(batch->slot_count, sizeof *batch->slots);
    for (size_t i = 0; i < batch->count; i++)
        if (batch->keys[i].identity.size)
            *find_slot(batch, &batch->keys[i]) = (uint32_t)i + 1;
}

static struct write *add_write(struct batch *batch, enum write_kind kind, struct table *table,
                               struct batch_key key)
{
    if (!batch->table)
        batch->table = table_hold(table);
    batch->keys[batch->count] = key;
    struct write *write = &batch->writes[batch->count++];
    *write = (struct write){
        .kind = kind,
        .table = table,
        .values = arena_take(&batch->arena, table->column_count * sizeof *write->values),
    };
    return write;
}

static void place_write(struct batch *batch, struct write *write, const struct position *at)
{
    if (!batch->file || strcmp(batch->file, at->file) != 0)
        batch->file = arena_text(&batch->arena, at->file);
    write->file = batch->file;
    write->offset = at->offset;
}

static void keep_all(struct batch *batch, struct write *write, const struct value *values)
{
    for (size_t i = 0; i < batch->table->column_count; i++)
        write->values[i] = value_copy(&values[i], &batch->arena);
}

/* Most are as they were, and need no more memory. */
static void keep_changed(struct batch *batch, struct write *write, const struct value *values,
                         bool is_patch)
{
    for (size_t i = 0; i < batch->table->column_count; i++)
        if (values[i].kind == VALUE_ABSENT ? !is_patch
                                           : !value_equal(&values[i], &write->values[i]))
            write->values[i] = value_copy(&values[i], &batch->arena);
}

static void fold_again(struct batch *batch, struct write *write, enum write_kind kind,
                       const struct value *values)
{
    switch (kind) {
    case WRITE_INSERT:
    case WRITE_REPLACE:
        write->kind = write->kind == WRITE_INSERT ? WRITE_INSERT : WRITE_REPLACE;
        keep_changed(batch, write, values, false);
        break;
    case WRITE_PATCH:
        if (write->kind != WRITE_DELETE)
            keep_changed(batch, write, values, true);
        break;
    case WRITE_DELETE:
        write->kind = WRITE_DELETE;
        break;
    case WRITE_ADD:
    case WRITE_REMOVE:
        if (write->copies == 0)
            write->kind = kind;
        write->copies = write->kind == kind ? write->copies + 1 : write->copies - 1;
        break;
    }
}

static bool is_multiset(enum write_kind kind)
{
    return kind == WRITE_ADD || kind == WRITE_REMOVE;
}

void batch_fold(struct batch *batch, enum write_kind kind, struct table *table,
                const struct value *values, const struct position *at)
{
    uint8_t digest[DIGEST_SIZE];
    struct batch_key key = {};
    if (is_multiset(kind)) {
        mirror_digest(table, values, &batch->scratch, digest);
        key.identity = bytes_of(digest, sizeof digest);
    } else {
        batch->scratch.size = 0;
        for (size_t i = 0; i < table->key_count; i++)
            add_identity(&batch->scratch, &values[table->key[i]]);
        key.identity = buffer_bytes(&batch->scratch);
    }
    key.hash = XXH3_64bits(key.identity.data, key.identity.size);
    make_room(batch);
    uint32_t *slot = find_slot(batch, &key);
    if (*slot) {
        fold_again(batch, &batch->writes[*slot - 1], kind, values);
    } else {
        key.identity = arena_copy(&batch->arena, key.identity);
        struct write *write = add_write(batch, kind, table, key);
        *slot = (uint32_t)batch->count;
        if (is_multiset(kind)) {
            write->digest = key.identity.data;
            write->copies = 1;
        }
        keep_all(batch, write, values);
    }
    place_write(batch, &batch->writes[*slot - 1], at);
}

void batch_append(struct batch *batch, struct table *table, const struct value *values,
                  const struct position *at)
{
    make_room(batch);
    struct write *write = add_write(batch, WRITE_INSERT, table, (struct batch_key){});
    write->copied = true;
    keep_all(batch, write, values);
    place_write(batch, write, at);
}

void batch_seal(struct batch *batch)
{
    if (batch->count == 0 || !is_multiset(batch->writes[0].kind))
        return;
    size_t kept = 0;
    for (size_t i = 0; i < batch->count; i++)
        if (batch->writes[i].copies)
            batch->writes[kept++] = batch->writes[i];
    batch->count = kept;
}

size_t batch_bytes(const struct batch *batch)
{
    return batch->arena.held_bytes + batch->scratch.capacity +
           batch->count * (sizeof *batch->writes + sizeof *batch->keys);
}

void batch_release(struct batch *batch)
{
    table_release(batch->table);
    free(batch->writes);
    free(batch->keys);
    free(batch->slots);
    arena_release(&batch->arena);
    buffer_release(&batch->scratch);
    *batch = (struct batch){};
}
