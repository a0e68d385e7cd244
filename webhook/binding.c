#include "webhook/webhook.h"

#include "shared/model/steering_labels.h"
#include "webhook/record.h"
#include "webhook/reserve.h"

/* The scheduler makes and allocates a pod's claims just before it binds the pod, so the cache may
 * not show that yet. */
static bool may_lack_a_claim(const struct sw_pod *pod)
{
    for (size_t i = 0; pod->gpu && i < pod->gpu->claims.count; i++)
        if (pod->gpu->claims.items[i].kind != SW_KIND_CLAIM &&
            pod->gpu->claims.items[i].driver != SW_DRIVER_OTHER)
            return true;
    return false;
}

static void fetch_allocations(struct sw_request_context *ctx, const struct sw_pod *pod)
{
    SW_EACH (use, pod->gpu->claims)
        if (use->kind == SW_KIND_CLAIM && use->driver != SW_DRIVER_OTHER && use->claim &&
            !use->claim->is_allocated)
            sw_context_fetch(ctx, SW_KIND_CLAIM, use->key);
}

/* Stores a new reference to the binding's pod, or NULL if there is no such pod. Returns false if
 * that cannot be found out. */
static bool find_pod(struct sw_review *review, const char *uid, const struct sw_pod **found)
{
    struct sw_request_context *ctx = &review->ctx;
    const char *key = sw_arena_printf(&review->arena, "%s/%s", review->namespace, review->name);
    const struct sw_pod *cached = sw_cluster_get(ctx->cluster, SW_KIND_POD, key);

    /* The cache may lack the pod, or still hold an earlier pod of that name, so we fetch it unless
     * the uids match. The API server removes the uid from what is posted to `bindings`. If the
     * fetch fails for such a binding, the cached pod is the best that we have. */
    bool is_same = cached && sw_streq(uid, cached->meta.uid);
    bool is_current = is_same && !may_lack_a_claim(cached);
    bool may_fall_back = is_same || (cached && !sw_is_set(uid));
    if (!is_current && !sw_context_fetch(ctx, SW_KIND_POD, key) &&
        (ctx->must_block || !may_fall_back))
        return false;
    *found = sw_ref(sw_cluster_get(ctx->cluster, SW_KIND_POD, key));
    return true;
}

/* The scheduler copies our message to the pod and to an event, so a count that changed each time
 * would cause two writes for every retry. So a count above 1 is rounded down to 2, 10, 100, ... */
static size_t round_down(size_t count)
{
    size_t round = 10;

    while (round * 10 <= count)
        round *= 10;
    return count < round ? 2 : round;
}

static void explain_refusal(struct sw_review *review, const struct sw_pod *pod,
                            const char *node_name, const struct sw_verdict *verdict)
{
    const struct sw_node_info *node = sw_cluster_node(review->ctx.cluster, node_name);
    bool is_steered = sw_labels_get(&pod->gpu->annotations, SW_ANNOTATION_STEERING) != NULL;
    SW_AUTO_BUF struct sw_buf advice = {0};
    const char *rule = NULL;

    SW_EACH (finding, verdict->findings)
        if (!rule && finding->outcome == SW_OUTCOME_DENIED)
            rule = finding->rule;

    /* A steered pod waits in this way on purpose, as policy/node_labels.h explains. */
    bool is_expected = is_steered && node && sw_node_is_autoscaled(node);
    size_t count = review->dry_run || is_expected ? 1 : sw_record_refusal(pod, rule);
    if (is_steered && count < 10) {
        sw_review_deny(review, "The scheduler will try again");
        return;
    }
    if (count > 1)
        sw_buf_printf(&advice, "This pod's binding has been refused %zu times or more. ",
                      round_down(count));
    sw_buf_add(&advice, "The scheduler may pick this node again each time it retries, so sliceward "
                        "will nominate another once one has room. If the pod stays Pending, delete "
                        "it and create it again with the fix above");
    sw_review_deny(review, advice.data);
}

void sw_review_binding(struct sw_review *review)
{
    const struct sw_json metadata = sw_json_get(&review->object, "metadata");
    const char *node_name = sw_json_required_text(SW_JSON_AT(&review->object, "target"), "name"),
               *uid = sw_json_text(&metadata, "uid");
    struct sw_request_context *ctx = &review->ctx;
    SW_AUTO_UNREF const struct sw_pod *pod = NULL;

    if (!sw_is_set(review->name))
        sw_json_fail(&metadata, "\"name\" is missing");
    if (sw_failed(review->object.err))
        return;
    review->undecided = !ctx->synced || !find_pod(review, uid, &pod);
    if (!pod || !pod->gpu) /* the API server itself refuses to bind a pod that does not exist */
        return;

    sw_context_prepare_node(ctx, pod, node_name);
    fetch_allocations(ctx, pod);
    if (!sw_review_prepare(review, &pod))
        return;

    SW_AUTO_VERDICT struct sw_verdict verdict =
        sw_review_and_reserve(review, pod, SW_STAGE_PLACEMENT, node_name);
    if (ctx->must_block)
        return;
    sw_record_verdict(review, "binding", &verdict);
    if (verdict.outcome != SW_OUTCOME_DENIED)
        return;
    explain_refusal(review, pod, node_name, &verdict);
    if (!review->dry_run)
        sw_filter_history_note_refused(ctx->cache->filter_history, pod, SW_REFUSED_BY_BINDING_GUARD,
                                       &(sw_texts){&node_name, 1}, ctx->now);
}
