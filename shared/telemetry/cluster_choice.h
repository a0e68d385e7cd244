/* cluster_choice.h: keeps the series of other clusters in the same store out of every query. */
#pragma once

#include "shared/model/cluster_state.h"
#include "shared/telemetry/prometheus.h"

/* Zero it, and keep it from one read to the next, so that the whole window is seldom searched. */
struct sw_cluster_choice {
    struct sw_buf matchers;
    uint64_t source; /* of the settings under which it was made */
    int64_t made_at;
    bool is_ambiguous; /* the last attempt failed for that reason */
};

void sw_cluster_choice_done(struct sw_cluster_choice *choice);

/* Narrows the selector of `prometheus` to `cluster`, for the window that ends at `end`. The
 * selector then borrows from `choice`. It fails if that is ambiguous, and names the label. */
SW_MUST_USE bool sw_cluster_choose(struct sw_cluster_choice *choice,
                                   struct sw_prometheus *prometheus,
                                   const struct sw_cluster_state *cluster, int64_t window_seconds,
                                   int64_t end, struct sw_error *err);
