/* The input is read as a properties file, and as rowtap's own configuration. */
#include "tests/fuzz/fuzz.h"

#include "core/binlog/utf8.h"
#include "tui/run/canal/properties.h"
#include "tui/run/config_json.h"

static void read_properties(struct bytes input)
{
    struct fault fault;
    struct properties properties;
    if (!properties_parse(input, &properties, &fault))
        assert(bytes_start_with(bytes_of_text(fault.message), "line "));
    for (const struct property *each = properties.first; each; each = each->next) {
        assert(properties_find(&properties, each->key) == each);
        assert(utf8_is_valid(bytes_of_text(each->value)));
    }
    properties_release(&properties);
}

static void read_json(struct bytes input)
{
    struct fault fault;
    struct config config = {};
    struct buffer written = {};
    if (config_json_parse(input, "forwards.json", &config, &fault)) {
        assert(config.count > 0);
        config_json_write(&config.forwards[0].arguments, &written);
    }
    buffer_release(&written);
    config_release(&config);
}

static void run(struct bytes input)
{
    read_properties(input);
    read_json(input);
}

const struct fuzz_target config_target = { .name = "config", .run = run };
