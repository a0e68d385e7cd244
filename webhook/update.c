/* update.c: reviews a change to a pod that exists. Two kinds of change can break a rule: that of
 * an annotation, and a new ephemeral container.
 *
 * The pod is judged before and after the change, and only what is new counts. So a pod that already
 * breaks a rule can still be annotated and debugged. */
#include "webhook/webhook.h"

#include "shared/base/map.h"
#include "shared/model/allocation.h"
#include "webhook/record.h"
#include "webhook/reserve.h"

/* One version of the pod. If it has nothing to do with GPUs, all but `node` is zero. */
struct version {
    struct sw_policy_input input;
    const struct sw_node_info *node; /* its own, or a placeholder */
    struct sw_verdict verdict;
    int64_t replicas;
};

static void version_done(struct version *version)
{
    sw_verdict_done(&version->verdict);
}

static const char *bypass_key(const struct sw_bypass *bypass, struct sw_arena *arena)
{
    return sw_arena_printf(arena, "%s %s %s", bypass->container, bypass->detail, bypass->devices);
}

/* A rule names only the first fault of its kind, so an old fault would hide a new one. This
 * function and the next take the old faults out of both versions. */
static void forget_old_bypasses(struct sw_gpu_spec *old, struct sw_gpu_spec *new)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_map known = {0};
    size_t added = 0;

    SW_EACH (bypass, old->bypasses)
        sw_map_set(&known, &arena, bypass_key(bypass, &arena), bypass);
    SW_EACH (bypass, new->bypasses)
        if (!sw_map_get(&known, bypass_key(bypass, &arena)))
            new->bypasses.items[added++] = *bypass;
    new->bypasses.count = added;
    old->bypasses.count = 0;
}

static void forget_old_privileges(struct sw_gpu_spec *old, struct sw_gpu_spec *new)
{
    SW_AUTO_ARENA struct sw_arena arena = {0};
    struct sw_map known = {0};

    SW_EACH (container, old->containers) {
        if (container->privileged)
            sw_map_set(&known, &arena, container->name, container);
        container->privileged = false;
    }
    SW_EACH (container, new->containers)
        if (sw_map_get(&known, container->name))
            container->privileged = false;
}

static struct version judge(struct sw_review *review, const struct sw_pod *pod)
{
    struct version version = {.node = &sw_node_as_asked};
    if (!pod || !pod->gpu)
        return version;

    if (sw_is_set(pod->node_name)) {
        const struct sw_node_info *node = sw_cluster_node(review->ctx.cluster, pod->node_name);

        version.node = node ? node : &sw_node_unseen;
        version.input = sw_context_policy_input(&review->ctx, pod, SW_STAGE_PLACEMENT);
        version.verdict = sw_verdict_place(&version.input, version.node);
    } else {
        version.input = sw_context_policy_input(&review->ctx, pod, SW_STAGE_ADMISSION);
        version.verdict = sw_verdict_admit(&version.input);
    }
    version.replicas = sw_share_on_node(&version.input, version.node).replicas;
    return version;
}

static bool is_new(const struct sw_finding *finding, const struct version *old,
                   const struct version *new)
{
    const struct sw_rule *rule = sw_rule_find(finding->rule);
    struct sw_share violation;

    if (!old->input.pod)
        return true;
    if (rule == &sw_rule_replica_cap)
        return new->replicas > old->replicas;
    SW_EACH (earlier, old->verdict.findings)
        if (sw_streq(earlier->message, finding->message))
            return false;

    /* A violation that was in doubt, or that only some nodes would cause, may be certain now. */
    return !rule || !rule->is_violated(&old->input, old->node, &violation) ||
           violation.sharing == SW_SHARING_UNKNOWN;
}

/* A placed pod keeps its GPU when its fraction is removed, but we would no longer see it share.
 * That would defeat each of these rules, so the finding is that of the strictest. */
static struct sw_finding strictest_defeated_rule(const struct sw_policy_input *input)
{
    const struct sw_rule *const rules[] = {&sw_rule_replica_cap, &sw_rule_device_bypass,
                                           &sw_rule_privileged_on_shared};
    struct sw_finding strictest = {0};

