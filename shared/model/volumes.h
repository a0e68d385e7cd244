/* volumes.h: the PersistentVolumes that tie a pod to a zone or a node. */
#pragma once

#include "shared/model/cluster_state.h"

/* The volume that is bound to the claim with this key. NULL if the state lacks either object. */
const struct sw_volume *sw_volume_of_claim(const struct sw_cluster_state *cluster, const char *key);
