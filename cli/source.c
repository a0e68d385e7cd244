#include "cli/source.h"

#include <errno.h>
#include <fts.h>
#include <unistd.h>

#include "cli/installed_config.h"
#include "shared/cache/list.h"
#include "shared/codec/config.h"
#include "shared/codec/pod.h"
#include "shared/json/yaml.h"
#include "shared/kube/rest_config.h"
#include "shared/os/file.h"

SW_DEFINE_CLEANUP(FTS *, fts_close)

void sw_source_done(struct sw_source *source)
{
    SW_EACH (file, source->files)
        json_object_put(file->documents);
    sw_arena_done(&source->arena);
    sw_unref(source->cluster);
    sw_cache_free(source->cache);
    sw_kube_free(source->kube);
    sw_unref(source->rest_config);
    sw_file_watch_done(&source->config);
}

bool sw_source_lacks_pods(const struct sw_source *source)
{
    const struct sw_pod *pod;

    SW_COW_EACH (pod, source->cluster->objects[SW_KIND_POD])
        return false;
    return !source->kube;
}

bool sw_source_check_pods(const struct sw_source *source, struct sw_error *err)
{
    return !sw_source_lacks_pods(source) ||
           sw_fail(err, "the snapshot has no pods, so it does not show what runs; make it with "
                        "`kubectl get nodes,namespaces,pods -A -o yaml`");
}

bool sw_source_check_namespace(const struct sw_source *source, const char *namespace,
                               struct sw_error *err)
{
    if (namespace && !sw_cluster_get(source->cluster, SW_KIND_NAMESPACE, namespace) &&
        !sw_cow_map_get(source->cluster->gpu_pods, namespace))
        return sw_fail(err, "there is no namespace \"%s\"", namespace);
    return true;
}

static const char *name_of(const char *path)
{
    return sw_streq(path, "-") ? SW_STDIN_NAME : path;
}

/* Returns NULL on failure. An error in the text has its line, and any other names the file. */
static struct json_object *read_documents(const char *path, enum sw_yaml_limit max_values,
                                          struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf text = {0};
    bool was_read = sw_streq(path, "-")
                        ? sw_buf_read_fd(&text, STDIN_FILENO, "stdin", SW_MANIFEST_MAX_BYTES, err)
                        : sw_buf_read_file(&text, path, SW_MANIFEST_MAX_BYTES, err);

    return was_read ? sw_yaml_parse(text.data, text.length, max_values, err) : NULL;
}

static void add_broken_file(struct sw_source *source, const char *path, const struct sw_error *err)
{
    *SW_PUSH(&source->arena, source->files) =
        (struct sw_manifest_file){sw_arena_text(&source->arena, name_of(path)), sw_json_new_array(),
                                  sw_arena_copy(&source->arena, err, 1, sizeof *err)};
}

static void add_unreadable_path(struct sw_source *source, const char *path, int cause)
{
    struct sw_error err = {0};

    sw_fail(&err, "cannot read %s: %s", path, strerror(cause));
    add_broken_file(source, path, &err);
}

