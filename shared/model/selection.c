#include "shared/model/selection.h"

#include "shared/model/steering_labels.h"

static bool has_shared_label(const struct sw_gpu_resource *resource, const char *key)
{
    return sw_is_surely_shared(resource->sharing) && sw_resource_has_shared_label(resource->name) &&
           sw_streq(sw_shared_label_key(resource->name).text, key);
}

/* A node that is surely shared has our label or soon will. Our other labels are temporary, so they
 * keep no pod off a node permanently. */
static const char *lasting_steering_label(const struct sw_node_info *node, const char *key)
{
    if (sw_streq(key, SW_LABEL_SHARED_CLAIMS))
        return sw_claims_label_value(&node->dra);
    SW_EACH (resource, node->resources)
        if (!resource->from_dra && has_shared_label(resource, key))
            return sw_shared_label_value(resource, resource->sharing);
    SW_EACH (resource, node->dra.extended)
        if (has_shared_label(resource, key))
            return sw_shared_label_value(resource, resource->sharing);
    return NULL;
}

static bool requirement_holds(const struct sw_requirement *requirement,
                              const struct sw_node_info *node)
{
    if (requirement->on_name)
        return sw_requirement_accepts(requirement, node->object ? node->meta.name : "");

    if (requirement->op == SW_OP_EXISTS && sw_is_cap_label(requirement->key))
        return true; /* The label comes once the cap has room. */
    if (sw_is_steering_label(requirement->key))
        return sw_requirement_accepts(requirement, lasting_steering_label(node, requirement->key));

    const char *value = sw_labels_get(&node->labels, requirement->key);
    if (value || node->object || !node->declared)
        return sw_requirement_accepts(requirement, value);

    const struct sw_future_nodes *future = node->declared->future;
    if (future && !sw_future_nodes_may_meet(future, requirement))
        return false;

    /* A pool's future nodes may carry any label that it does not declare, except these. */
    if (sw_streq(requirement->key, SW_LABEL_HOSTNAME))
        return sw_requirement_accepts(requirement, "");
    if (sw_streq(requirement->key, SW_LABEL_STRATEGY))
        return sw_requirement_accepts(requirement, sw_sharing_names[node->declared->sharing]);
    if (sw_streq(requirement->key, SW_GPU ".replicas") &&
        node->declared->sharing != SW_SHARING_NONE && requirement->op == SW_OP_IN)
        return requirement->values.count > 1 || !sw_texts_contain(&requirement->values, "1");
    return true;
}

bool sw_term_selects(const sw_selector_term *term, const struct sw_node_info *node)
{
    SW_EACH (requirement, *term)
        if (!requirement_holds(requirement, node))
            return false;
    return term->count > 0;
}

bool sw_pod_selects(const struct sw_pod *pod, const struct sw_node_info *node)
{
    SW_EACH (label, pod->gpu->node_selector) {
        const struct sw_requirement equal = {
            .key = label->key, .op = SW_OP_IN, .values = {&label->value, 1}};

        if (!requirement_holds(&equal, node))
            return false;
    }
    SW_EACH (term, pod->gpu->affinity)
        if (sw_term_selects(term, node))
            return true;
    return !pod->gpu->has_affinity;
}

double sw_pod_preference(const struct sw_pod *pod, const struct sw_node_info *node)
{
    double met = 0, all = 0;

    SW_EACH (preference, pod->gpu->preferences) {
        all += (double)preference->weight;
        met += sw_term_selects(&preference->term, node) ? (double)preference->weight : 0;
    }
    return all > 0 ? met / all : 1;
}

bool sw_pod_tolerates(const struct sw_pod *pod, const struct sw_taint *taint)
{
    /* GKE adds this one to a pod that selects the class. */
    if (sw_streq(taint->key, SW_LABEL_COMPUTE_CLASS) &&
        sw_pod_requires_label(pod, taint->key, taint->value))
        return true;
    SW_EACH (toleration, pod->gpu->tolerations)
        if (sw_toleration_covers(toleration, taint))
            return true;
    return false;
}

static bool tests_per_node_label(const sw_selector_term *term, const struct sw_node_info *node)
{
    SW_EACH (requirement, *term)
        if (requirement->on_name || sw_texts_contain(&node->per_node_keys, requirement->key))
            return true;
    return false;
}

bool sw_pod_selects_by_per_node_label(const struct sw_pod *pod, const struct sw_node_info *node)
{
    SW_EACH (label, pod->gpu->node_selector)
        if (sw_texts_contain(&node->per_node_keys, label->key))
            return true;
    SW_EACH (term, pod->gpu->affinity)
        if (tests_per_node_label(term, node))
            return true;
    return false;
}

bool sw_pod_prefers_by_per_node_label(const struct sw_pod *pod, const struct sw_node_info *node)
{
    SW_EACH (preference, pod->gpu->preferences)
        if (tests_per_node_label(&preference->term, node))
            return true;
    return false;
}

