#include "tui/job/option_stores.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <strings.h>

#include "core/base/memory.h"

static void *field_of(struct job *job, const struct option *option)
{
    return (char *)job + option->field;
}

bool store_flag(struct job *job, const struct option *option, const char *, struct fault *)
{
    *(bool *)field_of(job, option) = true;
    return true;
}

bool store_text(struct job *job, const struct option *option, const char *value,
                struct fault *fault)
{
    if (!*value)
        return fault_set(fault, FAULT_USAGE, "give a value, or leave the option out",
                         "the value is empty");
    *(const char **)field_of(job, option) = value;
    return true;
}

bool store_place(struct job *job, const struct option *option, const char *value,
                 struct fault *fault)
{
    return place_parse(value, field_of(job, option), fault);
}

/* Returns what follows the digits, or NULL if there are none or too many. */
static const char *read_digits(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 10);
    return isdigit((unsigned char)*text) && errno == 0 ? end : nullptr;
}

static bool read_number(const char *text, uint64_t most, uint64_t *number, struct fault *fault)
{
    const char *end = read_digits(text, number);
    if (end && !*end && *number <= most)
        return true;
    fault_set(fault, FAULT_USAGE, nullptr, "'%s' is not a valid number", text);
    return fault_hint(fault, "give a whole number, at most %" PRIu64, most);
}

bool store_count(struct job *job, const struct option *option, const char *value,
                 struct fault *fault)
{
    return read_number(value, UINT32_MAX, field_of(job, option), fault);
}

static bool read_size(const char *value, size_t *size, struct fault *fault)
{
    static const char prefixes[] = "kmg";
    uint64_t number;
    const char *unit = read_digits(value, &number);
    unsigned shift = 0;
    if (unit) {
        unit += strspn(unit, " ");
        const char *prefix = *unit ? strchr(prefixes, tolower((unsigned char)*unit)) : nullptr;
        if (prefix) {
            shift = 10 * (unsigned)(prefix - prefixes + 1);
            unit++;
        }
    }
    if (!unit || (*unit && strcasecmp(unit, "b") != 0 && strcasecmp(unit, "ib") != 0) ||
        number == 0 || number > (SIZE_MAX >> shift))
        return fault_set(fault, FAULT_USAGE, "give bytes, or a whole number with K, M or G: 64M",
                         "'%s' is not a valid size", value);
    *size = (size_t)number << shift;
    return true;
}

bool store_size(struct job *job, const struct option *option, const char *value,
                struct fault *fault)
{
    return read_size(value, field_of(job, option), fault);
}

bool store_size_setting(struct job *job, const struct option *option, const char *value,
                        struct fault *fault)
{
    size_t size = 0;
    if (!read_size(value, &size, fault))
        return false;
    json_object_set_new(job->forward.settings, option->name, json_sprintf("%zu", size));
    return true;
}

bool store_rule(struct job *job, const struct option *option, const char *value,
                struct fault *fault)
{
    return rules_add(job->rules, (enum rule_kind)option->field, value, fault);
}

bool store_setting(struct job *job, const struct option *option, const char *value,
                   struct fault *fault)
{
    json_t *settings = job->forward.settings;
    json_t *text = json_string(value ? value : "true");
    if (!text)
        return fault_set(fault, FAULT_USAGE, "write it in UTF-8", "the value is not valid text");
    if (!option->repeats) {
        json_object_set_new(settings, option->name, text);
        return true;
    }
    if (!json_object_get(settings, option->name))
        json_object_set_new(settings, option->name, json_array());
    json_array_append_new(json_object_get(settings, option->name), text);
    return true;
}

bool store_pair(struct job *job, const struct option *option, const char *value,
                struct fault *fault)
{
    if (*value == '=' || !strchr(value, '='))
        return fault_set(fault, FAULT_USAGE, "write it as KEY=VALUE", "the value has no key");
    return store_setting(job, option, value, fault);
}

bool store_format(struct job *job, const struct option *option, const char *value,
                  struct fault *fault)
{
    job->format = value;
    return store_setting(job, option, value, fault);
}

bool store_config(struct job *job, const struct option *, const char *value, struct fault *fault)
{
    if (job->config)
        return fault_set(fault, FAULT_USAGE, "put all the forwards in one",
                         "there is more than one configuration");
    job->config = value;
    return true;
}

bool store_copy(struct job *job, const struct option *option, const char *, struct fault *)
{
    job->forward.copy = (enum forward_copy)option->field;
    return true;
}

bool store_password(struct job *job, const struct option *, const char *value, struct fault *)
{
    job->source.password = value;
    job->asks_password = value == nullptr;
    return true;
}

bool store_port(struct job *job, const struct option *, const char *value, struct fault *fault)
{
    uint64_t port;
    if (!read_number(value, UINT16_MAX, &port, fault))
        return false;
    job->source.port = (uint16_t)port;
    return true;
}

bool store_protocol(struct job *job, const struct option *, const char *value, struct fault *fault)
{
    if (strcasecmp(value, "tcp") == 0)
        job->protocol = PROTOCOL_TCP;
    else if (strcasecmp(value, "socket") == 0)
        job->protocol = PROTOCOL_SOCKET;
    else
        return fault_set(fault, FAULT_USAGE, "use tcp or socket", "'%s' is no protocol", value);
    return true;
}

bool store_server_id(struct job *job, const struct option *, const char *value, struct fault *fault)
{
    uint64_t id;
    if (!read_number(value, UINT32_MAX, &id, fault))
        return false;
    job->source.server_id = (uint32_t)id;
    return true;
}

bool store_tls_mode(struct job *job, const struct option *option, const char *value,
                    struct fault *fault)
{
    static const char *const names[] = {
        [TLS_PREFERRED] = "PREFERRED",
        [TLS_DISABLED] = "DISABLED",
        [TLS_REQUIRED] = "REQUIRED",
        [TLS_VERIFY_CA] = "VERIFY_CA",
        [TLS_VERIFY_IDENTITY] = "VERIFY_IDENTITY",
    };
    for (size_t mode = 0; mode < COUNT_OF(names); mode++) {
        if (strcasecmp(value, names[mode]) == 0) {
            job->source.tls_mode = (enum tls_mode)mode;
            job->tls_mode_was_given = true;
            return true;
        }
    }
    fault_set(fault, FAULT_USAGE, nullptr, "'%s' is no TLS mode", value);
    return fault_hint(fault, "use one of %s", option->argument);
}
