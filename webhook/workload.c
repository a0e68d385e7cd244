#include "webhook/webhook.h"

#include "shared/codec/pod.h"
#include "shared/policy/manifest_pod.h"
#include "webhook/record.h"

/* The JSON values on the way to a template. Each points at its parent, so never copy this. */
struct template_path {
    struct sw_json spec, job, job_spec, template, pod_spec;
};

static void find_template(const struct sw_json *object, struct template_path *path)
{
    path->spec = sw_json_get(object, "spec");
    path->job = sw_json_get(&path->spec, "jobTemplate");
    path->job_spec = sw_json_get(&path->job, "spec");
    path->template = sw_json_get(path->job.value ? &path->job_spec : &path->spec, "template");
    path->pod_spec = sw_json_get(&path->template, "spec");
}

/* The class may have been applied just before the workload. Without permission to watch classes,
 * reading one would fail too. */
static void fetch_runtime_class(struct sw_request_context *ctx, const char *name)
{
    if (sw_is_set(name) && sw_cache_knows(ctx->cache, SW_KIND_RUNTIME_CLASS) &&
        !sw_cluster_get(ctx->cluster, SW_KIND_RUNTIME_CLASS, name))
        sw_context_fetch(ctx, SW_KIND_RUNTIME_CLASS, name);
}

void sw_review_workload(struct sw_review *review)
{
    const struct sw_json metadata = sw_json_get(&review->object, "metadata");
    bool is_update = review->operation == SW_UPDATE;
    struct template_path new, old;

    if (!review->object.value)
        sw_json_fail(&review->object, "expected a %s, found nothing", review->kind);
    find_template(&review->object, &new);
    find_template(&review->old_object, &old);
    if (!new.pod_spec.value || sw_json_get(&metadata, "deletionTimestamp").value ||
        (is_update && json_object_equal(new.template.value, old.template.value)))
        return;

    SW_AUTO_UNREF const struct sw_pod *template =
        sw_pod_template_decode(&new.template, &new.pod_spec, review->namespace,
                               (struct sw_workload){review->kind, review->name});
    if (!sw_review_prepare(review, &template))
        return;
    fetch_runtime_class(&review->ctx, template->gpu->runtime_class);
    if (review->ctx.must_block)
        return;

    SW_AUTO_UNREF const struct sw_pod *pod =
        sw_pod_as_created(review->ctx.cluster, template, review->ctx.now);
    const struct sw_policy_input input =
        sw_context_policy_input(&review->ctx, pod, SW_STAGE_ADMISSION);
    bool scales_down =
        is_update && sw_active_pods(template->gpu->pod_count) <
                         sw_active_pods(sw_pod_count_decode(&old.template, review->kind));
    bool may_deny = input.cluster->settings->deny_workloads && !scales_down;
    SW_AUTO_VERDICT struct sw_verdict pod_verdict = sw_verdict_manifest(&input);
    SW_AUTO_VERDICT struct sw_verdict verdict = {0};

    if (review->is_check) { /* It asks what will happen to the pods. */
        sw_record_verdict(review, "workload", &pod_verdict);
        return;
    }
    SW_EACH (original, pod_verdict.findings) {
        struct sw_finding finding = *original;

        /* A full cap never denies a workload, since its pods can wait as they do for a quota. */
        if (finding.outcome == SW_OUTCOME_DENIED && sw_rule_find(finding.rule)->is_temporary) {
            finding.outcome = SW_OUTCOME_WARNED;
        } else if (finding.outcome == SW_OUTCOME_DENIED && !may_deny) {
            finding.outcome = SW_OUTCOME_WARNED;
            finding.message =
                sw_arena_printf(&verdict.arena, "its pods will be denied: %s", finding.message);
        }
        sw_verdict_add(&verdict, finding);
    }
    sw_record_verdict(review, "workload", &verdict);
}
