#include "sinks/canal/filter.h"

#include "core/base/buffer.h"
#include "core/base/clock.h"
#include "core/base/map.h"
#include "core/base/memory.h"
#include "core/rules/pattern.h"

static constexpr int64_t TURN_US = 10 * MILLISECOND_US;

enum { MOST_BYTES = 64 << 10, JOINED_BYTES = 4 << 10, MOST_VERDICTS = 100000 };

/* Expressions are joined, since the limit on the steps of a match holds for each pattern. */
struct client_filter {
    struct pattern **patterns;
    size_t count;
    struct map verdicts;
    int64_t spent_us; /* in this turn */
};

bool client_filter_is_blank(const char *text)
{
    return text[strspn(text, ", \t\r\n")] == '\0';
}

/* With a backslash it is an expression already, and may be copied from a properties file. */
static bool compile(struct client_filter *filter, struct buffer *joined, struct fault *fault)
{
    const char *text = buffer_text(joined);
    char *expression = memory_format(strchr(text, '\\') ? "%s" : "/%s/", text);
    struct pattern *pattern = pattern_new(expression, PATTERN_OF_TABLES, fault);
    free(expression);
    joined->size = 0;
    if (!pattern)
        return fault_hint(fault, "write regular expressions over db.table, such as shop\\..*");
    filter->patterns = memory_extend((void *)filter->patterns, filter->count, sizeof(void *));
    filter->patterns[filter->count++] = pattern;
    return true;
}

struct client_filter *client_filter_new(const char *text, struct fault *fault)
{
    if (strlen(text) > MOST_BYTES) {
        fault_set(fault, FAULT_USAGE, "match several tables with one expression",
                  "the filter is longer than %d bytes", MOST_BYTES);
        return nullptr;
    }
    struct client_filter *filter = memory_new(1, sizeof *filter);
    struct text_list items = {};
    struct buffer joined = {};
    pattern_split_list(text, &items);
    bool ok = true;
    for (size_t i = 0; ok && i < items.count; i++) {
        /* Clients subscribe to *.*, whose first star repeats the ^ that Canal puts in front. */
        const char *item = items.items[i];
        item += bytes_start_with(bytes_of_text(item), "*.*");
        buffer_format(&joined, "%s(?:%s)", joined.size ? "|" : "", item);
        if (joined.size >= JOINED_BYTES || i + 1 == items.count)
            ok = compile(filter, &joined, fault);
    }
    buffer_release(&joined);
    text_list_release(&items);
    if (ok)
        return filter;
    client_filter_free(filter);
    return nullptr;
}

void client_filter_free(struct client_filter *filter)
{
    if (!filter)
        return;
    for (size_t i = 0; i < filter->count; i++)
        pattern_free(filter->patterns[i]);
    free((void *)filter->patterns);
    map_release(&filter->verdicts, nullptr);
    free(filter);
}

static enum filter_answer judge_table(struct client_filter *filter, const char *name,
                                      struct fault *fault)
{
    static const enum filter_answer verdicts[] = { FILTER_HIDES, FILTER_PASSES };
    const enum filter_answer *known = map_get(&filter->verdicts, bytes_of_text(name));
    if (known)
        return *known;
    if (filter->spent_us > TURN_US) {
        filter->spent_us = 0;
        return FILTER_LATER;
    }
    int64_t began_us = clock_steady_us();
    enum pattern_answer answer = PATTERN_MISSES;
    for (size_t i = 0; i < filter->count && answer == PATTERN_MISSES; i++)
        answer = pattern_match(filter->patterns[i], name, nullptr, nullptr);
    filter->spent_us += clock_steady_us() - began_us;
    if (answer == PATTERN_TOO_COSTLY) {
        fault_set(fault, FAULT_USAGE, "subscribe with a simpler one",
                  "the filter takes too many steps to judge a table's name");
        return FILTER_FAILED;
    }
    if (filter->verdicts.count >= MOST_VERDICTS)
        map_release(&filter->verdicts, nullptr);
    known = &verdicts[answer == PATTERN_MATCHES];
    map_put(&filter->verdicts, bytes_of_text(name), (void *)known);
    return *known;
}

enum filter_answer client_filter_judge(struct client_filter *filter, struct bytes names,
                                       struct fault *fault)
{
    if (!filter || names.size == 0)
        return FILTER_PASSES;
    enum filter_answer answer = FILTER_HIDES;
    while (names.size > 0 && answer == FILTER_HIDES) {
        const char *name = (const char *)names.data;
        answer = judge_table(filter, name, fault);
        names = bytes_after(names, strlen(name) + 1);
    }
    return answer;
}
