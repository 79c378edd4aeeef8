/* The input is a binlog file. It goes through the stream, the decoder, the meter, rules and every
 * format. The time in its first event chooses where the stream starts. */
#include "tests/fuzz/fuzz.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/binlog/event.h"
#include "core/binlog/utf8.h"
#include "core/format/format.h"
#include "core/format/printable.h"
#include "core/meter/meter.h"
#include "core/rules/needle.h"
#include "core/rules/rules.h"

enum { SIZE_AT = 9, FLAGS_AT = 17, FLAG_IN_USE = 1, MOST_EVENTS = 256, MOST_FORMATS = 32 };

struct consumers {
    struct formatter *formatters[MOST_FORMATS];
    struct row_decoder decoder;
    struct meter *meter;
    struct rules *rules;
    struct needle needle;
    struct buffer out;
};

/* Fills `starts` with where each whole event starts, and then where the last one ends. */
static size_t find_events(struct bytes file, size_t starts[MOST_EVENTS + 1])
{
    size_t count = 0;
    starts[0] = POSITION_FIRST_OFFSET;
    while (count < MOST_EVENTS && starts[count] + EVENT_HEADER_SIZE <= file.size) {
        struct cursor in = cursor_over(bytes_after(file, starts[count] + SIZE_AT));
        size_t size = cursor_uint(&in, 4);
        if (size < EVENT_HEADER_SIZE || size > file.size - starts[count])
            break;
        starts[count + 1] = starts[count] + size;
        count++;
    }
    return count;
}

/* Repeats, drops or changes one event, and keeps the file's framing sound. */
static size_t mutate_event(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size_t starts[MOST_EVENTS + 1];
    size_t count = find_events(bytes_of(data, size), starts);
    unsigned choice = seed % 16;
    if (count == 0 || choice < 2)
        return 0;
    size_t index = seed / 16 % count;
    size_t donor = choice == 2 ? seed / 4096 % count : index;
    size_t new_size = starts[donor + 1] - starts[donor];
    size_t rest = choice == 2 ? starts[index] : starts[index + 1];
    size_t room = max_size - (starts[index] + size - rest);
    if (size > max_size || room <= new_size)
        return 0;
    uint8_t *event = memcpy(memory_resize(nullptr, room, 1), data + starts[donor], new_size);
    if (choice == 3) {
        new_size = 0;
    } else if (choice > 3) {
        size_t body_size = new_size - EVENT_HEADER_SIZE;
        size_t most = choice < 10 && body_size ? body_size : room - EVENT_HEADER_SIZE;
        size_t changed = LLVMFuzzerMutate(event + EVENT_HEADER_SIZE, body_size, most);
        new_size = EVENT_HEADER_SIZE + changed;
        memcpy(event + SIZE_AT, &(uint32_t){ htole32((uint32_t)new_size) }, sizeof(uint32_t));
    }
    memmove(data + starts[index] + new_size, data + rest, size - rest);
    memcpy(data + starts[index], event, new_size);
    free(event);
    return starts[index] + new_size + size - rest;
}

static void open_consumers(struct consumers *all, bool on_terminal)
{
    static const struct rule rules[] = {
        { .kind = RULE_WHERE, .text = "`@2` like '%a_' or `@2` >= 1.5 or id != '2027-01-02'" },
        { .kind = RULE_MASK, .text = "*.*.?" },
    };
    struct fault fault;
    struct format_options options = { .terminal = on_terminal,
                                      .wants_ddl = true,
                                      .listener = &fuzz_listener };
    for (size_t i = 0; formats[i]; i++)
        all->formatters[i] = formats[i]->open(&options);
    all->meter = meter_new();
    all->rules = rules_new();
    rules_set_listener(all->rules, &fuzz_listener);
    rules_set_mask_key(all->rules, bytes_of_text("key"));
    for (size_t i = 0; on_terminal && i < COUNT_OF(rules); i++)
        assert(rules_add(all->rules, rules[i].kind, rules[i].text, &fault));
    needle_set(&all->needle, "12");
}

static void close_consumers(struct consumers *all)
{
    for (size_t i = 0; formats[i]; i++)
        formats[i]->close(all->formatters[i]);
    row_decoder_release(&all->decoder);
    meter_free(all->meter);
    rules_free(all->rules);
    needle_release(&all->needle);
    buffer_release(&all->out);
}

