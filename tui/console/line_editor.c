#include "tui/console/line_editor.h"

#include <limits.h>
#include <wchar.h>

#include "tui/console/terminal.h"

enum { LINE_LIMIT = 8192 };

static bool continues_character(const struct line_editor *editor, size_t at)
{
    return at > 0 && at < editor->text.size && (editor->text.data[at] & 0xc0) == 0x80;
}

static size_t neighbour(const struct line_editor *editor, int direction)
{
    size_t at = editor->cursor;
    if (at == (direction < 0 ? 0 : editor->text.size))
        return at;
    do
        at += (size_t)direction;
    while (continues_character(editor, at));
    return at;
}

static size_t word_start(const struct line_editor *editor)
{
    size_t at = editor->cursor;
    while (at > 0 && editor->text.data[at - 1] == ' ')
        at--;
    while (at > 0 && editor->text.data[at - 1] != ' ')
        at--;
    return at;
}

static void erase(struct line_editor *editor, size_t start, size_t end)
{
    if (start < end)
        memmove(editor->text.data + start, editor->text.data + end, editor->text.size - end);
    editor->text.size -= end - start;
    editor->cursor = start;
}

void line_editor_replace(struct line_editor *editor, size_t start, struct bytes text)
{
    erase(editor, start, editor->cursor);
    if (text.size == 0 || editor->text.size + text.size > LINE_LIMIT)
        return;
    buffer_reserve(&editor->text, text.size);
    uint8_t *at = editor->text.data + start;
    memmove(at + text.size, at, editor->text.size - start);
    memcpy(at, text.data, text.size);
    editor->text.size += text.size;
    editor->cursor += text.size;
}

static void insert(struct line_editor *editor, int character)
{
    char bytes[MB_LEN_MAX];
    mbstate_t state = {};
    size_t size = wcrtomb(bytes, character, &state);
    if (size <= sizeof bytes)
        line_editor_replace(editor, editor->cursor, bytes_of(bytes, size));
}

void line_editor_press(struct line_editor *editor, int key)
{
    if (key == PRESS_LEFT || key == PRESS_CONTROL('B'))
        editor->cursor = neighbour(editor, -1);
    else if (key == PRESS_RIGHT || key == PRESS_CONTROL('F'))
        editor->cursor = neighbour(editor, +1);
    else if (key == PRESS_HOME || key == PRESS_CONTROL('A'))
        editor->cursor = 0;
    else if (key == PRESS_END || key == PRESS_CONTROL('E'))
        editor->cursor = editor->text.size;
    else if (key == PRESS_BACKSPACE)
        erase(editor, neighbour(editor, -1), editor->cursor);
    else if (key == PRESS_DELETE || key == PRESS_CONTROL('D'))
        erase(editor, editor->cursor, neighbour(editor, +1));
    else if (key == PRESS_CONTROL('W'))
        erase(editor, word_start(editor), editor->cursor);
    else if (key == PRESS_CONTROL('U'))
        erase(editor, 0, editor->cursor);
    else if (key == PRESS_CONTROL('K'))
        erase(editor, editor->cursor, editor->text.size);
    else if (key >= ' ')
        insert(editor, key);
}

void line_editor_set(struct line_editor *editor, const char *text)
{
    editor->cursor = editor->text.size;
    line_editor_replace(editor, 0, bytes_of_text(text));
}

void line_editor_release(struct line_editor *editor)
{
    if (editor->text.data)
        explicit_bzero(editor->text.data, editor->text.capacity);
    buffer_release(&editor->text);
    editor->cursor = 0;
}
