/* spread.h: how far a service's pods must be kept apart, and where its other pods are. */
#pragma once

#include "shared/base/map.h"
#include "shared/model/cluster_state.h"

enum sw_spread_need {
    SW_SPREAD_NONE,      /* batch work and single pods */
    SW_SPREAD_TWO_NODES, /* a service outside production */
    SW_SPREAD_FULL,      /* a production service: as far as kube-scheduler would spread it */
};

enum sw_spread_need sw_spread_need_of(const struct sw_cluster_state *cluster,
                                      const struct sw_pod *pod);

/* Where the other pods of one pod's service are. */
struct sw_spread {
    enum sw_spread_need need;       /* SW_SPREAD_NONE if every node is as good as any other */
    struct sw_map by_node, by_zone; /* a size_t that counts the pods there */
    struct sw_map offered_zones;
    size_t offered_nodes;
    struct sw_arena arena;
};

/* `assumed` has an sw_pod_list by node name, and may be NULL. It borrows from all three. Only a pod
 * with a GPU part has a workload, so any other gets SW_SPREAD_NONE. */
struct sw_spread sw_spread_of(const struct sw_cluster_state *cluster, const struct sw_map *assumed,
                              const struct sw_pod *pod);
void sw_spread_done(struct sw_spread *spread);

/* Call this for each node that the scheduler offers, before sw_concentration(). `zone` is NULL
 * if the node names none. */
void sw_spread_add_offered(struct sw_spread *spread, const char *zone);

/* How much the pod would concentrate its service on the node. Only the order of the values counts.
 */
double sw_concentration(const struct sw_spread *spread, const char *node, const char *zone);
