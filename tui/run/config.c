#include "tui/run/config.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "tui/job/options.h"
#include "tui/run/canal/folder.h"
#include "tui/run/config_json.h"

enum { MAX_NOTES = 10 * CONFIG_LIMIT_FORWARDS };

static bool starts_as_json(const char *path)
{
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : nullptr;
    if (!file)
        return false;
    char head[256] = "";
    bool has_head = fread(head, 1, sizeof head - 1, file) > 0;
    fclose(file);
    const char *start = head + strspn(head, "\xEF\xBB\xBF \t\r\n");
    return has_head && (*start == '{' || *start == '[' || strncmp(start, "//", 2) == 0);
}

bool config_recognise(const char *path)
{
    return !url_has_scheme(path) && (fnmatch("*.json", path, FNM_CASEFOLD) == 0 ||
                                     starts_as_json(path) || canal_folder_recognise(path));
}

struct config_forward *config_add_forward(struct config *config, struct arguments *arguments,
                                          const char *origin)
{
    config->forwards = memory_extend(config->forwards, config->count, sizeof *config->forwards);
    struct config_forward *forward = &config->forwards[config->count++];
    *forward = (struct config_forward){ .arguments = *arguments, .origin = memory_text(origin) };
    *arguments = (struct arguments){};
    return forward;
}

static bool has_note(const struct config *config, const char *text)
{
    for (size_t i = 0; i < config->note_count; i++)
        if (strcmp(config->notes[i].text, text) == 0)
            return true;
    return false;
}

void config_note(struct config *config, enum notice_level level, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = memory_format_list(format, arguments);
    va_end(arguments);
    if (config->note_count >= MAX_NOTES || has_note(config, text)) {
        free(text);
        return;
    }
    config->notes = memory_extend(config->notes, config->note_count, sizeof *config->notes);
    config->notes[config->note_count++] = (struct config_note){ level, text };
}

void config_make_way(struct arguments *arguments, const struct option *option)
{
    static const char *const adding[] = { "exclude", "where", "drop", "mask", "property" };
    for (size_t i = 0; i < COUNT_OF(adding); i++)
        if (strcmp(option->name, adding[i]) == 0)
            return;
    arguments_set(arguments, option->name, nullptr);
}

void config_release(struct config *config)
{
    for (size_t i = 0; i < config->count; i++) {
        struct config_forward *forward = &config->forwards[i];
        arguments_release(&forward->arguments);
        free(forward->origin);
        free(forward->name);
        if (forward->job)
            job_free(forward->job);
    }
    for (size_t i = 0; i < config->note_count; i++)
        free(config->notes[i].text);
    free(config->forwards);
    free(config->notes);
    free(config->metrics);
    *config = (struct config){};
}

static bool overrides(const struct job *job, const struct option *option)
{
    return job->command == FOR_CONSOLE ? option == option_named("state")
                                       : option->commands & FOR_FORWARD;
}

static void apply_command_line(const struct job *job, struct arguments *arguments)
{
    const struct arguments *given = &job->arguments;
    for (size_t i = 0; i < given->count; i++)
        if (overrides(job, given->items[i].option))
            config_make_way(arguments, given->items[i].option);
    for (size_t i = 0; i < given->count; i++) {
        const struct option *option = given->items[i].option;
        const char *value = given->items[i].value;
        struct fault never;
        if (!value && option == option_named("password"))
            value = job->source.password; /* it was asked for once */
        if (overrides(job, option))
            arguments_add(arguments, option, value, nullptr, &never);
    }
}

/* On a command line the URL simply wins, but here it may be inherited and out of sight. */
static bool check_address(const struct arguments *arguments, struct fault *fault)
{
    const struct argument *source = arguments_find(arguments, "source");
    return !source || !arguments_find(arguments, "host") ||
           arguments_find(arguments, "host") < source ||
           fault_set(fault, FAULT_USAGE, "give this forward a source of its own",
                     "host would have no effect beside source");
}

static bool make_job(struct config_forward *forward, struct fault *fault)
{
    if (check_address(&forward->arguments, fault))
        forward->job = job_new(FOR_FORWARD, &forward->arguments, fault);
    if (forward->job) {
        free(forward->name);
        forward->name = forward_name(&forward->job->forward);
        return true;
    }
    for (size_t i = 0; i < forward->arguments.count; i++) {
        const char *origin = forward->arguments.items[i].origin;
        if (origin && bytes_start_with(bytes_of_text(fault->message), origin))
            return false;
    }
    return fault_locate(fault, "%s", forward->origin);
}

static bool share_server_id(const struct source *left, const struct source *right)
{
    char labels[2][SOURCE_LABEL_SIZE];
    return left->server_id != 0 && left->server_id == right->server_id &&
           strcmp(source_label(left, labels[0]), source_label(right, labels[1])) == 0;
}

