#include "shared/policy/steering.h"

#include "shared/model/steering_labels.h"
#include "shared/policy/candidates.h"
#include "shared/policy/pool_labels.h"
#include "shared/policy/verdict.h"

struct builder {
    const struct sw_policy_input *input;
    struct sw_arena *arena;
    sw_candidates allowed, refused;
    struct sw_label_set on_allowed; /* their labels, for the keys that were asked about */
    sw_selector_term exclusions;
    struct sw_label_set excluded; /* the values of the exclusions */
};

static struct sw_requirement *exclusion_of(struct builder *builder, const char *key,
                                           enum sw_operator op)
{
    SW_EACH (existing, builder->exclusions)
        if (sw_streq(existing->key, key))
            return existing;

    struct sw_requirement *exclusion = SW_PUSH(builder->arena, builder->exclusions);
    *exclusion = (struct sw_requirement){.key = key, .op = op};
    return exclusion;
}

static bool is_on_allowed_node(struct builder *builder, const char *key, const char *value)
{
    if (!sw_label_set_has_key(&builder->on_allowed, key)) {
        sw_label_set_add(&builder->on_allowed, builder->arena, key, NULL);
        SW_EACH (candidate, builder->allowed)
            sw_label_set_add(&builder->on_allowed, builder->arena, key,
                             sw_labels_get(&candidate->nodes[0]->labels, key));
    }
    return sw_label_set_has(&builder->on_allowed, key, value);
}

/* Does nothing if the label would exclude an allowed node, or contradict the pod's selectors. */
static void exclude_label(struct builder *builder, const char *key, const char *value)
{
    if (sw_label_set_has(&builder->excluded, key, value) ||
        sw_pod_requires_label(builder->input->pod, key, value) ||
        is_on_allowed_node(builder, key, value))
        return;

    struct sw_requirement *exclusion = exclusion_of(builder, key, SW_OP_NOT_IN);
    *SW_PUSH(builder->arena, exclusion->values) = value;
    sw_label_set_add(&builder->excluded, builder->arena, key, value);
}

/* Do the labels that others gave the node exclude it? */
static bool is_excluded(const struct builder *builder, const struct sw_node_info *node)
{
    SW_EACH (exclusion, builder->exclusions) {
        const char *value = sw_labels_get(&node->labels, exclusion->key);

        if (exclusion->op == SW_OP_NOT_IN
                ? sw_label_set_has(&builder->excluded, exclusion->key, value)
                : !sw_requirement_accepts(exclusion, value))
            return true;
    }
    return false;
}

/* An autoscaler knows a pool's own labels, but not those that a node gets after it has joined.
 * Unless the pool is excluded, it would add shared nodes for a pod that cannot use them. */
static void exclude_autoscaled_pool(struct builder *builder, const struct sw_node_info *node,
                                    struct sw_pool_labels *labels)
{
    const struct sw_gpu_resource *advertised = sw_node_resource(node, labels->resource);

    if (!advertised || !sw_is_surely_shared(advertised->sharing) || node->declared ||
        !sw_node_is_autoscaled(node))
        return;
    for (const char *const *key = SW_TEXTS(SW_POOL_LABELS); *key; key++) {
        const struct sw_label pool = {*key, sw_labels_get(&node->labels, *key)};

        if (pool.value && sw_label_is_only_on_shared_nodes(labels, &pool))
            exclude_label(builder, pool.key, pool.value);
    }
}

static void exclude_shared_label(struct builder *builder, const char *resource)
{
    const char *key = sw_arena_text(builder->arena, sw_shared_label_key(resource).text);

    if (sw_verdict_forbids_sharing(builder->input, resource, true)) {
        exclusion_of(builder, key, SW_OP_DOES_NOT_EXIST);
        return;
    }
    /* The pod may still use a node where replicas add up, whose label has another value. */
    for (enum sw_sharing sharing = SW_SHARING_UNKNOWN; sharing <= SW_SHARING_MPS; sharing++)
        exclude_label(builder, key, sw_sharing_names[sharing]);
}

static void exclude_sharing(struct builder *builder, const char *resource)
{
    const struct sw_cluster_state *cluster = builder->input->cluster;
    const sw_selector_term strategies = sw_strategy_labels(resource, builder->arena);
    struct sw_pool_labels labels = {cluster, resource, .arena = builder->arena};

    exclude_shared_label(builder, resource);
    SW_EACH (strategy, strategies)
        SW_EACH (value, strategy->values)
            exclude_label(builder, strategy->key, *value);

    SW_EACH (pool, cluster->equivalence->pools) {
        const struct sw_label *chosen = sw_pool_label(&labels, *pool);

        if (chosen)
            exclude_label(builder, chosen->key, chosen->value);
    }

    SW_EACH (candidate, builder->refused) {
        const struct sw_node_info *node = candidate->nodes[0];

        /* Older versions of GPU feature discovery show sharing only in values that differ from node
         * to node, such as the number of replicas. */
        if (node->object && !is_excluded(builder, node))
            SW_EACH (label, node->labels)
                if (sw_label_sharing(resource, label->key, label->value) != SW_SHARING_NONE)
                    exclude_label(builder, label->key, label->value);
        exclude_autoscaled_pool(builder, node, &labels);
    }
}

