WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla $(WERROR)
AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir) $(LIBRARY_CFLAGS)
AM_CFLAGS = -std=gnu11 -pthread $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
AM_CXXFLAGS = -std=c++17 -fno-exceptions $(WARNINGS)

bin_PROGRAMS = rowtap
noinst_LIBRARIES = libcore.a
LIBCORE = libcore.a $(CORE_LIBS) $(MYSQL_LIBS) -lstdc++ -lm
rowtap_LDADD = $(LIBCORE) $(NCURSES_LIBS) $(MONGOC_LIBS) $(CURL_LIBS) $(RDKAFKA_LIBS)

libcore_a_SOURCES =
rowtap_SOURCES =
check_PROGRAMS =
EXTRA_DIST =

# core/base
libcore_a_SOURCES += core/base/arena.c core/base/arena.h
libcore_a_SOURCES += core/base/buffer.c core/base/buffer.h
libcore_a_SOURCES += core/base/bytes.h
libcore_a_SOURCES += core/base/cancel.c core/base/cancel.h
libcore_a_SOURCES += core/base/clock.c core/base/clock.h
libcore_a_SOURCES += core/base/cursor.h
libcore_a_SOURCES += core/base/fault.c core/base/fault.h
libcore_a_SOURCES += core/base/file.c core/base/file.h
libcore_a_SOURCES += core/base/listener.c core/base/listener.h
libcore_a_SOURCES += core/base/map.c core/base/map.h
libcore_a_SOURCES += core/base/memory.c core/base/memory.h
libcore_a_SOURCES += core/base/spill.c core/base/spill.h
libcore_a_SOURCES += core/base/text_list.c core/base/text_list.h
libcore_a_SOURCES += core/base/nearest.c core/base/nearest.h
libcore_a_SOURCES += core/base/url.c core/base/url.h

# core/binlog
libcore_a_SOURCES += core/binlog/charset.h
libcore_a_SOURCES += core/binlog/image.h
libcore_a_SOURCES += core/binlog/position.h
libcore_a_SOURCES += core/binlog/query.h
libcore_a_SOURCES += core/binlog/table.c core/binlog/table.h
libcore_a_SOURCES += core/binlog/table_cache.c core/binlog/table_cache.h
libcore_a_SOURCES += core/binlog/table_map.h
libcore_a_SOURCES += core/binlog/value.h
libcore_a_SOURCES += core/binlog/value_text.h

# core/schema
libcore_a_SOURCES += core/schema/literal.h
libcore_a_SOURCES += core/schema/statement.h

# core/source
libcore_a_SOURCES += core/source/copy.h
libcore_a_SOURCES += core/source/catalog.h
libcore_a_SOURCES += core/source/log.h
libcore_a_SOURCES += core/source/server.h
libcore_a_SOURCES += core/source/source.h

# core/stream
libcore_a_SOURCES += core/stream/change.h
libcore_a_SOURCES += core/stream/names.h
libcore_a_SOURCES += core/stream/row.h
libcore_a_SOURCES += core/stream/stream.h

# core/rules
libcore_a_SOURCES += core/rules/rules.h

# core/format
libcore_a_SOURCES += core/format/amount.c core/format/amount.h
libcore_a_SOURCES += core/format/diff.c core/format/diff.h
libcore_a_SOURCES += core/format/diff_value.c
libcore_a_SOURCES += core/format/json_paths.c core/format/json_paths.h
libcore_a_SOURCES += core/format/printable.c core/format/printable.h
libcore_a_SOURCES += core/format/styled.c core/format/styled.h
libcore_a_SOURCES += core/format/text.c
libcore_a_SOURCES += core/format/format.h

# core/meter
libcore_a_SOURCES += core/meter/column_tally.c core/meter/column_tally.h
libcore_a_SOURCES += core/meter/largest.c core/meter/largest.h
libcore_a_SOURCES += core/meter/meter.c core/meter/meter.h
libcore_a_SOURCES += core/meter/meter_view.c
libcore_a_SOURCES += core/meter/tally.h
libcore_a_SOURCES += core/meter/timeline.c core/meter/timeline.h

# core/forward
libcore_a_SOURCES += core/forward/forward.h
libcore_a_SOURCES += core/forward/sink.h core/forward/sink_log.h core/forward/sink_mirror.h
libcore_a_SOURCES += core/forward/state.h

# sinks
rowtap_SOURCES += sinks/sinks.h

# tui/cli
rowtap_SOURCES += tui/cli/job.h
rowtap_SOURCES += tui/cli/report.c tui/cli/report.h
rowtap_SOURCES += tui/cli/signals.c tui/cli/signals.h
rowtap_SOURCES += tui/main.c
rowtap_SOURCES += tui/cli/job.c
rowtap_SOURCES += tui/cli/mask_key.c
rowtap_SOURCES += tui/cli/tail.c
rowtap_SOURCES += tui/cli/arguments.c tui/cli/arguments.h
rowtap_SOURCES += tui/cli/command_line.c tui/cli/command_line.h
rowtap_SOURCES += tui/cli/commands.c tui/cli/commands.h
rowtap_SOURCES += tui/cli/help.c tui/cli/help.h
rowtap_SOURCES += tui/cli/job_source.c tui/cli/job_source.h
rowtap_SOURCES += tui/cli/option_files.c tui/cli/option_files.h
rowtap_SOURCES += tui/cli/option_stores.c tui/cli/option_stores.h
rowtap_SOURCES += tui/cli/options.c tui/cli/options.h

# tui/console

# tests/unit
TESTS = $(check_PROGRAMS)
if HAVE_CMOCKA
LDADD = $(LIBCORE) $(CMOCKA_LIBS)
endif
