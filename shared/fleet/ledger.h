/* ledger.h: the shared replicas of pods that this process has just admitted or placed, and that
 * the watch may not show yet. Safe from any thread. */
#pragma once

#include "shared/policy/case.h"

/* An entry outlives any ordinary delay of the watch. One for a pod that something else went on to
 * refuse holds its replicas for this long. */
#define SW_LEDGER_SECONDS 15

struct sw_ledger;

struct sw_ledger *sw_ledger_new(void);
void sw_ledger_free(struct sw_ledger *ledger);

/* Hold the lock from reading the pending replicas until reserving, or a burst could all see the
 * same free replica. */
void sw_ledger_lock(struct sw_ledger *ledger);
void sw_ledger_unlock(struct sw_ledger *ledger);

/* With the lock: the replicas in the case's namespace that its view does not count yet. */
int64_t sw_ledger_pending(struct sw_ledger *ledger, const struct sw_case *c);

/* With the lock: replaces the pod's entry. */
void sw_ledger_reserve(struct sw_ledger *ledger, const struct sw_case *c, int64_t replicas);

/* With the lock. Steering promises replicas to a pod that it leaves free to share, or a burst would
 * all be left free. The pod has no identity yet, so validation redeems any promise of the same size
 * in the namespace, and says whether there was one. */
void sw_ledger_promise(struct sw_ledger *ledger, const struct sw_case *c, int64_t replicas);
bool sw_ledger_redeem(struct sw_ledger *ledger, const struct sw_case *c, int64_t replicas);

/* Without the lock: the pod is gone. */
void sw_ledger_release(struct sw_ledger *ledger, const struct sw_meta *pod);
