#include <locale.h>
#include <stdio.h>
#include <unistd.h>

#include "tui/cli/command_line.h"
#include "tui/cli/help.h"
#include "tui/cli/reference.h"
#include "tui/job/report.h"

static enum exit_status run_command(const struct command_line *line)
{
    struct fault fault = {};
    struct job *job = job_new(line->command->bit, &line->arguments, &fault);
    if (!job)
        return report_fault(&fault);
    server_library_start();
    enum exit_status status = line->command->run(job);
    job_free(job);
    return status;
}

static enum exit_status serve(const struct command_line *line)
{
    if (line->request == REQUEST_RUN)
        return run_command(line);
    struct fault fault = {};
    if (line->request == REQUEST_REFERENCE)
        return reference_print(line->reference, &fault) ? EXIT_DONE : report_fault(&fault);
    if (line->request == REQUEST_VERSION)
        help_print_version();
    else
        help_print(line->command);
    return EXIT_DONE;
}

int main(int count, char **words)
{
    /* Only the character set: numbers and messages stay the same in every locale. */
    setlocale(LC_CTYPE, "");
    struct command_line line;
    struct fault fault = {};
    bool understood = command_line_read(count > 0 ? words + 1 : words, &line, &fault);
    enum exit_status status = understood ? serve(&line) : report_fault(&fault);
    arguments_release(&line.arguments);
    /* A normal exit would free OpenSSL's state under that thread. */
    if (server_library_may_be_busy()) {
        fflush(nullptr);
        _exit((int)status);
    }
    return (int)status;
}
