#include "webhook/binding.h"

#include "webhook/record.h"

/* Stores a new reference, or NULL if there is no such pod. False if that cannot be told. */
static bool find_pod(struct sw_request_context *ctx, const char *key, const char *uid,
                     const struct sw_pod **found)
{
    const struct sw_pod *pod = sw_cluster_get(ctx->cluster, SW_KIND_POD, key);
    bool is_plausible = pod && !*uid;

    /* The cache may lack it, or still hold an earlier pod of that name. Only a uid tells, and the
     * API server wipes it from what is posted to `bindings`. */
    if ((!pod || !sw_streq(uid, pod->meta.uid)) && !sw_context_fetch(ctx, SW_KIND_POD, key) &&
        (ctx->must_block || !is_plausible))
        return false;
    *found = sw_ref(sw_cluster_get(ctx->cluster, SW_KIND_POD, key));
    return true;
}

/* The scheduler copies our message to the pod and to an event, so a count that changed each time
 * would cause two writes for every retry. This gives a lower bound for a count above 1. */
static size_t round_down(size_t count)
{
    size_t round = 10;

    while (round * 10 <= count)
        round *= 10;
    return count < round ? 2 : round;
}

static void add_way_out(struct sw_review *review, const struct sw_pod *pod,
                        const struct sw_verdict *verdict)
{
    SW_AUTO_BUF struct sw_buf advice = {0};
    const char *rule = "";

    SW_EACH (finding, verdict->findings)
        if (!*rule && finding->outcome == SW_OUTCOME_DENIED)
            rule = finding->rule;

    size_t count = review->dry_run ? 1 : sw_record_refusal(pod, rule);
    if (count > 1)
        sw_buf_printf(&advice, "This pod's binding has been refused %zu times or more. ",
                      round_down(count));
    sw_buf_add(&advice, "The scheduler may pick this node again and again. To get out, delete the "
                        "pod and create it with "
                        "that fix; to prevent it, turn on sliceward's steering (/mutate) or its "
                        "scheduler extender");
    sw_review_deny(review, advice.data);
}

enum sw_review_result sw_review_binding(struct sw_review *review)
{
    const struct sw_json metadata = sw_json_get(&review->object, "metadata"),
                         target = sw_json_get(&review->object, "target");
    const char *node = sw_json_required_text(&target, "name"),
               *uid = sw_json_text(&metadata, "uid");
    SW_AUTO_CONTEXT struct sw_request_context ctx = sw_review_context(review);
    SW_AUTO_UNREF const struct sw_pod *pod = NULL;
    SW_AUTO_BUF struct sw_buf key = {0};

    if (!*review->name)
        sw_json_fail(&metadata, "\"name\" is missing");
    if (sw_failed(review->object.err))
        return SW_REVIEW_DONE;
    if (!ctx.synced)
        return SW_REVIEW_NOT_SYNCED;

    sw_buf_printf(&key, "%s/%s", review->namespace, review->name);
    if (!find_pod(&ctx, key.data, uid, &pod))
        return ctx.must_block ? SW_REVIEW_MUST_BLOCK : SW_REVIEW_UNAVAILABLE;
    if (!pod || !pod->gpu) /* the API server itself refuses to bind a pod that does not exist */
        return SW_REVIEW_DONE;

    sw_context_prepare_node(&ctx, pod, node);
    enum sw_review_result readiness = sw_review_prepare(&ctx, pod);
    if (readiness != SW_REVIEW_DONE)
        return readiness;

    const struct sw_policy_input input = sw_context_policy_input(&ctx, pod, SW_STAGE_PLACEMENT);
    const struct sw_node_info *info = sw_cluster_node(ctx.cluster, node);
    SW_AUTO_VERDICT struct sw_verdict verdict =
        sw_verdict_place(&input, info ? info : &sw_node_unseen);

    sw_record_verdict(review, "binding", &verdict);
    if (verdict.outcome == SW_OUTCOME_DENIED)
        add_way_out(review, pod, &verdict);
    else if (!review->dry_run)
        sw_context_reserve(&ctx, &input, verdict.replicas);
    return SW_REVIEW_DONE;
}
