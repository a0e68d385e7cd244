/* periods.h: cuts a node's shared devices into periods in which the same pods were there, and adds
 * up what DCGM measured in each.
 *
 * While every pod's device is known, each device has its own periods. While some pod may be on any
 * of several, those devices have their periods together. */
#pragma once

#include "shared/engine/usage/pod_spans.h"

/* Load follows the time of day, so each four hours of the day are added up apart. */
enum {
    SW_DAY_PARTS = 6,
    SW_DAY_PART_STEPS = 24 * SW_STEPS_PER_HOUR / SW_DAY_PARTS,
};

static inline size_t sw_day_part_of(int64_t step)
{
    return (size_t)(step / SW_DAY_PART_STEPS % SW_DAY_PARTS);
}

/* Of the steps that have data. Without any, the mean is NaN. */
struct sw_moments {
    float steps, mean, variance;
};

/* One period's figures in one part of the day. Load is in per cent of a whole GPU. */
struct sw_period_totals {
    struct sw_moments load, memory_mib;
    float saturated; /* the mean number of devices at full load, where demand may be higher */
    float unsettled; /* the mean number of pods that had just started or were about to end */
};

struct sw_period {
    struct sw_steps steps;
    sw_device_list devices;

    /* Without a record of its run, a pod that is gone is known only from the first to the last step
     * that names it. So one that was named just before or after this period may have been there for
     * some of it too. */
    bool borders_gone_pod;

    SW_LIST(struct sw_pod_usage *) pods;           /* a pod on two of the devices is listed twice */
    struct sw_period_totals *totals[SW_DAY_PARTS]; /* NULL for a part that it does not reach */
};

typedef SW_LIST(struct sw_period) sw_periods;

/* They begin at the filter's first step. Any one device's are in the order of time. Call it after
 * sw_locate_pods(). */
sw_periods sw_periods_of(const struct sw_node_usage *node, const struct sw_history *history,
                         const struct sw_span_filter *filter, struct sw_arena *arena);

/* The sum over the period's devices. A figure is NaN if a device that may hold a pod lacks it. */
struct sw_period_sample {
    struct sw_sample sum;     /* its utilisation is in per cent of a whole GPU */
    struct sw_sample busiest; /* the largest of each figure, as DCGM gave it */
    float saturated;
};

struct sw_period_sample sw_period_sample_at(const struct sw_period *period, int64_t step);
