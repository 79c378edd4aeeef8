#include "core/stream/row.h"

static bool decode_image(struct row_decoder *decoder, const struct row *row,
                         const struct image *image, const struct value **decoded,
                         struct fault *fault)
{
    if (!image->encoded.data)
        return true;
    struct value *values = arena_take(&decoder->arena, row->table->column_count * sizeof *values);
    if (!image_decode(row->table, image, row->before, values, &decoder->arena, fault))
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
