/* Splits an expression into tokens. */
#pragma once

#include "core/base/arena.h"

enum token_kind {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME,
    TOKEN_NUMBER,
    TOKEN_STRING,
    TOKEN_HEX,
    TOKEN_SYMBOL,
    TOKEN_BROKEN, /* `value` says how */
};

struct expression_token {
    enum token_kind kind;
    struct bytes source; /* as typed */
    struct bytes value;  /* without quotes and escapes, and with a NUL after it */
};

/* The first token of `text`. */
struct expression_token expression_token_read(const char *text, struct arena *arena);
