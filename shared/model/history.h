/* history.h: what DCGM measured over the window, in steps of five minutes. An object
 * (refcount.h). Step N ends at N * SW_STEP_SECONDS; the newest may be still under way. */
#pragma once

#include <math.h>

#include "shared/base/refcount.h"
#include "shared/model/packed_series.h"
#include "shared/model/records.h"

#define SW_STEP_SECONDS INT64_C(300)

/* Returns the step that holds a time. */
static inline int64_t sw_step_of(int64_t seconds)
{
    return (seconds + SW_STEP_SECONDS - 1) / SW_STEP_SECONDS;
}

/* NaN stands for no data. */
struct sw_sample {
    float utilization; /* the step's mean for the busiest engine, in per cent of the device */
    float memory_mib;  /* the step's maximum */
};

/* A GPU with no process shows a few MiB, and a CUDA context takes more than this. */
#define SW_IN_USE_FROM_MIB 128

enum sw_step_column {
    SW_STEP_UTILIZATION,
    SW_STEP_MEMORY,
    SW_STEP_COLUMNS,
};

#define SW_STEPS_PER_HOUR 12

/* Returns the hour in which a step lies. */
static inline int64_t sw_hour_of(int64_t step)
{
    return (step + SW_STEPS_PER_HOUR - 1) / SW_STEPS_PER_HOUR;
}

/* Finer measures of work than utilisation. Each is in per cent, except power, in watts. */
enum sw_activity {
    SW_SM_ACTIVE,
    SW_SM_OCCUPANCY,
    SW_MEMORY_BANDWIDTH,
    SW_POWER,
    SW_ACTIVITY_COUNT,
};

/* The Xids that mean a fault of the GPU, and not of a program on it. */
#define SW_HARDWARE_XIDS 48, 62, 64, 74, 79, 95, 119, 120, 140

/* Data counts as recent for this many steps before the present one. */
#define SW_RECENT_STEPS 3

/* An Xid counts as recent for a day. */
#define SW_RECENT_XID_STEPS (INT64_C(24) * SW_STEPS_PER_HOUR)

/* One GPU or MIG slice, while the exporter tied it to one pod or to none. */
struct sw_series {
    const char *key;             /* first, for sorting */
    const char *device;          /* tells GPUs and slices apart, within a node */
    const char *mig_profile;     /* empty for a whole GPU */
    const char *hostname;        /* a node's name, or the exporter pod's */
    const char *node_label;      /* the node, if the scrape configuration adds it */
    const char *exporter;        /* "NAMESPACE/NAME" of what seems to be the exporter's pod */
    const char *namespace, *pod; /* may be empty, or on a free GPU the exporter's */
    const char *model_name;
    const void *names; /* the object that holds the texts above */
    float total_mib;
    bool is_virtual; /* from the exporter's virtual-GPU mode */

    /* What the series has shown so far. */
    bool has_utilization, has_worked; /* any utilisation, and one above 0 */
    bool has_memory, has_used_memory; /* likewise */
    bool ratio_is_percent;
    bool lacks_slice_id;   /* so `device` stands for all the GPU's slices of this profile */
    int64_t zero_row_step; /* the last in which it was repaired (zero_pod_rows.h); else 0 */

    /* The pod's workload as kube-state-metrics knows it; else empty. */
    const char *owner_kind, *owner_name;
    bool owner_settled; /* there is no need to ask again */

    /* The latest hardware Xid, and the step in which it first showed; else 0. */
    int xid;
    int64_t xid_step;

    struct sw_packed_series steps;
    /* The hourly means of each sw_activity. Hour N ends with step N * SW_STEPS_PER_HOUR. */
    struct sw_packed_series hours;
};

/* Prometheus has answered with warnings, so data may be missing from `first_step` on. */
struct sw_gap {
    int64_t first_step; /* 0 if there is no gap */
    int64_t tried_at;   /* when reading it again last failed; else 0 */
};

struct sw_retry {
    int64_t tried_at, wait_seconds;
};

struct sw_history {
    int64_t first_step, last_step;
    SW_LIST(struct sw_series) series;
    int64_t read_at;     /* when Prometheus last answered; 0 if it has not, or too long ago */
    const char *problem; /* why the last read gave nothing; empty if it worked */
    uint64_t source;     /* differs with the selector and the tenant */
    struct sw_gap gap;
    const struct sw_records *records; /* a reference; may be NULL */
    const char *cluster; /* the PromQL matchers that left other clusters out; else empty */

    /* For each step, a bit for each sw_step_column that some series has. NULL with no series. */
    const uint8_t *columns;
    struct sw_retry empty_steps;

    /* Until the window is read, or until then, what an earlier process published stands. */
    int64_t awaited_until;

    /* It has only the newest SW_PARTIAL_HOURS of a longer window, so peaks may be missing. */
    bool is_partial;
};

#define SW_PARTIAL_HOURS 2
#define SW_PARTIAL_NOTICE "only the last two hours have been read from Prometheus so far"

/* Returns a text that all the series of one device have in common. */
const char *sw_series_device_key(const struct sw_series *series, struct sw_arena *arena);

/* Does it name a pod other than what seems to be the exporter's? */
bool sw_series_names_pod(const struct sw_series *series);

/* No work is done in no memory, so such a device does not measure its memory. */
static inline bool sw_series_memory_is_stuck(const struct sw_series *series)
{
    return series->has_worked && series->has_memory && !series->has_used_memory;
}

/* Returns the step as the exporter gave it. */
static inline struct sw_sample sw_series_raw_at(const struct sw_series *series, int64_t step)
{
    float values[SW_STEP_COLUMNS] = {NAN, NAN};

    if (step >= series->steps.first && step < series->steps.end)
        sw_packed_series_read(&series->steps, step, values);
    return (struct sw_sample){values[SW_STEP_UTILIZATION], values[SW_STEP_MEMORY]};
}

/* The same, less a memory figure that cannot be true. */
static inline struct sw_sample sw_series_at(const struct sw_series *series, int64_t step)
{
    struct sw_sample sample = sw_series_raw_at(series, step);

    if (sample.memory_mib == 0 && (sample.utilization > 0 || sw_series_memory_is_stuck(series)))
        sample.memory_mib = NAN;
    return sample;
}

static inline bool sw_sample_exists(struct sw_sample sample)
{
    return !isnan(sample.utilization) || !isnan(sample.memory_mib);
}
