/* rules/replica_cap.c
 *
 * A ResourceQuota cannot limit a namespace's replicas where replicas and whole GPUs have one name.
 *
 * Reads:  the namespace's cap, the replicas that its placed pods hold, and every way of sharing
 * Allows: anything up to the cap, or without one; whole GPUs and plain MIG slices; one pod more,
 *         while it replaces an older pod of its Deployment or DaemonSet
 */
#include <inttypes.h>

#include "shared/model/quantity.h"
#include "shared/policy/rule.h"

static int64_t replicas_needed(const struct sw_policy_input *input, const struct sw_share *share)
{
    return sw_quantity_multiply(share->replicas, sw_active_pods(input->pod->gpu->pod_count));
}

static bool is_violated(const struct sw_policy_input *input, const struct sw_node_info *node,
                        struct sw_share *violation)
{
    if (input->replica_cap == SW_NO_CAP)
        return false;
    *violation = sw_share_on_node(input, node);

    /* With three pods or fewer, a rollout's maxUnavailable rounds to 0, so its new pod must run
     * before an old one is deleted. While one pod exceeds the cap in this way, no other can. */
    int64_t left = input->replica_cap - input->replicas_in_use;
    if (left >= 0)
        left += input->replicas_replaced;

    int64_t needed = replicas_needed(input, violation);
    return needed > 0 && needed > left && !sw_denial_stalls_controller(input);
}

/* The field that would give the workload fewer pods, or NULL. */
static const char *count_field_of(const struct sw_pod *pod)
{
    const char *kind = pod->gpu->workload.kind;

    if (pod->gpu->pod_count.wanted <= 1 || sw_streq(kind, "DaemonSet"))
        return NULL;
    if (sw_streq(kind, "InferenceService"))
        return "minReplicas";
    return sw_is_one_of(kind, SW_TEXTS("Job", "CronJob")) ? "spec.parallelism" : "spec.replicas";
}

static void explain(const struct sw_policy_input *input, const struct sw_share *violation,
                    struct sw_explanation *out)
{
    int64_t needed = replicas_needed(input, violation);

    if (input->pod->gpu->pod_count.wanted > 1)
        sw_buf_printf(&out->what, " in each of %" PRId32 " pods",
                      input->pod->gpu->pod_count.wanted);
    if (needed > (violation->request ? violation->request->count : 1))
        sw_buf_printf(&out->what, " (%s %" PRId64 " shared replicas in all)",
                      input->pod->gpu->pod_count.wanted > 1 ? "they need" : "the pod needs",
                      needed);
    sw_buf_printf(&out->harm,
                  "and namespace \"%s\" already holds %" PRId64 " of its %" PRId64
                  " shared replicas",
                  input->pod->meta.namespace, input->replicas_in_use, input->replica_cap);
    if (input->replicas_left_out > 0)
        sw_buf_add(&out->harm, ", not counting this workload's present pods");

    const struct sw_pod *over_cap = sw_rollout_pod_over_cap(input);
    if (over_cap)
        sw_buf_printf(&out->harm,
                      ". Pod \"%s\" holds the one extra replica for rollouts, until that of %s "
                      "\"%s\" goes on",
                      over_cap->meta.name, over_cap->gpu->workload.kind,
                      over_cap->gpu->workload.name);
    if (input->pod->gpu->is_template && sw_rule_mode(&sw_rule_replica_cap, input->cluster->settings,
                                                     input->pod->meta.namespace) == SW_MODE_ENFORCE)
        sw_buf_add(&out->harm,
                   ". The pods over the cap will wait, or be retried, until it has room");

    int64_t excess = input->replicas_in_use + needed - input->replica_cap;
    const char *count_field = count_field_of(input->pod);
    if (count_field)
        sw_buf_printf(&out->fix, "Lower %s, or ", count_field);
    if (needed <= input->replica_cap)
        sw_buf_printf(&out->fix, "%s %" PRId64 " replica%s, or ", count_field ? "free" : "Free",
                      excess, sw_plural((size_t)excess));
    sw_buf_printf(&out->fix, "%s for a higher replicaCap", out->fix.length > 0 ? "ask" : "Ask");
}

const struct sw_rule sw_rule_replica_cap = {
    .id = "replica-cap",
    .default_mode = SW_MODE_ENFORCE,
    .is_temporary = true,
    .node_reason = "the pod would take its namespace over the cap on shared GPU replicas",
    .is_violated = is_violated,
    .explain = explain,
};
