WARNINGS = -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wundef -Wvla $(WERROR)
AM_CPPFLAGS = -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -I$(srcdir) $(LIBRARY_CFLAGS)
AM_CFLAGS = -std=gnu23 -pthread $(WARNINGS) -Wstrict-prototypes -Wmissing-prototypes
AM_CXXFLAGS = -std=c++23 -fno-exceptions $(WARNINGS)

bin_PROGRAMS = rowtap
noinst_LIBRARIES = libcore.a
# The host that runs rowtap need not have the C++ library of the compiler that built it.
LIBCORE = libcore.a $(CORE_LIBS) $(MYSQL_LIBS) -l:libstdc++.a -lm
rowtap_LDADD = $(LIBCORE) $(NCURSES_LIBS) $(MONGOC_LIBS) $(CURL_LIBS) $(RDKAFKA_LIBS)
rowtap_LDADD += $(LIBEVENT_LIBS) $(CANAL_LIBS)
# Linking all of core makes a name that is defined twice an error.
rowtap_LDFLAGS = -Wl,--whole-archive,libcore.a,--no-whole-archive -static-libgcc

libcore_a_SOURCES =
rowtap_SOURCES =
check_PROGRAMS =
# Whole folders, so that no list has to be kept. The hook takes out what a build leaves in them.
EXTRA_DIST = core docs sinks tests tui dev .ci .clang-format .clang-tidy .flake8
dist-hook:
	chmod -R u+w $(distdir)
	cd $(distdir) && rm -f $(check_PROGRAMS) $(EXTRA_PROGRAMS) && \
	  find . \( -name __pycache__ -o -name .deps -o -name .dirstamp -o -name '*.o' -o -name '*~' \
	    -o -name '*.log' -o -name '*.trs' -o -name '*.pb-c.[ch]' \) -prune -exec rm -r {} +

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
libcore_a_SOURCES += core/base/nearest.c core/base/nearest.h
libcore_a_SOURCES += core/base/spill.c core/base/spill.h
libcore_a_SOURCES += core/base/text_list.c core/base/text_list.h
libcore_a_SOURCES += core/base/url.c core/base/url.h
libcore_a_SOURCES += core/base/vital.c core/base/vital.h

# core/binlog
libcore_a_SOURCES += core/binlog/charset.c core/binlog/charset.h
libcore_a_SOURCES += core/binlog/charset_list.c core/binlog/charset_list.h
libcore_a_SOURCES += core/binlog/charset_map.c
libcore_a_SOURCES += core/binlog/compressed_event.c core/binlog/compressed_event.h
libcore_a_SOURCES += core/binlog/decimal.c core/binlog/decimal.h
libcore_a_SOURCES += core/binlog/digits.h
libcore_a_SOURCES += core/binlog/engine.c core/binlog/engine.h
libcore_a_SOURCES += core/binlog/event.c core/binlog/event.h
libcore_a_SOURCES += core/binlog/field.c core/binlog/field.h
libcore_a_SOURCES += core/binlog/gtid.c core/binlog/gtid.h
libcore_a_SOURCES += core/binlog/gtid_event.c core/binlog/gtid_event.h
libcore_a_SOURCES += core/binlog/gtid_series.h
libcore_a_SOURCES += core/binlog/gtid_text.c
libcore_a_SOURCES += core/binlog/image.c core/binlog/image.h
libcore_a_SOURCES += core/binlog/image_plan.c core/binlog/image_plan.h
libcore_a_SOURCES += core/binlog/json_binary.c core/binlog/json_binary.h
libcore_a_SOURCES += core/binlog/json_edits.c
libcore_a_SOURCES += core/binlog/lanes.h
libcore_a_SOURCES += core/binlog/moment.c
libcore_a_SOURCES += core/binlog/name_case.c core/binlog/name_case.h
libcore_a_SOURCES += core/binlog/place.c
libcore_a_SOURCES += core/binlog/position.c core/binlog/position.h
libcore_a_SOURCES += core/binlog/query.c core/binlog/query.h
libcore_a_SOURCES += core/binlog/rows_event.c core/binlog/rows_event.h
libcore_a_SOURCES += core/binlog/shortest.cc core/binlog/shortest.h
libcore_a_SOURCES += core/binlog/table.c core/binlog/table.h
libcore_a_SOURCES += core/binlog/table_cache.c core/binlog/table_cache.h
libcore_a_SOURCES += core/binlog/table_map.c core/binlog/table_map.h
libcore_a_SOURCES += core/binlog/temporal.c core/binlog/temporal.h
libcore_a_SOURCES += core/binlog/utf8.c core/binlog/utf8.h
libcore_a_SOURCES += core/binlog/value.c core/binlog/value.h
libcore_a_SOURCES += core/binlog/value_escape.c
libcore_a_SOURCES += core/binlog/value_put.h
libcore_a_SOURCES += core/binlog/value_text.c core/binlog/value_text.h
libcore_a_SOURCES += core/binlog/wire.h

