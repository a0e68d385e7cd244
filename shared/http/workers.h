/* workers.h: threads for the jobs that may block. Jobs start in the order given. */
#pragma once

#include <sys/queue.h>

#include "shared/base/macros.h"

/* The caller owns a job, and keeps it alive until `run` is called. */
struct sw_job {
    void (*run)(struct sw_job *job);
    STAILQ_ENTRY(sw_job) link;
};

struct sw_workers;

struct sw_workers *sw_workers_start(size_t count);

/* Returns false, and does not take the job, if many wait or sw_workers_finish() has begun. */
SW_MUST_USE bool sw_workers_submit(struct sw_workers *workers, struct sw_job *job);

/* Runs the jobs that were taken, then ends the threads. */
void sw_workers_finish(struct sw_workers *workers);

/* Call it only after sw_workers_finish(). */
void sw_workers_free(struct sw_workers *workers);
