/* reservations.h: the shared replicas of pods that this process has just admitted or placed, and
 * that the watch may not show yet. Safe from any thread. */
#pragma once

#include "shared/policy/policy_input.h"

/* An entry outlives any ordinary delay of the watch. One for a pod that something else went on to
 * refuse holds its replicas for this long. */
#define SW_RESERVATION_SECONDS 15

struct sw_reservations;

struct sw_reservations *sw_reservations_new(void);
void sw_reservations_free(struct sw_reservations *reservations);

/* Hold the lock from reading the pending replicas until reserving, or a burst could all see the
 * same free replica. */
void sw_reservations_lock(struct sw_reservations *reservations);
void sw_reservations_unlock(struct sw_reservations *reservations);

/* With the lock: the replicas in the case's namespace that its view does not count yet. */
int64_t sw_reservations_pending(struct sw_reservations *reservations,
                                const struct sw_policy_input *input);

/* With the lock: replaces the pod's entry. */
void sw_reservations_put(struct sw_reservations *reservations, const struct sw_policy_input *input,
                         int64_t replicas);

/* With the lock. Steering promises replicas to a pod that it leaves free to share, or a burst would
 * all be left free. The pod has no identity yet, so validation redeems any promise of the same size
 * in the namespace, and says whether there was one. */
void sw_reservations_add_unnamed(struct sw_reservations *reservations,
                                 const struct sw_policy_input *input, int64_t replicas);
bool sw_reservations_claim_unnamed(struct sw_reservations *reservations,
                                   const struct sw_policy_input *input, int64_t replicas);

/* Without the lock: the pod is gone. */
void sw_reservations_release(struct sw_reservations *reservations, const struct sw_meta *pod);