# core/schema
libcore_a_SOURCES += core/schema/alter.c core/schema/alter.h
libcore_a_SOURCES += core/schema/alter_indexes.c
libcore_a_SOURCES += core/schema/alter_keys.c
libcore_a_SOURCES += core/schema/ddl.c core/schema/ddl.h
libcore_a_SOURCES += core/schema/definition.c core/schema/definition.h
libcore_a_SOURCES += core/schema/definition_text.c core/schema/definition_text.h
libcore_a_SOURCES += core/schema/describe.c core/schema/describe.h
libcore_a_SOURCES += core/schema/follow.c core/schema/follow.h
libcore_a_SOURCES += core/schema/invert.c
libcore_a_SOURCES += core/schema/lexer.c core/schema/lexer.h
libcore_a_SOURCES += core/schema/literal.c core/schema/literal.h
libcore_a_SOURCES += core/schema/literal_json.c
libcore_a_SOURCES += core/schema/origin.c core/schema/origin.h
libcore_a_SOURCES += core/schema/parse_default.c
libcore_a_SOURCES += core/schema/parse_dml.c
libcore_a_SOURCES += core/schema/parse_field.c
libcore_a_SOURCES += core/schema/parse_table.c
libcore_a_SOURCES += core/schema/parse_type.c
libcore_a_SOURCES += core/schema/parser.c core/schema/parser.h
libcore_a_SOURCES += core/schema/placement.c core/schema/placement.h
libcore_a_SOURCES += core/schema/schema.c core/schema/schema.h
libcore_a_SOURCES += core/schema/schema_file.c core/schema/schema_file.h
libcore_a_SOURCES += core/schema/secrets.c core/schema/secrets.h
libcore_a_SOURCES += core/schema/statement.c core/schema/statement.h

# core/source
libcore_a_SOURCES += core/source/catalog.c core/source/catalog.h
libcore_a_SOURCES += core/source/catalog_labels.c core/source/catalog_labels.h
libcore_a_SOURCES += core/source/client.c core/source/client.h
libcore_a_SOURCES += core/source/client_tls.c
libcore_a_SOURCES += core/source/connection.c core/source/connection.h
libcore_a_SOURCES += core/source/copy.c core/source/copy.h
libcore_a_SOURCES += core/source/copy_query.c core/source/copy_query.h
libcore_a_SOURCES += core/source/dump_reader.c
libcore_a_SOURCES += core/source/file_reader.c
libcore_a_SOURCES += core/source/log.c core/source/log.h
libcore_a_SOURCES += core/source/log_files.c core/source/log_files.h
libcore_a_SOURCES += core/source/read_ahead.c
libcore_a_SOURCES += core/source/reader.c core/source/reader.h
libcore_a_SOURCES += core/source/scan.c
libcore_a_SOURCES += core/source/server.c core/source/server.h
libcore_a_SOURCES += core/source/source.c core/source/source.h
libcore_a_SOURCES += core/source/unreached.c core/source/unreached.h
libcore_a_SOURCES += core/source/withheld.c

