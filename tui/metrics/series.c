#include "tui/metrics/series.h"

#include <inttypes.h>
#include <math.h>

#include "config.h"
#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/utf8.h"

enum { CONTROL_PICTURES = 0x2400, DELETE_PICTURE = 0x2421 };

enum figure {
    UP,
    LAG,
    READ_FILE,
    READ_OFFSET,
    SAVED_FILE,
    SAVED_OFFSET,
    SAVED_AT,
    RETRIES,
    TRANSACTIONS,
    BYTES_READ,
    COPY_DONE,
    COPY_TOTAL,
    CLIENTS,
    CLIENT_LAG,
    UNACKNOWLEDGED,
};

struct table_lines {
    const char *forward;
    struct buffer *rows;
    struct buffer *bytes;
};

/* The format can escape no control character but the newline, and curl prints to a terminal. */
static void add_escaped(struct buffer *out, const char *text)
{
    struct arena arena = {};
    struct bytes valid = utf8_repair(bytes_of_text(text), &arena);
    for (size_t i = 0; i < valid.size; i++) {
        uint8_t byte = valid.data[i];
        if (byte == '\n' || byte == '"' || byte == '\\') {
            buffer_format(out, "\\%c", byte == '\n' ? 'n' : byte);
        } else if (byte < ' ' || byte == 0x7F) {
            uint32_t picture = byte < ' ' ? CONTROL_PICTURES + (uint32_t)byte : DELETE_PICTURE;
            buffer_commit(out, utf8_put(buffer_reserve(out, 4), picture));
        } else if (byte == 0xC2 && valid.data[i + 1] < 0xA0) {
            buffer_format(out, "<%02X>", valid.data[++i]);
        } else {
            buffer_add(out, &byte, 1);
        }
    }
    arena_release(&arena);
}

/* `lead` is what comes before the label's name. */
static void add_label(struct buffer *out, const char *lead, const char *name, const char *value)
{
    buffer_format(out, "%s%s=\"", lead, name);
    add_escaped(out, value);
    buffer_add_char(out, '"');
}

static void add_heading(struct buffer *out, const char *name, const char *type, const char *help)
{
    int size = (int)(strlen(name) - (strcmp(type, "histogram") == 0 ? strlen("_bucket") : 0));
    buffer_format(out, "# HELP %.*s %s\n# TYPE %.*s %s\n", size, name, help, size, name, type);
}

/* Not %f, whose decimal point goes by the console's locale. */
static void add_number(struct buffer *out, double value)
{
    uint64_t whole = (uint64_t)value;
    unsigned thousandths = (unsigned)((value - (double)whole) * 1000);
    buffer_format(out, thousandths ? "%" PRIu64 ".%03u\n" : "%" PRIu64 "\n", whole, thousandths);
}

void series_add_family(struct buffer *out, const struct family *family, bool by_destination,
                       const struct subject *subjects, size_t count)
{
    bool headed = !family->help;
    for (size_t i = 0; i < count; i++) {
        const struct subject *subject = &subjects[i];
        const char *name = by_destination ? subject->canal_destination : subject->status.name;
        double value = name ? family->value(subject, family->which) : NAN;
        if (!name || isnan(value))
            continue;
        if (!headed)
            add_heading(out, family->name, family->type, family->help);
        headed = true;
        buffer_add_text(out, family->name);
        add_label(out, "{", by_destination ? "destination" : "forward", name);
        buffer_format(out, "%s} ", family->labels ? family->labels : "");
        add_number(out, value);
    }
}

int64_t series_delay_us(const struct subject *subject, enum reader_stage stage)
{
    int64_t since_us = forward_readers(subject->forward)->stages[stage].waiting_since_us;
    /* A forward that is cut off cannot see how far behind it is, yet an alert on lag must fire. */
    int64_t trouble_us = subject->status.trouble_since_us;
    if (trouble_us && (!since_us || trouble_us < since_us))
        since_us = trouble_us;
    int64_t age_us = since_us ? clock_wall_us() - since_us : 0;
    return age_us > subject->status.lag_us ? age_us : subject->status.lag_us;
}

static double reader_figure(const struct subject *subject, unsigned which)
{
    const struct readers *readers = forward_readers(subject->forward);
    if (!readers->served)
        return NAN;
    if (which == CLIENT_LAG)
        return (double)series_delay_us(subject, READERS_ACKNOWLEDGED) / SECOND_US;
    if (which == CLIENTS)
        return (double)readers->connections;
    uint64_t acknowledged = readers->stages[READERS_ACKNOWLEDGED].bytes;
    return (double)(readers->stages[READERS_OFFERED].bytes - acknowledged);
}

static double position_figure(const struct subject *subject, unsigned which)
{
    const struct forward_status *status = &subject->status;
    const struct position *position = which >= SAVED_FILE ? &status->saved : &status->read;
    if (!*position->file)
        return NAN;
    return (double)(which == READ_FILE || which == SAVED_FILE ? position_file_number(position)
                                                              : position->offset);
}

static double figure(const struct subject *subject, unsigned which)
{
    const struct forward_status *status = &subject->status;
    switch (which) {
    case UP:
        return status->trouble_since_us == 0;
    case LAG:
        return (double)series_delay_us(subject, READERS_OFFERED) / SECOND_US;
    case SAVED_AT:
        return status->saved_at_us ? (double)status->saved_at_us / SECOND_US : NAN;
    case RETRIES:
        return (double)status->retries;
    case TRANSACTIONS:
        return (double)status->transactions;
    case BYTES_READ:
        return (double)status->bytes_read;
    default:
        return *status->copying ? (double)(which == COPY_DONE ? status->done : status->total) : NAN;
    }
}

