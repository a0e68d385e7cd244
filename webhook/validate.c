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

static bool has_finding(const struct sw_verdict *verdict, const struct sw_finding *wanted)
{
    SW_EACH (finding, verdict->findings)
        if (sw_streq(finding->message, wanted->message))
            return true;
    return false;
}

static struct sw_verdict judge_as_it_is(struct sw_request_context *ctx, const struct sw_pod *pod)
{
    if (!pod->gpu)
        return (struct sw_verdict){0};

    const struct sw_policy_input input = sw_context_policy_input(ctx, pod, SW_STAGE_AUDIT);
    return sw_verdict_admit(&input);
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

    SW_AUTO_VERDICT struct sw_verdict before =
        old ? judge_as_it_is(&ctx, old) : (struct sw_verdict){0};
    SW_AUTO_VERDICT struct sw_verdict after = judge_as_it_is(&ctx, pod);
    SW_AUTO_VERDICT struct sw_verdict added = {0};
    SW_EACH (finding, after.findings)
        if (!has_finding(&before, finding))
            sw_verdict_add(&added, *finding);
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
