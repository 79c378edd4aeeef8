#include "sinks/canal/subscription.h"

#include "core/base/memory.h"

enum { MOST_CLIENTS = 64 };

static const char usual_client[] = "1001";

static json_t *clients_of(const struct subscription *subscription)
{
    return json_object_get(subscription->state, "clients");
}

static bool use_filter(struct subscription *subscription, const char *text, struct fault *fault)
{
    const char *running = subscription->filter_text;
    if (!text || client_filter_is_blank(text) || (running && strcmp(running, text) == 0))
        return true;
    struct client_filter *filter = client_filter_new(text, fault);
    if (!filter)
        return false;
    client_filter_free(subscription->filter);
    subscription->filter = filter;
    pthread_mutex_lock(&subscription->lock);
    free(subscription->filter_text);
    subscription->filter_text = memory_text(text);
    subscription->filter_is_news = true;
    pthread_mutex_unlock(&subscription->lock);
    return true;
}

bool subscription_open(struct subscription *subscription, const struct sink_options *options,
                       struct fault *fault)
{
    pthread_mutex_init(&subscription->lock, nullptr);
    const char *filter = sink_setting(options, "canal-filter", nullptr);
    subscription->from_client = json_is_object(json_object_get(options->saved, "clients"));
    if (subscription->from_client)
        subscription->state = json_deep_copy(options->saved);
    else if (filter)
        subscription->state =
            json_pack("{s{sb} ss}", "clients", usual_client, true, "filter", filter);
    else
        subscription->state = json_pack("{s{}}", "clients");
    filter = json_string_value(json_object_get(subscription->state, "filter"));
    return use_filter(subscription, filter, fault) || fault_locate(fault, "--canal-filter");
}

void subscription_release(struct subscription *subscription)
{
    client_filter_free(subscription->filter);
    json_decref(subscription->state);
    free(subscription->filter_text);
}

bool subscription_add(struct subscription *subscription, const char *client, const char *filter,
                      struct fault *fault)
{
    if (!subscription_has(subscription, client) && subscription_count(subscription) >= MOST_CLIENTS)
        return fault_set(fault, FAULT_USAGE, "unsubscribe one", "%d client ids have subscribed",
                         MOST_CLIENTS);
    if (!use_filter(subscription, filter, fault))
        return false;
    pthread_mutex_lock(&subscription->lock);
    json_object_set_new(clients_of(subscription), client, json_true());
    json_object_set_new(subscription->state, "filter", json_string(filter));
    subscription->from_client = true;
    pthread_mutex_unlock(&subscription->lock);
    return true;
}

void subscription_remove(struct subscription *subscription, const char *client)
{
    pthread_mutex_lock(&subscription->lock);
    json_object_del(clients_of(subscription), client);
    if (subscription_count(subscription) == 0)
        json_object_del(subscription->state, "filter");
    subscription->from_client = true;
    pthread_mutex_unlock(&subscription->lock);
}

bool subscription_has(const struct subscription *subscription, const char *client)
{
    return json_object_get(clients_of(subscription), client) != nullptr;
}

size_t subscription_count(const struct subscription *subscription)
{
    return json_object_size(clients_of(subscription));
}

json_t *subscription_save(struct subscription *subscription)
{
    pthread_mutex_lock(&subscription->lock);
    json_t *state = subscription->from_client ? json_deep_copy(subscription->state) : nullptr;
    pthread_mutex_unlock(&subscription->lock);
    return state;
}

void subscription_tell(struct subscription *subscription, const struct sink_options *options)
{
    pthread_mutex_lock(&subscription->lock);
    char *text = subscription->filter_is_news ? memory_text(subscription->filter_text) : nullptr;
    subscription->filter_is_news = false;
    pthread_mutex_unlock(&subscription->lock);
    if (text)
        listener_notice(options->listener, NOTICE_INFO,
                        "clients get only the tables that match the subscription's filter %.500s",
                        text);
    free(text);
}
