/* applied.h: what applying some files of manifests would add to a cluster. */
#pragma once

#include "shared/codec/manifest.h"
#include "shared/codec/stray_requests.h"

#define SW_STDIN_NAME "stdin"

struct sw_manifest_file {
    const char *name;
    struct sw_object_file contents;

    /* If this is set, the file could not be read, and is empty. An error with no line names
     * the file itself. */
    const struct sw_error *error;
};
typedef SW_LIST(struct sw_manifest_file) sw_manifest_files;

/* The object that a pod or a request is part of. */
struct sw_origin {
    const char *file, *namespace, *kind;
    const char *name; /* its generateName if it has none */
};

/* The arguments of these callbacks are valid only during the call. */
struct sw_applied_visitor {
    /* It is called for each pod or template whose `gpu` is set, as sw_pod_as_created() gives it. */
    void (*pod)(void *context, const struct sw_origin *origin, const struct sw_pod *pod,
                const struct sw_json *spec);

    /* It is called for a GPU request outside any pod spec that can be read. May be NULL. */
    void (*stray_request)(void *context, const struct sw_origin *origin,
                          const struct sw_stray_request *request);
    void *context;

    /* It is called for each template that has nothing to do with GPUs. May be NULL. */
    void (*other_template)(void *context, const struct sw_origin *origin);

    /* It is called for each pod or template with no GPU that we know of, but with an extended
     * resource, which a config that we lack may name as one. May be NULL. */
    void (*extended_pod)(void *context, const struct sw_origin *origin, const struct sw_json *spec);

    /* It is called for each file that cannot be read, and for the first 20 such objects in one. The
     * error is as a file's. May be NULL. */
    void (*error)(void *context, const char *file, const struct sw_error *err);
};

/* Adds the files' namespaces, claims and classes to `*cluster`, and then visits their pods in
 * order. `namespace` stands in for a missing one. It continues after an error, and then returns
 * false, with the file and the line of the first in `err`. */
bool sw_manifests_apply(const struct sw_cluster_state **cluster, const sw_manifest_files *files,
                        const char *namespace, int64_t now,
                        const struct sw_applied_visitor *visitor, struct sw_error *err);

/* Only visits the pods, for files that have been applied already. */
bool sw_manifests_visit_pods(const struct sw_cluster_state *const *cluster,
                             const sw_manifest_files *files, const char *namespace, int64_t now,
                             const struct sw_applied_visitor *visitor, struct sw_error *err);
