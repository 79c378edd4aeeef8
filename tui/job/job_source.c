#include "tui/job/job_source.h"

#include <unistd.h>

#include "core/base/memory.h"
#include "core/base/url.h"
#include "tui/job/options.h"

#define URL_HINT "write it as mysql://user:password@host:port"

enum { DEFAULT_PORT = 3306 };

/* Which parts of the address were named outright, rather than by a default. */
struct named {
    bool host;
    bool port;
    bool socket;
};

static bool store_parameters(struct job *job, const struct url *url, struct fault *fault)
{
    for (size_t i = 0; i < url->parameter_count; i++) {
        const struct url_parameter *parameter = &url->parameters[i];
        const struct option *option = option_named(parameter->name);
        if (!option || option->group != GROUP_SERVER || !option->store)
            return fault_set(fault, FAULT_USAGE,
                             "a parameter is named as an option of the server is: ssl-mode, socket",
                             "the URL has an unknown parameter '%s'", parameter->name);
        if (!option->store(job, option, arena_text(&job->arena, parameter->value), fault))
            return fault_locate(fault, "%s", option->name);
    }
    return true;
}

static bool store_url_parts(struct job *job, const struct url *url, struct named *named,
                            struct fault *fault)
{
    if (strcmp(url->scheme, "mysql") != 0 && strcmp(url->scheme, "mariadb") != 0)
        return fault_set(fault, FAULT_USAGE, URL_HINT "; a destination goes after --to",
                         "a source cannot be a %s:// URL", url->scheme);
    if (url->host_count > 1)
        return fault_set(fault, FAULT_USAGE, "name the second server with --standby",
                         "the URL names several servers");
    if (url->user && *url->user)
        job->source.user = arena_text(&job->arena, url->user);
    if (url->password) {
        job->source.password = arena_text(&job->arena, url->password);
        job->asks_password = false;
    }
    if (url->host_count == 1 && *url->hosts[0].name) {
        job->source.host = arena_text(&job->arena, url->hosts[0].name);
        named->host = true;
    }
    if (url->host_count == 1 && url->hosts[0].port) {
        job->source.port = url->hosts[0].port;
        named->port = true;
    }
    named->socket |= url_parameter(url, "socket") != nullptr;
    return store_parameters(job, url, fault);
}

/* An application's URL ends in its database, which then stands for --include. */
static bool include_database(struct job *job, const char *path, struct fault *fault)
{
    if (!*path || !path[1] || rules_have(job->rules, RULE_INCLUDE))
        return true;
    return rules_add(job->rules, RULE_INCLUDE, path + 1, fault);
}

/* Leaves the source with either a socket or a host and port. */
static void choose_transport(struct job *job, struct named named)
{
    struct source *source = &job->source;
    if (named.socket && !named.host && job->protocol != PROTOCOL_TCP)
        source->host = nullptr;
    bool is_local = !source->host || strcmp(source->host, "localhost") == 0;
    bool port_decides = named.port || (!source->socket && source->port != DEFAULT_PORT);
    bool by_tcp =
        job->protocol == PROTOCOL_TCP || !is_local ||
        (job->protocol == PROTOCOL_BY_HOST && !named.socket && source->port && port_decides);
    if (by_tcp) {
        source->socket = nullptr;
        source->host = source->host ? source->host : "localhost";
        source->port = source->port ? source->port : DEFAULT_PORT;
    } else {
        source->port = 0;
    }
    if (source_has_authority(source) && !job->tls_mode_was_given)
        source->tls_mode = TLS_VERIFY_CA;
}

static bool take_url(struct job *job, const char *text, struct named named, bool is_standby,
                     struct fault *fault)
{
    struct url url;
    if (!url_parse(text, &url, fault))
        return fault_hint(fault, URL_HINT);
    bool taken = store_url_parts(job, &url, &named, fault) &&
                 (is_standby || include_database(job, url.path, fault));
    url_release(&url);
    choose_transport(job, named);
    return taken;
}

