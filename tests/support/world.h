/* world.h: random clusters, pods and histories, for property tests. */
#pragma once

#include "shared/model/history.h"
#include "tests/support/fixtures.h"

#define WORLD_NODES 8
#define WORLD_STEPS 36

struct world {
    struct sw_arena arena;
    const char *description; /* the seed, the config and the objects, for a failure's message */
    struct sw_cache *cache;
    const char *names[WORLD_NODES];
    const char *nodes;  /* the Node objects, as the items of a YAML list */
    double hourly_bill; /* of the nodes that have a price */
};

/* The same `number` gives the same world, and the same pods after it. $SEED varies them all. */
struct world world_new(unsigned number);
void world_done(struct world *world);
#define AUTO_WORLD SW_CLEANUP(world_done)

/* On failure, it prints the subject that `format` describes, and how to make the world again. */
#define assert_in_world(world, condition, format, ...) \
    do { \
        if (!(condition)) \
            fail_msg("%s\nis false for " format "\nin %s", #condition, __VA_ARGS__, \
                     (world)->description); \
    } while (0)

/* The parts of a pod, as the insides of YAML mappings. */
struct world_pod {
    const char *namespace, *metadata, *spec;
};
struct world_pod world_pod(struct world *world);

/* A history that ends now, with series for running pods, for deleted pods and for free GPUs. */
const struct sw_history *world_history(struct world *world);
