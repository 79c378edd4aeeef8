#include "tui/run/canal/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <libgen.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/nearest.h"
#include "tui/run/canal/instance.h"

#define SHARED_FILE "canal.properties"
#define OWN_FILE "instance.properties"

enum { KEYS_IN_A_NOTE = 8, TYPO_EDITS = 2, SHORTEST_KEY_WITH_TYPO = 12 };

struct conf {
    char *folder;
    struct properties_file shared;
    struct text_list names; /* of the destinations */
    struct text_list known_keys;
    const struct arguments *command_line;
    struct config *config;
    struct fault *fault;
};

/* One that may not be looked at counts as there, so that reading it tells why not. */
static bool holds_instance(const char *folder, const char *name)
{
    char *path = memory_format("%s/%s/" OWN_FILE, folder, name);
    bool found = access(path, F_OK) == 0 || errno == EACCES;
    free(path);
    return found;
}

static void scan(const char *folder, struct text_list *names)
{
    struct dirent **entries = nullptr;
    int count = scandir(folder, &entries, nullptr, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (*name != '.' && strcmp(name, "spring") != 0 && strcmp(name, "lost+found") != 0 &&
            holds_instance(folder, name) && !text_list_has(names, name))
            text_list_add(names, name);
        free(entries[i]);
    }
    free((void *)entries);
}

