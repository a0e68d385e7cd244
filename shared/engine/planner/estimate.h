/* estimate.h: would the workloads fit so many nodes in each pool, and with how many changes?
 *
 * The search asks this many thousand times, so it only adds up amounts, and treats similar
 * workloads as one class. It can be wrong either way. Only a real packing (rearrangement.h)
 * decides. */
#pragma once

#include "shared/engine/planner/rearrangement.h"

struct sw_estimator;

struct sw_estimate {
    bool fits;
    int64_t changes;    /* workloads that are resized or scaled to zero */
    int64_t violations; /* workloads that stay where they break a rule */
};

/* `is_open` says for each pool whether it takes part, and `may_scale` whether idle workloads can be
 * scaled to zero. The estimator lives in `arena`, and borrows all its arguments. */
struct sw_estimator *sw_estimator_new(const struct sw_rearrangement *from, const bool *is_open,
                                      bool may_scale, struct sw_arena *arena);

/* `node_counts` is by the pool's index. */
struct sw_estimate sw_estimate(struct sw_estimator *estimator, const int64_t *node_counts);

/* Writes each movable's target in the last estimate, which must have fitted. */
void sw_estimated_targets(const struct sw_estimator *estimator, size_t *targets);

/* The nodes that the pool would need for every workload that is there or may move there. */
int64_t sw_nodes_for_all_eligible(const struct sw_estimator *estimator,
                                  const struct sw_fleet_pool *pool);

/* The last estimate was wrong: what it put into the pool needs `more` nodes than it had there.
 * Later estimates put in less. */
void sw_estimator_correct(struct sw_estimator *estimator, const struct sw_fleet_pool *pool,
                          double more);

/* Later estimates do not send the movable, or others like it, to this target. */
void sw_estimator_rule_out(struct sw_estimator *estimator, size_t movable, size_t target);

/* A measure of the time that the estimates have taken, which is the same on every machine. */
int64_t sw_estimator_work(const struct sw_estimator *estimator);
