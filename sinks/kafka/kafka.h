/* Changes as Kafka messages, at least once, with each row's changes in order. */
#pragma once

#include "core/forward/sink.h"

extern const struct sink_type kafka_sink;
