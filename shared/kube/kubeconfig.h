/* kubeconfig.h: finds and reads kubeconfig files. */
#pragma once

#include "shared/kube/rest_config.h"

/* Looks where kubectl does: in `kubeconfig` if it is given, else in $KUBECONFIG's files or
 * ~/.kube/config; failing those, in the pod. `context` may be NULL. Returns NULL with `err` set. */
SW_MUST_USE const struct sw_rest_config *
sw_rest_config_find(const char *kubeconfig, const char *context, struct sw_error *err);
