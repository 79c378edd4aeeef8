#include "tui/run/config_json.h"

#include "core/base/memory.h"
#include "core/base/nearest.h"
#include "core/base/url.h"
#include "tui/job/options.h"
#include "tui/run/json_file.h"

static const char *const structure_keys[] = { "version", "defaults", "forwards" };

struct reader {
    const char *path;
    struct json_file file;
    struct config *config;
    struct buffer origin;
    size_t bytes; /* of all forwards' values, which defaults multiply */
    struct fault *fault;
};

/* Valid until the next call. */
static const char *origin_of(struct reader *reader, const void *item)
{
    reader->origin.size = 0;
    buffer_format(&reader->origin, "%s line %u", reader->path, json_file_line(&reader->file, item));
    return buffer_text(&reader->origin);
}

static bool refuse(struct reader *reader, const void *item, const char *hint, const char *cause)
{
    return fault_set(reader->fault, FAULT_USAGE, hint, "%s: %s", origin_of(reader, item), cause);
}

/* There a % in the variable must stay a %, though the URL is decoded later. */
static bool is_password_of_url(struct buffer *before, const char *after)
{
    const char *authority = strstr(buffer_text(before), "://");
    return authority && strchr(authority + 1, ':') && strchr(after, '@');
}

/* `*text` is just after the "${", and is moved past the "}". */
static bool add_variable(const char **text, bool in_url, struct buffer *out, struct fault *fault)
{
    const char *end = strchr(*text, '}');
    size_t size = strspn(*text, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_");
    const char *otherwise = strncmp(*text + size, ":-", 2) == 0 ? *text + size + 2 : nullptr;
    if (!end || size == 0 || (*text + size != end && !otherwise))
        return fault_set(fault, FAULT_USAGE,
                         "write ${NAME} or ${NAME:-default}, or $${ for the characters ${",
                         "a ${ starts no variable");
    char *name = memory_bytes(bytes_of(*text, size));
    const char *value = getenv(name);
    *text = end + 1;
    if (otherwise && (!value || !*value))
        buffer_add(out, otherwise, (size_t)(end - otherwise));
    else if (!value)
        fault_set(fault, FAULT_USAGE, "set it in rowtap's environment", "${%s} is not set", name);
    else if (in_url && is_password_of_url(out, *text))
        url_add_encoded(out, bytes_of_text(value), "");
    else
        buffer_add_text(out, value);
    free(name);
    return value || otherwise;
}

static bool add_expanded(const char *text, bool in_url, struct buffer *out, struct fault *fault)
{
    while (*text) {
        if (strncmp(text, "$${", 3) == 0) {
            buffer_add_text(out, "${");
            text += 3;
        } else if (strncmp(text, "${", 2) != 0) {
            buffer_add_char(out, *text++);
        } else if (text += 2, !add_variable(&text, in_url, out, fault)) {
            return false;
        }
    }
    return true;
}

static bool add_scalar(const struct option *option, const json_t *value, struct buffer *out,
                       struct fault *fault)
{
    if (json_is_string(value))
        return add_expanded(json_string_value(value), option->secret == SECRET_IN_URL, out, fault);
    if (json_is_integer(value))
        buffer_format(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        buffer_format(out, "%.17g", json_real_value(value));
    else if (json_is_boolean(value) && (!option->argument || out->size > 0))
        buffer_add_text(out, json_is_true(value) ? "true" : "false");
    else {
        fault_set(fault, FAULT_USAGE, nullptr, "the value has the wrong type");
        return fault_hint(fault, "give %s%s", option->argument ? option->argument : "true or false",
                          option->repeats ? ", or an array of them" : "");
    }
    return true;
}

/* `pair_key` is NULL but for a member of "property": { ... }. */
static bool add_value(struct arguments *arguments, const struct option *option,
                      const char *pair_key, const json_t *value, const char *origin,
                      struct fault *fault)
{
    struct buffer text = {};
    bool on = true;
    if (pair_key)
        buffer_format(&text, "%s=", pair_key);
    bool added = add_scalar(option, value, &text, fault) &&
                 (option->argument || option_read_flag(buffer_text(&text), &on, fault)) &&
                 arguments_add(arguments, option, buffer_text(&text), origin, fault);
    if (added && !on && option == option_named("snapshot"))
        arguments_add(arguments, option_named("no-snapshot"), nullptr, origin, fault);
    buffer_release(&text);
    return added;
}

static bool add_values(struct arguments *arguments, const struct option *option, json_t *value,
                       const char *origin, struct fault *fault)
{
    config_make_way(arguments, option);
    if (json_is_null(value)) {
        arguments_set(arguments, option->name, nullptr);
    } else if (json_is_array(value) && option->repeats) {
        for (size_t i = 0; i < json_array_size(value); i++)
            if (!add_value(arguments, option, nullptr, json_array_get(value, i), origin, fault))
                return false;
    } else if (json_is_object(value) && option->secret == SECRET_IN_PAIR) {
        const char *key;
        json_t *member;
        json_object_foreach(value, key, member)
        {
            if (!add_value(arguments, option, key, member, origin, fault))
                return false;
        }
    } else {
        return add_value(arguments, option, nullptr, value, origin, fault);
    }
    return true;
}

static bool refuse_key(struct reader *reader, const char *key, bool at_top)
{
    fault_set(reader->fault, FAULT_USAGE, "the keys are the options in rowtap forward --help",
              "%s: unknown key '%s'", origin_of(reader, key), key);
    struct nearest nearest = { .wanted = key };
    for (size_t i = 0; at_top && i < COUNT_OF(structure_keys); i++)
        nearest_offer(&nearest, structure_keys[i]);
    const char *option = option_nearest(key, FOR_FORWARD);
    if (option)
        nearest_offer(&nearest, option);
    return nearest.name && fault_hint(reader->fault, "did you mean \"%s\"?", nearest.name);
}

static bool is_structure(const char *key)
{
    for (size_t i = 0; i < COUNT_OF(structure_keys); i++)
        if (strcmp(key, structure_keys[i]) == 0)
            return true;
    return false;
}

static bool read_options(struct reader *reader, json_t *object, struct arguments *arguments)
{
    bool at_top = object == reader->file.root;
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value)
    {
        if (at_top && is_structure(key))
            continue;
        const struct option *option = option_named(key + strspn(key, "-"));
        if (!option || !(option->commands & FOR_FORWARD))
            return refuse_key(reader, key, at_top);
        const char *origin = origin_of(reader, key);
        if (!add_values(arguments, option, value, origin, reader->fault))
            return fault_locate(reader->fault, "%s: %s", origin, option->name);
    }
    return true;
}

static bool check_size(struct reader *reader, const struct arguments *arguments, const void *item)
{
    for (size_t i = 0; i < arguments->count; i++)
        reader->bytes += sizeof(struct argument) +
                         (arguments->items[i].value ? strlen(arguments->items[i].value) : 0);
    if (reader->config->count < CONFIG_LIMIT_FORWARDS && reader->bytes <= CONFIG_LIMIT_BYTES)
        return true;
    return fault_set(reader->fault, FAULT_USAGE, "split them among several processes",
                     "%s: there are over %d forwards, or over %d bytes of options in all",
                     origin_of(reader, item), CONFIG_LIMIT_FORWARDS, CONFIG_LIMIT_BYTES);
}

/* `name` is its key, if it has one; `place` is what to blame if it is no object. */
static bool read_forward(struct reader *reader, const struct arguments *defaults, const char *name,
                         json_t *object, const void *place)
{
    if (!json_is_object(object))
        return refuse(reader, place, "write it as { \"source\": ..., \"to\": ... }",
                      "a forward must be an object");
    struct arguments arguments = arguments_copy(defaults);
    arguments_set(&arguments, "name", name);
    bool read = read_options(reader, object, &arguments) && check_size(reader, &arguments, object);
    if (read)
        config_add_forward(reader->config, &arguments, origin_of(reader, object));
    arguments_release(&arguments);
    return read;
}

/* For the line of a key at the top. */
static const char *top_key(struct reader *reader, const char *name)
{
    return json_object_iter_key(json_object_iter_at(reader->file.root, name));
}

static bool read_forwards(struct reader *reader, json_t *forwards, const struct arguments *defaults)
{
    const char *place = top_key(reader, "forwards");
    const struct argument *shared_name = arguments_find(defaults, "name");
    for (size_t i = 0; i < json_array_size(forwards); i++)
        if (!read_forward(reader, defaults, shared_name ? shared_name->value : nullptr,
                          json_array_get(forwards, i), place))
            return false;
    const char *name;
    json_t *forward;
    json_object_foreach(forwards, name, forward)
    {
        if (!read_forward(reader, defaults, name, forward, name))
            return false;
    }
    return reader->config->count > 0 ||
           refuse(reader, place, "add \"forwards\": [{ \"source\": ..., \"to\": ... }]",
                  "there are no forwards");
}

static bool check_version(struct reader *reader)
{
    json_t *version = json_object_get(reader->file.root, "version");
    double number = json_is_string(version) ? strtod(json_string_value(version), nullptr)
                                            : json_number_value(version);
    return !version || number == CONFIG_VERSION ||
           fault_set(reader->fault, FAULT_USAGE, "run the rowtap that it was written for",
                     "%s: this rowtap reads only version %d of the configuration",
                     origin_of(reader, top_key(reader, "version")), CONFIG_VERSION);
}

static bool read_root(struct reader *reader, struct arguments *defaults)
{
    json_t *root = reader->file.root;
    json_t *shared = json_object_get(root, "defaults");
    json_t *forwards = json_is_array(root) ? root : json_object_get(root, "forwards");
    if (shared && !json_is_object(shared))
        return refuse(reader, top_key(reader, "defaults"), "write them as { \"state\": ... }",
                      "the defaults must be an object");
    if (!check_version(reader) || !read_options(reader, root, defaults) ||
        !read_options(reader, shared, defaults))
        return false;
    if (forwards || !arguments_find(defaults, "to"))
        return read_forwards(reader, forwards, defaults);
    config_add_forward(reader->config, defaults, origin_of(reader, root));
    return true;
}

bool config_json_parse(struct bytes text, const char *path, struct config *config,
                       struct fault *fault)
{
    struct reader reader = { .path = path, .config = config, .fault = fault };
    struct arguments defaults = {};
    bool read = json_file_parse(text, path, &reader.file, fault) && read_root(&reader, &defaults);
    arguments_release(&defaults);
    json_file_release(&reader.file);
    buffer_release(&reader.origin);
    return read;
}

void config_json_write(const struct arguments *arguments, struct buffer *out)
{
    json_t *forward = arguments_json(arguments, FOR_FORWARD);
    json_object_del(forward, "restart");
    json_t *root = json_pack("{s:i, s:[o]}", "version", CONFIG_VERSION, "forwards", forward);
    char *text = json_dumps(root, JSON_INDENT(2));
    for (const char *next = text; *next; next++) {
        if (strncmp(next, "${", 2) == 0)
            buffer_add_char(out, '$');
        buffer_add_char(out, *next);
    }
    free(text);
    json_decref(root);
}
