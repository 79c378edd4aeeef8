/* Requests to WebHDFS or HttpFS, which go to whichever of the NameNodes is active. */
#pragma once

#include "core/base/url.h"
#include "core/forward/sink.h"
#include "sinks/http.h"

struct webhdfs_call {
    const char *method;
    const char *operation;
    const char *path;
    const char *parameters; /* encoded, each starting with "&"; may be NULL */
    bool may_be_absent;     /* a path that is not there is no failure */
};

/* `url` must outlive it. Fails with FAULT_USAGE. */
struct webhdfs *webhdfs_new(const struct sink_options *options, const struct url *url,
                            struct fault *fault);
void webhdfs_free(struct webhdfs *hdfs);
/* Sets `*answer` to the reply's JSON, which is borrowed until the next call, or to NULL for a path
 * that is absent. */
bool webhdfs_call(struct webhdfs *hdfs, const struct webhdfs_call *call, json_t **answer,
                  struct fault *fault);
/* Asks where a file's bytes go, and sends them there. */
bool webhdfs_create(struct webhdfs *hdfs, const struct webhdfs_call *call, http_source *source,
                    void *context, uint64_t size, struct fault *fault);
