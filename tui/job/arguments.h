/* Options with their values, in order, from a command line or any other input; and the ways to
 * write them back. Zeroed, the list is empty and ready. */
#pragma once

#include <jansson.h>

#include "core/base/buffer.h"
#include "core/rules/rules.h"

struct argument {
    const struct option *option;
    char *value;  /* NULL for a flag, and for --password alone */
    char *origin; /* for errors: "my.cnf line 3"; NULL on the command line */
};

struct arguments {
    struct argument *items;
    size_t count;
};

void arguments_release(struct arguments *arguments);
struct arguments arguments_copy(const struct arguments *arguments);

/* Copies `value` and `origin`, which may be NULL. A flag takes NULL, "true" or "false". SOURCE is
 * the option "source". Fails with FAULT_USAGE; values are checked later, by job_new. */
bool arguments_add(struct arguments *arguments, const struct option *option, const char *value,
                   const char *origin, struct fault *fault);
/* Replaces every use of an option that takes a value; NULL only removes them. */
void arguments_set(struct arguments *arguments, const char *name, const char *value);
/* Replaces all rules by the enabled ones of `rules`. */
void arguments_set_rules(struct arguments *arguments, const struct rules *rules);
/* The last use of that option, or NULL. */
const struct argument *arguments_find(const struct arguments *arguments, const char *name);

/* Both leave out secrets, and options that none of `commands` (FOR_ bits) takes. */

/* Adds " SOURCE --option value...", quoted for a shell. */
void arguments_add_command_line(const struct arguments *arguments, unsigned commands,
                                struct buffer *out);
/* A new object from names to strings, true for flags, and arrays for options given repeatedly. */
json_t *arguments_json(const struct arguments *arguments, unsigned commands);
