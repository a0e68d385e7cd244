/* join.h: DCGM's series joined to nodes, pods and workloads. The engine's scratch: it borrows the
 * view and the history, and lives for one computation. */
#pragma once

#include "shared/engine/advice/advice.h"

typedef SW_LIST(const struct sw_series *) sw_series_list;

/* A pod on a device, or the chance that it was there. */
struct sw_residence {
    int64_t from_step, to_step;
    float pods;
};

/* A card or a MIG slice. */
struct sw_device {
    const char *id, *mig_profile, *model_name;
    double total_mib;
    double card_share; /* 1 for a card */
    sw_series_list series;
    SW_LIST(struct sw_residence) residents; /* of a shared device */
};

/* A device that the exporter has tied to a pod. */
struct sw_holding {
    struct sw_device *device;
    sw_series_list series;
    int64_t from_step, to_step;
};

static inline bool sw_holding_covers(const struct sw_holding *holding, int64_t step)
{
    return step >= holding->from_step && step <= holding->to_step;
}

/* One pod's stay on one node. */
struct sw_tenant {
    const char *name;
    const struct sw_pod *pod; /* NULL unless it is there now */
    struct sw_site *site;
    struct sw_group *group;
    SW_LIST(struct sw_holding) holdings; /* may be empty on a shared node */
    const char *mig_profile;
    bool shares;
    int64_t gpus; /* cards, slices or replicas */
    double cards; /* the physical cards that those amount to */
    int64_t from_step, to_step;
};

/* Where its part of a card is unknown, each of its GPUs counts as one. */
static inline double sw_tenant_cards(const struct sw_tenant *tenant)
{
    return isnan(tenant->cards) ? (double)tenant->gpus : tenant->cards;
}

/* A node, which may be gone. */
struct sw_site {
    const char *name;
    const struct sw_node_info *info; /* NULL if it is gone */
    SW_LIST(struct sw_device *) devices;
    bool has_slices; /* among those */
    SW_LIST(struct sw_tenant *) tenants;
};

/* A workload. */
struct sw_group {
    const char *namespace;
    struct sw_workload workload;
    SW_LIST(const struct sw_pod *) pods;
    SW_LIST(struct sw_tenant *) tenants;
    const struct sw_workload_profile *profile; /* once computed */
};

/* A pod that has no node yet. */
struct sw_waiting {
    const struct sw_pod *pod;
    const struct sw_group *group;
};

struct sw_usage {
    struct sw_arena arena;
    const struct sw_cluster_state *cluster;
    const struct sw_history *history;
    int64_t now;
    size_t steps;
    SW_LIST(struct sw_site *) sites;
    SW_LIST(struct sw_group *) groups;
    SW_LIST(struct sw_waiting) waiting;
};

SW_MUST_USE struct sw_usage sw_usage_join(const struct sw_cluster_state *cluster,
                                          const struct sw_history *history, int64_t now);
void sw_usage_done(struct sw_usage *usage);

const char *sw_workload_key(struct sw_arena *arena, const char *namespace,
                            struct sw_workload workload);

/* The largest of the series' values, since they are copies of one measurement. */
struct sw_sample sw_series_list_at(const sw_series_list *list, int64_t step);

/* A card's own row says nothing while the card is cut into slices. */
bool sw_device_is_sliced_at(const struct sw_site *site, const struct sw_device *card, int64_t step);