    for (size_t i = 0; i < SW_COUNT(rules); i++) {
        const struct sw_finding finding = sw_verdict_finding(input, rules[i]);
        bool applies = rules[i] != &sw_rule_replica_cap || input->replica_cap != SW_NO_CAP;

        if (applies && finding.outcome > strictest.outcome)
            strictest = finding;
    }
    return strictest;
}

/* A pod that also asks for GPUs as a resource got them in that way, whatever its annotations say.
 */
static void check_hidden_fraction(struct sw_verdict *verdict, const struct version *old,
                                  const struct version *new)
{
    const struct sw_pod *pod = old->input.pod;
    if (new->replicas >= old->replicas || !sw_pod_is_placed(pod) || pod->gpu->demand.count > 0)
        return;

    const struct sw_fraction *fraction = sw_pod_fraction(pod, old->node);
    struct sw_finding finding = strictest_defeated_rule(&old->input);
    if (!fraction || !finding.rule)
        return;

    finding.container = "";
    finding.fix = "Leave the annotations as they are, or delete the pod and create it again";
    finding.message = sw_arena_printf(
        &verdict->arena,
        "%s: the update takes back the pod's request for part of a GPU (%s: %.40s), but the pod "
        "keeps what it has on node \"%s\", so it would share a GPU without being counted. %s",
        finding.rule, fraction->name, fraction->amount, pod->node_name, finding.fix);
    sw_verdict_add(verdict, finding);
}

static bool changes_annotations(const struct sw_review *review)
{
    const struct sw_json old = sw_json_get(&review->old_object, "metadata"),
                         new = sw_json_get(&review->object, "metadata");

    return !json_object_equal(sw_json_get(&old, "annotations").value,
                              sw_json_get(&new, "annotations").value);
}

void sw_review_pod_update(struct sw_review *review)
{
    bool adds_container = sw_streq(review->subresource, "ephemeralcontainers");
    if (!adds_container && !changes_annotations(review))
        return;

    SW_AUTO_UNREF const struct sw_pod *new_pod = sw_review_pod(review, &review->object);
    SW_AUTO_UNREF const struct sw_pod *old_pod =
        review->old_object.value ? sw_review_pod(review, &review->old_object) : NULL;
    if (!new_pod || sw_failed(review->object.err) || (old_pod && old_pod->finished) ||
        !sw_review_prepare(review, new_pod->gpu ? &new_pod : &old_pod))
        return;
    if (old_pod)
        sw_cluster_tie_claims(review->ctx.cluster, &old_pod);

    if (new_pod->gpu && old_pod && old_pod->gpu) {
        struct sw_gpu_spec *old_gpu = (struct sw_gpu_spec *)old_pod->gpu; /* neither is shared */
        struct sw_gpu_spec *new_gpu = (struct sw_gpu_spec *)new_pod->gpu;

        forget_old_bypasses(old_gpu, new_gpu);
        if (adds_container)
            forget_old_privileges(old_gpu, new_gpu);
    }

    SW_CLEANUP(version_done) struct version old = judge(review, old_pod);
    SW_CLEANUP(version_done) struct version new = judge(review, new_pod);
    SW_AUTO_VERDICT struct sw_verdict verdict = {0};

    SW_EACH (finding, new.verdict.findings)
        if (is_new(finding, &old, &new))
            sw_verdict_add(&verdict, *finding);
    if (old.input.pod)
        check_hidden_fraction(&verdict, &old, &new);

    SW_AUTO_VERDICT struct sw_verdict reserved = {0};
    if (verdict.outcome != SW_OUTCOME_DENIED && new.replicas > old.replicas &&
        sw_pod_is_placed(new_pod) && sw_cap_is_enforced(&new.input))
        reserved = sw_reserve_increase(review, new_pod);
    if (review->ctx.must_block)
        return;
    SW_EACH (finding, reserved.findings)
        sw_verdict_add(&verdict, *finding);
    sw_record_verdict(review, adds_container ? "ephemeral-container" : "pod-update", &verdict);
}
