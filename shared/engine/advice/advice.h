/* advice.h: everything that the engine concludes from one view and one history. An object
 * (refcount.h). Scores, NodeTwins, WorkloadProfiles and annotations all read this. Utilisation
 * is in per cent, and NaN stands for unknown. docs/advice.md has the definitions. */
#pragma once

#include "shared/base/map.h"
#include "shared/engine/placement/fragmentation.h"
#include "shared/engine/usage/node_load.h"
#include "shared/model/cluster_state.h"
#include "shared/model/history.h"

enum sw_status {
    SW_STATUS_NO_DATA,
    SW_STATUS_IDLE,
    SW_STATUS_UNDER_USED,
    SW_STATUS_OK,
};

enum sw_intensity {
    SW_INTENSITY_LOW,
    SW_INTENSITY_MEDIUM,
    SW_INTENSITY_HIGH,
    SW_INTENSITY_COUNT,
};

struct sw_summary {
    size_t samples; /* steps with data */
    double mean, p95, peak;
};

#define SW_MIB_PER_GIB 1024.0

enum sw_suggestion_kind {
    SW_SUGGEST_SCALE_TO_ZERO,
    SW_SUGGEST_TIME_SLICING,
    SW_SUGGEST_MIG,
    SW_SUGGEST_SMALLER_GPU,
};

struct sw_suggestion {
    enum sw_suggestion_kind kind;
    const char *message;
    const char *target; /* the profile, replica count or model; may be empty */
    double monthly_savings;
};

struct sw_workload_profile {
    const char *key; /* "NAMESPACE/KIND/NAME" */
    const char *namespace;
    struct sw_workload workload;
    SW_LIST(const struct sw_pod *) pods; /* waiting and finished ones too; empty if it is gone */

    enum sw_status status;
    enum sw_intensity intensity; /* meaningless without data */
    const char *model;           /* empty if unknown */
    const char *mig_profile;     /* empty unless it runs on slices */
    int64_t placed_pods, gpus_per_pod, gpus;
    double cards; /* the physical cards that `gpus` amount to */
    SW_LIST(const struct sw_pod *) idle_for_a_day;
    bool shares;
    bool must_not_share; /* even where a rule is off or waived, we never advise it to */
    bool shares_against_a_rule;
    int64_t replicas_left; /* under its namespace's enforced cap; INT64_MAX if none is known */

    /* As measured on its GPUs. On a shared card these are the card's, so an upper bound. */
    struct sw_summary utilization, memory_mib;
    double memory_total_mib;
    SW_LIST(float) trend; /* mean utilisation over equal parts of the window, for a chart */
    bool upper_bound;

    /* Its own part, for adding up: `load` is in per cent of a whole card. */
    struct sw_summary load;
    double memory_need_mib;

    /* What to expect of one more pod: from its time on a device of its own, if it has had an
     * hour. On a shared card, neighbours that have gone may have left no trace but their load. */
    struct sw_summary best_load, best_memory_mib;

    /* Judged only by its time on the kind of device that it has now. */
    bool saturates_slice, is_crowded;

    double activity[SW_ACTIVITY_COUNT]; /* means; the card's where it is shared */
    bool looks_busy; /* kernels run much of the time, but use little of the GPU */

    double monthly_cost, unused_monthly_cost;
    SW_LIST(struct sw_suggestion) suggestions; /* alternatives, so their savings do not add up */
};

/* Under an hour of data is too little to act on. */
static inline bool sw_profile_is_young(const struct sw_workload_profile *profile)
{
    return profile->utilization.samples < SW_STEPS_PER_HOUR;
}

/* A workload's presence on one node, at its largest. */
struct sw_stay {
    const struct sw_workload_profile *profile;
    int64_t gpus; /* cards, slices or replicas */
    double cards; /* the physical cards that those amount to */
    bool is_there_now;
    double presence; /* 1 if it is; else the share of the node's history that it was there for */
};
typedef SW_LIST(struct sw_stay) sw_stays;

enum sw_slicing {
    SW_SLICING_NO_ADVICE, /* `reason` says why */
    SW_SLICING_NONE,
    SW_SLICING_TIME,
    SW_SLICING_MIG,
};

struct sw_displaced {
    const struct sw_workload_profile *profile;
    const char *reason;
    bool lacks_room; /* it would fit a slice, but there are too few */
};

