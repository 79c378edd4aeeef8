#include "core/schema/schema_file.h"

#include "core/base/file.h"
#include "core/schema/follow.h"

enum {
    LARGEST_FILE_BYTES = 256 * 1024 * 1024,
    LONGEST_DELIMITER = 16,
    /* Every versioned comment counts, but for the one that puts MariaDB's client in its sandbox. */
    LATEST_VERSION = 999998,
};

static const char dump_hint[] = "make it with: mysqldump --no-data --databases DB > FILE";

struct script {
    struct schema *schema;
    const char *path;
    const struct listener *listener;
    struct dialect dialect;
    struct lexer lexer;
    char delimiter[LONGEST_DELIMITER + 1];
    const char *db;
    size_t table_count;
    struct arena arena;
};

/* Up to the line's end, or to `stop` if that comes first. */
static struct bytes rest_of_line(struct bytes text, uint8_t stop)
{
    size_t size = 0;
    while (size < text.size && text.data[size] != '\n' && text.data[size] != stop)
        size++;
    return bytes_of(text.data, size);
}

static struct bytes trim(struct bytes text)
{
    while (text.size && text.data[0] <= ' ')
        text = bytes_after(text, 1);
    while (text.size && text.data[text.size - 1] <= ' ')
        text.size--;
    return text;
}

static void resume_at(struct script *script, const uint8_t *place)
{
    struct lexer *lexer = &script->lexer;
    lexer->rest = bytes_of(place, (size_t)(lexer->rest.data + lexer->rest.size - place));
    lexer_advance(lexer);
}

/* A delimiter such as $$ may be glued to a word. */
static const uint8_t *find_delimiter(const struct script *script)
{
    const struct lexer *lexer = &script->lexer;
    size_t size = strlen(script->delimiter);
    if (lexer->token.kind != TOKEN_WORD && lexer->token.kind != TOKEN_SYMBOL)
        return nullptr;
    size_t reach = size - 1 < lexer->rest.size ? size - 1 : lexer->rest.size;
    return memmem(lexer->token.text.data, lexer->token.text.size + reach, script->delimiter, size);
}

/* From where the last statement ended, so that it keeps the opening of a versioned comment. */
static struct bytes take_statement(struct script *script, const uint8_t **start)
{
    const uint8_t *end = nullptr;
    while (script->lexer.token.kind != TOKEN_END && !(end = find_delimiter(script)))
        lexer_advance(&script->lexer);
    struct bytes statement =
        bytes_of(*start, (size_t)((end ? end : script->lexer.rest.data) - *start));
    if (end) {
        *start = end + strlen(script->delimiter);
        resume_at(script, *start);
    }
    return statement;
}

static void use_database(struct script *script, struct bytes name)
{
    script->db = (const char *)arena_copy(&script->arena, name).data;
}

static void run_statement(struct script *script, struct bytes sql)
{
    struct arena scratch = {};
    struct ddl *ddl = ddl_parse(sql, script->db, &script->dialect, &scratch);
    ddl->conditional = false;
    if (ddl->kind == DDL_USE) {
        use_database(script, bytes_of_text(ddl->tables[0].db));
    } else if (ddl->kind == DDL_CREATE_DATABASE) {
        schema_learn_charset(script->schema, ddl->tables[0].db, ddl->default_charset.charset);
    } else if (ddl->kind == DDL_CREATE_TABLE || ddl->kind == DDL_ALTER_TABLE) {
        struct table_name table = ddl->tables[0];
        schema_follow(script->schema, ddl, nullptr, &scratch);
        bool known = schema_find(script->schema, table) != nullptr;
        script->table_count += known;
        if (!known && !utf8_is_valid(sql))
            listener_notice(script->listener, NOTICE_WARNING,
                            "%s: the definition of %s is not UTF-8, and is not used", script->path,
                            table.name);
        else if (!known)
            listener_notice(
                script->listener, NOTICE_WARNING,
                "%s: the definition of %s is cut short or not understood, and is not used",
                script->path, table.name);
    }
    arena_release(&scratch);
}

