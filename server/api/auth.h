/* auth.h: asks the API server who a caller is, and whether they may read a path. */
#pragma once

#include "shared/kube/api.h"

/* Blocks. Returns false with a 401, 403 or 503 in `reply`. */
SW_MUST_USE bool sw_api_authorize(struct sw_kube *kube, const char *token, const char *path,
                                  struct sw_reply *reply);
