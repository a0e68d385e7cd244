#include "webhook/validate.h"

#include "webhook/binding.h"
#include "webhook/record.h"
#include "webhook/workload.h"

static enum sw_review_result review_new_pod(struct sw_review *review)
{
    SW_AUTO_UNREF const struct sw_pod *pod = sw_review_pod(review, &review->object);
    if (!pod || !pod->gpu)
        return SW_REVIEW_DONE;

    SW_AUTO_CONTEXT struct sw_request_context ctx = sw_review_context(review);
    enum sw_review_result readiness = sw_review_prepare(&ctx, pod);
    if (readiness != SW_REVIEW_DONE)
        return readiness;

    struct sw_policy_input input = sw_context_policy_input(&ctx, pod, SW_STAGE_ADMISSION);
    if (!review->dry_run)
        sw_context_claim_unnamed(&ctx, &input);

    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(&input);
    if (verdict.outcome != SW_OUTCOME_DENIED && !review->dry_run)
        sw_context_reserve(&ctx, &input, verdict.replicas);
    sw_record_verdict(review, "pod", &verdict);
    return SW_REVIEW_DONE;
}

/* Only what the new container adds counts: a pod that already breaks a rule may be debugged. */
static enum sw_review_result review_ephemeral_container(struct sw_review *review)
{
    SW_AUTO_UNREF const struct sw_pod *pod = sw_review_pod(review, &review->object);
    if (!pod || !pod->gpu)
        return SW_REVIEW_DONE;

    SW_AUTO_UNREF const struct sw_pod *old =
        review->old_object.value ? sw_review_pod(review, &review->old_object) : NULL;
    SW_AUTO_CONTEXT struct sw_request_context ctx = sw_review_context(review);
    enum sw_review_result readiness = sw_review_prepare(&ctx, pod);
    if (readiness != SW_REVIEW_DONE)
        return readiness;

    struct sw_policy_input input = sw_context_policy_input(&ctx, pod, SW_STAGE_AUDIT);
    input.before = old ? old->gpu : NULL;

    SW_AUTO_VERDICT struct sw_verdict added = sw_verdict_admit(&input);
    sw_record_verdict(review, "ephemeral-container", &added);
    return SW_REVIEW_DONE;
}

static enum sw_review_result validate(struct sw_review *review)
{
    if (review->operation != SW_CREATE && review->operation != SW_UPDATE)
        return SW_REVIEW_DONE;
    if (sw_streq(review->kind, "Binding"))
        return sw_review_binding(review);
    if (!sw_streq(review->kind, "Pod"))
        return *review->subresource ? SW_REVIEW_DONE : sw_review_workload(review);
    if (sw_streq(review->subresource, "ephemeralcontainers"))
        return review_ephemeral_container(review);

    /* No other update can change a pod's GPUs. */
    return review->operation == SW_CREATE ? review_new_pod(review) : SW_REVIEW_DONE;
}

enum sw_handled sw_validate_handle(void *cache, const struct sw_request *request,
                                   struct sw_reply *reply)
{
    return sw_review_serve(cache, request, reply, validate);
}
