#include "core/base/vital.h"

#include <stdlib.h>
#include <unistd.h>

static vital_handler *end_process;

void vital_set_handler(vital_handler *handler)
{
    end_process = handler;
}

[[noreturn]] static void lack(const char *message, const char *hint)
{
    if (end_process)
        end_process(message, hint);
    abort();
}

void vital_lack_memory(void)
{
    lack("out of memory", "free some, or raise this process's limit (ulimit -v and -d); "
                          "it needs several times the size of the largest row");
}

void *vital_block(void *block)
{
    if (!block)
        vital_lack_memory();
    return block;
}

void *vital_malloc(size_t size)
{
    return vital_block(malloc(size ? size : 1));
}

void *vital_realloc(void *block, size_t size)
{
    return vital_block(realloc(block, size ? size : 1));
}

pthread_t vital_thread(void *(*run)(void *argument), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, nullptr, run, argument) != 0)
        lack("out of memory or of threads",
             "raise this process's limits (ulimit -v, -d and -u, or systemd's TasksMax)");
    return thread;
}

void vital_random(void *bytes, size_t size)
{
    if (getentropy(bytes, size) != 0)
        lack("the system gives no random numbers", "let this process call getrandom");
}
