#include "sinks/files/webhdfs.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include "core/base/memory.h"

enum { USUAL_PORT = 9870, USUAL_TLS_PORT = 9871 };
enum { HTTP_CREATED = 201, HTTP_REDIRECT = 307, HTTP_UNAUTHORIZED = 401, HTTP_NOT_FOUND = 404 };
enum { HTTP_TIMEOUT = 408, HTTP_TOO_MANY = 429 }; /* from a gateway, such as Knox */

struct webhdfs {
    struct http *http;
    const struct url *url;
    bool tls;
    size_t active;     /* an index into the URL's hosts */
    const char *token; /* may be NULL */
    char *user;
    bool negotiates; /* the server has asked for Kerberos */
    struct buffer address;
    struct http_reply reply;
    json_t *answer;
};

static const char *const passed_on[] = { "delegation", "doas", "replication", "blocksize" };

static bool check_url(const struct url *url, struct fault *fault)
{
    if (url->host_count == 0)
        return fault_set(fault, FAULT_USAGE, "write webhdfs://HOST:PORT/DIR",
                         "the URL names no NameNode");
    if (url->password)
        return fault_set(fault, FAULT_USAGE, "use Kerberos, or end the URL with ?delegation=TOKEN",
                         "WebHDFS takes no password");
    for (size_t i = 0; i < url->parameter_count; i++) {
        bool known = strcasecmp(url->parameters[i].name, "user.name") == 0;
        for (size_t k = 0; k < COUNT_OF(passed_on); k++)
            known |= strcasecmp(url->parameters[i].name, passed_on[k]) == 0;
        if (!known)
            return fault_set(fault, FAULT_USAGE,
                             "use only user.name, delegation, doas, replication and blocksize",
                             "parameter %zu of the URL is not known", i + 1);
    }
    return true;
}

static char *choose_user(const struct url *url)
{
    const char *user = url->user ? url->user : url_parameter(url, "user.name");
    if (!user)
        user = getenv("HADOOP_USER_NAME");
    struct passwd account;
    struct passwd *found = nullptr;
    char room[4096];
    if (!user && getpwuid_r(geteuid(), &account, room, sizeof room, &found) == 0 && found)
        user = found->pw_name;
    return memory_text(user);
}

struct webhdfs *webhdfs_new(const struct sink_options *options, const struct url *url,
                            struct fault *fault)
{
    const char *ca_file = sink_setting(options, "to-ca", nullptr);
    if (!check_url(url, fault) || !http_check_tls(url->scheme, "swebhdfs", ca_file, fault))
        return nullptr;
    struct webhdfs *hdfs = memory_new(1, sizeof *hdfs);
    hdfs->http = http_new(&(struct http_options){ .ca_file = ca_file, .cancel = options->cancel });
    hdfs->url = url;
    hdfs->tls = strcmp(url->scheme, "swebhdfs") == 0;
    hdfs->token = url_parameter(url, "delegation");
    hdfs->user = choose_user(url);
    return hdfs;
}

void webhdfs_free(struct webhdfs *hdfs)
{
    http_free(hdfs->http);
    free(hdfs->user);
    buffer_release(&hdfs->address);
    json_decref(hdfs->answer);
    free(hdfs);
}

static void add_parameter(struct buffer *out, const char *name, const char *value)
{
    if (!value)
        return;
    buffer_format(out, "&%s=", name);
    url_add_encoded(out, bytes_of_text(value), "");
}

static const char *address_of(struct webhdfs *hdfs, const struct webhdfs_call *call)
{
    const struct url_host *host = &hdfs->url->hosts[hdfs->active];
    struct buffer *out = &hdfs->address;
    out->size = 0;
    http_add_origin(out, hdfs->tls, host->name,
                    host->port  ? host->port
                    : hdfs->tls ? USUAL_TLS_PORT
                                : USUAL_PORT);
    buffer_add_text(out, "/webhdfs/v1");
    url_add_encoded(out, bytes_of_text(*call->path ? call->path : "/"), "/");
    buffer_format(out, "?op=%s%s", call->operation, call->parameters ? call->parameters : "");
    for (size_t i = 0; i < COUNT_OF(passed_on); i++)
        add_parameter(out, passed_on[i], url_parameter(hdfs->url, passed_on[i]));
    if (!hdfs->token && !hdfs->negotiates)
        add_parameter(out, "user.name", hdfs->user);
    return buffer_text(out);
}

static bool exchange(struct webhdfs *hdfs, struct http_request request, struct fault *fault)
{
    static const char *const headers[] = {
        "Content-Type: application/octet-stream",
        "X-XSRF-HEADER: rowtap",
        nullptr,
    };
    request.headers = headers;
    json_decref(hdfs->answer);
    hdfs->answer = nullptr;
    if (!http_send(hdfs->http, &request, &hdfs->reply, fault))
        return false;
    hdfs->answer =
        json_loadb((const char *)hdfs->reply.body.data, hdfs->reply.body.size, 0, nullptr);
    return true;
}

static const char *exception_part(const struct webhdfs *hdfs, const char *name)
{
    const char *text =
        json_string_value(json_object_get(json_object_get(hdfs->answer, "RemoteException"), name));
    return text ? text : "";
}

/* A standby that is shown a token wraps its refusal in a SecurityException. */
static bool has_raised(const struct webhdfs *hdfs, const char *exception)
{
    return strstr(exception_part(hdfs, "exception"), exception) ||
           strstr(exception_part(hdfs, "message"), exception);
}

