/* Changes and values as people read them. Each function adds to a line. Whatever is shortened ends
 * in an ellipsis and says how large it is, and the work of writing is bounded by the limits. */
#pragma once

#include "core/format/styled.h"
#include "core/stream/row.h"

struct diff_limits {
    size_t value_characters; /* a longer value is shortened; a statement gets 20 times as many */
    size_t line_characters;  /* columns that would start well past this are left out; 0: none are */
};

/* '+', '~', '-'; '=' for a copied row, '!' for a statement. */
char diff_sign(enum change_op op);
enum span_style diff_sign_style(enum change_op op);

/* "shop.orders"; the database alone for a statement that names no table. */
void diff_add_table(struct styled *line, const char *db, const char *name);
/* "id=4711"; nothing for a statement or a table with no key. */
void diff_add_key(struct styled *line, const struct row *row, size_t value_characters);
/* The key, then what changed: "id=4711  status: paid → cancelled". Or a statement's text. */
void diff_add_change(struct styled *line, const struct row *row, struct diff_limits limits);
/* With each run of blanks between its words as one space. */
void diff_add_statement(struct styled *line, struct bytes sql, size_t characters);

/* A number, NULL, (not logged), 0x00ff, a bare word, or 'text' in quotes where a bare word could be
 * misread. */
void diff_add_value(struct styled *line, const struct value *value, enum span_style style,
                    size_t value_characters);
/* "name: old → new". Of long text only the part that differs, and of JSON the paths that do:
 * "name.address.city: "Oslo" → "Bergen"". */
void diff_add_update(struct styled *line, const char *name, const struct value *before,
                     const struct value *after, size_t value_characters);
/* Whether diff_add_update would show parts or paths rather than both values whole. */
bool diff_shows_parts(const struct value *before, const struct value *after,
                      size_t value_characters);
/* How many bytes are the same before the first that differs. */
size_t diff_common_start(struct bytes left, struct bytes right);
/* One line of a hex view: the offset, `width` bytes from there, and the same as ASCII. Bytes that
 * differ from those of `other`, unless its `data` is NULL, get `style`. */
void diff_add_hex_line(struct styled *line, struct bytes bytes, struct bytes other, size_t offset,
                       size_t width, enum span_style style);
