/* The key of --mask: given, or made once and kept in the state folder. */
#include "tui/job/job.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "core/base/file.h"
#include "core/base/memory.h"
#include "core/base/url.h"
#include "core/base/vital.h"
#include "core/binlog/value_text.h"
#include "tui/job/options.h"
#include "tui/job/report.h"

#define GIVE_KEY "give the key in ROWTAP_MASK_KEY"
#define FILE_HEADING "rowtap mask key 1\n"

enum { KEY_BYTES = 32, MAX_FILE_BYTES = 4096 };

static void add_random_key(struct buffer *out)
{
    uint8_t random[KEY_BYTES];
    vital_random(random, sizeof random);
    text_add_hex(out, bytes_of(random, sizeof random));
}

/* Under a lock on the folder, so that two first runs end up with the same key. */
static bool create_once(const char *folder, const char *path, struct fault *fault)
{
    if (!file_make_folders(folder, fault))
        return false;
    int lock = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return file_fault(fault, "open", folder);
    flock(lock, LOCK_EX);
    struct buffer contents = {};
    buffer_add_text(&contents, FILE_HEADING);
    add_random_key(&contents);
    buffer_add_char(&contents, '\n');
    bool created = access(path, F_OK) == 0 || file_replace(path, buffer_bytes(&contents), fault);
    buffer_release(&contents);
    close(lock);
    return created;
}

static bool read_key(struct job *job, const char *path, struct fault *fault)
{
    struct buffer contents = {};
    bool read = file_read(path, MAX_FILE_BYTES, &contents, fault);
    size_t heading = strlen(FILE_HEADING);
    size_t digits = (size_t)2 * KEY_BYTES;
    if (read && contents.size >= heading + digits &&
        bytes_start_with(buffer_bytes(&contents), FILE_HEADING))
        job->mask_key =
            (const char *)arena_copy(&job->arena, bytes_of(contents.data + heading, digits)).data;
    else if (read)
        read = fault_set(fault, FAULT_CORRUPT,
                         "restore it, or remove it to get a new key and so other hashes",
                         "%s is not a whole mask key", path);
    buffer_release(&contents);
    return read;
}

/* Hashes that go to a destination must be the same on the next run; those on a screen need not. */
static bool use_passing_key(struct job *job, struct fault *fault)
{
    if (job->command & FOR_DESTINATIONS) {
        fault_locate(fault, "--mask needs a lasting key");
        return fault_hint(fault, GIVE_KEY ", or a folder to keep one in with --state");
    }
    report_line("warning: the next run will mask with another key: %s", fault->message);
    struct buffer key = {};
    add_random_key(&key);
    job->mask_key = arena_text(&job->arena, buffer_text(&key));
    buffer_release(&key);
    return true;
}

static bool find_key(struct job *job, struct fault *fault)
{
    if (job->forward.state && url_has_scheme(job->forward.state))
        return fault_set(fault, FAULT_USAGE, GIVE_KEY,
                         "processes that share their --state need the same key for --mask");
    if (!job->state_folder) {
        fault_set(fault, FAULT_CONFIG, nullptr, "HOME is not set");
        return use_passing_key(job, fault);
    }
    char *path = memory_format("%s/mask.key", job->state_folder);
    bool is_kept = access(path, F_OK) == 0 || create_once(job->state_folder, path, fault);
    bool found = is_kept ? read_key(job, path, fault) : use_passing_key(job, fault);
    free(path);
    return found;
}

bool job_load_mask_key(struct job *job, struct rules *rules, struct fault *fault)
{
    if (!job->mask_key)
        find_key(job, fault);
    if (job->mask_key)
        rules_set_mask_key(rules, bytes_of_text(job->mask_key));
    return job->mask_key != nullptr;
}
