/* What is done with a view after it was read. */
#include "core/base/memory.h"
#include "core/meter/meter.h"

/* Sorted in place of the lines, which are large. */
struct rank {
    double measure;
    const struct meter_line *line;
};

static double measure(const struct meter_line *line, enum meter_order order)
{
    switch (order) {
    case METER_BY_INSERT_RATE:
        return line->rate.inserts;
    case METER_BY_UPDATE_RATE:
        return line->rate.updates;
    case METER_BY_DELETE_RATE:
        return line->rate.deletes;
    case METER_BY_BYTE_RATE:
        return line->rate.bytes;
    case METER_BY_ROWS:
        return (double)tally_rows(&line->total);
    default:
        return (double)line->total.bytes;
    }
}

static int compare_names(const void *left, const void *right)
{
    const struct meter_line *first = ((const struct rank *)left)->line;
    const struct meter_line *second = ((const struct rank *)right)->line;
    int order = strcmp(first->db, second->db);
    return order ? order : strverscmp(first->name, second->name);
}

static int compare_measures(const void *left, const void *right)
{
    const struct rank *first = left;
    const struct rank *second = right;
    if (first->measure != second->measure)
        return first->measure > second->measure ? -1 : 1;
    if (first->line->total.bytes != second->line->total.bytes)
        return first->line->total.bytes > second->line->total.bytes ? -1 : 1;
    return compare_names(left, right);
}

void meter_view_sort(struct meter_view *view, enum meter_order order, bool reversed)
{
    struct rank *ranks = memory_new(view->count + 1, sizeof *ranks);
    for (size_t i = 0; i < view->count; i++)
        ranks[i] = (struct rank){ measure(&view->lines[i], order), &view->lines[i] };
    qsort(ranks, view->count, sizeof *ranks,
          order == METER_BY_NAME ? compare_names : compare_measures);
    struct meter_line *sorted = memory_resize(nullptr, view->count + 1, sizeof *sorted);
    for (size_t i = 0; i < view->count; i++)
        sorted[reversed ? view->count - 1 - i : i] = *ranks[i].line;
    free(ranks);
    free(view->lines);
    view->lines = sorted;
}

double meter_view_share(const struct meter_view *view, const struct meter_line *line,
                        enum meter_order order)
{
    if (order != METER_BY_ROWS && order != METER_BY_BYTES)
        return view->rate.bytes > 0 ? line->rate.bytes / view->rate.bytes : 0;
    return view->total.bytes ? (double)line->total.bytes / (double)view->total.bytes : 0;
}

void meter_view_release(struct meter_view *view)
{
    free(view->lines);
    *view = (struct meter_view){};
}
