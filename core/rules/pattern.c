#include "core/rules/pattern.h"

#include <ctype.h>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "core/base/buffer.h"
#include "core/base/memory.h"
#include "core/base/vital.h"

enum { MAX_PATTERN_BYTES = 16 << 10, MATCH_STEPS = 2000000, MATCH_HEAP_KB = 16 << 10 };

/* A glob is translated to an expression over names joined by NUL, which no name holds. So its *
 * stays within one name, and a dot in a name is never taken for a separator by mistake. */
struct pattern {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
    struct buffer subject;
    char separator;
    char *only_db;
    char *only_name;
    char *only_column;
};

static const char *end_of_item(const char *next)
{
    char closer = *next == '/' ? *next++ : '\0';
    for (unsigned depth = 0; *next; next++) {
        if (*next == '\\' && next[1] && closer != '`')
            next++;
        else if (closer && *next == closer)
            closer = '\0';
        else if (closer)
            continue;
        else if (*next == '`' || *next == '[')
            closer = *next == '`' ? '`' : ']';
        else if (*next == ':' && next[1] == '/')
            closer = *++next;
        else if (*next == '(' || *next == '{')
            depth++;
        else if ((*next == ')' || *next == '}') && depth > 0)
            depth--;
        else if (*next == ',' && depth == 0)
            break;
    }
    return next;
}

void pattern_split_list(const char *text, struct text_list *items)
{
    while (*(text += strspn(text, ", \t\r\n\f\v"))) {
        const char *end = end_of_item(text);
        size_t size = (size_t)(end - text);
        while (isspace((unsigned char)text[size - 1]))
            size--;
        char *item = memory_bytes(bytes_of(text, size));
        text_list_add(items, item);
        free(item);
        text = end;
    }
}

struct glob {
    const char *next;
    struct buffer expression;
    struct buffer part; /* the text of the name that is being read */
    bool part_is_wild;
    unsigned dots;
    unsigned open_braces;
};

static void add_literal(struct glob *glob, char character)
{
    if (ispunct((unsigned char)character))
        buffer_add_char(&glob->expression, '\\');
    buffer_add_char(&glob->expression, character);
    buffer_add_char(&glob->part, character);
}

static void add_wild(struct glob *glob, const char *expression)
{
    buffer_add_text(&glob->expression, expression);
    glob->part_is_wild = true;
}

static bool read_quoted(struct glob *glob)
{
    for (; *glob->next; glob->next++) {
        if (*glob->next == '`') {
            glob->next++;
            if (*glob->next != '`')
                return true;
        }
        add_literal(glob, *glob->next);
    }
    return false;
}

static bool read_class(struct glob *glob)
{
    bool negated = *glob->next == '!' || *glob->next == '^';
    glob->next += negated;
    const char *end = strchr(glob->next, ']');
    if (!end || end == glob->next)
        return false;
    add_wild(glob, negated ? "[^\\x00" : "[");
    buffer_add(&glob->expression, glob->next, (size_t)(end + 1 - glob->next));
    glob->next = end + 1;
    return true;
}

static bool end_part(struct glob *glob, struct pattern *pattern)
{
    bool is_empty = glob->part.size == 0 && !glob->part_is_wild;
    char **only = glob->dots == 0 ? &pattern->only_db : &pattern->only_name;
    if (glob->dots < 2 && !glob->part_is_wild && glob->open_braces == 0)
        *only = memory_text(buffer_text(&glob->part));
    if (glob->dots >= 2 && !glob->part_is_wild && !*glob->next && !pattern->only_column)
        pattern->only_column = memory_text(buffer_text(&glob->part));
    glob->part.size = 0;
    glob->part_is_wild = glob->open_braces > 0;
    return !is_empty;
}

/* Returns what is wrong, or NULL. */
static const char *translate_glob(struct glob *glob, struct pattern *pattern)
{
    static const char *const empty_name = "it has an empty name";
    while (*glob->next) {
        char character = *glob->next++;
        if (character == '`') {
            if (!read_quoted(glob))
                return "a backquote is not closed";
        } else if (character == '[') {
            if (!read_class(glob))
                return "a [ is not closed";
        } else if (character == '.') {
            if (!end_part(glob, pattern))
                return empty_name;
            glob->dots++;
            buffer_add_text(&glob->expression, "[.\\x00]");
        } else if (character == '*' || character == '?') {
            add_wild(glob, character == '*' ? "[^\\x00]*" : "[^\\x00]");
        } else if (character == '{') {
            glob->open_braces++;
            add_wild(glob, "(?:");
        } else if (glob->open_braces > 0 && (character == ',' || character == '}')) {
            glob->open_braces -= character == '}';
            add_wild(glob, character == ',' ? "|" : ")");
        } else {
            add_literal(glob, character);
        }
    }
    if (glob->open_braces > 0)
        return "a { is not closed";
    return end_part(glob, pattern) ? nullptr : empty_name;
}