/* Sorts the nodes that the pod selects by whether they are certain to be refused. A pod can gain
 * tolerations and a node can lose its taints, so tainted nodes are among the refused. */
static void sort_nodes(struct builder *builder)
{
    const struct sw_policy_input *input = builder->input;
    const sw_candidates fitting = sw_candidates_find(input->cluster, input->pod, builder->arena),
                        selected =
                            sw_candidates_selected(input->cluster, input->pod, builder->arena);

    SW_EACH (candidate, fitting) {
        const struct sw_filter_result result = sw_verdict_filter(input, candidate->nodes[0]);

        if (!result.rule || result.sharing_unknown)
            *SW_PUSH(builder->arena, builder->allowed) = *candidate;
    }
    SW_EACH (candidate, selected) {
        const struct sw_filter_result result = sw_verdict_filter(input, candidate->nodes[0]);

        if (result.rule && !result.sharing_unknown)
            *SW_PUSH(builder->arena, builder->refused) = *candidate;
    }
}

static bool any_has_claims_label(const sw_candidates *candidates, const char *value)
{
    SW_EACH (candidate, *candidates) {
        const char *own = sw_claims_label_value(&candidate->nodes[0]->dra);

        if (own && sw_streq(own, value))
            return true;
    }
    return false;
}

static bool claims_name_capacity(const struct sw_pod *pod)
{
    SW_EACH (claimed, pod->gpu->claimed)
        SW_EACH (option, claimed->request->options)
            if (option->capacities.count > 0)
                return true;
    return false;
}

static void exclude_claims_label(struct builder *builder, const char *value, bool is_forbidden)
{
    if ((is_forbidden || any_has_claims_label(&builder->refused, value)) &&
        !any_has_claims_label(&builder->allowed, value))
        exclude_label(builder, SW_LABEL_SHARED_CLAIMS, value);
}

/* Keeps the pod off nodes where its claims would share a GPU against a rule. Returns that rule, or
 * NULL. A claim may ask for all of a GPU, or be met in another way, so no allowed node is excluded.
 */
static const struct sw_rule *exclude_shared_claims(struct builder *builder)
{
    const struct sw_rule *rule = sw_verdict_forbids_shared_claims(builder->input);
    size_t before = builder->exclusions.count;

    exclude_claims_label(builder, SW_CLAIMS_SHARE_ALWAYS, rule != NULL);
    exclude_claims_label(builder, SW_CLAIMS_SHARE_ON_REQUEST,
                         rule && claims_name_capacity(builder->input->pod));
    if (builder->exclusions.count == before)
        return NULL;

    SW_EACH (candidate, builder->refused) {
        const struct sw_node_info *node = candidate->nodes[0];

        rule = rule ? rule : sw_verdict_filter(builder->input, node).rule;
        for (const char *const *key = SW_TEXTS(SW_POOL_LABELS); *key; key++)
            if (sw_node_is_autoscaled(node) && sw_labels_get(&node->labels, *key))
                exclude_label(builder, *key, sw_labels_get(&node->labels, *key));
    }
    return rule;
}

/* Keeps the pod off shared GPUs permanently, for each resource that a rule forbids it to share.
 * Returns that rule, or NULL. */
static const struct sw_rule *exclude_forbidden(struct builder *builder)
{
    const struct sw_rule *found = NULL;

    SW_EACH (demand, builder->input->pod->gpu->demand) {
        const struct sw_rule *rule =
            sw_verdict_forbids_sharing(builder->input, demand->resource, false);

        if (!rule || !sw_resource_has_shared_label(demand->resource))
            continue;
        if (!found)
            sort_nodes(builder);
        found = rule;
        exclude_sharing(builder, demand->resource);
    }
    if (builder->input->pod->gpu->claimed.count == 0)
        return found;

    if (!found)
        sort_nodes(builder);

    const struct sw_rule *rule = exclude_shared_claims(builder);
    return found ? found : rule;
}

/* A pod that is steered away from all of its nodes would be admitted, and wait for ever. So one
 * that will be denied is left as it is, unless that denial would stop a DaemonSet's other pods. */
