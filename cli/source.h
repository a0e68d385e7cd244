/* source.h: where a command gets its settings, its cluster and its manifests. */
#pragma once

#include "cli/options.h"
#include "shared/cache/cache.h"
#include "shared/codec/applied.h"
#include "shared/os/file_watch.h"

struct sw_source {
    struct sw_cache *cache;
    struct sw_file_watch config;              /* zeroed without --config */
    const struct sw_rest_config *rest_config; /* this and `kube` are NULL for a snapshot */
    struct sw_kube *kube;

    /* sw_source_read() sets these. */
    const struct sw_cluster_state *cluster;
    const char *namespace;   /* for objects that name none: -n, or kubectl's, or "default" */
    sw_manifest_files files; /* those that -f names */
    sw_texts left_out;       /* the DRA objects that could not be read, each with the cause */
    struct sw_arena arena;

    /* It failed because the user may not read the whole cluster. All but `cluster` is set. */
    bool is_forbidden;
};

void sw_source_done(struct sw_source *source);
#define SW_AUTO_SOURCE SW_CLEANUP(sw_source_done)

/* Takes a zeroed source. A snapshot is read into the cache, but a live cluster is not called yet.
 */
SW_MUST_USE bool sw_source_open(struct sw_source *source, const struct sw_options *options,
                                struct sw_error *err);

enum sw_reading {
    SW_READ_TO_CHECK, /* this adds webhook configurations, and can do without pods */
    SW_READ_CLUSTER,
    SW_READ_TO_CONSOLIDATE, /* this adds volumes and their claims, if a pod has any */
    SW_READ_TO_PLAN,        /* this adds those, PodDisruptionBudgets and every pod's labels */
    SW_READ_TO_DIAGNOSE,    /* this adds ResourceQuotas, and may add more ConfigMaps */
};

/* Opens a zeroed source, reads the manifests, and lists a live cluster once. If we may not list a
 * kind of object that the command can do without, it prints a warning and continues. Without
 * --config, it takes the installed config (installed_config.h). */
SW_MUST_USE bool sw_source_read(struct sw_source *source, const struct sw_options *options,
                                enum sw_reading reading, struct sw_error *err);

/* A snapshot with no pods at all was made without them, so it does not say that the GPUs are free.
 */
bool sw_source_lacks_pods(const struct sw_source *source);

/* Fails for such a snapshot. */
SW_MUST_USE bool sw_source_check_pods(const struct sw_source *source, struct sw_error *err);

/* Fails if the namespace does not exist, so that a mistyped -n does not look like a clean result.
 * `namespace` may be NULL. */
SW_MUST_USE bool sw_source_check_namespace(const struct sw_source *source, const char *namespace,
                                           struct sw_error *err);
