/* Edits are applied to the printed document. Its layout is known, since json_binary_print made it:
 * ", " between members, ": " after a key, and keys in order of length and then of bytes. */
#include <ctype.h>

#include "core/base/cursor.h"
#include "core/binlog/json_binary.h"
#include "core/binlog/utf8.h"
#include "core/binlog/value_text.h"

enum edit_op { EDIT_REPLACE, EDIT_INSERT, EDIT_REMOVE };

struct edit {
    uint8_t op;
    struct bytes path;
    struct bytes value; /* binary */
};

/* One step of a path. */
struct leg {
    bool is_key;
    struct bytes key; /* without its quotes, and still escaped */
    size_t index;
    bool from_end;
};

/* Where a member is, or where it would be inserted: offsets into the document. */
struct member {
    bool exists;
    size_t start; /* of its key, if it has one */
    size_t value;
    size_t end;
};

static bool take_edit(struct cursor *in, struct edit *edit)
{
    *edit = (struct edit){ .op = cursor_byte(in) };
    edit->path = cursor_bytes(in, cursor_packed(in));
    if (edit->op != EDIT_REMOVE)
        edit->value = cursor_bytes(in, cursor_packed(in));
    return !in->overrun && edit->op <= EDIT_REMOVE && utf8_is_valid(edit->path);
}

static uint8_t byte_at(struct bytes text, size_t at)
{
    return at < text.size ? text.data[at] : 0;
}

size_t json_string_end(struct bytes text, size_t at)
{
    for (at++; at < text.size && text.data[at] != '"'; at++)
        at += text.data[at] == '\\';
    return at < text.size ? at : text.size;
}

static size_t value_end(struct bytes text, size_t at)
{
    for (size_t depth = 0; at < text.size; at++) {
        uint8_t byte = text.data[at];
        bool closes = byte == ']' || byte == '}';
        if (depth == 0 && (closes || byte == ','))
            return at;
        if (byte == '"')
            at = json_string_end(text, at);
        else if (byte == '[' || byte == '{')
            depth++;
        else if (closes)
            depth--;
    }
    return text.size;
}

static bool take_text(struct cursor *in, const char *text)
{
    bool found = bytes_start_with(bytes_of(in->next, in->left), text);
    cursor_skip(in, found ? strlen(text) : 0);
    return found;
}

static struct bytes take_key(struct cursor *path)
{
    struct bytes rest = bytes_of(path->next, path->left);
    if (take_text(path, "\"")) {
        struct bytes key = cursor_bytes(path, json_string_end(rest, 0) - 1);
        cursor_skip(path, 1);
        return key;
    }
    size_t size = 0;
    while (size < rest.size && rest.data[size] != '.' && rest.data[size] != '[')
        size++;
    return cursor_bytes(path, size);
}

static bool take_leg(struct cursor *path, struct leg *leg)
{
    *leg = (struct leg){ .is_key = take_text(path, ".") };
    if (leg->is_key) {
        leg->key = take_key(path);
        return !path->overrun;
    }
    if (!take_text(path, "["))
        return false;
    leg->from_end = take_text(path, "last-") || take_text(path, "last");
    while (path->left > 0 && isdigit(*path->next) && leg->index <= UINT32_MAX)
        leg->index = leg->index * 10 + (size_t)(cursor_byte(path) - '0');
    return take_text(path, "]");
}

/* The next byte of an escaped key. The server escapes nothing above 0x7F. */
static uint8_t take_unescaped(struct cursor *key)
{
    static const char letters[] = "b\bf\fn\nr\rt\t";
    uint8_t byte = cursor_byte(key);
    if (byte != '\\')
        return byte;
    if (take_text(key, "u00")) {
        uint8_t high = cursor_byte(key);
        uint8_t low = cursor_byte(key);
        return (uint8_t)((high & 15) << 4 | ((low & 15) + (isdigit(low) ? 0 : 9)));
    }
    byte = cursor_byte(key);
    const char *letter = islower(byte) ? strchr(letters, byte) : nullptr;
    return letter ? (uint8_t)letter[1] : byte;
}

static int compare_keys(struct bytes left_key, struct bytes right_key)
{
    struct cursor left = cursor_over(left_key);
    struct cursor right = cursor_over(right_key);
    int order = 0;
    while (left.left > 0 && right.left > 0) {
        int difference = take_unescaped(&left) - take_unescaped(&right);
        order = order ? order : difference;
    }
    return left.left > 0 ? 1 : right.left > 0 ? -1 : order;
}

/* The member that starts at `at`; it does not exist at the closing bracket. */
static struct member member_at(struct bytes text, size_t at, bool has_key)
{
    struct member member = { .start = at, .value = at, .end = at };
    member.exists = at < text.size && text.data[at] != ']' && text.data[at] != '}';
    if (member.exists) {
        member.value = has_key ? json_string_end(text, at) + strlen("\": ") : at;
        member.end = value_end(text, member.value);
    }
    return member;
}