# core/stream
libcore_a_SOURCES += core/stream/block.c core/stream/block.h
libcore_a_SOURCES += core/stream/bookmark.c core/stream/bookmark.h
libcore_a_SOURCES += core/stream/change.c core/stream/change.h
libcore_a_SOURCES += core/stream/group.c core/stream/group.h
libcore_a_SOURCES += core/stream/late_renames.c core/stream/late_renames.h
libcore_a_SOURCES += core/stream/mapped_tables.c core/stream/mapped_tables.h
libcore_a_SOURCES += core/stream/names.c core/stream/names.h
libcore_a_SOURCES += core/stream/names_history.c core/stream/names_history.h
libcore_a_SOURCES += core/stream/names_ledger.c core/stream/names_ledger.h
libcore_a_SOURCES += core/stream/names_past.c core/stream/names_past.h
libcore_a_SOURCES += core/stream/names_proof.c core/stream/names_proof.h
libcore_a_SOURCES += core/stream/names_today.c core/stream/names_today.h
libcore_a_SOURCES += core/stream/names_worker.c core/stream/names_worker.h
libcore_a_SOURCES += core/stream/prepared.c core/stream/prepared.h
libcore_a_SOURCES += core/stream/range.c core/stream/range.h
libcore_a_SOURCES += core/stream/resume.c core/stream/resume.h
libcore_a_SOURCES += core/stream/row.c core/stream/row.h
libcore_a_SOURCES += core/stream/seek.c core/stream/seek.h
libcore_a_SOURCES += core/stream/stream.c core/stream/stream.h
libcore_a_SOURCES += core/stream/stream_link.c
libcore_a_SOURCES += core/stream/stream_open.c
libcore_a_SOURCES += core/stream/stream_state.h
libcore_a_SOURCES += core/stream/track.c core/stream/track.h
libcore_a_SOURCES += core/stream/unpacker.c core/stream/unpacker.h
libcore_a_SOURCES += core/stream/walk.c core/stream/walk.h
libcore_a_SOURCES += core/stream/way_on.c core/stream/way_on.h

# core/rules
libcore_a_SOURCES += core/rules/comparand.c core/rules/comparand.h
libcore_a_SOURCES += core/rules/expression.h
libcore_a_SOURCES += core/rules/expression_evaluate.c
libcore_a_SOURCES += core/rules/expression_parse.c
libcore_a_SOURCES += core/rules/expression_tokens.c core/rules/expression_tokens.h
libcore_a_SOURCES += core/rules/guards.c core/rules/guards.h
libcore_a_SOURCES += core/rules/inventory.c core/rules/inventory.h
libcore_a_SOURCES += core/rules/judge.c
libcore_a_SOURCES += core/rules/needle.c core/rules/needle.h
libcore_a_SOURCES += core/rules/pattern.c core/rules/pattern.h
libcore_a_SOURCES += core/rules/renames.c
libcore_a_SOURCES += core/rules/route.c core/rules/route.h
libcore_a_SOURCES += core/rules/rule_list.h
libcore_a_SOURCES += core/rules/rules.c core/rules/rules.h
libcore_a_SOURCES += core/rules/shape.c
libcore_a_SOURCES += core/rules/survey.c core/rules/survey.h
libcore_a_SOURCES += core/rules/trail.c core/rules/trail.h

# core/format
libcore_a_SOURCES += core/format/amount.c core/format/amount.h
libcore_a_SOURCES += core/format/canal.c
libcore_a_SOURCES += core/format/canal_value.c core/format/canal_value.h
libcore_a_SOURCES += core/format/debezium.c
libcore_a_SOURCES += core/format/debezium_value.c core/format/debezium_value.h
libcore_a_SOURCES += core/format/diff.c core/format/diff.h
libcore_a_SOURCES += core/format/diff_value.c
libcore_a_SOURCES += core/format/envelope.c core/format/envelope.h
libcore_a_SOURCES += core/format/format.h
libcore_a_SOURCES += core/format/formats.c
libcore_a_SOURCES += core/format/geometry.c core/format/geometry.h
libcore_a_SOURCES += core/format/json.c
libcore_a_SOURCES += core/format/json_paths.c core/format/json_paths.h
libcore_a_SOURCES += core/format/json_split.c core/format/json_split.h
libcore_a_SOURCES += core/format/list.h
libcore_a_SOURCES += core/format/maxwell.c
libcore_a_SOURCES += core/format/members.c core/format/members.h
libcore_a_SOURCES += core/format/ogg.c
libcore_a_SOURCES += core/format/printable.c core/format/printable.h
libcore_a_SOURCES += core/format/renderer.c core/format/renderer.h
libcore_a_SOURCES += core/format/sql.c
libcore_a_SOURCES += core/format/sql_change.c core/format/sql_change.h
libcore_a_SOURCES += core/format/styled.c core/format/styled.h
libcore_a_SOURCES += core/format/text.c

# core/undo
libcore_a_SOURCES += core/undo/gather.c
libcore_a_SOURCES += core/undo/ledger.h
libcore_a_SOURCES += core/undo/marks.c core/undo/marks.h
libcore_a_SOURCES += core/undo/reverse.c
libcore_a_SOURCES += core/undo/subject.c
libcore_a_SOURCES += core/undo/undo.c core/undo/undo.h

