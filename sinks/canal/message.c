#include "sinks/canal/message.h"

#include "core/base/memory.h"
#include "sinks/canal/packer.h"
#include "sinks/canal/packet.h"

struct message_formatter {
    struct formatter base;
    struct packer packer;
    int64_t last_id;
};

/* As every format does, it ends with a newline, which Kafka's sink leaves off. */
static void add_message(struct message_formatter *self, struct buffer *out)
{
    struct entry_list *entries = &self->packer.made;
    if (entries->count == 0)
        return;
    packet_add_message_head(out, ++self->last_id, entries->bytes);
    for (const struct entry *entry = entries->first; entry; entry = entry->next)
        buffer_add(out, entry->data, entry->size);
    buffer_add_char(out, '\n');
    entry_list_release(entries);
}

static bool message_write(struct formatter *formatter, const struct row *row, struct buffer *out,
                          struct fault *fault)
{
    struct message_formatter *self = (struct message_formatter *)formatter;
    if (!packer_add(&self->packer, row, 0, fault))
        return false;
    packer_finish_entry(&self->packer);
    add_message(self, out);
    return true;
}

static void message_end(struct formatter *formatter, struct buffer *out)
{
    struct message_formatter *self = (struct message_formatter *)formatter;
    packer_commit(&self->packer);
    add_message(self, out);
}

static void message_close(struct formatter *formatter)
{
    packer_release(&((struct message_formatter *)formatter)->packer);
    free(formatter);
}

struct formatter *canal_message_open(const struct sink_options *options, bool has_transactions)
{
    static const struct format format = {
        .name = CANAL_MESSAGE_FORMAT,
        .key_change = KEY_CHANGE_SPLIT,
        .write = message_write,
        .end = message_end,
        .close = message_close,
    };
    struct message_formatter *self = memory_new(1, sizeof *self);
    self->base.format = &format;
    packer_init(&self->packer, options);
    self->packer.omits_transactions |= !has_transactions;
    return &self->base;
}
