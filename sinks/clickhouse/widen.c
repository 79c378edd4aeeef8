/* A column starts with the type that suits its everyday values, and takes a wider one at the first
 * value that it cannot hold: a date column becomes text at a zero date. */
#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "sinks/clickhouse/backlog.h"
#include "sinks/clickhouse/ddl.h"
#include "sinks/clickhouse/encode.h"
#include "sinks/clickhouse/fitting.h"

static bool is_time(const struct type *type)
{
    return type->family == FAMILY_DATE || type->family == FAMILY_DATETIME;
}

static bool holds(const struct type *type, const struct value *value)
{
    struct buffer ignored = {};
    bool fits = put_value(&ignored, type, value);
    buffer_release(&ignored);
    return fits;
}

/* Only a type in which the rows that are there read as before. */
static bool choose_type(struct arena *arena, const struct slot *slot, const struct column *column,
                        const struct value *value, unsigned release, struct type *wider)
{
    const struct type *now = &slot->type;
    if (value->kind <= VALUE_NULL) {
        *wider = type_named(arena, now->bare, true, release);
        return value->kind == VALUE_NULL && !slot->field->in_key;
    }
    *wider = type_for_column(arena, column, now->nullable, release);
    if (!type_covers(wider, now))
        return false;
    if (holds(wider, value))
        return strcmp(wider->bare, now->bare) != 0;
    bool prints_alike = is_time(now) && wider->scale == now->scale;
    *wider = type_named(arena, "String", now->nullable, release);
    return prints_alike;
}

/* ClickHouse cannot alter a key, so the rows move to a new table. With no `changed` field, the key
 * gains _stored. */
static bool rebuild(struct share *share, struct relation *relation, const struct field *changed,
                    const struct type *wider, struct fault *fault)
{
    struct endpoint *endpoint = share->warehouse->endpoint;
    struct relation *draft = &share->site->draft;
    struct outline outline = {};
    struct buffer names = {};
    for (size_t i = 0; i < relation->outline.count; i++) {
        const struct field *field = &relation->outline.fields[i];
        if (field->role == ROLE_SIGN && !changed)
            outline_add_role(&outline, ROLE_STORED, endpoint->release);
        if (field->computed)
            continue;
        outline_add(&outline, field->name, field == changed ? *wider : field->type);
        buffer_format(&names, "%s%s", names.size ? ", " : "", field->quoted);
    }
    char *order = memory_format("%s%s", relation->outline.order, changed ? "" : ", _stored");
    outline.order = order;
    const char *list = buffer_text(&names);
    bool done =
        ddl_create(endpoint, draft, &outline, fault) &&
        endpoint_run(endpoint, ERRAND_WORK, fault, "INSERT INTO %s (%s) SELECT %s FROM %s FINAL",
                     draft->quoted, list, list, relation->quoted) &&
        (relation == &share->site->live ? fitting_install(share, draft, fault)
                                        : ddl_replace(endpoint, draft, relation, fault));
    free(order);
    buffer_release(&names);
    outline_release(&outline);
    return done;
}

static bool retype(struct share *share, struct relation *relation, const struct field *field,
                   const struct type *wider, const struct value *value, struct fault *fault)
{
    struct buffer text = {};
    text_add_value(&text, value);
    listener_notice(share->warehouse->options->listener, NOTICE_WARNING,
                    "the column %s of %s in ClickHouse becomes %s, since %s cannot hold %s",
                    field->name, share->site->live.label, wider->text, field->type.text,
                    value->kind == VALUE_NULL ? "NULL" : buffer_text(&text));
    text.size = 0;
    buffer_format(&text, " MODIFY COLUMN %s %s,", field->quoted, wider->text);
    bool done = field->in_key || (!endpoint_is_modern(share->warehouse->endpoint) &&
                                  outline_has_parts_of(&relation->outline, field->name))
                    ? rebuild(share, relation, field, wider, fault)
                    : ddl_alter(share->warehouse->endpoint, relation, &text, fault);
    buffer_release(&text);
    return done;
}

bool fitting_widen(struct share *share, const struct misfit *misfit, const struct value *values,
                   bool *widened, struct fault *fault)
{
    const struct binding *binding = &share->binding;
    const struct slot *slot = misfit->slot;
    struct relation *relation = binding->relation;
    if (!share->site->own && relation == &share->site->live)
        return true;
    struct arena arena = {};
    struct type wider = {};
    *widened = slot
                   ? choose_type(&arena, slot, &binding->table->columns[slot->column],
                                 &values[slot->column], share->warehouse->endpoint->release, &wider)
                   : !outline_find_role(&relation->outline, ROLE_STORED);
    bool done = !*widened ||
                (backlog_drain(share->warehouse, fault) &&
                 (slot ? retype(share, relation, slot->field, &wider, &values[slot->column], fault)
                       : rebuild(share, relation, nullptr, nullptr, fault)));
    arena_release(&arena);
    return done;
}
