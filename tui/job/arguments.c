#include "tui/job/arguments.h"

#include <ctype.h>

#include "core/base/memory.h"
#include "core/base/url.h"
#include "tui/job/options.h"

static void append(struct arguments *arguments, const struct option *option, const char *value,
                   const char *origin)
{
    arguments->items = memory_extend(arguments->items, arguments->count, sizeof *arguments->items);
    arguments->items[arguments->count++] = (struct argument){
        .option = option,
        .value = memory_text(value),
        .origin = memory_text(origin),
    };
}

void arguments_release(struct arguments *arguments)
{
    for (size_t i = 0; i < arguments->count; i++) {
        free(arguments->items[i].value);
        free(arguments->items[i].origin);
    }
    free(arguments->items);
    *arguments = (struct arguments){};
}

static struct arguments copy_without(const struct arguments *arguments,
                                     const struct option *unwanted)
{
    struct arguments copy = {};
    for (size_t i = 0; i < arguments->count; i++) {
        const struct argument *item = &arguments->items[i];
        if (item->option != unwanted)
            append(&copy, item->option, item->value, item->origin);
    }
    return copy;
}

struct arguments arguments_copy(const struct arguments *arguments)
{
    return copy_without(arguments, nullptr);
}

static void remove_option(struct arguments *arguments, const struct option *option)
{
    struct arguments rest = copy_without(arguments, option);
    arguments_release(arguments);
    *arguments = rest;
}

bool arguments_add(struct arguments *arguments, const struct option *option, const char *value,
                   const char *origin, struct fault *fault)
{
    if (option->argument && !value && !option->argument_is_optional) {
        fault_set(fault, FAULT_USAGE, nullptr, "--%s needs a value", option->name);
        return fault_hint(fault, "write --%s %s", option->name, option->argument);
    }
    bool on = true;
    if (!option->argument && value && !option_read_flag(value, &on, fault))
        return fault_locate(fault, "--%s", option->name);
    if (on)
        append(arguments, option, option->argument ? value : nullptr, origin);
    else
        remove_option(arguments, option);
    return true;
}

void arguments_set(struct arguments *arguments, const char *name, const char *value)
{
    const struct option *option = option_named(name);
    remove_option(arguments, option);
    if (value)
        append(arguments, option, value, nullptr);
}

void arguments_set_rules(struct arguments *arguments, const struct rules *rules)
{
    for (enum rule_kind kind = RULE_INCLUDE; kind <= RULE_ROUTE; kind++)
        arguments_set(arguments, rule_kind_name(kind), nullptr);
    for (size_t i = 0; i < rules_count(rules); i++) {
        const struct rule *rule = rules_get(rules, i);
        if (rule->enabled)
            append(arguments, option_named(rule_kind_name(rule->kind)), rule->text, nullptr);
    }
}

const struct argument *arguments_find(const struct arguments *arguments, const char *name)
{
    for (size_t i = arguments->count; i-- > 0;)
        if (strcmp(arguments->items[i].option->name, name) == 0)
            return &arguments->items[i];
    return nullptr;
}

/* Those that the commands take, with no secrets. */
static struct arguments public_arguments(const struct arguments *arguments, unsigned commands)
{
    struct arguments shown = {};
    for (size_t i = 0; i < arguments->count; i++) {
        const struct option *option = arguments->items[i].option;
        const char *value = arguments->items[i].value;
        if (!(option->commands & commands) || option->secret == SECRET_WHOLE ||
            (option->secret == SECRET_IN_PAIR &&
             url_name_is_secret(bytes_of(value, strcspn(value, "=")))))
            continue;
        bool is_url = option->secret == SECRET_IN_URL && url_has_scheme(value);
        char *text = is_url ? url_public(value) : memory_text(value);
        append(&shown, option, text, nullptr);
        free(text);
    }
    return shown;
}

static void add_shell_word(struct buffer *out, const char *word)
{
    bool plain = *word != '\0';
    for (const char *next = word; *next; next++)
        plain &= isalnum((unsigned char)*next) || strchr("-_./:,@%+", *next);
    buffer_add_text(out, plain ? " " : " '");
    for (const char *next = word; *next; next++) {
        if (*next == '\'')
            buffer_add_text(out, "'\\''");
        else
            buffer_add_char(out, *next);
    }
    buffer_add_text(out, plain ? "" : "'");
}

void arguments_add_command_line(const struct arguments *arguments, unsigned commands,
                                struct buffer *out)
{
    const struct option *source = option_named("source");
    struct arguments shown = public_arguments(arguments, commands);
    for (size_t i = 0; i < shown.count; i++)
        if (shown.items[i].option == source)
            add_shell_word(out, shown.items[i].value);
    for (size_t i = 0; i < shown.count; i++) {
        if (shown.items[i].option == source)
            continue;
        buffer_format(out, " --%s", shown.items[i].option->name);
        if (shown.items[i].value)
            add_shell_word(out, shown.items[i].value);
    }
    arguments_release(&shown);
}

json_t *arguments_json(const struct arguments *arguments, unsigned commands)
{
    struct arguments shown = public_arguments(arguments, commands);
    json_t *object = json_object();
    for (size_t i = 0; i < shown.count; i++) {
        const struct argument *item = &shown.items[i];
        json_t *value = item->value ? json_string(item->value) : json_true();
        json_t *earlier = json_object_get(object, item->option->name);
        if (!earlier || !item->option->repeats)
            json_object_set_new(object, item->option->name, value);
        else if (json_is_array(earlier))
            json_array_append_new(earlier, value);
        else
            json_object_set_new(object, item->option->name, json_pack("[Oo]", earlier, value));
    }
    arguments_release(&shown);
    return object;
}
