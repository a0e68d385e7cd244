/* collector.h: a thread that keeps the history current. */
#pragma once

#include "shared/cache/cache.h"
#include "shared/model/history.h"
#include "shared/os/clock.h"
#include "shared/os/shared_ref.h"
#include "shared/os/task.h"

/* How long the last history is still used while Prometheus cannot be read. */
#define SW_STALE_HISTORY_SECONDS SW_HOUR

/* All that this points to must outlive the task. */
struct sw_collector {
    const char *prometheus_url;    /* NULL if there is none */
    struct sw_cache *cache;        /* for the settings */
    struct sw_shared_ref *history; /* written after each attempt, even a failed one */
};

/* A task whose context is a `struct sw_collector`. */
sw_task_fn sw_collector_run;

/* Returns the history to use when a read has failed. That holds the data of `last`, which may be
 * NULL, until it is SW_STALE_HISTORY_SECONDS old, and none after that. `problem` is not copied. */
SW_MUST_USE const struct sw_history *sw_history_after_failure(const struct sw_history *last,
                                                              const char *problem, int64_t now);
