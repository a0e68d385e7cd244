/* services.h: the Services that look like a Prometheus, or like a store with its API. */
#pragma once

#include "shared/kube/api.h"

struct sw_store_service {
    const char *product; /* such as "Thanos" */
    const char *namespace, *name;
    int64_t port;
    const char *proxy_path; /* on the API server; the store's "/api/v1/..." follows it */
    size_t rank;            /* the lowest is the likeliest */
};
typedef SW_LIST(struct sw_store_service) sw_store_services;

/* Lists the Services of all namespaces, and adds the stores to `found`, with the likeliest first.
 * It gives up at `deadline_ms`, on the monotonic clock. After a failure, `found` has those that it
 * saw until then. */
SW_MUST_USE bool sw_store_services_list(struct sw_kube *kube, int64_t deadline_ms,
                                        sw_store_services *found, struct sw_arena *arena,
                                        struct sw_error *err);
