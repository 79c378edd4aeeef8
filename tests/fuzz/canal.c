/* The input is what a client of Canal sends: as it stands, and with a true length before it. */
#include "tests/fuzz/fuzz.h"

#include <endian.h>
#include <stdlib.h>

#include "sinks/canal/account.h"
#include "sinks/canal/filter.h"

static void use_filter(const char *text)
{
    static const char names[] = "shop.orders\0crm.Übersicht";
    struct fault fault;
    if (client_filter_is_blank(text))
        return;
    struct client_filter *filter = client_filter_new(text, &fault);
    if (filter) {
        client_filter_judge(filter, bytes_of(names, sizeof names), &fault);
    } else {
        struct buffer answer = {};
        packet_add_ack(&answer, ERROR_REFUSED, fault.message);
        buffer_release(&answer);
    }
    client_filter_free(filter);
}

static void read_frame(struct bytes input, bool first)
{
    struct fault fault;
    struct packet packet;
    if (packet_parse(input, first, &packet, &fault) != PACKET_WHOLE)
        return;
    assert(packet.size <= input.size);
    if (packet.login) {
        struct account account = { .user = "canal" };
        account_set_password(&account, "secret");
        assert(!account_admits(&account, packet.login, (uint8_t[PACKET_SEED_BYTES]){}));
        use_filter(packet.login->filter);
    }
    if (packet.request) {
        assert(packet_wait_us(packet.request) >= 0);
        use_filter(packet.request->filter);
    }
    packet_release(&packet);
}

static void run(struct bytes input)
{
    struct buffer framed = {};
    buffer_add(&framed, &(uint32_t){ htobe32((uint32_t)input.size) }, PACKET_LENGTH_BYTES);
    buffer_add_bytes(&framed, input);
    struct bytes frame = fuzz_copy(buffer_bytes(&framed));
    read_frame(input, false);
    read_frame(frame, false);
    read_frame(frame, true);
    free((void *)frame.data);
    buffer_release(&framed);
}

const struct fuzz_target canal_target = { .name = "canal", .run = run };
