/* reservation_pods.h: the pods with which KAI and Run:ai hold a whole GPU, on behalf of the pods
 * that ask for fractions of it. No rule treats them differently. */
#pragma once

#include "shared/model/cluster_state.h"

/* Is it a namespace for such pods, by default or by the config? All of its pods count as such, even
 * those that are gone. */
bool sw_namespace_reserves_gpus(const struct sw_settings *settings, const char *namespace);

/* Elsewhere, a pod counts if it is the only one on its node that holds a GPU for its GPU group, and
 * a pod of another namespace has a fraction of that GPU. Tenants can arrange that too, so such a
 * pod must still pay for what the fractions do not. */
bool sw_pod_reserves_gpu(const struct sw_cluster_state *cluster, const struct sw_pod *pod);

/* How much of what `pod` holds lies on the GPU that `holder` reserves, from 0 to 1. */
double sw_part_on_reserved_gpu(const struct sw_pod *pod, const struct sw_pod *holder);
