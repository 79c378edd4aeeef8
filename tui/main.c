#include <fcntl.h>
#include <jansson.h>
#include <locale.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/base/vital.h"
#include "tui/cli/command_line.h"
#include "tui/cli/help.h"
#include "tui/cli/reference.h"
#include "tui/console/terminal.h"
#include "tui/job/report.h"

/* As sudden as a crash, which every checkpoint is made to survive. */
static void end_at_once(const char *message, const char *hint)
{
    static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&first);
    terminal_rescue();
    report_last_words(message, hint);
    _exit(EXIT_FAILED);
}

/* A closed one would be taken by the next socket or file, and messages would be written into that.
 * Each is opened the wrong way round, so that using it still fails. */
static bool hold_standard_descriptors(void)
{
    for (int number = STDIN_FILENO; number <= STDERR_FILENO; number++)
        if (fcntl(number, F_GETFD) < 0 &&
            open("/dev/null", number == STDIN_FILENO ? O_WRONLY : O_RDONLY) != number)
            return false;
    return true;
}

/* The usual 1,024 is kept low for select(), which rowtap does not use, and would hold only about a
 * hundred forwards. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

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
    if (!hold_standard_descriptors())
        return EXIT_FAILED;
    raise_descriptor_limit();
    vital_set_handler(end_at_once);
    json_set_alloc_funcs(vital_malloc, free);
    /* Only the character set: numbers and messages stay the same in every locale. */
    setlocale(LC_CTYPE, "");
    struct command_line line;
    struct fault fault = {};
    bool understood = command_line_read(count > 0 ? words + 1 : words, &line, &fault);
    enum exit_status status = understood ? serve(&line) : report_fault(&fault);
    arguments_release(&line.arguments);
    if (!report_flush(&fault))
        status = report_fault(&fault);
    /* A normal exit would free OpenSSL's state under that thread. */
    if (server_library_may_be_busy())
        _exit((int)status);
    return (int)status;
}
