/* A mirror in ClickHouse. docs/clickhouse.md describes its tables. */
#pragma once

#include "core/forward/sink_reader.h"

extern const struct sink_type clickhouse_sink;
extern const struct mirror_reader clickhouse_reader;
