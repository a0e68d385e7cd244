/* kubeconfig.h: reads kubeconfig files. Used by access.c alone. */
#pragma once

#include "shared/kube/access.h"

/* Across the files, the first definition of a name wins whole. `context` may be NULL. */
SW_MUST_USE bool sw_kubeconfig_read(const sw_texts *files, const char *context,
                                    struct sw_access *access, struct sw_error *err);
