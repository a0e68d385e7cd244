/* workload.h: which workload a pod belongs to, by the controllers' naming rules. They let us reach
 * a Deployment or a CronJob without watching every ReplicaSet and Job. */
#pragma once

#include "shared/model/pod.h"

#define SW_LABEL_NOTEBOOK "notebook-name"
#define SW_LABEL_RAY_SERVE "ray.io/serve"

/* `owner` is the pod's controller, and `labels` are the pod's. `existed_at` is a time at which the
 * pod existed, or 0 if none is known. The result copies what it needs. */
struct sw_workload sw_workload_of_owner(struct sw_arena *arena, struct sw_workload owner,
                                        const sw_labels *labels, int64_t existed_at);

/* The operator's object that made `workload`, as its pod's labels tell, or else `workload`. The
 * kind "Service" is Knative's. The result may borrow from both. */
struct sw_workload sw_top_owner(struct sw_arena *arena, struct sw_workload workload,
                                const sw_labels *labels);

/* Would this workload's controller give a pod this name? "api" never matches a pod of "api-v2". */
bool sw_workload_names_pod(struct sw_workload workload, const char *pod_name);

/* Guesses from a pod's name alone, for when both the pod and its workload have been deleted. */
struct sw_workload sw_workload_guess(struct sw_arena *arena, const char *pod_name,
                                     int64_t existed_at);

/* The length of a name without the numbers, dates and random text at its end. Runs that a pipeline
 * starts, such as "train-20261225-x7k2p" and "train-20261226-b4n8q", have that much in common. */
size_t sw_workload_stem_length(const char *name);
