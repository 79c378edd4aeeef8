#include "sinks/kafka/canal_rules.h"

#include <ctype.h>
#include <strings.h>

#include "core/base/memory.h"
#include "core/rules/pattern.h"

static char *trimmed(const char *start, const char *end)
{
    while (start < end && isspace((unsigned char)*start))
        start++;
    while (end > start && isspace((unsigned char)end[-1]))
        end--;
    return memory_bytes(bytes_of(start, (size_t)(end - start)));
}

static bool compile(struct canal_rule *rule, struct fault *fault)
{
    if (!strpbrk(rule->text, "*?+|(){}[]\\$^"))
        return true;
    char *slashed = memory_format("/%s/", rule->text);
    rule->pattern = pattern_new(slashed, PATTERN_OF_TABLES, fault);
    free(slashed);
    return rule->pattern != nullptr;
}

static bool add_rule(struct canal_rules *rules, const char *start, const char *end,
                     enum canal_rule_shape shape, struct fault *fault)
{
    rules->items = memory_extend(rules->items, rules->count, sizeof *rules->items);
    struct canal_rule *rule = &rules->items[rules->count++];
    size_t size = (size_t)(end - start);
    const char *colon =
        shape == ARGUMENT_THEN_RULE ? memchr(start, ':', size) : memrchr(start, ':', size);
    if (!colon) {
        rule->text = trimmed(start, end);
    } else if (shape == ARGUMENT_THEN_RULE) {
        rule->argument = trimmed(start, colon);
        rule->text = trimmed(colon + 1, end);
    } else {
        rule->text = trimmed(start, colon);
        rule->argument = trimmed(colon + 1, end);
    }
    /* As copied from a properties file, with each backslash doubled. */
    for (char *pair = rule->text; (pair = strstr(pair, "\\\\")); pair++)
        memmove(pair, pair + 1, strlen(pair));
    return compile(rule, fault);
}

static const char *end_of_rule(const char *next)
{
    for (bool in_braces = false; *next && (in_braces || !strchr(",;", *next)); next++)
        in_braces = *next == '{' || (in_braces && *next != '}');
    return next;
}

bool canal_rules_add(struct canal_rules *rules, const char *text, enum canal_rule_shape shape,
                     struct fault *fault)
{
    while (*(text += strspn(text, ",; \t\r\n"))) {
        const char *end = end_of_rule(text);
        if (!add_rule(rules, text, end, shape, fault))
            return false;
        text = end;
    }
    return true;
}

void canal_rules_release(struct canal_rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        free(rules->items[i].text);
        free(rules->items[i].argument);
        pattern_free(rules->items[i].pattern);
    }
    free(rules->items);
}

static bool matches(const struct canal_rule *rule, const char *subject)
{
    return rule->pattern
               ? pattern_match(rule->pattern, subject, nullptr, nullptr) == PATTERN_MATCHES
               : strcasecmp(rule->text, subject) == 0;
}

const struct canal_rule *canal_rules_find(const struct canal_rules *rules, const char *subject)
{
    for (size_t i = 0; i < rules->count; i++)
        if (matches(&rules->items[i], subject))
            return &rules->items[i];
    return nullptr;
}

/* An expression is for tables if it has an escaped dot, and otherwise for databases. */
static bool add_topic(const struct canal_rules *rules, const char *subject, bool is_table,
                      struct buffer *out)
{
    for (size_t i = 0; i < rules->count; i++) {
        const struct canal_rule *rule = &rules->items[i];
        if ((rule->pattern && (strstr(rule->text, "\\.") != nullptr) != is_table) ||
            !matches(rule, subject))
            continue;
        if (rule->argument)
            buffer_add_text(out, rule->argument);
        for (const char *next = subject; !rule->argument && *next; next++)
            buffer_add_char(out, (char)(*next >= 'A' && *next <= 'Z' ? *next | ' ' : *next));
        return true;
    }
    return false;
}

bool canal_rules_add_topic(const struct canal_rules *rules, const char *db, const char *name,
                           struct buffer *out)
{
    if (!*db || !*name)
        return false;
    char *table = memory_format("%s.%s", db, name);
    bool found = add_topic(rules, table, true, out) || add_topic(rules, db, false, out);
    free(table);
    return found;
}

uint32_t canal_hash(struct bytes text)
{
    uint32_t hash = 0;
    for (size_t at = 0; at < text.size;) {
        uint32_t code = text.data[at++];
        unsigned more = code >= 0xF0 ? 3 : code >= 0xE0 ? 2 : code >= 0xC0 ? 1 : 0;
        code &= more > 0 ? 0x3FU >> more : 0xFFU;
        for (; more > 0 && at < text.size; more--)
            code = code << 6 | (text.data[at++] & 0x3FU);
        if (code > 0xFFFF) {
            hash = 31 * hash + (0xD7C0 + (code >> 10));
            code = 0xDC00 | (code & 0x3FF);
        }
        hash = 31 * hash + code;
    }
    return hash;
}
