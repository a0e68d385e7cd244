/* dra_inventory.h: adds the devices of a node's ResourceSlices to its inventory. They become the
 * same kind of GPU resources as the device plugin's, so the engine need not tell them apart. */
#pragma once

#include "shared/base/buf.h"
#include "shared/base/cow_map.h"
#include "shared/model/device_match.h"
#include "shared/model/inventory.h"

typedef SW_LIST(const struct sw_resource_slice *) sw_slice_list;

/* Where the driver sets no limit, a device is taken to have room for this many allocations. */
#define SW_UNLIMITED_SHARES 100

struct sw_counter_use {
    size_t counter; /* among the node's */
    int64_t amount;
};

/* A DRA device, and its place in the node's inventory. A dynamic MIG slice has that of its GPU. */
struct sw_node_device {
    const struct sw_dra_device *published;
    const char *pool;
    const struct sw_gpu_resource *resource;
    size_t resource_index; /* of that, among the node's */
    size_t index;          /* among that resource's devices */
    SW_LIST(struct sw_counter_use) counters;
};

struct sw_dra_inventory {
    SW_LIST(struct sw_node_device) devices; /* in the order in which the scheduler tries them */
    SW_LIST(int64_t) counters;              /* how much there is of each */

    /* What a claim can ask for without any change to the node. */
    bool has_dynamic_mig, has_parts;

    /* The resource names, such as nvidia.com/gpu, that DeviceClasses serve from these devices. */
    sw_gpu_resources extended;
};

/* The slices of each pool's newest generation. `is_complete` says whether none of them is missing.
 * `by_node` is the index of the cluster state. */
sw_slice_list sw_newest_slices(const struct sw_cow_map *by_node, const char *node,
                               bool *is_complete, struct sw_arena *arena);

/* The class that serves an extended resource, or NULL. */
const struct sw_claim *sw_class_serving(const struct sw_cow_map *classes, const char *resource);

/* Adds to `inventory` what the device plugin does not offer already. The result lives in `arena`,
 * and borrows from the slices and the classes. */
struct sw_dra_inventory sw_dra_inventory_read(const sw_slice_list *slices,
                                              const struct sw_cow_map *classes,
                                              const sw_gpu_models *models,
                                              struct sw_inventory *inventory,
                                              struct sw_arena *arena);

/* Adds all that a rule or a selector can see of the devices. */
void sw_dra_inventory_describe(const struct sw_dra_inventory *dra, struct sw_buf *out);

/* The device that a claim was given, or NULL if it is not among these. */
const struct sw_node_device *sw_dra_device_of(const struct sw_dra_inventory *dra,
                                              const struct sw_claim_result *result);

/* Would a request that names these capacities share the device? It does too if the device plugin
 * hands out replicas of the same GPU. */
bool sw_node_device_is_shared_by(const struct sw_node_device *device, const sw_amounts *named);

/* The devices that may match a query, and how many of them it would share. */
struct sw_device_matches {
    const struct sw_node_device *first, *first_shared;
    int64_t all, shared;
    int64_t wanted; /* by the query; at least 1 */
};

struct sw_device_matches sw_dra_matches(const struct sw_dra_inventory *dra,
                                        struct sw_device_query query);
