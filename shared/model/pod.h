/* pod.h: a pod, or a pod template. Reference-counted, as in objects.h. */
#pragma once

#include "shared/base/cow_map.h"
#include "shared/model/dra.h"

#define SW_ANNOTATION_SHARED_GPU SW_PREFIX "shared-gpu"
#define SW_LABEL_QUEUE "kueue.x-k8s.io/queue-name"

enum sw_container_kind {
    SW_CONTAINER_APP,
    SW_CONTAINER_INIT,
    SW_CONTAINER_SIDECAR,
    SW_CONTAINER_EPHEMERAL,
};

/* The part of a GPU's memory that a program takes when it starts. The texts are constants. */
struct sw_reserved_memory {
    const char *server, *setting;
    double fraction;
    bool is_default;
};

struct sw_container {
    const char *name;
    enum sw_container_kind kind;
    sw_amounts gpus; /* above zero */
    int64_t cpu_milli, memory_bytes;
    const struct sw_reserved_memory *reserved_memory; /* NULL if none is known */
    sw_texts command, args; /* only with `reserved_memory`. They may hold secrets. */
    bool uses_claims;
    bool privileged;
};

/* A request for a fraction of a GPU, as a fractional scheduler spells it. It may come to a whole
 * GPU. */
struct sw_fraction {
    const struct sw_mechanism_key *key;
    const char *name, *amount; /* as the pod spells them */
    const char *container;     /* empty for an annotation */
};

/* A resource that looks like part of a GPU, and belongs to no sharing mechanism that we know. */
struct sw_unknown_resource {
    const char *container, *name;
};

/* A way of reaching GPUs that the scheduler does not count. */
struct sw_bypass {
    enum sw_bypass_kind {
        SW_BYPASS_ENVIRONMENT,
        SW_BYPASS_MOUNT,
        SW_BYPASS_CDI,
    } kind;
    const char *container; /* empty for an annotation */
    const char *detail;    /* the value, the mount's path or the annotation's key */
    const char *devices;   /* the annotation's value; else empty */
};

struct sw_claim_use {
    /* A claim, which other pods may name too, a template, or a class that is named as a resource.
     */
    enum sw_kind kind;
    const char *name, *key;
    int64_t count;    /* of devices, for a class */
    bool is_extended; /* the scheduler made it, for the resources in the pod's limits */

    /* pod_claims.h sets these. */
    const struct sw_claim *claim; /* NULL if it is missing or unreadable */
    enum sw_driver driver;
    bool is_redundant; /* the pod's demand, or another of its claims, stands for the same GPUs */
};

/* A request for NVIDIA's GPUs in one of a pod's claims. */
struct sw_claimed_gpus {
    const struct sw_claim_use *use;
    const struct sw_claim_request *request;
};

struct sw_workload {
    const char *kind, *name;
};

/* A term of preferred node affinity. */
struct sw_preference {
    int64_t weight;
    sw_selector_term term;
};

/* A term of required pod anti-affinity between hosts. */
struct sw_anti_affinity {
    sw_selector_term pods; /* on their labels; an empty one selects all */
    sw_texts namespaces;   /* empty for all */
};

typedef SW_LIST(struct sw_anti_affinity) sw_anti_affinities;

/* What it takes to move a pod off its node. Every kind of pod has this. */
struct sw_eviction {
    enum sw_controller {
        SW_CONTROLLER_NONE,
        SW_CONTROLLER_NODE,    /* a DaemonSet or a static pod: each node has its own */
        SW_CONTROLLER_BATCH,   /* it runs to completion, and an eviction would lose its work */
        SW_CONTROLLER_SERVICE, /* an evicted pod is replaced */
    } controller;
    bool is_forbidden;      /* by an autoscaler's do-not-disrupt annotation */
    bool writes_host_path;  /* so its data is on the node */
    bool has_empty_dir;     /* on disk, or an ephemeral volume: an eviction discards it */
    bool selects_nodes;     /* by their pods, or by more than zone, OS and architecture */
    sw_texts volume_claims; /* the keys of its PersistentVolumeClaims */
    const sw_anti_affinities *anti_affinity; /* NULL if it has none */
};

/* How many pods a template stands for. A pod stands for one. */
struct sw_pod_count {
    int32_t wanted;
    bool suspended; /* none of them exists until the workload is resumed */
    bool surges;    /* a rolling update starts a new pod before it stops an old one */
};

static inline int64_t sw_active_pods(struct sw_pod_count count)
{
    return count.suspended ? 0 : count.wanted;
}

/* The GPU part of a pod. Only pods that ask for GPUs, or reach them in another way, have one. */
struct sw_gpu_spec {
    struct sw_workload workload;
    /* The object that people edit, such as the InferenceService above a Deployment. It is
     * `workload` unless the pod's labels name another. */
    struct sw_workload top_owner;
    /* For a notebook session, the spawner's profile, or else its image. NULL for other pods. */
    const char *session_profile;
    sw_labels labels;
    sw_labels annotations; /* only ours */
    SW_LIST(struct sw_container) containers;
    sw_amounts demand; /* what the scheduler reserves for the whole pod */
    SW_LIST(struct sw_fraction) fractions;
    int64_t fraction_gpus;
    SW_LIST(struct sw_claim_use) claims;
    SW_LIST(struct sw_bypass) bypasses;
    const struct sw_unknown_resource *unknown_resource; /* the first one, or NULL */