static char *expression_of_glob(struct pattern *pattern, const char *text, enum pattern_scope scope,
                                struct fault *fault)
{
    struct glob glob = { .next = text };
    const char *mistake = translate_glob(&glob, pattern);
    buffer_release(&glob.part);
    if (mistake) {
        fault_set(fault, FAULT_USAGE,
                  "write a glob such as 'shop.*', or an expression such as 'shop\\..*' in quotes, "
                  "so that the shell keeps its backslash",
                  "'%s' is not a valid pattern: %s", text, mistake);
    } else if (scope == PATTERN_OF_COLUMNS && glob.dots < 2) {
        fault_set(fault, FAULT_USAGE, nullptr, "'%s' does not have the form db.table.column", text);
        fault_hint(fault, "use * for any database or table: '%s%s'", glob.dots ? "*." : "*.*.",
                   text);
    } else {
        if (glob.dots == 0)
            buffer_add_text(&glob.expression, "\\x00.*");
        return buffer_take_text(&glob.expression);
    }
    buffer_release(&glob.expression);
    return nullptr;
}

/* Canal's properties files double every backslash, and people copy from them. */
static void halve_doubled_backslashes(char *text)
{
    for (const char *next = text; (next = strchr(next, '\\')); next += 2)
        if (next[1] != '\\')
            return;
    char *out = text;
    for (const char *next = text; *next; next += *next == '\\' ? 2 : 1)
        *out++ = *next;
    *out = '\0';
}

static bool has_bare_alternative(const char *expression)
{
    int depth = 0;
    for (const char *next = expression; *next; next++) {
        if (*next == '|' && depth <= 0)
            return true;
        depth += (*next == '(') - (*next == ')');
        next += *next == '\\' && next[1];
    }
    return false;
}

/* Cuts the expression at its escaped dots, and keeps the parts that have nothing special in them.
 */
static void find_plain_names(struct pattern *pattern, const char *expression,
                             enum pattern_scope scope)
{
    static const char special[] = "\\^$.|?*+()[]{}";
    if (has_bare_alternative(expression))
        return;
    const char *last = nullptr;
    for (const char *dot = expression; (dot = strstr(dot, "\\.")); dot += 2)
        last = dot;
    if (scope == PATTERN_OF_COLUMNS && last && last[2] && !strpbrk(last + 2, special))
        pattern->only_column = memory_text(last + 2);
    size_t size = strcspn(expression, special);
    if (strncmp(expression + size, "\\.", 2) != 0)
        return;
    pattern->only_db = memory_bytes(bytes_of(expression, size));
    const char *name = expression + size + 2;
    size = strcspn(name, special);
    if (scope == PATTERN_OF_COLUMNS ? name + size == last : !name[size])
        pattern->only_name = memory_bytes(bytes_of(name, size));
}

static char *expression_of(struct pattern *pattern, const char *text, enum pattern_scope scope,
                           struct fault *fault)
{
    size_t size = strlen(text);
    bool is_slashed = *text == '/';
    if (is_slashed && (size < 3 || text[size - 1] != '/')) {
        fault_set(fault, FAULT_USAGE, "write an expression as /shop\\..*/",
                  "'%s' does not end with a slash", text);
        return nullptr;
    }
    if (!is_slashed && (*text == '`' || !strchr(text, '\\')))
        return expression_of_glob(pattern, text, scope, fault);
    char *expression =
        memory_bytes(is_slashed ? bytes_of(text + 1, size - 2) : bytes_of(text, size));
    if (!is_slashed)
        halve_doubled_backslashes(expression);
    pattern->separator = '.';
    find_plain_names(pattern, expression, scope);
    return expression;
}

static pcre2_code *compile(const char *expression, const char *text, struct fault *fault)
{
    uint32_t flags =
        PCRE2_ANCHORED | PCRE2_CASELESS | PCRE2_DOTALL | PCRE2_UCP | PCRE2_MATCH_INVALID_UTF;
    int error;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)expression, PCRE2_ZERO_TERMINATED, flags, &error,
                                     &offset, nullptr);
    if (code)
        return code;
    PCRE2_UCHAR reason[256];
    pcre2_get_error_message(error, reason, sizeof reason);
    fault_set(fault, FAULT_USAGE,
              "with a backslash or between slashes, a pattern is a PCRE2 expression",
              "'%s' is not a valid pattern: %s", text, (const char *)reason);
    return nullptr;
}

