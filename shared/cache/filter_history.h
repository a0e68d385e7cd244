/* filter_history.h: what this instance's filter and binding guard have lately told the scheduler
 * about each pod. Safe from any thread. */
#pragma once

#include "shared/policy/policy_input.h"

struct sw_filter_history;

struct sw_filter_history *sw_filter_history_new(void);
void sw_filter_history_free(struct sw_filter_history *history);

/* The scheduler binds and preempts in the background, so it filters the next pod before the cache
 * shows what became of this one. `replicas` is the most that the pod could hold on a node that
 * passed, and replaces any earlier figure. */
void sw_filter_history_note_passed(struct sw_filter_history *history,
                                   const struct sw_policy_input *input, int64_t replicas);

/* Adds to the replicas in use those that pods which passed are about to hold. */
void sw_filter_history_count_passed(struct sw_filter_history *history,
                                    struct sw_policy_input *input);

/* Call it when a pod is deleted. */
void sw_filter_history_drop(struct sw_filter_history *history, const struct sw_meta *pod);

enum sw_refuser {
    SW_REFUSED_BY_FILTER, /* no node passed */
    SW_REFUSED_BY_BINDING_GUARD,
};

/* It is reference-counted (refcount.h). */
struct sw_refused_pod {
    const char *key, *uid;
    enum sw_refuser by;
    sw_texts nodes; /* one of each kind that was refused */
    int64_t at;
};

/* Replaces the pod's entry, and copies the names. */
void sw_filter_history_note_refused(struct sw_filter_history *history, const struct sw_pod *pod,
                                    enum sw_refuser by, const sw_texts *nodes, int64_t now);

/* Returns a new reference to the refused pods, by key. */
SW_MUST_USE const struct sw_cow_map *sw_filter_history_refused(struct sw_filter_history *history);

/* Removes the entry, unless a newer one has replaced it. */
void sw_filter_history_forget_refused(struct sw_filter_history *history,
                                      const struct sw_refused_pod *refused);
