/* objects.h: the Kubernetes objects that we keep, cut down to what we read. Each is
 * reference-counted (refcount.h) and starts with `struct sw_meta`. Text is never NULL. */
#pragma once

#include "shared/base/refcount.h"
#include "shared/model/sharing.h"

enum sw_kind {
    SW_KIND_NODE,
    SW_KIND_NAMESPACE,
    SW_KIND_POD,
    SW_KIND_CLAIM,
    SW_KIND_CLAIM_TEMPLATE,
    SW_KIND_DEVICE_CLASS,
    SW_KIND_RESOURCE_SLICE,
    SW_KIND_NODE_TWIN,
    SW_KIND_WORKLOAD_PROFILE,
    SW_KIND_CLUSTER_POLICY,
    SW_KIND_CONFIG_MAP,
    SW_KIND_QUOTA,
    SW_KIND_RUNTIME_CLASS,
    SW_KIND_WEBHOOK_CONFIG,
    SW_KIND_NODE_POOL,
    SW_KIND_NODE_CLASS,
    SW_KIND_COMPUTE_CLASS,
    SW_KIND_MACHINE_DEPLOYMENT,
    SW_KIND_MACHINE_SET,
    SW_KIND_VOLUME_CLAIM,
    SW_KIND_VOLUME,
    SW_KIND_DISRUPTION_BUDGET,
    SW_KIND_COUNT,
};

/* How the last attempt to list a kind went. */
enum sw_access {
    SW_ACCESS_UNTRIED, /* as in a snapshot */
    SW_ACCESS_PENDING,
    SW_ACCESS_READ,
    SW_ACCESS_ABSENT, /* the cluster does not serve it, or nothing there calls for it */
    SW_ACCESS_FORBIDDEN,
    SW_ACCESS_FAILED,
};

struct sw_meta {
    const char *key; /* "NAMESPACE/NAME", or the name alone */
    const char *namespace, *name, *uid, *version;
    int64_t created;
};

/* The uid matters, because a new object can reuse a name, as StatefulSet pods do. */
static inline bool sw_is_same_object(const struct sw_meta *a, const struct sw_meta *b)
{
    return sw_streq(a->key, b->key) && sw_streq(a->uid, b->uid);
}

struct sw_amount {
    const char *resource;
    int64_t count;
};
typedef SW_LIST(struct sw_amount) sw_amounts;

/* 0 if absent. */
static inline int64_t sw_amounts_get(const sw_amounts *amounts, const char *resource)
{
    SW_EACH (amount, *amounts)
        if (sw_streq(amount->resource, resource))
            return amount->count;
    return 0;
}

struct sw_namespace {
    struct sw_meta meta;
    sw_labels labels;
};

/* A node as the API server shows it. node_info.h has the facts that we derive from it. */
struct sw_node {
    struct sw_meta meta;
    sw_labels labels;                 /* all but the next */
    sw_labels steering_labels;        /* see steering_labels.h */
    sw_labels annotations;            /* only ours */
    sw_taints taints;                 /* only the permanent ones */
    sw_taints temporary_taints;       /* the others */
    sw_amounts allocatable, capacity; /* GPU resources above zero */
    int64_t cpu_milli, memory_bytes;  /* allocatable; 0 if not given */
    int64_t max_pods;                 /* likewise */
    sw_amounts other_resources; /* allocatable huge pages, ephemeral storage and other devices */
    bool cordoned;
    bool forbids_removal; /* by an autoscaler's annotation, or as part of the control plane */
    bool autoscaled;      /* Karpenter or the cluster autoscaler has marked it */

    /* Where Cluster API says that it belongs. The cluster is "NAMESPACE/NAME". Each may be NULL. */
    struct {
        const char *cluster, *machine_set;
    } cluster_api;

    /* For a shared node whose GPU labels are away: those labels, and the resources that it had with
     * them, as we recorded them in an annotation. Else NULL. */
    const struct sw_node *recorded;

    /* The GPUs that HAMi, or Volcano's port of it, has registered in an annotation. */
    struct {
        bool present;
        int64_t gpus, gpu_mib;
        const char *product;
    } hami;
};

/* A PersistentVolumeClaim. */
struct sw_volume_claim {
    struct sw_meta meta;
    const char *volume; /* empty until it is bound */
};

/* A PersistentVolume. */
struct sw_volume {
    struct sw_meta meta;
    SW_LIST(sw_selector_term) affinity; /* a node must match one term, if there are any */
    bool is_local;                      /* it exists on one node only */
};

/* A PodDisruptionBudget. */
struct sw_disruption_budget {
    struct sw_meta meta;
    bool has_selector;         /* without one it selects no pod */
    sw_selector_term selector; /* an empty one selects all of its namespace */
    bool limits_unavailable;   /* `limit` is maxUnavailable, and not minAvailable */
    struct sw_pod_amount {
        int64_t value;
        bool is_percent;
    } limit;
    int64_t expected_pods, disruptions_allowed; /* 0 until its controller has seen it */
};

/* What the API server adds to each pod that names a RuntimeClass. */
struct sw_runtime_class {
    struct sw_meta meta;
    sw_labels node_selector;
    sw_tolerations tolerations;
};

/* A ValidatingWebhookConfiguration, with only those of its webhooks that send pods to sliceward. */
struct sw_webhook_config {
    struct sw_meta meta;
    SW_LIST(sw_selector_term) namespace_selectors; /* one for each; an empty one selects all */
};

/* One of our own objects, as last seen in the cluster. */
struct sw_published {
    struct sw_meta meta;
    const char *status; /* JSON */
};

struct sw_quota {
    struct sw_meta meta;
    bool limits_gpus;
};
