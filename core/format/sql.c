/* Changes as SQL that makes them again. */
#include <inttypes.h>
#include <xxhash.h>

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/format/format.h"
#include "core/format/printable.h"
#include "core/format/sql_change.h"
#include "core/schema/literal.h"

struct sql_formatter {
    struct formatter formatter;
    bool terminal;
    bool has_begun;
    bool has_session;
    bool in_transaction;
    bool foreign_key_checks_off;
};

static struct formatter *sql_open(const struct format_options *options)
{
    struct sql_formatter *sql = memory_new(1, sizeof *sql);
    sql->formatter.format = &sql_format;
    sql->terminal = options->terminal;
    sql->has_session = sql->in_transaction = options->rows_only;
    return &sql->formatter;
}

static void sql_commit(struct formatter *formatter, struct buffer *out)
{
    struct sql_formatter *sql = (struct sql_formatter *)formatter;
    if (sql->in_transaction)
        buffer_add_text(out, "COMMIT;\n");
    sql->in_transaction = false;
}

static bool contains(struct bytes text, const char *part)
{
    return memmem(text.data, text.size, part, strlen(part)) != nullptr;
}

/* The client ends a statement at its first semicolon, and a comment would hide the last. */
static void add_terminated(struct buffer *out, struct bytes text)
{
    struct buffer delimiter = {};
    buffer_add_char(&delimiter, ';');
    if (contains(text, ";"))
        buffer_add_char(&delimiter, '/');
    /* The client keeps 15 bytes of a delimiter, and no text can hold many of its own hashes. */
    for (uint64_t seed = 0; contains(text, buffer_text(&delimiter)); seed++) {
        delimiter.size = strlen(";/");
        buffer_format(&delimiter, "%012" PRIx64, XXH64(text.data, text.size, seed) >> 16);
    }
    if (delimiter.size > 1)
        buffer_format(out, "DELIMITER %s\n", buffer_text(&delimiter));
    buffer_add_bytes(out, text);
    if (delimiter.size > 1 || contains(text, "--") || contains(text, "#"))
        buffer_add_char(out, '\n');
    buffer_format(out, "%s\n%s", buffer_text(&delimiter),
                  delimiter.size > 1 ? "DELIMITER ;\n" : "");
    buffer_release(&delimiter);
}

/* The text of a routed statement still names its source, and an account's has lost its secrets. */
static bool can_run(const struct row *row)
{
    const struct change *change = row->change;
    return strcmp(row->db, change->db) == 0 && strcmp(row->name, change->name) == 0 &&
           bytes_equal(row->sql, change->sql) && strcmp(change->statement->object, "USER") != 0 &&
           strcmp(change->statement->verb, "GRANT") != 0;
}

/* The bits of sql_mode that bear on a statement's meaning or on the rows that it leaves. */
static const char *const mode_names[] = {
    [0] = "REAL_AS_FLOAT",
    [1] = "PIPES_AS_CONCAT",
    [2] = "ANSI_QUOTES",
    [3] = "IGNORE_SPACE",
    [6] = "NO_UNSIGNED_SUBTRACTION",
    [9] = "ORACLE",
    [10] = "MSSQL",
    [12] = "MAXDB",
    [19] = "NO_AUTO_VALUE_ON_ZERO",
    [20] = "NO_BACKSLASH_ESCAPES",
    [21] = "STRICT_TRANS_TABLES",
    [22] = "STRICT_ALL_TABLES",
    [23] = "NO_ZERO_IN_DATE",
    [24] = "NO_ZERO_DATE",
    [25] = "ALLOW_INVALID_DATES",
    [26] = "ERROR_FOR_DIVISION_BY_ZERO",
    [29] = "HIGH_NOT_PRECEDENCE",
    [31] = "PAD_CHAR_TO_FULL_LENGTH",
};

/* By name, since the servers refuse each other's bits. */
static void add_logged_session(struct buffer *out, const struct statement *statement)
{
    buffer_add_text(out, "SET sql_mode = '");
    size_t start = out->size;
    for (size_t bit = 0; bit < COUNT_OF(mode_names); bit++)
        if (mode_names[bit] && (statement->sql_mode >> bit & 1))
            buffer_format(out, "%s%s", out->size > start ? "," : "", mode_names[bit]);
    buffer_add_char(out, '\'');
    if (*statement->time_zone) {
        buffer_add_text(out, ", time_zone = ");
        sql_add_string(out, bytes_of_text(statement->time_zone));
    }
    buffer_add_text(out, ";\n");
}

