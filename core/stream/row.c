#include "core/stream/row.h"

#include <xxhash.h>

#include "core/binlog/value_text.h"

static bool decode_image(struct row_decoder *decoder, const struct row *row,
                         const struct image *image, const struct value **decoded,
                         struct fault *fault)
{
    if (!image->encoded.data)
        return true;
    struct value *values = arena_take(&decoder->arena, row->table->column_count * sizeof *values);
    if (row->before ? !image_decode_update(row->table, &row->change->before, image, row->before,
                                           values, &decoder->arena, fault)
                    : !image_decode(row->table, image, nullptr, values, &decoder->arena, fault))
        return false;
    *decoded = values;
    return true;
}

bool row_decode(struct row_decoder *decoder, const struct change *change, struct row *row,
                struct fault *fault)
{
    *row = (struct row){
        .change = change,
        .op = change->op,
        .db = change->db,
        .name = change->name,
        .sql = change->sql,
    };
    if (!change->table)
        return true;
    row->table = table_settled(change->table);
    arena_reset(&decoder->arena);
    if (decode_image(decoder, row, &change->before, &row->before, fault) &&
        decode_image(decoder, row, &change->after, &row->after, fault))
        return true;
    char position[POSITION_TEXT_SIZE];
    return fault_locate(fault, "%s.%s at %s", change->db, change->name,
                        position_text(&change->transaction->start, position));
}

void row_decoder_release(struct row_decoder *decoder)
{
    arena_release(&decoder->arena);
}

uint64_t row_hash_key(const struct row *row, bool newest, uint64_t seed, struct buffer *scratch)
{
    const struct table *table = row->table;
    uint64_t hash = seed;
    for (size_t i = 0; i < (table->key_count ? table->key_count : table->column_count); i++) {
        const struct value *value = row_side(row, table->key_count ? table->key[i] : i, newest);
        scratch->size = 0;
        buffer_add_char(scratch, value->kind == VALUE_NULL ? 'n' : 'v');
        text_add_value(scratch, value);
        hash = XXH3_64bits_withSeed(scratch->data, scratch->size, hash);
    }
    return hash;
}
