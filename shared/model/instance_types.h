/* instance_types.h: the instance types with NVIDIA GPUs that Karpenter can launch, and the labels
 * by which a NodePool chooses among them. */
#pragma once

#include "shared/model/sharing.h"

/* The GPUs of one node. What is unknown is empty or 0. */
struct sw_gpu_set {
    const char *product; /* as the cloud names it */
    int64_t gpu_mib, count;
};

struct sw_instance_type {
    const char *name;
    struct sw_gpu_set gpus;
    int64_t cpus, memory_gib;
};

struct sw_cloud {
    const char *group; /* of its node classes, which is also the prefix of its labels */
    const char *stem;  /* what follows that prefix in a label about the instance type */
    SW_LIST(const struct sw_instance_type) types;
};

#define SW_CLOUD_COUNT 3
extern const struct sw_cloud sw_clouds[SW_CLOUD_COUNT];

/* `group` is that of the pool's node class. If it is empty, the requirements tell the cloud.
 * Returns NULL for a cloud that we do not know. */
const struct sw_cloud *sw_cloud_find(const char *group, const sw_selector_term *requirements);

/* Every type of a cloud has the same keys. */
sw_labels sw_instance_type_labels(const struct sw_cloud *cloud, const struct sw_instance_type *type,
                                  struct sw_arena *arena);

/* Do the requirements accept the instance type that has these labels? */
bool sw_instance_type_is_allowed(const sw_labels *labels, const sw_selector_term *requirements);

/* Does this value of an instance type's label name NVIDIA GPUs? It goes by the clouds' rules for
 * names, so it also knows types that are newer than our table. */
bool sw_instance_label_names_gpus(const char *key, const char *value);
