#include "tui/cli/help.h"

#include <stdio.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <mongoc/mongoc.h>
#include <ncurses.h>
#include <openssl/crypto.h>
#include <pcre2.h>
#include <zstd.h>

#include "config.h"
#include "core/format/format.h"
#include "core/forward/sink.h"
#include "sinks/sinks.h"

#ifdef HAVE_CURL
#include <curl/curl.h>
#endif
#ifdef HAVE_RDKAFKA
#include <librdkafka/rdkafka.h>
#endif
#ifdef HAVE_LIBEVENT
#include <event2/event.h>
#endif
#ifdef HAVE_CANAL
#include <protobuf-c/protobuf-c.h>
#endif

enum { LINE_WIDTH = 79, HELP_COLUMN = 28 };

/* The cursor is at `indent` already. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;
    while (*text) {
        int size = (int)strcspn(text, " ");
        if (column > indent && column + 1 + size > LINE_WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        else if (column > indent)
            column += printf(" ");
        column += printf("%.*s", size, text);
        text += size;
        text += strspn(text, " ");
    }
    printf("\n");
}

static void print_entry(const char *term, const char *help)
{
    int column = printf("  %s", term);
    if (column > HELP_COLUMN - 2) {
        printf("\n");
        column = 0;
    }
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(help, HELP_COLUMN);
}

void help_add_synopsis(struct buffer *out, const struct option *option)
{
    if (option->letter)
        buffer_format(out, "-%c, ", option->letter);
    buffer_format(out, "--%s", option->name);
    if (option->argument)
        buffer_format(out, option->argument_is_optional ? "[=%s]" : " %s", option->argument);
}

void help_add_usage(struct buffer *out, const struct cli_command *command)
{
    buffer_format(out, "rowtap %s%s%s", command->name, *command->name ? " " : "", command->usage);
}

static void print_options(const struct cli_command *command)
{
    struct buffer term = {};
    for (enum option_group group = 0; group < GROUP_COUNT; group++) {
        bool has_title = false;
        for (const struct option *option = option_table; option->name; option++) {
            if (option->group != group || !(option->commands & command->bit))
                continue;
            if (!has_title)
                printf("\n%s:\n", option_group_title(group));
            has_title = true;
            term.size = 0;
            help_add_synopsis(&term, option);
            print_entry(buffer_text(&term), option->help);
        }
    }
    buffer_release(&term);
}

static void print_usage(const char *prefix, const struct cli_command *command)
{
    struct buffer usage = {};
    help_add_usage(&usage, command);
    printf("%s%s\n", prefix, buffer_text(&usage));
    buffer_release(&usage);
}

static void print_commands(void)
{
    printf("rowtap: " HELP_TAGLINE "\n\nUsage:\n");
    for (const struct cli_command *command = cli_commands; command->name; command++) {
        print_usage("  ", command);
        printf("      %s\n", command->summary);
    }
    printf("  rowtap COMMAND --help, rowtap --version\n");
}

void help_print(const struct cli_command *command)
{
    if (command && *command->name) {
        print_usage("Usage: ", command);
        printf("\n");
        print_wrapped(command->details, 0);
    } else {
        print_commands();
    }
    if (!command || !command->positional) {
        printf("\n");
        print_wrapped(HELP_SOURCE, 0);
    }
    if (!command)
        return;
    print_options(command);
    if (command->bit & (FOR_TAIL | FOR_FORWARD)) {
        printf("\nFormats:\n");
        for (const struct format *const *format = formats; *format; format++)
            print_entry((*format)->name, (*format)->help);
    }
    printf("\nExample:\n  %s\n", command->example);
}

void help_print_version(void)
{
    char text[SERVER_TEXT_SIZE];
    printf(PACKAGE_STRING "\nlibraries: %s", server_library_version(text));
    printf(", libmongoc %s, %s, jansson %s", mongoc_get_version(), curses_version(),
           jansson_version_str());
    printf(", PCRE2 %d.%d, zstd %s, OpenSSL %s", PCRE2_MAJOR, PCRE2_MINOR, ZSTD_versionString(),
           OpenSSL_version(OPENSSL_VERSION_STRING));
#ifdef HAVE_CURL
    printf(", libcurl %s", curl_version_info(CURLVERSION_NOW)->version);
#endif
#ifdef HAVE_RDKAFKA
    printf(", librdkafka %s", rd_kafka_version_str());
#endif
#ifdef HAVE_LIBEVENT
    printf(", libevent %s", event_get_version());
#endif
#ifdef HAVE_CANAL
    printf(", protobuf-c %s", protobuf_c_version());
#endif
    printf("\ndestinations:");
    for (const struct sink_type *const *type = sink_types; *type; type++)
        for (const char *const *scheme = (*type)->schemes; *scheme; scheme++)
            printf(" %s", *scheme);
    printf("\nformats:");
    for (const struct format *const *format = formats; *format; format++)
        printf(" %s", (*format)->name);
    printf("\n");
}
