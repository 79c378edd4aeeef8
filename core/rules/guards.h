/* Keeps a mistyped drop or mask rule from letting its column out in clear. It concerns the rules
 * that spell out one column's name; a wildcard or {braces} there say that it may not exist. */
#pragma once

#include "core/rules/rules.h"
#include "core/stream/stream.h"

/* Looks for each such rule's column in the server's catalog, and then in the log that `options`
 * would read. Fails, with the nearest names, if one is missing where it should be. A rule about
 * which nothing can be said yet stays in doubt, and rules_shape then tries it on each new table. */
bool guards_check(struct rules *rules, const struct stream_options *options, struct fault *fault);
/* Stands for the rules whose columns were found, so that a forward need not fail on a restart
 * because one has been dropped since. 0 when there is no such rule, or one is in doubt. */
uint32_t guards_digest(const struct rules *rules);
/* Whether some drop or mask rule has yet to meet its column. */
bool guards_in_doubt(const struct rules *rules);
