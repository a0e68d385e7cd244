/* source.h: where a command gets its settings and its cluster. */
#pragma once

#include "cli/options.h"
#include "shared/cache/cache.h"
#include "shared/kube/api.h"

struct sw_source {
    struct sw_cache *cache;
    struct sw_buf config_text;           /* as it was read */
    const struct sw_rest_config *config; /* both NULL for a snapshot */
    struct sw_kube *kube;
};

void sw_source_done(struct sw_source *source);
#define SW_AUTO_SOURCE SW_CLEANUP(sw_source_done)

/* Takes a zeroed source. A snapshot is read into the fleet; a live cluster is not called yet. */
SW_MUST_USE bool sw_source_open(struct sw_source *source, const struct sw_options *options,
                                struct sw_error *err);

enum sw_reading {
    SW_READ_PODS_IF_ALLOWED,
    SW_READ_CLUSTER,
    SW_READ_TO_DIAGNOSE, /* ConfigMaps and quotas as well */
};

/* Lists a live cluster once, and returns a new view of the fleet, or NULL with `err` set. What a
 * command can do without is passed over with a warning if we may not read it. */
SW_MUST_USE const struct sw_cluster_state *
sw_source_read(struct sw_source *source, enum sw_reading reading, struct sw_error *err);

/* Reads a file of manifests, or standard input for "-". NULL with `err` naming the place. */
SW_MUST_USE struct json_object *sw_source_read_manifests(const char *path, bool is_snapshot,
                                                         struct sw_error *err);

/* How a path is named to the user. */
const char *sw_source_name(const char *path);

/* For what names none: that of -n, else the context's, else "default". */
const char *sw_source_namespace(const struct sw_source *source, const struct sw_options *options);

/* So that a mistyped -n does not pass for a clean namespace. `namespace` may be NULL. */
SW_MUST_USE bool sw_source_check_namespace(const struct sw_cluster_state *cluster,
                                           const char *namespace, struct sw_error *err);
