#include "core/rules/comparand.h"

#include <ctype.h>
#include <stdlib.h>
#include <wctype.h>

#include "core/base/clock.h"
#include "core/base/cursor.h"
#include "core/binlog/value_text.h"

#define ORDER_OF(left, right)                                                                      \
    ((left) < (right) ? ORDER_LESS : (left) > (right) ? ORDER_GREATER : ORDER_EQUAL)

enum { NUMBER_TEXT_SIZE = 512, MAX_INTEGER_DIGITS = 30, MAX_EXPONENT_DIGITS = 4 };

static int peek(const struct cursor *in)
{
    return in->left > 0 ? *in->next : 0;
}

static inline bool take(struct cursor *in, const char *choices)
{
    for (; *choices; choices++) {
        if (peek(in) == *choices) {
            cursor_skip(in, 1);
            return true;
        }
    }
    return false;
}

static size_t skip_digits(struct cursor *in)
{
    size_t count = 0;
    for (; isdigit(peek(in)); count++)
        cursor_skip(in, 1);
    return count;
}

/* Fails the cursor unless there are 1 to `most_digits` digits. */
static unsigned read_digits(struct cursor *in, size_t most_digits)
{
    unsigned number = 0;
    size_t count = 0;
    for (; count <= most_digits && isdigit(peek(in)); count++)
        number = number * 10 + (unsigned)(cursor_byte(in) - '0');
    if (count == 0 || count > most_digits)
        cursor_fail(in);
    return number;
}

size_t comparand_number_size(struct bytes text)
{
    struct cursor in = cursor_over(text);
    take(&in, "+-");
    size_t digits = skip_digits(&in);
    if (take(&in, "."))
        digits += skip_digits(&in);
    size_t size = text.size - in.left;
    if (take(&in, "eE")) {
        take(&in, "+-");
        read_digits(&in, MAX_EXPONENT_DIGITS);
        size = in.overrun ? size : text.size - in.left;
    }
    return digits > 0 && size < NUMBER_TEXT_SIZE ? size : 0;
}

struct comparand comparand_of_number(struct bytes text)
{
    struct comparand comparand = { .kind = COMPARAND_INTEGER, .text = text };
    struct cursor in = cursor_over(text);
    bool negative = peek(&in) == '-';
    take(&in, "+-");
    while (text.size <= MAX_INTEGER_DIGITS && isdigit(peek(&in)))
        comparand.whole = comparand.whole * 10 + (negative ? -1 : 1) * (cursor_byte(&in) - '0');
    if (in.left > 0)
        comparand.kind = COMPARAND_DECIMAL;
    return comparand;
}

/* Sorts as the fields do, so zero and impossible dates have their place too. */
static int64_t sortable_date(const struct moment *moment)
{
    int64_t days = ((int64_t)moment->year * 13 + moment->month) * 32 + moment->day;
    int64_t seconds = ((days * 24 + moment->hour) * 60 + moment->minute) * 60 + moment->second;
    return seconds * SECOND_US + moment->microsecond;
}

struct comparand comparand_of_value(const struct value *value)
{
    switch (value->kind) {
    case VALUE_ABSENT:
    case VALUE_NULL:
        break;
    case VALUE_INT:
    case VALUE_SIGNLESS:
        return (struct comparand){ .kind = COMPARAND_INTEGER, .whole = value->integer };
    case VALUE_UINT:
        return (struct comparand){ .kind = COMPARAND_INTEGER, .whole = value->natural };
    case VALUE_FLOAT:
        return (struct comparand){ .kind = COMPARAND_FLOAT, .real = value->single };
    case VALUE_DOUBLE:
        return (struct comparand){ .kind = COMPARAND_DOUBLE, .real = value->real };
    case VALUE_DECIMAL:
        return (struct comparand){ .kind = COMPARAND_DECIMAL, .text = value->bytes };
    case VALUE_TIME:
        return (struct comparand){ .kind = COMPARAND_DURATION,
                                   .whole = moment_duration_us(&value->moment) };
    case VALUE_DATE:
    case VALUE_DATETIME:
    case VALUE_TIMESTAMP:
        return (struct comparand){ .kind = COMPARAND_DATE, .whole = sortable_date(&value->moment) };
    case VALUE_ENUM:
    case VALUE_SET:
        return (struct comparand){ .kind = COMPARAND_LABEL,
                                   .whole = value->natural,
                                   .text = value->bytes };
    case VALUE_TEXT:
        return (struct comparand){ .kind = COMPARAND_TEXT, .text = value->bytes };
    case VALUE_BINARY:
    case VALUE_JSON:
    case VALUE_VECTOR:
        return (struct comparand){ .kind = COMPARAND_BYTES, .text = value->bytes };
    }
    return (struct comparand){ .kind = COMPARAND_NULL };
}

