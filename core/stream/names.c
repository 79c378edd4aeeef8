#include "core/stream/names.h"

#include <pthread.h>
#include <xxhash.h>

#include "core/base/memory.h"
#include "core/binlog/image.h"
#include "core/schema/follow.h"
#include "core/schema/schema_file.h"
#include "core/schema/secrets.h"
#include "core/stream/names_past.h"
#include "core/stream/names_today.h"
#include "core/stream/names_worker.h"

/* That a table has been looked up since the last DDL on it, so that doing it again is no use. */
struct verdict {
    uint64_t shape;               /* of the table map */
    const struct errand *pending; /* its answer is yet to be taken */
    char *reason;
};

struct names {
    struct proof_options options;
    bool never_wait;
    bool full_definitions;
    struct schema schema;
    struct map verdicts;
    struct position at; /* never goes back, though the rows of an XA transaction do */
    struct position last_ddl;

    struct proof *proof;
    struct worker *worker;
    struct log *glance; /* for today's definitions, while the worker has the other connection */
    pthread_mutex_t warning_lock;
    struct map warned;

    struct statement statement;
    struct effect_list effects;
    struct arena scratch;
    struct buffer key;
};

static void free_verdict(void *value)
{
    struct verdict *verdict = value;
    if (verdict)
        free(verdict->reason);
    free(verdict);
}

static void describe_log(struct names *names, const struct log *log, const struct position *start)
{
    struct position oldest = log_oldest(log);
    names->options.source = log->source;
    names->options.folds_names = log->server && server_facts(log->server)->folds_names;
    names->options.has_past = !log->is_pipe && position_compare(&oldest, start) < 0;
    names->schema.case_unknown = !log->server;
}

struct names *names_open(const struct names_options *options, struct fault *fault)
{
    struct names *names = memory_new(1, sizeof *names);
    names->options = (struct proof_options){ .history_dir = options->history_dir,
                                             .cancel = options->cancel,
                                             .listener = options->listener };
    names->never_wait = options->never_wait;
    names->full_definitions = options->full_definitions;
    names->at = names->last_ddl = options->start;
    pthread_mutex_init(&names->warning_lock, nullptr);
    describe_log(names, options->log, &options->start);
    names->proof = proof_new(&names->options);
    struct dialect server = { .mariadb = options->log->server &&
                                         server_facts(options->log->server)->mariadb,
                              .folds_names = names->options.folds_names };
    bool ok = true;
    if (options->saved)
        ok = schema_restore(&names->schema, options->saved, fault);
    else if (options->schema_file)
        ok = schema_load_file(&names->schema, options->schema_file, &server, options->listener,
                              fault);
    if (ok)
        return names;
    names_close(names);
    return nullptr;
}

void names_close(struct names *names)
{
    if (!names)
        return;
    worker_stop(names->worker);
    proof_free(names->proof);
    log_close(names->glance);
    schema_release(&names->schema);
    map_release(&names->verdicts, free_verdict);
    map_release(&names->warned, nullptr);
    pthread_mutex_destroy(&names->warning_lock);
    effect_list_release(&names->effects);
    arena_release(&names->scratch);
    buffer_release(&names->key);
    free(names);
}

void names_note_reading(struct names *names, uint64_t bytes)
{
    if (names->worker)
        worker_note_reading(names->worker, bytes);
}

json_t *names_save(struct names *names)
{
    return schema_save(&names->schema);
}

static void add_doubts(struct buffer *out, const struct table *table, const struct doubts *doubts)
{
    if (doubts->names == 1)
        buffer_add_text(out, "the name of 1 column is");
    else if (doubts->names)
        buffer_format(out, "the names of %zu columns are", doubts->names);
    else if (doubts->types)
        buffer_format(out, "the sign, character set, labels or type of %zu column%s is",
                      doubts->types, doubts->types == 1 ? "" : "s");
    else
        buffer_add_text(out, doubts->key ? "the key is" : "what a foreign key refers to is");
    buffer_format(out, " not certain in %s.%s", table->db, table->name);
}

