#include "tui/job/job.h"

#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "sinks/sinks.h"
#include "tui/job/job_source.h"
#include "tui/job/option_files.h"
#include "tui/job/options.h"

enum { DEFAULT_SCROLLBACK_BYTES = 64 << 20 };

static bool store_all(struct job *job, const struct arguments *arguments, struct fault *fault)
{
    for (size_t i = 0; i < arguments->count; i++) {
        const struct argument *item = &arguments->items[i];
        const struct option *option = item->option;
        if (!option->store ||
            option->store(job, option, arena_text(&job->arena, item->value), fault))
            continue;
        if (item->origin)
            return fault_locate(fault, "%s: %s", item->origin, option->name);
        return fault_locate(fault, "--%s", option->name);
    }
    return true;
}

static const char *join_path(struct job *job, const char *folder, const char *name)
{
    char *path = memory_format("%s/%s", folder, name);
    const char *kept = arena_text(&job->arena, path);
    free(path);
    return kept;
}

static const char *default_state_folder(struct job *job)
{
    const char *base = getenv("XDG_STATE_HOME");
    if (base && *base == '/')
        return join_path(job, base, "rowtap");
    const char *home = getenv("HOME");
    return home && *home ? join_path(job, home, ".local/state/rowtap") : nullptr;
}

/* The history only saves work, so a folder that cannot be written means going without. */
static void choose_folders(struct job *job)
{
    const char *state = job->forward.state;
    job->state_folder = state && !url_has_scheme(state) ? state : default_state_folder(job);
    if (!state)
        job->forward.state = job->state_folder;
    if (!job->state_folder || !source_is_server(&job->source))
        return;
    const char *history = join_path(job, job->state_folder, "history");
    struct fault ignored;
    if (file_make_folders(history, &ignored) && access(history, W_OK) == 0)
        job->history_dir = history;
}

static bool complete_forward(struct job *job, struct fault *fault)
{
    struct forward_options *forward = &job->forward;
    forward->source = &job->source;
    forward->rules = job->rules;
    forward->from = job->from;
    forward->until = job->until;
    forward->schema_file = job->schema_file;
    forward->history_dir = job->history_dir;
    if (job->command == FOR_FORWARD && !forward->state)
        return fault_set(fault, FAULT_CONFIG, "name a folder with --state",
                         "there is nowhere to keep the checkpoint, since HOME is not set");
    if (forward->state && url_has_scheme(forward->state)) {
        forward->state_type = sinks_find_state(forward->state, fault);
        if (!forward->state_type)
            return fault_locate(fault, "--state");
    }
    if (!forward->to)
        return !(job->command & (FOR_FORWARD | FOR_VERIFY)) ||
               fault_set(fault, FAULT_USAGE, "add one, such as --to mongodb://host:27017",
                         "there is no destination");
    forward->sink = sinks_find(forward->to, fault);
    return forward->sink || fault_locate(fault, "--to");
}

static bool fill(struct job *job, struct fault *fault)
{
    struct arguments defaults = {};
    bool filled = option_files_read(&job->arguments, job->command, &defaults, fault) &&
                  store_all(job, &defaults, fault) && store_all(job, &job->arguments, fault) &&
                  job_source_resolve(job, &defaults, fault);
    arguments_release(&defaults);
    if (!filled)
        return false;
    if (job->command == FOR_RUN && !job->config)
        return fault_set(fault, FAULT_USAGE, "give a JSON file, or Canal's conf folder",
                         "there is no configuration");
    if (job->config && job->command != FOR_CONSOLE)
        return true; /* each of its forwards gets a job of its own */
    choose_folders(job);
    return complete_forward(job, fault) &&
           (!rules_have(job->rules, RULE_MASK) || job_load_mask_key(job, job->rules, fault));
}

struct job *job_new(unsigned command, const struct arguments *arguments, struct fault *fault)
{
    struct job *job = memory_new(1, sizeof *job);
    job->command = command;
    job->arguments = arguments_copy(arguments);
    job->rules = rules_new();
    job->forward.settings = json_object();
    job->scrollback_bytes = DEFAULT_SCROLLBACK_BYTES;
    const char *default_to = getenv("ROWTAP_TO");
    job->default_to = default_to && *default_to ? default_to : nullptr;
    if (fill(job, fault))
        return job;
    job_free(job);
    return nullptr;
}

void job_free(struct job *job)
{
    text_list_release(&job->source.files);
    arguments_release(&job->arguments);
    rules_free(job->rules);
    json_decref(job->forward.settings);
    arena_release(&job->arena);
    free(job);
}

static bool wants_table(void *context, const char *db, const char *name)
{
    return rules_judge_table(context, db, name).passes;
}

struct stream_options job_stream_options(struct job *job, struct cancel *cancel,
                                         const struct listener *listener)
{
    return (struct stream_options){
        .source = &job->source,
        .from = job->from,
        .until = job->until,
        .range_check = RANGE_ORDERED,
        .schema_file = job->schema_file,
        .history_dir = job->history_dir,
        .wants_table = wants_table,
        .context = job->rules,
        .cancel = cancel,
        .listener = listener,
    };
}
