#include "sinks/files/layout.h"

#include "core/base/memory.h"
#include "core/binlog/utf8.h"
#include "core/rules/pattern.h"

enum { NAME_LIMIT_BYTES = 110 }; /* two of them and a date fit in one name of 255 */

struct folder_rule {
    char *folder;
    struct pattern *pattern;
};

static bool is_plain(uint8_t byte, bool first)
{
    return (byte >= '0' && byte <= '9') || ((byte | ' ') >= 'a' && (byte | ' ') <= 'z') ||
           byte >= 0x80 || (!first && (byte == '_' || byte == '-'));
}

/* Not with %, which some versions of HDFS decode twice. Hive and Spark skip what starts with _. */
static void add_name(struct buffer *out, const char *name)
{
    size_t start = out->size;
    bool is_text = utf8_is_valid(bytes_of_text(name));
    for (const char *next = name; *next; next++) {
        uint8_t byte = (uint8_t)*next;
        if (is_plain(byte, next == name) && (is_text || byte < 0x80))
            buffer_add_char(out, *next);
        else
            buffer_format(out, "@%02x", byte);
    }
    if (!*name)
        buffer_add_text(out, "@none");
    template_shorten(out, start, NAME_LIMIT_BYTES);
}

static const struct template_style style = { .has_date = true, .add_name = add_name };

/* With one slash before each part, and none after. */
static char *tidy_path(struct bytes path)
{
    struct buffer tidy = {};
    for (size_t i = 0; i < path.size; i++) {
        if (path.data[i] == '/')
            continue;
        if (i == 0 || path.data[i - 1] == '/')
            buffer_add_char(&tidy, '/');
        buffer_add(&tidy, &path.data[i], 1);
    }
    return buffer_take_text(&tidy);
}

static bool check_folder(const char *folder, struct fault *fault)
{
    if (strstr(folder, "/."))
        return fault_set(fault, FAULT_USAGE, "start no part of it with a dot",
                         "%s is hidden, or leads out of the destination", folder + 1);
    if (!utf8_is_valid(bytes_of_text(folder)))
        return fault_set(fault, FAULT_USAGE, "write it in UTF-8", "the path is not valid text");
    return template_check(folder, &style, fault);
}

static bool add_rule(struct layout *layout, const char *text, struct fault *fault)
{
    const char *colon = strchr(text, ':');
    if (!colon)
        return fault_set(fault, FAULT_USAGE, "write FOLDER:PATTERN, such as ods/orders:shop.order*",
                         "'%s' has no pattern", text);
    struct text_list items = {};
    pattern_split_list(colon + 1, &items);
    bool ok = items.count > 0 ||
              fault_set(fault, FAULT_USAGE, "add one after the colon", "'%s' has no pattern", text);
    for (size_t i = 0; ok && i < items.count; i++) {
        layout->rules = memory_extend(layout->rules, layout->rule_count, sizeof *layout->rules);
        struct folder_rule *rule = &layout->rules[layout->rule_count++];
        rule->folder = tidy_path(bytes_of(text, (size_t)(colon - text)));
        rule->pattern = pattern_new(items.items[i], PATTERN_OF_TABLES, fault);
        ok = rule->pattern && check_folder(rule->folder, fault);
    }
    text_list_release(&items);
    return ok;
}

bool layout_read(struct layout *layout, const char *path, const struct sink_options *options,
                 struct fault *fault)
{
    const char *rest = path + strcspn(path, "{}");
    while (*rest && rest > path && *rest != '/')
        rest--;
    layout->root = tidy_path(bytes_of(path, (size_t)(rest - path)));
    layout->usual = tidy_path(bytes_of_text(rest));
    if (!check_folder(layout->usual, fault))
        return fault_locate(fault, "--to");
    const char *text = nullptr;
    for (size_t i = 0; (text = sink_setting_at(options, "folder", i)); i++)
        if (!add_rule(layout, text, fault))
            return fault_locate(fault, "--folder");
    return true;
}

void layout_add_folder(const struct layout *layout, const struct template_values *values,
                       struct buffer *out)
{
    size_t i = 0;
    while (i < layout->rule_count && pattern_match(layout->rules[i].pattern, values->db,
                                                   values->name, nullptr) != PATTERN_MATCHES)
        i++;
    template_expand(out, i < layout->rule_count ? layout->rules[i].folder : layout->usual, &style,
                    values);
}

void layout_release(struct layout *layout)
{
    for (size_t i = 0; i < layout->rule_count; i++) {
        free(layout->rules[i].folder);
        pattern_free(layout->rules[i].pattern);
    }
    free(layout->rules);
    free(layout->root);
    free(layout->usual);
}
