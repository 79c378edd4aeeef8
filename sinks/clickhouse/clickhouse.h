/* A mirror in ClickHouse. docs/clickhouse.md describes its tables. */
#pragma once

#include "core/forward/sink_reader.h"
#include "sinks/sinks.h"

extern const struct mirror_reader clickhouse_reader;