# core/meter
libcore_a_SOURCES += core/meter/column_tally.c core/meter/column_tally.h
libcore_a_SOURCES += core/meter/largest.c core/meter/largest.h
libcore_a_SOURCES += core/meter/meter.c core/meter/meter.h
libcore_a_SOURCES += core/meter/meter_view.c
libcore_a_SOURCES += core/meter/tally.h
libcore_a_SOURCES += core/meter/timeline.c core/meter/timeline.h

# core/forward
libcore_a_SOURCES += core/forward/batch.c core/forward/batch.h
libcore_a_SOURCES += core/forward/cascade.c core/forward/cascade.h
libcore_a_SOURCES += core/forward/checkpoint.c core/forward/checkpoint.h
libcore_a_SOURCES += core/forward/copier.c core/forward/copier.h
libcore_a_SOURCES += core/forward/course.c core/forward/course.h
libcore_a_SOURCES += core/forward/dead_letters.c core/forward/dead_letters.h
libcore_a_SOURCES += core/forward/folder_state.c
libcore_a_SOURCES += core/forward/forward.c core/forward/forward.h
libcore_a_SOURCES += core/forward/heartbeat.c core/forward/heartbeat.h
libcore_a_SOURCES += core/forward/links.c core/forward/links.h
libcore_a_SOURCES += core/forward/log_delivery.c
libcore_a_SOURCES += core/forward/mirror.c core/forward/mirror.h
libcore_a_SOURCES += core/forward/mirror_claims.c
libcore_a_SOURCES += core/forward/mirror_copy.c
libcore_a_SOURCES += core/forward/mirror_engines.c
libcore_a_SOURCES += core/forward/mirror_rows.c
libcore_a_SOURCES += core/forward/mirror_statements.c
libcore_a_SOURCES += core/forward/mirror_tables.c
libcore_a_SOURCES += core/forward/mirror_writes.c
libcore_a_SOURCES += core/forward/monitor.c core/forward/monitor.h
libcore_a_SOURCES += core/forward/readers.h
libcore_a_SOURCES += core/forward/rivals.c core/forward/rivals.h
libcore_a_SOURCES += core/forward/session.c core/forward/session.h
libcore_a_SOURCES += core/forward/session_open.c
libcore_a_SOURCES += core/forward/sink.c core/forward/sink.h
libcore_a_SOURCES += core/forward/sink_log.h
libcore_a_SOURCES += core/forward/sink_mirror.h
libcore_a_SOURCES += core/forward/sink_reader.h
libcore_a_SOURCES += core/forward/state.h
libcore_a_SOURCES += core/forward/sweep.c
libcore_a_SOURCES += core/forward/verify.c core/forward/verify.h
libcore_a_SOURCES += core/forward/verify_pulse.c
libcore_a_SOURCES += core/forward/verify_repair.c
libcore_a_SOURCES += core/forward/verify_source.c
libcore_a_SOURCES += core/forward/verify_table.c core/forward/verify_table.h
libcore_a_SOURCES += core/forward/verify_tally.c core/forward/verify_tally.h
libcore_a_SOURCES += core/forward/visibility.c core/forward/visibility.h

# sinks
rowtap_SOURCES += sinks/escape.c sinks/escape.h
rowtap_SOURCES += sinks/list.h
rowtap_SOURCES += sinks/sinks.c sinks/sinks.h
rowtap_SOURCES += sinks/template.c sinks/template.h
if HAVE_CURL
rowtap_SOURCES += sinks/http.c sinks/http.h
endif

if HAVE_LIBEVENT
rowtap_SOURCES += sinks/event_loop.c sinks/event_loop.h
endif

