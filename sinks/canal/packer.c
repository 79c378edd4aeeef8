#include "sinks/canal/packer.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/value_text.h"
#include "core/format/envelope.h"
#include "core/stream/stream.h"
#include "sinks/canal/fields.h"

enum {
    MOST_ROW_BYTES = 1 << 30,
    EVENT_ENTRY_BYTES = 1 << 20, /* an event's rows are split only past this */
    COPIED_ENTRY_BYTES = 32 << 10,
    KEEP_BYTES = 4 << 20,
};

enum { SOURCE_MYSQL = 2, ENTRIES_FIELD = 2, ROWS_FIELD = 12, MOST_PROPERTIES = 4 };

static Wire__Header header_at(struct packer *packer, uint64_t offset)
{
    const struct transaction *transaction = &packer->transaction;
    Wire__Header header = WIRE__HEADER__INIT;
    header.has_version = header.has_file = header.has_offset = header.has_server_id =
        header.has_time_ms = header.has_source_type = true;
    header.version = 1;
    header.file = field_string(bytes_of_text(transaction->start.file), &packer->arena);
    header.offset = offset;
    header.server_id = transaction->server_id;
    header.encoding = (char *)"UTF-8";
    header.time_ms = transaction->commit_us / SECOND_US * 1000;
    header.source_type = SOURCE_MYSQL;
    header.has_gtids = packer->gtids.size > 0;
    header.gtids = field_bytes(buffer_bytes(&packer->gtids));
    return header;
}

static void add_property(Wire__Header *header, struct arena *arena, const char *key,
                         const char *value)
{
    Wire__Pair *pair = arena_take(arena, sizeof *pair);
    *pair = (Wire__Pair)WIRE__PAIR__INIT;
    pair->key = (char *)key;
    pair->value = (char *)value;
    header->properties[header->n_properties++] = pair;
}

static const char *digits_of(uint64_t number, struct arena *arena)
{
    struct buffer *digits = arena_draft(arena);
    text_add_uint(digits, number);
    return arena_text(arena, buffer_text(digits));
}

static void add_properties(struct packer *packer, Wire__Header *header)
{
    const struct transaction *transaction = &packer->transaction;
    const struct logical_clock *clock = &transaction->clock;
    struct arena *arena = &packer->arena;
    header->properties = (Wire__Pair **)arena_take(arena, MOST_PROPERTIES * sizeof(void *));
    if (*transaction->gtid)
        add_property(header, arena, "curtGtid", transaction->gtid);
    if (header->has_gtids && clock->sequence_number > 0) {
        add_property(header, arena, "curtGtidSn", digits_of(clock->sequence_number, arena));
        add_property(header, arena, "curtGtidLct", digits_of(clock->last_committed, arena));
    }
    if (packer->rows > 0)
        add_property(header, arena, "rowsCount", digits_of(packer->rows, arena));
}

/* Makes an entry of the body, rows and names that the packer holds, and empties those. */
static void make_entry(struct packer *packer, enum entry_kind kind, Wire__Header header)
{
    add_properties(packer, &header);
    Wire__Entry message = WIRE__ENTRY__INIT;
    message.header = &header;
    message.has_type = true;
    message.type = kind == ENTRY_BEGIN ? WIRE__ENTRY_TYPE__BEGIN
                   : kind == ENTRY_END ? WIRE__ENTRY_TYPE__END
                                       : WIRE__ENTRY_TYPE__CHANGE;
    message.has_body = packer->body.size > 0;
    message.body = field_bytes(buffer_bytes(&packer->body));

    size_t size = wire__entry__get_packed_size(&message);
    size_t names_size = packer->names.size;
    struct entry *entry =
        memory_resize(nullptr, 1, sizeof *entry + FIELD_HEAD_BYTES + size + names_size);
    *entry = (struct entry){ .commit_us = packer->transaction.commit_us,
                             .names_size = names_size,
                             .rows = packer->rows,
                             .kind = kind };
    uint8_t *to = field_put_length(entry->data, ENTRIES_FIELD, size);
    to += wire__entry__pack(&message, to);
    entry->size = (size_t)(to - entry->data);
    if (names_size > 0)
        memcpy(to, packer->names.data, names_size);
    entry_list_join(&packer->made,
                    &(struct entry_list){ entry, entry, 1, entry->size, entry->rows });

    buffer_reset(&packer->body, KEEP_BYTES);
    arena_reset(&packer->arena);
    packer->names.size = packer->rows = 0;
}

void packer_finish_entry(struct packer *packer)
{
    if (packer->body.size == 0)
        return;
    Wire__Header header = header_at(packer, packer->offset);
    header.has_db = header.has_table = header.has_event_bytes = header.has_event = true;
    header.db = field_string(buffer_bytes(&packer->db), &packer->arena);
    header.table = field_string(buffer_bytes(&packer->name), &packer->arena);
    header.event_bytes = packer->log_bytes;
    header.event = packer->event;
    make_entry(packer, packer->kind, header);
    table_release(packer->table);
    packer->table = nullptr;
}

static void begin(struct packer *packer)
{
    Wire__Begin body = WIRE__BEGIN__INIT;
    body.thread_id = packer->transaction.thread_id;
    body.has_thread_id = body.thread_id != 0;
    field_add_message(&packer->body, &body.base);
    make_entry(packer, ENTRY_BEGIN, header_at(packer, packer->transaction.start.offset));
    packer->begun = true;
}

