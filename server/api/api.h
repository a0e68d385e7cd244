/* api.h: the read API, GET /v1/... docs/openapi.yaml describes it. */
#pragma once

#include "shared/kube/api.h"

#define SW_API_WORKLOADS "/v1/workloads"
#define SW_API_FACETS "/v1/workloads/facets"
#define SW_API_NODES "/v1/nodes"
#define SW_API_READINESS "/v1/readiness"
#define SW_API_NODE_METRICS "/v1/nodes/metrics"

/* The handler for all of those paths. Its context is the `struct sw_instance`. */
sw_handler sw_api_handle;

/* Asks the API server who a caller is, and whether they may read a path. It blocks, and returns
 * false with a 401, 403 or 503 in `reply`. */
SW_MUST_USE bool sw_api_authorize(struct sw_kube *kube, const char *token, const char *path,
                                  struct sw_reply *reply);
