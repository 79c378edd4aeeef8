/* rowtap's own configuration file. Its keys are the names in the table of options. */
#pragma once

#include "tui/run/config.h"

/* Adds the file's forwards. Does no I/O, but reads the environment; `path` is for errors. */
bool config_json_parse(struct bytes text, const char *path, struct config *config,
                       struct fault *fault);
/* Adds the text of a file that runs one forward with those arguments, less their secrets. */
void config_json_write(const struct arguments *arguments, struct buffer *out);
