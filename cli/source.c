#include "cli/source.h"

#include <unistd.h>

#include "cli/print.h"
#include "shared/cache/list.h"
#include "shared/codec/config.h"
#include "shared/codec/manifest.h"
#include "shared/kube/kubeconfig.h"
#include "shared/os/file.h"

void sw_source_done(struct sw_source *source)
{
    sw_cache_free(source->cache);
    sw_kube_free(source->kube);
    sw_unref(source->config);
    sw_buf_done(&source->config_text);
}

const char *sw_source_namespace(const struct sw_source *source, const struct sw_options *options)
{
    if (options->namespace)
        return options->namespace;
    return source->config && *source->config->namespace ? source->config->namespace : "default";
}

bool sw_source_check_namespace(const struct sw_cluster_state *cluster, const char *namespace,
                               struct sw_error *err)
{
    return !namespace || sw_cluster_get(cluster, SW_KIND_NAMESPACE, namespace) ||
           sw_cow_map_get(cluster->gpu_pods, namespace) ||
           sw_fail(err, "there is no namespace \"%s\"", namespace);
}

const char *sw_source_name(const char *path)
{
    return sw_streq(path, "-") ? "stdin" : path;
}

struct json_object *sw_source_read_manifests(const char *path, bool is_snapshot,
                                             struct sw_error *err)
{
    SW_AUTO_BUF struct sw_buf text = {0};

    if (sw_streq(path, "-")
            ? !sw_buf_read_fd(&text, STDIN_FILENO, "stdin", SW_MANIFEST_MAX_BYTES, err)
            : !sw_buf_read_file(&text, path, SW_MANIFEST_MAX_BYTES, err))
        return NULL;

    struct json_object *documents = sw_manifest_parse(&text, is_snapshot, err);
    if (!documents)
        sw_error_in_file(err, sw_source_name(path));
    return documents;
}

static bool read_snapshots(struct sw_cache *cache, const sw_texts *paths, struct sw_error *err)
{
    SW_CLEANUP(sw_manifest_objects_done) struct sw_manifest_objects found_objects = {0};

    SW_EACH (path, *paths) {
        SW_AUTO_JSON struct json_object *documents = sw_source_read_manifests(*path, true, err);

        if (!documents)
            return false;
        if (!sw_manifest_visit(documents, sw_manifest_objects_add, &found_objects, err))
            return sw_error_in_file(err, sw_source_name(*path));
    }
    if (found_objects.objects[SW_KIND_NODE].count == 0)
        sw_print_problem(
            "warning: the snapshot has no nodes, so pods are judged only by what they ask for");
    for (enum sw_kind kind = 0; kind < SW_KIND_COUNT; kind++)
        sw_cache_replace(cache, kind, &found_objects.objects[kind]);
    return true;
}

bool sw_source_open(struct sw_source *source, const struct sw_options *options,
                    struct sw_error *err)
{
    if (options->config &&
        !sw_buf_read_file(&source->config_text, options->config, SW_CONFIG_MAX_BYTES, err))
        return false;

    SW_AUTO_UNREF const struct sw_settings *settings =
        sw_config_parse(sw_buf_text(&source->config_text), source->config_text.length, err);
    if (!settings)
        return sw_error_in_file(err, options->config);

    source->cache = sw_cache_new(settings);
    if (options->snapshots.count > 0)
        return read_snapshots(source->cache, &options->snapshots, err);

    source->config = sw_rest_config_find(options->kubeconfig, options->context, err);
    source->kube = source->config ? sw_kube_new(source->config, err) : NULL;
    return source->kube != NULL;
}

const struct sw_cluster_state *sw_source_read(struct sw_source *source, enum sw_reading reading,
                                              struct sw_error *err)
{
    for (enum sw_kind kind = 0; source->kube && kind < SW_KIND_COUNT; kind++) {
        enum sw_kind_use use = sw_kinds[kind].use;
        if (use == SW_USE_TO_PUBLISH ||
            (use == SW_USE_TO_DIAGNOSE && reading != SW_READ_TO_DIAGNOSE))
            continue;

        SW_CLEANUP(sw_listing_done) struct sw_listing listing = {0};
        bool needed =
            use == SW_USE_ALWAYS && (reading != SW_READ_PODS_IF_ALLOWED || kind != SW_KIND_POD);
        struct sw_error cause = {0};

        if (sw_kube_list(source->kube, kind, NULL, &listing, &cause)) {
            sw_cache_replace(source->cache, kind, &listing.objects);
        } else if (!needed && listing.response.status == SW_HTTP_FORBIDDEN) {
            sw_error_prefix(&cause, "warning: going on without %s", sw_kinds[kind].plural);
            sw_print_problem(cause.message);
        } else if (use == SW_USE_ALWAYS || listing.response.status != SW_HTTP_NOT_FOUND) {
            *err = cause;
            return NULL;
        }
    }
    return sw_cache_state(source->cache);
}
