#include "core/forward/sink.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "core/forward/sink_log.h"

const char *sink_setting_at(const struct sink_options *options, const char *name, size_t index)
{
    const json_t *setting = json_object_get(options->settings, name);
    if (json_is_array(setting))
        return json_string_value(json_array_get(setting, index));
    return index == 0 ? json_string_value(setting) : nullptr;
}

const char *sink_setting(const struct sink_options *options, const char *name,
                         const char *otherwise)
{
    const char *last = otherwise;
    const char *next = nullptr;
    for (size_t i = 0; (next = sink_setting_at(options, name, i)); i++)
        last = next;
    return last;
}

bool sink_setting_number(const struct sink_options *options, const char *name, uint64_t least,
                         uint64_t most, uint64_t *number, struct fault *fault)
{
    const char *text = sink_setting(options, name, nullptr);
    if (!text)
        return true;
    char *end = nullptr;
    errno = 0;
    uint64_t parsed = strtoull(text, &end, 10);
    if (errno || end == text || *end || strchr(text, '-') || parsed < least || parsed > most) {
        fault_set(fault, FAULT_USAGE, nullptr, "--%s cannot be \"%s\"", name, text);
        return fault_hint(fault, "give a whole number from %" PRIu64 " to %" PRIu64, least, most);
    }
    *number = parsed;
    return true;
}

static const struct format *format_of(const struct sink_options *options, struct fault *fault)
{
    return format_find(sink_setting(options, "format", "json"), fault);
}

bool sink_needs_definitions(const struct sink_type *type, const struct sink_options *options)
{
    if (!options->as_log || !type->log->is_text)
        return true;
    const struct format *format = format_of(options, &(struct fault){});
    return !format || format->needs_definitions; /* one that is not listed is the sink's own */
}

struct formatter *sink_open_formatter(const struct sink_options *options, struct fault *fault)
{
    const struct format *format = format_of(options, fault);
    if (!format)
        return nullptr;
    return format->open(&(struct format_options){ .wants_ddl = options->wants_ddl,
                                                  .gtids_of = options->gtids_of,
                                                  .listener = options->listener });
}

bool sink_keep_alive(const struct sink_options *options, struct fault *fault)
{
    return !options->keep_alive || options->keep_alive(options->context, fault);
}
