#include "sinks/canal/account.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>

static bool read_hex(struct bytes text, uint8_t bytes[ACCOUNT_HASH_BYTES])
{
    if (text.size != 2 * ACCOUNT_HASH_BYTES)
        return false;
    for (size_t i = 0; i < ACCOUNT_HASH_BYTES; i++) {
        int high = OPENSSL_hexchar2int(text.data[2 * i]);
        int low = OPENSSL_hexchar2int(text.data[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        bytes[i] = (uint8_t)(high << 4 | low);
    }
    return true;
}

void account_set_password(struct account *account, const char *password)
{
    uint8_t once[ACCOUNT_HASH_BYTES];
    SHA1((const uint8_t *)password, strlen(password), once);
    SHA1(once, sizeof once, account->hash);
    account->has_password = true;
}

bool account_set_hash(struct account *account, const char *text)
{
    account->has_password = true;
    /* MySQL's PASSWORD(), which Canal's users are told to run, puts a star first. */
    return read_hex(bytes_of_text(text + (*text == '*')), account->hash);
}

bool account_admits(const struct account *account, const Wire__Login *login,
                    const uint8_t seed[PACKET_SEED_BYTES])
{
    if (account->user && strcmp(account->user, login->user) != 0)
        return false;
    if (!account->has_password)
        return true;
    uint8_t token[ACCOUNT_HASH_BYTES];
    if (!read_hex(bytes_of(login->token.data, login->token.len), token))
        return false;
    uint8_t salted[PACKET_SEED_BYTES + ACCOUNT_HASH_BYTES];
    memcpy(mempcpy(salted, seed, PACKET_SEED_BYTES), account->hash, ACCOUNT_HASH_BYTES);
    uint8_t digest[ACCOUNT_HASH_BYTES];
    SHA1(salted, sizeof salted, digest);
    for (size_t i = 0; i < ACCOUNT_HASH_BYTES; i++)
        token[i] ^= digest[i];
    SHA1(token, sizeof token, digest);
    return CRYPTO_memcmp(digest, account->hash, ACCOUNT_HASH_BYTES) == 0;
}
