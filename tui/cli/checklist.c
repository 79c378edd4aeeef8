#include "tui/cli/checklist.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/format/printable.h"

void checklist_add(struct checklist *list, enum check_grade grade, const char *format, ...)
{
    static const char *const labels[] = {
        [CHECK_FINE] = "ok",
        [CHECK_ADVICE] = "note",
        [CHECK_FINDING] = "FAIL",
        [CHECK_DETAIL] = "",
    };
    if (cancel_is_triggered(list->cancel))
        return;
    list->findings += grade == CHECK_FINDING;
    char text[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct buffer line = {};
    printable_add(&line, bytes_of_text(text), false);
    printf("%-6s%s\n", labels[grade], buffer_text(&line));
    fflush(stdout);
    buffer_release(&line);
}

void checklist_add_fault(struct checklist *list, const struct fault *fault)
{
    checklist_add(list, CHECK_FINDING, "%s", fault->message);
    if (fault->hint[0])
        checklist_add(list, CHECK_DETAIL, "fix: %s", fault->hint);
}
