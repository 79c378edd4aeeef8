/* Canal's filters of tables, fields and operations, as rules. */
#include <ctype.h>
#include <strings.h>

#include "core/base/memory.h"
#include "tui/run/canal/instance.h"

/* As in the newest Canal: a comma within brackets, or after a backslash, is part of the item. */
static const char *end_of_item(const char *next)
{
    for (unsigned depth = 0; *next && (*next != ',' || depth > 0); next++) {
        depth += strchr("([{", *next) != nullptr;
        depth -= depth > 0 && strchr(")]}", *next);
        if (*next == '\\' && next[1])
            next++;
    }
    return next;
}

static const char *rule_of_item(struct instance *instance, struct bytes item)
{
    struct buffer *rule = arena_draft(&instance->arena);
    /* Canal puts a ^ in front, which such a * then repeats. */
    buffer_add_text(rule, *item.data == '*' ? "/(?:)" : "/");
    for (size_t i = 0; i < item.size; i++) {
        if (item.data[i] == '\\' && i + 1 < item.size)
            buffer_add_char(rule, (char)item.data[i++]);
        else if (item.data[i] == '/')
            buffer_add_char(rule, '\\');
        buffer_add_char(rule, (char)item.data[i]);
    }
    buffer_add_char(rule, '/');
    return arena_text(&instance->arena, buffer_text(rule));
}

static const char *read_list(struct instance *instance, const char *key)
{
    const char *list = instance_text(instance, key);
    for (const char *next = list; next && (next = strpbrk(next, ",:/")); next++) {
        if (next[1] == ' ' || (next > list && next[-1] == ' ')) {
            instance_warn(instance, "a blank beside a separator is part of the name, as it is for "
                                    "Canal, so that item matches nothing");
            break;
        }
    }
    return list ? list : "";
}

/* Items that start with `needless` are passed over; it may be NULL. Returns the list. */
static const char *read_tables(struct instance *instance, const char *key, const char *option,
                               const char *needless)
{
    const char *list = read_list(instance, key);
    for (const char *next = list; *next;) {
        if (*next == ',') {
            next++;
            continue;
        }
        struct bytes item = bytes_of(next, (size_t)(end_of_item(next) - next));
        next += item.size;
        if (needless && bytes_start_with(item, needless))
            config_note(instance->config, NOTICE_INFO,
                        "%s: %.*s has nothing to leave out, since the database mysql is not sent",
                        instance->name, (int)item.size, (const char *)item.data);
        else
            instance_add(instance, option, rule_of_item(instance, item));
    }
    return list;
}

static void add_literal(struct buffer *out, const char *text)
{
    for (; *text; text++) {
        if (isascii(*text) && ispunct((unsigned char)*text) && *text != '_')
            buffer_add_char(out, '\\');
        buffer_add_char(out, *text);
    }
}

/* Drops the columns of "a/b/c", or all but those. */
static void add_drop(struct instance *instance, const char *table, char *columns, bool keeps)
{
    struct buffer rule = {};
    buffer_add_char(&rule, '/');
    add_literal(&rule, table);
    buffer_add_text(&rule, keeps ? "\\.(?!(" : "\\.(");
    while (columns) {
        add_literal(&rule, strsep(&columns, "/"));
        buffer_add_text(&rule, columns ? "|" : ")");
    }
    buffer_add_text(&rule, keeps ? "$).+/" : "/");
    instance_add(instance, "drop", buffer_text(&rule));
    buffer_release(&rule);
}

static bool has_table(const struct text_list *tables, const char *table)
{
    for (size_t i = 0; i < tables->count; i++)
        if (strcasecmp(tables->items[i], table) == 0)
            return true;
    return false;
}

/* Canal takes a table's last item, and its white list before its black list. */
static void read_fields(struct instance *instance, const char *key, bool keeps,
                        struct text_list *settled)
{
    char *list = memory_text(read_list(instance, key));
    for (char *comma = list; comma;) {
        comma = strrchr(list, ',');
        char *columns = comma ? comma + 1 : list;
        if (comma)
            *comma = '\0';
        const char *table = strsep(&columns, ":");
        if (columns && *columns && !has_table(settled, table)) {
            text_list_add(settled, table);
            add_drop(instance, table, columns, keeps);
        } else if (*table) {
            instance_warn(instance,
                          instance_format(instance, "'%.200s' has no effect: it %s", table,
                                          columns && *columns ? "has another list of fields"
                                                              : "is not db.table:field/field"));
        }
    }
    free(list);
}

/* What Canal calls DCL is DDL of databases. It sends GRANT, FLUSH, views and the like only with its
 * older parser, and then as DCL too. Its filter of DDL drops every statement. */
static void read_operations(struct instance *instance)
{
    bool has_druid = instance_flag(instance, INSTANCE_KEY("filter.druid.ddl"), true);
    const char *const kinds[][3] = {
        { "insert-rows", INSTANCE_KEY("filter.dml.insert"), INSTANCE_KEY("filter.rows") },
        { "update-rows", INSTANCE_KEY("filter.dml.update"), INSTANCE_KEY("filter.rows") },
        { "delete-rows", INSTANCE_KEY("filter.dml.delete"), INSTANCE_KEY("filter.rows") },
        { "statement", INSTANCE_KEY("filter.query.dml"), INSTANCE_KEY("filter.query.ddl") },
        { has_druid ? "database-ddl" : "ddl", INSTANCE_KEY("filter.query.dcl"),
          INSTANCE_KEY("filter.query.ddl") },
        { "table-ddl", INSTANCE_KEY("filter.query.ddl"), INSTANCE_KEY("filter.query.ddl") },
    };
    bool keeps_any = false;
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        bool dropped = instance_flag(instance, kinds[i][1], false);
        if (instance_flag(instance, kinds[i][2], false) || dropped)
            continue;
        instance_add(instance, "op", kinds[i][0]);
        keeps_any = true;
    }
    if (!keeps_any)
        instance_refuse(instance, "let one kind of change through", "the filters drop everything");
}

void canal_read_filters(struct instance *instance)
{
    const char *white = read_tables(instance, INSTANCE_KEY("filter.regex"), "include", nullptr);
    /* The shipped black list names tables that MariaDB lacks, which check would hold against it. */
    read_tables(instance, INSTANCE_KEY("filter.black.regex"), "exclude",
                strcasestr(white, "mysql") ? nullptr : "mysql\\.");
    struct text_list settled = {};
    read_fields(instance, INSTANCE_KEY("filter.field"), true, &settled);
    read_fields(instance, INSTANCE_KEY("filter.black.field"), false, &settled);
    text_list_release(&settled);
    read_operations(instance);
}