/* MySQL logs CREATE ... SELECT with an option that only a replica may use. */
static void add_runnable(struct buffer *out, const struct row *row)
{
    static const char option[] = "\n) START TRANSACTION";
    struct bytes text = row->sql;
    const uint8_t *found = strcmp(row->change->statement->object, "TABLE") == 0
                               ? memmem(text.data, text.size, option, strlen(option))
                               : nullptr;
    if (!found) {
        add_terminated(out, text);
        return;
    }
    size_t before = (size_t)(found - text.data);
    struct buffer plain = {};
    buffer_add(&plain, text.data, before + strlen("\n)"));
    buffer_add_bytes(&plain, bytes_after(text, before + strlen(option)));
    add_terminated(out, buffer_bytes(&plain));
    buffer_release(&plain);
}

static void add_statement(const struct row *row, struct buffer *out)
{
    const struct statement *statement = row->change->statement;
    if (!can_run(row)) {
        sql_add_comment(out, row->sql);
        return;
    }
    /* The database that a statement creates or drops is logged as the session's. */
    if (*statement->session_db && strcmp(statement->object, "DATABASE") != 0) {
        buffer_add_text(out, "USE ");
        sql_add_name(out, statement->session_db);
        buffer_add_text(out, ";\n");
    }
    add_logged_session(out, statement);
    /* A new column with DEFAULT NOW() gives the time of the ALTER to every row. */
    bool needs_time = strcmp(statement->verb, "ALTER") == 0;
    if (needs_time)
        buffer_format(out, "SET timestamp = %" PRId64 ".%06" PRIu32 ";\n",
                      row->change->transaction->begin_us / SECOND_US, statement->microseconds);
    add_runnable(out, row);
    if (needs_time)
        buffer_add_text(out, "SET timestamp = DEFAULT;\n");
}

static void make_printable(struct buffer *out, size_t start)
{
    struct buffer safe = {};
    printable_add_lines(&safe, bytes_after(buffer_bytes(out), start));
    out->size = start;
    buffer_add_bytes(out, buffer_bytes(&safe));
    buffer_release(&safe);
}

static bool sql_write(struct formatter *formatter, const struct row *row, struct buffer *out,
                      struct fault *fault)
{
    struct sql_formatter *sql = (struct sql_formatter *)formatter;
    if (row->table && !sql_check_row(row, false, fault))
        return false;
    size_t start = out->size;
    /* A statement changes the settings that rows need. */
    if (!sql->has_session && (row->table || !sql->has_begun))
        sql_add_session(out);
    sql->has_session = row->table != nullptr;
    sql->has_begun = true;
    sql_set_foreign_key_checks(out, &sql->foreign_key_checks_off,
                               row->change->no_foreign_key_checks);
    if (!sql->in_transaction && row->op != OP_DDL && row->op != OP_TRUNCATE) {
        buffer_add_text(out, "BEGIN;\n");
        sql->in_transaction = true;
    }
    if (row->table)
        sql_add_change(out, &(struct sql_change){ .db = row->db,
                                                  .name = row->name,
                                                  .table = row->table,
                                                  .from = row->before,
                                                  .to = row->after });
    else
        add_statement(row, out);
    if (sql->terminal)
        make_printable(out, start);
    return true;
}

static bool sql_is_plain_row(const struct formatter *formatter, const struct change *change)
{
    const struct sql_formatter *sql = (const struct sql_formatter *)formatter;
    return sql->has_session && sql->in_transaction && !sql->foreign_key_checks_off &&
           !change->no_foreign_key_checks;
}

static void sql_close(struct formatter *formatter)
{
    free(formatter);
}

const struct format sql_format = {
    .name = "sql",
    .help = "statements that make the same changes again",
    .needs_definitions = true,
    .suffix = "sql",
    .open = sql_open,
    .write = sql_write,
    .commit = sql_commit,
    .is_plain_row = sql_is_plain_row,
    .close = sql_close,
};
