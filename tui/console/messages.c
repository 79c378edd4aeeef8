#include "tui/console/messages.h"

#include "core/base/clock.h"
#include "core/base/memory.h"

enum { LINES_OF_SEVERAL = 4 };

static const struct {
    enum style style;
    int64_t shown_us;
} levels[] = {
    [MESSAGE_INFO] = { STYLE_PLAIN, 10 * SECOND_US },
    [MESSAGE_HINT] = { STYLE_GRAPH, 60 * SECOND_US },
    [MESSAGE_WARNING] = { STYLE_WARNING, 30 * SECOND_US },
    [MESSAGE_ERROR] = { STYLE_ERROR, INT64_MAX / 2 },
};

static void remove_message(struct messages *messages, size_t index)
{
    struct message *message = &messages->items[index];
    free(message->text);
    free(message->remedy);
    memmove(message, message + 1, (--messages->count - index) * sizeof *message);
}

void messages_add(struct messages *messages, enum message_level level, const char *text,
                  const char *remedy)
{
    if (messages->count > 0 && strcmp(messages->items[messages->count - 1].text, text) == 0)
        remove_message(messages, messages->count - 1);
    if (messages->count == MESSAGES_KEPT)
        remove_message(messages, 0);
    for (size_t i = 0; i < messages->count; i++) {
        if (messages->items[i].level == MESSAGE_INFO)
            messages->items[i].until_us = 0;
    }
    messages->items[messages->count++] = (struct message){
        .level = level,
        .text = memory_text(text),
        .remedy = memory_text(remedy ? remedy : ""),
        .at_us = clock_wall_us(),
        .until_us = clock_steady_us() + levels[level].shown_us,
    };
}

void messages_dismiss(struct messages *messages)
{
    for (size_t i = 0; i < messages->count; i++)
        messages->items[i].until_us = 0;
}

static int draw_message(const struct message *message, struct area area)
{
    int line = paint_paragraph(area, 0, 1, levels[message->level].style, message->text);
    return paint_paragraph(area, line, 1, STYLE_PLAIN, message->remedy);
}

int messages_draw(const struct messages *messages, struct area *area, int limit)
{
    int64_t now_us = clock_steady_us();
    int used = 0;
    size_t left_out = 0;
    for (size_t i = messages->count; i-- > 0;) {
        const struct message *message = &messages->items[i];
        if (message->until_us <= now_us)
            continue;
        int height = draw_message(message, (struct area){ .width = area->width });
        if (left_out > 0 || (used > 0 && used + height > LINES_OF_SEVERAL)) {
            left_out += message->level >= MESSAGE_WARNING;
            continue;
        }
        height = height < limit ? height : limit;
        draw_message(message, area_take_bottom(area, height));
        used += height;
    }
    if (left_out > 0) {
        struct pen pen = pen_at(area_take_bottom(area, 1), 0);
        pen_format(&pen, STYLE_FAINT, " M shows %zu more", left_out);
    }
    return used;
}

void messages_write(const struct messages *messages, struct buffer *out)
{
    for (size_t i = 0; i < messages->count; i++) {
        const struct message *message = &messages->items[i];
        char time[CLOCK_TEXT_SIZE];
        buffer_format(out, "%s  %s\n", clock_local_text(message->at_us, time), message->text);
        if (message->remedy[0])
            buffer_format(out, "    %s\n", message->remedy);
    }
}

void messages_release(struct messages *messages)
{
    while (messages->count > 0)
        remove_message(messages, messages->count - 1);
}
