#include "shared/policy/verdict.h"

#include "shared/policy/wording.h"

const char *const sw_outcome_names[] = {"allow", "exempt", "audit", "warn", "deny"};

void sw_verdict_done(struct sw_verdict *verdict)
{
    sw_arena_done(&verdict->arena);
}

void sw_verdict_add(struct sw_verdict *verdict, struct sw_finding finding)
{
    *SW_PUSH(&verdict->arena, verdict->findings) = finding;
    verdict->outcome = SW_MAX(verdict->outcome, finding.outcome);
}

static enum sw_mode mode_of(const struct sw_policy_input *input, const struct sw_rule *rule)
{
    return sw_rule_mode(rule, input->cluster->settings, input->pod->meta.namespace);
}

/* What follows for a pod that certainly breaks the rule. */
static enum sw_outcome outcome_of(const struct sw_policy_input *input, const struct sw_rule *rule)
{
    static const enum sw_outcome by_mode[] = {
        [SW_MODE_OFF] = SW_OUTCOME_CLEAN,
        [SW_MODE_AUDIT] = SW_OUTCOME_AUDITED,
        [SW_MODE_WARN] = SW_OUTCOME_WARNED,
        [SW_MODE_ENFORCE] = SW_OUTCOME_DENIED,
    };
    bool exempt = sw_settings_exemption(input->cluster->settings, input->pod->meta.namespace,
                                        rule->id, input->now);

    return exempt ? SW_OUTCOME_EXEMPT : by_mode[mode_of(input, rule)];
}

struct sw_finding sw_verdict_finding(const struct sw_policy_input *input,
                                     const struct sw_rule *rule)
{
    return (struct sw_finding){
        .rule = rule->id, .mode = mode_of(input, rule), .outcome = outcome_of(input, rule)};
}

static bool is_enforced(const struct sw_policy_input *input, const struct sw_rule *rule)
{
    return outcome_of(input, rule) == SW_OUTCOME_DENIED;
}

static struct sw_tally count_violations(const struct sw_policy_input *input,
                                        const struct sw_rule *rule, const sw_candidates *candidates,
                                        struct sw_arena *arena)
{
    struct sw_tally tally = {.rule = rule};

    if (mode_of(input, rule) == SW_MODE_OFF)
        return tally;
    SW_EACH (candidate, *candidates) {
        struct sw_share violation;

        tally.nodes += candidate->count;
        if (!rule->is_violated(input, candidate->nodes[0], &violation))
            continue;
        if (tally.broken + tally.unknown == 0 || violation.sharing > tally.violation.sharing)
            tally.violation = violation;
        if (violation.sharing == SW_SHARING_UNKNOWN) {
            tally.unknown += candidate->count;
        } else {
            tally.broken += candidate->count;
            *SW_PUSH(arena, tally.breaking) = *candidate;
        }
    }
    return tally;
}

/* Is there a node that the pod selects, whatever its taints, on which it keeps the rule? */
static bool passes_with_tolerations(const struct sw_policy_input *input, const struct sw_rule *rule)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    const sw_candidates selected = sw_candidates_selected(input->cluster, input->pod, &scratch);
    struct sw_share violation;

    SW_EACH (candidate, selected)
        if (!rule->is_violated(input, candidate->nodes[0], &violation))
            return true;
    return false;
}

/* Could the pod still reach a node that is not among its candidates? A gated pod may be given its
 * selectors later. An autoscaler may have a pool of whole GPUs at zero nodes, which it grows only
 * for a Pending pod, never for a denied one. For a temporary violation the answer is no, since a
 * denial tells the pod's owner at once, and its controller tries again. */
static bool may_find_other_nodes(const struct sw_policy_input *input, const struct sw_rule *rule)
{
    struct sw_share violation;

    if (sw_is_set(input->pod->node_name) ||
        (rule->is_violated(input, &sw_node_as_asked, &violation) &&
         violation.sharing != SW_SHARING_UNKNOWN))
        return false;
    if (rule->is_temporary)
        return input->pod->gpu->gated && passes_with_tolerations(input, rule);
    return input->pod->gpu->gated ||
           (input->cluster->equivalence->may_have_empty_pools && sw_pod_is_unselective(input->pod));
}

enum detail {
    OUTCOME_ONLY, /* a broken rule gets no finding, since its message is most of the cost */
    WITH_FINDINGS,
};

/* Checks every rule on the candidates. `chosen` is the only one, or NULL if no node is chosen yet.
 */
static void judge(struct sw_verdict *verdict, const struct sw_policy_input *input,
                  const sw_candidates *candidates, const struct sw_node_info *chosen,
                  enum detail detail)
{
    bool reports_unknown = !chosen || input->stage != SW_STAGE_EXISTING;

    for (size_t i = 0; i < sw_rule_count; i++) {
        const struct sw_rule *rule = sw_rules[i];
        struct sw_tally tally = count_violations(input, rule, candidates, &verdict->arena);

        if (tally.broken == 0 &&
            !(tally.unknown > 0 && reports_unknown && is_enforced(input, rule)))
            continue;
        tally.chosen = chosen;
        tally.is_enforced = is_enforced(input, rule);

        bool unavoidable =
            chosen || (tally.broken == tally.nodes && !may_find_other_nodes(input, rule));
        enum sw_outcome outcome = outcome_of(input, rule);
        if (outcome == SW_OUTCOME_DENIED && !unavoidable)
            outcome = SW_OUTCOME_WARNED;
        if (detail == OUTCOME_ONLY) {
            verdict->outcome = SW_MAX(verdict->outcome, outcome);
            continue;
        }

        struct sw_finding finding = sw_wording_finding(input, &tally, unavoidable, &verdict->arena);
        finding.mode = mode_of(input, rule);
        finding.outcome = outcome;
        sw_verdict_add(verdict, finding);
    }
}

