#include "tui/console/secrets.h"

#include "core/base/memory.h"
#include "core/base/url.h"

enum { PORT_DIGITS = 5 };

/* Where the user or the host starts, or NULL if the text has no address. */
static const char *find_authority(const char *text, bool is_address)
{
    const char *scheme_end = strstr(text, "://");
    return scheme_end ? scheme_end + 3 : is_address ? text : nullptr;
}

/* Until an @ is typed, what follows a colon is either a port or a password. */
static bool is_port(const char *authority, const char *colon)
{
    size_t digits = strspn(colon + 1, "0123456789");
    char next = colon[1 + digits];
    if (digits > PORT_DIGITS)
        return false;
    if (next)
        return digits > 0 && strchr("/?,", next);
    struct bytes name = bytes_of(authority, (size_t)(colon - authority));
    return memchr(name.data, '.', name.size) || bytes_equal(name, bytes_of_text("localhost"));
}

static char *mask(const char *text, bool is_address, bool is_complete, char star)
{
    char *masked = memory_text(text);
    const char *authority = find_authority(text, is_address);
    if (!authority)
        return masked;
    size_t start = (size_t)(authority - text);

    /* What url_wipe overwrites differs from one of two copies, whatever it writes. */
    char *wiped = memory_format("x://%s", authority);
    char *probe = memory_text(wiped);
    for (char *x = strchr(probe + 1, 'x'); x; x = strchr(x, 'x'))
        *x = 'y';
    url_wipe(wiped);
    url_wipe(probe);
    for (size_t i = 0; authority[i]; i++) {
        if (wiped[4 + i] == 'x' && probe[4 + i] == 'x')
            masked[start + i] = star;
    }
    free(wiped);
    free(probe);

    const char *colon = authority + strcspn(authority, ":/[");
    size_t digits = *colon ? strspn(colon + 1, "0123456789") : 0;
    bool ends_in_port = is_complete && digits <= PORT_DIGITS && *colon && !colon[1 + digits];
    if (*colon == ':' && !strchr(colon, '@') && !is_port(authority, colon) && !ends_in_port)
        memset(masked + (colon - text) + 1, star, strlen(colon + 1));
    return masked;
}

char *secrets_mask(const char *text, bool is_address)
{
    return mask(text, is_address, false, '*');
}

char *secrets_leave_out(const char *text, bool is_address)
{
    char *masked = mask(text, is_address, true, '\n');
    char *end = masked;
    for (const char *next = masked; *next; next++) {
        if (*next != '\n' && !(*next == ':' && next[1] == '\n'))
            *end++ = *next;
    }
    *end = '\0';
    return masked;
}
