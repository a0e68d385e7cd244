/* advisor.h: a thread that keeps the engine's advice in step with the fleet and its history. */
#pragma once

#include "shared/base/slot.h"
#include "shared/base/task.h"
#include "shared/fleet/fleet.h"

/* All three must outlive the task. */
struct sw_advisor {
    struct sw_fleet *fleet;
    struct sw_slot *history; /* read: a struct sw_history */
    struct sw_slot *advice;  /* written: a struct sw_advice, once the other two are there */
};

/* A task whose context is a `struct sw_advisor`. */
sw_task_fn sw_advisor_run;