# sinks/canal
if HAVE_CANAL
rowtap_SOURCES += sinks/canal/account.c sinks/canal/account.h
rowtap_SOURCES += sinks/canal/canal.c sinks/canal/canal.h
rowtap_SOURCES += sinks/canal/columns.c sinks/canal/columns.h
rowtap_SOURCES += sinks/canal/connection.c sinks/canal/connection.h
rowtap_SOURCES += sinks/canal/entry.h
rowtap_SOURCES += sinks/canal/fields.h
rowtap_SOURCES += sinks/canal/filter.c sinks/canal/filter.h
rowtap_SOURCES += sinks/canal/message.c sinks/canal/message.h
rowtap_SOURCES += sinks/canal/packer.c sinks/canal/packer.h
rowtap_SOURCES += sinks/canal/packet.c sinks/canal/packet.h
rowtap_SOURCES += sinks/canal/port.c sinks/canal/port.h
rowtap_SOURCES += sinks/canal/queue.c sinks/canal/queue.h
rowtap_SOURCES += sinks/canal/requests.c
rowtap_SOURCES += sinks/canal/subscription.c sinks/canal/subscription.h
CANAL_GENERATED = sinks/canal/canal.pb-c.c sinks/canal/canal.pb-c.h
nodist_rowtap_SOURCES = $(CANAL_GENERATED)
BUILT_SOURCES = $(CANAL_GENERATED)
MOSTLYCLEANFILES = $(CANAL_GENERATED)
# BUILT_SOURCES does not hold for `make rowtap`.
$(rowtap_OBJECTS): | sinks/canal/canal.pb-c.h
sinks/canal/canal.pb-c.c: sinks/canal/canal.pb-c.h ; @:
sinks/canal/canal.pb-c.h: sinks/canal/canal.proto
	$(AM_V_GEN)$(PROTOC_C) -I$(srcdir) --c_out=. $(srcdir)/sinks/canal/canal.proto
endif

# sinks/clickhouse
if HAVE_CURL
rowtap_SOURCES += sinks/clickhouse/amend.c sinks/clickhouse/amend.h
rowtap_SOURCES += sinks/clickhouse/backlog.c sinks/clickhouse/backlog.h
rowtap_SOURCES += sinks/clickhouse/binding.c sinks/clickhouse/binding.h
rowtap_SOURCES += sinks/clickhouse/clickhouse.c sinks/clickhouse/clickhouse.h
rowtap_SOURCES += sinks/clickhouse/ddl.c sinks/clickhouse/ddl.h
rowtap_SOURCES += sinks/clickhouse/encode.c sinks/clickhouse/encode.h
rowtap_SOURCES += sinks/clickhouse/endpoint.c sinks/clickhouse/endpoint.h
rowtap_SOURCES += sinks/clickhouse/errors.c sinks/clickhouse/errors.h
rowtap_SOURCES += sinks/clickhouse/fitting.c sinks/clickhouse/fitting.h
rowtap_SOURCES += sinks/clickhouse/follow.c sinks/clickhouse/follow.h
rowtap_SOURCES += sinks/clickhouse/names.c sinks/clickhouse/names.h
rowtap_SOURCES += sinks/clickhouse/read_back.c
rowtap_SOURCES += sinks/clickhouse/records.c sinks/clickhouse/records.h
rowtap_SOURCES += sinks/clickhouse/relation.c sinks/clickhouse/relation.h
rowtap_SOURCES += sinks/clickhouse/row_binary.h
rowtap_SOURCES += sinks/clickhouse/share.c sinks/clickhouse/share.h
rowtap_SOURCES += sinks/clickhouse/sieve.c sinks/clickhouse/sieve.h
rowtap_SOURCES += sinks/clickhouse/types.c sinks/clickhouse/types.h
rowtap_SOURCES += sinks/clickhouse/widen.c
rowtap_SOURCES += sinks/clickhouse/zone.c sinks/clickhouse/zone.h
endif

# sinks/files
rowtap_SOURCES += sinks/files/batch.c sinks/files/batch.h
rowtap_SOURCES += sinks/files/compressor.c sinks/files/compressor.h
rowtap_SOURCES += sinks/files/files.c
rowtap_SOURCES += sinks/files/layout.c sinks/files/layout.h
rowtap_SOURCES += sinks/files/local_store.c
rowtap_SOURCES += sinks/files/publisher.c sinks/files/publisher.h
rowtap_SOURCES += sinks/files/scribe.c sinks/files/scribe.h
rowtap_SOURCES += sinks/files/store.h
if HAVE_CURL
rowtap_SOURCES += sinks/files/webhdfs.c sinks/files/webhdfs.h
rowtap_SOURCES += sinks/files/webhdfs_store.c
endif

# sinks/kafka
if HAVE_RDKAFKA
rowtap_SOURCES += sinks/kafka/canal_rules.c sinks/kafka/canal_rules.h
rowtap_SOURCES += sinks/kafka/client.c sinks/kafka/client.h
rowtap_SOURCES += sinks/kafka/kafka.c
rowtap_SOURCES += sinks/kafka/outbox.c sinks/kafka/outbox.h
rowtap_SOURCES += sinks/kafka/router.c sinks/kafka/router.h
endif

