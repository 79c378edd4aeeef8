#include "core/schema/statement.h"

#include "core/base/memory.h"

struct kept_statement {
    struct statement statement; /* first, so that its address is the whole's */
    struct arena arena;
};

static struct effect copy_effect(struct arena *arena, const struct effect *effect)
{
    struct effect copy = *effect;
    copy.db = arena_text(arena, effect->db);
    copy.name = arena_text(arena, effect->name);
    copy.new_db = arena_text(arena, effect->new_db);
    copy.new_name = arena_text(arena, effect->new_name);
    table_hold(copy.before);
    table_hold(copy.after);
    if (effect->origins) {
        size_t size = effect->after->column_count * sizeof *effect->origins;
        copy.origins = memcpy(arena_take(arena, size), effect->origins, size);
        struct value *fills = arena_new(arena, effect->after->column_count, sizeof *fills);
        for (size_t i = 0; i < effect->after->column_count; i++)
            fills[i] = value_copy(&effect->fills[i], arena);
        copy.fills = fills;
    }
    return copy;
}

struct statement *statement_copy(const struct statement *statement)
{
    struct kept_statement *kept = memory_new(1, sizeof *kept);
    struct arena *arena = &kept->arena;
    struct effect *effects = arena_new(arena, statement->effect_count, sizeof *effects);
    for (size_t i = 0; i < statement->effect_count; i++)
        effects[i] = copy_effect(arena, &statement->effects[i]);
    struct statement *copy = &kept->statement;
    *copy = *statement;
    copy->verb = arena_text(arena, statement->verb);
    copy->object = arena_text(arena, statement->object);
    copy->session_db = arena_text(arena, statement->session_db);
    copy->time_zone = arena_text(arena, statement->time_zone);
    copy->sql = arena_copy(arena, statement->sql);
    copy->effects = effects;
    return copy;
}

void statement_free(struct statement *statement)
{
    if (!statement)
        return;
    for (size_t i = 0; i < statement->effect_count; i++) {
        table_release(statement->effects[i].before);
        table_release(statement->effects[i].after);
    }
    struct kept_statement *kept = (struct kept_statement *)statement;
    arena_release(&kept->arena);
    free(kept);
}
