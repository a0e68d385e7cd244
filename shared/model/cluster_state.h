/* cluster_state.h: one consistent state of a cluster, with the settings that it was read under.
 *
 * A state is reference-counted (refcount.h), and immutable once shared. The functions that change
 * one copy it first if anyone else holds it, which is cheap: nearly all of it stays shared with the
 * original.
 */
#pragma once

#include "shared/model/deleted_pods.h"
#include "shared/model/equivalent_nodes.h"
#include "shared/model/gpu_operator.h"
#include "shared/model/pod.h"

typedef SW_LIST(const void *) sw_objects;

/* What the placed pods on one node add up to. */
struct sw_occupancy {
    const char *node;
    int64_t pods, cpu_milli, memory_bytes;
    uint64_t gpu_pods; /* a hash that changes when a GPU pod comes or goes; 0 for none */
};

struct sw_cluster_state {
    const struct sw_settings *settings;
    const struct sw_node_equivalence *equivalence;
    struct sw_gpu_operator gpu_operator; /* as the nodes were derived with it */
    const struct sw_pool_discovery *discovery;
    enum sw_access access[SW_KIND_COUNT]; /* kept for DRA, volumes and the pools' kinds */

    /* By key. Nodes go in as `struct sw_node` and are kept as `struct sw_node_info`. Pods are kept
     * tied to their claims (pod_claims.h). */
    struct sw_cow_map *objects[SW_KIND_COUNT];
    struct sw_cow_map *gpu_pods;    /* the pods whose `gpu` is set, by namespace */
    struct sw_cow_map *placed_pods; /* those of them that are placed, by node */
    struct sw_cow_map *gpu_holders; /* those that are placed or planned, by namespace */
    struct sw_cow_map *claim_users; /* those that name a claim, by the claim's key */
    struct sw_cow_map *revisions;   /* how many of them each revision has, by its workload */
    struct sw_cow_map *occupancies; /* by node, of every kind of pod */

    struct sw_cow_map *refusing_claim_users; /* the claims' users that refuse to share */
    struct sw_cow_map *template_users;       /* the pods that name a claim template, by its key */
    struct sw_cow_map *slices;               /* NVIDIA's ResourceSlices, by node */

    struct sw_deleted_pods deleted_pods;

    /* The stored pods that ask for a GPU resource, by sw_pod_has_resource_tolerations(). */
    int64_t pods_with_tolerations, pods_without_tolerations;
};

struct sw_cluster_state *sw_cluster_new(const struct sw_settings *settings);

/* Borrowed from the state; NULL if absent. */
const void *sw_cluster_get(const struct sw_cluster_state *cluster, enum sw_kind kind,
                           const char *key);
const struct sw_node_info *sw_cluster_node(const struct sw_cluster_state *cluster,
                                           const char *name);
const struct sw_runtime_class *sw_cluster_runtime_class(const struct sw_cluster_state *cluster,
                                                        const struct sw_pod *pod);
const struct sw_occupancy *sw_cluster_occupancy(const struct sw_cluster_state *cluster,
                                                const char *node);

struct sw_gpu_operator sw_cluster_gpu_operator(const struct sw_cluster_state *cluster);
struct sw_node_context sw_cluster_node_context(const struct sw_cluster_state *cluster);

/* Replaces the caller's reference with one to the same pod, tied to this state's claims. */
void sw_cluster_tie_claims(const struct sw_cluster_state *cluster, const struct sw_pod **pod);

/* Is another placed pod using the same claim? `use` may be NULL. */
bool sw_claim_has_other_pods(const struct sw_cluster_state *cluster, const struct sw_pod *pod,
                             const struct sw_claim_use *use);

/* Does the pod's workload have GPU pods of another revision, as it does during a rollout? For a
 * DaemonSet, only a pod on the same node counts. */
bool sw_cluster_is_rolling_out(const struct sw_cluster_state *cluster, const struct sw_pod *pod);

/* The GPU pods that are placed on a node, oldest first. */
sw_pod_list sw_cluster_pods_on(const struct sw_cluster_state *cluster, const char *node,
                               struct sw_arena *arena);

/* These take their own references. */
void sw_cluster_put(const struct sw_cluster_state **cluster, enum sw_kind kind, const void *object,
                    int64_t now);
void sw_cluster_put_all(const struct sw_cluster_state **cluster, enum sw_kind kind,
                        const sw_objects *objects, int64_t now);
void sw_cluster_replace_all(const struct sw_cluster_state **cluster, enum sw_kind kind,
                            const sw_objects *objects, int64_t now);
void sw_cluster_remove(const struct sw_cluster_state **cluster, enum sw_kind kind, const char *key);
void sw_cluster_set_access(const struct sw_cluster_state **cluster, enum sw_kind kind,
                           enum sw_access access);
void sw_cluster_configure(const struct sw_cluster_state **cluster,
                          const struct sw_settings *settings);

/* Removes an object that the API server has deleted. A pod that shared a GPU is remembered for a
 * while (deleted_pods.h). */
void sw_cluster_delete(const struct sw_cluster_state **cluster, enum sw_kind kind, const char *key,
                       int64_t now);

/* Gives each `struct sw_observed_gpus` to its node, if that still exists. Only the nodes for which
 * something has changed are worked out again. If there is none, the state stays the same one. */
void sw_cluster_observe(const struct sw_cluster_state **cluster, const sw_objects *observations);

/* `after` was made from `before`, which is an earlier version of the state. This takes its node
 * infos for the nodes that are still as they were in `before`. */
void sw_cluster_take_nodes(const struct sw_cluster_state **cluster,
                           const struct sw_cluster_state *before,
                           const struct sw_cluster_state *after);

/* Drops the list's references. */
void sw_objects_unref(sw_objects *objects);
