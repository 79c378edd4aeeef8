/* The foreign keys that cascade, as they are at the stream's position. DDL in the log tells them
 * for sure; the catalog tells today's, which hold for sure only once the stream has reached today.
 */
#pragma once

#include <jansson.h>

#include "core/forward/copier.h"

enum link_trust { LINK_DOUBTED, LINK_TODAYS, LINK_SURE };

struct link {
    struct foreign_key key;
    const char *db; /* the child's */
    const char *name;
    enum link_trust trust;
    bool child_computes; /* it has generated columns, which may follow the key's */
    struct arena arena;
};

/* Zeroed, it is empty. */
struct links {
    struct link **items;
    size_t count;
    struct map tables;     /* whose links were read from the catalog or the log */
    struct position today; /* where the log ended after the catalog was last read */
    bool has_unsure;
    uint64_t edition; /* rises with each change */
};

/* Reads the catalog for this table and its ancestors, unless that has been done since their last
 * DDL. */
bool links_trace(struct links *links, struct copier *copier, const char *db, const char *name,
                 struct fault *fault);
/* The table has exactly these foreign keys. */
void links_define(struct links *links, const struct table *table);
/* Follows DDL. Trace the table afterwards if it matters. */
void links_follow(struct links *links, const struct effect *effect);
/* The stream has reached `today`. */
void links_confirm(struct links *links);
/* Whether only the catalog has named this parent, which may have had another name until now. */
bool links_guess_parent(const struct links *links, const char *db, const char *name);
bool links_have_parent(const struct links *links, const char *db, const char *name);
bool links_have_child(const struct links *links, const char *db, const char *name);
bool link_cascades(const struct foreign_key *key);
bool link_has_parent(const struct link *link, const char *db, const char *name);

json_t *links_save(const struct links *links);
void links_load(struct links *links, json_t *saved);
void links_release(struct links *links);
