/* The ways to store an option's value: the `store` column of the option table. */
#pragma once

#include "tui/job/options.h"

typedef bool option_store(struct job *job, const struct option *option, const char *value,
                          struct fault *fault);

/* Into the job's field at the option's offset. */
option_store store_flag;
option_store store_text;
option_store store_place;
option_store store_count; /* uint64_t */
option_store store_size;  /* size_t, from 64M and the like */

/* A rule of the option's kind. */
option_store store_rule;
/* Into forward.settings, under the option's name: a string, "true" for a flag, or for an option
 * that repeats an array of strings. */
option_store store_setting;
/* The same, for a value that must be KEY=VALUE. */
option_store store_pair;
/* The same, for a size, which the sink reads as a number of bytes. */
option_store store_size_setting;

option_store store_config;
option_store store_format;
option_store store_copy; /* `field` is an enum forward_copy */
option_store store_password;
option_store store_port;
option_store store_protocol;
option_store store_server_id;
option_store store_tls_mode;
