/* Changes as SQL that makes them again. */
#include <inttypes.h>
#include <xxhash.h>

#include "core/base/memory.h"
#include "core/format/format.h"
#include "core/format/printable.h"
#include "core/format/sql_change.h"
#include "core/schema/literal.h"

struct sql_formatter {
    struct formatter formatter;
    bool terminal;
    bool has_session;
    bool in_transaction;
    bool foreign_key_checks_off;
};

static struct formatter *sql_open(const struct format_options *options)
{
    struct sql_formatter *sql = memory_new(1, sizeof *sql);
    sql->formatter.format = &sql_format;
    sql->terminal = options->terminal;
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
    return memmem(text.data, text.size, part, strlen(part)) != NULL;
}

/* The client ends a statement at its first semicolon, and a comment would hide the last. */
static void add_terminated(struct buffer *out, struct bytes text)
{
    struct buffer delimiter = { 0 };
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
    add_terminated(out, row->sql);
}

static void make_printable(struct buffer *out, size_t start)
{
    struct buffer safe = { 0 };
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
    if (!sql->has_session)
        sql_add_session(out);
    sql->has_session = true;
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
    .close = sql_close,
};
