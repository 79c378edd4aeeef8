/* The rounds of comparing, confirming and repairing one table. */
#include "core/forward/verify_table.h"

#include <xxhash.h>

#include "core/base/memory.h"

enum {
    SUSPECT_BITS = 1 << 25,
    MOST_UPSETS = 3,       /* rounds lost to DDL before the differences are taken as they are */
    MOST_IDLE_REPAIRS = 3, /* that leave no fewer differences */
};

enum purpose {
    PURPOSE_SUSPECT, /* remember each mismatch for the next round */
    PURPOSE_CONFIRM, /* it is real if it was remembered */
    PURPOSE_ACCEPT,  /* it is real, since no forward runs */
};

struct verdicts {
    struct comparison *comparison;
    enum purpose purpose;
    bool reports;
    uint8_t *suspects; /* a bit for the hash of each */
    uint64_t suspected;
    uint64_t in_flight;
    uint64_t real;
    bool overtakes; /* a repair would do what the stopped forward cannot safely do again */
    struct repair repair;
    struct buffer key;
};

static bool take_source_row(void *context, const struct value *,
                            const struct fingerprint *fingerprint, struct fault *fault)
{
    struct comparison *comparison = context;
    comparison->rows++;
    return tally_add(&comparison->tally, SIDE_SOURCE, fingerprint, fault);
}

static bool take_mirror_row(void *context, const struct fingerprint *fingerprint,
                            struct fault *fault)
{
    struct comparison *comparison = context;
    return tally_add(&comparison->tally, SIDE_MIRROR, fingerprint, fault) &&
           cancel_check(comparison->verifier->options->cancel, fault);
}

static bool read_both_sides(struct comparison *comparison, struct fault *fault)
{
    struct verifier *verifier = comparison->verifier;
    struct fingerprint_taker taker = { take_mirror_row, comparison };
    tally_release(&comparison->tally);
    comparison->rows = 0;
    comparison->upset = false;
    return comparison_define(comparison, fault) &&
           comparison_read_source(comparison, take_source_row, comparison, fault) &&
           verifier->reader->scan(verifier->sink, &comparison->target, comparison->shaped, &taker,
                                  fault);
}

static uint64_t copies_of(const struct mismatch *mismatch)
{
    uint64_t in_source = mismatch->counts[SIDE_SOURCE];
    uint64_t in_mirror = mismatch->counts[SIDE_MIRROR];
    if (in_source == in_mirror)
        return in_source;
    return in_source > in_mirror ? in_source - in_mirror : in_mirror - in_source;
}

static bool report(struct verdicts *verdicts, const struct mismatch *mismatch, struct fault *fault)
{
    struct comparison *comparison = verdicts->comparison;
    struct verifier *verifier = comparison->verifier;
    struct difference difference = { .kind = DIFFERENCE_UNEQUAL,
                                     .db = comparison->target.source_db,
                                     .name = comparison->target.source_name,
                                     .copies = copies_of(mismatch) };
    if (mismatch->counts[SIDE_SOURCE] > mismatch->counts[SIDE_MIRROR])
        difference.kind = DIFFERENCE_MISSING;
    else if (mismatch->counts[SIDE_SOURCE] < mismatch->counts[SIDE_MIRROR])
        difference.kind = DIFFERENCE_EXTRA;
    verdicts->key.size = 0;
    verifier->reader->describe(verifier->sink, &comparison->target, comparison->shaped,
                               difference.kind == DIFFERENCE_EXTRA ? mismatch->mirror_handles[0]
                                                                   : mismatch->source_handle,
                               &verdicts->key);
    difference.key = buffer_bytes(&verdicts->key);
    verifier->totals->found[difference.kind] += difference.copies;
    return verifier->options->found(verifier->options->context, &difference, fault);
}

static bool judge(void *context, const struct mismatch *mismatch, struct fault *fault)
{
    struct verdicts *verdicts = context;
    struct comparison *comparison = verdicts->comparison;
    bool touched = mismatch->counts[SIDE_LOG] > 0;
    uint64_t seed = mismatch->contents[SIDE_SOURCE] * 3 + mismatch->contents[SIDE_MIRROR];
    size_t bit = XXH3_64bits_withSeed(mismatch->identity, DIGEST_SIZE, seed) % SUSPECT_BITS;
    uint8_t mask = (uint8_t)(1U << bit % 8);
    if (verdicts->purpose == PURPOSE_SUSPECT && !touched) {
        verdicts->suspects[bit / 8] |= mask;
        verdicts->suspected++;
        return true;
    }
    if (verdicts->purpose != PURPOSE_ACCEPT && (touched || !(verdicts->suspects[bit / 8] & mask))) {
        verdicts->in_flight += copies_of(mismatch);
        return true;
    }
    verdicts->real += copies_of(mismatch);
    verdicts->overtakes |= touched && comparison->shaped && !mirror_has_key(comparison->shaped);
    if (comparison->verifier->options->repair)
        repair_note(&verdicts->repair, mismatch);
    return !verdicts->reports || report(verdicts, mismatch, fault);
}

