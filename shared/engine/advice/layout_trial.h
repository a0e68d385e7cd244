/* layout_trial.h: a layout for a node while recommend.c is choosing it, and what follows from it.
 */
#pragma once

#include "shared/base/buf.h"
#include "shared/engine/advice/advice.h"

/* The workloads of the intensity that decides. */
struct sw_deciders {
    enum sw_intensity intensity;
    size_t count;
    double memory_need_mib; /* the largest that half a card holds, if any does */
    int saturated_slices;   /* the compute slices of the largest profile that one saturates */
};

struct sw_proposal {
    const struct sw_node_advice *node;
    const struct sw_hardware *hardware;
    const sw_stays *stays;
    struct sw_arena *arena;
    struct sw_deciders deciders;
    struct sw_recommendation result;
    struct sw_buf reason;
};

/* Without a memory figure nothing can be sized. */
bool sw_profile_is_measured(const struct sw_workload_profile *profile);

int sw_proposal_saturated_slices(const struct sw_proposal *proposal,
                                 const struct sw_workload_profile *profile);

void sw_proposal_set(struct sw_proposal *proposal, enum sw_slicing mode,
                     const struct sw_mig_profile *profile, int64_t per_gpu);

void sw_proposal_keep_whole(struct sw_proposal *proposal);

/* The summed p95 if the heaviest pods land on one card. Free replicas go to more like
 * the heaviest. */
double sw_proposal_worst_load(const struct sw_proposal *proposal, int64_t replicas,
                              bool (*counts)(const struct sw_proposal *,
                                             const struct sw_workload_profile *));

/* Once a layout is set: finds whom it displaces and what it gains, and takes it back if it strands
 * too many. */
void sw_proposal_weigh(struct sw_proposal *proposal);
