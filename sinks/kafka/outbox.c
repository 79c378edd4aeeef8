#include "sinks/kafka/outbox.h"

#include <inttypes.h>

#include "core/base/memory.h"

enum { HELD_LIMIT_BYTES = 8 << 20, LETTERS_BETWEEN_POLLS = 1024, KEY_IN_IDENTITY_BYTES = 200 };

struct posted {
    struct letter letter;
    struct posted *next;
    rd_kafka_resp_err_t error;
    bool dead;
    const char *db;
    const char *name;
    const char *file;
    uint64_t offset;
};

static void take_report(void *context, const rd_kafka_message_t *report)
{
    struct outbox *outbox = context;
    struct posted *posted = report->_private;
    posted->error = report->err;
    outbox->has_failures |= report->err != RD_KAFKA_RESP_ERR_NO_ERROR;
}

bool outbox_start(struct outbox *outbox, const struct sink_options *options, const struct url *url,
                  struct fault *fault)
{
    outbox->client.on_report = take_report;
    outbox->client.context = outbox;
    return kafka_client_start(&outbox->client, options, url, fault);
}

static bool is_refusal(rd_kafka_resp_err_t error)
{
    return error == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           error == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE ||
           error == RD_KAFKA_RESP_ERR_INVALID_RECORD ||
           /* Newer libraries say this of an invalid record's neighbours. */
           (error && strcmp(rd_kafka_err2name(error), "_INVALID_DIFFERENT_RECORD") == 0);
}

static rd_kafka_resp_err_t produce(struct outbox *outbox, struct posted *posted)
{
    const struct letter *letter = &posted->letter;
    rd_kafka_vu_t parts[] = {
        { .vtype = RD_KAFKA_VTYPE_RKT, .u.rkt = letter->topic->handle },
        { .vtype = RD_KAFKA_VTYPE_PARTITION, .u.i32 = letter->partition },
        { .vtype = RD_KAFKA_VTYPE_KEY, .u.mem = { (void *)letter->key.data, letter->key.size } },
        { .vtype = RD_KAFKA_VTYPE_VALUE,
          .u.mem = { (void *)letter->value.data, letter->value.size } },
        { .vtype = RD_KAFKA_VTYPE_OPAQUE, .u.ptr = posted },
        { .vtype = RD_KAFKA_VTYPE_HEADER,
          .u.header = { letter->header, letter->header_value.data,
                        (ssize_t)letter->header_value.size } },
    };
    rd_kafka_error_t *error =
        rd_kafka_produceva(outbox->client.producer, parts, COUNT_OF(parts) - !letter->header);
    if (!error)
        return RD_KAFKA_RESP_ERR_NO_ERROR;
    rd_kafka_resp_err_t code = rd_kafka_error_code(error);
    rd_kafka_error_destroy(error);
    return code;
}

static char *reason_for(const struct letter *letter, rd_kafka_resp_err_t error)
{
    if (error == RD_KAFKA_RESP_ERR_INVALID_RECORD)
        return memory_format("topic %s calls the message invalid, as a compacted topic does one "
                             "with no key",
                             letter->topic->name);
    return memory_format("the message of %zu bytes is too large for topic %s; both its "
                         "max.message.bytes and -X message.max.bytes must be higher",
                         letter->value.size, letter->topic->name);
}

static bool reject(struct outbox *outbox, struct posted *posted, rd_kafka_resp_err_t error,
                   const struct row *row, struct fault *fault)
{
    const struct letter *letter = &posted->letter;
    const struct sink_options *options = outbox->client.options;
    posted->dead = true;
    posted->error = RD_KAFKA_RESP_ERR_NO_ERROR;
    char *reason = reason_for(letter, error);
    struct buffer identity = {};
    buffer_format(&identity, "%s.%s ", posted->db, posted->name);
    if (letter->key.size > 0 && letter->key.size <= KEY_IN_IDENTITY_BYTES) {
        buffer_add_bytes(&identity, letter->key);
        buffer_add_char(&identity, ' ');
    }
    buffer_format(&identity, "at %s:%" PRIu64, posted->file, posted->offset);
    bool kept =
        row ? sink_reject_row(options, row, reason, fault)
            : sink_reject_message(options, buffer_text(&identity), letter->value, reason, fault);
    buffer_release(&identity);
    free(reason);
    return kept;
}