static bool check_apart(const struct config_forward *earlier, const struct config_forward *later,
                        struct fault *fault)
{
    if (strcmp(earlier->name, later->name) == 0)
        return fault_set(fault, FAULT_USAGE, "give each forward a name of its own",
                         "%s: the forward at %s is also called %s, so they would share a "
                         "checkpoint",
                         later->origin, earlier->origin, later->name);
    return !share_server_id(&earlier->job->source, &later->job->source) ||
           fault_set(fault, FAULT_USAGE, "leave server-id out, or give each forward its own",
                     "%s: %s and %s have the same server-id, so they would evict each other",
                     later->origin, earlier->name, later->name);
}

static bool take_metrics(struct config *config, const struct config_forward *forward,
                         struct fault *fault)
{
    const char *address = forward->job->metrics;
    if (!config->metrics)
        config->metrics = memory_text(address);
    return !address || strcmp(address, config->metrics) == 0 ||
           fault_set(fault, FAULT_USAGE, "give it once, at the top",
                     "%s: a process serves its metrics at one address", forward->origin);
}

static bool admit(const struct job *job, struct config *config, struct config_forward *forward)
{
    struct fault *fault = &forward->mistake;
    bool restarts = arguments_find(&forward->arguments, "restart") != nullptr;
    apply_command_line(job, &forward->arguments);
    if (!make_job(forward, fault) || !take_metrics(config, forward, fault))
        return false;
    for (const struct config_forward *earlier = config->forwards; earlier < forward; earlier++)
        if (earlier->job && !check_apart(earlier, forward, fault))
            return false;
    if (restarts)
        config_note(config, NOTICE_WARNING,
                    "%s forgets its checkpoint at every start, until you take restart out",
                    forward->name);
    return true;
}

const struct job *config_first_job(const struct config *config)
{
    for (size_t i = 0; i < config->count; i++)
        if (config->forwards[i].job)
            return config->forwards[i].job;
    return nullptr;
}

static bool make_jobs(const struct job *job, struct config *config, struct fault *fault)
{
    for (size_t i = 0; i < config->count; i++) {
        struct config_forward *forward = &config->forwards[i];
        if (forward->mistake.kind != FAULT_NONE || admit(job, config, forward))
            continue;
        if (forward->job)
            job_free(forward->job);
        forward->job = nullptr;
        if (!config->is_canal) {
            *fault = forward->mistake;
            return false;
        }
    }
    if (config_first_job(config))
        return true;
    *fault = config->forwards[0].mistake;
    return false;
}

static bool read_forwards(const struct job *job, struct config *config, struct fault *fault)
{
    const char *path = job->config;
    struct stat status;
    if (canal_folder_recognise(path) || (stat(path, &status) == 0 && S_ISDIR(status.st_mode)))
        return canal_folder_read(
            path, job->command == FOR_CONSOLE ? &(struct arguments){} : &job->arguments, config,
            fault);
    struct buffer text = {};
    bool read = file_read(path, CONFIG_LIMIT_BYTES, &text, fault) &&
                config_json_parse(buffer_bytes(&text), path, config, fault);
    buffer_release(&text);
    return read;
}

bool config_read(const struct job *job, struct config *config, struct fault *fault)
{
    *config = (struct config){};
    if (read_forwards(job, config, fault) && make_jobs(job, config, fault))
        return true;
    config_release(config);
    return false;
}

static bool same_text(const char *left, const char *right)
{
    return left && right ? strcmp(left, right) == 0 : left == right;
}

static const struct argument *next_use(const struct arguments *arguments,
                                       const struct option *option, size_t *place)
{
    while (*place < arguments->count)
        if (arguments->items[(*place)++].option == option)
            return &arguments->items[*place - 1];
    return nullptr;
}

static bool same_values(const struct job *left, const struct job *right,
                        const struct option *option)
{
    for (size_t places[2] = {};;) {
        const struct argument *one = next_use(&left->arguments, option, &places[0]);
        const struct argument *other = next_use(&right->arguments, option, &places[1]);
        if (!one || !other)
            return one == other;
        if (!same_text(one->value, other->value))
            return false;
    }
}

bool config_may_stay(const struct job *running, const struct job *wanted)
{
    for (const struct option *option = option_table; option->name; option++) {
        bool matters = strcmp(option->name, "metrics") != 0 &&
                       (strcmp(option->name, "restart") != 0 || wanted->forward.restart);
        if (matters && !same_values(running, wanted, option))
            return false;
    }
    /* An option file may have a new account. */
    return same_text(running->source.user, wanted->source.user) &&
           same_text(running->source.password, wanted->source.password);
}
