/* observed_gpus.h: what DCGM's series show of one node's hardware. The inventory reads it where the
 * node's labels say too little. It is reference-counted (refcount.h), and engine/usage/observe.h
 * makes it. */
#pragma once

#include "shared/base/refcount.h"
#include "shared/base/text.h"

struct sw_observed_model {
    const char *name; /* DCGM's modelName; first, for sorting */
    int64_t gpus;
};

struct sw_observed_gpus {
    const char *node, *node_uid;

    /* What the node's newest series show, however old they are. */
    const char *product; /* empty unless all of the GPUs are of one model */
    int64_t gpu_mib;     /* of one GPU; 0 if unknown */
    int64_t gpus;

    /* The GPUs that surely are in the node now, sorted by name. Empty if the series are stale. */
    SW_LIST(struct sw_observed_model) present;
    bool has_slices; /* on any of them */

    double opencost_hourly; /* the newest price that OpenCost gave the node; 0 for none */
};

/* Would both give the same inventory and price? NULL is the same as one that shows nothing. */
bool sw_observed_gpus_equal(const struct sw_observed_gpus *a, const struct sw_observed_gpus *b);

/* How many GPUs surely are in the node now. Accepts NULL. */
int64_t sw_observed_present_gpus(const struct sw_observed_gpus *observed);

/* Feature discovery counts the GPUs of only one model. Do the series show just that: `labelled`
 * GPUs of the model `product`, and other models that make up `advertised` whole GPUs in all?
 * Accepts NULL. */
bool sw_observed_explains_count(const struct sw_observed_gpus *observed, const char *product,
                                int64_t labelled, int64_t advertised);
