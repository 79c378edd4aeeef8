/* Files in HDFS. All drafts gather in one local spill, and each is uploaded whole. */
#include "core/base/memory.h"
#include "core/base/spill.h"
#include "sinks/files/store.h"
#include "sinks/files/webhdfs.h"

struct extent {
    uint64_t offset;
    size_t size;
};

struct extents {
    struct extent *items;
    size_t count;
};

struct webhdfs_store {
    struct store base;
    struct webhdfs *hdfs;
    char *root;
    mode_t file_mode;
    struct spill spill;
    struct extents *drafts;
    size_t draft_count;
    struct buffer path;
    struct buffer parameters;
};

struct upload {
    struct spill *spill;
    const struct extent *next;
};

/* Borrows from the store until the next one is made. */
static struct webhdfs_call call_of(struct webhdfs_store *hdfs, const char *method,
                                   const char *operation, const char *path, const char *parameters)
{
    hdfs->path.size = 0;
    buffer_format(&hdfs->path, "%s%s", hdfs->root, path);
    return (struct webhdfs_call){ .method = method,
                                  .operation = operation,
                                  .path = buffer_text(&hdfs->path),
                                  .parameters = parameters };
}

static const char *permission(struct webhdfs_store *hdfs, const char *lead, mode_t mode)
{
    hdfs->parameters.size = 0;
    buffer_format(&hdfs->parameters, "%s&permission=%o", lead, mode);
    return buffer_text(&hdfs->parameters);
}

static bool ask_yes_or_no(struct webhdfs_store *hdfs, struct webhdfs_call call, bool *yes,
                          struct fault *fault)
{
    json_t *answer = nullptr;
    bool answered = webhdfs_call(hdfs->hdfs, &call, &answer, fault);
    *yes = json_is_true(json_object_get(answer, "boolean"));
    return answered;
}

/* Sets `*size` to -1 for a path that is not there. */
static bool read_size(struct webhdfs_store *hdfs, const char *path, int64_t *size,
                      struct fault *fault)
{
    struct webhdfs_call call = call_of(hdfs, "GET", "GETFILESTATUS", path, nullptr);
    call.may_be_absent = true;
    json_t *answer = nullptr;
    bool answered = webhdfs_call(hdfs->hdfs, &call, &answer, fault);
    *size =
        answer
            ? json_integer_value(json_object_get(json_object_get(answer, "FileStatus"), "length"))
            : -1;
    return answered;
}

static bool probe(struct store *store, struct fault *fault)
{
    return read_size((struct webhdfs_store *)store, "", &(int64_t){}, fault);
}

static bool report_refusal(const struct webhdfs_store *hdfs, const char *verb, const char *path,
                           struct fault *fault)
{
    return fault_set(fault, FAULT_RETRY, "see the NameNode's log", "HDFS did not %s %s%s", verb,
                     hdfs->root, path);
}

static bool make_folder(struct store *store, const char *path, struct fault *fault)
{
    struct webhdfs_store *hdfs = (struct webhdfs_store *)store;
    const char *parameters = permission(hdfs, "", store_folder_mode(hdfs->file_mode));
    bool made = false;
    return ask_yes_or_no(hdfs, call_of(hdfs, "PUT", "MKDIRS", path, parameters), &made, fault) &&
           (made || report_refusal(hdfs, "make the folder", path, fault));
}

static bool append(struct store *store, const struct store_draft *draft, struct bytes bytes,
                   struct fault *fault)
{
    struct webhdfs_store *hdfs = (struct webhdfs_store *)store;
    for (; hdfs->draft_count <= draft->number; hdfs->draft_count++)
        hdfs->drafts = memory_extend(hdfs->drafts, hdfs->draft_count, sizeof *hdfs->drafts);
    struct extents *extents = &hdfs->drafts[draft->number];
    extents->items = memory_extend(extents->items, extents->count, sizeof *extents->items);
    extents->items[extents->count++] = (struct extent){ spill_size(&hdfs->spill), bytes.size };
    return spill_add(&hdfs->spill, bytes, fault);
}

static bool read_extent(void *context, struct bytes *piece, struct fault *fault)
{
    struct upload *upload = context;
    const struct extent *extent = upload->next++;
    return spill_read(upload->spill, extent->offset, extent->size, piece, fault);
}

static bool seal(struct store *store, const struct store_draft *draft, struct fault *fault)
{
    struct webhdfs_store *hdfs = (struct webhdfs_store *)store;
    struct upload upload = { &hdfs->spill, hdfs->drafts[draft->number].items };
    /* HttpFS, and Hadoop before 2.8, ignore the flag. */
    const char *parameters =
        permission(hdfs, "&overwrite=true&createflag=CREATE%2CSYNC_BLOCK", hdfs->file_mode);
    struct webhdfs_call call = call_of(hdfs, "PUT", "CREATE", draft->path, parameters);
    int64_t size = 0;
    return webhdfs_create(hdfs->hdfs, &call, read_extent, &upload, draft->size, fault) &&
           read_size(hdfs, draft->path, &size, fault) &&
           ((uint64_t)size == draft->size ||
            fault_set(fault, FAULT_RETRY,
                      "check the folder's space quota, safe mode, and the DataNode's log",
                      "HDFS did not keep all of %s%s", hdfs->root, draft->path));
}

