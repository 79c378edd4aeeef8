#include "core/schema/origin.h"

#include "core/binlog/utf8.h"

enum { FIRST_WITH_ATOMIC_CREATE_SELECT = 80021 };

static bool contains(struct bytes text, const char *part)
{
    return text.size && memmem(text.data, text.size, part, strlen(part));
}

enum origin origin_of(const struct query *query)
{
    static const char generated_key[] =
        "\n  `" GENERATED_KEY_NAME "` bigint unsigned NOT NULL AUTO_INCREMENT /*!80023 ";
    struct bytes sql = query->sql;
    const uint8_t *line_end =
        bytes_start_with(sql, "CREATE ") ? memchr(sql.data, '\n', sql.size) : nullptr;
    if (!line_end || line_end[-1] != '(')
        return ORIGIN_CLIENT;
    struct bytes columns = bytes_after(sql, (size_t)(line_end - sql.data));
    if (!bytes_start_with(columns, "\n  ") || !utf8_is_valid(sql))
        return ORIGIN_CLIENT;
    if (query->in_transaction || query->thread_specific || bytes_start_with(columns, generated_key))
        return ORIGIN_SERVER;
    /* MySQL may log CREATE ... SELECT apart from its rows. A dump always names a character set. */
    bool apart = !query->mariadb && (query->server_version < FIRST_WITH_ATOMIC_CREATE_SELECT ||
                                     contains(sql, ") ENGINE=M"));
    bool quoted = bytes_start_with(columns, "\n  `") || bytes_start_with(columns, "\n  \"");
    return apart && quoted && !contains(sql, " DEFAULT CHARSET=") ? ORIGIN_UNKNOWN : ORIGIN_CLIENT;
}

bool origin_matters(const struct logged_sql *logged, const struct ddl *ddl)
{
    if ((logged->dialect.sql_mode & MODE_NO_BACKSLASH_ESCAPES) && contains(logged->sql, "\\"))
        return true;
    for (size_t i = 0; i < ddl->clause_count; i++) {
        const struct field *field = &ddl->clauses[i].field;
        if (field->name && logged->converted &&
            !(utf8_is_ascii(bytes_of_text(field->name)) && field_labels_are_ascii(field)))
            return true;
        for (size_t label = 0; field->labels && label < field->label_count; label++)
            if (contains(field->labels[label], "?"))
                return true;
    }
    return false;
}
