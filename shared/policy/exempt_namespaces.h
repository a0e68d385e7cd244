/* exempt_namespaces.h: the namespaces whose pods the API server does not send to sliceward. */
#pragma once

#include "shared/model/cluster_state.h"

/* Do the namespace selectors of all our webhooks for pods pass over this namespace? It is false if
 * the cluster state has none of our webhooks. */
bool sw_webhooks_exempt(const struct sw_cluster_state *cluster, const char *namespace);
