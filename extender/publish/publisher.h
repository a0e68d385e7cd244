/* publisher.h: the one thread that writes to the cluster. It writes only what has changed. */
#pragma once

#include "shared/fleet/advisor.h"
#include "shared/kube/api.h"

/* Both must outlive the task. */
struct sw_publisher {
    struct sw_kube *kube;
    const struct sw_advisor *advisor;
};

/* A task whose context is a `struct sw_publisher`. */
sw_task_fn sw_publisher_run;
