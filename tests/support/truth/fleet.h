/* fleet.h: a generated fleet as it truly is, with what each workload really uses.
 *
 * render.h shows it to sliceward as objects and series, and verify.h judges a plan by it. Nothing
 * in this folder calls the planner's code, the fit function or the policy, except trial.c, which
 * asks for the plans. docs/testing.md has the method. */
#pragma once

#include "shared/base/map.h"
#include "tests/support/truth/hardware.h"

enum {
    HOUR_STEPS = 12,
    DAY_STEPS = 24 * HOUR_STEPS,
    WINDOW_STEPS = 30 * HOUR_STEPS,
    OLD_STEPS = 9 * DAY_STEPS, /* the age of whatever was there before the window */
    SHIFTS = 3,                /* batch work runs all day, or in one of these */
    SHIFT_HOURS = 4,
    DAEMON_CPU_MILLI = 250,
    DAEMON_GIB = 1,
};

/* Hours count back from now: bit 0 is the present hour, and the same hour of every other day. */
#define ALL_HOURS UINT32_C(0xffffff)
#define HOURS(first, count) (((UINT32_C(1) << (count)) - 1) << (first))
#define SHIFT(number) HOURS(6 * (number), SHIFT_HOURS)

#define MEMORY_MARGIN 1.3
#define PRODUCTION_LOAD_LIMIT 70
#define IDLE_BELOW 5

/* Nodes with one model and one layout. Two of these may have the same name. */
struct true_pool {
    const char *name;
    const struct true_model *model;
    struct true_layout layout;
    sw_labels labels; /* those that GPU feature discovery does not write */
    sw_taints taints;
    bool is_overfull;   /* more pods wait for it than it can hold */
    bool is_overloaded; /* its pods were placed without regard to their loads */
};

/* A GPU resource of a node. */
struct true_offer {
    const char *resource;
    struct true_device device;
    int first, devices; /* the numbers of the node's GPUs or slices that are behind it */
};

struct true_node {
    const char *name, *zone;
    const struct true_type *type;
    const struct true_pool *pool;
    int max_pods;
    bool forbids_removal;
    const struct true_node *earlier; /* before the plan; NULL if none was applied */

    sw_labels labels;
    SW_LIST(struct true_offer) offers;
    SW_LIST(struct true_pod *) pods; /* those that are away or pending too */
};
typedef SW_LIST(struct true_node *) true_nodes;

struct true_namespace {
    const char *name;
    bool is_production;
    int replica_cap; /* negative for none */
};

enum true_kind {
    TRUE_DEPLOYMENT,
    TRUE_STATEFUL_SET,
    TRUE_JOB,
    TRUE_CRON_JOB,
    TRUE_SESSIONS,
    TRUE_BARE_POD,
};

enum true_pattern {
    TRUE_FLAT,
    TRUE_DAILY,
    TRUE_OFFICE, /* busy for a fifth of the time */
    TRUE_SPELLS, /* busy for so little of the time that its p95 is 0 */
};

enum true_volume {
    TRUE_NO_VOLUME,
    TRUE_ZONAL_VOLUME,
    TRUE_LOCAL_VOLUME,
};

/* What a pod's spec says about its place. A plan may change all of it. */
struct true_request {
    const char *resource; /* NULL for pods without GPUs */
    sw_labels selector;
    SW_LIST(sw_selector_term) affinity;
    sw_tolerations tolerations;
};

struct true_workload {
    const char *name;
    const struct true_namespace *namespace;
    enum true_kind kind;
    struct true_request request;
    int gpus, cpu_milli, gib;
    const char *zone;   /* that it selects, whatever a plan does; may be NULL */
    const char *avoids; /* the workload of its namespace that it shares no host with; may be NULL */
    enum true_volume volume;
    bool forbids_disruption, refuses_sharing, is_kept, fits_nowhere;
    bool leaves_finished_pod; /* of a CronJob's last run */
    int age_steps;

    const struct true_pool *pool; /* where it runs */
    struct true_device device;    /* that it runs on */
    enum true_pattern pattern;
    double level;             /* the most that its first pod does, in per cent of a whole GPU */
    double others;            /* the share of that which its other pods do */
    int memory_mib;           /* that it really needs, before the margin */
    double reserved_fraction; /* of the device's memory, for a server that takes it at start */
    bool hints_memory;

    /* true_measure() sets these for its busiest pod, in per cent of a whole GPU. */
    double p95, busy_p95;

