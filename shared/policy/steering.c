#include "shared/policy/steering.h"

#include "shared/policy/candidates.h"
#include "shared/policy/verdict.h"

struct steering {
    const struct sw_policy_input *input;
    struct sw_arena *arena;
    sw_candidates allowed, refused;
    sw_selector_term exclusions;
};

/* Does nothing if the label would exclude an allowed node, or contradict the pod's selectors. */
static void exclude_label(struct steering *steering, const char *key, const char *value)
{
    struct sw_requirement *exclusion = NULL;

    if (sw_pod_requires_label(steering->input->pod, key, value))
        return;
    SW_EACH (candidate, steering->allowed)
        if (sw_labels_has(&candidate->nodes[0]->labels, key, value))
            return;

    SW_EACH (existing, steering->exclusions)
        if (sw_streq(existing->key, key))
            exclusion = existing;
    if (!exclusion) {
        exclusion = SW_PUSH(steering->arena, steering->exclusions);
        *exclusion = (struct sw_requirement){.key = key, .op = SW_OP_NOT_IN};
    }
    if (!sw_texts_contain(&exclusion->values, value))
        *SW_PUSH(steering->arena, exclusion->values) = value;
}

static bool is_excluded(const struct steering *steering, const struct sw_node_info *node)
{
    SW_EACH (exclusion, steering->exclusions)
        if (!sw_requirement_accepts(exclusion,
                                    exclusion->on_name
                                        ? node->meta.name
                                        : sw_labels_get(&node->object->labels, exclusion->key)))
            return true;
    return false;
}

static bool is_only_on_shared_nodes(const struct sw_cluster_state *cluster,
                                    const struct sw_label *label, const char *resource)
{
    SW_EACH (equivalent, cluster->equivalence->all) {
        const struct sw_node_info *node = equivalent->nodes.items[0];
        const struct sw_gpu_resource *advertised = sw_node_resource(node, resource);

        if (advertised && !sw_is_surely_shared(advertised->sharing) &&
            sw_labels_has(&node->labels, label->key, label->value))
            return false;
    }
    return !sw_label_is_generic(label->key);
}

/* The higher this is, the less likely the label is to appear on nodes with whole GPUs later. */
static int specificity(const struct sw_label *label)
{
    if (strstr(label->key, "pool") || strstr(label->key, "group"))
        return 2;
    return strstr(label->key, "kubernetes.io/") || strstr(label->key, "karpenter.") ? 0 : 1;
}

/* A term cannot express "not all of these labels", so one label must stand for the pool. */
static const struct sw_label *pool_label(const struct sw_cluster_state *cluster,
                                         const struct sw_declared_pool *pool, const char *resource)
{
    const struct sw_label *chosen = NULL;

    if (pool->sharing == SW_SHARING_NONE)
        return NULL;
    SW_EACH (label, pool->node_labels)
        if (is_only_on_shared_nodes(cluster, label, resource) &&
            (!chosen || specificity(label) > specificity(chosen)))
            chosen = label;
    return chosen;
}

static void exclude_by_labels(struct steering *steering, const char *resource)
{
    const struct sw_cluster_state *cluster = steering->input->cluster;
    const sw_selector_term strategies = sw_strategy_labels(resource, steering->arena);

    SW_EACH (strategy, strategies)
        SW_EACH (value, strategy->values)
            exclude_label(steering, strategy->key, *value);

    SW_EACH (pool, cluster->settings->pools) {
        const struct sw_label *chosen = pool_label(cluster, pool, resource);

        if (chosen)
            exclude_label(steering, chosen->key, chosen->value);
    }

    /* Older versions of GPU feature discovery show sharing only in values that differ from node to
     * node, such as the number of replicas. */
    SW_EACH (candidate, steering->refused) {
        const struct sw_node_info *node = candidate->nodes[0];

        if (node->object && !is_excluded(steering, node))
            SW_EACH (label, node->labels)
                if (sw_label_sharing(resource, label->key, label->value) != SW_SHARING_NONE)
                    exclude_label(steering, label->key, label->value);
    }
}

/* Names from an earlier call count, so that steering twice changes nothing. */
static size_t names_excluded_already(const struct sw_pod *pod)
{
    size_t most = 0;

    SW_EACH (term, pod->gpu->affinity) {
        size_t count = 0;

        SW_EACH (requirement, *term)
            count += requirement->on_name && requirement->op == SW_OP_NOT_IN;
        most = SW_MAX(most, count);
    }
    return most;
}

