/* reservations.h: the shared replicas of pods that this instance has just admitted or placed, and
 * that the watch may not show yet. Safe from any thread. */
#pragma once

#include "shared/policy/policy_input.h"

/* This is longer than any ordinary delay of the watch. If another webhook refuses a pod that we
 * admitted, its replicas stay reserved for this long. */
#define SW_RESERVATION_SECONDS 15

struct sw_reservations;

struct sw_reservations *sw_reservations_new(void);
void sw_reservations_free(struct sw_reservations *reservations);

/* Hold the lock from reading the pending replicas until reserving, or a burst could all see the
 * same free replica. */
void sw_reservations_lock(struct sw_reservations *reservations);
void sw_reservations_unlock(struct sw_reservations *reservations);

/* With the lock: the replicas in the pod's namespace that its cluster state does not count yet. */
int64_t sw_reservations_pending(struct sw_reservations *reservations,
                                const struct sw_policy_input *input);

/* With the lock: replaces the pod's entry. */
void sw_reservations_put(struct sw_reservations *reservations, const struct sw_policy_input *input,
                         int64_t replicas);

/* With the lock. /mutate reserves replicas for a pod that it does not steer, or it would steer no
 * pod of a burst. The pod has no name or uid yet, so /validate claims any unnamed reservation of
 * the same size in the namespace. The second function returns whether there was one. */
void sw_reservations_add_unnamed(struct sw_reservations *reservations,
                                 const struct sw_policy_input *input, int64_t replicas);
bool sw_reservations_adopt_unnamed(struct sw_reservations *reservations,
                                   const struct sw_policy_input *input, int64_t replicas);

/* Without the lock: drops the entry of a pod that has been deleted. */
void sw_reservations_release(struct sw_reservations *reservations, const struct sw_meta *pod);