/* The standby has the source's account and TLS settings, unless its URL says otherwise. */
static bool resolve_standby(struct job *job, struct fault *fault)
{
    if (!job->standby_url)
        return true;
    if (!source_is_server(&job->source))
        return fault_set(fault, FAULT_USAGE, "leave --standby out", "files have no standby");
    struct source primary = job->source;
    job->source.port = 0;
    job->source.standby = nullptr;
    bool taken = take_url(job, job->standby_url, (struct named){}, true, fault);
    job->standby = job->source;
    job->source = primary;
    job->source.standby = &job->standby;
    return taken || fault_locate(fault, "--standby");
}

static bool take_file(struct job *job, const char *path, struct fault *fault)
{
    if (strpbrk(path, "@:") && access(path, F_OK) != 0)
        return fault_set(fault, FAULT_USAGE, URL_HINT,
                         "the source is not a file, and as a URL it lacks mysql://");
    text_list_add(&job->source.files, path);
    return true;
}

static bool take_sources(struct job *job, const struct arguments *arguments, struct fault *fault)
{
    const struct option *option = option_named("source");
    const char *url = nullptr;
    size_t count = 0;
    for (size_t i = 0; i < arguments->count; i++) {
        const struct argument *item = &arguments->items[i];
        if (item->option != option)
            continue;
        count++;
        if (url_has_scheme(item->value))
            url = item->value;
        else if (!take_file(job, item->value, fault))
            return false;
    }
    if (url && count > 1)
        return fault_set(fault, FAULT_USAGE,
                         "give one URL, or only files; put a destination after --to, and quote "
                         "patterns and expressions",
                         "there is a server and another source");
    struct named named = {
        .host = arguments_find(&job->arguments, "host") != nullptr,
        .port = arguments_find(&job->arguments, "port") != nullptr,
        .socket = arguments_find(&job->arguments, "socket") != nullptr,
    };
    if (url)
        return take_url(job, url, named, false, fault);
    choose_transport(job, named);
    return true;
}

static bool ask_password(struct job *job, struct fault *fault)
{
    if (!job->asks_password || !source_is_server(&job->source))
        return true;
    job->asks_password = false;
    char *typed = getpass("Enter password: ");
    if (!typed)
        return fault_errno(fault, FAULT_CONFIG, "put it in MYSQL_PWD or ~/.my.cnf",
                           "cannot ask for the password");
    job->source.password = arena_text(&job->arena, typed);
    explicit_bzero(typed, strlen(typed));
    return true;
}

bool job_source_resolve(struct job *job, const struct arguments *defaults, struct fault *fault)
{
    const struct arguments *given = &job->arguments;
    for (size_t i = 0; i < given->count; i++)
        job->source_was_given |= given->items[i].option->group == GROUP_SERVER;
    bool is_named = arguments_find(given, "source") || arguments_find(given, "host") ||
                    arguments_find(given, "socket") || arguments_find(given, "port");
    return take_sources(job, is_named ? given : defaults, fault) && ask_password(job, fault) &&
           resolve_standby(job, fault);
}

bool job_set_source(struct job *job, const char *text, struct fault *fault)
{
    text_list_release(&job->source.files);
    bool is_complete = url_has_scheme(text) || access(text, F_OK) == 0;
    char *source = memory_format("%s%s", is_complete ? "" : "mysql://", text);
    arguments_set(&job->arguments, "source", source);
    free(source);
    job->source_was_given = true;
    return take_sources(job, &job->arguments, fault) && resolve_standby(job, fault);
}

void job_borrow_source(struct job *job, const struct job *lender)
{
    text_list_release(&job->source.files);
    job->source = lender->source;
    job->source.files = (struct text_list){};
    text_list_add_all(&job->source.files, &lender->source.files);
    job->standby = lender->standby;
    job->source.standby = lender->source.standby ? &job->standby : nullptr;
    job->source.server_id = job->standby.server_id = 0; /* the same id would evict the lender */
    job->source_was_given = true;
    for (size_t i = 0; i < lender->arguments.count; i++) {
        const struct argument *item = &lender->arguments.items[i];
        struct fault never;
        if (item->option->group == GROUP_SERVER && item->option != option_named("server-id"))
            arguments_add(&job->arguments, item->option, item->value, nullptr, &never);
    }
}
