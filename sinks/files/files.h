/* Changes as files that appear complete and exactly once, on this machine or in HDFS. */
#pragma once

#include "core/forward/sink.h"

extern const struct sink_type files_sink;
