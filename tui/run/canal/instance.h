/* One of Canal's destinations, while its keys are turned into a forward's arguments. A key comes
 * from the environment, else the instance's file, else canal.properties. Failure sticks: after it
 * every key reads as absent, so a caller checks `failed` once, at the end. */
#pragma once

#include "tui/run/canal/properties.h"
#include "tui/run/config.h"

#define INSTANCE_KEY(name) "canal.instance." name

struct properties_file {
    char *path;
    struct properties properties;
};

struct instance {
    const char *name;
    const char *folder; /* conf */
    struct properties_file *own;
    struct properties_file *shared;
    const struct arguments *command_line;
    struct config *config;
    struct text_list *known_keys; /* gets each key that is asked for */
    struct fault *fault;

    struct arguments arguments;
    struct arena arena; /* of every text that is returned */
    const char *key;    /* the last one that was found, and where */
    const char *origin;
    bool failed;
};

/* These return NULL, or `otherwise`, for a key that is absent or blank. ${key} is expanded. */

/* Exactly as Canal reads it, and so with any "# note". */
const char *instance_text(struct instance *instance, const char *key);
/* For a value that cannot hold a #, which is therefore cut off. */
const char *instance_word(struct instance *instance, const char *key);
/* Digits, for a number up to `most`. */
const char *instance_number(struct instance *instance, const char *key, uint64_t most);
bool instance_flag(struct instance *instance, const char *key, bool otherwise);
/* Of two names for one thing, that which has a value in the stronger place, or else the first. */
const char *instance_either(struct instance *instance, const char *key, const char *other);

/* These concern the key that was found last. */

/* Adds the option; a flag takes NULL. */
void instance_add(struct instance *instance, const char *option, const char *value);
void instance_warn(struct instance *instance, const char *text);
void instance_refuse(struct instance *instance, const char *hint, const char *cause);

[[gnu::format(printf, 2, 3)]] const char *instance_format(struct instance *instance,
                                                          const char *format, ...);

/* The parts of the translation. */
void canal_read_source(struct instance *instance);
void canal_read_filters(struct instance *instance);
/* Needs the source. Returns the filter that a client left in meta.dat, or NULL. */
const char *canal_read_start(struct instance *instance);
void canal_read_destination(struct instance *instance, const char *client_filter);