/* The first line, and no further than any token that it quotes. */
static int printable_size(const struct webhdfs *hdfs, const char *message)
{
    const char *end = message + strcspn(message, "\n");
    const char *secrets[] = { "delegation=", hdfs->token };
    for (size_t i = 0; i < COUNT_OF(secrets); i++) {
        const char *found = secrets[i] ? strstr(message, secrets[i]) : nullptr;
        if (found && found < end)
            end = found;
    }
    return end - message < FAULT_TEXT_SIZE ? (int)(end - message) : FAULT_TEXT_SIZE;
}

static bool explain(const struct webhdfs *hdfs, struct fault *fault)
{
    long status = hdfs->reply.status;
    const char *exception = exception_part(hdfs, "exception");
    const char *message = exception_part(hdfs, "message");
    enum fault_kind kind = FAULT_CONFIG;
    const char *hint =
        "check that --to names the HTTP port of a NameNode or of HttpFS, and a folder";
    if (has_raised(hdfs, "StandbyException")) {
        kind = FAULT_RETRY;
        hint = hdfs->url->host_count > 1 ? "make one of the NameNodes active"
                                         : "list every NameNode: webhdfs://HOST:PORT,HOST:PORT/DIR";
    } else if (status == HTTP_UNAUTHORIZED || has_raised(hdfs, "SecurityException") ||
               has_raised(hdfs, "InvalidToken")) {
        hint = hdfs->token ? "give a delegation token that is valid"
                           : "get a Kerberos ticket with kinit, or name a keytab in "
                             "KRB5_CLIENT_KTNAME, and use the NameNode's full host name";
    } else if (has_raised(hdfs, "AccessControlException")) {
        hint = "let this user write to the folder, or name another: webhdfs://USER@HOST:PORT/DIR";
    } else if (has_raised(hdfs, "not a directory") || has_raised(hdfs, "NotDirectoryException") ||
               has_raised(hdfs, "InvalidPathException")) {
        hint = "check the path, and that no file has the name of one of its folders";
    } else if (status >= 500 || status == HTTP_TIMEOUT || status == HTTP_TOO_MANY ||
               (*exception && status != 400)) {
        kind = FAULT_RETRY;
        hint = "check the state of HDFS, its DataNodes and its quotas";
    }
    if (!*exception)
        return fault_set(fault, kind, hint, "the answer was HTTP status %ld", status);
    return fault_set(fault, kind, hint, "%s: %.*s", exception, printable_size(hdfs, message),
                     message);
}

static bool ask_active(struct webhdfs *hdfs, const struct webhdfs_call *call, struct fault *fault)
{
    struct http_request request = { .method = call->method,
                                    .url = address_of(hdfs, call),
                                    .negotiate = hdfs->negotiates };
    if (!exchange(hdfs, request, fault))
        return false;
    if (hdfs->reply.status == HTTP_UNAUTHORIZED && !hdfs->token && !hdfs->negotiates) {
        hdfs->negotiates = true;
        return ask_active(hdfs, call, fault);
    }
    return !has_raised(hdfs, "StandbyException") || explain(hdfs, fault);
}

static bool ask(struct webhdfs *hdfs, const struct webhdfs_call *call, struct fault *fault)
{
    for (size_t tries = 1; !ask_active(hdfs, call, fault); tries++) {
        if (fault->kind != FAULT_RETRY || tries == hdfs->url->host_count)
            return false;
        hdfs->active = (hdfs->active + 1) % hdfs->url->host_count;
    }
    return true;
}

static bool locate(const struct webhdfs *hdfs, const struct webhdfs_call *call, struct fault *fault)
{
    return fault_locate(fault, "HDFS at %s: %s %s", hdfs->url->hosts[hdfs->active].name,
                        call->operation, call->path);
}

bool webhdfs_call(struct webhdfs *hdfs, const struct webhdfs_call *call, json_t **answer,
                  struct fault *fault)
{
    *answer = nullptr;
    if (!ask(hdfs, call, fault))
        return locate(hdfs, call, fault);
    if (call->may_be_absent && hdfs->reply.status == HTTP_NOT_FOUND &&
        has_raised(hdfs, "FileNotFoundException"))
        return true;
    *answer = hdfs->answer;
    return (hdfs->reply.status / 100 == 2 && hdfs->answer) || explain(hdfs, fault) ||
           locate(hdfs, call, fault);
}

static bool upload(struct webhdfs *hdfs, struct http_request request, struct fault *fault)
{
    if (hdfs->reply.status != HTTP_REDIRECT || !hdfs->reply.location)
        return explain(hdfs, fault);
    if (hdfs->tls && strncmp(hdfs->reply.location, "https://", 8) != 0)
        return fault_set(fault, FAULT_CONFIG, "set dfs.http.policy=HTTPS_ONLY",
                         "the NameNode sends the data to a DataNode without TLS");
    hdfs->address.size = 0;
    buffer_add_text(&hdfs->address, hdfs->reply.location);
    request.url = buffer_text(&hdfs->address);
    /* A NameNode puts a token in the address. HttpFS does not, and names itself. */
    request.negotiate = hdfs->negotiates && !strstr(request.url, "delegation=");
    if (!exchange(hdfs, request, fault))
        return fault_locate(fault, "sending to the DataNode");
    return hdfs->reply.status == HTTP_CREATED || explain(hdfs, fault);
}

bool webhdfs_create(struct webhdfs *hdfs, const struct webhdfs_call *call, http_source *source,
                    void *context, uint64_t size, struct fault *fault)
{
    struct http_request request = {
        .method = "PUT", .source = source, .source_size = size, .context = context
    };
    return (ask(hdfs, call, fault) && upload(hdfs, request, fault)) || locate(hdfs, call, fault);
}
