/* room.h: where the pods of a true fleet may be. It is written from docs/plan.md and from
 * kube-scheduler's rules, and shares nothing with sw_pod_fit(). */
#pragma once

#include "tests/support/truth/fleet.h"

/* Do the workload's resource, selectors and tolerations let the scheduler put it on the node? */
bool true_is_eligible(const struct true_workload *workload, const struct true_node *node);

/* Why a pod that has no node cannot join those on this one, or NULL. Batch work meets only the pods
 * of its own hours, and any other pod meets all of them. */
const char *true_obstacle(const struct true_fleet *fleet, const struct true_pod *pod,
                          const struct true_node *node);

/* Likewise, for the loads and memory needs of the pods that could meet on one shared GPU. With k
 * pods on G GPUs, those are the heaviest ceil(k / G). */
const char *true_overload(const struct true_pod *pod, const struct true_node *node);

/* Why the workload is too large for a device that it does not have today, or NULL. */
const char *true_misfit(const struct true_workload *workload, struct true_device device);

void true_place(struct true_fleet *fleet, struct true_pod *pod, struct true_node *node);
void true_unplace(struct true_pod *pod);

/* Would the pod be safe there, on the kind of device that it has? */
bool true_has_room(const struct true_fleet *fleet, const struct true_pod *pod,
                   const struct true_node *node);

/* Places the pod where true_has_room() leaves the fewest devices free. `nodes` may include
 * `except`, which may be NULL. Returns false if there is no place. */
bool true_place_tightly(struct true_fleet *fleet, struct true_pod *pod, true_nodes nodes,
                        const struct true_node *except);

/* The nodes of the pool, in a list that lives as long as the fleet. */
true_nodes true_nodes_of(struct true_fleet *fleet, const struct true_pool *pool);

/* On how many nodes, and in how many zones, a workload's pods are. Each counts up to two. */
struct true_spread {
    int nodes, zones;
};
struct true_spread true_spread_of(const struct true_workload *workload, bool only_running);

/* The pods on the node that ask for GPUs, and how many of its GPUs they hold in a shift. */
int true_gpu_pods(const struct true_node *node);
double true_held_gpus(const struct true_node *node, int shift);

/* How many of its GPUs pods could hold. A MIG layout may leave part of each unused. */
double true_offered_gpus(const struct true_node *node);

/* The GPU replicas that the namespace holds at its peak. */
int true_replicas_held(const struct true_fleet *fleet, const struct true_namespace *namespace);

/* Gives GPUs or slices to the placed pods that have none, as the device plugin would. */
void true_hand_out_devices(const struct true_fleet *fleet);

/* Moves and swaps pods at random within their pools, so that the same plan should follow. Pods that
 * are pinned or on shared GPUs stay, as do a CronJob's, whose node a plan keeps. Production stays
 * as widely spread as it is. */
void true_shuffle(struct true_fleet *fleet, struct true_random *random);
