/* advisor.h: a thread that keeps the engine's advice in step with the fleet and its history. */
#pragma once

#include "shared/cache/cache.h"
#include "shared/os/shared_ref.h"
#include "shared/os/task.h"

/* All three must outlive the task. */
struct sw_advisor {
    struct sw_cache *cache;
    struct sw_shared_ref *history;  /* read: a struct sw_history */
    struct sw_shared_ref *analysis; /* written: a struct sw_advice, once the other two are there */
};

/* A task whose context is a `struct sw_advisor`. */
sw_task_fn sw_advisor_run;
