/* pool_sources.h: the autoscalers' objects that describe pools, cut down to what we read. One that
 * cannot be understood is kept with its `problem`, so that the log and `doctor` can name it. */
#pragma once

#include "shared/model/gpu_operator.h"
#include "shared/model/instance_types.h"

/* The nodes that an autoscaler would add. */
struct sw_node_template {
    sw_labels labels;
    sw_selector_term requirements; /* on labels that may have one of several values */
    sw_taints taints;
    int64_t cpu_milli, memory_bytes; /* 0 if unknown */

    /* Karpenter states neither of these, and chooses among instance types instead. */
    const char *resource;
    struct sw_gpu_set gpus;
};

/* A Karpenter NodePool, a GKE ComputeClass, or a MachineDeployment or MachineSet of Cluster API. */
struct sw_pool_source {
    struct sw_meta meta;
    uint64_t digest;     /* of all that we read, so that other changes cost nothing */
    const char *problem; /* NULL if it was understood */

    sw_labels selector;                         /* the labels by which a pod chooses it */
    SW_LIST(struct sw_node_template) templates; /* empty if it adds no node for a GPU pod */
    const char *const *cloud_prefixes;          /* of the labels that its cloud adds to a node */
    bool has_own_plugin;                        /* so the GPU Operator's config does not apply */

    struct {
        const struct sw_cloud *cloud; /* NULL if we do not know its instance types */
        const char *node_class;       /* an EC2NodeClass, or NULL */
        int64_t gpu_limit;            /* 0 for none */
        const char *spec;             /* all of it, as JSON; NULL for the other autoscalers */
    } karpenter;

    struct {
        const char *cluster; /* "NAMESPACE/NAME"; NULL for the other autoscalers */
        bool uses_dra;
    } cluster_api;
};

/* An EC2NodeClass, with the settings of Bottlerocket's own device plugin. */
struct sw_node_class {
    struct sw_meta meta;
    uint64_t digest;
    const char *problem;
    sw_labels labels; /* those of the GPU Operator that its user data sets, unknown to Karpenter */
    struct sw_plugin_key plugin;
    sw_labels mig_profiles; /* such as "a100.40gb", with "2g.10gb" or a number of slices */
};