# sinks/mongodb
rowtap_SOURCES += sinks/mongodb/bulk.c sinks/mongodb/bulk.h
rowtap_SOURCES += sinks/mongodb/change_log.c sinks/mongodb/change_log.h
rowtap_SOURCES += sinks/mongodb/client.c sinks/mongodb/client.h
rowtap_SOURCES += sinks/mongodb/databases.c sinks/mongodb/databases.h
rowtap_SOURCES += sinks/mongodb/datum.c sinks/mongodb/datum.h
rowtap_SOURCES += sinks/mongodb/decimal128.c sinks/mongodb/decimal128.h
rowtap_SOURCES += sinks/mongodb/destination.c sinks/mongodb/destination.h
rowtap_SOURCES += sinks/mongodb/document.c sinks/mongodb/document.h
rowtap_SOURCES += sinks/mongodb/encode.h
rowtap_SOURCES += sinks/mongodb/escape.c sinks/mongodb/escape.h
rowtap_SOURCES += sinks/mongodb/fence.c sinks/mongodb/fence.h
rowtap_SOURCES += sinks/mongodb/gridfs.c sinks/mongodb/gridfs.h
rowtap_SOURCES += sinks/mongodb/home.c sinks/mongodb/home.h
rowtap_SOURCES += sinks/mongodb/lease.c
rowtap_SOURCES += sinks/mongodb/mirror.c
rowtap_SOURCES += sinks/mongodb/mongodb.c sinks/mongodb/mongodb.h
rowtap_SOURCES += sinks/mongodb/preview.c
rowtap_SOURCES += sinks/mongodb/read_back.c
rowtap_SOURCES += sinks/mongodb/rows.c sinks/mongodb/rows.h
rowtap_SOURCES += sinks/mongodb/sessions.c sinks/mongodb/sessions.h
rowtap_SOURCES += sinks/mongodb/shortcuts.c sinks/mongodb/shortcuts.h
rowtap_SOURCES += sinks/mongodb/staging.c sinks/mongodb/staging.h
rowtap_SOURCES += sinks/mongodb/structure.c sinks/mongodb/structure.h

# tui/job
rowtap_SOURCES += tui/job/arguments.c tui/job/arguments.h
rowtap_SOURCES += tui/job/job.c tui/job/job.h
rowtap_SOURCES += tui/job/job_source.c tui/job/job_source.h
rowtap_SOURCES += tui/job/mask_key.c
rowtap_SOURCES += tui/job/option_files.c tui/job/option_files.h
rowtap_SOURCES += tui/job/option_stores.c tui/job/option_stores.h
rowtap_SOURCES += tui/job/options.c tui/job/options.h
rowtap_SOURCES += tui/job/report.c tui/job/report.h
rowtap_SOURCES += tui/job/rule_warnings.c tui/job/rule_warnings.h
rowtap_SOURCES += tui/job/signals.c tui/job/signals.h

# tui/cli
rowtap_SOURCES += tui/cli/check.c
rowtap_SOURCES += tui/cli/check_files.c
rowtap_SOURCES += tui/cli/check_server.c
rowtap_SOURCES += tui/cli/check_settings.c
rowtap_SOURCES += tui/cli/checklist.c tui/cli/checklist.h
rowtap_SOURCES += tui/cli/command_line.c tui/cli/command_line.h
rowtap_SOURCES += tui/cli/commands.c tui/cli/commands.h
rowtap_SOURCES += tui/cli/forward.c
rowtap_SOURCES += tui/cli/help.c tui/cli/help.h
rowtap_SOURCES += tui/cli/reference.c tui/cli/reference.h
rowtap_SOURCES += tui/cli/reference_manual.c
rowtap_SOURCES += tui/cli/reference_shells.c
rowtap_SOURCES += tui/cli/tail.c
rowtap_SOURCES += tui/cli/top.c
rowtap_SOURCES += tui/cli/top_json.c
rowtap_SOURCES += tui/cli/top_report.h
rowtap_SOURCES += tui/cli/top_table.c
rowtap_SOURCES += tui/cli/undo.c
rowtap_SOURCES += tui/cli/verify.c
rowtap_SOURCES += tui/main.c

