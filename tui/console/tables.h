/* The pane of tables, and the figures that it shares with the header. */
#pragma once

#include "tui/console/console.h"

struct tables {
    struct meter_view view; /* sorted, and without the tables that rules hide */
    size_t hidden_count;
    struct choice choice;
    const struct meter_table *selected; /* NULL until the user moves */
    enum meter_order order;
    bool reversed;
    bool focused;
    int64_t read_us;
    uint64_t read_taken;
    int64_t sort_after_us; /* rows stay put while the user moves among them */
    int64_t lag_us;        /* the watch's, sampled slowly enough to be read */
    uint64_t lag_bytes;
};

/* A range with an end is sorted by its totals, since the rates are only of its last seconds. */
struct tables *tables_new(bool has_end);
void tables_free(struct tables *tables);
/* Reads the meter now and then. */
void tables_tend(struct console *console);
/* Has it read before the next frame. */
void tables_refresh(struct console *console);
/* NULL when there are no tables. */
const struct meter_line *tables_selected(const struct tables *tables);
void tables_move(struct tables *tables, enum motion motion);
void tables_select(struct tables *tables, size_t index);
void tables_draw(struct console *console, struct area area);
