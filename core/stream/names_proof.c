#include "core/stream/names_proof.h"

#include <stdarg.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/schema/definition_text.h"
#include "core/stream/names_ledger.h"
#include "core/stream/names_past.h"
#include "core/stream/names_today.h"

/* DDL that lands between reading a definition and scanning makes it read again. */
enum { MOST_READINGS = 16 };

struct proof {
    struct proof_options options;
    struct log *log;
    struct history *history;
    struct ledger ledger;
    struct today today;
    struct past past;
    bool past_unreadable;
};

/* The work on one question. */
struct inquiry {
    struct proof *proof;
    const struct question *question;
    struct answer *answer;
    size_t weight; /* of the doubts that the answer leaves */
    bool charset_asked;
    struct trail trail;
    struct fault *fault;
};

struct proof *proof_new(const struct proof_options *options)
{
    struct proof *proof = memory_new(1, sizeof *proof);
    proof->options = *options;
    proof->ledger.folds_names = proof->past.folds_names = options->folds_names;
    proof->past.schema.case_unknown = !source_is_server(options->source);
    return proof;
}

void proof_free(struct proof *proof)
{
    if (!proof)
        return;
    history_close(proof->history);
    schema_release(&proof->past.schema);
    today_release(&proof->today);
    ledger_release(&proof->ledger);
    log_close(proof->log);
    free(proof);
}

static bool open_log(struct proof *proof, struct fault *fault)
{
    if (proof->log)
        return true;
    proof->log = log_open(proof->options.source, proof->options.cancel, fault);
    if (proof->log)
        proof->history = history_open(proof->options.history_dir, proof->log);
    return proof->log != nullptr;
}

/* A stream that has overtaken the ledger has seen for itself whether there was DDL. */
static void keep_up(struct proof *proof, const struct question *question)
{
    struct ledger *ledger = &proof->ledger;
    bool begun = ledger->until.file[0] != '\0';
    if (begun && position_compare(&question->at, &ledger->until) <= 0)
        return;
    if (begun && position_compare(&question->last_ddl, &ledger->until) < 0) {
        ledger->until = question->at;
        return;
    }
    ledger_restart(ledger, &question->at);
    today_release(&proof->today);
}

/* The first reason stands. */
[[gnu::format(printf, 2, 3)]] static void explain(struct inquiry *inquiry, const char *format, ...)
{
    if (inquiry->answer->reason[0])
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(inquiry->answer->reason, sizeof inquiry->answer->reason, format, arguments);
    va_end(arguments);
}

static void explain_mark(struct inquiry *inquiry, const struct mark *mark)
{
    char text[POSITION_TEXT_SIZE];
    struct position at = mark_position(mark);
    position_text(&at, text);
    if (mark->kind == MARK_DROPPED)
        explain(inquiry, "the table was dropped at %s", text);
    else if (mark->kind == MARK_OBSCURED)
        explain(inquiry, "the statement at %s may have changed the table", text);
    else
        explain(inquiry, "the DDL at %s does not say what it replaced", text);
}

static size_t weigh(const struct question *question, const struct definition *definition)
{
    if (!question->mapped)
        return definition && !definition->inverted ? 0 : SIZE_MAX;
    struct doubts doubts;
    table_release(describe_mapped(question->mapped, definition, &doubts));
    return doubts_weight(&doubts);
}

static bool is_settled(const struct inquiry *inquiry)
{
    return inquiry->weight == 0 && (inquiry->answer->definition || !inquiry->question->thorough);
}

static bool catch_up(struct inquiry *inquiry)
{
    struct proof *proof = inquiry->proof;
    if (ledger_catch_up(&proof->ledger, proof->log, proof->options.listener, inquiry->fault))
        return true;
    today_release(&proof->today);
    return false;
}

static bool ask_charset(struct inquiry *inquiry)
{
    struct log *log = inquiry->proof->log;
    const struct question *question = inquiry->question;
    struct table_name database = { question->table.db, "" };
    const struct charset *charset = nullptr;
    if (inquiry->charset_asked || !log->server)
        return true;
    inquiry->charset_asked = true;
    if (!log_refresh(log, inquiry->fault) ||
        !catalog_read_charset(log->server, database.db, &charset, inquiry->fault) ||
        !log_refresh(log, inquiry->fault) || !catch_up(inquiry))
        return false;
    if (!ledger_touches(&inquiry->proof->ledger, database, &question->at))
        inquiry->answer->database_charset = charset;
    return true;
}

