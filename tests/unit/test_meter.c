#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "core/base/clock.h"
#include "core/format/amount.h"
#include "core/meter/meter.h"

enum { START = 1700000000, ROW_BYTES = 100, CELLS = 100 };

/* The offset follows from the time, as in a log. */
static void commit(struct meter *meter, int64_t second, const char *name, enum change_op op,
                   uint64_t rows)
{
    struct transaction transaction = { .start = position_at("binlog.000001", (uint64_t)second),
                                       .bytes = rows * ROW_BYTES,
                                       .commit_us = second * SECOND_US };
    for (uint64_t row = 0; row < rows; row++)
        meter_add(meter, &(struct change){ .op = op,
                                           .transaction = &transaction,
                                           .row = row,
                                           .db = "shop",
                                           .name = name,
                                           .bytes = ROW_BYTES,
                                           .last = row + 1 == rows });
    meter_commit(meter, &transaction);
}

static struct meter_line line_of(const struct meter *meter, size_t rank)
{
    struct meter_view view = {};
    meter_read(meter, &view);
    meter_view_sort(&view, METER_BY_NAME, false);
    assert_true(rank < view.count);
    struct meter_line line = view.lines[rank];
    meter_view_release(&view);
    return line;
}

static void rates_go_by_commit_time_and_fall_to_zero(void **)
{
    struct meter *meter = meter_new();
    for (int64_t second = START; second < START + 10; second++)
        commit(meter, second, "orders", OP_UPDATE, 30);
    assert_int_equal(line_of(meter, 0).rate.updates, 30);
    assert_int_equal(line_of(meter, 0).rate.bytes, 30 * ROW_BYTES);

    commit(meter, START + 20, "visits", OP_INSERT, 1);
    assert_int_equal(line_of(meter, 0).rate.updates, 0);
    assert_int_equal(line_of(meter, 0).total.ops[OP_UPDATE], 300);
    float history[METER_HISTORY_SECONDS];
    meter_read_history(meter, line_of(meter, 0).table, history);
    for (int i = 0; i < METER_HISTORY_SECONDS; i++)
        assert_int_equal(history[i], i >= 40 && i < 50 ? 30 * ROW_BYTES : 0);

    meter_idle(meter, &(struct stream_status){ .at_live_end = true });
    assert_true(line_of(meter, 1).rate.bytes == 0);
    meter_free(meter);
}

static void a_time_out_of_order_does_not_stop_the_rates(void **)
{
    struct meter *meter = meter_new();
    commit(meter, START + 86400, "orders", OP_DELETE, 1);
    for (int64_t second = START; second < START + 30; second++)
        commit(meter, second, "orders", OP_DELETE, 6);
    assert_int_equal(line_of(meter, 0).rate.deletes, 6);
    meter_free(meter);
}

static void the_timeline_holds_a_week_and_counts_nothing_twice(void **)
{
    enum { WEEK = 7 * 86400, STEP = 60, LARGE_ROWS = 5000 };
    struct meter *meter = meter_new();
    for (int pass = 0; pass < 2; pass++) {
        meter_restart(meter);
        for (int64_t second = START; second < START + WEEK; second += STEP)
            commit(meter, second, "orders", second == START ? OP_DDL : OP_INSERT,
                   second == START + WEEK - STEP ? LARGE_ROWS : 1);
    }
    static struct timeline_cell cells[CELLS];
    assert_int_equal(timeline_read(meter_timeline(meter), cells, CELLS), CELLS);
    double rows = 0;
    for (size_t i = 0; i < CELLS; i++) {
        rows += cells[i].rows_a_second * (double)(cells[i].end_us - cells[i].start_us) / SECOND_US;
        assert_int_equal(cells[i].has_ddl, i == 0);
        assert_int_equal(cells[i].has_large, i == CELLS - 1);
        assert_in_range(cells[i].first.offset, cells[i].start_us / SECOND_US,
                        cells[i].end_us / SECOND_US);
    }
    assert_int_equal(rows + 0.5, WEEK / STEP - 2 + LARGE_ROWS);

    static struct large_transaction largest[LARGEST_KEPT];
    assert_int_equal(largest_read(meter_largest(meter), LARGEST_BY_ROWS, largest), LARGEST_KEPT);
    assert_int_equal(tally_rows(&largest[0].tally), LARGE_ROWS);
    assert_int_equal(tally_rows(&largest[1].tally), 1);
    meter_free(meter);
}

static void amounts_round_into_the_next_unit(void **)
{
    char text[AMOUNT_TEXT_SIZE];
    assert_string_equal(amount_count(UINT64_MAX, text), "18,446,744,073,709,551,615");
    assert_string_equal(amount_bytes(999, text), "999 B");
    assert_string_equal(amount_bytes(999600, text), "1.0 MB");
    assert_string_equal(amount_rate(1.0 / 3, text), "0.3");
    assert_string_equal(amount_duration(3725 * SECOND_US, text), "1 h 2 min");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rates_go_by_commit_time_and_fall_to_zero),
        cmocka_unit_test(a_time_out_of_order_does_not_stop_the_rates),
        cmocka_unit_test(the_timeline_holds_a_week_and_counts_nothing_twice),
        cmocka_unit_test(amounts_round_into_the_next_unit),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
