#include <strings.h>

#include "core/format/format.h"

const struct format *const formats[] = {
#define FORMAT(name) &(name),
#include "core/format/list.h"
    nullptr,
};

const struct format *format_find(const char *name, struct fault *fault)
{
    for (size_t i = 0; formats[i]; i++)
        if (strcasecmp(formats[i]->name, name) == 0)
            return formats[i];
    struct buffer names = {};
    for (size_t i = 0; formats[i]; i++)
        buffer_format(&names, "%s%s", i > 0 ? ", " : "", formats[i]->name);
    fault_set(fault, FAULT_USAGE, nullptr, "there is no format '%s'", name);
    fault_hint(fault, "use one of: %s", buffer_text(&names));
    buffer_release(&names);
    return nullptr;
}
