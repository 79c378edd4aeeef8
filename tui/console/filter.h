/* What a list of changes shows. For the screen thread. */
#pragma once

#include "core/rules/rules.h"

/* Zero it and set `rules`, which it then owns. */
struct filter {
    struct rules *rules;
    bool shows_hidden; /* dimmed */
    /* Optional: changes outside the focus are neither shown nor counted. It must answer alike for
     * all rows of one event. */
    bool (*in_focus)(void *context, const struct change *change);
    void *focus;

    unsigned edits;
    unsigned widenings;
    struct row_decoder decoder;
};

enum filter_edit {
    FILTER_NARROWED, /* nothing that was hidden is shown now */
    FILTER_WIDENED,
};

/* Call after any change to the rules or the fields. */
void filter_edited(struct filter *filter, enum filter_edit edit);
void filter_release(struct filter *filter);
size_t filter_enabled_count(const struct filter *filter);
/* By the where rules. A row that cannot be decoded passes, so that its fault is seen. */
struct verdict filter_judge_values(struct filter *filter, const struct change *change);
/* By all the rules. */
struct verdict filter_judge(struct filter *filter, const struct change *change);
/* Decodes and shapes a change for showing. The row borrows until the filter's next use. */
bool filter_shape(struct filter *filter, const struct change *change, struct row *row,
                  struct fault *fault);
/* "hidden by rule 2: exclude shop.carts". Free it. */
char *filter_explain(const struct filter *filter, struct verdict verdict);
