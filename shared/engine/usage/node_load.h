/* node_load.h: a node's capacity with its pods in it, and the load and memory to expect on each
 * device. Scores and the placement annotation read this.
 *
 * A GPU replica is counted on the device where its claim or location.h knows it to be. Any other
 * replica must still be counted on one device, so it goes where the measurements suggest
 * (matching.h), or else where the device plugin would have put it. */
#pragma once

#include "shared/engine/usage/usage.h"
#include "shared/engine/usage/usage_estimate.h"
#include "shared/model/capacity.h"

struct sw_device_load {
    double load;                  /* in per cent of the device; may pass 100 */
    double memory_mib, total_mib; /* the total is NaN if unknown */
    bool measured;                /* else it follows from the pods' estimates alone */
};

/* The device of a pod that holds a GPU replica. */
struct sw_assignment {
    const struct sw_pod *pod;
    const struct sw_device_group *group;
    size_t device;
    bool certain; /* else the device is a guess */
};

struct sw_node_load {
    struct sw_node_capacity capacity;
    struct sw_device_load *devices; /* one for each of the capacity's */
    SW_LIST(struct sw_assignment) assignments;
};

/* It counts the pods that `cluster` has on the node, and `assumed` ones that it does not show there
 * yet. Both `usage` and `assumed` may be NULL. It lives in `arena`, and borrows from the rest. */
struct sw_node_load sw_node_load_of(const struct sw_cluster_state *cluster,
                                    const struct sw_usage *usage, const struct sw_node_info *node,
                                    const sw_pod_list *assumed, struct sw_arena *arena);

/* A shared device's measurement still includes a running pod after the pod is taken out of the
 * cluster state. This takes its use out of `load`, which is of such a state. `with` is the same
 * node's load with the pod on it. */
void sw_node_load_take_out(struct sw_node_load *load, const struct sw_node_load *with,
                           const struct sw_pod *pod, const struct sw_usage_estimate *estimate);

/* What one more pod would meet, as a mean over the devices that it may be given. NaN stands for
 * unknown. */
struct sw_forecast {
    double load, memory_mib, total_mib; /* with the pod there */
    double overflow_chance;             /* that memory runs out, from 0 to 1 */
    double overflow;        /* the memory that would be lacking, as a share of the total */
    double overload_chance; /* that the load passes 100 % */
    double added_overload; /* the points above 100 % that the pod adds: up to 100 alone, and as many
                              by sharing */
    int guessed_neighbours; /* the pods on such a device, if the node has several */
    bool measured;
};

struct sw_forecast sw_forecast_of(const struct sw_node_load *load,
                                  const struct sw_gpu_request *request,
                                  const struct sw_usage_estimate *estimate);