/* H:MM[:SS[.ffffff]] */
static void read_clock(struct cursor *in, unsigned most_hours, struct moment *moment)
{
    unsigned hour = read_digits(in, 3);
    if (!take(in, ":"))
        cursor_fail(in);
    moment->hour = (uint16_t)hour;
    moment->minute = (uint8_t)read_digits(in, 2);
    if (take(in, ":"))
        moment->second = (uint8_t)read_digits(in, 2);
    if (take(in, ".")) {
        size_t left = in->left;
        moment->microsecond = read_digits(in, 6);
        for (size_t digits = left - in->left; digits < 6; digits++)
            moment->microsecond *= 10;
    }
    if (hour > most_hours || moment->minute > 59 || moment->second > 59)
        cursor_fail(in);
}

static void read_zone(struct cursor *in, struct moment *moment)
{
    take(in, " ");
    bool is_west = peek(in) == '-';
    if (take(in, "Zz") || !take(in, "+-"))
        return;
    struct moment offset = { .negative = is_west };
    read_clock(in, 14, &offset);
    int64_t epoch_us;
    if (in->overrun || !moment_to_epoch_us(moment, &epoch_us))
        cursor_fail(in);
    else
        *moment = moment_from_epoch_us(epoch_us - moment_duration_us(&offset));
}

static bool read_date(struct bytes text, wide_integer *sortable)
{
    struct cursor in = cursor_over(text);
    struct moment moment = { .year = (uint16_t)read_digits(&in, 4) };
    if (text.size - in.left != 4 || !take(&in, "-/."))
        return false;
    moment.month = (uint8_t)read_digits(&in, 2);
    if (!take(&in, "-/."))
        return false;
    moment.day = (uint8_t)read_digits(&in, 2);
    if (take(&in, " Tt")) {
        read_clock(&in, 23, &moment);
        read_zone(&in, &moment);
    }
    *sortable = sortable_date(&moment);
    return !in.overrun && in.left == 0 && moment.month <= 12 && moment.day <= 31;
}

static bool read_duration(struct bytes text, wide_integer *duration_us)
{
    struct cursor in = cursor_over(text);
    struct moment moment = { .negative = take(&in, "-") };
    read_clock(&in, 999, &moment);
    *duration_us = moment_duration_us(&moment);
    return !in.overrun && in.left == 0;
}

/* A number as 0.DIGITS times ten to the `magnitude`. The digits may hold a point. */
struct scientific {
    int sign;
    long magnitude;
    struct cursor digits;
};

static struct scientific to_scientific(struct bytes text)
{
    struct cursor in = cursor_over(text);
    struct scientific number = { .sign = peek(&in) == '-' ? -1 : 1 };
    take(&in, "+-");
    const uint8_t *start = in.next;
    number.magnitude = (long)skip_digits(&in);
    take(&in, ".");
    skip_digits(&in);
    number.digits = cursor_over(bytes_of(start, (size_t)(in.next - start)));
    if (take(&in, "eE")) {
        long sign = peek(&in) == '-' ? -1 : 1;
        take(&in, "+-");
        number.magnitude += sign * (long)read_digits(&in, MAX_EXPONENT_DIGITS);
    }
    while (peek(&number.digits) == '0' || peek(&number.digits) == '.')
        number.magnitude -= cursor_byte(&number.digits) == '0';
    if (number.digits.left == 0)
        number.sign = 0;
    return number;
}

static int next_digit(struct cursor *digits)
{
    take(digits, ".");
    return digits->left > 0 ? cursor_byte(digits) : '0';
}

static enum order compare_decimals(struct bytes left_text, struct bytes right_text)
{
    struct scientific left = to_scientific(left_text);
    struct scientific right = to_scientific(right_text);
    if (left.sign != right.sign || left.sign == 0)
        return ORDER_OF(left.sign, right.sign);
    long difference = left.magnitude - right.magnitude;
    while (difference == 0 && (left.digits.left > 0 || right.digits.left > 0))
        difference = next_digit(&left.digits) - next_digit(&right.digits);
    return ORDER_OF(difference * left.sign, 0);
}

/* With a NUL after it. */
static struct bytes exact_text(const struct comparand *comparand, char room[NUMBER_TEXT_SIZE])
{
    char *end = room + NUMBER_TEXT_SIZE - 1;
    char *start = end;
    *end = '\0';
    if (comparand->kind == COMPARAND_DECIMAL) {
        start = memcpy(end - comparand->text.size, comparand->text.data, comparand->text.size);
    } else {
        wide_integer rest = comparand->whole < 0 ? -comparand->whole : comparand->whole;
        do
            *--start = (char)('0' + rest % 10);
        while ((rest /= 10) > 0);
        if (comparand->whole < 0)
            *--start = '-';
    }
    return bytes_of(start, (size_t)(end - start));
}

static bool is_real(const struct comparand *comparand)
{
    return comparand->kind == COMPARAND_FLOAT || comparand->kind == COMPARAND_DOUBLE;
}

/* An exact number is rounded as the other side was, so that a FLOAT shown as 0.1 equals 0.1. */
static double to_real(const struct comparand *comparand, const struct comparand *other)
{
    if (is_real(comparand))
        return comparand->real;
    char room[NUMBER_TEXT_SIZE];
    const char *text = (const char *)exact_text(comparand, room).data;
    return other->kind == COMPARAND_FLOAT ? strtof(text, nullptr) : strtod(text, nullptr);
}

