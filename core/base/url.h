/* URLs as people type and paste them: scheme://user:password@host:port,host:port/path?query.
 * A password may hold @ : / ? # and a stray % as they are, so an @ in a path is written %40. */
#pragma once

#include "core/base/arena.h"
#include "core/base/buffer.h"
#include "core/base/fault.h"

struct url_host {
    const char *name; /* without the brackets of IPv6 */
    uint16_t port;    /* 0 when not given */
};

struct url_parameter {
    const char *name;
    const char *value;
};

/* All parts are percent-decoded, unless they say otherwise. */
struct url {
    const char *scheme;   /* in lower case */
    const char *user;     /* NULL when not given */
    const char *password; /* NULL when not given */
    struct url_host *hosts;
    size_t host_count;     /* 0 for file:///DIR */
    const char *host_text; /* as typed: "a:1,[::1]:2" */
    const char *path;      /* "" or starting with "/" */
    struct url_parameter *parameters;
    size_t parameter_count;
    const char *path_and_query; /* as typed: all that follows the hosts */
    struct arena arena;
};

/* Whether it starts with "scheme://". */
bool url_has_scheme(const char *text);
/* Fails with FAULT_USAGE, in words that hold no secret, and then leaves nothing to release. */
bool url_parse(const char *text, struct url *url, struct fault *fault);
void url_release(struct url *url);
/* The last value of a query parameter, whose name is matched ignoring case; or NULL. */
const char *url_parameter(const struct url *url, const char *name);
/* The URL with its user and password encoded, for a library with a strict parser. Free it. */
char *url_strict(const struct url *url);
/* Percent-encodes all but letters, digits, "-._~" and the characters of `keep`. */
void url_add_encoded(struct buffer *out, struct bytes text, const char *keep);

/* These take any text, a malformed URL too. */

/* Without the password and the query's secrets, for screens, errors and state. Free it. */
char *url_public(const char *text);
/* Overwrites those secrets in place. */
void url_wipe(char *text);
/* Whether a parameter or setting of that name holds a secret: "sasl.password", "delegation". */
bool url_name_is_secret(struct bytes name);
