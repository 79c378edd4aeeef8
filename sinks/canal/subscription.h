/* Which clients have subscribed to a destination, and its one filter. As in Canal, both outlast a
 * connection and a restart. For the clients' thread, unless a function says otherwise. */
#pragma once

#include <jansson.h>
#include <pthread.h>

#include "core/forward/sink.h"
#include "sinks/canal/filter.h"

/* Zeroed, it can be released. */
struct subscription {
    struct client_filter *filter; /* NULL passes all */
    pthread_mutex_t lock;         /* guards the rest against the forward's thread */
    json_t *state;                /* the clients' ids and the last filter */
    bool from_client;             /* and not from the options */
    char *filter_text;
    bool filter_is_news;
};

/* From the checkpoint, or else from the options. */
bool subscription_open(struct subscription *subscription, const struct sink_options *options,
                       struct fault *fault);
void subscription_release(struct subscription *subscription);

/* A blank filter leaves the running one as it is, until the next start. */
bool subscription_add(struct subscription *subscription, const char *client, const char *filter,
                      struct fault *fault);
void subscription_remove(struct subscription *subscription, const char *client);
bool subscription_has(const struct subscription *subscription, const char *client);
size_t subscription_count(const struct subscription *subscription);

/* For the forward's thread. */

/* A new reference for the checkpoint, or NULL. */
json_t *subscription_save(struct subscription *subscription);
/* Says so if the filter has changed, since what it hides is not kept. */
void subscription_tell(struct subscription *subscription, const struct sink_options *options);