/* Takes the definition, which may be NULL, as the answer if it is the best so far. */
static bool consider(struct inquiry *inquiry, struct definition *definition)
{
    struct answer *answer = inquiry->answer;
    if (!definition)
        return true;
    size_t weight = weigh(inquiry->question, definition);
    definition_hold(definition);
    bool ok = true;
    if (weight != 0 && weight != SIZE_MAX && definition_awaits_charset(definition)) {
        ok = ask_charset(inquiry);
        if (answer->database_charset) {
            struct definition *settled =
                definition_settle_charset(definition, answer->database_charset);
            definition_release(definition);
            definition = settled;
            weight = weigh(inquiry->question, definition);
        }
    }
    if (weight < inquiry->weight ||
        (weight == inquiry->weight && weight != SIZE_MAX && !answer->definition)) {
        inquiry->weight = weight;
        definition_release(answer->definition);
        answer->definition = definition_hold(definition);
    }
    definition_release(definition);
    return ok;
}

/* Follows the table to the name that it, or a copy of it, has now. False if it is lost. */
static bool follow(struct inquiry *inquiry)
{
    const struct ledger *ledger = &inquiry->proof->ledger;
    struct trail *trail = &inquiry->trail;
    ledger_follow(ledger, inquiry->question->table, &inquiry->question->at, trail);
    struct mark loss = trail->loss;
    while (trail->lost && ledger_follow_copy(ledger, trail))
        ;
    if (trail->lost)
        explain_mark(inquiry, &loss);
    return !trail->lost;
}

static void explain_finding(struct inquiry *inquiry, enum catalog_finding finding)
{
    if (finding == CATALOG_DENIED)
        explain(inquiry, "%s may not see its definition, and needs SELECT on it",
                server_facts(inquiry->proof->log->server)->account);
    else if (finding == CATALOG_MISSING)
        explain(inquiry, "the server no longer has the table");
    else if (finding == CATALOG_NOT_UNDERSTOOD)
        explain(inquiry, "its definition has a type or a form that rowtap does not know");
}

/* Sets `*stale` if a definition that was read ahead of need deserves another reading. */
static bool use_snapshot(struct inquiry *inquiry, const struct snapshot *snapshot, bool *stale)
{
    const struct question *question = inquiry->question;
    const struct mark *blame = nullptr;
    struct definition *then =
        trail_invert(&inquiry->trail, inquiry->trail.count, snapshot->definition, &blame);
    bool contradicted = then && question->mapped && weigh(question, then) == SIZE_MAX;
    *stale = snapshot->read_ahead && (contradicted || !snapshot->definition);
    if (!*stale) {
        explain_finding(inquiry, snapshot->finding);
        if (contradicted)
            explain(inquiry, "the table was changed by DDL that is not in the log");
        if (blame)
            explain_mark(inquiry, blame);
    }
    if (then && !contradicted)
        history_record(inquiry->proof->history, question->table, &question->at, then);
    today_forget(&inquiry->proof->today, inquiry->trail.table);
    bool ok = consider(inquiry, then);
    definition_release(then);
    return ok;
}

static bool try_catalog(struct inquiry *inquiry)
{
    struct proof *proof = inquiry->proof;
    for (int readings = 0; readings < MOST_READINGS; readings++) {
        if (!follow(inquiry))
            return true;
        struct table_name table = inquiry->trail.table;
        const struct snapshot *snapshot = today_find(&proof->today, table);
        if (snapshot && !ledger_touches(&proof->ledger, table, &snapshot->since)) {
            bool stale = false;
            if (!use_snapshot(inquiry, snapshot, &stale))
                return false;
            if (!stale)
                return true;
        }
        if (!today_read(&proof->today, proof->log, table, &proof->ledger.until, inquiry->fault)) {
            today_release(&proof->today);
            return false;
        }
        if (!catch_up(inquiry))
            return false;
    }
    return fault_set(inquiry->fault, FAULT_RETRY, nullptr, "DDL keeps changing %s.%s",
                     inquiry->question->table.db, inquiry->question->table.name);
}

