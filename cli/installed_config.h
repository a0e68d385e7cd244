/* installed_config.h: the config of the sliceward that is installed in the cluster, for a command
 * that was given none.
 *
 * Any tenant can make a ConfigMap of any name and labels, and some can make a namespace. So we read
 * only the ConfigMap that the chart's ClusterRoleBinding names, which takes a cluster's
 * administrator to write. */
#pragma once

#include "shared/kube/api.h"
#include "shared/model/settings.h"

/* Stores new settings, and says on standard error where they are from. It stores nothing if there
 * is no such config or we may not read it. It fails only if the config is not valid. */
SW_MUST_USE bool sw_installed_config_read(struct sw_kube *kube, const struct sw_settings **settings,
                                          struct sw_error *err);
