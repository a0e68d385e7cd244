/* simulation.h: a copy of each node's capacity, through which waves.c follows the pods. */
#pragma once

#include "shared/model/capacity.h"
#include "shared/report/runbook/wave.h"

/* Where a pod may go. Each includes those before it. */
enum sw_sim_reach {
    SW_REACH_PLANNED,    /* the nodes that stay, once they have their planned layout */
    SW_REACH_REMOVED,    /* those that will be removed */
    SW_REACH_UNRESLICED, /* those that wait to be resliced */
    SW_REACH_ADDED,      /* a new node */
};

/* A pod on a node. When it moves it becomes another resident. */
struct sw_sim_resident {
    const struct sw_pod *pod;
    struct sw_sim_workload *workload; /* NULL if the plan has none for it */
    struct sw_sim_host *host;
    const struct sw_planned_pool *home; /* where it runs today, or where it is resized for */
    bool is_original;                   /* it is the cluster's pod, and not one that replaces it */
    bool is_leaving;                    /* from a node that stays */
    bool ends;                          /* nothing replaces it */
    bool is_gone;
};
typedef SW_LIST(struct sw_sim_resident *) sw_sim_residents;

struct sw_sim_host {
    const struct sw_planned_node *node; /* NULL for an added one */
    const struct sw_node_info *info;
    struct sw_sim_pool *pool;
    struct sw_sim_group *group;
    sw_sim_residents residents;
    struct sw_occupancy occupancy;
    struct sw_node_capacity capacity;
    bool is_stale; /* `capacity` still counts a pod that has gone */
    bool stays;    /* and has its planned layout */
    bool needs_drain;
    size_t emptied_in, filled_in; /* the last turns in which pods left it and came to it */
    size_t waves_needed;          /* it has pods until this many waves are done */
    size_t added_in;              /* the index of the wave that adds it */
};
typedef SW_LIST(struct sw_sim_host *) sw_sim_hosts;

/* The equivalent hosts of one pool. */
struct sw_sim_group {
    sw_sim_hosts hosts; /* some may have moved to another group */
    const struct sw_planned_pool *pool;
    const struct sw_node_info *largest;

    /* The last turns in which a moving pod could land here, in which one must not, and in which one
     * is meant to. */
    size_t reached_in, fenced_in, filled_in;
    size_t tried_in; /* the last trial that put a pod here */
};

struct sw_sim_pool {
    const struct sw_planned_pool *planned;
    sw_sim_hosts hosts; /* some may have moved to another pool */
    size_t cursor;      /* where the last search ended */
    size_t turn, failed_searches;
};

struct sw_sim_destination {
    struct sw_sim_host *host;
    int64_t missing_pods;
};

struct sw_sim_workload {
    const struct sw_planned_workload *planned;
    sw_sim_residents residents;
    SW_LIST(struct sw_sim_destination) destinations;
    size_t first_open; /* the destinations before it have all of their pods */
    SW_LIST(struct sw_sim_pool *) pools;
    bool awaits_change;
    bool is_stopped; /* a wave offers that in place of adding nodes */
    size_t turn, disrupted;
    size_t strayed_in; /* the last turn whose wave names it as a stray */
};

struct sw_simulation {
    const struct sw_fleet_plan *plan;
    int64_t now;
    struct sw_arena *arena, *scratch;
    struct sw_waves waves;

    SW_LIST(struct sw_sim_host) hosts; /* these three are in the plan's order */
    SW_LIST(struct sw_sim_pool) pools;
    SW_LIST(struct sw_sim_workload) workloads;
    sw_sim_hosts added;
    SW_LIST(struct sw_sim_group *) groups;
    struct sw_map groups_by_key;

    /* A turn is one try at a wave. */
    size_t turn, trial;
    const struct sw_sim_method *method;
    struct sw_wave wave;
    size_t changes_left;
    sw_sim_residents journal; /* those that the change on trial has made or removed */
    size_t early_removal;     /* the index of that wave, or SIZE_MAX */
};

struct sw_sim_method {
    void (*try)(struct sw_simulation *sim);
    enum sw_sim_reach reach;
    bool strays; /* pods may go to nodes that stay, though the plan has them on others */
    bool parks;  /* pods that will be resized may first move as they are */
    bool waits;  /* for batch work and sessions to end */
    bool forces; /* it goes on even if a pod has no place */
};

static inline struct sw_sim_host *sw_sim_host_of(const struct sw_simulation *sim,
                                                 const struct sw_planned_node *node)
{
    return &sim->hosts.items[node - sim->plan->nodes.items];
}

static inline struct sw_sim_pool *sw_sim_pool_of(const struct sw_simulation *sim,
                                                 const struct sw_planned_pool *pool)
{
    return &sim->pools.items[pool - sim->plan->pools.items];
}

static inline bool sw_sim_has_action(const struct sw_sim_host *host, enum sw_node_action action)
{
    return host->node && host->node->action == action;
}

static inline bool sw_sim_needs_place(const struct sw_sim_resident *resident)
{
    return resident->pod->gpu && !resident->ends;
}

/* The fleet as it is today. Its waves will live in `arena`, and the rest lives in `scratch`. */
struct sw_simulation sw_sim_of(const struct sw_fleet_plan *plan, int64_t now,
                               struct sw_arena *arena, struct sw_arena *scratch);

/* Puts the host in the pool, and in the group for its `info`. */
void sw_sim_join_pool(struct sw_simulation *sim, struct sw_sim_host *host,
                      struct sw_sim_pool *pool);

/* What is free on the host now. */
const struct sw_node_capacity *sw_sim_capacity_of(struct sw_simulation *sim,
                                                  struct sw_sim_host *host);

/* This lists it with its host and its workload. It takes room once sw_sim_set_gone() says so. */
struct sw_sim_resident *sw_sim_add_resident(struct sw_simulation *sim,
                                            struct sw_sim_resident fields);

/* Gives the resident's room back to its host, or takes it. */
void sw_sim_set_gone(struct sw_sim_resident *resident, bool is_gone);

/* Counts so many more of its workload's pods as being where the plan has them, if its host is such
 * a place. */
void sw_sim_count_at_destination(const struct sw_sim_resident *resident, int64_t pods);
