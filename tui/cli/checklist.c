#include "tui/cli/checklist.h"

#include <stdarg.h>
#include <stdio.h>

#include "tui/job/report.h"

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
    struct buffer line = {};
    va_list arguments;
    va_start(arguments, format);
    report_add_text(&line, format, arguments);
    va_end(arguments);
    printf("%-6s%s\n", labels[grade], buffer_text(&line));
    report_flush(&(struct fault){});
    buffer_release(&line);
}

void checklist_add_fault(struct checklist *list, const struct fault *fault)
{
    checklist_add(list, CHECK_FINDING, "%s", fault->message);
    if (fault->hint[0])
        checklist_add(list, CHECK_DETAIL, "fix: %s", fault->hint);
}
