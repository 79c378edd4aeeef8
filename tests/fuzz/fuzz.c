#include "tests/fuzz/fuzz.h"

#include <jansson.h>
#include <locale.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "core/base/clock.h"
#include "core/base/memory.h"

static const struct fuzz_target *const targets[] = {
    &events_target,    &json_target,  &ddl_target,    &rules_target,
    &positions_target, &canal_target, &config_target,
};

static const struct fuzz_target *target;

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed);
int64_t __wrap_clock_wall_us(void);

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    static const char flag[] = "--target=";
    const char *first = *count > 1 ? (*arguments)[1] : "";
    for (size_t i = 0; i < COUNT_OF(targets); i++)
        if (bytes_start_with(bytes_of_text(first), flag) &&
            strcmp(first + strlen(flag), targets[i]->name) == 0)
            target = targets[i];
    if (!target) {
        fprintf(stderr, "the first argument must be %sNAME\n", flag);
        exit(2);
    }
    setlocale(LC_CTYPE, "C.UTF-8");
    json_object_seed(1);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    target->run(bytes_of(data, size));
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    size_t new_size = target->mutate ? target->mutate(data, size, max_size, seed) : 0;
    return new_size ? new_size : LLVMFuzzerMutate(data, size, max_size);
}

/* The linker puts this in the clock's place, so that an input does the same on any day. */
int64_t __wrap_clock_wall_us(void)
{
    return 1798886520 * SECOND_US;
}

static void read_notice(void *, enum notice_level, const char *text)
{
    assert(strlen(text) > 0);
}

const struct listener fuzz_listener = { .notice = read_notice };

const char *fuzz_file(struct bytes contents)
{
    static int descriptor = -1;
    static char path[32];
    if (descriptor < 0) {
        descriptor = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    if (ftruncate(descriptor, (off_t)contents.size) != 0 ||
        pwrite(descriptor, contents.data, contents.size, 0) != (ssize_t)contents.size)
        abort();
    return path;
}

struct bytes fuzz_copy(struct bytes bytes)
{
    if (!bytes.data)
        return bytes;
    return bytes_of(memcpy(memory_resize(nullptr, bytes.size, 1), bytes.data, bytes.size),
                    bytes.size);
}

struct bytes fuzz_take(struct bytes *rest, const char *separator)
{
    const uint8_t *found = memmem(rest->data, rest->size, separator, strlen(separator));
    struct bytes taken = bytes_of(rest->data, found ? (size_t)(found - rest->data) : rest->size);
    *rest = bytes_after(*rest, taken.size + (found ? strlen(separator) : 0));
    return taken;
}

void fuzz_assert_json(struct bytes text)
{
    json_error_t error;
    json_t *json = json_loadb((const char *)text.data, text.size,
                              JSON_DECODE_ANY | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, &error);
    /* That is sound JSON, which jansson cannot hold. */
    if (!json && json_error_code(&error) != json_error_null_byte_in_key) {
        fprintf(stderr, "not JSON: %s: %.*s\n", error.text, (int)text.size, text.data);
        abort();
    }
    json_decref(json);
}
