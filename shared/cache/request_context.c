#include "shared/cache/request_context.h"

#include "shared/codec/kinds.h"
#include "shared/model/pod_claims.h"
#include "shared/os/clock.h"
#include "shared/os/log.h"

/* An object that is still missing after these limits counts as unknown, which is the safe side. */
enum {
    MAX_FETCHES = 12,
    FETCHING_MS = 2000,
};

struct sw_request_context sw_context_open(struct sw_cache *cache, bool may_block, int64_t queued_ms)
{
    bool synced = sw_cache_is_synced(cache); /* read first, so that the state is at least as new */

    /* A request whose time is up calls nothing, so it needs no worker. */
    may_block |= queued_ms >= FETCHING_MS;
    return (struct sw_request_context){.cache = cache,
                                       .synced = synced,
                                       .cluster = sw_cache_state(cache),
                                       .now = sw_now(),
                                       .may_block = may_block,
                                       .deadline_ms = sw_monotonic_ms() + FETCHING_MS - queued_ms};
}

void sw_context_close(struct sw_request_context *ctx)
{
    sw_unref(ctx->cluster);
}

bool sw_context_fetch(struct sw_request_context *ctx, enum sw_kind kind, const char *key)
{
    const struct sw_fetcher *fetcher = &ctx->cache->fetcher;
    SW_AUTO_UNREF const void *object = NULL;
    struct sw_error err = {0};

    if (!fetcher->fetch)
        return true;
    ctx->must_block = !ctx->may_block;

    int64_t left_ms = ctx->deadline_ms - sw_monotonic_ms();
    if (ctx->must_block || ctx->fetches >= MAX_FETCHES || left_ms <= 0)
        return false;
    ctx->fetches++;

    enum sw_fetched fetched = fetcher->fetch(fetcher->context, kind, key, left_ms, &object, &err);
    ctx->claims_forbidden |=
        fetched == SW_FETCH_FORBIDDEN && sw_kinds[kind].use == SW_USE_IF_SERVED;
    if (fetched != SW_FETCH_ANSWERED) {
        sw_log_limited(SW_LOG_WARNING, "fetch", "%s", err.message);
        return false;
    }
    if (object)
        sw_cluster_put(&ctx->cluster, kind, object, ctx->now);
    else
        sw_cluster_remove(&ctx->cluster, kind, key);
    return true;
}

static bool fetch_if_missing(struct sw_request_context *ctx, enum sw_kind kind, const char *key)
{
    return sw_cluster_get(ctx->cluster, kind, key) || sw_context_fetch(ctx, kind, key);
}

bool sw_node_seems_stale(const struct sw_node_info *node, const struct sw_pod *pod)
{
    SW_EACH (demand, pod->gpu->demand)
        if (!node || !sw_node_resource(node, demand->resource))
            return true;
    return false;
}

void sw_context_prepare_node(struct sw_request_context *ctx, const struct sw_pod *pod,
                             const char *name)
{
    if (sw_node_seems_stale(sw_cluster_node(ctx->cluster, name), pod))
        sw_context_fetch(ctx, SW_KIND_NODE, name);
}

/* The claim's classes are fetched too, since a class may hold the sharing strategy. */
static void prepare_claim(struct sw_request_context *ctx, const struct sw_claim_use *use)
{
    fetch_if_missing(ctx, use->kind, use->key);

    SW_AUTO_UNREF const struct sw_claim *claim =
        sw_ref(sw_cluster_get(ctx->cluster, use->kind, use->key));
    for (size_t i = 0; claim && i < claim->requests.count; i++)
        SW_EACH (option, claim->requests.items[i].options)
            if (sw_is_set(option->class_name) &&
                !fetch_if_missing(ctx, SW_KIND_DEVICE_CLASS, option->class_name))
                ctx->claim_with_unread_class = use;
}

void sw_context_prepare(struct sw_request_context *ctx, const struct sw_pod **place)
{
    /* The pod that is tied last keeps this one alive, and so `claim_with_unread_class` too. */
    const struct sw_pod *pod = sw_pod_untied(*place);

    ctx->namespace_unread = !fetch_if_missing(ctx, SW_KIND_NAMESPACE, pod->meta.namespace);
    if (sw_is_set(pod->node_name))
        sw_context_prepare_node(ctx, pod, pod->node_name);
    SW_EACH (use, pod->gpu->claims)
        if (!use->is_extended || pod->gpu->demand.count == 0)
            prepare_claim(ctx, use);
    sw_cluster_tie_claims(ctx->cluster, place);
}

struct sw_policy_input sw_context_policy_input(const struct sw_request_context *ctx,
                                               const struct sw_pod *pod, enum sw_stage stage)
{
    struct sw_policy_input input = sw_policy_input_of(ctx->cluster, pod, stage, ctx->now);

    if (ctx->namespace_unread && input.protection == SW_UNPROTECTED)
        input.protection = SW_PROTECTED_IN_DOUBT;
    if (ctx->claim_with_unread_class && input.claim_share.kind == SW_SHARE_NONE)
        input.claim_share = sw_share_of_unread_claim(ctx->claim_with_unread_class);
    /* Without permission we would never learn the claim's sharing, so the pod would wait for ever,
     * for a claim that may not be for a GPU at all. */
    if (ctx->claims_forbidden && input.claim_share.kind == SW_SHARE_CLAIM &&
        input.claim_share.sharing == SW_SHARING_UNKNOWN)
        input.claim_share = (struct sw_share){0};
    return input;
}
