/* api.h: the read API, GET /v1/... docs/openapi.yaml describes it. */
#pragma once

#include <stdatomic.h>

#include "shared/base/slot.h"
#include "shared/kube/api.h"

struct sw_api {
    struct sw_kube *kube; /* NULL with a snapshot, when nobody can be let in */
    struct sw_slot *advice;
    atomic_int busy; /* requests on workers */
};

/* For every route of the API. Its context is a `struct sw_api`. */
sw_handler sw_api_handle;
