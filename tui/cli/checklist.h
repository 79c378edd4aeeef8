/* The lines of rowtap check, on standard output. Texts may hold untrusted names. */
#pragma once

#include "core/base/cancel.h"
#include "core/rules/inventory.h"
#include "tui/job/job.h"

enum check_grade {
    CHECK_FINE,
    CHECK_ADVICE,  /* rowtap works, and could do more */
    CHECK_FINDING, /* changes would be missed, or a command would fail */
    CHECK_DETAIL,  /* belongs to the line above */
};

struct checklist {
    struct job *job;
    struct cancel *cancel;
    unsigned findings;
    struct inventory inventory;
    bool has_inventory;
};

[[gnu::format(printf, 3, 4)]] void checklist_add(struct checklist *list, enum check_grade grade,
                                                 const char *format, ...);
/* A finding with its remedy. */
void checklist_add_fault(struct checklist *list, const struct fault *fault);

/* Both fill the inventory if they can, and it has not been filled. */
void check_server(struct checklist *list, const struct source *source);
void check_files(struct checklist *list);
void check_log_settings(struct checklist *list, struct server *server);
