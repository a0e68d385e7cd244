/* dra.h: the objects of Dynamic Resource Allocation, cut down to what concerns NVIDIA's GPUs. As in
 * objects.h, each is reference-counted and text is never NULL. */
#pragma once

#include "shared/model/objects.h"

#define SW_DRA_DRIVER "gpu.nvidia.com"

/* Every DeviceClass can also be requested as the resource with this prefix and its name. */
#define SW_DEVICE_CLASS_RESOURCE "deviceclass.resource.kubernetes.io/"

/* Something that a device has an amount of, such as memory. The fields after `total` matter only if
 * the device allows several allocations. */
struct sw_device_capacity {
    const char *name;
    int64_t total;
    int64_t by_default; /* what a request consumes if it does not name this capacity */
    int64_t least, most, step;
    SW_LIST(int64_t)
    valid_amounts; /* ascending; if there are any, a request is rounded up to one */
};

/* A GPU or a MIG slice, as the driver publishes it. */
struct sw_dra_device {
    const char *name;
    const char *gpu_id;      /* the UUID of the physical GPU, or else the device's name */
    const char *mig_profile; /* empty for a whole GPU */
    bool is_dynamic;         /* a slice that is made on demand, and overlaps other devices */
    bool allows_several;     /* allocations */

    /* Those that differ from GPU to GPU are left out. The driver's own have no domain. */
    sw_labels attributes;
    SW_LIST(struct sw_device_capacity) capacities;
    sw_amounts counters; /* that it consumes, named "SET/COUNTER" */
    sw_taints taints;    /* only those that keep claims off it */
};

/* Another driver's slice has no node name, and nothing else. */
struct sw_resource_slice {
    struct sw_meta meta;
    const char *node_name, *pool;
    int64_t generation, slices_in_pool;
    SW_LIST(struct sw_dra_device) devices;
    sw_amounts counters; /* named as a device names them */
};

/* Whose devices a selector accepts. A later one is more surely for a GPU. */
enum sw_driver {
    SW_DRIVER_OTHER,
    SW_DRIVER_UNSTATED,
    SW_DRIVER_NVIDIA,
};

/* What we understand of some CEL selectors. A device that passes it may match them. */
struct sw_device_selector {
    enum sw_driver driver;
    sw_selector_term tests; /* on attributes; all must hold */
};

#define SW_ALL_DEVICES INT64_C(-1)

/* One way to meet a claim's request. */
struct sw_request_option {
    const char *name; /* "REQUEST", or "REQUEST/SUBREQUEST" */
    const char *class_name;
    struct sw_device_selector selector;
    int64_t count;         /* of distinct devices, or SW_ALL_DEVICES */
    sw_amounts capacities; /* that it names */
    sw_tolerations tolerations;
    uint64_t
        distinct; /* a bit for each of the claim's distinctAttribute constraints that covers it */
};

struct sw_claim_request {
    const char *name;
    SW_LIST(struct sw_request_option) options; /* the preferred one first */
    bool is_admin; /* it reaches devices that others hold, and holds none itself */
};

/* One of NVIDIA's devices that the scheduler has allocated to a claim. */
struct sw_claim_result {
    const struct sw_claim_request *request;
    const struct sw_request_option *option;
    const char *pool, *device;
    bool has_share_id; /* the device allowed several allocations at that time */
    sw_amounts consumed;
};

/* A ResourceClaim, a ResourceClaimTemplate or a DeviceClass. A class has one request, for one of
 * its own devices. */
struct sw_claim {
    struct sw_meta meta;
    SW_LIST(struct sw_claim_request) requests;
    bool configures_gpus; /* it has parameters for NVIDIA's driver */
    enum sw_sharing strategy;

    bool is_allocated;
    SW_LIST(struct sw_claim_result) results; /* without those for admin access */

    /* These are only for a class. */
    struct sw_device_selector selector;
    const char *extended_resource; /* the resource name that it serves; else empty */
};

/* Does each GPU have its own value of this attribute? */
static inline bool sw_attribute_is_per_device(const char *name)
{
    return sw_is_one_of(name, SW_TEXTS("uuid", "parentUUID", "pciBusID", "pcieBusID")) ||
           sw_startswith(name, "resource.kubernetes.io/");
}
