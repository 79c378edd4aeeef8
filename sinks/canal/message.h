/* What Canal writes to Kafka with flatMessage off: a packet of entries, as a client's get would
 * have it. It is a format for Kafka alone, since nothing marks where a packet ends. */
#pragma once

#include "core/forward/sink.h"

#define CANAL_MESSAGE_FORMAT "canal-protobuf"

/* Each row or statement is a message. `has_transactions`: they all go to one partition, so the
 * first has the transaction's begin too, and its end is a message. */
struct formatter *canal_message_open(const struct sink_options *options, bool has_transactions);
