/* publisher.h: the thread that writes advice to the cluster. It writes only what has changed, and
 * only while it holds the Lease. */
#pragma once

#include "server/advisor.h"
#include "shared/kube/lease.h"

/* All three must outlive the task. */
struct sw_publisher {
    struct sw_kube *kube;
    const struct sw_advisor *advisor;
    const struct sw_lease *lease;
};

/* A task whose context is a `struct sw_publisher`. */
sw_task_fn sw_publisher_run;
