/* Statements on whole tables. Each leaves its relations described as they then are. */
#pragma once

#include "sinks/clickhouse/relation.h"

/* Both drop any table of that name first. */
bool ddl_create(struct endpoint *endpoint, struct relation *relation, const struct outline *outline,
                struct fault *fault);
/* With the indexes, settings and other columns of `model`. */
bool ddl_clone(struct endpoint *endpoint, struct relation *relation, const struct relation *model,
               struct fault *fault);
/* False if a clone would make arrays of `outline` keep to one length, as those of a nest must. */
bool ddl_clone_suits(const struct endpoint *endpoint, const struct relation *model,
                     const struct outline *outline);
bool ddl_drop(struct endpoint *endpoint, struct relation *relation, struct fault *fault);
/* `changes` is clauses, each with a comma after it, or nothing. It is left empty. */
bool ddl_alter(struct endpoint *endpoint, struct relation *relation, struct buffer *changes,
               struct fault *fault);
/* Gives `from` the name of `to`. Readers of that name find the old table or the new. */
bool ddl_replace(struct endpoint *endpoint, struct relation *from, struct relation *to,
                 struct fault *fault);
