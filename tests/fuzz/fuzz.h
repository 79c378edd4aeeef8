/* The fuzz targets, which share one libFuzzer program: `fuzz --target=NAME`. */
#pragma once

#include <assert.h>

#include "core/base/bytes.h"
#include "core/base/listener.h"

struct fuzz_target {
    const char *name;
    /* Beyond the sanitizers' checks, it asserts what must hold for any input. */
    void (*run)(struct bytes input);
    /* Optional: changes the input in place, and returns its new size, or 0 to leave that to
     * libFuzzer. */
    size_t (*mutate)(uint8_t *data, size_t size, size_t max_size, unsigned seed);
};

extern const struct fuzz_target events_target;
extern const struct fuzz_target json_target;
extern const struct fuzz_target ddl_target;
extern const struct fuzz_target rules_target;
extern const struct fuzz_target positions_target;
extern const struct fuzz_target canal_target;
extern const struct fuzz_target config_target;

/* Reads each notice, and drops it. */
extern const struct listener fuzz_listener;

/* The path of a file with these contents, until the next call. */
const char *fuzz_file(struct bytes contents);
/* A copy with no spare byte after it, so that the sanitizer sees any read past it. Free its data.
 */
struct bytes fuzz_copy(struct bytes bytes);
/* Takes what comes before the next `separator`, or all, from `rest`. */
struct bytes fuzz_take(struct bytes *rest, const char *separator);
void fuzz_assert_json(struct bytes text);

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);
