#include "core/rules/needle.h"

#include <ctype.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/binlog/value_text.h"

void needle_set(struct needle *needle, const char *text)
{
    char *copy = memory_text(text);
    free(needle->text);
    needle->text = copy;
    needle->fits_numbers = copy[strspn(copy, "0123456789.-+:e ")] == '\0';
}

void needle_release(struct needle *needle)
{
    free(needle->text);
    buffer_release(&needle->scratch);
    *needle = (struct needle){};
}

static bool is_found_from(struct bytes text, const char *wanted, int first)
{
    size_t size = strlen(wanted);
    while (text.size >= size && size > 0) {
        const uint8_t *at = memchr(text.data, first, text.size - size + 1);
        if (!at)
            return false;
        if (strncasecmp((const char *)at, wanted, size) == 0)
            return true;
        text = bytes_after(text, (size_t)(at - text.data) + 1);
    }
    return false;
}

static bool is_found(struct bytes text, const char *wanted)
{
    int first = (unsigned char)*wanted;
    return is_found_from(text, wanted, tolower(first)) ||
           (isalpha(first) && is_found_from(text, wanted, toupper(first)));
}

/* As it is shown, but with no quotes. */
static struct bytes text_of(struct needle *needle, const struct value *value)
{
    needle->scratch.size = 0;
    if (value->kind == VALUE_NULL)
        return bytes_of_text("NULL");
    if (value->kind == VALUE_BINARY) {
        buffer_add_text(&needle->scratch, "0x");
        text_add_hex(&needle->scratch, value->bytes);
    } else {
        text_add_value(&needle->scratch, value);
    }
    return buffer_bytes(&needle->scratch);
}

static bool is_in_value(struct needle *needle, const struct value *value)
{
    switch (value->kind) {
    case VALUE_ABSENT:
        return false;
    case VALUE_NULL:
        return strcasecmp(needle->text, "NULL") == 0;
    case VALUE_BINARY:
        if (strncasecmp(needle->text, "0x", 2) == 0)
            return is_found(text_of(needle, value), needle->text + 2);
        return is_found(value->bytes, needle->text);
    case VALUE_TEXT:
    case VALUE_ENUM:
    case VALUE_SET:
    case VALUE_JSON:
        return is_found(value->bytes, needle->text);
    default:
        return needle->fits_numbers && is_found(text_of(needle, value), needle->text);
    }
}

static bool is_pair(struct needle *needle, const char *name, const struct value *value)
{
    size_t size = strlen(name);
    if (strncasecmp(needle->text, name, size) != 0 || needle->text[size] != '=' ||
        value->kind == VALUE_ABSENT)
        return false;
    const char *wanted = needle->text + size + 1;
    struct bytes text = text_of(needle, value);
    return text.size == strlen(wanted) && (text.size == 0 || is_found(text, wanted));
}

static bool is_in_image(struct needle *needle, const struct table *table,
                        const struct value *values)
{
    bool may_be_pair = strchr(needle->text, '=') != nullptr;
    for (size_t i = 0; values && i < table->column_count; i++) {
        if (is_in_value(needle, &values[i]) ||
            (may_be_pair && is_pair(needle, table->columns[i].name, &values[i]))) {
            needle->found_in = table->columns[i].name;
            return true;
        }
    }
    return false;
}

bool needle_is_in(struct needle *needle, const struct row *row)
{
    if (row->table && (is_in_image(needle, row->table, row->after) ||
                       is_in_image(needle, row->table, row->before)))
        return true;
    needle->found_in = "the statement";
    if (is_found(row->sql, needle->text))
        return true;
    needle->found_in = "the table's name";
    struct buffer *name = &needle->scratch;
    name->size = 0;
    buffer_add_text(name, row->db);
    buffer_add_char(name, '.');
    buffer_add_text(name, row->name);
    return is_found(buffer_bytes(name), needle->text);
}
