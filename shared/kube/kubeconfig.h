/* kubeconfig.h: finds and reads kubeconfig files, or else the pod's service account. */
#pragma once

#include "shared/kube/rest_config.h"

/* Looks where kubectl does: in `kubeconfig` if it is given, else in $KUBECONFIG's files or
 * ~/.kube/config; failing those, in the pod. `context` may be NULL. Returns NULL with `err` set. */
SW_MUST_USE const struct sw_rest_config *
sw_rest_config_find(const char *kubeconfig, const char *context, struct sw_error *err);

/* `directory` holds the service account's `token` and `ca.crt`. */
SW_MUST_USE const struct sw_rest_config *sw_rest_config_in_cluster(const char *directory,
                                                                   struct sw_error *err);