static void end(struct packer *packer)
{
    const struct transaction *transaction = &packer->transaction;
    Wire__End body = WIRE__END__INIT;
    body.xid = (char *)digits_of(transaction->xid, &packer->arena);
    field_add_message(&packer->body, &body.base);
    Wire__Header header = header_at(packer, transaction->start.offset);
    if (transaction->last_event_offset) {
        header.offset = transaction->last_event_offset;
        header.has_event_bytes = true;
        header.event_bytes = transaction->end_offset - header.offset;
    }
    make_entry(packer, ENTRY_END, header);
    packer->begun = false;
}

static void add_name(struct buffer *names, const char *db, const char *name)
{
    buffer_add_text(names, db);
    buffer_add_char(names, '.');
    buffer_add(names, name, strlen(name) + 1);
}

/* As in Canal, DDL passes a filter if any of its tables does, and other statements always pass. */
static void add_names(struct packer *packer, const struct row *row)
{
    if (packer->event == CANAL_QUERY || row->op == OP_STATEMENT)
        return;
    add_name(&packer->names, row->db, row->name);
    const struct statement *statement = row->change->statement;
    for (size_t i = 0; statement && i < statement->effect_count; i++) {
        const struct effect *effect = &statement->effects[i];
        if (i > 0)
            add_name(&packer->names, effect->db, effect->name);
        if (effect->kind == EFFECT_RENAME)
            add_name(&packer->names, effect->new_db, effect->new_name);
    }
}

static void start_change(struct packer *packer, const struct row *row, enum canal_event event)
{
    packer_finish_entry(packer);
    bool is_ddl = row->op == OP_DDL || row->op == OP_TRUNCATE;
    if (!is_ddl && !packer->begun && !packer->omits_transactions)
        begin(packer);
    const char *db = nullptr;
    const char *name = nullptr;
    canal_subject(row, &db, &name);
    packer->db.size = packer->name.size = packer->log_bytes = 0;
    buffer_add_text(&packer->db, db);
    buffer_add_text(&packer->name, name);
    packer->table = table_hold(row->table);
    packer->event = event;
    packer->kind = is_ddl ? ENTRY_DDL : ENTRY_CHANGE;
    packer->offset =
        row->op == OP_SNAPSHOT ? packer->transaction.start.offset : row->change->event_offset;
    add_names(packer, row);

    Wire__Change body = WIRE__CHANGE__INIT;
    body.has_event = body.has_is_ddl = true;
    body.event = event;
    body.is_ddl = is_ddl;
    body.table_id = row->change->table_id;
    body.has_table_id = body.table_id != 0;
    if (!row->table) {
        body.has_sql = body.has_session_db = true;
        body.sql = field_string(row->sql, &packer->arena);
        body.session_db =
            field_string(bytes_of_text(row->change->statement->session_db), &packer->arena);
    }
    field_add_message(&packer->body, &body.base);
}

static bool continues(const struct packer *packer, const struct row *row, enum canal_event event)
{
    if (!row->table || row->table != packer->table || event != packer->event)
        return false;
    if (row->op == OP_SNAPSHOT)
        return packer->body.size < COPIED_ENTRY_BYTES;
    return row->change->event_offset == packer->offset && packer->body.size < EVENT_ENTRY_BYTES;
}

static void start_transaction(struct packer *packer, const struct transaction *transaction)
{
    packer->transaction = *transaction;
    packer->in_transaction = true;
    packer->gtids.size = 0;
    if (packer->options->gtids_of)
        stream_gtids(packer->options->gtids_of, &packer->gtids);
}

void packer_init(struct packer *packer, const struct sink_options *options)
{
    packer->options = options;
    packer->omits_transactions = sink_setting(options, "canal-no-transactions", nullptr) != nullptr;
}

/* With no entry to acknowledge, a dead letter would hold the checkpoint back. */
static bool refuse_size(const struct row *row, struct fault *fault)
{
    struct buffer identity = {};
    sink_identify_row(&identity, row);
    fault_set(fault, FAULT_CONFIG, "leave its large column out with --drop",
              "%s is over 1 GiB in Canal's protocol", buffer_text(&identity));
    buffer_release(&identity);
    return false;
}

bool packer_add(struct packer *packer, const struct row *row, uint64_t serial, struct fault *fault)
{
    if (row->table && !envelope_check_row(canal_format.name, false, row, fault))
        return false;
    struct bytes encoded = row->table ? columns_encode(&packer->columns, row) : row->sql;
    if (encoded.size > MOST_ROW_BYTES)
        return refuse_size(row, fault);
    if (!packer->in_transaction)
        start_transaction(packer, row->change->transaction);
    packer->serial = serial;
    enum canal_event event = canal_event_of(row);
    if (!continues(packer, row, event))
        start_change(packer, row, event);
    packer->log_bytes += row->change->bytes;
    if (row->table) {
        uint8_t *to = buffer_reserve(&packer->body, FIELD_HEAD_BYTES + encoded.size);
        buffer_commit(&packer->body, field_put_length(to, ROWS_FIELD, encoded.size));
        buffer_add_bytes(&packer->body, encoded);
        packer->rows++;
    }
    return true;
}

void packer_commit(struct packer *packer)
{
    packer_finish_entry(packer);
    if (packer->begun)
        end(packer);
    if (packer->made.last)
        packer->made.last->serial = packer->serial;
    packer->in_transaction = false;
}

void packer_release(struct packer *packer)
{
    entry_list_release(&packer->made);
    columns_release(&packer->columns);
    arena_release(&packer->arena);
    table_release(packer->table);
    buffer_release(&packer->gtids);
    buffer_release(&packer->body);
    buffer_release(&packer->db);
    buffer_release(&packer->name);
    buffer_release(&packer->names);
}
