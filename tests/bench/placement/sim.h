/* sim.h: a simulated cluster, and a scheduler for it that adds up scores as kube-scheduler does.
 *
 * The simulation keeps its own books. sliceward learns of it only as it would of a real cluster: by
 * objects that it decodes, each placement arriving WATCH_LAG placements late. */
#pragma once

#include "shared/base/buf.h"
#include "shared/cache/assumptions.h"

enum {
    MAX_GPUS = 16,
    REPLICAS = 4,
    WATCH_LAG = 8,
};

struct node {
    const char *name, *model;
    int64_t cpu_milli, memory_mib;
    int gpus;
    bool sliced;

    int64_t used_cpu_milli, used_memory_mib;
    int free[MAX_GPUS]; /* thousandths */
    const struct sw_node_info *info;
};

struct pod {
    const char *name;
    const char *workload; /* its Deployment; NULL for a bare pod */
    const char *models;   /* "A|B"; empty for any */
    int64_t cpu_milli, memory_mib, created;
    int gpus, each; /* thousandths of each GPU */
    bool replica;
    bool is_service;    /* its Deployment controls it, so sliceward spreads it */
    bool is_production; /* it is in the namespace "prod" */

    struct node *node; /* once placed */
    int gpu;           /* the last that it took */
};

enum policy {
    POLICY_DEFAULT,
    POLICY_MOST_ALLOCATED,
    POLICY_BEST_FIT,
    POLICY_FGD,
    POLICY_SLICEWARD,
    POLICY_COUNT,
};

extern const char *const policy_names[POLICY_COUNT];

struct sim {
    struct sw_arena arena;
    unsigned short random[3];
    SW_LIST(struct node) nodes;
    enum policy policy;
    int weight; /* the extender's */
    int64_t now;

    /* sliceward's side; unused under the other policies. */
    const struct sw_cluster_state *cluster;
    const struct sw_analysis *analysis;
    struct sw_assumptions *assumptions;
    SW_LIST(struct pod *) placed;
    size_t shown; /* how many of those the watch has delivered */
};

struct sim sim_open(enum policy policy, int weight, int seed);
void sim_done(struct sim *sim);

/* From 0 to `bound` - 1. */
size_t sim_random(struct sim *sim, size_t bound);

/* Call it once `nodes` is filled in. */
void sim_start(struct sim *sim);

/* The Kubernetes objects. */
void node_json(const struct node *node, struct sw_buf *out);
void pod_json(const struct pod *pod, struct sw_buf *out);

bool sim_fits(const struct node *node, const struct pod *pod);

/* The node that the policy picks, which may not be FGD; NULL if none has room. */
struct node *sim_schedule(struct sim *sim, const struct pod *pod);

/* Takes from `free` what the node would hand out, or from `GPU` if that is not negative. Returns
 * the last GPU taken from. */
int sim_take_gpus(struct sim *sim, const struct node *node, int *free, const struct pod *pod,
                  int gpu);

/* `pod` must stay where it is until sim_catch_up(). */
void sim_bind(struct sim *sim, struct pod *pod, struct node *node, int gpu);
void sim_remove(struct sim *sim, const struct pod *pod);

/* Delivers every placement that the watch still owes. */
void sim_catch_up(struct sim *sim);

/* Runs the engine. `history` is NULL for a cluster without telemetry. */
void sim_advise(struct sim *sim, const struct sw_history *history);
