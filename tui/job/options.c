#include "tui/job/options.h"

#include <strings.h>

#include "core/base/memory.h"
#include "core/base/nearest.h"
#include "tui/job/option_stores.h"

#define FIELD(member) offsetof(struct job, member)

/* clang-format off */
const struct option option_table[] = {
    { .name = "from", .argument = "POSITION", .commands = FOR_SOURCES & ~FOR_VERIFY,
      .store = store_place, .field = FIELD(from),
      .help = "Start here: now, oldest, FILE[:OFFSET], a GTID, gtid:SET, -15m, or a time" },
    { .name = "until", .argument = "POSITION", .commands = FOR_SOURCES & ~FOR_VERIFY,
      .store = store_place, .field = FIELD(until), .help = "Stop here" },
    { .name = "include", .argument = "PATTERN", .commands = FOR_SOURCES, .repeats = true,
      .store = store_rule, .field = RULE_INCLUDE,
      .help = "Take only these tables: shop, shop.order_*, /REGEX/, or a comma list" },
    { .name = "exclude", .argument = "PATTERN", .commands = FOR_SOURCES, .repeats = true,
      .store = store_rule, .field = RULE_EXCLUDE,
      .help = "Leave these tables out, even if included" },
    { .name = "op", .argument = "KINDS", .commands = FOR_SOURCES, .repeats = true,
      .store = store_rule, .field = RULE_OP,
      .help = "Take only these kinds of change: insert,update,delete,ddl" },
    { .name = "where", .argument = "EXPR", .commands = FOR_SOURCES, .repeats = true,
      .store = store_rule, .field = RULE_WHERE,
      .help = "Take only rows that match: status = 'paid' and changed(total)" },
    { .name = "drop", .argument = "COLUMN", .commands = FOR_SOURCES, .repeats = true,
      .store = store_rule, .field = RULE_DROP,
      .help = "Leave out db.table.column; globs work" },
    { .name = "mask", .argument = "COLUMN", .commands = FOR_SOURCES, .repeats = true,
      .store = store_rule, .field = RULE_MASK,
      .help = "Replace db.table.column by a keyed hash; globs work" },
    { .name = "mask-key", .argument = "SECRET", .commands = FOR_SOURCES, .secret = SECRET_WHOLE,
      .store = store_text, .field = FIELD(mask_key),
      .help = "The key of that hash; by default $ROWTAP_MASK_KEY, or one kept in the state folder" },
    { .name = "route", .argument = "TARGET:PATTERN", .commands = FOR_SOURCES, .repeats = true,
      .store = store_rule, .field = RULE_ROUTE,
      .help = "Rename or merge tables: all.orders:shard_*.orders_*, copy.*:shop.*" },
    { .name = "schema", .argument = "FILE", .commands = FOR_SOURCES,
      .store = store_text, .field = FIELD(schema_file),
      .help = "Column names as of --from, from mysqldump --no-data" },

    { .name = "format", .argument = "FORMAT", .group = GROUP_OUTPUT,
      .commands = FOR_DESTINATIONS | FOR_TAIL | FOR_TOP, .store = store_format,
      .help = "How to write changes; by default text on a terminal and json elsewhere" },
    { .name = "sort", .argument = "bytes|rows|duration", .group = GROUP_OUTPUT, .commands = FOR_TOP,
      .store = store_text, .field = FIELD(top.sort), .help = "What makes it large; by default bytes" },
    { .name = "limit", .argument = "COUNT", .group = GROUP_OUTPUT, .commands = FOR_TOP,
      .store = store_count, .field = FIELD(top.limit),
      .help = "Show this many tables and transactions; by default all tables and 10 transactions" },
    { .name = "columns", .group = GROUP_OUTPUT, .commands = FOR_TOP,
      .store = store_flag, .field = FIELD(top.columns),
      .help = "Count which columns change most, however long the range" },
    { .name = "scrollback", .argument = "SIZE", .group = GROUP_OUTPUT, .commands = FOR_CONSOLE,
      .store = store_size, .field = FIELD(scrollback_bytes),
      .help = "Memory for changes that can be scrolled back to; by default 64M" },
    { .name = "hint", .argument = "TEXT", .group = GROUP_OUTPUT, .commands = FOR_CONSOLE,
      .store = store_text, .field = FIELD(hint), .help = "A line to show when the console opens" },

    { .name = "to", .argument = "URL", .group = GROUP_DESTINATION, .commands = FOR_DESTINATIONS,
      .secret = SECRET_IN_URL, .store = store_text, .field = FIELD(forward.to),
      .help = "The destination, such as mongodb://host:27017" },
    { .name = "name", .argument = "NAME", .group = GROUP_DESTINATION, .commands = FOR_DESTINATIONS,
      .store = store_text, .field = FIELD(forward.name),
      .help = "The forward's name; by default derived from source and destination" },
    { .name = "state", .argument = "DIR", .group = GROUP_DESTINATION, .commands = FOR_SOURCES,
      .secret = SECRET_IN_URL, .store = store_text, .field = FIELD(forward.state),
      .help = "Where checkpoints are kept; by default $XDG_STATE_HOME/rowtap" },
    { .name = "restart", .group = GROUP_DESTINATION, .commands = FOR_DELIVERY,
      .store = store_flag, .field = FIELD(forward.restart),
      .help = "Forget the checkpoint and obey --from again" },
    { .name = "snapshot", .group = GROUP_DESTINATION, .commands = FOR_DELIVERY,
      .store = store_copy, .field = COPY_FIRST,
      .help = "Copy the existing rows first, as a new mirror does by itself" },
    { .name = "no-snapshot", .group = GROUP_DESTINATION, .commands = FOR_DELIVERY,
      .store = store_copy, .field = COPY_NOTHING, .help = "Do not copy the existing rows" },
    { .name = "copy-rate", .argument = "ROWS", .group = GROUP_DESTINATION,
      .commands = FOR_DESTINATIONS, .store = store_count,
      .field = FIELD(forward.copy_rows_per_second),
      .help = "Copy at most this many rows a second" },
    { .name = "adopt", .group = GROUP_DESTINATION, .commands = FOR_DESTINATIONS,
      .store = store_flag, .field = FIELD(forward.adopt),
      .help = "Write into collections that hold data which rowtap did not put there" },
    { .name = "rewind", .group = GROUP_DESTINATION, .commands = FOR_DELIVERY,
      .store = store_flag, .field = FIELD(forward.rewind),
      .help = "Allow a replay that leaves the mirror older than it is now" },
    { .name = "log", .group = GROUP_DESTINATION, .commands = FOR_DELIVERY,
      .store = store_flag, .field = FIELD(forward.log),
      .help = "Write one document for each change instead of a mirror" },
    { .name = "dead-letter", .argument = "FILE", .group = GROUP_DESTINATION,
      .commands = FOR_DELIVERY, .store = store_text, .field = FIELD(forward.dead_letter),
      .help = "Keep rows that the destination rejects here, and go on" },
    { .name = "property", .letter = 'X', .argument = "KEY=VALUE", .group = GROUP_DESTINATION,
      .commands = FOR_DESTINATIONS, .repeats = true, .secret = SECRET_IN_PAIR, .store = store_pair,
      .help = "A setting for the destination's client library" },
    { .name = "to-ca", .argument = "FILE", .group = GROUP_DESTINATION,
      .commands = FOR_DESTINATIONS, .store = store_setting,
      .help = "The authority that signed the destination's TLS certificate" },
    { .name = "compress", .argument = "gzip|zstd|none", .group = GROUP_DESTINATION,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Compress files, or Kafka's batches, which are lz4 by default" },
    { .name = "metrics", .argument = "ADDRESS", .group = GROUP_DESTINATION,
      .commands = FOR_CONSOLE | FOR_FORWARD | FOR_RUN, .store = store_text, .field = FIELD(metrics),
      .help = "Serve /metrics for Prometheus and /health at HOST:PORT, or at PORT on loopback" },
    { .name = "repair", .group = GROUP_DESTINATION, .commands = FOR_VERIFY,
      .store = store_flag, .field = FIELD(repair), .help = "Mend the differences that are found" },
    { .name = "config", .argument = "FILE", .group = GROUP_DESTINATION,
      .commands = FOR_CONSOLE | FOR_CHECK | FOR_RUN, .store = store_config,
      .help = "Take the forwards of this JSON file, or of Canal's conf folder" },

    { .name = "roll-rows", .argument = "ROWS", .group = GROUP_FILES,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Publish the files when one has this many changes; by default 100000" },
    { .name = "roll-seconds", .argument = "SECONDS", .group = GROUP_FILES,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Publish them this long after their first change; by default 60" },
    { .name = "folder", .argument = "FOLDER:PATTERN", .group = GROUP_FILES,
      .commands = FOR_DELIVERY, .repeats = true, .store = store_setting,
      .help = "Send these tables to a folder of their own: ods/orders/{date}:shop.order*" },
    { .name = "file-mode", .argument = "MODE", .group = GROUP_FILES,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Who may read the files, such as 640; by default 600" },
    { .name = "local-copy", .argument = "DIR", .group = GROUP_FILES,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Keep a copy here of each file that goes to HDFS" },
    { .name = "keep-hours", .argument = "HOURS", .group = GROUP_FILES,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "How long to keep those copies; by default 168" },

    { .name = "partition-by", .argument = "WHAT", .group = GROUP_KAFKA,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "key (the default), table, database, or the number of one partition" },
    { .name = "partition-count", .argument = "COUNT", .group = GROUP_KAFKA,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Use only this many of each topic's partitions" },
    { .name = "partition-hash", .argument = "RULES", .group = GROUP_KAFKA,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Choose partitions as Canal's partitionHash does: shop.orders:id,.*:$pk$" },
    { .name = "no-database-hash", .group = GROUP_KAFKA,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Leave the database's name out of that hash" },
    { .name = "dynamic-topic", .argument = "RULES", .group = GROUP_KAFKA,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Choose topics as Canal's dynamicTopic does: orders:shop.orders,crm" },
    { .name = "topic-partitions", .argument = "RULES", .group = GROUP_KAFKA,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "--partition-count for some topics, as Canal's dynamicTopicPartitionNum" },

    { .name = "canal-password-hash", .argument = "HEX", .group = GROUP_CANAL,
      .commands = FOR_DELIVERY, .secret = SECRET_WHOLE, .store = store_setting,
      .help = "The clients' password as canal.passwd has it, in place of one in the URL" },
    { .name = "canal-batch", .argument = "kib|entries", .group = GROUP_CANAL,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "What the size of a client's get counts; by default kib" },
    { .name = "canal-buffer", .argument = "SIZE", .group = GROUP_CANAL,
      .commands = FOR_DELIVERY, .store = store_size_setting,
      .help = "Memory for entries that are not acknowledged; by default 16M" },
    { .name = "canal-filter", .argument = "EXPRESSIONS", .group = GROUP_CANAL,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Start as if a client had subscribed with this filter" },
    { .name = "canal-no-transactions", .group = GROUP_CANAL,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Send no entries for the begin and end of transactions" },
    { .name = "canal-gtids", .group = GROUP_CANAL,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Put the executed GTID set in each entry, or message in Canal's formats" },
    { .name = "canal-ddl-alone", .group = GROUP_CANAL,
      .commands = FOR_DELIVERY, .store = store_setting,
      .help = "Give each DDL statement a batch of its own" },

    { .name = "source", .argument = "SOURCE", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .repeats = true, .secret = SECRET_IN_URL, .help = "SOURCE, given as an option" },
    { .name = "host", .letter = 'h', .argument = "HOST", .group = GROUP_SERVER,
      .commands = FOR_SOURCES, .store = store_text, .field = FIELD(source.host),
      .help = "The server's name or address" },
    { .name = "port", .letter = 'P', .argument = "PORT", .group = GROUP_SERVER,
      .commands = FOR_SOURCES, .store = store_port, .help = "Its TCP port" },
    { .name = "socket", .letter = 'S', .argument = "FILE", .group = GROUP_SERVER,
      .commands = FOR_SOURCES, .store = store_text, .field = FIELD(source.socket),
      .help = "Its Unix socket" },
    { .name = "protocol", .argument = "tcp|socket", .group = GROUP_SERVER,
      .commands = FOR_SOURCES, .store = store_protocol, .help = "How to reach localhost" },
    { .name = "user", .letter = 'u', .argument = "USER", .group = GROUP_SERVER,
      .commands = FOR_SOURCES, .store = store_text, .field = FIELD(source.user),
      .help = "The account" },
    { .name = "password", .letter = 'p', .argument = "PASSWORD", .argument_is_optional = true,
      .group = GROUP_SERVER, .commands = FOR_SOURCES, .secret = SECRET_WHOLE,
      .store = store_password, .help = "Its password; alone, ask for it" },
    { .name = "ssl-mode", .argument = "DISABLED|PREFERRED|REQUIRED|VERIFY_CA|VERIFY_IDENTITY",
      .group = GROUP_SERVER, .commands = FOR_SOURCES, .store = store_tls_mode,
      .help = "Whether to use TLS and check the server; by default PREFERRED" },
    { .name = "ssl-ca", .argument = "FILE", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .store = store_text, .field = FIELD(source.tls_ca),
      .help = "The authority that signed the server's certificate; implies VERIFY_CA" },
    { .name = "ssl-capath", .argument = "DIR", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .store = store_text, .field = FIELD(source.tls_ca_folder),
      .help = "A folder of authorities, as openssl rehash leaves it; implies VERIFY_CA" },
    { .name = "ssl-crl", .argument = "FILE", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .store = store_text, .field = FIELD(source.tls_crl),
      .help = "The list of certificates that the authority has revoked" },
    { .name = "ssl-crlpath", .argument = "DIR", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .store = store_text, .field = FIELD(source.tls_crl_folder),
      .help = "A folder of such lists" },
    { .name = "ssl-cert", .argument = "FILE", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .store = store_text, .field = FIELD(source.tls_cert), .help = "The client's certificate" },
    { .name = "ssl-key", .argument = "FILE", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .store = store_text, .field = FIELD(source.tls_key), .help = "The client's private key" },
    { .name = "standby", .argument = "URL", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .secret = SECRET_IN_URL, .store = store_text, .field = FIELD(standby_url),
      .help = "A server to fail over to" },
    { .name = "server-id", .argument = "ID", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .store = store_server_id,
      .help = "The id to register with; by default one that evicts no replica" },
    { .name = "defaults-file", .argument = "FILE", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .help = "Read only this option file" },
    { .name = "defaults-extra-file", .argument = "FILE", .group = GROUP_SERVER,
      .commands = FOR_SOURCES, .help = "Read this option file too, before ~/.my.cnf" },
    { .name = "no-defaults", .group = GROUP_SERVER, .commands = FOR_SOURCES,
      .help = "Read no option file" },
    {},
};
/* clang-format on */

const char *option_group_title(enum option_group group)
{
    static const char *const titles[GROUP_COUNT] = {
        [GROUP_SELECTION] = "Selection",
        [GROUP_OUTPUT] = "Output",
        [GROUP_DESTINATION] = "Destination and state",
        [GROUP_FILES] = "Files and HDFS",
        [GROUP_KAFKA] = "Kafka",
        [GROUP_CANAL] = "Canal's protocol",
        [GROUP_SERVER] = "Server",
    };
    return titles[group];
}

static bool is_spelling_of(const char *typed, const char *name)
{
    for (; *name; typed++, name++)
        if (*typed != *name && !(*typed == '_' && *name == '-'))
            return false;
    return !*typed;
}

const struct option *option_named(const char *name)
{
    for (const struct option *option = option_table; option->name; option++)
        if (is_spelling_of(name, option->name))
            return option;
    return nullptr;
}

const struct option *option_lettered(char letter)
{
    for (const struct option *option = option_table; option->name; option++)
        if (option->letter == letter)
            return option;
    return nullptr;
}

const char *option_nearest(const char *name, unsigned commands)
{
    struct nearest nearest = { .wanted = name };
    for (const struct option *option = option_table; option->name; option++)
        if (option->commands & commands)
            nearest_offer(&nearest, option->name);
    return nearest.name;
}

bool option_read_flag(const char *text, bool *on, struct fault *fault)
{
    static const char *const words[] = { "false", "true", "0", "1", "off", "on", "no", "yes" };
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *on = i % 2 == 1;
            return true;
        }
    }
    return fault_set(fault, FAULT_USAGE, "give no value, or true or false",
                     "'%s' is neither true nor false", text);
}
