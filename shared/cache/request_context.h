/* request_context.h: what one request needs in order to judge a pod: a view, the few objects that
 * the view lacks, and the ledger. It lives on one thread.
 *
 * The network threads must not block, so they open a hearing with `may_block` false. If that turns
 * out to need a fetch, `must_block` is set: give up, and run the request again on a worker. */
#pragma once

#include "shared/cache/cache.h"

struct sw_request_context {
    struct sw_cache *cache;
    const struct sw_cluster_state
        *cluster; /* the fleet's view, with what was fetched laid over it */
    int64_t now;
    bool synced; /* if not, the view is no ground for any verdict */
    bool may_block, must_block;

    size_t fetches;
    int64_t deadline_ms;
    bool namespace_in_doubt;
    const struct sw_claim_use *class_in_doubt; /* a claim whose DeviceClass could not be read */
    bool claims_forbidden;                     /* we may not read them, or their classes */
    bool holds_reservations;
};

/* All its fetches share two seconds, of which the request has spent `queued_ms` already. So while
 * the API server hangs, no request waits longer than that, however many come. */
SW_MUST_USE struct sw_request_context sw_context_open(struct sw_cache *cache, bool may_block,
                                                      int64_t queued_ms);
void sw_context_close(struct sw_request_context *ctx);
#define SW_AUTO_CONTEXT SW_CLEANUP(sw_context_close)

/* Reads an object afresh into the hearing's view. Returns false if it could not be read; that it
 * does not exist is an answer. Pointers into the earlier view, and cases, go out of date. */
bool sw_context_fetch(struct sw_request_context *ctx, enum sw_kind kind, const char *key);

/* Fetches whichever of the pod's namespace, claims, their classes and named node the view lacks. */
void sw_context_prepare(struct sw_request_context *ctx, const struct sw_pod *pod);

/* Fetches a node if the view lacks it, or does not show it offering the pod's resources. */
void sw_context_prepare_node(struct sw_request_context *ctx, const struct sw_pod *pod,
                             const char *name);

/* Call it after all fetching. Under a replica cap it holds the ledger until the hearing closes. */
struct sw_policy_input sw_context_policy_input(struct sw_request_context *ctx,
                                               const struct sw_pod *pod, enum sw_stage stage);

/* Notes that the pod is about to hold this many shared replicas. Never call it for a dry run. */
void sw_context_reserve(struct sw_request_context *ctx, const struct sw_policy_input *input,
                        int64_t replicas);

/* For a pod that could land on shared or whole GPUs: steering calls the first if it leaves it free
 * to, and validation the second before it judges. Never call them for a dry run. */
void sw_context_reserve_unnamed(struct sw_request_context *ctx,
                                const struct sw_policy_input *input);
void sw_context_claim_unnamed(struct sw_request_context *ctx, struct sw_policy_input *input);
