/* Canal's login: MySQL's old SHA-1 challenge, with the answer in hex. */
#pragma once

#include "sinks/canal/packet.h"

enum { ACCOUNT_HASH_BYTES = 20 };

struct account {
    const char *user; /* NULL admits any name */
    bool has_password;
    uint8_t hash[ACCOUNT_HASH_BYTES]; /* SHA1(SHA1(password)) */
};

void account_set_password(struct account *account, const char *password);
/* From the 40 hex digits of canal.passwd; false if it is not that. */
bool account_set_hash(struct account *account, const char *text);
bool account_admits(const struct account *account, const Wire__Login *login,
                    const uint8_t seed[PACKET_SEED_BYTES]);
