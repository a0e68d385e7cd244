/* production.h: which namespaces are production. */
#pragma once

#include "shared/model/cluster_state.h"

#define SW_LABEL_PRODUCTION SW_PREFIX "production"

/* A namespace that the cluster state lacks is judged by its name alone. */
bool sw_is_production(const struct sw_cluster_state *cluster, const char *namespace);

/* Can a namespace label with this key mark it as production, when there is no config? */
bool sw_label_may_mark_production(const char *key);

/* Is it labelled sliceward.io/production=false? */
bool sw_denies_being_production(const sw_labels *labels);

/* Would it be production, but for its label sliceward.io/production=false? */
bool sw_opted_out_of_production(const struct sw_cluster_state *cluster, const char *namespace);