/* The end is anchored in the text, since PCRE2_ENDANCHORED rules out partial matches. Compiling
 * without that first keeps a stray parenthesis from pairing with the added ones. */
static bool compile_whole(struct pattern *pattern, const char *expression, const char *text,
                          struct fault *fault)
{
    pcre2_code *bare = compile(expression, text, fault);
    if (!bare)
        return false;
    pcre2_code_free(bare);
    char *whole = memory_format("(?:%s\\E)\\z", expression);
    pattern->code = compile(whole, text, fault);
    free(whole);
    if (!pattern->code)
        return false;
    pcre2_jit_compile(pattern->code, PCRE2_JIT_COMPLETE);
    pattern->match = vital_block(pcre2_match_data_create(1, nullptr));
    pattern->limits = vital_block(pcre2_match_context_create(nullptr));
    pcre2_set_match_limit(pattern->limits, MATCH_STEPS);
    pcre2_set_heap_limit(pattern->limits, MATCH_HEAP_KB);
    return true;
}

struct pattern *pattern_new(const char *text, enum pattern_scope scope, struct fault *fault)
{
    if (strlen(text) > MAX_PATTERN_BYTES) {
        fault_set(fault, FAULT_USAGE, "split it into a comma list",
                  "a pattern is longer than %d bytes", MAX_PATTERN_BYTES);
        return nullptr;
    }
    struct pattern *pattern = memory_new(1, sizeof *pattern);
    char *expression = expression_of(pattern, text, scope, fault);
    bool compiled = expression && compile_whole(pattern, expression, text, fault);
    free(expression);
    if (compiled)
        return pattern;
    pattern_free(pattern);
    return nullptr;
}

void pattern_free(struct pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_code_free(pattern->code);
    pcre2_match_data_free(pattern->match);
    pcre2_match_context_free(pattern->limits);
    buffer_release(&pattern->subject);
    free(pattern->only_db);
    free(pattern->only_name);
    free(pattern->only_column);
    free(pattern);
}

static int run(struct pattern *pattern, const char *db, const char *name, const char *column,
               uint32_t flags)
{
    struct buffer *subject = &pattern->subject;
    subject->size = 0;
    buffer_add_text(subject, db);
    if (name) {
        buffer_add_char(subject, pattern->separator);
        buffer_add_text(subject, name);
    }
    if (column) {
        buffer_add_char(subject, pattern->separator);
        buffer_add_text(subject, column);
    }
    return pcre2_match(pattern->code, subject->data, subject->size, 0, flags, pattern->match,
                       pattern->limits);
}

enum pattern_answer pattern_match(struct pattern *pattern, const char *db, const char *name,
                                  const char *column)
{
    int result = run(pattern, db, name, column, 0);
    if (result >= 0)
        return PATTERN_MATCHES;
    if (result == PCRE2_ERROR_NOMEMORY)
        vital_lack_memory();
    return result == PCRE2_ERROR_NOMATCH ? PATTERN_MISSES : PATTERN_TOO_COSTLY;
}

bool pattern_reaches(struct pattern *pattern, const char *db, const char *name)
{
    return run(pattern, db, name ? name : "", name ? "" : nullptr, PCRE2_PARTIAL_HARD) !=
           PCRE2_ERROR_NOMATCH;
}

const char *pattern_only_db(const struct pattern *pattern)
{
    return pattern->only_db;
}

const char *pattern_only_name(const struct pattern *pattern)
{
    return pattern->only_name;
}

const char *pattern_only_column(const struct pattern *pattern)
{
    return pattern->only_column;
}

static void spell_name(struct buffer *out, const char *name, bool quoted)
{
    for (const char *next = name; *next; next++)
        quoted |= !isalnum((unsigned char)*next) && *next != '_' && !(*next & 0x80);
    buffer_add_text(out, out->size ? "." : "");
    buffer_add_text(out, quoted ? "`" : "");
    for (const char *next = name; *next; next++)
        buffer_add(out, *next == '`' ? "``" : next, *next == '`' ? 2 : 1);
    buffer_add_text(out, quoted ? "`" : "");
}

char *pattern_spell(const char *db, const char *name, const char *column)
{
    struct buffer out = {};
    /* With a backslash in it, only a backquote at the start keeps it from being an expression. */
    spell_name(&out, db, strchr(name, '\\') || (column && strchr(column, '\\')));
    if (*name)
        spell_name(&out, name, false);
    if (column)
        spell_name(&out, column, false);
    return buffer_take_text(&out);
}
