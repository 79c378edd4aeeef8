/* Which folder a change goes to. No name can lead out of the root, or to a hidden folder. */
#pragma once

#include "core/forward/sink.h"
#include "sinks/template.h"

struct layout {
    char *root;  /* the part of the path before any placeholder, with no slash at its end */
    char *usual; /* the rest */
    struct folder_rule *rules;
    size_t rule_count;
};

/* Reads the setting "folder". Fails with FAULT_USAGE; release it even then. */
bool layout_read(struct layout *layout, const char *path, const struct sink_options *options,
                 struct fault *fault);
/* Adds the folder's path under the root: nothing, or text that starts with a slash. */
void layout_add_folder(const struct layout *layout, const struct template_values *values,
                       struct buffer *out);
void layout_release(struct layout *layout);
