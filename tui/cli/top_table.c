#include <stdlib.h>
#include <wchar.h>

#include "core/base/clock.h"
#include "core/format/amount.h"
#include "core/format/diff.h"
#include "core/format/printable.h"
#include "tui/cli/top_report.h"

enum { COLUMNS_SHOWN = 8, TABLES_NAMED = 3, TIME_WITHOUT_ZONE = 19 };

struct page {
    struct buffer *out;
    const struct top_report *report;
    struct styled name;
    int name_width;
};

/* Borrowed until the next call. */
static const char *name_of(struct page *page, const char *db, const char *name)
{
    styled_clear(&page->name);
    diff_add_table(&page->name, db, name);
    return buffer_text(&page->name.text);
}

static int width_of(const char *text)
{
    int width = 0;
    wchar_t character = 0;
    mbstate_t state = {};
    for (size_t size; (size = mbrtowc(&character, text, strlen(text), &state)) - 1 < MB_CUR_MAX;
         text += size)
        width += abs(wcwidth(character));
    return width;
}

static void add_name(struct page *page, const struct meter_line *line)
{
    const char *name = name_of(page, line->db, line->name);
    buffer_format(page->out, "%s%*s", name, page->name_width - width_of(name), "");
}

static void add_summary(const struct page *page)
{
    const struct top_report *report = page->report;
    const struct meter_view *view = &report->view;
    char from[POSITION_TEXT_SIZE];
    char until[POSITION_TEXT_SIZE];
    struct buffer range = {};
    buffer_format(&range, "%s to %s", position_text(&report->from, from),
                  position_text(&report->until, until));
    printable_add(page->out, buffer_bytes(&range), page->name.ascii);
    buffer_release(&range);
    if (view->count == 0) {
        buffer_add_text(page->out, "\nNo selected changes in this range.\n");
        return;
    }
    buffer_format(page->out, "\n%s to %s\n", clock_local_text(view->first_us, from),
                  clock_local_text(view->last_us, until));
    buffer_format(page->out, "%s in ", amount_bytes(view->total.bytes, from));
    amount_add_counted(page->out, view->transactions, "transaction");
    buffer_add_text(page->out, ", ");
    amount_add_counted(page->out, tally_rows(&view->total), "row");
    buffer_add_char(page->out, '\n');
}

static void add_tables(struct page *page)
{
    const struct meter_view *view = &page->report->view;
    char text[AMOUNT_TEXT_SIZE];
    buffer_format(page->out, "\n%-*s %8s %5s %11s %11s %11s %5s\n", page->name_width, "TABLE",
                  "BYTES", "SHARE", "INSERTS", "UPDATES", "DELETES", "OTHER");
    for (size_t i = 0; i < page->report->tables_shown; i++) {
        const struct tally *total = &view->lines[i].total;
        add_name(page, &view->lines[i]);
        buffer_format(page->out, " %8s", amount_bytes(total->bytes, text));
        buffer_format(page->out, " %5s",
                      amount_percent((double)total->bytes / (double)view->total.bytes, text));
        for (enum change_op op = OP_INSERT; op <= OP_DELETE; op++)
            buffer_format(page->out, " %11s", amount_count(total->ops[op], text));
        buffer_format(page->out, " %5s\n", amount_count(tally_statements(total), text));
    }
    if (view->count > page->report->tables_shown)
        buffer_format(page->out, "and %s more\n",
                      amount_count(view->count - page->report->tables_shown, text));
}

static void add_transaction(struct page *page, const struct large_transaction *large,
                            int position_width)
{
    char text[POSITION_TEXT_SIZE];
    position_text(&large->transaction.start, text);
    printable_add(page->out, bytes_of_text(text), page->name.ascii);
    buffer_format(page->out, "%*s", position_width - (int)strlen(text), "");
    buffer_format(page->out, "  %.*s", TIME_WITHOUT_ZONE,
                  clock_local_text(large->transaction.commit_us, text));
    buffer_format(page->out, " %8s", amount_bytes(large->tally.bytes, text));
    buffer_format(page->out, " %11s", amount_count(tally_rows(&large->tally), text));
    buffer_format(page->out, " %11s ",
                  amount_seconds(transaction_seconds(&large->transaction), text));
    for (size_t i = 0; i < large->table_count && i < TABLES_NAMED; i++)
        buffer_format(page->out, "%s %s", i ? "," : "",
                      name_of(page, large->tables[i].db, large->tables[i].name));
    if (large->table_count > TABLES_NAMED)
        buffer_format(page->out, " and %zu more", large->table_count - TABLES_NAMED);
    buffer_add_char(page->out, '\n');
}

static void add_transactions(struct page *page)
{
    const struct top_report *report = page->report;
    char text[POSITION_TEXT_SIZE];
    int width = (int)strlen("POSITION");
    for (size_t i = 0; i < report->largest_count; i++) {
        int own = (int)strlen(position_text(&report->largest[i].transaction.start, text));
        width = own > width ? own : width;
    }
    buffer_format(page->out, "\nLargest transactions, by %s\n%-*s  %-*s %8s %11s %11s  TABLES\n",
                  report->largest_by, width, "POSITION", TIME_WITHOUT_ZONE, "COMMITTED", "BYTES",
                  "ROWS", "DURATION");
    for (size_t i = 0; i < report->largest_count; i++)
        add_transaction(page, &report->largest[i], width);
}

static void add_ranking(struct page *page, const struct meter_line *line)
{
    struct column_ranking ranking = column_tally_rank(page->report->columns, line->db, line->name);
    if (ranking.count > 0)
        add_name(page, line);
    for (size_t i = 0; i < ranking.count && i < COLUMNS_SHOWN; i++) {
        buffer_add_text(page->out, i ? ", " : "  ");
        printable_add(page->out, bytes_of_text(ranking.columns[i].name), page->name.ascii);
        char text[AMOUNT_TEXT_SIZE];
        double share = (double)ranking.columns[i].updates / (double)ranking.updates;
        buffer_format(page->out, " %s", amount_percent(share, text));
    }
    if (ranking.count > COLUMNS_SHOWN)
        buffer_format(page->out, " and %zu more", ranking.count - COLUMNS_SHOWN);
    if (ranking.count > 0)
        buffer_add_char(page->out, '\n');
    free(ranking.columns);
}

static void add_columns(struct page *page)
{
    const struct top_report *report = page->report;
    if (report->view.total.ops[OP_UPDATE] == 0)
        return;
    if (!report->columns) {
        buffer_add_text(page->out, "\nAdd --columns to see which columns change most.\n");
        return;
    }
    buffer_add_text(page->out, "\nColumns that change most, as a share of the table's updates\n");
    for (size_t i = 0; i < report->tables_shown; i++)
        add_ranking(page, &report->view.lines[i]);
}

void top_add_table(struct buffer *out, const struct top_report *report, bool ascii)
{
    struct page page = {
        .out = out, .report = report, .name = { .ascii = ascii }, .name_width = (int)strlen("TABLE")
    };
    for (size_t i = 0; i < report->tables_shown; i++) {
        int width = width_of(name_of(&page, report->view.lines[i].db, report->view.lines[i].name));
        page.name_width = width > page.name_width ? width : page.name_width;
    }
    add_summary(&page);
    if (report->view.count > 0) {
        add_tables(&page);
        add_transactions(&page);
        add_columns(&page);
    }
    styled_release(&page.name);
}
