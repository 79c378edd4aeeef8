#include "core/base/url.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#include "core/base/memory.h"

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define DIGITS "0123456789"

/* Where the parts of a text lie. `colon` starts ":password", and is NULL when there is none. */
struct layout {
    const char *authority;
    const char *colon;
    const char *password_end;
    const char *hosts;
    const char *rest;
};

static struct bytes span(const char *start, const char *end)
{
    return bytes_of(start, (size_t)(end - start));
}

static const char *find(const char *start, const char *end, char wanted)
{
    return memchr(start, wanted, (size_t)(end - start));
}

static const char *find_or_end(const char *start, const char *end, char wanted)
{
    const char *found = find(start, end, wanted);
    return found ? found : end;
}

static size_t scheme_size(const char *text)
{
    size_t size = strspn(text, LETTERS DIGITS "+.-");
    return strncmp(text + size, "://", 3) == 0 ? size : 0;
}

bool url_has_scheme(const char *text)
{
    return scheme_size(text) > 0;
}

static bool split_host(const char *start, const char *end, struct bytes *name, uint16_t *port)
{
    const char *after = find_or_end(start, end, ':');
    *name = span(start, after);
    if (start < end && *start == '[') {
        after = find(start, end, ']');
        if (!after)
            return false;
        *name = span(start + 1, after++);
    }
    *port = 0;
    if (after == end)
        return true;
    size_t digits = strspn(after + 1, DIGITS);
    if (*after != ':' || digits > 5 || after + 1 + digits != end)
        return false;
    unsigned long number = strtoul(after + 1, nullptr, 10);
    *port = (uint16_t)number;
    return digits > 0 && number >= 1 && number <= UINT16_MAX;
}

static bool hosts_are_valid(const char *start, const char *end)
{
    while (start < end) {
        const char *comma = find_or_end(start, end, ',');
        struct bytes name;
        uint16_t port;
        if (!split_host(start, comma, &name, &port))
            return false;
        start = comma + 1;
    }
    return true;
}

/* The last @ ends the password, unless the text is a sound URL without that reading and the @ is
 * in a query value, or no password has begun before the path. */
static const char *find_user_end(const char *authority)
{
    const char *last = strrchr(authority, '@');
    if (!last)
        return nullptr;
    const char *end = authority + strcspn(authority, "/?");
    const char *strict = memrchr(authority, '@', (size_t)(end - authority));
    if (last < end || !find(authority, end, ':'))
        return strict;
    for (const char *at = strict;;) {
        const char *hosts = at ? at + 1 : authority;
        const char *rest = hosts + strcspn(hosts, "/?");
        const char *next = strchr(hosts, '@');
        if (!next)
            return at;
        const char *query = rest < next ? find(rest, next, '?') : nullptr;
        if (query && find(query, next, '=') && hosts_are_valid(hosts, rest))
            return at;
        at = next;
    }
}

static struct layout lay_out(const char *text)
{
    size_t scheme = scheme_size(text);
    struct layout layout = { .authority = scheme ? text + scheme + 3 : text };
    const char *user_end = find_user_end(layout.authority);
    if (!scheme && !user_end)
        user_end = strrchr(text, '@');
    layout.hosts = user_end ? user_end + 1 : layout.authority;
    layout.rest = layout.hosts + strcspn(layout.hosts, "/?");
    if (user_end) {
        layout.colon = find(layout.authority, user_end, ':');
        layout.password_end = user_end;
    } else if (scheme && !hosts_are_valid(layout.hosts, layout.rest)) {
        /* Perhaps the host was forgotten, and what stands for a port is a password. */
        layout.colon = strchr(layout.hosts, ':');
        layout.password_end = layout.hosts + strlen(layout.hosts);
    }
    return layout;
}

static const char *decode(struct url *url, struct bytes text)
{
    char *decoded = arena_new(&url->arena, text.size + 1, 1);
    char *out = decoded;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte == '%' && text.size - i > 2 && isxdigit(text.data[i + 1]) &&
            isxdigit(text.data[i + 2])) {
            char digits[] = { (char)text.data[i + 1], (char)text.data[i + 2], 0 };
            uint8_t meant = (uint8_t)strtoul(digits, nullptr, 16);
            if (meant != 0) {
                byte = meant;
                i += 2;
            }
        }
        *out++ = (char)byte;
    }
    return decoded;
}

static void parse_hosts(struct url *url, const char *start, const char *end)
{
    url->host_text = (const char *)arena_copy(&url->arena, span(start, end)).data;
    url->hosts = arena_new(&url->arena, (size_t)(end - start) + 1, sizeof *url->hosts);
    while (start < end) {
        const char *comma = find_or_end(start, end, ',');
        struct url_host *host = &url->hosts[url->host_count++];
        struct bytes name;
        split_host(start, comma, &name, &host->port);
        host->name = decode(url, name);
        start = comma + 1;
    }
}

static void parse_query(struct url *url, const char *start)
{
    const char *end = start + strlen(start);
    url->parameters = arena_new(&url->arena, (size_t)(end - start) + 1, sizeof *url->parameters);
    while (start < end) {
        const char *next = find_or_end(start, end, '&');
        const char *equals = find_or_end(start, next, '=');
        if (next > start)
            url->parameters[url->parameter_count++] = (struct url_parameter){
                .name = decode(url, span(start, equals)),
                .value = equals < next ? decode(url, span(equals + 1, next)) : "",
            };
        start = next + 1;
    }
}