static bool is_left_to_be_denied(const struct sw_policy_input *input)
{
    return !sw_streq(input->pod->gpu->workload.kind, "DaemonSet") && sw_verdict_would_deny(input);
}

/* If the cap is full and a pool of whole GPUs can grow, steering the pod there makes the autoscaler
 * add the right kind of node. But whoever gated a pod, such as Kueue, may yet select the shared
 * pool for it. */
static bool can_wait_for_whole_gpus(const struct sw_policy_input *input)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};

    if (sw_verdict_replicas_left(input) > 0 || sw_denial_stalls_controller(input) ||
        input->pod->gpu->gated)
        return false;

    const sw_candidates candidates = sw_candidates_find(input->cluster, input->pod, &scratch);
    SW_EACH (candidate, candidates) {
        const struct sw_node_info *node = candidate->nodes[0];

        if (sw_node_is_autoscaled(node) && sw_share_on_node(input, node).kind == SW_SHARE_NONE &&
            sw_pod_fit(input->pod, node, NULL).obstacle == SW_OBSTACLE_NONE)
            return true;
    }
    return false;
}

/* A pod that asks for several GPUs may share only where replicas add up, which few clusters have.
 */
static bool may_share(const struct sw_policy_input *input)
{
    SW_EACH (demand, input->pod->gpu->demand) {
        if (!sw_verdict_forbids_sharing(input, demand->resource, false))
            return true;
        SW_EACH (equivalent, input->cluster->equivalence->all) {
            const struct sw_node_info *node = equivalent->nodes.items[0];
            const struct sw_gpu_resource *resource = sw_node_resource(node, demand->resource);

            if (resource && (resource->several_replicas_ok || resource->from_dra) &&
                sw_is_surely_shared(resource->sharing) && !sw_verdict_filter(input, node).rule)
                return true;
        }
    }
    return input->pod->gpu->claimed.count > 0 && !sw_verdict_forbids_shared_claims(input);
}

static bool asks_for_one_gpu(const struct sw_pod *pod)
{
    const struct sw_gpu_spec *gpu = pod->gpu;

    return sw_amounts_get(&gpu->demand, SW_GPU) == 1 && gpu->demand.count == 1 &&
           gpu->fractions.count + gpu->claimed.count == 0;
}

/* The namespace's label is on the nodes before the pod exists, so the pod cannot preempt others in
 * the moment that the leader needs to see it. A rollout's pod may exceed the cap, so it ignores
 * that label. */
static void exclude_while_cap_is_full(struct builder *builder)
{
    const struct sw_pod *pod = builder->input->pod;
    bool is_rolling_out = sw_cluster_is_rolling_out(builder->input->cluster, pod);

    if (sw_amounts_get(&pod->gpu->demand, SW_GPU) > 0 && !is_rolling_out)
        exclusion_of(builder, sw_full_label_key(pod->meta.namespace, builder->arena),
                     SW_OP_DOES_NOT_EXIST);
    if (!asks_for_one_gpu(pod) || is_rolling_out)
        exclusion_of(builder, sw_request_label_key(pod, is_rolling_out, builder->arena),
                     SW_OP_DOES_NOT_EXIST);
}

/* The pool of whole GPUs may be at its limit, so the pod must be able to share once the cap has
 * room. An autoscaler's new node lacks the label that says so, and so none is added for this term.
 */
static sw_selector_term fallback_for(const struct sw_policy_input *uncapped, struct sw_arena *arena)
{
    struct builder builder = {.input = uncapped, .arena = arena};

    exclude_forbidden(&builder);
    exclude_while_cap_is_full(&builder);
    exclusion_of(&builder, sw_room_label_key(uncapped->pod, arena), SW_OP_EXISTS);
    return builder.exclusions;
}

/* The key is worked out from the pod, so a pod cannot ask for a label that others depend on. */
const char *sw_room_label_of(const struct sw_pod *pod, struct sw_arena *arena)
{
    SW_EACH (term, pod->gpu->affinity)
        if (sw_requires_room_label(term))
            return sw_room_label_key(pod, arena);
    return NULL;
}

const char *sw_cap_label_of(const struct sw_pod *pod, struct sw_arena *arena)
{
    const char *key = pod->gpu->revision ? sw_request_label_key(pod, true, arena) : NULL;

    if (key && sw_pod_avoids_label(pod, key))
        return key;
    key = asks_for_one_gpu(pod) ? sw_full_label_key(pod->meta.namespace, arena)
                                : sw_request_label_key(pod, false, arena);
    return sw_pod_avoids_label(pod, key) ? key : NULL;
}