struct sw_planned_slice {
    const struct sw_mig_profile *profile;
    const struct sw_workload_profile *workload;
};

/* One card of a mixed layout: cut into slices, or kept whole for a workload. */
struct sw_card_layout {
    SW_LIST(struct sw_planned_slice) slices;
    const struct sw_workload_profile *whole_for;
};
typedef SW_LIST(struct sw_card_layout) sw_card_layouts;

struct sw_recommendation {
    enum sw_slicing mode;
    const struct sw_mig_profile *profile; /* for SW_SLICING_MIG */
    int64_t slices_per_gpu, total_slices;
    int64_t whole_cards; /* under MIG, those to leave whole for the displaced */
    const char *reason;
    bool in_place; /* the node is set up this way already */
    double gain, confidence;
    SW_LIST(struct sw_displaced) displaced;
    int64_t cards_freed;    /* of those that the workloads hold today */
    double monthly_savings; /* if those cards are given up or put to other use */

    sw_card_layouts mixed; /* another way, on cards with MIG; empty if it is no better */
    int64_t mixed_cards_freed;
};

/* `total_slices`, less those of the cards that stay whole. */
static inline int64_t sw_slices_offered(const struct sw_recommendation *recommendation)
{
    return recommendation->total_slices -
           recommendation->whole_cards * recommendation->slices_per_gpu;
}

enum sw_telemetry {
    SW_TELEMETRY_FRESH,
    SW_TELEMETRY_STALE,       /* there is history, but nothing recent */
    SW_TELEMETRY_NO_SERIES,   /* Prometheus answers, but has nothing for this node */
    SW_TELEMETRY_UNAVAILABLE, /* Prometheus is not set, or does not answer */
};

/* The last few minutes on one card or slice, less what pods that have left are known to use. */
struct sw_recent_use {
    const char *mig_profile;
    double load, memory_mib, total_mib;
    sw_texts pods; /* the keys of those that the exporter has named on it */
};

struct sw_card_load {
    const char *id;
    double utilization; /* the window's mean; of its slices if it has some */
};

struct sw_node_advice {
    const struct sw_node_info *info;
    enum sw_telemetry telemetry;
    const char *telemetry_note;
    struct sw_summary utilization;        /* the mean over its cards */
    size_t workloads;                     /* with data */
    SW_LIST(struct sw_recent_use) recent; /* of the devices that have data */
    int recent_xid;                       /* a hardware fault on one of them; else 0 */
    sw_stays residents;                   /* by key */
    SW_LIST(struct sw_card_load) cards;   /* those that have series */

    /* One that must not share, with a waiting pod that selects the node; or NULL. */
    const struct sw_workload_profile *awaited_by;
    double unexplained_cards; /* that were busy for no pod that we know of */
    bool has_memory;
    bool names_pods; /* the exporter has tied a device here to a pod */
    bool omits_pods; /* but never to one that has shared a device here for an hour */

    const char *unsliceable; /* why it cannot be sliced, or NULL */
    bool supports_mig;
    struct sw_recommendation recommendation;

    /* For scores, which work these out again once `gpu_pods` differs from the occupancy's. */
    uint64_t gpu_pods;
    struct sw_outlook outlook;
    const struct sw_takers *takers;
    double fragmentation;
};

struct sw_advice {
    const struct sw_cluster_state *cluster;
    const struct sw_history *history;
    int64_t now;
    SW_LIST(struct sw_workload_profile *) profiles; /* by key */
    SW_LIST(struct sw_node_advice *) nodes;         /* GPU nodes, by name */
    struct sw_map nodes_by_name, profiles_by_key;
    struct sw_mix mix;
};

/* Takes its own references. */
struct sw_advice *sw_advice_new(const struct sw_cluster_state *cluster,
                                const struct sw_history *history, int64_t now);

/* NULL for a node without GPUs, or one that is newer than the advice. */
const struct sw_node_advice *sw_advice_node(const struct sw_advice *advice, const char *name);

enum sw_intensity sw_intensity_of_load(const struct sw_engine_settings *settings, double load);

/* The words of the API: "under-used", "medium", "time-slicing". */
const char *sw_status_name(enum sw_status status);
const char *sw_intensity_name(enum sw_intensity intensity);
const char *sw_suggestion_name(enum sw_suggestion_kind kind);
const char *sw_slicing_name(enum sw_slicing slicing);
