/* alternative.h: where a denied pod could run without sharing a GPU, and what it must change to get
 * there. alternative.c finds the place, and alternative_wording.c writes the fix. */
#pragma once

#include "shared/policy/candidates.h"
#include "shared/policy/policy_input.h"

/* GPUs or MIG slices that are not shared, on a group of equivalent nodes or in a declared pool. */
struct sw_alternative {
    /* A later state is nearer to a fix. */
    enum sw_alternative_state {
        SW_ALTERNATIVE_NONE,     /* they cannot hold the pod */
        SW_ALTERNATIVE_RESERVED, /* the nodes have a taint that is not ours to suggest tolerating */
        SW_ALTERNATIVE_DOWN,     /* the nodes take no new pods now */
        SW_ALTERNATIVE_FOUND,
    } state;

    /* These are set only if one was found. */
    const struct sw_node_info *node;
    const struct sw_gpu_resource *resource;
    double price;     /* of one device for an hour; NaN if the config gives none */
    double magnitude; /* stands in for the price; infinite if the catalogue cannot tell */
};

/* Returns the cheapest place that suits the pod. `request` is the one that would be shared on the
 * nodes in `shared`. The cost grows with the number of groups of equivalent nodes, not of nodes. */
struct sw_alternative sw_alternative_find(const struct sw_policy_input *input,
                                          const struct sw_amount *request,
                                          const sw_candidates *shared);

/* Would a selector on this label of the alternative's node also accept GPUs that cost more? */
bool sw_label_admits_dearer_gpus(const struct sw_policy_input *input,
                                 const struct sw_alternative *alternative,
                                 const struct sw_label *label);

/* Would this one requirement keep a pod from the alternative? */
bool sw_requirement_rules_out(const struct sw_requirement *requirement,
                              const struct sw_alternative *alternative);

/* Adds "Select whole GPUs, e.g. nodeSelector KEY: VALUE" to a fix, with any other resource and any
 * toleration that the pod needs, and the selectors that it must drop. */
void sw_alternative_describe(const struct sw_policy_input *input, const struct sw_amount *request,
                             const struct sw_alternative *alternative, struct sw_buf *out);

/* Would selecting these labels exclude every node that shares the alternative's resource? */
bool sw_selector_separates(const struct sw_policy_input *input,
                           const struct sw_alternative *alternative, const sw_labels *selector);
