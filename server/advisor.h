/* advisor.h: the thread that runs the engine again when the cache or the history changes. */
#pragma once

#include "shared/cache/cache.h"
#include "shared/os/shared_ref.h"
#include "shared/os/task.h"

/* All three must outlive the task. */
struct sw_advisor {
    struct sw_cache *cache;
    struct sw_shared_ref *history;  /* input: a struct sw_history */
    struct sw_shared_ref *analysis; /* output: a struct sw_analysis, once both inputs are there */
};

/* A task whose context is a `struct sw_advisor`. */
sw_task_fn sw_advisor_run;
