/* pod.h: decodes a Pod, or the template of one. */
#pragma once

#include "shared/json/field_mask.h"
#include "shared/model/pod.h"

extern const struct sw_field_mask sw_pod_mask[];

/* That, and the volumes, ports and images that only a plan needs. Requests do without them. */
extern const struct sw_field_mask sw_stored_pod_mask[];

/* Its parts, for a mask that adds to them. */
extern const struct sw_field_mask sw_pod_metadata_mask[], sw_pod_spec_mask[], sw_pod_status_mask[],
    sw_toleration_mask[];

/* From now on, should pods without GPUs keep their labels too? Only PodDisruptionBudgets need them,
 * so `serve` saves that memory. A DaemonSet's pods never keep them. */
void sw_pod_keep_all_labels(bool keep);

/* Call them through kinds.h. The second adds what eviction.h reads, under its own mask. */
void *sw_pod_decode(const struct sw_json *object, const char *namespace);
void *sw_stored_pod_decode(const struct sw_json *object, const char *namespace);

/* `template` holds the pod's `metadata`, and `spec` is its spec. Returns a new pod that is named
 * after `owner`, or NULL with the error recorded at the place. */
SW_MUST_USE const struct sw_pod *sw_pod_template_decode(const struct sw_json *template,
                                                        const struct sw_json *spec,
                                                        const char *namespace,
                                                        struct sw_workload owner);

/* Reads how many pods a workload of this kind makes from `template`, in the mappings above it. The
 * count is `replicas`, or the smaller of a Job's `parallelism` and `completions`, or else 1. An
 * InferenceService's component counts its `minReplicas`. A CronJob counts as one of its Jobs. A
 * DaemonSet counts as one pod until sw_pod_as_created() has counted its nodes. */
struct sw_pod_count sw_pod_count_decode(const struct sw_json *template, const char *kind);
