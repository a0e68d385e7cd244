/* pod_spans.h: which pods were on a node's shared devices at each step, whether or not the exporter
 * named them. */
#pragma once

#include "shared/engine/usage/node_usage.h"

/* A pod's time on one device, or on any of several if `device` is NULL. */
struct sw_pod_span {
    struct sw_pod_usage *pod;
    const struct sw_device *device;
    struct sw_steps steps;
    bool is_timed; /* its start and end are known, and not only the steps that name it */
};

typedef SW_LIST(struct sw_pod_span) sw_pod_spans;

/* Which ended pods to look for. */
struct sw_span_filter {
    int64_t first_step;     /* runs that ended before it are left out */
    bool with_deleted_runs; /* also the node's `deleted_runs` */
};

/* The spans on the node's slices of one MIG profile, or on its whole GPUs, in the order of their
 * starts. Call it after sw_locate_pods(). A pod that has ended and was never named may have no
 * usage, so it gets one in `arena` with only a name and a workload. The list lives in `scratch`. */
sw_pod_spans sw_pod_spans_of(const struct sw_node_usage *node, const char *mig_profile,
                             const struct sw_span_filter *filter, struct sw_arena *arena,
                             struct sw_arena *scratch);

typedef SW_LIST(sw_device_list) sw_device_kinds;

/* The node's devices by kind. A kind is a MIG profile, or the whole GPU. */
sw_device_kinds sw_device_kinds_of(const struct sw_node_usage *node, struct sw_arena *arena);

/* Have pods shared any of them? */
bool sw_devices_were_shared(const sw_device_list *devices);
