#include "tui/run/canal/instance.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "tui/job/options.h"

enum { MAX_EXPANSIONS = 100 };

enum layer { LAYER_NONE, LAYER_SHARED, LAYER_OWN, LAYER_ENVIRONMENT };

struct found {
    enum layer layer;
    const char *value;
    const char *origin;
};

const char *instance_format(struct instance *instance, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    const char *kept = arena_text(&instance->arena, text);
    free(text);
    return kept;
}

static struct found find(struct instance *instance, const char *key)
{
    struct found found = {};
    for (enum layer layer = LAYER_SHARED; layer <= LAYER_OWN; layer++) {
        struct properties_file *file = layer == LAYER_OWN ? instance->own : instance->shared;
        struct property *property = properties_find(&file->properties, key);
        if (!property)
            continue;
        property->used = true;
        found =
            (struct found){ layer, property->value,
                            instance_format(instance, "%s line %u", file->path, property->line) };
    }
    const char *variable = getenv(key);
    return variable ? (struct found){ LAYER_ENVIRONMENT, variable, "the environment" } : found;
}

/* The } that closes the ${ at `start`, or NULL. */
static const char *end_of_reference(const char *start)
{
    unsigned depth = 0;
    for (const char *next = start; *next; next++) {
        depth += *next == '{';
        if (*next == '}' && --depth == 0)
            return next;
    }
    return nullptr;
}

static void expand(struct instance *instance, const char *text, unsigned *budget,
                   struct buffer *out);

static void expand_reference(struct instance *instance, char *name, unsigned *budget,
                             struct buffer *out)
{
    char *otherwise = name;
    strsep(&otherwise, ":");
    const char *value = strcmp(name, INSTANCE_KEY("destination")) == 0 ? instance->name
                                                                       : find(instance, name).value;
    if (*budget == 0 || out->size > CONFIG_LIMIT_BYTES) {
        instance_refuse(instance, "look for a key that refers to itself",
                        "it has too many ${references}");
    } else if (value || otherwise) {
        --*budget;
        expand(instance, value ? value : otherwise, budget, out);
    } else {
        bool may_be_secret = strcasestr(instance->key, "passw") || strstr(instance->key, "jaas");
        instance_refuse(
            instance, "set it in rowtap's environment, or write ${NAME:default}",
            instance_format(instance, "${%s} is not set", may_be_secret ? "..." : name));
    }
}

static void expand(struct instance *instance, const char *text, unsigned *budget,
                   struct buffer *out)
{
    const char *start;
    const char *end;
    while (!instance->failed && (start = strstr(text, "${")) && (end = end_of_reference(start))) {
        buffer_add(out, text, (size_t)(start - text));
        char *name = memory_bytes(bytes_of(start + 2, (size_t)(end - start - 2)));
        expand_reference(instance, name, budget, out);
        free(name);
        text = end + 1;
    }
    buffer_add_text(out, text);
}

/* Pasted text brings no-break spaces, and Chinese keyboards full-width ones. */
static struct bytes word_of(const char *value)
{
    static const char *const blanks[] = { " ", "\t", "\u00A0", "\u3000" };
    struct bytes word = bytes_of(value, strcspn(value, "#"));
    for (size_t i = 0; i < COUNT_OF(blanks);) {
        size_t size = strlen(blanks[i]);
        bool starts = bytes_start_with(word, blanks[i]);
        bool ends =
            word.size >= size && bytes_start_with(bytes_after(word, word.size - size), blanks[i]);
        if (starts || ends)
            word = bytes_of(word.data + (starts ? size : 0), word.size - size);
        i = starts || ends ? 0 : i + 1;
    }
    return word;
}

static const char *read_value(struct instance *instance, const char *key, bool cuts_note)
{
    if (!text_list_has(instance->known_keys, key))
        text_list_add(instance->known_keys, key);
    struct found found = find(instance, key);
    if (!found.value || instance->failed)
        return nullptr;
    instance->key = key;
    instance->origin = found.origin;
    struct bytes text = cuts_note ? word_of(found.value) : bytes_of_text(found.value);
    struct buffer out = {};
    unsigned budget = MAX_EXPANSIONS;
    expand(instance, (const char *)arena_copy(&instance->arena, text).data, &budget, &out);
    const char *value = arena_text(&instance->arena, buffer_text(&out));
    buffer_release(&out);
    return *value && !instance->failed ? value : nullptr;
}

const char *instance_text(struct instance *instance, const char *key)
{
    const char *value = read_value(instance, key, false);
    if (value && (strstr(value, " #") || strstr(value, "\t#")))
        instance_warn(instance, "the # and what follows are part of the value, as they are for "
                                "Canal; put a note on a line of its own");
    return value;
}

const char *instance_word(struct instance *instance, const char *key)
{
    return read_value(instance, key, true);
}

const char *instance_number(struct instance *instance, const char *key, uint64_t most)
{
    const char *value = instance_word(instance, key);
    errno = 0;
    if (!value ||
        (!value[strspn(value, "0123456789")] && strtoull(value, nullptr, 10) <= most && errno == 0))
        return value;
    instance_refuse(instance,
                    instance_format(instance, "give a whole number, at most %" PRIu64, most),
                    instance_format(instance, "'%.100s' is not a valid number", value));
    return nullptr;
}

bool instance_flag(struct instance *instance, const char *key, bool otherwise)
{
    const char *value = instance_word(instance, key);
    struct fault fault;
    if (value && !option_read_flag(value, &otherwise, &fault))
        instance_refuse(instance, "give true or false", fault.message);
    return otherwise;
}

const char *instance_either(struct instance *instance, const char *key, const char *other)
{
    struct found first = find(instance, key);
    struct found second = find(instance, other);
    bool first_has_value = first.value && *first.value;
    bool second_has_value = second.value && *second.value;
    return second_has_value && (!first_has_value || second.layer > first.layer) ? other : key;
}

void instance_add(struct instance *instance, const char *option, const char *value)
{
    struct fault never;
    arguments_add(&instance->arguments, option_named(option), value, instance->origin, &never);
}

void instance_warn(struct instance *instance, const char *text)
{
    config_note(instance->config, NOTICE_WARNING, "%s: %s: %s", instance->origin, instance->key,
                text);
}

void instance_refuse(struct instance *instance, const char *hint, const char *cause)
{
    if (!instance->failed)
        fault_set(instance->fault, FAULT_USAGE, hint, "%s: %s: %s", instance->origin, instance->key,
                  cause);
    instance->failed = true;
}
