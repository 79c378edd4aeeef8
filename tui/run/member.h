/* One forward of `rowtap run`, with a thread that logs what becomes of it. For the main thread. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "tui/run/config.h"

struct member {
    char *name;
    struct job *job; /* NULL, with no thread, if its configuration has a mistake */
    struct forward *forward;
    struct listener listener;
    struct cancel *leaving;
    pthread_t thread;
    atomic_bool ended;
};

/* Takes the job. */
struct member *member_start(struct config_forward *described);
/* Returns at once, so that several can flush and save side by side. */
void member_stop(struct member *member);
bool member_has_failed(struct member *member);
/* Stops it and waits for its end. False if it failed. */
bool member_finish(struct member *member);
/* It must be finished. */
void member_free(struct member *member);
