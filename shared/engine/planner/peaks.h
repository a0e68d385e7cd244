/* peaks.h: the most pods that ran at one time. */
#pragma once

#include "shared/engine/usage/workload_profile.h"

typedef SW_LIST(const struct sw_pod_period *) sw_period_list;

struct sw_peak {
    int64_t amount;
    int64_t step; /* the latest at which it was reached */
};

/* A pod does not count in the step in which it ends, since its successor may start in that one. */
bool sw_period_covers(const struct sw_pod_period *period, int64_t step);

/* The first counts pods, and the second their GPUs, slices or replicas. */
struct sw_peak sw_peak_pods(const sw_period_list *periods);
struct sw_peak sw_peak_units(const sw_period_list *periods);

/* The most pods of any one of a Deployment's revisions, which leaves out the extra pods of a
 * rolling update. It reorders `periods`. */
int64_t sw_peak_pods_of_a_revision(sw_period_list *periods);
