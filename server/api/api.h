/* api.h: the read API, GET /v1/... docs/openapi.yaml describes it. */
#pragma once

#include <stdatomic.h>

#include "shared/kube/api.h"
#include "shared/os/shared_ref.h"

#define SW_API_WORKLOADS "/v1/workloads"
#define SW_API_FACETS "/v1/workloads/facets"
#define SW_API_NODES "/v1/nodes"
#define SW_API_READINESS "/v1/readiness"

struct sw_api {
    struct sw_kube *kube; /* NULL with a snapshot, when no caller can be authorised */
    struct sw_shared_ref *analysis;
    atomic_int busy; /* the requests that are running on workers */
};

/* The handler for all of those paths. Its context is a `struct sw_api`. */
sw_handler sw_api_handle;