static const struct family families[] = {
    { "rowtap_up", "gauge", "0 while the forward is retrying or has failed", nullptr, figure, UP },
    { "rowtap_lag_seconds", "gauge", "How far it is behind the source", nullptr, figure, LAG },
    { "rowtap_read_file_number", "gauge", "The number of the binlog file that it reads", nullptr,
      position_figure, READ_FILE },
    { "rowtap_read_offset_bytes", "gauge", "The offset in that file", nullptr, position_figure,
      READ_OFFSET },
    { "rowtap_checkpoint_file_number", "gauge", "The number of the checkpoint's binlog file",
      nullptr, position_figure, SAVED_FILE },
    { "rowtap_checkpoint_offset_bytes", "gauge", "The offset in that file", nullptr,
      position_figure, SAVED_OFFSET },
    { "rowtap_checkpoint_timestamp_seconds", "gauge", "When it last saved a checkpoint", nullptr,
      figure, SAVED_AT },
    { "rowtap_retries_total", "counter", "Retries of the source or the destination", nullptr,
      figure, RETRIES },
    { "rowtap_read_transactions_total", "counter", "Transactions read, before any rule", nullptr,
      figure, TRANSACTIONS },
    { "rowtap_read_bytes_total", "counter", "Their size in the binlog", nullptr, figure,
      BYTES_READ },
    { "rowtap_copy_done_rows", "gauge", "Rows that the running copy has read", nullptr, figure,
      COPY_DONE },
    { "rowtap_copy_expected_rows", "gauge", "An estimate of all its rows", nullptr, figure,
      COPY_TOTAL },
    { "rowtap_clients", "gauge", "Connections of Canal's clients", nullptr, reader_figure,
      CLIENTS },
    { "rowtap_client_lag_seconds", "gauge", "How far their acknowledgements are behind the source",
      nullptr, reader_figure, CLIENT_LAG },
    { "rowtap_unacknowledged_bytes", "gauge", "Entries held for them", nullptr, reader_figure,
      UNACKNOWLEDGED },
};

static void add_states(struct buffer *out, const struct subject *subjects, size_t count)
{
    add_heading(out, "rowtap_state", "gauge", "1 for the state that the forward is in");
    for (const struct subject *subject = subjects; subject < subjects + count; subject++) {
        for (enum forward_state state = FORWARD_STARTING; state <= FORWARD_FAILED; state++) {
            add_label(out, "rowtap_state{", "forward", subject->status.name);
            add_label(out, ",", "state", forward_state_name(state));
            buffer_format(out, "} %d\n", state == subject->status.state);
        }
    }
}

static void add_table_line(struct buffer *out, const char *lead, const char *forward,
                           const struct forward_counts *counts, enum change_op op, uint64_t value)
{
    add_label(out, lead, "forward", forward);
    add_label(out, ",", "db", counts->db);
    add_label(out, ",", "table", counts->name);
    buffer_format(out, ",op=\"%s\"} %" PRIu64 "\n", change_op_name(op), value);
}

static void add_table(void *context, const struct forward_counts *counts)
{
    struct table_lines *lines = context;
    for (enum change_op op = 0; op < OP_COUNT; op++) {
        if (counts->rows[op] == 0)
            continue;
        add_table_line(lines->rows, "rowtap_rows_total{", lines->forward, counts, op,
                       counts->rows[op]);
        add_table_line(lines->bytes, "rowtap_bytes_total{", lines->forward, counts, op,
                       counts->bytes[op]);
    }
}

static void add_tables(struct buffer *out, const struct subject *subjects, size_t count)
{
    struct buffer bytes = {};
    add_heading(out, "rowtap_rows_total", "counter", "Changes handed to the destination");
    add_heading(&bytes, "rowtap_bytes_total", "counter", "Their size in the binlog");
    for (const struct subject *subject = subjects; subject < subjects + count; subject++)
        forward_visit_counts(subject->forward, add_table,
                             &(struct table_lines){ subject->status.name, out, &bytes });
    buffer_add_bytes(out, buffer_bytes(&bytes));
    buffer_release(&bytes);
}

void series_add_own(struct buffer *out, const struct subject *subjects, size_t count)
{
    add_heading(out, "rowtap_build_info", "gauge", "The program's version");
    buffer_add_text(out, "rowtap_build_info{version=\"" PACKAGE_VERSION "\"} 1\n");
    add_states(out, subjects, count);
    for (size_t i = 0; i < COUNT_OF(families); i++)
        series_add_family(out, &families[i], false, subjects, count);
    add_tables(out, subjects, count);
}

/* Faults are left out: they may name a row's key, and this port has no login. */
bool series_add_health(struct buffer *out, const struct subject *subjects, size_t count)
{
    bool well = true;
    for (size_t i = 0; i < count; i++)
        well &= subjects[i].status.trouble_since_us == 0;
    buffer_add_text(out, well ? "ok\n" : "failing\n");
    for (size_t i = 0; i < count; i++) {
        buffer_format(out, "%s ", forward_state_name(subjects[i].status.state));
        add_escaped(out, subjects[i].status.name);
        buffer_add_char(out, '\n');
    }
    return well;
}