/* Reads both sides once. Sets `*settled` unless there are suspects for another round. */
static bool run_round(struct verdicts *verdicts, unsigned *upsets, bool *settled,
                      struct fault *fault)
{
    struct comparison *comparison = verdicts->comparison;
    struct pulse pulse = {};
    bool running = false;
    verdicts->in_flight = 0;
    bool done = pulse_read(comparison, &pulse, fault) && read_both_sides(comparison, fault);
    *settled = done && tally_agrees(&comparison->tally);
    done = done && (*settled || pulse_confirm(comparison, &pulse, &running, fault));
    bool needs_log = running || (comparison->verifier->options->repair && pulse.report);
    done = done && (*settled || !needs_log || comparison_read_log(comparison, &pulse.saved, fault));
    json_decref(pulse.report);
    if (!done || *settled)
        return done;
    if (running && comparison->upset && ++*upsets < MOST_UPSETS)
        return true;
    if (!running)
        verdicts->purpose = PURPOSE_ACCEPT;
    else
        verdicts->purpose = verdicts->suspected ? PURPOSE_CONFIRM : PURPOSE_SUSPECT;
    verdicts->overtakes = !running && comparison->upset;
    done = tally_visit(&comparison->tally, judge, verdicts, fault);
    *settled = verdicts->purpose != PURPOSE_SUSPECT || !verdicts->suspected;
    return done;
}

static bool find_differences(struct verdicts *verdicts, struct fault *fault)
{
    unsigned upsets = 0;
    bool settled = false;
    verdicts->suspects = memory_new(SUSPECT_BITS / 8, 1);
    bool done = run_round(verdicts, &upsets, &settled, fault);
    while (done && !settled)
        done = pulse_await_delivery(verdicts->comparison, fault) &&
               run_round(verdicts, &upsets, &settled, fault);
    free(verdicts->suspects);
    buffer_release(&verdicts->key);
    return done;
}

static bool mend(struct verdicts *verdicts, struct fault *fault)
{
    struct comparison *comparison = verdicts->comparison;
    struct verifier *verifier = comparison->verifier;
    struct sink *sink = verifier->sink;
    bool is_alone =
        verdicts->purpose == PURPOSE_ACCEPT && strcmp(comparison->forward, verifier->name) == 0;
    if (is_alone && sink->type->take_over && !sink->type->take_over(sink, fault))
        return false;
    if (verdicts->overtakes && comparison->holding.mark) {
        if (!verifier->reader->unmark(sink, &comparison->target, fault))
            return false;
        json_decref(comparison->holding.mark);
        comparison->holding.mark = nullptr;
        listener_notice(verifier->listener, NOTICE_INFO,
                        "the repair puts %s.%s ahead of its forward, which will copy it again",
                        comparison->target.source_db, comparison->target.source_name);
    }
    return repair_apply(&verdicts->repair, fault);
}

/* A repair can cross a write of the forward's, so the table is always compared again after one. */
bool comparison_run(struct comparison *comparison, struct fault *fault)
{
    struct verify_totals *totals = comparison->verifier->totals;
    uint64_t remaining = UINT64_MAX;
    unsigned idle_repairs = 0;
    bool done = true;
    for (bool first = true, again = true; done && again; first = false) {
        struct verdicts verdicts = { .comparison = comparison,
                                     .reports = first,
                                     .repair = { .comparison = comparison } };
        done = find_differences(&verdicts, fault);
        totals->in_flight += first ? verdicts.in_flight : 0;
        idle_repairs += verdicts.real >= remaining;
        remaining = verdicts.real;
        again =
            comparison->verifier->options->repair && remaining && idle_repairs < MOST_IDLE_REPAIRS;
        done = done && (!again || mend(&verdicts, fault));
        repair_release(&verdicts.repair);
    }
    totals->tables++;
    totals->rows += comparison->rows;
    totals->remaining += remaining;
    return done;
}
