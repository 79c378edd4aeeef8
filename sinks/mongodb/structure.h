/* A JSON column's text as BSON of the same structure. The JSON parsers at hand will not do: they
 * round long numbers, refuse NUL, or give keys such as "$date" a meaning. */
#pragma once

#include "sinks/mongodb/encode.h"

/* Adds the value and returns its type. Clears `*exact` when the text cannot be recovered from it:
 * a number of over 34 digits, NUL in a key, or a document that is just `null`. Text that is not
 * JSON, or nests deeper than MongoDB allows, gives an inexact null. */
bson_type_t structure_encode(struct buffer *out, struct bytes json, bool *exact);
