/* request_context.h: what one request needs in order to judge a pod: a cluster state, and the few
 * objects that the state lacks. It lives on one thread.
 *
 * The network threads must not block, so they open a context with `may_block` false. If the request
 * then needs a fetch, `must_block` is set, and the handler must return SW_MUST_BLOCK to be run
 * again on a worker. */
#pragma once

#include "shared/cache/cache.h"

struct sw_request_context {
    struct sw_cache *cache;
    const struct sw_cluster_state *cluster; /* the cache's, with what was fetched added */
    int64_t now;
    bool synced; /* if false, the state is incomplete and no pod may be judged */
    bool may_block, must_block;

    size_t fetches;
    int64_t deadline_ms;
    bool namespace_unread; /* the pod's namespace could not be read */
    const struct sw_claim_use
        *claim_with_unread_class; /* a claim whose DeviceClass could not be read */
    bool claims_forbidden;        /* we lack permission to read claims or their classes */
};

/* All its fetches share two seconds, of which the request has spent `queued_ms` already. So while
 * the API server hangs, no request waits longer than that, however many come. */
SW_MUST_USE struct sw_request_context sw_context_open(struct sw_cache *cache, bool may_block,
                                                      int64_t queued_ms);
void sw_context_close(struct sw_request_context *ctx);
#define SW_AUTO_CONTEXT SW_CLEANUP(sw_context_close)

/* Reads an object from the API server into the context's state. Returns true if the API server
 * answered, even with "not found". If the read needs a worker, it sets `must_block` and returns
 * false. Earlier pointers into the state, and policy inputs, are no longer valid. */
bool sw_context_fetch(struct sw_request_context *ctx, enum sw_kind kind, const char *key);

/* Fetches the pod's namespace, claims, device classes and named node, if the state lacks them. It
 * replaces the caller's reference with one to the pod as tied to its claims. */
void sw_context_prepare(struct sw_request_context *ctx, const struct sw_pod **pod);

/* Does the pod ask for a GPU resource that the node lacks? `node` is NULL if it is unknown. */
bool sw_node_seems_stale(const struct sw_node_info *node, const struct sw_pod *pod);

/* Fetches a node if it seems stale in the state. */
void sw_context_prepare_node(struct sw_request_context *ctx, const struct sw_pod *pod,
                             const char *name);

/* Call it after all fetching. */
struct sw_policy_input sw_context_policy_input(const struct sw_request_context *ctx,
                                               const struct sw_pod *pod, enum sw_stage stage);