static void check_output(const struct format *format, struct bytes text)
{
    assert(utf8_is_valid(text));
    assert(text.size == 0 || text.data[text.size - 1] == '\n');
    while (text.size && format != &sql_format) {
        struct bytes line = fuzz_take(&text, "\n");
        if (format == &text_format)
            assert(printable_run(line, false) == line.size);
        else
            fuzz_assert_json(line);
    }
}

/* Parsing JSON again is slow, so each row has the output of one format checked. */
static void write_row(struct consumers *all, const struct row *row, size_t checked)
{
    struct fault fault;
    for (size_t i = 0; formats[i]; i++) {
        all->out.size = 0;
        if (formats[i]->write(all->formatters[i], row, &all->out, &fault) && i == checked)
            check_output(formats[i], buffer_bytes(&all->out));
        if (formats[i]->key && row->table)
            formats[i]->key(all->formatters[i], row, &all->out);
    }
}

static void consume(struct consumers *all, const struct change *borrowed, size_t checked)
{
    struct fault fault;
    struct row row;
    struct change change = *borrowed;
    change.before.encoded = fuzz_copy(change.before.encoded);
    change.after.encoded = fuzz_copy(change.after.encoded);
    meter_add(all->meter, &change);
    if (row_decode(&all->decoder, &change, &row, &fault)) {
        write_row(all, &row, checked);
        needle_is_in(&all->needle, &row);
    }
    if (rules_count(all->rules) && rules_apply(all->rules, &change, &row, &fault) == RULES_PASSED)
        write_row(all, &row, checked);
    free((void *)change.before.encoded.data);
    free((void *)change.after.encoded.data);
}

static void commit(struct consumers *all, const struct transaction *transaction)
{
    meter_commit(all->meter, transaction);
    for (size_t i = 0; formats[i]; i++)
        if (formats[i]->commit)
            formats[i]->commit(all->formatters[i], &all->out);
}

/* Returns a bookmark of the end, if it gets there. */
static json_t *read_stream(const struct stream_options *options, bool on_terminal, size_t turn)
{
    struct fault fault = {};
    struct stream *stream = stream_open(options, &fault);
    if (!stream)
        return nullptr;
    struct consumers all = {};
    open_consumers(&all, on_terminal);
    size_t format_count = 1;
    while (formats[format_count])
        format_count++;
    enum stream_result result = STREAM_IDLE;
    while (result != STREAM_END && result != STREAM_FAILED) {
        const struct change *change = nullptr;
        result = stream_next(stream, &change, &fault);
        if (result == STREAM_CHANGE)
            consume(&all, change, turn++ % format_count);
        else if (result == STREAM_COMMIT)
            commit(&all, stream_transaction(stream));
    }
    assert(result == STREAM_END || (fault.kind != FAULT_NONE && fault.message[0]));
    json_t *bookmark = result == STREAM_END ? stream_bookmark(stream) : nullptr;
    close_consumers(&all);
    stream_close(stream);
    return bookmark;
}

static void run(struct bytes input)
{
    size_t starts[MOST_EVENTS + 1];
    size_t count = find_events(input, starts);
    uint8_t *data = (uint8_t *)memory_bytes(input);
    /* The reader would wait a second for more of a file that its server has not closed. */
    for (size_t i = 0; i < count; i++)
        if (data[starts[i] + EVENT_TYPE_AT] == EVENT_FORMAT)
            data[starts[i] + FLAGS_AT] &= (uint8_t)~FLAG_IN_USE;
    const char *path = fuzz_file(bytes_of(data, input.size));
    free(data);

    unsigned choice = count ? input.data[POSITION_FIRST_OFFSET] : 0;
    struct source source = {};
    text_list_add(&source.files, path);
    struct stream_options options = {
        .source = &source,
        .full_definitions = choice & 1,
        .track_gtids = true,
        .listener = &fuzz_listener,
    };
    struct position middle = position_at(basename(path), starts[count / 2]);
    if (choice >> 4 == 1)
        options.from = place_at(&middle);
    else if (choice >> 4 == 2)
        options.from = (struct place){ .kind = PLACE_TIME, .time_us = clock_wall_us() };
    else if (choice >> 4 == 3)
        options.from = (struct place){ .kind = PLACE_GTIDS, .gtids = "0-1-3" };
    options.bookmark = read_stream(&options, choice & 2, input.size);
    if (options.bookmark && (choice & 4))
        json_decref(read_stream(&options, false, 0));
    json_decref(options.bookmark);
    text_list_release(&source.files);
}

const struct fuzz_target events_target = { .name = "events", .run = run, .mutate = mutate_event };