# tui/metrics
rowtap_SOURCES += tui/metrics/http_server.h
rowtap_SOURCES += tui/metrics/metrics.c tui/metrics/metrics.h
rowtap_SOURCES += tui/metrics/series.h
if HAVE_LIBEVENT
rowtap_SOURCES += tui/metrics/http_server.c
rowtap_SOURCES += tui/metrics/series.c
rowtap_SOURCES += tui/metrics/series_canal.c
endif

# tui/console
rowtap_SOURCES += tui/console/actions.c
rowtap_SOURCES += tui/console/change_lines.c
rowtap_SOURCES += tui/console/change_list.c tui/console/change_list.h
rowtap_SOURCES += tui/console/choice.c tui/console/choice.h
rowtap_SOURCES += tui/console/command_list.h
rowtap_SOURCES += tui/console/commands.c tui/console/commands.h
rowtap_SOURCES += tui/console/console.c tui/console/console.h
rowtap_SOURCES += tui/console/detail.c tui/console/detail.h
rowtap_SOURCES += tui/console/detail_parts.c tui/console/detail_parts.h
rowtap_SOURCES += tui/console/dispatch.c
rowtap_SOURCES += tui/console/earlier.c
rowtap_SOURCES += tui/console/export.c
rowtap_SOURCES += tui/console/feed.c tui/console/feed.h
rowtap_SOURCES += tui/console/filter.c tui/console/filter.h
rowtap_SOURCES += tui/console/filters.c
rowtap_SOURCES += tui/console/forwards.c tui/console/forwards.h
rowtap_SOURCES += tui/console/forwards_end.c
rowtap_SOURCES += tui/console/forwards_view.c
rowtap_SOURCES += tui/console/frame.c tui/console/frame.h
rowtap_SOURCES += tui/console/header.c tui/console/header.h
rowtap_SOURCES += tui/console/help.c tui/console/help.h
rowtap_SOURCES += tui/console/hex_view.c
rowtap_SOURCES += tui/console/home.c tui/console/home.h
rowtap_SOURCES += tui/console/inquiry.c tui/console/inquiry.h
rowtap_SOURCES += tui/console/known_tables.c tui/console/known_tables.h
rowtap_SOURCES += tui/console/line_editor.c tui/console/line_editor.h
rowtap_SOURCES += tui/console/listing.c
rowtap_SOURCES += tui/console/log_poll.c tui/console/log_poll.h
rowtap_SOURCES += tui/console/loop.c tui/console/loop.h
rowtap_SOURCES += tui/console/messages.c tui/console/messages.h
rowtap_SOURCES += tui/console/page.c tui/console/page.h
rowtap_SOURCES += tui/console/pager.c tui/console/pager.h
rowtap_SOURCES += tui/console/paint.c tui/console/paint.h
rowtap_SOURCES += tui/console/palette.c tui/console/palette.h
rowtap_SOURCES += tui/console/prompt.c tui/console/prompt.h
rowtap_SOURCES += tui/console/prompt_memory.c tui/console/prompt_memory.h
rowtap_SOURCES += tui/console/remedy.c tui/console/remedy.h
rowtap_SOURCES += tui/console/replay.c
rowtap_SOURCES += tui/console/rule_preview.c
rowtap_SOURCES += tui/console/scrollback.c tui/console/scrollback.h
rowtap_SOURCES += tui/console/search.c tui/console/search.h
rowtap_SOURCES += tui/console/search_log.c
rowtap_SOURCES += tui/console/secrets.c tui/console/secrets.h
rowtap_SOURCES += tui/console/table_name.c tui/console/table_name.h
rowtap_SOURCES += tui/console/table_view.c
rowtap_SOURCES += tui/console/tables.c tui/console/tables.h
rowtap_SOURCES += tui/console/task.c tui/console/task.h
rowtap_SOURCES += tui/console/terminal.c tui/console/terminal.h
rowtap_SOURCES += tui/console/timeline_view.c
rowtap_SOURCES += tui/console/transactions.c
rowtap_SOURCES += tui/console/undo_view.c
rowtap_SOURCES += tui/console/watch.c tui/console/watch.h
rowtap_SOURCES += tui/console/watch_moves.c
rowtap_SOURCES += tui/console/worker.c tui/console/worker.h

