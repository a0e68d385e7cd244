/* scene.h: a cluster with a generated history, for tests of the engine and of what it publishes. */
#pragma once

#include "shared/engine/cost/accounts.h"
#include "shared/engine/engine.h"
#include "tests/support/fixtures.h"

#define SCENE_STEPS 576 /* two days */

/* One steady series. */
struct use {
    const char *pod; /* in "dev", unless it says "NAMESPACE/NAME"; "" for none */
    int gpu;
    float utilization, memory_mib;
    const char *profile; /* of a MIG slice; may be NULL */
    int from, to;        /* its steps, counted from 1; 0 for the first and the last */
    const char *node;    /* "node" if NULL */
    int xid_step;        /* in which the GPU fell off the bus; 0 for never */
    const char *model;   /* DCGM's modelName; may be NULL */
};

struct scene {
    const char *objects, *config;
    struct use uses[10]; /* up to the first with no `pod` */
    float total_mib;     /* of each device; 0 if not exported */
    bool virtual_gpus;
    bool is_partial; /* the window is longer than what has been read */
    bool lists_pods; /* `objects` has the pods; else a bare one is made for each name in `uses` */
};

const struct sw_history *scene_history(const struct scene *scene);
const struct sw_analysis *scene_advice(const struct scene *scene);

struct sw_accounts accounts_of(const struct sw_analysis *analysis, const char *label,
                               struct sw_arena *arena);

/* Fails unless each member of `yaml` is the same in `actual`. A null one must be absent. */
void assert_fields(struct json_object *actual, const char *yaml);
