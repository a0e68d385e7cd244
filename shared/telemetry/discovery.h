/* discovery.h: finds the store that has this cluster's DCGM series, among the cluster's Services.
 *
 * Anyone who may create a Service can have it found. So only commands discover, never `serve`, and
 * nothing here is given the config's credentials. Each Service is asked on a thread of its own. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/telemetry/services.h"

enum {
    SW_DISCOVERY_LIMIT_MS = 20000,
    SW_DISCOVERY_MAX_SERVICES = 16,
};

struct sw_store_discovery_inputs {
    struct sw_kube *kube;
    const struct sw_cluster_state *cluster;
    int64_t window_seconds, end;
    int64_t limit_ms; /* for all of it; listing the Services may take half */
};

struct sw_tried_store {
    struct sw_store_service service;
    const char *title;   /* such as "Thanos at monitoring/thanos-query:9090" */
    size_t nodes;        /* those of this cluster that it has series of */
    const char *problem; /* why it has none; NULL if it has some */
};

struct sw_store_discovery {
    const struct sw_tried_store *chosen; /* NULL if none has this cluster's series */
    SW_LIST(struct sw_tried_store) tried;
    const char *problem; /* why some Services were not tried; NULL if all were */
};

/* The result lives in `arena`. */
struct sw_store_discovery sw_discover_store(const struct sw_store_discovery_inputs *inputs,
                                            struct sw_arena *arena);
