#include "core/rules/trail.h"

#include <strings.h>

#include "core/base/memory.h"
#include "core/base/spill.h"
#include "core/base/text_list.h"
#include "core/binlog/value_text.h"

/* A row's time under another key, in numbers that count the table's changes. */
struct stay {
    uint64_t key;
    uint64_t first;
    uint64_t last;
};

/* A delete, or a change of key. */
struct departure {
    uint64_t number;
    uint64_t old_key;
    uint64_t new_key; /* 0 for a delete */
};

struct trail {
    char *db;
    char *name;
    struct text_list typed; /* the key's values; none when `key` is known */
    uint64_t key;
    struct stay *stays;
    size_t stay_count;
    bool is_second;
    bool needs_second;

    uint64_t number;
    struct spill departures;
    struct row_decoder decoder;
    struct buffer text;
    struct fault doubt;
};

static struct trail *trail_new(const char *db, const char *name)
{
    struct trail *trail = memory_new(1, sizeof *trail);
    trail->db = memory_text(db);
    trail->name = memory_text(name);
    return trail;
}

void trail_free(struct trail *trail)
{
    if (!trail)
        return;
    free(trail->db);
    free(trail->name);
    text_list_release(&trail->typed);
    free(trail->stays);
    spill_release(&trail->departures);
    row_decoder_release(&trail->decoder);
    buffer_release(&trail->text);
    free(trail);
}

static bool check_key(const struct table *table, struct fault *fault)
{
    if (table->key_count > 0)
        return true;
    if (table->names == NAMES_POSITIONAL)
        return fault_set(fault, FAULT_CONFIG, table->doubt,
                         "the key of %s.%s is not certain for some changes", table->db,
                         table->name);
    return fault_set(fault, FAULT_CONFIG, "choose its rows by value with a where rule",
                     "%s.%s has no key to follow a row by", table->db, table->name);
}

struct trail *trail_of_row(const struct row *row, struct fault *fault)
{
    if (!row->table) {
        fault_set(fault, FAULT_USAGE, "select a row", "a statement has no history");
        return nullptr;
    }
    if (!check_key(row->table, fault))
        return nullptr;
    struct trail *trail = trail_new(row->db, row->name);
    trail->key = row_hash_key(row, true, 0, &trail->text);
    return trail;
}

/* Returns what follows the value, or NULL if its quote is not closed. */
static const char *read_typed_value(const char *text, struct buffer *value)
{
    size_t name_size = strcspn(text, "=,'\" ");
    if (name_size > 0 && text[name_size] == '=' && !strchr("=, ", text[name_size + 1]))
        text += name_size + 1;
    if (*text != '\'' && *text != '"') {
        size_t size = strcspn(text, ", ");
        buffer_add(value, text, size);
        return text + size;
    }
    char quote = *text++;
    for (; *text && *text != quote; text++) {
        text += *text == '\\' && text[1];
        buffer_add_char(value, *text);
    }
    return *text ? text + 1 : nullptr;
}

struct trail *trail_of_key(const char *db, const char *name, const char *key, struct fault *fault)
{
    struct trail *trail = trail_new(db, name);
    const char *rest = key;
    while (rest && *(rest += strspn(rest, ", "))) {
        trail->text.size = 0;
        rest = read_typed_value(rest, &trail->text);
        text_list_add(&trail->typed, buffer_text(&trail->text));
    }
    if (rest && trail->typed.count > 0)
        return trail;
    trail_free(trail);
    fault_set(fault, FAULT_USAGE, "give the key's values in order, as 4711 or 7,'two words'", "%s",
              rest ? "the key is missing" : "a quote in the key is not closed");
    return nullptr;
}

bool trail_wants_table(const struct trail *trail, const char *db, const char *name)
{
    int (*compare)(const char *, const char *) = trail->typed.count ? strcasecmp : strcmp;
    return compare(name, trail->name) == 0 && compare(db, trail->db) == 0;
}

static bool is_typed_value(struct buffer *text, const struct value *value, const char *typed)
{
    text->size = 0;
    if (value->kind == VALUE_BINARY && strncasecmp(typed, "0x", 2) == 0) {
        buffer_add_text(text, "0x");
        text_add_hex(text, value->bytes);
    } else {
        text_add_value(text, value);
    }
    return text->size == strlen(typed) && strcasecmp(buffer_text(text), typed) == 0;
}

