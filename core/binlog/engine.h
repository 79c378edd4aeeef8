/* Storage engines, as far as they decide what the log says of a table's rows. */
#pragma once

struct engine {
    const char *name;
    bool ignores_references; /* it reads foreign keys and forgets them */
    bool forgets_rows;       /* when the server restarts */
    bool has_members;        /* its rows are those of the tables in its UNION */
    const char *blind_spot;  /* why the log does not describe its rows; NULL if it does */
};

/* Ignores case. One that is not listed is taken to be like InnoDB. */
const struct engine *engine_by_name(const char *name);
