#include "cli/source.h"

#include "cli/input_files.h"
#include "cli/installed_config.h"
#include "shared/cache/list.h"
#include "shared/codec/config.h"
#include "shared/codec/pod.h"
#include "shared/kube/rest_config.h"

void sw_source_done(struct sw_source *source)
{
    SW_EACH (file, source->files)
        sw_object_file_done(&file->contents);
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

static bool read_snapshots(struct sw_cache *cache, sw_texts paths, struct sw_error *err)
{
    SW_CLEANUP(sw_manifest_objects_done) struct sw_manifest_objects found = {0};

    SW_EACH (path, paths)
        if (!sw_read_snapshot(*path, &found, err))
            return false;
    /* Pods come last, or each of DRA's kinds would tie them to their claims again. */
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        if (kind != SW_KIND_POD)
            sw_cache_replace(cache, kind, &found.objects[kind]);
    sw_cache_replace(cache, SW_KIND_POD, &found.objects[SW_KIND_POD]);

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

    if (paths.count > 0 && !sw_read_manifests(paths, &source->files, &source->arena, err))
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