/* kubectl describe cuts an annotation's lines at about 110 characters. */
static const char *cap_reason(const struct sw_policy_input *input, struct sw_arena *arena)
{
    SW_AUTO_BUF struct sw_buf reason = {0};

    sw_buf_add(&reason,
               "replica-cap: the pod is kept off shared GPUs while its namespace's cap has "
               "no room for it.\nIf it stays Pending, free a GPU replica in the namespace "
               "or a whole GPU, or raise replicaCap.");
    if (sw_cluster_is_rolling_out(input->cluster, input->pod)) {
        const struct sw_pod *over_cap = sw_rollout_pod_over_cap(input);

        sw_buf_add(&reason, "\nA rollout's pod may exceed the cap, but not while the namespace is "
                            "over it already.");
        if (over_cap)
            sw_buf_printf(&reason, "\nWhen this pod was created, pod %s held the extra replica.",
                          over_cap->meta.name);
    }
    return sw_arena_text(arena, reason.data);
}

static const char *reason_for(const struct sw_policy_input *input, const struct sw_rule *rule,
                              struct sw_arena *arena)
{
    if (!rule || rule == &sw_rule_replica_cap)
        return cap_reason(input, arena);
    if (sw_streq(input->pod->gpu->workload.kind, "DaemonSet"))
        return sw_arena_printf(arena,
                               "%s: %s.\nOn a shared node it stays Pending, and stalls rollouts. "
                               "Give the DaemonSet a selector for whole GPUs.",
                               rule->id, rule->node_reason);
    return sw_arena_printf(arena,
                           "%s: %s.\nIt is kept off shared GPUs. If it stays Pending, free a whole "
                           "GPU, or add a node that has one.",
                           rule->id, rule->node_reason);
}

struct sw_steering sw_steering_of(const struct sw_policy_input *input, struct sw_arena *arena)
{
    struct sw_policy_input lasting = *input;
    struct builder builder = {.input = &lasting, .arena = arena};

    lasting.replica_cap = SW_NO_CAP;
    if (lasting.protection == SW_PROTECTED_IN_DOUBT)
        lasting.protection = SW_UNPROTECTED;
    if (sw_is_set(input->pod->node_name) || is_left_to_be_denied(&lasting))
        return (struct sw_steering){0};

    /* The cap is judged only once, since it may have filled up before a second call. */
    bool needs_cap =
        sw_cap_is_enforced(input) && may_share(&lasting) && !sw_cap_label_of(input->pod, arena);
    sw_selector_term fallback = {0};
    if (needs_cap && can_wait_for_whole_gpus(input)) {
        fallback = fallback_for(&lasting, arena);
        lasting.replica_cap = input->replica_cap;
    }

    const struct sw_rule *rule = exclude_forbidden(&builder);
    if (needs_cap)
        exclude_while_cap_is_full(&builder);
    return (struct sw_steering){
        .exclusions = builder.exclusions,
        .fallback = rule ? fallback : (sw_selector_term){0},
        .follows_cap = needs_cap,
        .reason = builder.exclusions.count > 0 ? reason_for(input, rule, arena) : NULL,
    };
}

sw_selector_term sw_steering_added(const sw_selector_term *term, struct sw_arena *arena)
{
    sw_selector_term added = {0};

    SW_EACH (requirement, *term) {
        bool excludes = !requirement->on_name && (requirement->op == SW_OP_NOT_IN ||
                                                  requirement->op == SW_OP_DOES_NOT_EXIST);

        if (excludes && (added.count > 0 || sw_is_steering_label(requirement->key)))
            *SW_PUSH(arena, added) = *requirement;
    }
    return added;
}

sw_selector_term sw_steering_missing(const sw_selector_term *exclusions,
                                     const sw_selector_term *term, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_label_set excluded_labels = {0};
    struct sw_map excluded_keys = {0};
    sw_selector_term missing = {0};

    SW_EACH (requirement, *term) {
        if (!requirement->on_name && requirement->op == SW_OP_DOES_NOT_EXIST)
            sw_map_add_key(&excluded_keys, &scratch, requirement->key);
        if (!requirement->on_name && requirement->op == SW_OP_NOT_IN)
            SW_EACH (value, requirement->values)
                sw_label_set_add(&excluded_labels, &scratch, requirement->key, *value);
    }
    SW_EACH (exclusion, *exclusions) {
        bool has_all_values = exclusion->op == SW_OP_NOT_IN;

        SW_EACH (value, exclusion->values)
            has_all_values &= sw_label_set_has(&excluded_labels, exclusion->key, *value);
        if (!has_all_values && !sw_map_get(&excluded_keys, exclusion->key))
            *SW_PUSH(arena, missing) = *exclusion;
    }
    return missing;
}
