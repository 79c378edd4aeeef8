/* Finds the definition that held at a position when following DDL has not told it. It tries the
 * catalog, taken back through the DDL that came since; the saved history; and the log before the
 * start. For one thread, with questions in log order. */
#pragma once

#include "core/schema/describe.h"
#include "core/schema/schema.h"
#include "core/source/log.h"

enum { REASON_SIZE = 512 };

struct proof_options {
    const struct source *source;
    const char *history_dir;
    bool folds_names;
    bool has_past; /* some of the log, which can be read again, lies before the start */
    struct cancel *cancel;
    const struct listener *listener;
};

struct question {
    struct table_name table;
    const struct table *mapped; /* NULL asks only for what is exact, and does not look back */
    struct definition *known;   /* the best so far, or NULL */
    struct position at;
    struct position last_ddl; /* or else the start: no DDL lies between this and `at` */
    bool thorough;            /* look it up even if the map leaves no doubt */
};

struct answer {
    struct definition *definition;          /* held; NULL when nothing fits */
    const struct charset *database_charset; /* if that was learned on the way */
    char reason[REASON_SIZE];               /* why there is no better one */
};

/* It connects when it first needs to. */
struct proof *proof_new(const struct proof_options *options);
void proof_free(struct proof *proof);
/* Fails only with FAULT_RETRY or FAULT_CANCELLED: any other trouble becomes the reason. */
bool proof_find(struct proof *proof, const struct question *question, struct answer *answer,
                struct fault *fault);
/* Finds only the default of the question's database. */
bool proof_find_charset(struct proof *proof, const struct question *question, struct answer *answer,
                        struct fault *fault);
/* Saves the question's known definition in the history. */
void proof_remember(struct proof *proof, const struct question *question);
