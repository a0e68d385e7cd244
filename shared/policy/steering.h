/* steering.h: node affinity that keeps a pod off the nodes that the filter would refuse. It serves
 * schedulers and autoscalers that do not call the extender.
 *
 * Required affinity cannot be changed, so only lasting facts go into it. For a fact that will pass,
 * such as a full cap, the pod gets a requirement against a label that node_labels.h maintains. */
#pragma once

#include "shared/policy/policy_input.h"

struct sw_steering {
    /* The NotIn and DoesNotExist requirements that every term of the pod's required affinity should
     * have. The first is always against a steering label. */
    sw_selector_term exclusions;

    /* If there are any, a copy of each of the pod's own terms follows, with these requirements in
     * place of the exclusions. One of them is for the label of a cap that has room. */
    sw_selector_term fallback;
    bool follows_cap;   /* so the pod needs a label of its own, as steering_labels.h explains */
    const char *reason; /* names the rule and says what to do; NULL if there are no exclusions */
};

/* There are no exclusions for a pod that has a node, or that may share and has no cap. */
struct sw_steering sw_steering_of(const struct sw_policy_input *input, struct sw_arena *arena);

/* The label that keeps the pod off nodes where the cap has no room for it; NULL if it has none. */
const char *sw_cap_label_of(const struct sw_pod *pod, struct sw_arena *arena);

/* The label that lets the pod onto shared nodes once the cap has room; NULL if it needs none. */
const char *sw_room_label_of(const struct sw_pod *pod, struct sw_arena *arena);

/* The exclusions that steering has added to a term of a stored pod. */
sw_selector_term sw_steering_added(const sw_selector_term *term, struct sw_arena *arena);

/* Those of `exclusions` that `term` does not imply already. */
sw_selector_term sw_steering_missing(const sw_selector_term *exclusions,
                                     const sw_selector_term *term, struct sw_arena *arena);