const char *sw_pod_only_node(const struct sw_pod *pod)
{
    const char *name = NULL;

    SW_EACH (term, pod->gpu->affinity) {
        const char *own = NULL;

        SW_EACH (requirement, *term)
            if (requirement->on_name && requirement->op == SW_OP_IN &&
                requirement->values.count == 1)
                own = requirement->values.items[0];
        if (!own || (name && !sw_streq(name, own)))
            return NULL;
        name = own;
    }
    return name;
}

/* The weakest sharing among the nodes that a requirement accepts. */
static enum sw_sharing requirement_sharing(const struct sw_requirement *requirement,
                                           const char *resource)
{
    enum sw_sharing weakest = SW_SHARING_MPS;
    int64_t bound;

    if (requirement->op == SW_OP_EXISTS && sw_streq(requirement->key, SW_LABEL_GKE_STRATEGY))
        return sw_label_sharing(resource, requirement->key, "time-sharing");
    if (requirement->on_name || requirement->values.count == 0)
        return SW_SHARING_NONE;
    if (requirement->op == SW_OP_GT && sw_parse_int(requirement->values.items[0], &bound) &&
        bound >= 1 && sw_label_sharing(resource, requirement->key, "1") == SW_SHARING_NONE)
        return sw_label_sharing(resource, requirement->key, "2");
    if (requirement->op != SW_OP_IN)
        return SW_SHARING_NONE;

    SW_EACH (value, requirement->values)
        weakest = SW_MIN(weakest, sw_label_sharing(resource, requirement->key, *value));
    return weakest;
}

enum sw_sharing sw_pod_asks_sharing(const struct sw_pod *pod, const char *resource)
{
    enum sw_sharing asked =
        sw_resource_is_shared(resource) ? SW_SHARING_TIME_SLICING : SW_SHARING_NONE;
    enum sw_sharing by_all_terms = pod->gpu->affinity.count > 0 ? SW_SHARING_MPS : SW_SHARING_NONE;

    asked = SW_MAX(asked, sw_labels_sharing(&pod->gpu->node_selector, resource));
    SW_EACH (term, pod->gpu->affinity) {
        enum sw_sharing by_term = SW_SHARING_NONE;

        SW_EACH (requirement, *term)
            by_term = SW_MAX(by_term, requirement_sharing(requirement, resource));
        by_all_terms = SW_MIN(by_all_terms, by_term);
    }
    return SW_MAX(asked, by_all_terms);
}

static bool term_requires_label(const sw_selector_term *term, const char *key, const char *value)
{
    SW_EACH (requirement, *term)
        if (requirement->op == SW_OP_IN && requirement->values.count == 1 &&
            sw_streq(requirement->key, key) && sw_streq(requirement->values.items[0], value))
            return true;
    return false;
}

bool sw_pod_requires_label(const struct sw_pod *pod, const char *key, const char *value)
{
    if (sw_labels_has(&pod->gpu->node_selector, key, value))
        return true;
    SW_EACH (term, pod->gpu->affinity)
        if (!term_requires_label(term, key, value))
            return false;
    return pod->gpu->affinity.count > 0;
}

static bool term_avoids_label(const sw_selector_term *term, const char *key)
{
    SW_EACH (requirement, *term)
        if (requirement->op == SW_OP_DOES_NOT_EXIST && sw_streq(requirement->key, key))
            return true;
    return term->count == 0;
}

bool sw_pod_avoids_label(const struct sw_pod *pod, const char *key)
{
    SW_EACH (term, pod->gpu->affinity)
        if (!term_avoids_label(term, key))
            return false;
    return pod->gpu->affinity.count > 0;
}

bool sw_label_is_generic(const char *key)
{
    return sw_is_one_of(key, SW_TEXTS("kubernetes.io/os", "kubernetes.io/arch",
                                      "beta.kubernetes.io/os", "beta.kubernetes.io/arch")) ||
           sw_startswith_one_of(
               key, SW_TEXTS("topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/"));
}

/* A requirement that only rules nodes out, as steering's do, does not choose a pool. */
static bool chooses_nodes(const struct sw_requirement *requirement)
{
    return requirement->op != SW_OP_NOT_IN && requirement->op != SW_OP_DOES_NOT_EXIST &&
           !sw_label_is_generic(requirement->key) && !sw_is_cap_label(requirement->key);
}

bool sw_pod_is_unselective(const struct sw_pod *pod)
{
    SW_EACH (label, pod->gpu->node_selector)
        if (!sw_label_is_generic(label->key))
            return false;
    SW_EACH (term, pod->gpu->affinity)
        SW_EACH (requirement, *term)
            if (chooses_nodes(requirement))
                return false;
    return !sw_is_set(pod->node_name);
}
