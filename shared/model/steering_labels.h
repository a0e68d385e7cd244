/* steering_labels.h: the labels that sliceward puts on nodes.
 *
 * A pod's required affinity cannot be changed, but a node's labels can. So steering gives a pod
 * fixed requirements against these labels, and the leader adds and removes the labels as the facts
 * change. Pods that are stored in the cluster name these keys and values, so they must not change.
 */
#pragma once

#include "shared/model/dra_inventory.h"
#include "shared/model/pod.h"

/* The record of a shared node's GPU labels, for instances that start while those are away. */
#define SW_ANNOTATION_GPU_LABELS SW_PREFIX "gpu-labels"

/* Tells the reader of a steered pod why it is steered. */
#define SW_ANNOTATION_STEERING SW_PREFIX "steering"

bool sw_is_steering_label(const char *key);

/* Is it one of the labels, below, that belong to one namespace's cap? */
bool sw_is_cap_label(const char *key);

/* Is it such a label, for a namespace other than this one? */
bool sw_is_foreign_cap_label(const char *key, const char *namespace);

/* A pod that asks for a resource named ".shared" is denied, not steered, so that has no label. */
bool sw_resource_has_shared_label(const char *resource);

/* "shared.sliceward.io/gpu" for nvidia.com/gpu. A node has it while that resource is shared, or
 * while its sharing is unknown. */
struct sw_label_key sw_shared_label_key(const char *resource);

/* The name of the sharing. Two values mark nodes where a pod may ask for several: "mps-one-gpu",
 * where replicas add up to a larger share, and "dra", where they are shares of distinct GPUs. */
const char *sw_shared_label_value(const struct sw_gpu_resource *resource, enum sw_sharing sharing);

/* A node has this label while DRA claims can share its GPUs: any claim, or only one that asks for
 * part of a GPU. The function gives NULL for a node that should not have it. */
#define SW_LABEL_SHARED_CLAIMS "shared." SW_PREFIX "claims"
#define SW_CLAIMS_SHARE_ALWAYS "always"
#define SW_CLAIMS_SHARE_ON_REQUEST "on-request"
const char *sw_claims_label_value(const struct sw_dra_inventory *dra);

/* "full.sliceward.io/NAMESPACE". A node has it while the namespace's cap has no room for one more
 * nvidia.com/gpu there. */
const char *sw_full_label_key(const char *namespace, struct sw_arena *arena);

/* "NAMESPACE.full.sliceward.io/HASH". A node has it while a pod with this request waits, and the
 * cap has no room for it there. A rollout's pods may exceed the cap, so with `of_revision` the
 * label is only for the pod's own ReplicaSet. */
const char *sw_request_label_key(const struct sw_pod *pod, bool of_revision,
                                 struct sw_arena *arena);

/* "NAMESPACE.full.sliceward.io/room-HASH". A shared node has it while a pod that requires it waits,
 * and the cap has room for it there. */
const char *sw_room_label_key(const struct sw_pod *pod, struct sw_arena *arena);
bool sw_requires_room_label(const sw_selector_term *term);

/* "NAMESPACE.full.sliceward.io/placed-HASH". A kubelet checks a pod's affinity when it admits the
 * pod, and again when it restarts, so a cap's label would fail the very pods that fill the cap. So
 * each such pod has a last term that requires only a label of its own. Its node gets that label in
 * the same write as any label that the pod avoids. `seed` must be new for each pod. */
const char *sw_placed_label_key(const char *namespace, const char *seed, struct sw_arena *arena);

/* The key of that kind, for any namespace, that the term requires, or NULL. */
const char *sw_placed_label_in(const sw_selector_term *term);
