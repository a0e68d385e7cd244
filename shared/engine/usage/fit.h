/* fit.h: each workload's part of the shared devices' totals. docs/attribution.md has the method.
 *
 * A period's load and memory are the sums of its pods', and a workload's pods are taken to be
 * alike. So each period gives an equation for each part of the day (periods.h). The unknowns are
 * what one pod of a workload uses, on one GPU model, in that part of the day. */
#pragma once

#include "shared/engine/usage/periods.h"

/* Call it once all the nodes' pods are located. It sets each shared device's `periods`, and the
 * `fitted` of the pods on them.
 *
 * If too many of the window's pods have left no trace, it fits only the hours for which the watch
 * knows them all (deleted_pods.h), and sets no `periods`. */
void sw_fit_shared_use(const sw_node_usage_list *nodes, const struct sw_history *history,
                       struct sw_arena *arena);

/* What a pod of this one's workload uses on its GPU model, in the part of the day that the fit
 * knows best. The load is a p95. A figure is NaN if its error is as large as a typical pod's whole
 * use. */
struct sw_sample sw_fitted_use_of(const struct sw_pod_usage *pod);

/* One pod on a shared device at one step. Utilisation is in per cent of a whole GPU. */
struct sw_fitted_part {
    bool is_own;              /* else it is an even split of what the identified pods leave */
    struct sw_sample likely;  /* the pods' parts add up to the totals */
    struct sw_sample at_most; /* allows for the fit's error; it may pass the device's own figures */
    struct sw_sample busiest; /* among the devices that were added up, as DCGM gave it */
};

/* `device` is one that the pod is or may be on. `measured` is its sample if the caller has read
 * that already, and else NULL. Returns false if the fit tells nothing of any pod
 * there at that step. */
bool sw_fitted_part_at(const struct sw_pod_usage *pod, const struct sw_device *device, int64_t step,
                       const struct sw_sample *measured, struct sw_fitted_part *part);
