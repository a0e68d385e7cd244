/* workload.h: which workload a pod belongs to, by the controllers' naming rules. They let us reach
 * a Deployment or a CronJob without watching every ReplicaSet and Job. */
#pragma once

#include "shared/model/pod.h"

/* `owner` is the pod's controller, and `labels` are the pod's. The result copies what it needs. */
struct sw_workload sw_workload_of_owner(struct sw_arena *arena, struct sw_workload owner,
                                        const sw_labels *labels);

/* Would this workload's controller give a pod this name? "api" never matches a pod of "api-v2". */
bool sw_workload_names_pod(struct sw_workload workload, const char *pod_name);

/* Guesses from a pod's name alone, for when both the pod and its workload have been deleted. */
struct sw_workload sw_workload_guess(struct sw_arena *arena, const char *pod_name);
