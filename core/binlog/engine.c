#include "core/binlog/engine.h"

#include <strings.h>

#include "core/base/memory.h"

static const char elsewhere[] = "its rows are kept elsewhere, and can change there";
static const char in_members[] = "its rows are those of other tables";
static const char computed[] = "its rows are computed";
static const char discarded[] = "it keeps none of the rows that the log has";

/* The name, ignores_references, forgets_rows, has_members and blind_spot. */
static const struct engine engines[] = {
    { "InnoDB", false, false, false, nullptr },
    { "MyISAM", true, false, false, nullptr },
    { "Aria", true, false, false, nullptr },
    { "CSV", true, false, false, nullptr },
    { "ARCHIVE", true, false, false, nullptr },
    { "MEMORY", true, true, false, nullptr },
    { "HEAP", true, true, false, nullptr },
    { "MERGE", true, false, true, in_members },
    { "MRG_MyISAM", true, false, true, in_members },
    { "BLACKHOLE", true, false, false, discarded },
    { "EXAMPLE", true, false, false, discarded },
    { "FEDERATED", true, false, false, elsewhere },
    { "CONNECT", true, false, false, elsewhere },
    { "SPIDER", true, false, false, elsewhere },
    { "SPHINX", true, false, false, elsewhere },
    { "CASSANDRA", true, false, false, elsewhere },
    { "ColumnStore", true, false, false, "its bulk loads bypass the log" },
    { "OQGRAPH", true, false, false, computed },
    { "PERFORMANCE_SCHEMA", true, false, false, computed },
};

const struct engine *engine_by_name(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(engines); i++)
        if (strcasecmp(engines[i].name, name) == 0)
            return &engines[i];
    return engines;
}
