/* layout_trial.h: one layout, tried on a node's workloads. recommend.c chooses the layout; this
 * works out whom it displaces and what it gains. */
#pragma once

#include "shared/engine/advice/recommendation.h"

/* Workloads that have left constrain a layout only if they were there for this share of the time,
 * alone or one after another. */
#define SW_MIN_PRESENCE 0.25

/* The node's largest group of workloads by intensity, for which the layout is chosen. */
struct sw_majority {
    enum sw_intensity intensity;
    size_t count;
    bool is_outnumbered;          /* by a group that was there for less time */
    double memory_need_mib;       /* the largest that half a GPU holds; else the largest of all */
    bool has_larger;              /* one of them needs more than that */
    double protected_load;        /* the highest that must not slow, and that a slice covers */
    int protected_compute_slices; /* the size of the smallest MIG slice that covers those */
    int saturated_compute_slices; /* the size of the largest MIG slice that one saturates; else 0 */
};

struct sw_layout_trial {
    const struct sw_engine_settings *settings;
    const struct sw_node_profile *node;
    const struct sw_hardware *hardware;
    enum sw_sharing sharing;  /* today; none under DRA, where each claim decides */
    int64_t least_whole_gpus; /* that a MIG layout leaves, because the node's pool needs them */
    struct sw_arena *arena;
    struct sw_majority majority;
    struct sw_recommendation result;
    struct sw_message_builder reason;
};

/* Starts the result afresh with this layout. */
void sw_trial_set_layout(struct sw_layout_trial *trial, enum sw_slicing mode,
                         const struct sw_mig_profile *mig_profile, int64_t per_gpu);
void sw_trial_keep_whole(struct sw_layout_trial *trial);

/* The most replicas that one of the node's devices has today. */
int64_t sw_trial_present_replicas(const struct sw_layout_trial *trial);

/* The compute slices of the workload's MIG profile if it saturates that; else 0. */
int sw_trial_saturated_size(const struct sw_layout_trial *trial,
                            const struct sw_workload_profile *profile);

/* One figure of a workload, such as its memory need. NaN leaves the workload out. */
typedef double sw_trial_figure(const struct sw_layout_trial *trial,
                               const struct sw_workload_profile *profile);

/* The largest figure that the layout must allow for, or 0 if there is none. It passes over the
 * largest among workloads that have left, as long as those were seldom there. */
double sw_trial_largest(const struct sw_layout_trial *trial, sw_trial_figure *figure);

/* The summed p95 load if the heaviest of the pods that `load` accepts meet on one GPU. A free
 * replica is assumed to go to another pod like the heaviest. */
double sw_trial_worst_load(const struct sw_layout_trial *trial, int64_t replicas,
                           sw_trial_figure *load);

/* Adds the worst slowdown to the reason. It means nothing for a layout that is in place. */
void sw_trial_state_speed(struct sw_layout_trial *trial);

/* Completes the result once a layout is set. It goes back to whole GPUs if the workloads that the
 * layout displaces hold half of the GPUs in use, or if one that is expected back would lose its
 * GPUs. */
void sw_trial_evaluate(struct sw_layout_trial *trial);