static void add_file(struct sw_source *source, const char *path)
{
    struct sw_error err = {0};
    struct json_object *documents = read_documents(path, SW_MAX_MANIFEST_VALUES, &err);

    if (documents)
        *SW_PUSH(&source->arena, source->files) = (struct sw_manifest_file){
            .name = sw_arena_text(&source->arena, name_of(path)), .documents = documents};
    else
        add_broken_file(source, path, &err);
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static bool is_manifest_name(const char *name)
{
    const char *extension = strrchr(name, '.');

    return extension && (strcasecmp(extension, ".yaml") == 0 ||
                         strcasecmp(extension, ".yml") == 0 || strcasecmp(extension, ".json") == 0);
}

/* Reads a folder to any depth, in order of name, and skips whatever is hidden. */
static void add_path(struct sw_source *source, const char *path)
{
    SW_CLEANUP(fts_closep)
    FTS *walk =
        fts_open((char *const[]){(char *)path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    size_t before = source->files.count;
    if (!walk) {
        add_unreadable_path(source, path, errno);
        return;
    }

    for (FTSENT *entry = fts_read(walk); entry; entry = fts_read(walk)) {
        bool named = entry->fts_level == FTS_ROOTLEVEL;

        if (!named && entry->fts_name[0] == '.')
            fts_set(walk, entry, FTS_SKIP);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR)
            add_unreadable_path(source, entry->fts_path, entry->fts_errno);
        else if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC)
            continue;
        else if (named || is_manifest_name(entry->fts_name))
            add_file(source, entry->fts_path);
    }
    if (source->files.count == before) {
        struct sw_error err = {0};

        sw_fail(&err, "%s has no .yaml, .yml or .json file", path);
        add_broken_file(source, path, &err);
    }
}

static bool read_manifests(struct sw_source *source, sw_texts paths, struct sw_error *err)
{
    SW_EACH (path, paths) {
        if (sw_streq(*path, "-"))
            add_file(source, *path);
        else
            add_path(source, *path);
    }
    SW_EACH (file, source->files)
        if (file->error || json_object_array_length(file->documents) > 0)
            return true;
    /* A `helm template` that failed prints nothing, which must not look like a clean chart. */
    return sw_fail(err, "the input is empty");
}

static bool read_snapshots(struct sw_cache *cache, sw_texts paths, struct sw_error *err)
{
    SW_CLEANUP(sw_manifest_objects_done) struct sw_manifest_objects found = {0};

    SW_EACH (path, paths) {
        SW_AUTO_JSON struct json_object *documents =
            read_documents(*path, SW_MAX_SNAPSHOT_VALUES, err);

        if (!documents)
            return err->line > 0 ? sw_error_in_file(err, name_of(*path)) : false;
        if (!sw_manifest_visit(documents, sw_manifest_objects_add, &found, err))
            return sw_error_in_file(err, name_of(*path));
    }
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_cache_replace(cache, kind, &found.objects[kind]);

    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    if (found.objects[SW_KIND_NODE].count == 0 && cluster->discovery->all.count == 0)
        sw_print_problem(
            "warning: the snapshot has no nodes, so pods are judged only by what they request");
    return true;
}

static const struct sw_settings *read_config(struct sw_source *source, const char *path,
                                             struct sw_error *err)
{
    const struct sw_buf *text = &source->config.settled.text;

    if (path && !sw_file_watch_open(&source->config, path, SW_CONFIG_MAX_BYTES, err))
        return NULL;

    const struct sw_settings *settings = sw_config_parse(sw_buf_text(text), text->length, err);
    if (!settings)
        sw_error_in_file(err, path);
    return settings;
}

static bool open_source(struct sw_source *source, const struct sw_options *options,
                        bool may_use_installed_config, struct sw_error *err)
{
    SW_AUTO_UNREF const struct sw_settings *settings =
        read_config(source, sw_flag(options, "config"), err);
    SW_AUTO_UNREF const struct sw_settings *installed = NULL;

    if (!settings)
        return false;
    if (sw_flag(options, "snapshot")) {
        source->cache = sw_cache_new(settings);
        return read_snapshots(source->cache, sw_flag_values(options, "snapshot"), err);
    }

    source->rest_config =
        sw_rest_config_find(sw_flag(options, "kubeconfig"), sw_flag(options, "context"), err);
    source->kube = source->rest_config ? sw_kube_new(source->rest_config, err) : NULL;
    if (!source->kube ||
        (may_use_installed_config && !sw_installed_config_read(source->kube, &installed, err)))
        return false;
    source->cache = sw_cache_new(installed ? installed : settings);
    return true;
}

bool sw_source_open(struct sw_source *source, const struct sw_options *options,
                    struct sw_error *err)
{
    return open_source(source, options, false, err);
}

static bool has_volume_claims(struct sw_cache *cache)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(cache);
    const struct sw_pod *pod;

    SW_COW_EACH (pod, cluster->objects[SW_KIND_POD])
        if (pod->eviction.volume_claims.count > 0)
            return true;
    return false;
}