/* What follows the label on its line, in the comments that open a dump; or nothing. */
static struct bytes heading_value(struct bytes text, const char *label)
{
    enum { HEADING_BYTES = 1024 };
    size_t size = text.size < HEADING_BYTES ? text.size : HEADING_BYTES;
    const uint8_t *found = memmem(text.data, size, label, strlen(label));
    if (!found)
        return bytes_of_text("");
    return trim(rest_of_line(bytes_after(text, (size_t)(found - text.data) + strlen(label)), '\n'));
}

/* A dump of one database has no USE, and names it only in its heading. */
static void read_heading(struct script *script, struct bytes text)
{
    use_database(script, heading_value(text, "  Database: "));
    struct bytes version = heading_value(text, "-- Server version");
    if (version.size)
        script->dialect.mariadb =
            memmem(version.data, version.size, "MariaDB", strlen("MariaDB")) != nullptr;
}

static void run_script(struct script *script, struct bytes text)
{
    read_heading(script, text);
    script->lexer = lexer_start(text, &script->dialect);
    const uint8_t *start = text.data;
    while (script->lexer.token.kind != TOKEN_END) {
        bool delimiter = lexer_sees(&script->lexer, "DELIMITER");
        if (!delimiter && !lexer_sees(&script->lexer, "USE")) {
            run_statement(script, take_statement(script, &start));
            continue;
        }
        /* The client's own commands end with their line. */
        const uint8_t *command = script->lexer.token.text.data;
        struct bytes line = rest_of_line(script->lexer.rest, delimiter ? '\n' : ';');
        start = line.data + line.size + (line.size < script->lexer.rest.size);
        line = trim(line);
        resume_at(script, start);
        if (!delimiter) {
            run_statement(script, bytes_of(command, (size_t)(start - command)));
        } else if (line.size && line.size <= LONGEST_DELIMITER &&
                   !memchr(line.data, 0, line.size)) {
            memcpy(script->delimiter, line.data, line.size);
            script->delimiter[line.size] = '\0';
        }
    }
}

/* Editors on Windows add a byte order mark, and PowerShell's > writes UTF-16. */
static struct bytes decode(struct bytes contents, struct arena *arena)
{
    if (bytes_start_with(contents, "\xff\xfe"))
        return charset_to_utf8(charset_by_name("utf16le"), bytes_after(contents, 2), arena);
    if (bytes_start_with(contents, "\xfe\xff"))
        return charset_to_utf8(charset_by_name("utf16"), bytes_after(contents, 2), arena);
    return bytes_start_with(contents, "\xef\xbb\xbf") ? bytes_after(contents, 3) : contents;
}

/* In a file with no other line ends, a carriage return is one. */
static struct bytes unify_line_ends(struct bytes text, struct arena *arena)
{
    if (text.size == 0 || memchr(text.data, '\n', text.size))
        return text;
    uint8_t *copy = arena_take(arena, text.size);
    for (size_t i = 0; i < text.size; i++)
        copy[i] = text.data[i] == '\r' ? '\n' : text.data[i];
    return bytes_of(copy, text.size);
}

static bool run_file(struct script *script, struct bytes contents, struct fault *fault)
{
    struct bytes text = unify_line_ends(decode(contents, &script->arena), &script->arena);
    if (bytes_start_with(text, "\x1f\x8b"))
        return fault_set(fault, FAULT_CONFIG, "unpack it with gunzip",
                         "the schema file %s is compressed", script->path);
    if (text.size)
        run_script(script, text);
    return script->table_count > 0 ||
           fault_set(fault, FAULT_CONFIG, dump_hint, "the schema file %s defines no table",
                     script->path);
}

bool schema_load_file(struct schema *schema, const char *path, const struct dialect *server,
                      const struct listener *listener, struct fault *fault)
{
    struct buffer contents = {};
    struct script script = {
        .schema = schema,
        .path = path,
        .listener = listener,
        .dialect = { .version = LATEST_VERSION,
                     .mariadb = server->mariadb,
                     .folds_names = server->folds_names,
                     .author = AUTHOR_SERVER },
        .delimiter = ";",
        .db = "",
    };
    bool loaded = file_read(path, LARGEST_FILE_BYTES, &contents, fault) &&
                  run_file(&script, buffer_bytes(&contents), fault);
    arena_release(&script.arena);
    buffer_release(&contents);
    return loaded;
}