static enum order compare_numbers(const struct comparand *left, const struct comparand *right)
{
    if (left->kind == COMPARAND_INTEGER && right->kind == COMPARAND_INTEGER)
        return ORDER_OF(left->whole, right->whole);
    if (is_real(left) || is_real(right)) {
        double left_real = to_real(left, right);
        double right_real = to_real(right, left);
        return ORDER_OF(left_real, right_real);
    }
    char rooms[2][NUMBER_TEXT_SIZE];
    return compare_decimals(exact_text(left, rooms[0]), exact_text(right, rooms[1]));
}

/* Takes one character, in lower case; with no `letters`, one byte. */
static uint32_t next_folded(struct cursor *in, locale_t letters)
{
    uint32_t point = cursor_byte(in);
    if (!letters)
        return point;
    if (point < 0x80)
        return point >= 'A' && point <= 'Z' ? point + ('a' - 'A') : point;
    point &= point >= 0xF0 ? 0x07 : point >= 0xE0 ? 0x0F : 0x1F;
    while ((peek(in) & 0xC0) == 0x80)
        point = point << 6 | (cursor_byte(in) & 0x3FU);
    return towlower_l(point, letters);
}

static enum order compare_texts(struct bytes left_text, struct bytes right_text, locale_t letters)
{
    struct cursor left = cursor_over(left_text);
    struct cursor right = cursor_over(right_text);
    while (left.left > 0 && right.left > 0) {
        uint32_t left_point = next_folded(&left, letters);
        uint32_t right_point = next_folded(&right, letters);
        if (left_point != right_point)
            return ORDER_OF(left_point, right_point);
    }
    return ORDER_OF(left.left, right.left);
}

static bool is_string(const struct comparand *comparand)
{
    return comparand->kind >= COMPARAND_LABEL;
}

static bool is_number(const struct comparand *comparand)
{
    return comparand->kind >= COMPARAND_INTEGER && comparand->kind <= COMPARAND_DOUBLE;
}

/* Reads a string as what it is compared with. */
static bool convert(struct comparand *string, const struct comparand *other)
{
    bool is_label = string->kind == COMPARAND_LABEL;
    string->kind = other->kind;
    if (other->kind == COMPARAND_DATE)
        return read_date(string->text, &string->whole);
    if (other->kind == COMPARAND_DURATION)
        return read_duration(string->text, &string->whole);
    string->kind = COMPARAND_INTEGER;
    if (is_label)
        return true;
    if (string->text.size == 0 || comparand_number_size(string->text) != string->text.size)
        return false;
    *string = comparand_of_number(string->text);
    return true;
}

enum order comparand_compare(const struct comparand *left, const struct comparand *right,
                             locale_t letters)
{
    if (left->kind == COMPARAND_NULL || right->kind == COMPARAND_NULL)
        return ORDER_NULL;
    if (is_string(left) && is_string(right)) {
        bool by_bytes = left->kind == COMPARAND_BYTES || right->kind == COMPARAND_BYTES;
        return compare_texts(left->text, right->text, by_bytes ? nullptr : letters);
    }
    struct comparand first = *left;
    struct comparand second = *right;
    if ((is_string(left) && !convert(&first, right)) ||
        (is_string(right) && !convert(&second, left)))
        return ORDER_MISMATCH;
    if (is_number(&first) && is_number(&second))
        return compare_numbers(&first, &second);
    return first.kind == second.kind ? ORDER_OF(first.whole, second.whole) : ORDER_MISMATCH;
}

int comparand_order_integers(const void *left, const void *right)
{
    wide_integer difference = *(const wide_integer *)left - *(const wide_integer *)right;
    return (difference > 0) - (difference < 0);
}

static bool like_one(struct cursor *text, struct cursor *pattern, locale_t letters)
{
    uint32_t point = next_folded(text, letters);
    if (take(pattern, "_"))
        return true;
    if (pattern->left > 1)
        take(pattern, "\\");
    return next_folded(pattern, letters) == point;
}

/* Only the latest % is ever widened, so the cost is at most the product of the sizes. */
bool comparand_like(struct bytes text, struct bytes pattern, locale_t letters)
{
    struct cursor in = cursor_over(text);
    struct cursor wanted = cursor_over(pattern);
    struct cursor retry_in = in;
    struct cursor retry_wanted = wanted;
    bool can_retry = false;
    for (;;) {
        if (take(&wanted, "%")) {
            retry_in = in;
            retry_wanted = wanted;
            can_retry = true;
        } else if (in.left == 0 || (wanted.left == 0 && can_retry && retry_wanted.left == 0)) {
            return wanted.left == 0;
        } else if (wanted.left == 0 || !like_one(&in, &wanted, letters)) {
            if (!can_retry)
                return false;
            next_folded(&retry_in, letters);
            in = retry_in;
            wanted = retry_wanted;
        }
    }
}