/* `row` is NULL when the letter is sent again. */
static bool send_letter(struct outbox *outbox, struct posted *posted, const struct row *row,
                        struct fault *fault)
{
    rd_kafka_resp_err_t error = produce(outbox, posted);
    if (error == RD_KAFKA_RESP_ERR__QUEUE_FULL) {
        if (!kafka_client_drain(&outbox->client, fault))
            return false;
        error = produce(outbox, posted);
    }
    if (is_refusal(error))
        return reject(outbox, posted, error, row, fault);
    return !error || kafka_client_fault(&outbox->client, error, posted->letter.topic->name, fault);
}

static bool check_delivery(const struct outbox *outbox, const struct posted *posted,
                           struct fault *fault)
{
    return !posted->error || is_refusal(posted->error) ||
           kafka_client_fault(&outbox->client, posted->error, posted->letter.topic->name, fault);
}

/* Sends a refused letter by itself. Later ones of its partition then go again too, even those that
 * got through, so that each row's last message is its newest. */
static bool resend_partition(struct outbox *outbox, struct posted *refused, struct fault *fault)
{
    for (struct posted *posted = refused; posted; posted = posted->next) {
        if (posted->dead || posted->letter.topic != refused->letter.topic ||
            posted->letter.partition != refused->letter.partition)
            continue;
        bool alone = is_refusal(posted->error);
        if (alone && !kafka_client_drain(&outbox->client, fault))
            return false;
        if (!send_letter(outbox, posted, nullptr, fault))
            return false;
        if (alone &&
            !(kafka_client_drain(&outbox->client, fault) && check_delivery(outbox, posted, fault) &&
              (!posted->error || reject(outbox, posted, posted->error, nullptr, fault))))
            return false;
    }
    return kafka_client_drain(&outbox->client, fault);
}

bool outbox_settle(struct outbox *outbox, struct fault *fault)
{
    if (!kafka_client_drain(&outbox->client, fault))
        return false;
    for (struct posted *posted = outbox->first; posted && outbox->has_failures;
         posted = posted->next)
        if (!check_delivery(outbox, posted, fault) ||
            (posted->error && !resend_partition(outbox, posted, fault)))
            return false;
    arena_reset(&outbox->arena);
    outbox->first = outbox->last = nullptr;
    outbox->held_bytes = 0;
    outbox->has_failures = false;
    return true;
}

static struct bytes keep(struct outbox *outbox, struct bytes bytes)
{
    outbox->held_bytes += bytes.size;
    return bytes.data ? arena_copy(&outbox->arena, bytes) : bytes;
}

static const char *keep_text(struct outbox *outbox, const char *text, const char *last)
{
    return last && strcmp(text, last) == 0 ? last : arena_text(&outbox->arena, text);
}

bool outbox_post(struct outbox *outbox, const struct letter *letter, const struct row *row,
                 struct fault *fault)
{
    const struct position *position = &row->change->transaction->start;
    struct posted *last = outbox->last;
    struct posted *posted = arena_take(&outbox->arena, sizeof *posted);
    *posted = (struct posted){
        .letter = *letter,
        .db = keep_text(outbox, row->db, last ? last->db : nullptr),
        .name = keep_text(outbox, row->name, last ? last->name : nullptr),
        .file = keep_text(outbox, position->file, last ? last->file : nullptr),
        .offset = position->offset,
    };
    posted->letter.key = keep(outbox, letter->key);
    posted->letter.value = keep(outbox, letter->value);
    posted->letter.header_value = keep(outbox, letter->header_value);
    outbox->held_bytes += sizeof *posted;
    *(last ? &last->next : &outbox->first) = outbox->last = posted;
    if (!send_letter(outbox, posted, row, fault))
        return false;
    if (++outbox->count % LETTERS_BETWEEN_POLLS == 0)
        rd_kafka_poll(outbox->client.producer, 0);
    return outbox->held_bytes < HELD_LIMIT_BYTES || outbox_settle(outbox, fault);
}

void outbox_release(struct outbox *outbox)
{
    kafka_client_release(&outbox->client);
    arena_release(&outbox->arena);
}
