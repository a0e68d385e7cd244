/* records.h: what Prometheus has kept about nodes and pods, besides DCGM's measurements. It says
 * what they were at the time, whatever has become of them since. Time is in steps (history.h), or
 * in seconds where it says so. Reference-counted (refcount.h). */
#pragma once

#include "shared/base/map.h"
#include "shared/base/refcount.h"
#include "shared/model/objects.h"

/* `serve` exports these, and docs/costs.md describes them. */
#define SW_METRIC_NODE_GPUS "sliceward_node_gpus"
#define SW_METRIC_NODE_PRICE "sliceward_node_hourly_price_usd"
#define SW_METRIC_NODE_REPLICAS "sliceward_node_gpu_replicas"

enum sw_node_fact {
    SW_FACT_GPUS,     /* from sliceward, with the labels "model" and "pool" */
    SW_FACT_PRICE,    /* from sliceward */
    SW_FACT_REPLICAS, /* from sliceward, with "resource", "mig_profile" and "sharing" */
    SW_FACT_CAPACITY, /* from kube-state-metrics, with "resource" as it spells that */
    SW_FACT_LABELS,   /* from kube-state-metrics, with the node's labels under their own keys */
    SW_FACT_OPENCOST_PRICE, /* which a node without GPUs may have too */
};

/* One fact about one node, for as long as it did not change. */
struct sw_node_record {
    const char *node;
    enum sw_node_fact fact;
    sw_labels labels;
    double value;
    int64_t first_step, last_step;
};

/* A pod that asked for GPUs and ran on a node, as kube-state-metrics saw it. */
struct sw_pod_record {
    const char *namespace, *name, *uid, *node;
    const char *owner_kind, *owner_name;   /* its controller; empty if it has none */
    sw_amounts requests;                   /* under kube-state-metrics' spelling of the resources */
    int64_t started, completed, last_seen; /* in seconds; 0 if unknown */
};

struct sw_records {
    int64_t first_step, last_step;
    SW_LIST(struct sw_node_record) nodes; /* by node, and then by first step */
    SW_LIST(struct sw_pod_record) pods;

    /* The values of the one label that was asked for, by "NAMESPACE/POD/UID", "NAMESPACE/POD" and
     * "NAMESPACE". */
    struct sw_map label_values;
};

/* Spells a resource or a label's key as kube-state-metrics does: "nvidia_com_gpu". */
const char *sw_metric_spelling(const char *name, struct sw_arena *arena);
