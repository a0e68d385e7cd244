#include "webhook/webhook.h"

#include "webhook/record.h"

static void review_new_pod(struct sw_review *review)
{
    SW_AUTO_UNREF const struct sw_pod *pod = sw_review_pod(review, &review->object);
    if (!sw_review_prepare(review, pod))
        return;

    struct sw_policy_input input = sw_context_policy_input(&review->ctx, pod, SW_STAGE_ADMISSION);
    if (!review->dry_run)
        sw_context_adopt_reservation(&review->ctx, &input);

    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&input);
    if (verdict.outcome != SW_OUTCOME_DENIED && !review->dry_run)
        sw_context_reserve(&review->ctx, &input, verdict.replicas);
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