    const struct true_workload *earlier; /* before the plan; NULL if none was applied */
    bool was_resized;
    SW_LIST(struct true_pod) pods; /* as many as it has at its peak */
};

struct true_pod {
    struct true_workload *workload;
    int ordinal;
    uint32_t hours; /* in which it exists */
    int age_steps;  /* negative while it is pending */
    bool has_moved;
    bool was_left_out;       /* of the plan, as its pool seemed to have no room */
    const char *volume_zone; /* may be NULL */

    /* For a pod that is pending or away, this is a place that would hold it. It may be NULL. */
    struct true_node *node;
    uint64_t devices; /* a bit for each of the node's; 0 until true_hand_out_devices() */
};

/* What the series of a shared GPU say about its pods. */
enum true_exporter {
    TRUE_NAMES_ONE,   /* the GPU's figures, under the name of its first pod */
    TRUE_NAMES_EVERY, /* a copy of them for each pod */
    TRUE_MEASURES_EACH,
};

struct true_fleet {
    struct sw_arena arena;
    const char *description; /* how to make it again */
    int64_t now;             /* the end of a step */
    int history_steps;
    enum true_exporter exporter;
    bool has_single_strategy;
    bool is_owned;                    /* it has no prices and no instance types */
    const struct true_type *unpriced; /* may be NULL */
    int daemons;                      /* on each node */

    SW_LIST(struct true_namespace *) namespaces;
    SW_LIST(const struct true_pool *) pools;
    true_nodes nodes;
    SW_LIST(struct true_workload *) workloads;

    /* After a plan: the fleet as it was, and for how many of the newest steps it has been as it is
     * now. With 0, it has been so for all of its history. */
    const struct true_fleet *earlier;
    int applied_steps;
};

struct true_fleet *true_fleet_new(void);
void true_fleet_free(struct true_fleet *fleet);
SW_DEFINE_CLEANUP(struct true_fleet *, true_fleet_free)
#define AUTO_TRUE_FLEET SW_CLEANUP(true_fleet_freep)

/* Adds a node like `model`, with no pods. It gets its labels and resources from its pool, as the
 * GPU Operator would give them. */
struct true_node *true_add_node(struct true_fleet *fleet, const struct true_node *model);

/* NULL if the node lacks it, or if `resource` is NULL. */
const struct true_offer *true_offer_of(const struct true_node *node, const char *resource);

/* NaN if it has no price. */
double true_monthly_cost(const struct true_fleet *fleet, const struct true_node *node);

static inline bool true_is_batch(const struct true_workload *workload)
{
    return workload->kind == TRUE_JOB || workload->kind == TRUE_CRON_JOB;
}

static inline bool true_is_pending(const struct true_pod *pod)
{
    return pod->age_steps < 0;
}

/* Does the pod run, that many steps before the present one? */
static inline bool true_runs(const struct true_pod *pod, int steps_ago)
{
    return steps_ago < pod->age_steps && pod->hours >> (steps_ago / HOUR_STEPS % 24) & 1;
}

/* Does the pool have shared GPUs whose series do not say what each pod uses? */
static inline bool true_hides_own_use(const struct true_fleet *fleet, const struct true_pool *pool)
{
    return pool->layout.replicas > 1 && fleet->history_steps > 0 &&
           fleet->exporter != TRUE_MEASURES_EACH;
}

/* Do the workload's pods keep their nodes? */
bool true_pins_node(const struct true_workload *workload);

/* How many steps before the present one the run began that is under way at `steps_ago`. */
int true_run_start(const struct true_pod *pod, int steps_ago);

struct true_name {
    char text[80];
};

/* The name that the pod has in that run. */
struct true_name true_pod_name(const struct true_fleet *fleet, const struct true_pod *pod,
                               int steps_ago);

/* The name of its controller in that run. */
struct true_name true_owner_name(const struct true_fleet *fleet, const struct true_pod *pod,
                                 int steps_ago);
const char *true_revision(const struct true_workload *workload);

/* The pod's load, in per cent of a whole GPU of its workload's model. */
double true_load(const struct true_pod *pod, int steps_ago);

/* The memory that DCGM sees it use, and the memory that a device must have for it. */
int true_used_mib(const struct true_workload *workload, struct true_device device);
double true_needed_mib(const struct true_workload *workload);

void true_measure(const struct true_fleet *fleet, struct true_workload *workload);

/* The same numbers for the same seed, on every machine. */
struct true_random {
    uint64_t state;
};
int true_below(struct true_random *random, size_t limit);
