/* review.h: what the parts of the verifier share. */
#pragma once

#include "tests/support/truth/room.h"
#include "tests/support/truth/verify.h"

#define CENT 0.01
#define TINY 1e-6

struct review {
    const struct true_fleet *before;
    struct true_fleet *after;
    const struct sw_fleet_plan *plan;
    struct true_faults *faults;
    struct sw_map planned_nodes; /* by name */
};

#define expect(review, condition, ...) \
    do { \
        if (!(condition)) \
            true_fault((review)->faults, __VA_ARGS__); \
    } while (0)

void true_verify_bill(const struct review *review);
void true_verify_nodes(const struct review *review);
void true_verify_workloads(const struct review *review);
void true_verify_changes_pay(const struct review *review);

const struct sw_planned_node *true_planned_node(const struct review *review,
                                                const struct true_node *node);

/* Does a note of that kind contain the name? */
bool true_has_note(const struct review *review, enum sw_plan_note_kind kind, const char *name);

struct totals {
    double bill; /* NaN if no node has a price */
    int64_t gpus;
    size_t nodes, unpriced;
};

/* With NULL for `pool`, of all the nodes. */
struct totals true_totals_of(const struct true_fleet *fleet, const struct true_pool *pool);

/* How much of the pool is free at its peak. */
double true_free_percent(const struct true_fleet *fleet, const struct true_pool *pool);

/* Did the plan leave out some of the pods of the pool's peak? */
bool true_is_short(const struct true_fleet *after, const struct true_pool *pool);

bool true_has_overload(const struct true_fleet *fleet);
bool true_is_pinned(const struct true_node *node);
bool true_may_change(const struct sw_fleet_plan *plan, const struct true_pool *pool);

/* Is a production workload on as many nodes and zones as before the plan, up to two? */
bool true_stays_spread(const struct true_workload *workload);
