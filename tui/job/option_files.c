#include "tui/job/option_files.h"

#include <ctype.h>
#include <glob.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "tui/job/options.h"
#include "tui/job/report.h"

enum { MAX_FILE_BYTES = 1 << 20, MAX_FILES = 1000, MAX_INCLUDE_DEPTH = 10 };

enum group { IN_NO_GROUP, IN_OTHER_GROUP, IN_CLIENT_GROUP, IN_OWN_GROUP };

struct reader {
    struct arguments *found;
    unsigned commands;
    unsigned depth;
    unsigned files_read;
    struct fault *fault;
};

static bool read_file(struct reader *reader, const char *path, bool required);

static char *trim(char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    for (size_t size = strlen(text); size > 0 && isspace((unsigned char)text[size - 1]); size--)
        text[size - 1] = '\0';
    return text;
}

static void cut_comment(char *line)
{
    char quote = '\0';
    for (char *next = line; *next; next++) {
        if (quote && *next == '\\' && next[1])
            next++;
        else if (quote ? *next == quote : *next == '\'' || *next == '"')
            quote = quote ? '\0' : *next;
        else if (!quote && *next == '#')
            *next-- = '\0';
    }
}

static char *unquote(char *value)
{
    static const char escapes[] = "btnrs\\\"'";
    static const char meanings[] = "\b\t\n\r \\\"'";
    size_t size = strlen(value);
    if (size >= 2 && (*value == '\'' || *value == '"') && value[size - 1] == *value) {
        value[size - 1] = '\0';
        value++;
    }
    char *out = value;
    for (const char *next = value; *next; next++) {
        const char *escape = *next == '\\' && next[1] ? strchr(escapes, next[1]) : nullptr;
        if (escape)
            next++;
        *out++ = *(escape ? &meanings[escape - escapes] : next);
    }
    *out = '\0';
    return value;
}

/* MariaDB's client spells --ssl-mode as flags. False when this is none of them. */
static bool read_tls_flag(struct reader *reader, const char *name, const char *value,
                          const char *origin)
{
    struct fault ignored;
    bool on = true;
    if (value && !option_read_flag(value, &on, &ignored))
        return false;
    const struct option *mode = option_named("ssl-mode");
    if (strcmp(name, "ssl-verify-server-cert") == 0)
        return !on || arguments_add(reader->found, mode, "VERIFY_IDENTITY", origin, &ignored);
    bool negates = strcmp(name, "skip-ssl") == 0 || strcmp(name, "disable-ssl") == 0;
    if (!negates && strcmp(name, "ssl") != 0 && strcmp(name, "enable-ssl") != 0)
        return false;
    if (on == negates)
        return arguments_add(reader->found, mode, "DISABLED", origin, &ignored);
    const struct argument *earlier = arguments_find(reader->found, mode->name);
    if (earlier && strcasecmp(earlier->value, "DISABLED") == 0)
        arguments_set(reader->found, mode->name, nullptr);
    return true;
}

static bool read_option(struct reader *reader, enum group group, char *line, const char *origin)
{
    cut_comment(line);
    char *rest = line;
    char *name = trim(strsep(&rest, "="));
    const char *value = rest ? unquote(trim(rest)) : nullptr;
    for (char *next = name; *next; next++)
        *next = (char)(*next == '_' ? '-' : tolower((unsigned char)*next));
    if (strncmp(name, "loose-", strlen("loose-")) == 0)
        name += strlen("loose-");

    if (read_tls_flag(reader, name, value, origin))
        return true;
    const struct option *option = option_named(name);
    if (!option && group == IN_OWN_GROUP) {
        name[strcspn(name, " \t:")] = '\0';
        fault_set(reader->fault, FAULT_CONFIG, "write each line as option=value",
                  "unknown option '%s'", name);
        const char *nearest = option_nearest(name, FOR_SOURCES);
        return nearest && fault_hint(reader->fault, "did you mean %s=?", nearest);
    }
    if (!option || !(option->commands & reader->commands))
        return true;
    bool is_the_clients =
        option->group == GROUP_SERVER && option->store && strcmp(name, "server-id") != 0;
    if (group == IN_CLIENT_GROUP && !is_the_clients)
        return true;
    if (option->argument && value && !*value && option->secret != SECRET_WHOLE)
        return true;
    return arguments_add(reader->found, option, value, origin, reader->fault);
}

static enum group read_group(char *line)
{
    static const char *const clients[] = { "client", "mysql", "client-server", "client-mariadb" };
    line[strcspn(line, "]")] = '\0';
    const char *name = trim(line + 1);
    for (size_t i = 0; i < COUNT_OF(clients); i++)
        if (strcasecmp(name, clients[i]) == 0)
            return IN_CLIENT_GROUP;
    return strcasecmp(name, "rowtap") == 0 ? IN_OWN_GROUP : IN_OTHER_GROUP;
}

