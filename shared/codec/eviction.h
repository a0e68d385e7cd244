/* eviction.h: reads what it takes to move a pod, and what limits where it can go.
 *
 * No verdict rests on any of this, so a field of the wrong type reads as absent. */
#pragma once

#include "shared/json/field_mask.h"
#include "shared/model/pod.h"

/* What these read of each of a pod's volumes. */
extern const struct sw_field_mask sw_pod_volume_mask[];

struct sw_eviction sw_eviction_decode(const struct sw_json *metadata, const struct sw_json *spec,
                                      const char *namespace, struct sw_arena *arena);

/* Adds those of `resources` that are not CPU, memory, pods or GPUs to `amounts`. */
void sw_add_other_resources(const struct sw_json *resources, sw_amounts *amounts,
                            struct sw_arena *arena);

/* Sets `topology_keys` and `other_requests`. */
void sw_pod_constraints_decode(const struct sw_json *spec, struct sw_gpu_spec *gpu,
                               struct sw_arena *arena);

/* Returns a pod's `session_profile`. */
const char *sw_session_profile_decode(const struct sw_json *metadata, const struct sw_json *spec,
                                      struct sw_arena *arena);

/* Only the controller, which scores need of a pod that is not stored. */
enum sw_controller sw_controller_decode(const struct sw_json *metadata, const struct sw_json *spec);
