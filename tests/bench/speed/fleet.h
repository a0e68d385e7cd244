/* fleet.h: a generated fleet, each of whose objects is a function of its number.
 *
 * The nodes fall into the six pools of peers/gpu-sharing-data.json. The first pods hold one GPU
 * each, eight to a node, and the others none. Four pods make a Deployment. After them come the
 * waiting pods, which ask for one GPU each in the first namespace. */
#pragma once

#include "tests/bench/speed/speed.h"

enum {
    PODS_PER_WORKLOAD = 4,
    GPU_PODS_PER_NODE = 8,
};

struct fleet {
    int64_t nodes, pods, waiting;
};

struct pool {
    const char *product, *instance_type, *mig_profile;
    int devices, replicas, mib;
};

struct name {
    char text[64];
};

const struct pool *pool_of(int64_t node);
struct name node_name(int64_t node);
struct name pod_name(int64_t pod);
struct name pod_namespace(int64_t pod);
struct name workload_name(int64_t pod);
struct name template_hash(int64_t pod);
struct name namespace_name(int64_t index);

/* Spreads the Deployments over this many namespaces, and not over 200. */
void fleet_use_namespaces(int64_t count);

/* Reads node.json and pod.json from the working directory. */
struct fleet fleet_open(const char *nodes, const char *pods);

/* Each adds an object as one line of JSON. */
typedef void object_fn(struct sw_buf *out, const struct fleet *fleet, int64_t index,
                       const char *version);

struct collection {
    int64_t count;
    object_fn *add; /* NULL if the fleet has no such kind */
};

struct collection fleet_collection(const struct fleet *fleet, const char *plural);

/* Evenly spread, and the same on every run. */
uint64_t noise(int64_t seed);
