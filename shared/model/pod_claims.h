/* pod_claims.h: ties a pod to the claims, templates and classes that it names. A cluster state does
 * this for the pods that it holds. Do it for any other pod before it is judged or scored. */
#pragma once

#include "shared/base/buf.h"
#include "shared/model/dra_inventory.h"
#include "shared/model/pod.h"

/* A pod's claims count as unreadable beyond this many claims, or this many requests for GPUs. The
 * API server limits neither. */
#define SW_MAX_CLAIMS 128
#define SW_MAX_GPU_REQUESTS 128

/* Returns a new reference to a pod whose claims are those in `objects`, which is indexed by kind.
 * For a pod that names no claim, that is the pod itself. */
SW_MUST_USE const struct sw_pod *sw_pod_with_claims(const struct sw_pod *pod,
                                                    struct sw_cow_map *const *objects);

/* The pod that a tied pod was made from, and keeps alive. Any other pod is returned as it is. */
const struct sw_pod *sw_pod_untied(const struct sw_pod *pod);

/* Returns a new pod, not yet tied, that has one claim in place of its demand and its own claims:
 * the one of this name, which the scheduler has made for it. `pod->gpu` may be NULL. */
SW_MUST_USE const struct sw_pod *sw_pod_with_extended_claim(const struct sw_pod *pod,
                                                            const char *name);

struct sw_device_query sw_query_of(const struct sw_pod *pod,
                                   const struct sw_request_option *option);

/* The devices that may match one option of a request. For a class that the pod names as a resource,
 * the number wanted is the pod's. */
struct sw_device_matches sw_claimed_matches(const struct sw_pod *pod,
                                            const struct sw_claimed_gpus *claimed,
                                            const struct sw_request_option *option,
                                            const struct sw_dra_inventory *dra);

/* The first option that the devices could meet if they were free, or NULL. */
const struct sw_request_option *sw_first_possible_option(const struct sw_pod *pod,
                                                         const struct sw_claimed_gpus *claimed,
                                                         const struct sw_dra_inventory *dra);

/* Adds text that is the same for pods whose claims ask for the same GPUs. It does not change when a
 * claim is made from a template, or is allocated. */
void sw_claimed_gpus_describe(const struct sw_pod *pod, struct sw_buf *out);
