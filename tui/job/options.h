/* The one table of options. Parsing, option files, help, the manual and completion all read it. */
#pragma once

#include "core/base/fault.h"
#include "tui/job/job.h"

/* Which commands take an option. */
enum {
    FOR_CONSOLE = 1 << 0,
    FOR_TAIL = 1 << 1,
    FOR_TOP = 1 << 2,
    FOR_UNDO = 1 << 3,
    FOR_FORWARD = 1 << 4,
    FOR_VERIFY = 1 << 5,
    FOR_CHECK = 1 << 6,
    FOR_RUN = 1 << 7,
    FOR_SOURCES = (FOR_RUN << 1) - 1,
    FOR_DELIVERY = FOR_CONSOLE | FOR_FORWARD | FOR_CHECK | FOR_RUN,
    FOR_DESTINATIONS = FOR_DELIVERY | FOR_VERIFY,
};

enum option_group {
    GROUP_SELECTION,
    GROUP_OUTPUT,
    GROUP_DESTINATION,
    GROUP_FILES,
    GROUP_KAFKA,
    GROUP_CANAL,
    GROUP_SERVER,
    GROUP_COUNT,
};

enum option_secret {
    SECRET_NONE,
    SECRET_WHOLE,
    SECRET_IN_URL,
    SECRET_IN_PAIR, /* KEY=VALUE, when url_name_is_secret says so of the key */
};

struct option {
    const char *name;
    const char *argument; /* NULL for a flag. FILE and DIR complete as such, and a|b as a or b */
    const char *help;
    /* Checks the value and puts it in the job; NULL when the option is read before there is one.
     * The value, which is NULL for a flag, lives as long as the job. */
    bool (*store)(struct job *job, const struct option *option, const char *value,
                  struct fault *fault);
    size_t field; /* for `store`: an offset in struct job, or a rule's kind */
    unsigned commands;
    enum option_group group;
    enum option_secret secret;
    char letter;
    bool repeats;
    bool argument_is_optional; /* and so must be attached: -pSECRET, --password=SECRET */
};

/* Ends with a row that has no name. */
extern const struct option option_table[];

const char *option_group_title(enum option_group group);
/* NULL when there is none. An underscore stands for a dash, as for the mysql client. */
const struct option *option_named(const char *name);
const struct option *option_lettered(char letter);
/* The nearest name among those commands' options, or NULL. */
const char *option_nearest(const char *name, unsigned commands);
/* Reads true, false, 1, 0, on, off, yes or no. */
bool option_read_flag(const char *text, bool *on, struct fault *fault);