static bool rename_draft(struct webhdfs_store *hdfs, const char *draft, const char *path,
                         bool *renamed, struct fault *fault)
{
    hdfs->parameters.size = 0;
    buffer_add_text(&hdfs->parameters, "&destination=");
    url_add_encoded(&hdfs->parameters, bytes_of_text(hdfs->root), "/");
    url_add_encoded(&hdfs->parameters, bytes_of_text(path), "/");
    const char *parameters = buffer_text(&hdfs->parameters);
    struct webhdfs_call call = call_of(hdfs, "PUT", "RENAME", draft, parameters);
    call.may_be_absent = true;
    return ask_yes_or_no(hdfs, call, renamed, fault) ||
           fault_locate(fault, "cannot publish %s%s", hdfs->root, path);
}

/* A refusal does not say why: the draft may be gone, the name taken, or the folder missing. */
static bool publish(struct store *store, const char *draft, const char *folder, const char *path,
                    struct fault *fault)
{
    struct webhdfs_store *hdfs = (struct webhdfs_store *)store;
    bool renamed = false;
    int64_t size = 0;
    if (!rename_draft(hdfs, draft, path, &renamed, fault) ||
        (!renamed && !read_size(hdfs, draft, &size, fault)))
        return false;
    if (renamed || size < 0)
        return true;
    if (!read_size(hdfs, path, &size, fault))
        return false;
    if (size >= 0)
        return store_refuse_to_replace(hdfs->root, path, fault);
    return make_folder(store, folder, fault) && rename_draft(hdfs, draft, path, &renamed, fault) &&
           (renamed || report_refusal(hdfs, "rename a file to", path, fault));
}

static void forget_drafts(struct webhdfs_store *hdfs)
{
    for (size_t i = 0; i < hdfs->draft_count; i++)
        free(hdfs->drafts[i].items);
    free(hdfs->drafts);
    hdfs->drafts = nullptr;
    hdfs->draft_count = 0;
    spill_release(&hdfs->spill);
}

static bool remove_path(struct webhdfs_store *hdfs, const char *path, struct fault *fault)
{
    return ask_yes_or_no(hdfs, call_of(hdfs, "DELETE", "DELETE", path, "&recursive=false"),
                         &(bool){}, fault);
}

static bool remove_drafts(struct store *store, const char *path, uint64_t fence,
                          struct fault *fault)
{
    struct webhdfs_store *hdfs = (struct webhdfs_store *)store;
    struct webhdfs_call call = call_of(hdfs, "GET", "LISTSTATUS", path, nullptr);
    call.may_be_absent = true;
    json_t *answer = nullptr;
    bool ok = webhdfs_call(hdfs->hdfs, &call, &answer, fault);
    json_t *files =
        json_incref(json_object_get(json_object_get(answer, "FileStatuses"), "FileStatus"));
    for (size_t i = 0; ok && i < json_array_size(files); i++) {
        const char *name =
            json_string_value(json_object_get(json_array_get(files, i), "pathSuffix"));
        if (!name || strchr(name, '/') || !store_is_stale(name, fence))
            continue;
        char *draft = memory_format("%s/%s", path, name);
        ok = remove_path(hdfs, draft, fault);
        free(draft);
    }
    json_decref(files);
    return ok;
}

static void remove_folder(struct store *store, const char *path)
{
    struct webhdfs_store *hdfs = (struct webhdfs_store *)store;
    forget_drafts(hdfs);
    remove_path(hdfs, path, &(struct fault){});
}

static void close_store(struct store *store)
{
    struct webhdfs_store *hdfs = (struct webhdfs_store *)store;
    forget_drafts(hdfs);
    webhdfs_free(hdfs->hdfs);
    free(hdfs->root);
    buffer_release(&hdfs->path);
    buffer_release(&hdfs->parameters);
    free(hdfs);
}

struct store *webhdfs_store_open(const struct sink_options *options, const struct url *url,
                                 const char *root, mode_t file_mode, struct fault *fault)
{
    static const struct store_type type = {
        .probe = probe,
        .make_folder = make_folder,
        .append = append,
        .seal = seal,
        .publish = publish,
        .remove_drafts = remove_drafts,
        .remove_folder = remove_folder,
        .close = close_store,
    };
    struct webhdfs *client = webhdfs_new(options, url, fault);
    if (!client)
        return nullptr;
    struct webhdfs_store *hdfs = memory_new(1, sizeof *hdfs);
    hdfs->base.type = &type;
    hdfs->hdfs = client;
    hdfs->root = memory_text(root);
    hdfs->file_mode = file_mode;
    return &hdfs->base;
}