# tui/run
rowtap_SOURCES += tui/run/canal/destination.c tui/run/canal/filters.c
rowtap_SOURCES += tui/run/canal/folder.c tui/run/canal/folder.h
rowtap_SOURCES += tui/run/canal/instance.c tui/run/canal/instance.h
rowtap_SOURCES += tui/run/canal/properties.c tui/run/canal/properties.h
rowtap_SOURCES += tui/run/canal/source.c tui/run/canal/start.c
rowtap_SOURCES += tui/run/config.c tui/run/config.h
rowtap_SOURCES += tui/run/config_json.c tui/run/config_json.h
rowtap_SOURCES += tui/run/journal.c tui/run/journal.h
rowtap_SOURCES += tui/run/json_file.c tui/run/json_file.h
rowtap_SOURCES += tui/run/member.c tui/run/member.h
rowtap_SOURCES += tui/run/run.c tui/run/run.h
rowtap_SOURCES += tui/run/systemd.c tui/run/systemd.h

# The reference texts are committed, so that building never has to run the program.
dist_man_MANS = docs/packaging/rowtap.1
bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
dist_bashcompletion_DATA = docs/packaging/bash/rowtap
dist_zshcompletion_DATA = docs/packaging/zsh/_rowtap

dist_doc_DATA = README.md CHANGELOG.md LICENSE
systemdunitdir = $(prefix)/lib/systemd/system
install-data-local:
	$(MKDIR_P) "$(DESTDIR)$(docdir)/docs" "$(DESTDIR)$(systemdunitdir)"
	$(INSTALL_DATA) $(srcdir)/docs/*.md $(srcdir)/docs/*.png "$(DESTDIR)$(docdir)/docs"
	sed 's|/usr/bin/rowtap|$(bindir)/rowtap|' $(srcdir)/docs/packaging/rowtap.service \
		> "$(DESTDIR)$(systemdunitdir)/rowtap.service"
	chmod 644 "$(DESTDIR)$(systemdunitdir)/rowtap.service"
uninstall-local:
	rm -rf "$(DESTDIR)$(docdir)/docs" "$(DESTDIR)$(systemdunitdir)/rowtap.service"

.PHONY: reference
reference: rowtap$(EXEEXT)
	./rowtap --reference man > $(srcdir)/docs/packaging/rowtap.1
	./rowtap --reference bash > $(srcdir)/docs/packaging/bash/rowtap
	./rowtap --reference zsh > $(srcdir)/docs/packaging/zsh/_rowtap
	./rowtap --reference markdown > $(srcdir)/docs/options.md

# tests/unit
TESTS = $(check_PROGRAMS)
if HAVE_CMOCKA
LDADD = $(LIBCORE) $(CMOCKA_LIBS)
check_PROGRAMS += tests/unit/test_damaged_rows
check_PROGRAMS += tests/unit/test_ddl
check_PROGRAMS += tests/unit/test_meter
check_PROGRAMS += tests/unit/test_expressions tests/unit/test_patterns tests/unit/test_url
check_PROGRAMS += tests/unit/test_positions
check_PROGRAMS += tests/unit/test_value_text
endif

# tests/fuzz: only `./dev fuzz` builds it, with clang.
EXTRA_PROGRAMS = tests/fuzz/fuzz
FUZZED_OBJECTS = $(rowtap_OBJECTS:tui/main.o=)
tests_fuzz_fuzz_DEPENDENCIES = $(FUZZED_OBJECTS) libcore.a
tests_fuzz_fuzz_LDADD = $(FUZZED_OBJECTS) $(rowtap_LDADD)
tests_fuzz_fuzz_LDFLAGS = -fsanitize=fuzzer -Wl,--wrap=clock_wall_us
$(tests_fuzz_fuzz_OBJECTS): | sinks/canal/canal.pb-c.h
tests_fuzz_fuzz_SOURCES = tests/fuzz/fuzz.c tests/fuzz/fuzz.h
tests_fuzz_fuzz_SOURCES += tests/fuzz/canal.c
tests_fuzz_fuzz_SOURCES += tests/fuzz/config.c
tests_fuzz_fuzz_SOURCES += tests/fuzz/ddl.c
tests_fuzz_fuzz_SOURCES += tests/fuzz/events.c
tests_fuzz_fuzz_SOURCES += tests/fuzz/json.c
tests_fuzz_fuzz_SOURCES += tests/fuzz/positions.c
tests_fuzz_fuzz_SOURCES += tests/fuzz/rules.c
