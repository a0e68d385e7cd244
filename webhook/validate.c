#include "webhook/webhook.h"

#include "webhook/record.h"
#include "webhook/reserve.h"

/* A pod with nodeName is never bound, so this is its only review. */
static struct sw_verdict judge_new_pod(struct sw_review *review, const struct sw_pod *pod)
{
    if (sw_is_set(pod->node_name))
        return sw_review_and_reserve(review, pod, SW_STAGE_ADMISSION, pod->node_name);

    const struct sw_policy_input input =
        sw_context_policy_input(&review->ctx, pod, SW_STAGE_ADMISSION);
    return sw_verdict_admit(&input);
}

static void review_new_pod(struct sw_review *review)
{
    SW_AUTO_UNREF const struct sw_pod *pod = sw_review_pod(review, &review->object);
    if (!sw_review_prepare(review, &pod))
        return;

    SW_AUTO_VERDICT struct sw_verdict verdict = judge_new_pod(review, pod);
    if (!review->ctx.must_block)
        sw_record_verdict(review, "pod", &verdict);
}

static void validate(struct sw_review *review)
{
    bool is_pod = sw_streq(review->kind, "Pod");

    if (review->operation != SW_CREATE && review->operation != SW_UPDATE)
        return;
    if (sw_streq(review->kind, "Binding"))
        sw_review_binding(review);
    else if (sw_streq(review->kind, "ResourceClaim"))
        sw_review_claim(review);
    else if (is_pod && review->operation == SW_UPDATE)
        sw_review_pod_update(review);
    else if (is_pod)
        review_new_pod(review);
    else if (!sw_is_set(review->subresource))
        sw_review_workload(review);
}

enum sw_handled sw_validate_handle(void *cache, const struct sw_request *request,
                                   struct sw_reply *reply)
{
    return sw_review_serve(cache, request, reply, validate);
}