static bool read_directive(struct reader *reader, char *line)
{
    char *rest = line;
    const char *word = strsep(&rest, " \t");
    if (!rest)
        return true;
    if (strcmp(word, "!include") == 0)
        return read_file(reader, trim(rest), false);
    if (strcmp(word, "!includedir") != 0)
        return true;
    char *pattern = memory_format("%s/*.cnf", trim(rest));
    glob_t paths = {};
    glob(pattern, 0, nullptr, &paths);
    bool read = true;
    for (size_t i = 0; read && i < paths.gl_pathc; i++)
        read = read_file(reader, paths.gl_pathv[i], false);
    globfree(&paths);
    free(pattern);
    return read;
}

static bool read_line(struct reader *reader, char *line, enum group *group, const char *origin)
{
    if (!*line || *line == '#' || *line == ';')
        return true;
    if (*line == '!')
        return read_directive(reader, line);
    if (*line == '[')
        *group = read_group(line);
    else if (*group == IN_NO_GROUP)
        return fault_set(reader->fault, FAULT_CONFIG, "put a line [client] above it",
                         "%s: an option stands before any [group]", origin);
    else if (*group != IN_OTHER_GROUP && !read_option(reader, *group, line, origin))
        return fault_locate(reader->fault, "%s", origin);
    return true;
}

static bool read_lines(struct reader *reader, const char *path, struct buffer *contents)
{
    if (strlen(buffer_text(contents)) != contents->size)
        return fault_set(reader->fault, FAULT_CONFIG, "save it as UTF-8",
                         "%s holds NUL bytes: it may be in UTF-16", path);
    static const char mark[] = "\xEF\xBB\xBF";
    char *rest = (char *)contents->data;
    if (bytes_start_with(buffer_bytes(contents), mark))
        rest += strlen(mark);
    enum group group = IN_NO_GROUP;
    bool read = true;
    for (unsigned number = 1; read && rest; number++) {
        char *end = strpbrk(rest, "\r\n");
        if (end && end[0] == '\r' && end[1] == '\n')
            *end = ' ';
        char *origin = memory_format("%s line %u", path, number);
        read = read_line(reader, trim(strsep(&rest, "\r\n")), &group, origin);
        free(origin);
    }
    return read;
}

static bool read_file(struct reader *reader, const char *path, bool required)
{
    struct stat status;
    if (!required && access(path, R_OK) != 0)
        return true;
    if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IWOTH)) {
        if (required)
            return fault_set(reader->fault, FAULT_CONFIG, "make it private with chmod 600",
                             "anyone may write %s, so it cannot be trusted", path);
        report_line("warning: %s is ignored, since anyone may write it", path);
        return true;
    }
    if (reader->depth > MAX_INCLUDE_DEPTH || ++reader->files_read > MAX_FILES)
        return fault_set(reader->fault, FAULT_CONFIG, "look for a file that includes itself",
                         "too many option files are included, at %s", path);
    struct buffer contents = {};
    reader->depth++;
    bool read = file_read(path, MAX_FILE_BYTES, &contents, reader->fault) &&
                read_lines(reader, path, &contents);
    reader->depth--;
    buffer_release(&contents);
    return read;
}

/* The shell leaves the ~ of --defaults-file=~/my.cnf as it is. */
static bool read_path(struct reader *reader, const char *path, bool required)
{
    const char *home = getenv("HOME");
    if (strncmp(path, "~/", 2) != 0 || !home)
        return read_file(reader, path, required);
    char *expanded = memory_format("%s%s", home, path + 1);
    bool read = read_file(reader, expanded, required);
    free(expanded);
    return read;
}

static void read_environment(struct reader *reader)
{
    static const char *const variables[][2] = {
        { "MYSQL_HOST", "host" },          { "MYSQL_TCP_PORT", "port" },
        { "MYSQL_UNIX_PORT", "socket" },   { "MYSQL_PWD", "password" },
        { "ROWTAP_MASK_KEY", "mask-key" },
    };
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *value = getenv(variables[i][0]);
        if (value && *value)
            arguments_add(reader->found, option_named(variables[i][1]), value, variables[i][0],
                          reader->fault);
    }
}

bool option_files_read(const struct arguments *given, unsigned commands, struct arguments *found,
                       struct fault *fault)
{
    struct reader reader = { .found = found, .commands = commands, .fault = fault };
    read_environment(&reader);
    if (arguments_find(given, "no-defaults"))
        return true;
    const struct argument *only = arguments_find(given, "defaults-file");
    if (only)
        return read_path(&reader, only->value, true);
    const struct argument *extra = arguments_find(given, "defaults-extra-file");
    return read_path(&reader, "/etc/my.cnf", false) &&
           read_path(&reader, "/etc/mysql/my.cnf", false) &&
           (!extra || read_path(&reader, extra->value, true)) &&
           read_path(&reader, "~/.my.cnf", false);
}
