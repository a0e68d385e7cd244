/* node_load.h: a node's room with its pods in it, and the load and memory to expect on each device.
 *
 * Nothing tells us for sure which card a pod is on. The exporter names some; the rest are put where
 * the device plugin would have put them. */
#pragma once

#include "shared/engine/usage/usage_estimate.h"
#include "shared/model/capacity.h"

typedef SW_LIST(const struct sw_pod *) sw_pod_list;

struct sw_pressure {
    double load;                  /* in per cent of the device; may pass 100 */
    double memory_mib, total_mib; /* the total is NaN if unknown */
    bool measured;                /* else it follows from the count of pods alone */
};

struct sw_seat {
    const struct sw_pod *pod;
    const struct sw_stock *stock;
    size_t device;
    bool certain; /* else the device is a guess */
};

struct sw_outlook {
    struct sw_room room;
    struct sw_pressure *pressures; /* for each device */
    SW_LIST(struct sw_seat) seats; /* of the pods that hold replicas */
};

struct sw_advice;

/* For the view's pods on the host, and for `assumed` ones that it does not show there yet. Both
 * `advice` and `assumed` may be NULL. It lives in `arena`, and borrows from the rest. */
struct sw_outlook sw_outlook_of(const struct sw_cluster_state *cluster,
                                const struct sw_advice *advice, const struct sw_node_info *info,
                                const sw_pod_list *assumed, struct sw_arena *arena);

/* What a pod would meet, over the devices that it may be handed. NaN stands for unknown. */
struct sw_forecast {
    double load, memory_mib, total_mib; /* means, with the pod there */
    double overflow_chance;             /* that memory runs out, from 0 to 1 */
    double overflow;        /* the mean of what would be lacking, as a share of a device's */
    double overload_chance; /* that the load passes 100 % */
    double added_overload;  /* the mean of the points above 100 % that the pod adds */
    int guessed_neighbours; /* the pods on such a device, if it is one of several */
    bool measured;
};

struct sw_forecast sw_forecast_of(const struct sw_outlook *outlook, const struct sw_stock *stock,
                                  const struct sw_usage_estimate *estimate);
