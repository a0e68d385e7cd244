/* node_periods.h: what a node was at each step of the window: whether it existed, its GPUs, how
 * they were shared, and its price. docs/costs.md gives the sources and their order. */
#pragma once

#include "shared/engine/usage/join.h"
#include "shared/model/prices.h"

/* The best evidence that there is of a period. */
enum sw_period_source {
    SW_FROM_SLICEWARD,
    SW_FROM_KUBE_STATE,
    SW_FROM_NODE, /* the Node as it is now */
    SW_FROM_SERIES,
    SW_PERIOD_SOURCE_COUNT,
};

struct sw_period_resource {
    const char *name; /* as sw_metric_spelling() gives it */
    const char *mig_profile;
    double replicas; /* of each device; 1 if it was not shared */
};

/* Consecutive steps in which a node existed, and did not change. */
struct sw_node_period {
    struct sw_steps steps;
    enum sw_period_source source;
    const char *product;              /* empty if unknown */
    const struct sw_gpu_model *model; /* NULL if it is not in the catalogue */
    int64_t gpus;                     /* 0 if unknown */
    double gpu_hourly;                /* USD for one GPU; NaN if it has no price */
    struct sw_price_origin price_origin;
    bool is_estimated; /* its price or its number of GPUs is taken from another time or node */
    SW_LIST(struct sw_period_resource) resources;
};

typedef SW_LIST(struct sw_node_period) sw_node_periods;

/* Labels and series spell one model differently, so the catalogue's name comes first. */
static inline const char *sw_period_model_name(const struct sw_node_period *period)
{
    if (period->model)
        return period->model->name;
    return sw_is_set(period->product) ? period->product : "unknown";
}

/* Returns the periods of each of the join's nodes, in the order of time. The result lives in
 * `arena`, and borrows from the join's cluster and history. */
const sw_node_periods *sw_node_periods_of(const struct sw_join *join, struct sw_arena *arena);
