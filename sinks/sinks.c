#include "sinks/sinks.h"

#include <strings.h>

#include "core/base/memory.h"
#include "core/base/url.h"
#include "sinks/mongodb/mongodb.h"

const struct sink_type *const sink_types[] = {
#define SINK(name) &(name),
#include "sinks/list.h"
    nullptr,
};

/* Schemes whose sinks configure leaves out when their library is missing. */
static const struct {
    const char *scheme;
    const char *library;
} optional_schemes[] = {
    { "kafka", "librdkafka" }, { "clickhouse", "libcurl" }, { "clickhouses", "libcurl" },
    { "webhdfs", "libcurl" },  { "swebhdfs", "libcurl" },   { "canal", "protobuf-c and libevent" },
};

static bool has_scheme(const char *url, const char *scheme)
{
    size_t size = strlen(scheme);
    return strncasecmp(url, scheme, size) == 0 && strncmp(url + size, "://", 3) == 0;
}

static bool has_any_scheme(const char *url, const char *const *schemes)
{
    for (; *schemes; schemes++) {
        if (has_scheme(url, *schemes))
            return true;
    }
    return false;
}

static void refuse(const char *url, const char *what, const char *hint, struct fault *fault)
{
    char *public = url_public(url);
    fault_set(fault, FAULT_USAGE, hint, "%s is not %s that rowtap knows", public, what);
    free(public);
}

const struct sink_type *sinks_find(const char *url, struct fault *fault)
{
    for (const struct sink_type *const *type = sink_types; *type; type++) {
        if (has_any_scheme(url, (*type)->schemes))
            return *type;
    }
    for (size_t i = 0; i < COUNT_OF(optional_schemes); i++) {
        if (has_scheme(url, optional_schemes[i].scheme)) {
            fault_set(fault, FAULT_USAGE, nullptr, "this build cannot deliver to %s://",
                      optional_schemes[i].scheme);
            fault_hint(fault, "install %s and build rowtap again", optional_schemes[i].library);
            return nullptr;
        }
    }
    struct buffer hint = {};
    buffer_add_text(&hint, "start the URL with one of");
    for (const struct sink_type *const *type = sink_types; *type; type++) {
        for (const char *const *scheme = (*type)->schemes; *scheme; scheme++)
            buffer_format(&hint, " %s://", *scheme);
    }
    refuse(url, "a destination", buffer_text(&hint), fault);
    buffer_release(&hint);
    return nullptr;
}

const struct state_type *sinks_find_state(const char *url, struct fault *fault)
{
    if (has_any_scheme(url, mongodb_state.schemes))
        return &mongodb_state;
    refuse(url, "a store of checkpoints", "give a folder or a mongodb:// URL", fault);
    return nullptr;
}
