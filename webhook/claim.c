/* claim.c: reviews the reservation of a DRA claim for a pod.
 *
 * A scheduler reserves a pod's claims before it binds the pod, and a kubelet starts no pod whose
 * claims are not reserved for it. Unlike a pod or a binding, an allocated claim shows the API
 * server that it is for a shared GPU, so this review can fail closed without holding up any other
 * pod. */
#include "webhook/webhook.h"

#include "shared/codec/kinds.h"
#include "shared/model/pod_claims.h"
#include "webhook/record.h"

static bool was_reserved_for(const struct sw_review *review, const char *uid)
{
    SW_JSON_ITEMS (consumer, SW_JSON_AT(SW_JSON_AT(&review->old_object, "status"), "reservedFor"))
        if (sw_streq(sw_json_text(&consumer, "uid"), uid))
            return true;
    return false;
}

static bool names_claim(const struct sw_pod *pod, const char *name)
{
    for (size_t i = 0; pod->gpu && i < pod->gpu->claims.count; i++)
        if (pod->gpu->claims.items[i].kind == SW_KIND_CLAIM &&
            !pod->gpu->claims.items[i].is_extended &&
            sw_streq(pod->gpu->claims.items[i].name, name))
            return true;
    return false;
}

/* The scheduler reserves the claim that it makes for extended resources before it names that claim
 * in the pod. Only the allocation is sure to show a share, since the node's slices may be stale or
 * unread. Returns a new reference, or NULL. */
static const struct sw_pod *with_claim(const struct sw_pod *pod, const struct sw_claim *claim)
{
    if (!pod || claim->results.count == 0 || names_claim(pod, claim->meta.name))
        return sw_ref(pod);
    return sw_pod_with_extended_claim(pod, claim->meta.name);
}

/* No binding follows a refusal here, and the scheduler may pick the same node each time, so the pod
 * needs another one nominated. NVIDIA's driver names each pool after its node. */
static void note_refusal(struct sw_review *review, const struct sw_claim *claim,
                         const struct sw_pod *pod)
{
    if (review->dry_run || claim->results.count == 0)
        return;

    const char *node = claim->results.items[0].pool;
    sw_filter_history_note_refused(review->ctx.cache->filter_history, pod,
                                   SW_REFUSED_BY_BINDING_GUARD, &(sw_texts){&node, 1},
                                   review->ctx.now);
}

/* Only what the pod would break on any node counts here. The rest is left to the review of its
 * binding, which also records its warnings and counts it against its cap. */
static void review_consumer(struct sw_review *review, const struct sw_claim *claim,
                            const char *name, const char *uid)
{
    struct sw_request_context *ctx = &review->ctx;
    const char *key = sw_arena_printf(&review->arena, "%s/%s", review->namespace, name);
    const struct sw_pod *cached = sw_cluster_get(ctx->cluster, SW_KIND_POD, key);
    bool is_current =
        cached && sw_streq(cached->meta.uid, uid) && names_claim(cached, review->name);

    if (!ctx->synced || (!is_current && !sw_context_fetch(ctx, SW_KIND_POD, key))) {
        review->undecided = true;
        return;
    }

    SW_AUTO_UNREF const struct sw_pod *pod =
        with_claim(sw_cluster_get(ctx->cluster, SW_KIND_POD, key), claim);

    if (!sw_review_prepare(review, &pod))
        return;

    struct sw_policy_input input = sw_context_policy_input(ctx, pod, SW_STAGE_PLACEMENT);
    input.replica_cap = SW_NO_CAP;

    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_place(&input, &sw_node_as_asked);
    if (verdict.outcome == SW_OUTCOME_DENIED) {
        sw_record_verdict(review, "claim", &verdict);
        note_refusal(review, claim, pod);
    }
    ctx->claim_with_unread_class = NULL; /* it points into this pod */
}

void sw_review_claim(struct sw_review *review)
{
    /* The scheduler allocates the claim in the same request, so only the request shows its GPUs. */
    SW_AUTO_UNREF const void *claim =
        sw_decode_stored(SW_KIND_CLAIM, &review->object, review->namespace);
    if (!claim)
        return;
    sw_cluster_put(&review->ctx.cluster, SW_KIND_CLAIM, claim, review->ctx.now);

    SW_JSON_ITEMS (consumer, SW_JSON_AT(SW_JSON_AT(&review->object, "status"), "reservedFor")) {
        const char *uid = sw_json_required_text(&consumer, "uid");
        const char *name = sw_json_required_text(&consumer, "name");
        bool is_pod = sw_streq(sw_json_text(&consumer, "resource"), "pods") &&
                      !sw_is_set(sw_json_text(&consumer, "apiGroup"));

        if (sw_failed(consumer.err) || review->undecided || review->ctx.must_block ||
            review->denial.length > 0)
            return;
        if (is_pod && !was_reserved_for(review, uid))
            review_consumer(review, claim, name, uid);
    }
}
