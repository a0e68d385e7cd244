/* decoders.h: the decoders that kinds.c lists, and their parts. Call them through sw_decode(). */
#pragma once

#include "shared/json/field_mask.h"
#include "shared/model/pod.h"

extern const struct sw_field_mask sw_node_mask[];
void *sw_node_decode(const struct sw_json *object, const char *namespace);

/* These read the DRA objects of v1 and its betas. */
void *sw_claim_decode(const struct sw_json *object, const char *namespace);
void *sw_claim_template_decode(const struct sw_json *object, const char *namespace);
void *sw_device_class_decode(const struct sw_json *object, const char *namespace);
void *sw_resource_slice_decode(const struct sw_json *object, const char *namespace);

/* For plans. */
extern const struct sw_field_mask sw_volume_claim_mask[], sw_volume_mask[];
void *sw_volume_claim_decode(const struct sw_json *object, const char *namespace);
void *sw_volume_decode(const struct sw_json *object, const char *none);
void *sw_disruption_budget_decode(const struct sw_json *object, const char *namespace);

/* For `check`. Other products' webhooks are passed over. */
extern const struct sw_field_mask sw_webhook_config_mask[];
void *sw_webhook_config_decode(const struct sw_json *object, const char *namespace);

/* The GPU Operator's objects. A key of a ConfigMap that cannot be read is kept, with the cause. */
extern const struct sw_field_mask sw_cluster_policy_mask[];
void *sw_cluster_policy_decode(const struct sw_json *object, const char *namespace);
void *sw_plugin_config_decode(const struct sw_json *object, const char *namespace);

/* For pod.c. It finds every way in which containers and annotations take GPUs, and fills in the
 * containers, their demand, fractions, bypasses and the DeviceClasses that they name. The mask has
 * what it reads of a pod's spec. */
extern const struct sw_field_mask sw_containers_mask[];

/* One container, with what eviction.h reads of it too. */
extern const struct sw_field_mask sw_stored_container_mask[];
void sw_containers_decode(const struct sw_json *spec, const struct sw_json *annotations,
                          struct sw_gpu_spec *gpu, struct sw_arena *arena);
