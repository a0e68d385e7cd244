/* sharing.h: the resources, labels and annotations with which NVIDIA, the clouds and the fractional
 * schedulers name GPUs and their sharing. CONTRIBUTING.md shows how to add a sharing mechanism. */
#pragma once

#include "shared/model/labels.h"

#define SW_GPU "nvidia.com/gpu"
#define SW_SHARED_SUFFIX ".shared"
#define SW_LABEL_PRODUCT "nvidia.com/gpu.product"
#define SW_LABEL_STRATEGY "nvidia.com/gpu.sharing-strategy"
#define SW_LABEL_GKE_ACCELERATOR "cloud.google.com/gke-accelerator"
#define SW_LABEL_GKE_STRATEGY "cloud.google.com/gke-gpu-sharing-strategy"
#define SW_LABEL_GKE_CLIENTS "cloud.google.com/gke-max-shared-clients-per-gpu"
#define SW_LABEL_GKE_PARTITION "cloud.google.com/gke-gpu-partition-size"
#define SW_LABEL_COMPUTE_CLASS "cloud.google.com/compute-class"
#define SW_LABEL_INSTANCE_TYPE "node.kubernetes.io/instance-type"
#define SW_LABEL_HOSTNAME "kubernetes.io/hostname"
#define SW_LABEL_ZONE "topology.kubernetes.io/zone"
/* A plan gives this label to the nodes of a new pool, where no cloud's label names pools. */
#define SW_LABEL_POOL "sliceward.io/pool"
#define SW_POOL_LABELS \
    "cloud.google.com/gke-nodepool", "karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", \
        "kubernetes.azure.com/agentpool"

/* When labels disagree, the later value in this list wins. */
enum sw_sharing {
    SW_SHARING_NONE,
    SW_SHARING_UNKNOWN,
    SW_SHARING_TIME_SLICING,
    SW_SHARING_MPS,
};

static inline bool sw_is_surely_shared(enum sw_sharing sharing)
{
    return sharing > SW_SHARING_UNKNOWN;
}

/* "none", "unknown", "time-slicing" or "mps". */
extern const char *const sw_sharing_names[];

/* Is this a GPU resource that nodes advertise, under its default name? */
bool sw_resource_is_gpu(const char *resource);

/* Does the name alone say that it is shared? */
bool sw_resource_is_shared(const char *resource);

/* The length of the name without ".shared". */
size_t sw_unshared_length(const char *resource);

/* "1g.10gb" or "1g.10gb.shared" for a MIG resource; else NULL. */
const char *sw_resource_mig_profile(const char *resource);

/* Is it handed out by NVIDIA's device plugin, or by GKE's? */
bool sw_resource_is_nvidia(const char *resource);

struct sw_label_key {
    char text[128];
};

/* The key under which NVIDIA describes a resource: "nvidia.com/mig-1g.10gb.count" for "count". */
struct sw_label_key sw_resource_label(const char *resource, const char *property);

/* What one node label says about the sharing of `resource`. */
enum sw_sharing sw_label_sharing(const char *resource, const char *key, const char *value);

/* The strongest sharing that any of the labels shows. */
enum sw_sharing sw_labels_sharing(const sw_labels *labels, const char *resource);

/* The strategy labels, with the values that show `resource` as shared on any node, now or later. */
sw_selector_term sw_strategy_labels(const char *resource, struct sw_arena *arena);

/* A resource or an annotation with which a pod asks a sharing mechanism for GPUs. */
struct sw_mechanism_key {
    const char *mechanism;
    const char *name; /* a "*" stands for the name of a container */
    enum sw_key_place {
        SW_KEY_RESOURCE,   /* in a container's limits, and nodes advertise it */
        SW_KEY_LIMIT,      /* in a container's limits, beside a resource that picks the node */
        SW_KEY_ANNOTATION, /* on the pod */
    } place;
    enum sw_key_unit {
        SW_AMOUNT_GPUS,     /* a count of GPUs; all the other units ask for part of one */
        SW_AMOUNT_FRACTION, /* 1 is a whole GPU */
        SW_AMOUNT_PERCENT,
        SW_AMOUNT_MIB,
        SW_AMOUNT_BYTES,
        SW_AMOUNT_UNKNOWN, /* the cluster sets the unit, so any amount counts as a part */
    } unit;
    enum sw_key_role {
        SW_ROLE_REQUEST,
        SW_ROLE_CEILING,   /* it stands in for the request if there is none */
        SW_ROLE_EXCLUSIVE, /* all of it keeps other pods off the GPU, whatever else is asked for */
    } role;
};

extern const struct sw_mechanism_key sw_mechanism_keys[];
extern const size_t sw_mechanism_key_count;

/* A key that was given another name when its mechanism was installed. */
struct sw_renamed_key {
    const char *name;
    const struct sw_mechanism_key *original;
};
typedef SW_LIST(struct sw_renamed_key) sw_renamed_keys;

/* Finds a key by its default name, or by one in `renamed`, which may be NULL. Returns NULL if there
 * is no such key. */
const struct sw_mechanism_key *sw_mechanism_key_find(const sw_renamed_keys *renamed,
                                                     const char *name, bool is_annotation);

/* As sw_resource_is_gpu(), but it also knows the names in `renamed`. */
bool sw_resource_is_advertised(const sw_renamed_keys *renamed, const char *resource);

/* The name that an advertised resource has by default; `resource` itself if it was not renamed. */
const char *sw_resource_default_name(const sw_renamed_keys *renamed, const char *resource);

/* A resource looks like part of a GPU if its name in lower case has a word from each list. */
extern const char *const sw_gpu_words[], *const sw_part_words[];
bool sw_resource_looks_like_gpu_part(const char *resource);

/* The part of a GPU that `amount` asks for, up to 1. Every mechanism takes 0 to mean no limit. It
 * is NaN if the amount cannot be read, or depends on a `gpu_mib` that is 0 for unknown. */
double sw_fraction_share(const struct sw_mechanism_key *key, const char *amount, int64_t gpu_mib);
