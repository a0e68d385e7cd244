/* stray_requests.h: notices GPU requests that are outside any pod spec that could be read.
 *
 * It knows no operator. It takes an object as pairs of a name and a value, whether they are fields
 * or are written inside a string, and asks of each pair whether it reads as a request for GPUs. */
#pragma once

#include "shared/base/map.h"
#include "shared/json/reader.h"
#include "shared/model/pod.h"

/* The pod specs of one object that were decoded. Set `arena`, and zero the rest. */
struct sw_templates_read {
    struct sw_arena *arena;
    struct sw_map specs;
    bool has_gpu_pod;
};

void sw_templates_read_add(struct sw_templates_read *read, const struct sw_json *spec,
                           const struct sw_pod *pod);

/* It is valid only during the handler's call. */
struct sw_stray_request {
    const struct sw_json *at;
    const char *what; /* a resource, or else a setting such as "gpuCount: 2" */
    bool names_resource;
};
typedef void sw_stray_request_handler(const struct sw_stray_request *request, const void *context);

/* Calls `handler` for the first few requests in the object. Kinds that offer, limit or watch GPUs,
 * such as Nodes, quotas and dashboards, have none. */
void sw_stray_requests_find(const struct sw_json *object, const char *api_version, const char *kind,
                            const struct sw_templates_read *read, sw_stray_request_handler *handler,
                            const void *context);