static struct member member_after(struct bytes text, struct member member, bool has_key)
{
    return member_at(text, member.end + (byte_at(text, member.end) == ',' ? 2 : 0), has_key);
}

static struct member find_key(struct bytes text, size_t object, struct bytes key)
{
    struct member member = member_at(text, object + 1, true);
    for (; member.exists; member = member_after(text, member, true)) {
        size_t size = json_string_end(text, member.start) - member.start - 1;
        int order = compare_keys(bytes_of(text.data + member.start + 1, size), key);
        if (order >= 0) {
            member.exists = order == 0;
            break;
        }
    }
    return member;
}

static struct member find_index(struct bytes text, size_t array, const struct leg *leg)
{
    struct member member = member_at(text, array + 1, false);
    size_t index = leg->index;
    if (leg->from_end) {
        size_t count = 0;
        for (struct member each = member; each.exists; each = member_after(text, each, false))
            count++;
        if (index >= count)
            return (struct member){ .start = member.start };
        index = count - 1 - index;
    }
    for (; member.exists && index > 0; index--)
        member = member_after(text, member, false);
    return member;
}

/* Follows the path. Only its last leg, which is left in `leg`, may name what does not exist. */
static bool find_member(struct bytes text, struct bytes whole_path, struct leg *leg,
                        struct member *member)
{
    struct cursor path = cursor_over(whole_path);
    *member = (struct member){ .exists = true, .end = text.size };
    if (!take_text(&path, "$"))
        return false;
    while (path.left > 0) {
        if (!member->exists || !take_leg(&path, leg) ||
            byte_at(text, member->value) != (leg->is_key ? '{' : '['))
            return false;
        *member = leg->is_key ? find_key(text, member->value, leg->key)
                              : find_index(text, member->value, leg);
    }
    return member->start < text.size && member->value <= member->end;
}

static bool add_inserted(struct buffer *out, struct bytes text, size_t at, const struct leg *leg,
                         struct bytes value, enum json_style style)
{
    bool is_last = text.data[at] == ']' || text.data[at] == '}';
    if (is_last && text.data[at - 1] != '[' && text.data[at - 1] != '{')
        buffer_add_text(out, ", ");
    if (leg->is_key) {
        struct buffer key = {};
        for (struct cursor escaped = cursor_over(leg->key); escaped.left > 0;)
            buffer_add_char(&key, (char)take_unescaped(&escaped));
        text_add_json_string(out, buffer_bytes(&key));
        buffer_release(&key);
        buffer_add_text(out, ": ");
    }
    bool sound = json_binary_print(out, value, style);
    if (!is_last)
        buffer_add_text(out, ", ");
    return sound;
}

static bool add_edited(struct buffer *out, struct bytes text, const struct edit *edit,
                       enum json_style style)
{
    struct leg leg = {};
    struct member member;
    if (!find_member(text, edit->path, &leg, &member))
        return false;
    bool inserts = edit->op == EDIT_INSERT && !(leg.is_key && member.exists);
    if ((!inserts && !member.exists) || (edit->op != EDIT_REPLACE && member.start == 0))
        return false;
    bool sound = true;
    if (inserts) {
        buffer_add(out, text.data, member.start);
        sound = add_inserted(out, text, member.start, &leg, edit->value, style);
        member.end = member.start;
    } else if (edit->op == EDIT_REMOVE) {
        if (byte_at(text, member.end) == ',')
            member.end += 2;
        else if (text.data[member.start - 1] == ' ')
            member.start -= 2;
        buffer_add(out, text.data, member.start);
    } else {
        buffer_add(out, text.data, member.value);
        sound = json_binary_print(out, edit->value, style);
    }
    buffer_add_bytes(out, bytes_after(text, member.end));
    return sound;
}

bool json_edits_apply(struct buffer *document, struct bytes edits, enum json_style style)
{
    struct buffer spare = {};
    bool sound = true;
    for (struct cursor in = cursor_over(edits); sound && in.left > 0;) {
        struct buffer old = *document;
        *document = spare;
        document->size = 0;
        spare = old;
        struct edit edit;
        sound = take_edit(&in, &edit) && add_edited(document, buffer_bytes(&old), &edit, style);
    }
    buffer_release(&spare);
    return sound;
}

bool json_edits_print(struct buffer *out, struct bytes edits)
{
    static const char *const names[] = { "replace", "insert", "remove" };
    buffer_add_char(out, '[');
    for (struct cursor in = cursor_over(edits); in.left > 0;) {
        struct edit edit;
        if (!take_edit(&in, &edit))
            return false;
        buffer_add_text(out, "{\"op\":\"");
        buffer_add_text(out, names[edit.op]);
        buffer_add_text(out, "\",\"path\":");
        text_add_json_utf8(out, edit.path);
        if (edit.op != EDIT_REMOVE) {
            buffer_add_text(out, ",\"value\":");
            if (!json_binary_print(out, edit.value, JSON_AS_SELECTED))
                return false;
        }
        buffer_add_text(out, in.left > 0 ? "}," : "}");
    }
    buffer_add_char(out, ']');
    return true;
}
