/* pod_runs.h: when each pod ran on a node, to the second, as Kubernetes or kube-state-metrics
 * tells it. DCGM's series tell that only by the step, and miss a pod that runs between two scrapes.
 */
#pragma once

#include "shared/model/pod.h"
#include "shared/model/records.h"

/* One pod's time on one node. A name that is reused has one for each pod. */
struct sw_pod_run {
    const char *name, *uid;
    struct sw_workload_usage *workload;
    const struct sw_pod *pod;           /* NULL if it has been deleted, */
    const struct sw_pod_record *record; /* and then this is set */
    int64_t from, to;                   /* in seconds; `to` is INT64_MAX while it runs */

    /* After this time, a series with the pod's name may be that of another pod. The exporter goes
     * on naming a pod that has completed, so for one of those it is INT64_MAX. */
    int64_t known_until;
};

/* Both leave `workload` to the caller, and return false if the times are not known. */
SW_MUST_USE bool sw_pod_run_of(const struct sw_pod *pod, struct sw_pod_run *run);
SW_MUST_USE bool sw_pod_run_of_record(const struct sw_pod_record *record, struct sw_pod_run *run);