/* How many of the trail's steps come before the anchor; or -1 if it is not on the trail. */
static long place_on_trail(const struct inquiry *inquiry, const struct anchor *anchor)
{
    const struct trail *trail = &inquiry->trail;
    struct position at = anchor_position(anchor);
    struct position end = trail->lost ? mark_position(&trail->loss) : inquiry->proof->ledger.until;
    if (position_compare(&at, &inquiry->question->at) < 0 || position_compare(&at, &end) > 0)
        return -1;
    size_t count = 0;
    for (; count < trail->count; count++) {
        struct position step = mark_position(&trail->steps[count]);
        if (position_compare(&at, &step) <= 0)
            break;
    }
    struct table_name name = count < trail->count ? trail->steps[count].table : trail->table;
    return table_names_equal(name, anchor->table) ? (long)count : -1;
}

/* A definition saved at a later position needs fewer steps back than today's. */
static bool try_later_history(struct inquiry *inquiry)
{
    size_t count = 0;
    const struct anchor *anchors = history_anchors(inquiry->proof->history, &count);
    ledger_follow(&inquiry->proof->ledger, inquiry->question->table, &inquiry->question->at,
                  &inquiry->trail);
    for (size_t i = 0; i < count; i++) {
        long steps = place_on_trail(inquiry, &anchors[i]);
        if (steps < 0)
            continue;
        const struct mark *blame = nullptr;
        struct definition *later = definition_from_saved(anchors[i].text);
        struct definition *then = trail_invert(&inquiry->trail, (size_t)steps, later, &blame);
        bool ok = consider(inquiry, then);
        definition_release(then);
        definition_release(later);
        return ok;
    }
    return true;
}

static bool try_past(struct inquiry *inquiry)
{
    struct proof *proof = inquiry->proof;
    const struct question *question = inquiry->question;
    if (proof->past_unreadable)
        return true;
    if (past_advance(&proof->past, proof->log, proof->history, &question->at, &question->last_ddl,
                     proof->options.listener, inquiry->fault))
        return consider(inquiry, schema_find(&proof->past.schema, question->table));
    proof->past_unreadable =
        inquiry->fault->kind == FAULT_CORRUPT || inquiry->fault->kind == FAULT_WITHHELD;
    return false;
}

/* Takes the outcome of a step. False if the stream must hear of its failure. */
static bool survive(struct inquiry *inquiry, bool ok)
{
    struct fault *fault = inquiry->fault;
    if (ok || fault->kind == FAULT_RETRY || fault->kind == FAULT_CANCELLED)
        return ok;
    explain(inquiry, "%s", fault->message);
    fault->kind = FAULT_NONE;
    return true;
}

static bool inquire(struct inquiry *inquiry)
{
    struct proof *proof = inquiry->proof;
    const struct question *question = inquiry->question;
    bool on_server = source_is_server(proof->options.source);
    bool may_look_back = question->mapped && (proof->options.has_past || on_server);
    if (!on_server)
        explain(inquiry, "the files do not hold its whole definition");
    if (!on_server && !may_look_back) {
        inquiry->answer->definition = definition_hold(question->known);
        return true;
    }
    if (!open_log(proof, inquiry->fault))
        return survive(inquiry, false);
    keep_up(proof, question);
    if (!survive(inquiry, consider(inquiry, question->known)))
        return false;
    if (on_server && !is_settled(inquiry) && !survive(inquiry, try_catalog(inquiry)))
        return false;
    if (on_server && !is_settled(inquiry) && !survive(inquiry, try_later_history(inquiry)))
        return false;
    return !may_look_back || is_settled(inquiry) || survive(inquiry, try_past(inquiry));
}

bool proof_find(struct proof *proof, const struct question *question, struct answer *answer,
                struct fault *fault)
{
    *answer = (struct answer){};
    struct inquiry inquiry = { proof, question, answer, weigh(question, nullptr), .fault = fault };
    bool ok = inquire(&inquiry);
    explain(&inquiry, "the server does not print all of its definition");
    trail_release(&inquiry.trail);
    if (!ok) {
        definition_release(answer->definition);
        answer->definition = nullptr;
    }
    return ok;
}

bool proof_find_charset(struct proof *proof, const struct question *question, struct answer *answer,
                        struct fault *fault)
{
    *answer = (struct answer){};
    struct inquiry inquiry = { proof, question, answer, .fault = fault };
    keep_up(proof, question);
    return survive(&inquiry, open_log(proof, fault) && ask_charset(&inquiry));
}

void proof_remember(struct proof *proof, const struct question *question)
{
    struct fault ignored = {};
    if (open_log(proof, &ignored))
        history_record(proof->history, question->table, &question->at, question->known);
}
