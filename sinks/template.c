#include "sinks/template.h"

#include <inttypes.h>
#include <strings.h>
#include <xxhash.h>

#include "core/binlog/utf8.h"
#include "core/binlog/value_text.h"

enum { HASH_TEXT_SIZE = 17 };

static bool take(const char **text, const char *word)
{
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    if (found)
        *text += strlen(word);
    return found;
}

bool template_check(const char *text, const struct template_style *style, struct fault *fault)
{
    while ((text = strpbrk(text, "{}"))) {
        if (take(&text, "{db}") || take(&text, "{table}") ||
            (style->has_date && take(&text, "{date}")))
            continue;
        size_t size = strcspn(text, "}");
        return fault_set(fault, FAULT_USAGE,
                         style->has_date ? "use {db}, {table} or {date}" : "use {db} or {table}",
                         "nothing can be filled in for %.*s", (int)(size + (text[size] != '\0')),
                         text);
    }
    return true;
}

void template_expand(struct buffer *out, const char *text, const struct template_style *style,
                     const struct template_values *values)
{
    while (*text) {
        if (take(&text, "{db}"))
            style->add_name(out, values->db);
        else if (take(&text, "{table}"))
            style->add_name(out, values->name);
        else if (take(&text, "{date}"))
            text_add_moment(out,
                            &(struct value){ .kind = VALUE_DATE,
                                             .moment = moment_from_epoch_us(values->time_us) });
        else
            buffer_add_char(out, *text++);
    }
}

void template_shorten(struct buffer *text, size_t start, size_t most_bytes)
{
    if (text->size - start <= most_bytes)
        return;
    uint64_t hash = XXH3_64bits(text->data + start, text->size - start);
    text->size = start + utf8_valid_size(bytes_of(text->data + start, most_bytes - HASH_TEXT_SIZE));
    buffer_format(text, "-%016" PRIx64, hash);
}
