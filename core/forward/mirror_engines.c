/* Tables whose engine keeps other rows than the log says. `mirror->unions` has the members of each
 * MERGE table, selected or not, by database and name: what is written through one is logged under
 * its name and not under theirs. */
#include "core/base/memory.h"
#include "core/forward/mirror.h"
#include "core/source/catalog.h"

static char *explain(const struct engine *engine)
{
    return memory_format("the log does not describe a %s table (%s)", engine->name,
                         engine->blind_spot);
}

bool mirror_check_engine(const char *db, const char *name, const struct engine *engine,
                         struct fault *fault)
{
    if (!engine || !engine->blind_spot)
        return true;
    char *reason = explain(engine);
    fault_set(fault, FAULT_CONFIG, "leave it out with --exclude, or give it another engine",
              "%s.%s cannot be mirrored: %s", db, name, reason);
    free(reason);
    return false;
}

/* The table may have another engine by now, which its copy will tell. */
void mirror_judge_engine(struct mirror *mirror, struct mirrored *table, const struct engine *engine)
{
    if (!engine || !engine->blind_spot || table->phase == PHASE_WAITING)
        return;
    char *reason = explain(engine);
    mirror_mark_waiting(mirror, table, reason);
    free(reason);
}

static json_t *find_members(const struct mirror *mirror, const char *db, const char *name)
{
    return json_object_get(json_object_get(mirror->unions, db), name);
}

/* Makes the object if it is not there. */
static json_t *enter(json_t *outer, const char *name)
{
    if (!json_object_get(outer, name))
        json_object_set_new(outer, name, json_object());
    return json_object_get(outer, name);
}

static void forget_members(struct mirror *mirror, const char *db, const char *name)
{
    json_object_del(json_object_get(mirror->unions, db), name);
}

bool mirror_note_members(struct mirror *mirror, const struct table *definition)
{
    for (size_t i = 0; i < definition->member_count; i++) {
        json_t *members = enter(enter(mirror->unions, definition->db), definition->name);
        enter(enter(members, definition->members[i].db), definition->members[i].name);
    }
    return find_members(mirror, definition->db, definition->name) != nullptr;
}

void mirror_mark_members(struct mirror *mirror, const char *db, const char *name)
{
    const char *member_db;
    const char *member_name;
    json_t *names;
    json_t *unused;
    json_object_foreach(find_members(mirror, db, name), member_db, names)
    {
        json_object_foreach(names, member_name, unused)
        {
            struct mirrored *member = mirror_find(mirror, member_db, member_name);
            if (member)
                mirror_mark_stale(mirror, member, "it was written through a MERGE table");
        }
    }
}

struct finding {
    struct table_name table;
    const struct engine *engine;
};

struct survey {
    struct finding *findings;
    size_t count;
    struct arena arena;
};

static void note_finding(void *context, struct table_name table, const struct engine *engine)
{
    struct survey *survey = context;
    if (!engine->blind_spot && !engine->forgets_rows)
        return;
    survey->findings = memory_extend(survey->findings, survey->count, sizeof *survey->findings);
    survey->findings[survey->count++] = (struct finding){
        { arena_text(&survey->arena, table.db), arena_text(&survey->arena, table.name) }, engine
    };
}

static bool read_members(struct mirror *mirror, struct table_name name, struct fault *fault)
{
    struct table *definition = nullptr;
    if (!copier_define_if_allowed(&mirror->copier, name.db, name.name, &definition, fault))
        return false;
    if (definition)
        mirror_note_members(mirror, definition);
    table_release(definition);
    return true;
}

static bool take_finding(struct mirror *mirror, const struct finding *finding, bool of_all,
                         struct fault *fault)
{
    const struct engine *engine = finding->engine;
    if (engine->has_members && !read_members(mirror, finding->table, fault))
        return false;
    struct mirrored *table = mirror_find(mirror, finding->table.db, finding->table.name);
    if (!table || !mirror->can_read)
        return true;
    if (!of_all) {
        mirror_judge_engine(mirror, table, engine);
        return true;
    }
    /* The server logs that it emptied the table only when somebody next uses it. */
    if (engine->forgets_rows && rules_pass_op(mirror->base.session->rules, OP_DELETE))
        mirror_mark_stale(mirror, table, "a restart of the server may have emptied it");
    return mirror_check_engine(finding->table.db, finding->table.name, engine, fault);
}

bool mirror_survey_engines(struct mirror *mirror, const struct table_name *only,
                           struct fault *fault)
{
    if (!source_is_server(mirror->base.session->options->source))
        return true;
    struct survey survey = {};
    bool ok = copier_server(&mirror->copier, fault) &&
              catalog_list_engines(mirror->copier.server, only, note_finding, &survey, fault);
    for (size_t i = 0; ok && i < survey.count; i++)
        ok = take_finding(mirror, &survey.findings[i], !only, fault);
    if (survey.count)
        table_cache_release(&mirror->plans);
    free(survey.findings);
    arena_release(&survey.arena);
    return ok;
}

static bool meet_table(struct mirror *mirror, struct table_name name,
                       const struct table *definition, struct fault *fault)
{
    if (!definition || !definition->engine)
        return mirror_survey_engines(mirror, &name, fault);
    mirror_note_members(mirror, definition);
    struct mirrored *table = mirror_find(mirror, name.db, name.name);
    if (table)
        mirror_judge_engine(mirror, table, definition->engine);
    return true;
}

static bool follow_rename(struct mirror *mirror, const struct effect *effect, struct fault *fault)
{
    const struct mirrored *from = mirror_find(mirror, effect->db, effect->name);
    struct mirrored *to = mirror_find(mirror, effect->new_db, effect->new_name);
    if (to)
        to->may_ignore_keys = from && from->may_ignore_keys;
    /* The catalog knows a MERGE table only by its latest name. */
    mirror_mark_members(mirror, effect->new_db, effect->new_name);
    json_t *members = json_incref(find_members(mirror, effect->db, effect->name));
    forget_members(mirror, effect->db, effect->name);
    if (members)
        json_object_set_new(enter(mirror->unions, effect->new_db), effect->new_name, members);
    return meet_table(mirror, (struct table_name){ effect->new_db, effect->new_name },
                      effect->after, fault);
}

bool mirror_follow_engine(struct mirror *mirror, const struct effect *effect, struct fault *fault)
{
    struct table_name name = { effect->db, effect->name };
    struct mirrored *table = mirror_find(mirror, name.db, name.name);
    switch (effect->kind) {
    case EFFECT_CREATE:
        if (table)
            table->may_ignore_keys = false;
        [[fallthrough]];
    case EFFECT_ALTER:
        return meet_table(mirror, name, effect->after, fault);
    case EFFECT_RENAME:
        return follow_rename(mirror, effect, fault);
    case EFFECT_DROP:
        forget_members(mirror, name.db, name.name);
        break;
    case EFFECT_DROP_DATABASE:
        json_object_del(mirror->unions, name.db);
        break;
    case EFFECT_TRUNCATE:
    case EFFECT_ROWS:
        if (effect->before)
            mirror_note_members(mirror, effect->before);
        mirror_mark_members(mirror, name.db, name.name);
        break;
    case EFFECT_MENTION:
        break;
    }
    return true;
}
