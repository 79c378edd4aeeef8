/* A geometry column's bytes: a little-endian SRID, and then well-known binary. */
#pragma once

#include "core/base/buffer.h"

enum { GEOMETRY_SRID_SIZE = 4 };

/* Adds "POINT (1 2)". False, with nothing added, for bytes that are not a shape. */
bool geometry_add_text(struct buffer *out, struct bytes stored);
/* False unless it is a point. */
bool geometry_point(struct bytes stored, double *x, double *y);
