/* The server, its standby and the account. */
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/x509.h>
#include <strings.h>

#include "core/base/url.h"
#include "tui/run/canal/instance.h"

#define MASTER_KEY INSTANCE_KEY("master.address")
#define DEFAULT_ACCOUNT "retl"

static bool read_address(struct instance *instance, const char *key, const char *option)
{
    const char *address = instance_word(instance, key);
    if (!address)
        return false;
    const char *text = instance_format(instance, "mysql://%s", address);
    struct url url;
    struct fault ignored;
    bool is_address = !strpbrk(address, "@/?, \t") && url_parse(text, &url, &ignored);
    if (is_address) {
        instance_add(instance, option,
                     url.host_count == 1 && url.hosts->port
                         ? text
                         : instance_format(instance, "%s:3306", text));
        url_release(&url);
    } else {
        instance_refuse(instance, "write HOST:PORT", "the value is not an address");
    }
    return true;
}

/* Empty when it is not base64. */
static struct bytes decode_base64(struct instance *instance, const char *text)
{
    size_t size = strlen(text);
    uint8_t *bytes = arena_new(&instance->arena, size + 1, 1);
    int count = EVP_DecodeBlock(bytes, (const uint8_t *)text, (int)size);
    size_t padding = strlen(text + strcspn(text, "="));
    return bytes_of(bytes, count > 0 && (size_t)count > padding ? (size_t)count - padding : 0);
}

/* Druid encrypts with the private half of an RSA key, which is how RSA signs. */
static const char *decrypt(struct instance *instance, const char *sealed)
{
    const char *key_text = instance_word(instance, INSTANCE_KEY("pwdPublicKey"));
    struct bytes encoded_key = decode_base64(instance, key_text ? key_text : "");
    struct bytes input = decode_base64(instance, sealed);
    EVP_PKEY *key = d2i_PUBKEY(nullptr, &encoded_key.data, (long)encoded_key.size);
    EVP_PKEY_CTX *context = key ? EVP_PKEY_CTX_new(key, nullptr) : nullptr;
    size_t size = key ? (size_t)EVP_PKEY_get_size(key) : 0;
    uint8_t *clear = arena_new(&instance->arena, size + 1, 1);
    if (context && EVP_PKEY_verify_recover_init(context) > 0 &&
        EVP_PKEY_verify_recover(context, clear, &size, input.data, input.size) > 0)
        clear[size] = '\0';
    else
        instance_refuse(instance, "check dbPassword and pwdPublicKey, or turn enableDruid off",
                        "the password cannot be decrypted");
    ERR_clear_error();
    EVP_PKEY_CTX_free(context);
    EVP_PKEY_free(key);
    return (const char *)clear;
}

void canal_read_source(struct instance *instance)
{
    if (!read_address(instance, MASTER_KEY, "source")) {
        instance->key = MASTER_KEY;
        instance->origin = instance->own->path;
        instance_refuse(instance, "set it to HOST:PORT", "the server is not named");
    }
    read_address(instance, INSTANCE_KEY("standby.address"), "standby");
    const char *tls = instance_word(instance, INSTANCE_KEY("master.sslMode"));
    if (tls && strcasecmp(tls, "DISABLED") != 0) /* Canal's default, and so nobody's choice */
        instance_add(instance, "ssl-mode", tls);
    const char *user = instance_text(instance, INSTANCE_KEY("dbUsername"));
    instance_add(instance, "user", user ? user : DEFAULT_ACCOUNT);
    const char *password = instance_text(instance, INSTANCE_KEY("dbPassword"));
    if (instance_flag(instance, INSTANCE_KEY("enableDruid"), false) && password)
        password = decrypt(instance, password);
    if (password || !user)
        instance_add(instance, "password", password ? password : DEFAULT_ACCOUNT);
}
