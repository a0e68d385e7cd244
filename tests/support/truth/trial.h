/* trial.h: has sliceward plan a true fleet, and checks all that should hold of its plans. */
#pragma once

#include "shared/engine/engine.h"
#include "tests/support/truth/verify.h"

/* Reads the fleet's objects with the real decoders, and runs the engine on its series. */
const struct sw_analysis *true_analyze(const struct true_fleet *fleet);

/* Each adds a line for every node and every workload. */
void true_describe_fleet(const struct true_fleet *fleet, struct sw_buf *out);
void true_describe_plan(const struct sw_fleet_plan *plan, struct sw_buf *out);

struct true_trial {
    struct true_faults faults;    /* the verifier's, and plans that should be alike and are not */
    struct true_faults unsettled; /* what second plans change */
    /* The same, if the fleet began with shared GPUs whose pods are not measured one by one. Moving
     * those shows what they use, so a second plan may know more than the first could. */
    struct true_faults relearned;
    int spare_nodes; /* see true_spare_nodes() */

    /* Of the plan up to the stage of the options. */
    double planned_bill;
    int removed, resliced, resized, scaled_to_zero;
};

void true_trial_done(struct true_trial *trial);
#define AUTO_TRUE_TRIAL SW_CLEANUP(true_trial_done)

/* Verifies the plan of every stage. The plan of `options` must also:
 *
 * - cost as much more than the plan with no headroom as it says;
 * - come out the same again, from objects in another order;
 * - keep nodes of the same cost once the pods are shuffled;
 * - leave nothing for a second plan: an hour after it is applied, once the whole history shows it
 *   applied, and after the pods are then shuffled.
 *
 * This leaves the fleet's pods shuffled. */
struct true_trial true_trial_run(struct true_fleet *fleet, struct sw_plan_options options);