static bool refuse(const char *text, const char *why, struct fault *fault)
{
    char *shown = url_public(text);
    fault_set(fault, FAULT_USAGE, "write it as scheme://user:password@host:port/path",
              "the URL '%s' %s", shown, why);
    free(shown);
    return false;
}

bool url_parse(const char *text, struct url *url, struct fault *fault)
{
    *url = (struct url){};
    size_t scheme = scheme_size(text);
    if (scheme == 0)
        return refuse(text, "does not start with a scheme and ://", fault);
    struct layout layout = lay_out(text);
    if (!hosts_are_valid(layout.hosts, layout.rest))
        return refuse(text, "has no valid host and port (1 to 65535; IPv6 stands in brackets)",
                      fault);

    char *lowered = arena_new(&url->arena, scheme + 1, 1);
    for (size_t i = 0; i < scheme; i++)
        lowered[i] = (char)tolower((unsigned char)text[i]);
    url->scheme = lowered;
    if (layout.hosts > layout.authority)
        url->user =
            decode(url, span(layout.authority, layout.colon ? layout.colon : layout.password_end));
    if (layout.colon)
        url->password = decode(url, span(layout.colon + 1, layout.password_end));
    parse_hosts(url, layout.hosts, layout.rest);
    const char *query = strchrnul(layout.rest, '?');
    url->path = decode(url, span(layout.rest, query));
    url->path_and_query = arena_text(&url->arena, layout.rest);
    if (*query)
        parse_query(url, query + 1);
    return true;
}

void url_release(struct url *url)
{
    arena_release(&url->arena);
    *url = (struct url){};
}

const char *url_parameter(const struct url *url, const char *name)
{
    for (size_t i = url->parameter_count; i-- > 0;)
        if (strcasecmp(url->parameters[i].name, name) == 0)
            return url->parameters[i].value;
    return nullptr;
}

void url_add_encoded(struct buffer *out, struct bytes text, const char *keep)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        if (byte != 0 && (strchr(LETTERS DIGITS "-._~", byte) || strchr(keep, byte)))
            buffer_add_char(out, (char)byte);
        else
            buffer_format(out, "%%%02X", byte);
    }
}

char *url_strict(const struct url *url)
{
    struct buffer out = {};
    buffer_format(&out, "%s://", url->scheme);
    if (url->user) {
        url_add_encoded(&out, bytes_of_text(url->user), "");
        if (url->password) {
            buffer_add_char(&out, ':');
            url_add_encoded(&out, bytes_of_text(url->password), "");
        }
        buffer_add_char(&out, '@');
    }
    buffer_format(&out, "%s%s", url->host_text, url->path_and_query);
    return buffer_take_text(&out);
}

bool url_name_is_secret(struct bytes name)
{
    static const char *const marks[] = {
        "pass", "pwd",     "secret", "token",   "credential", "delegation",
        "jaas", "key.pem", "apikey", "api_key", "signature",  "authmechanismproperties",
    };
    char *text = memory_bytes(name);
    bool secret = false;
    for (size_t i = 0; i < COUNT_OF(marks); i++)
        secret |= strcasestr(text, marks[i]) != nullptr;
    free(text);
    return secret;
}

/* Calls `visit` with each part of the text in turn. A secret part starts with `label_size` bytes
 * that are not secret in themselves: ":" or "&password=". */
static void visit_parts(const char *text,
                        void (*visit)(void *context, struct bytes part, size_t label_size),
                        void *context)
{
    struct layout layout = lay_out(text);
    const char *next = text;
    if (layout.colon) {
        visit(context, span(text, layout.colon), 0);
        visit(context, span(layout.colon, layout.password_end), 1);
        next = layout.password_end;
    }
    const char *query = strchrnul(next, '?');
    visit(context, span(next, query), 0);
    for (next = query; *next;) {
        const char *end = strchrnul(next + 1, '&');
        const char *equals = find(next, end, '=');
        bool secret = equals && url_name_is_secret(span(next, equals));
        visit(context, span(next, end), secret ? (size_t)(equals + 1 - next) : 0);
        next = end;
    }
}

static void add_public_part(void *context, struct bytes part, size_t label_size)
{
    struct buffer *out = context;
    if (label_size > 0)
        return;
    if (bytes_start_with(part, "&") && !strchr(buffer_text(out), '?')) {
        buffer_add_char(out, '?');
        part = bytes_after(part, 1);
    }
    buffer_add_bytes(out, part);
}

char *url_public(const char *text)
{
    struct buffer out = {};
    visit_parts(text, add_public_part, &out);
    return buffer_take_text(&out);
}

static void wipe_part(void *context, struct bytes part, size_t label_size)
{
    char *text = context;
    if (label_size > 0)
        memset(text + ((const char *)part.data - text) + label_size, 'x', part.size - label_size);
}

void url_wipe(char *text)
{
    visit_parts(text, wipe_part, text);
}
