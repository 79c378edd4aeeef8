#include "core/source/source.h"

#include <stdio.h>
#include <string.h>

const char *source_label(const struct source *source, char label[SOURCE_LABEL_SIZE])
{
    const char *host = source->host ? source->host : "localhost";
    bool bracketed = strchr(host, ':') != nullptr;
    if (!source_is_server(source))
        snprintf(label, SOURCE_LABEL_SIZE, "%s",
                 strcmp(source->files.items[0], "-") == 0 ? "stdin" : source->files.items[0]);
    else if (source_uses_socket(source))
        snprintf(label, SOURCE_LABEL_SIZE, "%s", source->socket ? source->socket : host);
    else
        snprintf(label, SOURCE_LABEL_SIZE, "%s%s%s:%u", bracketed ? "[" : "", host,
                 bracketed ? "]" : "", source->port ? source->port : (unsigned)SOURCE_USUAL_PORT);
    return label;
}

bool source_uses_socket(const struct source *source)
{
    bool local = !source->host || strcmp(source->host, "localhost") == 0;
    return local && (source->port == 0 || source->socket);
}
