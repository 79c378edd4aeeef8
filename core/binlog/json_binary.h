/* MySQL's binary JSON, and the edits that a partial update logs in place of a document. */
#pragma once

#include "core/base/buffer.h"

/* The server's own limit is 100. */
enum { JSON_MAX_DEPTH = 256 };

enum json_style {
    JSON_AS_SELECTED,
    /* A member of an SQL type is one of the letters below and then a string: N"1.50". */
    JSON_WITH_TYPES,
};

enum json_mark {
    JSON_MARK_DECIMAL = 'N',
    JSON_MARK_DATE = 'D',
    JSON_MARK_TIME = 'T',
    JSON_MARK_DATETIME = 'S',
    JSON_MARK_HEX = 'B',
};

/* Adds the document, in valid UTF-8. False for damage. */
bool json_binary_print(struct buffer *out, struct bytes document, enum json_style style);
/* Whether that is why json_binary_print refused it. */
bool json_binary_is_too_deep(struct bytes document);
/* From the opening quote of a string in a printed document to its closing one. */
size_t json_string_end(struct bytes text, size_t at);

/* Edits what json_binary_print made. False for damage, and for an edit that does not fit. */
bool json_edits_apply(struct buffer *document, struct bytes edits, enum json_style style);
/* Adds [{"op":"replace","path":"$.a","value":1}]. False for damage. */
bool json_edits_print(struct buffer *out, struct bytes edits);