/* From either thread. */
static void warn_once(struct names *names, const struct table *table)
{
    struct buffer room = {};
    struct bytes key = table_name_key((struct table_name){ table->db, table->name }, &room);
    pthread_mutex_lock(&names->warning_lock);
    bool first = !map_put(&names->warned, key, names);
    pthread_mutex_unlock(&names->warning_lock);
    buffer_release(&room);
    if (first)
        listener_notice(names->options.listener, NOTICE_WARNING, "%s", table->doubt);
}

/* With no reason, nobody has looked for more, and there is no warning. */
static struct table *make_table(struct names *names, const struct table *mapped,
                                const struct definition *definition, const char *reason,
                                struct fault *fault)
{
    struct doubts doubts;
    struct table *table = describe_mapped(mapped, definition, &doubts);
    if (table->names != NAMES_PROVEN) {
        struct buffer text = {};
        add_doubts(&text, table, &doubts);
        if (reason)
            buffer_format(&text,
                          ": %s; give --schema a file from mysqldump --no-data that holds at the "
                          "start position",
                          reason);
        table->doubt = arena_text(&table->arena, buffer_text(&text));
        buffer_release(&text);
        if (reason)
            warn_once(names, table);
    }
    if (image_prepare(table, fault))
        return table;
    table_release(table);
    return nullptr;
}

static void settle(void *context, const struct errand *errand)
{
    struct fault ignored = {};
    errand->unconfirmed->settled =
        make_table(context, errand->question.mapped, errand->answer.definition,
                   errand->answer.reason, &ignored);
}

static void take_answer(struct names *names, struct table_name table, const struct answer *answer,
                        struct verdict *verdict)
{
    schema_put(&names->schema, table, answer->definition);
    verdict->pending = nullptr;
    verdict->reason = memory_text(answer->reason);
}

static void collect_answers(struct names *names)
{
    for (struct errand *errand; names->worker && (errand = worker_collect(names->worker));) {
        struct table_name table = errand->question.table;
        struct verdict *verdict = map_get(&names->verdicts, table_name_key(table, &names->key));
        if (verdict && verdict->pending == errand)
            take_answer(names, table, &errand->answer, verdict);
        errand_free(errand);
    }
}

static void move_to(struct names *names, const struct position *at)
{
    collect_answers(names);
    if (position_compare(at, &names->at) > 0)
        names->at = *at;
}

void names_pass_gap(struct names *names, const struct position *at)
{
    move_to(names, at);
    schema_release(&names->schema);
    map_release(&names->verdicts, free_verdict);
    names->last_ddl = names->at;
}

static struct question question_about(const struct names *names, struct table_name table)
{
    return (struct question){ .table = table,
                              .known = schema_find(&names->schema, table),
                              .at = names->at,
                              .last_ddl = names->last_ddl,
                              .thorough = names->full_definitions };
}

static uint64_t shape_of(const struct table *mapped)
{
    uint64_t shape = 0;
    for (size_t i = 0; i < mapped->column_count; i++) {
        const struct column *column = &mapped->columns[i];
        uint64_t facts[] = { shape, column->wire_type, column->wire_meta, column->sign,
                             (uintptr_t)column->charset };
        shape = XXH3_64bits_withSeed(column->name, strlen(column->name),
                                     XXH3_64bits(facts, sizeof facts));
    }
    return shape;
}

static struct verdict *new_verdict(struct names *names, const struct question *question)
{
    struct verdict *verdict = memory_new(1, sizeof *verdict);
    verdict->shape = shape_of(question->mapped);
    free_verdict(map_put(&names->verdicts, table_name_key(question->table, &names->key), verdict));
    return verdict;
}

static bool start_worker(struct names *names, struct fault *fault)
{
    if (!names->worker)
        names->worker = names_worker_start(&names->options, settle, names, fault);
    return names->worker != nullptr;
}

/* Today's definition if it can be had at once, or else NULL. */
static struct definition *glance_at(struct names *names, struct table_name table)
{
    struct fault ignored = {};
    struct snapshot snapshot = {};
    if (!names->glance && source_is_server(names->options.source))
        names->glance = log_open(names->options.source, names->options.cancel, &ignored);
    if (names->glance)
        today_read_one(names->glance, table, &snapshot, &ignored);
    return snapshot.definition;
}

