/* sharing.h: how NVIDIA, the clouds and the fractional schedulers spell GPUs and their sharing.
 * A new dialect is a row in one of the tables in sharing.c; `make manifests` tells the chart. */
#pragma once

#include "shared/model/labels.h"

#define SW_GPU "nvidia.com/gpu"
#define SW_SHARED_SUFFIX ".shared"
#define SW_LABEL_PRODUCT "nvidia.com/gpu.product"
#define SW_LABEL_STRATEGY "nvidia.com/gpu.sharing-strategy"
#define SW_LABEL_GKE_ACCELERATOR "cloud.google.com/gke-accelerator"
#define SW_LABEL_GKE_STRATEGY "cloud.google.com/gke-gpu-sharing-strategy"
#define SW_LABEL_GKE_CLIENTS "cloud.google.com/gke-max-shared-clients-per-gpu"
#define SW_LABEL_HOSTNAME "kubernetes.io/hostname"
#define SW_POOL_LABELS \
    "cloud.google.com/gke-nodepool", "karpenter.sh/nodepool", "eks.amazonaws.com/nodegroup", \
        "kubernetes.azure.com/agentpool"

/* When signs disagree, the later one here wins. */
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
const char *sw_sharing_name(enum sw_sharing sharing);

/* Is this a GPU resource that nodes advertise? */
bool sw_resource_is_gpu(const char *resource);

/* Does the name alone say that it is shared? */
bool sw_resource_is_shared(const char *resource);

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

/* The strongest sign among them. */
enum sw_sharing sw_labels_sharing(const sw_labels *labels, const char *resource);

/* Adds the labels that mark `resource` as shared on any node, now or later. */
void sw_add_sharing_labels(sw_selector_term *marks, struct sw_arena *arena, const char *resource);

/* A pod there holds a whole card only so that pods which ask for fractions may use it. */
bool sw_namespace_reserves_gpus(const char *namespace);

/* One way for a pod to ask for part of a card. */
struct sw_fraction_key {
    const char *name; /* a resource, or a pod annotation */
    const char *mechanism;
    bool is_annotation;
    enum sw_fraction_unit {
        SW_FRACTION_OF_ONE,
        SW_FRACTION_PERCENT,
        SW_FRACTION_MIB,
        SW_FRACTION_ANY, /* the unit is a setting of the cluster: no amount is surely whole */
    } unit;
};

/* NULL if `name` is no such key. */
const struct sw_fraction_key *sw_fraction_key_find(const char *name, bool is_annotation);

/* The part of a GPU that `amount` asks for, up to 1. Every mechanism takes 0 to mean no limit. It
 * is NaN if the amount cannot be read, or depends on a `gpu_mib` that is 0 for unknown. */
double sw_fraction_share(const struct sw_fraction_key *key, const char *amount, int64_t gpu_mib);