/* The first row with the typed key fixes the key. */
static void look_for_typed(struct trail *trail, const struct row *row, bool newest)
{
    const struct table *table = row->table;
    if (table->key_count != trail->typed.count) {
        fault_set(&trail->doubt, FAULT_USAGE, nullptr, "the key of %s.%s has %zu column%s, not %zu",
                  table->db, table->name, table->key_count, table->key_count == 1 ? "" : "s",
                  trail->typed.count);
        return;
    }
    for (size_t i = 0; i < table->key_count; i++)
        if (!is_typed_value(&trail->text, row_side(row, table->key[i], newest),
                            trail->typed.items[i]))
            return;
    trail->key = row_hash_key(row, newest, 0, &trail->text);
}

static struct stay *stay_under(const struct trail *trail, uint64_t key)
{
    for (size_t i = 0; i < trail->stay_count; i++) {
        struct stay *stay = &trail->stays[i];
        if (stay->key == key && stay->first <= trail->number && trail->number <= stay->last)
            return stay;
    }
    return nullptr;
}

static void add_stay(struct trail *trail, struct stay stay)
{
    trail->stays = memory_extend(trail->stays, trail->stay_count, sizeof stay);
    trail->stays[trail->stay_count++] = stay;
}

/* Finds the row's earlier keys, from the departures before this change. */
static void trace_back(struct trail *trail, uint64_t key)
{
    struct stay stay = { .key = key, .last = trail->number };
    for (uint64_t end = spill_size(&trail->departures); end > 0; end -= sizeof(struct departure)) {
        struct departure departure;
        struct bytes bytes;
        if (!spill_read(&trail->departures, end - sizeof departure, sizeof departure, &bytes,
                        &trail->doubt))
            break;
        memcpy(&departure, bytes.data, sizeof departure);
        if (departure.old_key == stay.key) {
            stay.first = departure.number + 1; /* that was another row */
            break;
        }
        if (departure.new_key == stay.key) {
            stay.first = departure.number;
            add_stay(trail, stay);
            stay = (struct stay){ .key = departure.old_key, .last = departure.number };
        }
    }
    add_stay(trail, stay);
    trail->needs_second = true;
}

static void follow_departure(struct trail *trail, struct departure departure, bool is_followed)
{
    struct stay *stay = stay_under(trail, departure.old_key);
    if (stay)
        stay->last = trail->number;
    if (is_followed && departure.new_key)
        add_stay(trail, (struct stay){ departure.new_key, trail->number, UINT64_MAX });
    if (!is_followed && departure.new_key && departure.new_key == trail->key)
        trace_back(trail, departure.old_key);
    spill_add(&trail->departures, bytes_of(&departure, sizeof departure), &trail->doubt);
}

static bool keeps_statement(const struct trail *trail, const struct statement *statement)
{
    for (size_t i = 0; i < statement->effect_count; i++) {
        const struct effect *effect = &statement->effects[i];
        if (effect->kind != EFFECT_MENTION && trail_wants_table(trail, effect->db, effect->name))
            return true;
        if (effect->kind == EFFECT_RENAME &&
            trail_wants_table(trail, effect->new_db, effect->new_name))
            return true;
    }
    return false;
}

bool trail_keeps(struct trail *trail, const struct change *change)
{
    if (!change->table)
        return keeps_statement(trail, change->statement);
    if (!trail_wants_table(trail, change->db, change->name))
        return false;
    trail->number++;
    struct row row;
    if (!check_key(change->table, &trail->doubt) ||
        !row_decode(&trail->decoder, change, &row, &trail->doubt))
        return false;
    if (!trail->key)
        look_for_typed(trail, &row, false);
    if (!trail->key && row.op == OP_UPDATE)
        look_for_typed(trail, &row, true);
    uint64_t old_key = row_hash_key(&row, false, 0, &trail->text);
    uint64_t new_key = row.op == OP_UPDATE ? row_hash_key(&row, true, 0, &trail->text) : old_key;
    bool is_followed = old_key == trail->key || stay_under(trail, old_key);
    if (!trail->is_second && (row.op == OP_DELETE || old_key != new_key))
        follow_departure(trail,
                         (struct departure){ trail->number, old_key, row.after ? new_key : 0 },
                         is_followed);
    return is_followed || new_key == trail->key;
}

struct trail *trail_again(const struct trail *trail)
{
    if (!trail->needs_second)
        return nullptr;
    struct trail *again = trail_new(trail->db, trail->name);
    text_list_add_all(&again->typed, &trail->typed);
    again->key = trail->key;
    again->is_second = true;
    for (size_t i = 0; i < trail->stay_count; i++)
        add_stay(again, trail->stays[i]);
    return again;
}

const char *trail_doubt(const struct trail *trail)
{
    return trail->doubt.message;
}