    /* pod_claims.h sets these. */
    SW_LIST(struct sw_claimed_gpus) claimed;
    const struct sw_claim_use *admin_claim; /* one with admin access to GPUs, or NULL */
    const struct sw_cow_map *device_classes;
    const struct sw_pod *tied_pod;

    const char *runtime_class; /* NULL or empty if it names none */
    sw_labels node_selector;
    bool has_affinity;
    SW_LIST(sw_selector_term) affinity; /* required terms, of which one must match */
    const char *placed_label; /* see steering_labels.h; its term is left out above. May be NULL. */
    SW_LIST(struct sw_preference) preferences;
    /* The node labels over which it has a hard constraint that fit.h does not check: topology
     * spread, pod affinity, anti-affinity between zones, or a host port. */
    sw_texts topology_keys;
    sw_amounts other_requests; /* as a node's `other_resources` */
    sw_tolerations tolerations;
    size_t tolerations_in_doubt; /* the last ones, which the cluster may or may not add */
    bool gated;
    int64_t finished_at;        /* of a finished pod; 0 if its status does not say */
    bool has_started;           /* a kubelet has taken it on */
    const char *nominated_node; /* the one that the scheduler tries first; may be NULL */
    int64_t grace_ends;   /* when a deleted pod's containers are killed; 0 if it is not deleted */
    const char *revision; /* of its Deployment, Rollout or DaemonSet; else NULL */
    bool is_template;
    struct sw_pod_count pod_count;
};

struct sw_pod {
    struct sw_meta meta;
    const char *node_name; /* empty until it is bound */
    int64_t started;
    bool finished;        /* Succeeded or Failed: it holds nothing any more */
    bool has_preferences; /* soft affinity, anti-affinity or spread constraints of its own */
    bool spreads_itself;  /* those include anti-affinity or a spread constraint */
    bool planned;         /* it comes from a manifest, and stands for pods that will be placed */
    int64_t cpu_milli, memory_bytes;
    struct sw_eviction eviction;
    const struct sw_gpu_spec *gpu; /* NULL for most pods */
    const sw_labels *kept_labels;  /* read them through sw_pod_labels() */
};

/* A pod without GPUs gives NULL, unless the command keeps every pod's labels (codec/pod.h). */
static inline const sw_labels *sw_pod_labels(const struct sw_pod *pod)
{
    return pod->gpu ? &pod->gpu->labels : pod->kept_labels;
}

typedef SW_LIST(const struct sw_pod *) sw_pod_list;

/* Returns a new pod that is the same, but waits for a node. */
SW_MUST_USE const struct sw_pod *sw_pod_unbound(const struct sw_pod *pod);

/* "container", "init container", ... */
const char *sw_container_noun(const struct sw_container *container);

/* What the containers in `spec` ask for of "cpu", "memory" or a GPU resource, as the scheduler adds
 * it up. The second gives that for each of their GPU resources. */
int64_t sw_containers_total(const struct sw_gpu_spec *spec, const char *resource);
sw_amounts sw_gpu_demand(const struct sw_gpu_spec *spec, struct sw_arena *arena);

/* Does it ask for a GPU by resource, by fraction or by claim? */
bool sw_pod_requests_gpu(const struct sw_pod *pod);

/* Is it bound to a node, and not finished? */
bool sw_pod_is_placed(const struct sw_pod *pod);

/* Is it waiting for a node? */
bool sw_pod_is_pending(const struct sw_pod *pod);

/* Has it asked, by annotation, never to share a GPU? */
bool sw_pod_refuses_sharing(const struct sw_pod *pod);

/* A total order, by creation and then by name. */
bool sw_pod_is_older(const struct sw_pod *a, const struct sw_pod *b);

/* The node that it has, or the one that its DaemonSet made it for; else "". */
const char *sw_pod_intended_node(const struct sw_pod *pod);

/* Could a rolling update replace one of them with the other? A DaemonSet does that on each node. */
bool sw_pods_differ_in_revision(const struct sw_pod *a, const struct sw_pod *b);

/* The API server's plugin ExtendedResourceToleration, which GKE and EKS turn on, gives a new pod
 * this toleration for each GPU resource that it asks for. */
struct sw_toleration sw_resource_toleration(const char *resource);
bool sw_pod_has_resource_tolerations(const struct sw_pod *pod);

/* Will `other` hold its GPUs while `pod` holds its own? A template's pods replace its workload's
 * present ones, and those of the workloads that it owns. Both must have a GPU part. */
bool sw_pods_coexist(const struct sw_pod *other, const struct sw_pod *pod);