static bool is_wanted(const struct sw_source *source, enum sw_kind_use use, enum sw_reading reading)
{
    switch (use) {
    case SW_USE_ALWAYS:
    case SW_USE_IF_SERVED:
        return true;
    case SW_USE_FOR_MANIFESTS:
        return source->files.count > 0;
    case SW_USE_TO_CHECK:
        return reading == SW_READ_TO_CHECK;
    case SW_USE_TO_PLAN:
        return (reading == SW_READ_TO_CONSOLIDATE || reading == SW_READ_TO_PLAN) &&
               has_volume_claims(source->cache);
    case SW_USE_TO_DRAIN:
        return reading == SW_READ_TO_PLAN;
    case SW_USE_TO_DIAGNOSE:
        return reading == SW_READ_TO_DIAGNOSE;
    case SW_USE_FOR_POOLS:
    case SW_USE_TO_PUBLISH:
        break;
    }
    return false;
}

/* Without a GPU Operator, `doctor` looks for the device plugin's ConfigMap in every namespace. */
static void read_pool_kind(struct sw_source *source, enum sw_kind kind, enum sw_reading reading)
{
    SW_AUTO_UNREF const struct sw_cluster_state *cluster = sw_cache_state(source->cache);
    SW_CLEANUP(sw_listing_done)
    struct sw_listing listing = {.namespace = sw_kind_namespace(cluster, kind)};
    bool is_needed = sw_kind_need(cluster, kind) == SW_NEEDED ||
                     (kind == SW_KIND_CONFIG_MAP && reading == SW_READ_TO_DIAGNOSE);
    enum sw_access access = SW_ACCESS_ABSENT;
    struct sw_error cause = {0};

    if (is_needed && sw_kube_list(source->kube, kind, NULL, &listing, &cause)) {
        sw_cache_replace(source->cache, kind, &listing.objects);
        access = SW_ACCESS_READ;
    } else if (is_needed) {
        access = sw_listing_failure(&listing);
    }
    sw_cache_set_access(source->cache, kind, access);
    if (access == SW_ACCESS_FORBIDDEN || access == SW_ACCESS_FAILED) {
        sw_error_prefix(&cause, "warning: continuing without %s", sw_kinds[kind].plural);
        sw_print_problem(cause.message);
    }
}

bool sw_source_read(struct sw_source *source, const struct sw_options *options,
                    enum sw_reading reading, struct sw_error *err)
{
    const sw_texts paths = sw_flag_values(options, "filename");

    if (paths.count > 0 && !read_manifests(source, paths, err))
        return false;
    sw_pod_keep_all_labels(reading == SW_READ_TO_PLAN);
    if (!open_source(source, options, !sw_flag(options, "config"), err))
        return false;
    source->namespace = "default";
    if (sw_flag(options, "namespace"))
        source->namespace = sw_flag(options, "namespace");
    else if (source->rest_config && sw_is_set(source->rest_config->namespace))
        source->namespace = source->rest_config->namespace;

    for (enum sw_kind kind = 0; source->kube && kind < SW_KIND_COUNT; kind++) {
        enum sw_kind_use use = sw_kinds[kind].use;
        if (use == SW_USE_FOR_POOLS)
            read_pool_kind(source, kind, reading);
        if (!is_wanted(source, use, reading))
            continue;

        SW_CLEANUP(sw_listing_done) struct sw_listing listing = {0};
        bool needed = use == SW_USE_ALWAYS && (reading != SW_READ_TO_CHECK || kind != SW_KIND_POD);
        struct sw_error cause = {0};

        if (sw_kube_list(source->kube, kind, NULL, &listing, &cause)) {
            sw_cache_replace(source->cache, kind, &listing.objects);
            SW_EACH (text, listing.left_out)
                if (use == SW_USE_IF_SERVED)
                    *SW_PUSH(&source->arena, source->left_out) =
                        sw_arena_text(&source->arena, *text);
        } else if (!needed && listing.response.status == SW_HTTP_FORBIDDEN) {
            sw_error_prefix(&cause, "warning: continuing without %s", sw_kinds[kind].plural);
            /* Few users may read webhook configurations, and few namespaces are exempt. */
            if (use != SW_USE_TO_CHECK)
                sw_print_problem(cause.message);
        } else if (use == SW_USE_ALWAYS || listing.response.status != SW_HTTP_NOT_FOUND) {
            source->is_forbidden = listing.response.status == SW_HTTP_FORBIDDEN;
            *err = cause;
            return false;
        }
    }
    source->cluster = sw_cache_state(source->cache);
    return true;
}
