/* Every destination in this build. Whoever includes this defines SINK. */
SINK(mongodb_sink)
SINK(files_sink)
#ifdef HAVE_CURL
SINK(clickhouse_sink)
#endif
#ifdef HAVE_RDKAFKA
SINK(kafka_sink)
#endif
#ifdef HAVE_CANAL
SINK(canal_sink)
#endif