static void judge_on(struct sw_verdict *verdict, const struct sw_policy_input *input,
                     const struct sw_node_info *node, enum detail detail)
{
    judge(verdict, input, &(sw_candidates){&(struct sw_candidate){&node, 1}, 1}, node, detail);
}

static struct sw_verdict admit(const struct sw_policy_input *input, enum detail detail)
{
    static const struct sw_node_info *const as_asked = &sw_node_as_asked;
    struct sw_verdict verdict = {0};
    sw_candidates candidates = sw_candidates_find(input->cluster, input->pod, &verdict.arena);

    /* Whoever gated the pod, such as Kueue, may add the tolerations that it lacks. */
    if (candidates.count == 0 && input->pod->gpu->gated && sw_pod_has_candidates(input->pod))
        candidates = sw_candidates_selected(input->cluster, input->pod, &verdict.arena);

    bool has_none = candidates.count == 0;

    /* With no candidate, the pod is judged by the sharing that it asks for itself. */
    if (has_none)
        *SW_PUSH(&verdict.arena, candidates) = (struct sw_candidate){&as_asked, 1};
    if (sw_is_being_placed(input)) {
        const struct sw_node_info *node = sw_cluster_node(input->cluster, input->pod->node_name);

        judge_on(&verdict, input, node ? node : &sw_node_unseen, detail);
    } else {
        judge(&verdict, input, &candidates, NULL, detail);
    }

    /* Without any slices, we cannot tell whether a claim can be met. */
    bool should_have_some =
        input->pod->gpu->demand.count > 0 ||
        (input->pod->gpu->claimed.count > 0 && !sw_cow_map_is_empty(input->cluster->slices));
    if (has_none && should_have_some && verdict.outcome != SW_OUTCOME_DENIED)
        sw_verdict_add(&verdict, sw_wording_no_candidates(input, &verdict.arena));
    return verdict;
}

struct sw_verdict sw_verdict_admit(const struct sw_policy_input *input)
{
    return admit(input, WITH_FINDINGS);
}

bool sw_verdict_would_deny(const struct sw_policy_input *input)
{
    SW_AUTO_VERDICT struct sw_verdict verdict = admit(input, OUTCOME_ONLY);

    return verdict.outcome == SW_OUTCOME_DENIED;
}

struct sw_verdict sw_verdict_place(const struct sw_policy_input *input,
                                   const struct sw_node_info *node)
{
    struct sw_verdict verdict = {0};

    judge_on(&verdict, input, node, WITH_FINDINGS);
    return verdict;
}

struct sw_filter_result sw_verdict_filter(const struct sw_policy_input *input,
                                          const struct sw_node_info *node)
{
    struct sw_filter_result result = {0};

    /* A certain violation is the better reason, so go on looking after one that is in doubt. */
    for (size_t i = 0; i < sw_rule_count && (!result.rule || result.sharing_unknown); i++) {
        struct sw_share violation;

        if (sw_rules[i]->is_violated(input, node, &violation) && is_enforced(input, sw_rules[i]) &&
            !sw_share_awaits_allocation(&violation))
            result = (struct sw_filter_result){sw_rules[i], violation.sharing == SW_SHARING_UNKNOWN,
                                               !sw_share_depends_on_node(&violation)};
    }
    return result;
}

bool sw_violates_any_rule(const struct sw_policy_input *input, const struct sw_node_info *node)
{
    struct sw_share violation;

    for (size_t i = 0; i < sw_rule_count; i++)
        if (sw_rules[i]->is_violated(input, node, &violation) &&
            outcome_of(input, sw_rules[i]) > SW_OUTCOME_EXEMPT)
            return true;
    return false;
}

const struct sw_rule *sw_verdict_forbids_sharing(const struct sw_policy_input *input,
                                                 const char *resource, bool replicas_add_up)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    /* This node's GPUs are so small that no request for memory is a fraction of one. */
    struct sw_node_info node = {.meta.name = "", .hardware = {.gpu_mib = 1, .hami = true}};

    SW_EACH (demand, input->pod->gpu->demand)
        *SW_PUSH(&scratch, node.resources) = (struct sw_gpu_resource){
            .name = demand->resource,
            .sharing =
                sw_streq(demand->resource, resource) ? SW_SHARING_TIME_SLICING : SW_SHARING_NONE,
            .several_replicas_ok = replicas_add_up,
        };

    const struct sw_filter_result result = sw_verdict_filter(input, &node);
    return result.on_any_node ? NULL : result.rule;
}

const struct sw_rule *sw_verdict_forbids_shared_claims(const struct sw_policy_input *input)
{
    struct sw_policy_input sharing = *input;

    sharing.claim_share =
        (struct sw_share){SW_SHARE_DEVICE, SW_SHARING_TIME_SLICING, .replicas = 1};

    const struct sw_filter_result result = sw_verdict_filter(&sharing, &sw_node_as_asked);
    return result.on_any_node ? NULL : result.rule;
}

int64_t sw_verdict_replicas_left(const struct sw_policy_input *input)
{
    return input->replica_cap != SW_NO_CAP && is_enforced(input, &sw_rule_replica_cap)
               ? input->replica_cap - input->replicas_in_use
               : INT64_MAX;
}