/* What is known, or else today's definition, stands in while the worker finds out. If the map has
 * `proven` all that is shown, only details are to come. */
static struct table *resolve_later(struct names *names, const struct question *question,
                                   bool proven, struct fault *fault)
{
    if (!start_worker(names, fault))
        return nullptr;
    struct definition *guess = question->known || proven ? definition_hold(question->known)
                                                         : glance_at(names, question->table);
    struct table *table = make_table(names, question->mapped, guess, nullptr, fault);
    definition_release(guess);
    if (!table)
        return nullptr;
    table->names = proven ? NAMES_PROVEN : NAMES_UNCONFIRMED;
    new_verdict(names, question)->pending = worker_ask(names->worker, question, table);
    return table;
}

static struct table *resolve_now(struct names *names, const struct question *question, bool wanted,
                                 struct fault *fault)
{
    struct answer answer;
    if (!proof_find(names->proof, question, &answer, fault))
        return nullptr;
    take_answer(names, question->table, &answer, new_verdict(names, question));
    if (answer.database_charset)
        schema_learn_charset(&names->schema, question->table.db, answer.database_charset);
    struct table *table = make_table(names, question->mapped, answer.definition,
                                     wanted ? answer.reason : nullptr, fault);
    definition_release(answer.definition);
    return table;
}

/* Without it, not even the end of a row can be found. */
static bool lacks_scale(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].scale == COLUMN_SCALE_UNKNOWN)
            return true;
    return false;
}

/* A schema file that names no database speaks for the first one that has a table of that name. */
static void adopt_unplaced(struct names *names, struct table_name table)
{
    struct table_name unplaced = { "", table.name };
    struct definition *definition = table.name ? schema_find(&names->schema, unplaced) : nullptr;
    if (!definition || !table.db[0] || schema_presence(&names->schema, table) != PRESENCE_UNKNOWN)
        return;
    schema_put(&names->schema, table, definition);
    schema_forget(&names->schema, unplaced);
}

static struct table_name name_of(struct names *names, const struct table *mapped)
{
    if (!names->options.folds_names)
        return (struct table_name){ mapped->db, mapped->name };
    return (struct table_name){ name_fold(mapped->db, &names->scratch),
                                name_fold(mapped->name, &names->scratch) };
}

struct table *names_resolve(struct names *names, const struct table *mapped,
                            const struct position *at, bool wanted, struct fault *fault)
{
    move_to(names, at);
    struct table_name name = name_of(names, mapped);
    adopt_unplaced(names, name);
    struct question question = question_about(names, name);
    question.mapped = mapped;
    struct doubts doubts;
    struct table *draft = describe_mapped(mapped, question.known, &doubts);
    bool needed = lacks_scale(draft);
    bool proven = draft->names == NAMES_PROVEN;
    bool enough = proven && !doubts.contradicted && (question.known || !names->full_definitions);
    table_release(draft);
    if (enough || !(wanted || needed))
        return make_table(names, mapped, question.known, nullptr, fault);
    const struct verdict *verdict = map_get(&names->verdicts, table_name_key(name, &names->key));
    if (verdict && !verdict->pending && verdict->shape == shape_of(mapped))
        return make_table(names, mapped, question.known, wanted ? verdict->reason : nullptr, fault);
    if (doubts.contradicted)
        question.known = nullptr;
    bool may_scan = source_is_server(names->options.source) || names->options.has_past;
    if (names->never_wait && may_scan && !needed)
        return resolve_later(names, &question, proven, fault);
    return resolve_now(names, &question, wanted, fault);
}

