#include "tui/cli/reference.h"

#include <stdio.h>

#include "core/base/memory.h"

void reference_add_escaped(struct buffer *out, const char *text, const char *special,
                           const char *escape)
{
    for (; *text; text++) {
        if (strchr(special, *text))
            buffer_add_text(out, escape);
        buffer_add_char(out, *text);
    }
}

bool reference_print(const char *name, struct fault *fault)
{
    static const struct {
        const char *name;
        void (*add)(struct buffer *out);
    } references[] = {
        { "man", reference_add_manual },
        { "markdown", reference_add_markdown },
        { "bash", reference_add_bash },
        { "zsh", reference_add_zsh },
    };
    for (size_t i = 0; i < COUNT_OF(references); i++) {
        if (strcmp(name, references[i].name) != 0)
            continue;
        struct buffer out = {};
        references[i].add(&out);
        fputs(buffer_text(&out), stdout);
        buffer_release(&out);
        return true;
    }
    return fault_set(fault, FAULT_USAGE, "use man, markdown, bash or zsh",
                     "there is no reference '%s'", name);
}
