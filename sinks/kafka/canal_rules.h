/* Canal's partitionHash, dynamicTopic and dynamicTopicPartitionNum, with Canal's meaning. */
#pragma once

#include "core/base/buffer.h"
#include "core/base/fault.h"

enum canal_rule_shape { RULE_THEN_ARGUMENT, ARGUMENT_THEN_RULE };

struct canal_rule {
    char *text;
    char *argument;          /* columns, a topic or a count; NULL when there is no colon */
    struct pattern *pattern; /* NULL for a literal */
};

/* Zeroed, it is empty. */
struct canal_rules {
    struct canal_rule *items;
    size_t count;
};

/* Adds a list that is split by commas and semicolons. Fails with FAULT_USAGE. */
bool canal_rules_add(struct canal_rules *rules, const char *text, enum canal_rule_shape shape,
                     struct fault *fault);
void canal_rules_release(struct canal_rules *rules);
/* The first rule that matches the whole subject, or NULL. */
const struct canal_rule *canal_rules_find(const struct canal_rules *rules, const char *subject);
/* Adds the topic that dynamicTopic gives a table, before its dots are replaced; false if none. */
bool canal_rules_add_topic(const struct canal_rules *rules, const char *db, const char *name,
                           struct buffer *out);
/* Java's String.hashCode of UTF-8 text. */
uint32_t canal_hash(struct bytes text);
