/* What the console has told the user. The newest show above the key bar until a key is pressed or,
 * but for errors, some time has passed. Zeroed, it is empty and ready. */
#pragma once

#include "tui/console/paint.h"

enum { MESSAGES_KEPT = 100 };

enum message_level { MESSAGE_INFO, MESSAGE_HINT, MESSAGE_WARNING, MESSAGE_ERROR };

struct message {
    enum message_level level;
    char *text;
    char *remedy;
    int64_t at_us;
    int64_t until_us; /* by the steady clock */
};

struct messages {
    struct message items[MESSAGES_KEPT];
    size_t count;
};

/* `remedy` may be NULL. */
void messages_add(struct messages *messages, enum message_level level, const char *text,
                  const char *remedy);
void messages_dismiss(struct messages *messages);
/* Takes what it needs, up to `limit` lines, off the bottom of the area. Returns how many. */
int messages_draw(const struct messages *messages, struct area *area, int limit);
/* Adds all of them, with their times, as lines of text. */
void messages_write(const struct messages *messages, struct buffer *out);
void messages_release(struct messages *messages);
