#include "tui/console/table_name.h"

static bool is_inside_character(const char *at)
{
    return (*at & 0xC0) == 0x80;
}

static void add_shortened(struct styled *line, const char *text, int width)
{
    int whole = text_width(text);
    if (whole <= width) {
        styled_add_untrusted(line, SPAN_TABLE, bytes_of_text(text));
        return;
    }
    int room = width - 1;
    const char *tail = text;
    while (*tail && (is_inside_character(tail) || text_width(tail) > room / 2))
        tail++;
    const char *head_end = tail;
    while (head_end > text && (is_inside_character(head_end) ||
                               whole - text_width(head_end) > room - text_width(tail)))
        head_end--;
    styled_add_untrusted(line, SPAN_TABLE, bytes_of(text, (size_t)(head_end - text)));
    styled_add(line, SPAN_FAINT, line->ascii ? "~" : "…");
    styled_add_untrusted(line, SPAN_TABLE, bytes_of_text(tail));
}

void table_name_add(struct styled *line, const char *db, const char *name, int width)
{
    if (!name[0]) {
        add_shortened(line, db, width);
        return;
    }
    int room = width - 1;
    int db_room = room - text_width(name);
    db_room = db_room > room / 3 ? db_room : room / 3;
    db_room = db_room < text_width(db) ? db_room : text_width(db);
    add_shortened(line, db, db_room);
    styled_add(line, SPAN_TABLE, ".");
    add_shortened(line, name, room - db_room);
}

void table_name_draw(struct pen *pen, const char *db, const char *name)
{
    struct styled line = paint_new_line();
    table_name_add(&line, db, name, pen_room(pen));
    pen_styled(pen, &line, nullptr);
    styled_release(&line);
}
