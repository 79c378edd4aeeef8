#include "core/forward/checkpoint.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/vital.h"

enum { CHECKPOINT_VERSION = 1, CHECKSUM_TEXT_SIZE = 9 };

struct point point_copy(const struct point *point)
{
    json_incref(point->bookmark);
    json_incref(point->delivery);
    return *point;
}

void point_release(struct point *point)
{
    json_decref(point->bookmark);
    json_decref(point->delivery);
    *point = (struct point){};
}

void checkpoint_release(struct checkpoint *checkpoint)
{
    point_release(&checkpoint->point);
    json_decref(checkpoint->sink);
    *checkpoint = (struct checkpoint){};
}

void checkpoint_start(struct checkpoint *checkpoint, json_t *bookmark, bool as_log)
{
    checkpoint_release(checkpoint);
    uint64_t series = 0;
    vital_random(&series, sizeof series);
    snprintf(checkpoint->series, sizeof checkpoint->series, "%016" PRIx64, series);
    checkpoint->as_log = as_log;
    checkpoint->point.bookmark = bookmark;
}

/* The checksum covers the compact spelling, so that a file which was only reindented still holds.
 */
static char *spell_body(const json_t *body, char checksum[CHECKSUM_TEXT_SIZE])
{
    char *text = vital_block(json_dumps(body, JSON_COMPACT));
    snprintf(checksum, CHECKSUM_TEXT_SIZE, "%08" PRIx32, libdeflate_crc32(0, text, strlen(text)));
    return text;
}

bool checkpoint_save(const struct checkpoint *checkpoint, struct state *state, struct fault *fault)
{
    const struct point *point = &checkpoint->point;
    json_t *body = json_pack("{ss sb sI sI si sI sI sO sO* sO*}", "series", checkpoint->series,
                             "log", checkpoint->as_log, "serial", (json_int_t)point->serial, "skip",
                             (json_int_t)point->skip, "failovers", (int)point->failovers, "guards",
                             (json_int_t)checkpoint->guards, "rules", (json_int_t)checkpoint->rules,
                             "bookmark", point->bookmark, "delivery", point->delivery, "sink",
                             checkpoint->sink);
    char checksum[CHECKSUM_TEXT_SIZE];
    char *spelled = spell_body(body, checksum);
    char *text = memory_format("{\"version\":%d,\"checksum\":\"%s\",\"checkpoint\":%s}\n",
                               CHECKPOINT_VERSION, checksum, spelled);
    bool ok = state->type->save(state, bytes_of_text(text), fault);
    free(text);
    free(spelled);
    json_decref(body);
    return ok;
}

static bool refuse_damage(const struct state *state, const char *cause, struct fault *fault)
{
    return fault_set(fault, FAULT_CORRUPT,
                     "restore it from a backup, or add --restart to begin again from --from or "
                     "with a new copy",
                     "the checkpoint %s is damaged: %s", state->label, cause);
}

static bool read_body(struct checkpoint *checkpoint, json_t *body)
{
    const char *series = nullptr;
    int as_log = 0;
    json_int_t serial = 0;
    json_int_t skip = 0;
    int failovers = 0;
    struct point point = {};
    json_t *sink = nullptr;
    if (json_unpack(body, "{ss sb sI sI si so s?o s?o}", "series", &series, "log", &as_log,
                    "serial", &serial, "skip", &skip, "failovers", &failovers, "bookmark",
                    &point.bookmark, "delivery", &point.delivery, "sink", &sink) != 0)
        return false;
    snprintf(checkpoint->series, sizeof checkpoint->series, "%s", series);
    checkpoint->as_log = as_log;
    checkpoint->guards = (uint32_t)json_integer_value(json_object_get(body, "guards"));
    checkpoint->rules = (uint32_t)json_integer_value(json_object_get(body, "rules"));
    point.serial = (uint64_t)serial;
    point.skip = (uint64_t)skip;
    point.failovers = (uint32_t)failovers;
    checkpoint->point = point_copy(&point);
    checkpoint->sink = json_incref(sink);
    return true;
}

static bool read_document(struct checkpoint *checkpoint, json_t *document,
                          const struct state *state, struct fault *fault)
{
    json_int_t version = 0;
    if (json_unpack(document, "{sI}", "version", &version) != 0)
        return refuse_damage(state, "it is cut short, or is not a checkpoint", fault);
    if (version != CHECKPOINT_VERSION)
        return fault_set(fault, FAULT_CONFIG,
                         "run the rowtap that wrote it, or add --restart to begin again",
                         "the checkpoint %s has version %lld, and this rowtap reads version %d",
                         state->label, (long long)version, CHECKPOINT_VERSION);
    const char *expected = nullptr;
    json_t *body = nullptr;
    if (json_unpack(document, "{ss so}", "checksum", &expected, "checkpoint", &body) != 0 ||
        !json_is_object(body))
        return refuse_damage(state, "a part is missing", fault);
    char checksum[CHECKSUM_TEXT_SIZE];
    free(spell_body(body, checksum));
    if (strcmp(checksum, expected) != 0)
        return refuse_damage(state, "its checksum does not match, so it was edited", fault);
    return read_body(checkpoint, body) || refuse_damage(state, "a part is missing", fault);
}

bool checkpoint_load(struct checkpoint *checkpoint, struct state *state, struct fault *fault)
{
    checkpoint_release(checkpoint);
    struct buffer text = {};
    bool found = false;
    bool ok = state->type->load(state, &text, &found, fault);
    if (ok && found) {
        json_t *document = json_loadb(buffer_text(&text), text.size, JSON_ALLOW_NUL, nullptr);
        ok = read_document(checkpoint, document, state, fault);
        json_decref(document);
    }
    buffer_release(&text);
    return ok;
}
