#include "core/format/geometry.h"

#include <math.h>

#include "core/base/cursor.h"
#include "core/binlog/value_text.h"

enum shape { POINT = 1, LINE, POLYGON, POINTS, LINES, POLYGONS, COLLECTION };
enum { LITTLE_ENDIAN_MARK = 1, DEPTH_LIMIT = 256 };

struct reader {
    struct cursor in;
    bool little;
};

static uint64_t read_uint(struct reader *reader, size_t width)
{
    return reader->little ? cursor_uint(&reader->in, width) : cursor_uint_big(&reader->in, width);
}

static double read_coordinate(struct reader *reader)
{
    uint64_t bits = read_uint(reader, sizeof bits);
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    if (!isfinite(number))
        cursor_fail(&reader->in);
    return number;
}

static enum shape read_shape(struct reader *reader)
{
    reader->little = cursor_byte(&reader->in) == LITTLE_ENDIAN_MARK;
    uint64_t shape = read_uint(reader, 4);
    if (shape >= POINT && shape <= COLLECTION)
        return (enum shape)shape;
    cursor_fail(&reader->in);
    return POINT;
}

static void add_pair(struct buffer *out, struct reader *reader)
{
    text_add_double(out, read_coordinate(reader));
    buffer_add_char(out, ' ');
    text_add_double(out, read_coordinate(reader));
}

static void add_shape(struct buffer *out, struct reader *reader, enum shape shape, bool named,
                      unsigned depth)
{
    static const char *const names[] = {
        [POINT] = "POINT ",
        [LINE] = "LINESTRING ",
        [POLYGON] = "POLYGON ",
        [POINTS] = "MULTIPOINT ",
        [LINES] = "MULTILINESTRING ",
        [POLYGONS] = "MULTIPOLYGON ",
        [COLLECTION] = "GEOMETRYCOLLECTION ",
    };
    if (depth > DEPTH_LIMIT)
        cursor_fail(&reader->in);
    buffer_add_text(out, named ? names[shape] : "");
    uint64_t count = shape == POINT ? 1 : read_uint(reader, 4);
    for (uint64_t i = 0; i < count && !reader->in.overrun; i++) {
        buffer_add_text(out, i == 0 ? "(" : ", ");
        if (shape == POINT || shape == LINE)
            add_pair(out, reader);
        else
            add_shape(out, reader, shape == POLYGON ? LINE : read_shape(reader),
                      shape == COLLECTION, depth + 1);
    }
    buffer_add_text(out, count > 0 ? ")" : "EMPTY");
}

static struct reader start_reading(struct bytes stored)
{
    struct reader reader = { .in = cursor_over(stored) };
    cursor_skip(&reader.in, GEOMETRY_SRID_SIZE);
    return reader;
}

bool geometry_add_text(struct buffer *out, struct bytes stored)
{
    size_t start = out->size;
    struct reader reader = start_reading(stored);
    add_shape(out, &reader, read_shape(&reader), true, 0);
    if (reader.in.overrun)
        out->size = start;
    return !reader.in.overrun;
}

bool geometry_point(struct bytes stored, double *x, double *y)
{
    struct reader reader = start_reading(stored);
    enum shape shape = read_shape(&reader);
    *x = read_coordinate(&reader);
    *y = read_coordinate(&reader);
    return shape == POINT && !reader.in.overrun;
}
