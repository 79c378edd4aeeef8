#include "tui/console/remedy.h"

#include "core/base/memory.h"
#include "tui/console/commands.h"
#include "tui/job/options.h"

char *remedy_for_console(const char *hint)
{
    struct buffer out = {};
    bool restarts = false;
    bool has_option = false;
    for (const char *dashes; (dashes = strstr(hint, "--"));) {
        size_t size = strspn(dashes + 2, "abcdefghijklmnopqrstuvwxyz-");
        char *name = memory_bytes(bytes_of(dashes + 2, size));
        const struct command *command = command_named(name);
        bool is_rule = command && command->preview == preview_rule;
        buffer_add(&out, hint, (size_t)(dashes - hint));
        buffer_format(&out, "%s%s", is_rule ? ":" : "--", name);
        restarts |= strcmp(name, "restart") == 0;
        has_option |= !is_rule && option_named(name);
        hint = dashes + 2 + size;
        free(name);
    }
    buffer_add_text(&out, hint);
    if (restarts)
        buffer_add_text(&out, " (here, :forward-copy and :forward-from restart a forward)");
    else if (has_option)
        buffer_add_text(&out, " (options go on the command line that opens the console)");
    return buffer_take_text(&out);
}