/* A mirror can follow a statement in place only if it has the definitions on both sides. */
static bool look_up_before(struct names *names, const struct ddl *ddl, struct fault *fault)
{
    struct question question = question_about(names, ddl->tables[0]);
    struct answer answer;
    bool creates = ddl->kind == DDL_CREATE_TABLE;
    if (!ddl->understood ||
        (!creates && (ddl->kind != DDL_ALTER_TABLE || ddl_keeps_rows_and_key(ddl))))
        return true;
    if (creates && !ddl->default_charset.option &&
        schema_database_charset(&names->schema, question.table.db).from_database) {
        if (!proof_find_charset(names->proof, &question, &answer, fault))
            return false;
        if (answer.database_charset)
            schema_learn_charset(&names->schema, question.table.db, answer.database_charset);
    } else if (!creates && !question.known) {
        if (!proof_find(names->proof, &question, &answer, fault))
            return false;
        schema_put(&names->schema, question.table, answer.definition);
        definition_release(answer.definition);
    }
    return true;
}

/* A later replay cannot work out what this statement destroys. */
static void remember_before(struct names *names, const struct ddl *ddl)
{
    struct fault ignored = {};
    if (ddl->kind != DDL_DROP_TABLES &&
        (ddl->kind != DDL_ALTER_TABLE || ddl_keeps_rows_and_key(ddl)))
        return;
    for (size_t i = 0; i < ddl->table_count; i++) {
        struct question question = question_about(names, ddl->tables[i]);
        if (question.known && !names->never_wait)
            proof_remember(names->proof, &question);
        else if (question.known && start_worker(names, &ignored))
            worker_ask(names->worker, &question, nullptr);
    }
}

static void forget_verdict(struct names *names, struct table_name table)
{
    if (table.name)
        free_verdict(map_remove(&names->verdicts, table_name_key(table, &names->key)));
}

static bool prepare_for_ddl(struct names *names, const struct ddl *ddl, struct fault *fault)
{
    for (size_t i = 0; i < ddl->table_count; i++)
        adopt_unplaced(names, ddl->tables[i]);
    adopt_unplaced(names, ddl->like);
    if (source_is_server(names->options.source) && ddl->table_count) {
        if (names->full_definitions && !names->never_wait && !look_up_before(names, ddl, fault))
            return false;
        if (names->options.history_dir)
            remember_before(names, ddl);
    }
    if (ddl->kind == DDL_OPAQUE || (ddl->kind != DDL_CREATE_DATABASE && !ddl->tables[0].name[0]) ||
        ddl->or_replace)
        map_release(&names->verdicts, free_verdict);
    for (size_t i = 0; i < ddl->table_count; i++)
        forget_verdict(names, ddl->tables[i]);
    forget_verdict(names, ddl->renamed);
    forget_verdict(names, ddl->other);
    names->last_ddl = names->at;
    return true;
}

static enum statement_kind kind_of(const struct ddl *ddl)
{
    if (ddl->kind == DDL_DML)
        return STATEMENT_DML;
    return ddl->kind == DDL_TRUNCATE && ddl->understood ? STATEMENT_TRUNCATE : STATEMENT_DDL;
}

const struct statement *names_apply(struct names *names, const struct query *query,
                                    const struct position *at, struct fault *fault)
{
    move_to(names, at);
    effect_list_release(&names->effects);
    arena_reset(&names->scratch);
    struct logged_sql logged = logged_sql_read(query, names->options.folds_names, &names->scratch);
    const struct ddl *ddl = ddl_parse_logged(&logged, &names->scratch);
    if (ddl_changes_definitions(ddl) && !prepare_for_ddl(names, ddl, fault))
        return nullptr;
    schema_follow(&names->schema, ddl, &names->effects, &names->scratch);
    names->statement = (struct statement){
        .kind = kind_of(ddl),
        .verb = ddl->verb,
        .object = ddl->object,
        .session_db = logged.db,
        .sql = secrets_remove(logged.sql, &logged.dialect, ddl, &names->scratch),
        .sql_mode = logged.dialect.sql_mode,
        .time_zone = (const char *)arena_copy(&names->scratch, query->time_zone).data,
        .microseconds = query->microseconds,
        .effects = names->effects.items,
        .effect_count = names->effects.count,
        .effects_complete = ddl->kind == DDL_DML ? ddl->understood : ddl->kind != DDL_OPAQUE,
    };
    return &names->statement;
}