static void exclude_by_names(struct steering *steering)
{
    size_t named = names_excluded_already(steering->input->pod);

    SW_EACH (candidate, steering->refused) {
        const struct sw_node_info *first = candidate->nodes[0];

        /* An exclusion is permanent, so keep an unlabelled GPU node if the pod has no other. */
        if (!first->object || (steering->allowed.count == 0 &&
                               sw_verdict_filter(steering->input, first).sharing_unknown))
            continue;
        for (size_t i = 0; i < candidate->count && named < SW_STEERING_MAX_NAMES; i++) {
            if (is_excluded(steering, candidate->nodes[i]))
                continue;

            struct sw_requirement *exclusion = SW_PUSH(steering->arena, steering->exclusions);
            *exclusion = (struct sw_requirement){
                .key = "metadata.name", .on_name = true, .op = SW_OP_NOT_IN};
            *SW_PUSH(steering->arena, exclusion->values) = candidate->nodes[i]->meta.name;
            named++;
        }
    }
}

static bool is_refused(const struct sw_policy_input *input, const struct sw_candidate *candidate)
{
    const struct sw_filter_result result = sw_verdict_filter(input, candidate->nodes[0]);

    return result.rule && !(result.sharing_unknown && result.on_any_node);
}

sw_selector_term sw_steering_exclusions(const struct sw_policy_input *input, struct sw_arena *arena)
{
    struct steering steering = {.input = input, .arena = arena};
    SW_AUTO_VERDICT struct sw_verdict verdict = sw_verdict_admit(input);

    if (sw_is_set(input->pod->node_name) || verdict.outcome == SW_OUTCOME_DENIED)
        return steering.exclusions;

    const sw_candidates candidates = sw_candidates_find(input->cluster, input->pod, arena);
    SW_EACH (candidate, candidates) {
        sw_candidates *list = is_refused(input, candidate) ? &steering.refused : &steering.allowed;

        *SW_PUSH(arena, *list) = *candidate;
    }

    /* Affinity is permanent and a full cap is temporary, so steer for the cap only if another node
     * is allowed. */
    struct sw_policy_input permanent = *input;
    if (steering.allowed.count == 0)
        permanent.replica_cap = SW_NO_CAP;
    input = &permanent;
    steering.input = input;

    /* A pod can gain tolerations and a node can lose its taints, so exclude tainted nodes too. */
    const sw_candidates selected = sw_candidates_selected(input->cluster, input->pod, arena);
    SW_EACH (candidate, selected)
        if (is_refused(input, candidate))
            *SW_PUSH(arena, steering.refused) = *candidate;

    SW_EACH (demand, input->pod->gpu->demand)
        if (sw_verdict_forbids_sharing(input, demand->resource))
            exclude_by_labels(&steering, demand->resource);
    exclude_by_names(&steering);
    return steering.exclusions;
}

static bool term_excludes(const sw_selector_term *term, const struct sw_requirement *exclusion,
                          const char *value)
{
    SW_EACH (requirement, *term)
        if (requirement->op == SW_OP_NOT_IN && requirement->on_name == exclusion->on_name &&
            sw_streq(requirement->key, exclusion->key) &&
            sw_texts_contain(&requirement->values, value))
            return true;
    return false;
}

sw_selector_term sw_steering_missing(const sw_selector_term *exclusions,
                                     const sw_selector_term *term, struct sw_arena *arena)
{
    sw_selector_term missing = {0};

    SW_EACH (exclusion, *exclusions) {
        bool implied = true;

        SW_EACH (value, exclusion->values)
            implied &= term_excludes(term, exclusion, *value);
        if (!implied)
            *SW_PUSH(arena, missing) = *exclusion;
    }
    return missing;
}

bool sw_steering_needs_name(const struct sw_cluster_state *cluster, const struct sw_node_info *node,
                            const struct sw_gpu_resource *advertised)
{
    /* A pod that asks for a resource named ".shared" is denied, so it needs no steering. */
    if (!sw_is_surely_shared(advertised->sharing) || sw_resource_is_shared(advertised->name))
        return false;
    if (sw_labels_sharing(&node->object->labels, advertised->name) != SW_SHARING_NONE)
        return false;
    return !node->declared || !pool_label(cluster, node->declared, advertised->name);
}

bool sw_steering_misses_pool(const struct sw_cluster_state *cluster,
                             const struct sw_declared_pool *pool)
{
    SW_EACH (amount, pool->resources)
        if (pool->sharing != SW_SHARING_NONE && !sw_resource_is_shared(amount->resource) &&
            !pool_label(cluster, pool, amount->resource))
            return true;
    return false;
}