static bool holds(const char *folder, const char *name)
{
    char *path = memory_format("%s/%s", folder, name);
    bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

bool canal_folder_recognise(const char *path)
{
    char *pattern = memory_format("%s/*/" OWN_FILE, path);
    glob_t found = {};
    bool has_instances = glob(pattern, GLOB_NOSORT, nullptr, &found) == 0;
    globfree(&found);
    free(pattern);
    return has_instances || fnmatch("*.properties", path, 0) == 0 || holds(path, SHARED_FILE) ||
           holds(path, OWN_FILE) || holds(path, "conf/" SHARED_FILE);
}

/* An absent file is an empty one. */
static bool load(struct properties_file *file, struct fault *fault)
{
    if (access(file->path, F_OK) != 0 && errno == ENOENT)
        return true;
    struct buffer text = {};
    bool loaded = file_read(file->path, CONFIG_LIMIT_BYTES, &text, fault) &&
                  (properties_parse(buffer_bytes(&text), &file->properties, fault) ||
                   fault_locate(fault, "%s", file->path));
    buffer_release(&text);
    return loaded;
}

static void unload(struct properties_file *file)
{
    free(file->path);
    properties_release(&file->properties);
}

static void warn_of_typo(struct conf *conf, const char *path, const struct property *property)
{
    size_t size = strlen(property->key);
    for (size_t i = 0; size >= SHORTEST_KEY_WITH_TYPO && i < conf->known_keys.count; i++) {
        const char *known = conf->known_keys.items[i];
        if (size <= strlen(known) + TYPO_EDITS &&
            nearest_distance(property->key, known) <= TYPO_EDITS) {
            config_note(conf->config, NOTICE_WARNING,
                        "%s line %u: unknown key %s; did you mean %s?", path, property->line,
                        property->key, known);
            return;
        }
    }
}

static void name_ignored(struct conf *conf, const struct properties_file *file)
{
    struct buffer list = {};
    size_t count = 0;
    for (const struct property *next = file->properties.first; next; next = next->next) {
        if (!next->used) {
            warn_of_typo(conf, file->path, next);
            buffer_add_text(&list, count++ ? ", " : "");
            /* A word alone on a line may be the rest of a password. */
            if (*next->value || strchr(next->key, '.'))
                buffer_format(&list, "%.200s", next->key);
            else
                buffer_format(&list, "line %u", next->line);
        }
        if (count == KEYS_IN_A_NOTE || (count > 0 && !next->next)) {
            config_note(conf->config, NOTICE_INFO, "%s: ignored: %s", file->path,
                        buffer_text(&list));
            list.size = count = 0;
        }
    }
    buffer_release(&list);
}

static struct instance new_instance(struct conf *conf, const char *name,
                                    struct properties_file *own, struct fault *fault)
{
    return (struct instance){ .name = name,
                              .folder = conf->folder,
                              .own = own,
                              .shared = &conf->shared,
                              .command_line = conf->command_line,
                              .config = conf->config,
                              .known_keys = &conf->known_keys,
                              .fault = fault };
}

static void read_destination(struct conf *conf, const char *name)
{
    struct properties_file own = { .path = memory_format("%s/%s/" OWN_FILE, conf->folder, name) };
    struct fault mistake = {};
    struct instance instance = new_instance(conf, name, &own, &mistake);
    instance.failed = !load(&own, &mistake);
    instance_add(&instance, "name", name);
    canal_read_source(&instance);
    canal_read_filters(&instance);
    canal_read_destination(&instance, canal_read_start(&instance));
    struct config_forward *forward =
        config_add_forward(conf->config, &instance.arguments, own.path);
    forward->name = memory_text(name);
    if (instance.failed)
        forward->mistake = mistake;
    else
        name_ignored(conf, &own);
    arena_release(&instance.arena);
    unload(&own);
}

static bool list_destinations(struct conf *conf)
{
    struct properties_file none = {};
    struct instance whole = new_instance(conf, "", &none, conf->fault);
    bool needs_no_file = properties_find(&conf->shared.properties, INSTANCE_KEY("master.address"));
    char *list = memory_text(instance_word(&whole, "canal.destinations"));
    for (char *rest = list; rest && conf->names.count <= CONFIG_LIMIT_FORWARDS;) {
        const char *name = strsep(&rest, ", \t");
        if (!*name || text_list_has(&conf->names, name))
            continue;
        if (needs_no_file || holds_instance(conf->folder, name))
            text_list_add(&conf->names, name);
        else
            instance_warn(&whole, instance_format(&whole, "%.200s has no " OWN_FILE, name));
    }
    if (instance_flag(&whole, "canal.auto.scan", !list))
        scan(conf->folder, &conf->names);
    free(list);
    arena_release(&whole.arena);
    return !whole.failed;
}

/* Sets the folder and the shared file's path; for one destination's path, also its name. */
static bool locate(struct conf *conf, const char *path)
{
    char *copy = memory_text(path);
    for (size_t size = strlen(copy); size > 1 && copy[size - 1] == '/';)
        copy[--size] = '\0';
    bool is_own = fnmatch("*" OWN_FILE, path, 0) == 0;
    bool is_shared = !is_own && fnmatch("*.properties", path, 0) == 0;
    const char *folder = is_own || is_shared ? dirname(copy) : copy;
    bool is_one = is_own || (!is_shared && !holds(path, SHARED_FILE) && holds(path, OWN_FILE));
    char *whole = is_one ? realpath(folder, nullptr) : nullptr;
    if (whole) {
        text_list_add(&conf->names, strrchr(whole, '/') + 1);
        folder = dirname(whole);
    }
    conf->folder = memory_format("%s%s", folder,
                                 !is_shared && holds(folder, "conf/" SHARED_FILE) ? "/conf" : "");
    conf->shared.path =
        is_shared ? memory_text(path) : memory_format("%s/" SHARED_FILE, conf->folder);
    free(whole);
    free(copy);
    return access(path, R_OK) == 0 || file_fault(conf->fault, "read", path);
}

bool canal_folder_read(const char *path, const struct arguments *command_line,
                       struct config *config, struct fault *fault)
{
    struct conf conf = { .command_line = command_line, .config = config, .fault = fault };
    config->is_canal = true;
    bool read = locate(&conf, path) && load(&conf.shared, fault) &&
                (conf.names.count > 0 || list_destinations(&conf));
    if (read && conf.names.count == 0)
        read = fault_set(fault, FAULT_USAGE,
                         "give Canal's conf folder, with NAME/" OWN_FILE
                         " for each NAME in canal.destinations",
                         "%s has no destination", path);
    if (read && conf.names.count > CONFIG_LIMIT_FORWARDS)
        read = fault_set(fault, FAULT_USAGE, "split them among several processes",
                         "%s has over %d destinations", path, CONFIG_LIMIT_FORWARDS);
    for (size_t i = 0; read && i < conf.names.count; i++)
        read_destination(&conf, conf.names.items[i]);
    name_ignored(&conf, &conf.shared);
    unload(&conf.shared);
    text_list_release(&conf.names);
    text_list_release(&conf.known_keys);
    free(conf.folder);
    return read;
}
