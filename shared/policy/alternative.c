#include "shared/policy/alternative.h"

#include <math.h>

#include "shared/model/label_set.h"

struct search {
    const struct sw_policy_input *input;
    const struct sw_amount *request;
    double shared_mib; /* the GPU memory that one replica stands for where the pod was going */
    struct sw_arena *arena;
    struct sw_label_set shared_classes; /* the compute classes that share a resource, by its name */
};

/* Of two ranks, the higher is better. */
struct ranked {
    struct sw_alternative alternative;
    int suitability; /* this outweighs the cost */
    int ease;        /* this decides between equal costs */
};

/* The prices of cloud GPUs rise with their memory and with its bandwidth. Their product gives the
 * order T4, L4, A10, A30, L40S, A100, H100. */
static double magnitude_of(const struct sw_gpu_model *model)
{
    return model && model->bandwidth_gbs > 0 && !model->retired
               ? (double)model->memory_mib * model->bandwidth_gbs
               : INFINITY;
}

static struct sw_alternative costed(const struct sw_equivalent_nodes *equivalent,
                                    const struct sw_gpu_resource *resource)
{
    const struct sw_node_info *node = equivalent->nodes.items[0];
    double share = sw_resource_gpu_share(node, resource);
    double gpus = node->hardware.gpus > 0 ? (double)node->hardware.gpus : NAN;

    return (struct sw_alternative){
        .state = SW_ALTERNATIVE_FOUND,
        .node = node,
        .resource = resource,
        .price = equivalent->hourly_price / gpus * share,
        .magnitude = magnitude_of(node->hardware.model) * share,
    };
}

static bool is_cheaper(const struct sw_alternative *a, const struct sw_alternative *b)
{
    return isnan(a->price) || isnan(b->price) ? a->magnitude < b->magnitude : a->price < b->price;
}

bool sw_label_admits_dearer_gpus(const struct sw_policy_input *input,
                                 const struct sw_alternative *alternative,
                                 const struct sw_label *label)
{
    SW_EACH (equivalent, input->cluster->equivalence->all) {
        const struct sw_node_info *node = equivalent->nodes.items[0];
        const struct sw_gpu_resource *resource =
            sw_node_resource(node, alternative->resource->name);

        if (!resource || !sw_labels_has(&node->labels, label->key, label->value))
            continue;

        const struct sw_alternative other = costed(equivalent, resource);
        if (is_cheaper(alternative, &other))
            return true;
    }
    return false;
}

bool sw_selector_separates(const struct sw_policy_input *input,
                           const struct sw_alternative *alternative, const sw_labels *selector)
{
    SW_EACH (equivalent, input->cluster->equivalence->all) {
        const struct sw_node_info *node = equivalent->nodes.items[0];
        const struct sw_gpu_resource *resource =
            sw_node_resource(node, alternative->resource->name);

        if (resource && sw_resource_sharing(node, resource, input->now) != SW_SHARING_NONE &&
            sw_labels_contain(&node->labels, selector))
            return false;
    }
    return true;
}

bool sw_requirement_rules_out(const struct sw_requirement *requirement,
                              const struct sw_alternative *alternative)
{
    struct sw_requirement copy = *requirement;
    sw_selector_term term = {&copy, 1};
    const struct sw_gpu_spec gpu = {.has_affinity = true, .affinity = {&term, 1}};
    const struct sw_pod pod = {.gpu = &gpu};

    /* A pool without nodes accepts labels that it does not declare, but will never be shared. */
    return !sw_pod_selects(&pod, alternative->node) ||
           sw_pod_asks_sharing(&pod, alternative->resource->name) != SW_SHARING_NONE;
}

typedef bool key_filter(const char *key);

static bool is_platform_label(const char *key)
{
    return sw_label_is_generic(key) && (sw_endswith(key, "/os") || sw_endswith(key, "/arch"));
}

static bool term_accepts(const sw_selector_term *term, key_filter *counts,
                         const struct sw_alternative *alternative)
{
    SW_EACH (requirement, *term)
        if (counts(requirement->key) && sw_requirement_rules_out(requirement, alternative))
            return false;
    return true;
}

/* Can the pod keep those of its selectors whose keys pass the filter? */
static bool keeps_selectors(const struct sw_pod *pod, key_filter *counts,
                            const struct sw_alternative *alternative)
{
    SW_EACH (label, pod->gpu->node_selector) {
        struct sw_requirement equal = {
            .key = label->key, .op = SW_OP_IN, .values = {&label->value, 1}};

        if (!term_accepts(&(sw_selector_term){&equal, 1}, counts, alternative))
            return false;
    }
    SW_EACH (term, pod->gpu->affinity)
        if (term_accepts(term, counts, alternative))
            return true;
    return pod->gpu->affinity.count == 0;
}

/* A taint that is named after a GPU resource only keeps out pods that need no GPU, and a compute
 * class's only those that do not select it. Any other may reserve the node for someone. */
static bool is_reserved(const struct sw_pod *pod, const struct sw_node_info *node)
{
    SW_EACH (taint, node->taints)
        if (!sw_resource_is_gpu(taint->key) && !sw_streq(taint->key, SW_LABEL_COMPUTE_CLASS) &&
            !sw_pod_tolerates(pod, taint))
            return true;
    return false;
}

static bool needs_toleration(const struct sw_pod *pod, const struct sw_node_info *node)
{
    SW_EACH (taint, node->taints)
        if (!sw_pod_tolerates(pod, taint))
            return true;
    return false;
}

/* Does the node have all the pod's GPUs unshared, if `resource` takes the place of the request? */
static bool has_enough_gpus(const struct search *search, const struct sw_node_info *node,
                            const struct sw_gpu_resource *resource)
{
    SW_EACH (demand, search->input->pod->gpu->demand) {
        const struct sw_gpu_resource *offered =
            sw_streq(demand->resource, search->request->resource)
                ? resource
                : sw_node_resource(node, demand->resource);

        if (!offered || offered->count < demand->count ||
            sw_resource_sharing(node, offered, search->input->now) != SW_SHARING_NONE)
            return false;
    }
    return true;
}

static struct sw_alternative assess(const struct search *search,
                                    const struct sw_equivalent_nodes *equivalent,
                                    const struct sw_gpu_resource *resource)
{
    const struct sw_pod *pod = search->input->pod;
    const struct sw_node_info *first = equivalent->nodes.items[0];

    if (!sw_resource_is_nvidia(resource->name) || !has_enough_gpus(search, first, resource))
        return (struct sw_alternative){.state = SW_ALTERNATIVE_NONE};

    /* No selector can name a pool that has neither nodes nor labels. */
    if (!first->object && first->declared->node_labels.count == 0)
        return (struct sw_alternative){.state = SW_ALTERNATIVE_NONE};

    struct sw_alternative alternative = costed(equivalent, resource);
    alternative.state = SW_ALTERNATIVE_NONE;
    if (!keeps_selectors(pod, is_platform_label, &alternative))
        return alternative;

    if (sw_node_has_cpu_and_memory(first, pod))
        alternative.state = SW_ALTERNATIVE_DOWN;
    SW_EACH (node, equivalent->largest_up) {
        if (sw_node_has_cpu_and_memory(*node, pod)) {
            alternative.state = SW_ALTERNATIVE_FOUND;
            alternative.node = *node;
            break;
        }
    }
    if (alternative.state != SW_ALTERNATIVE_NONE && is_reserved(pod, first))
        alternative.state = SW_ALTERNATIVE_RESERVED;
    return alternative;
}

static void find_shared_classes(struct search *search, const char *name)
{
    const struct sw_policy_input *input = search->input;

    sw_label_set_add(&search->shared_classes, search->arena, name, NULL);
    SW_EACH (equivalent, input->cluster->equivalence->all) {
        const struct sw_node_info *node = equivalent->nodes.items[0];
        const struct sw_gpu_resource *resource = sw_node_resource(node, name);

        if (resource && sw_resource_sharing(node, resource, input->now) != SW_SHARING_NONE)
            sw_label_set_add(&search->shared_classes, search->arena, name,
                             sw_labels_get(&node->labels, SW_LABEL_COMPUTE_CLASS));
    }
}

/* A pod that selects such a compute class is still warned, and has to be steered. */
static bool is_in_class_that_also_shares(struct search *search,
                                         const struct sw_alternative *alternative)
{
    const char *class = sw_labels_get(&alternative->node->labels, SW_LABEL_COMPUTE_CLASS);
    const char *resource = alternative->resource->name;

    if (class && !sw_label_set_has_key(&search->shared_classes, resource))
        find_shared_classes(search, resource);
    return sw_label_set_has(&search->shared_classes, resource, class);
}

/* Each merit outweighs all those after it. */
static int rank_of(const bool *merits, size_t count)
{
    int rank = 0;

    for (size_t i = 0; i < count; i++)
        rank = rank * 2 + merits[i];
    return rank;
}

static struct ranked rank(struct search *search, const struct sw_alternative *alternative)
{
    const struct sw_pod *pod = search->input->pod;
    const struct sw_gpu_resource *resource = alternative->resource;
    const char *wanted_profile = sw_resource_mig_profile(search->request->resource);
    bool is_whole_gpu = !sw_is_set(resource->mig_profile);
    bool is_same_kind = wanted_profile
                            ? !is_whole_gpu && sw_startswith(wanted_profile, resource->mig_profile)
                            : is_whole_gpu;
    bool has_less_memory =
        sw_node_device_mib(alternative->node, resource->mig_profile) < search->shared_mib;

    const bool suitability[] = {
        !has_less_memory,
        is_same_kind,
        is_whole_gpu,
        keeps_selectors(pod, sw_label_is_generic, alternative),
        alternative->node->object != NULL,
    };
    const bool ease[] = {
        sw_streq(resource->name, search->request->resource),
        !is_in_class_that_also_shares(search, alternative),
        !needs_toleration(pod, alternative->node),
    };
    return (struct ranked){*alternative, rank_of(suitability, SW_COUNT(suitability)),
                           rank_of(ease, SW_COUNT(ease))};
}

static bool is_better(const struct ranked *a, const struct ranked *b)
{
    if (a->alternative.state != SW_ALTERNATIVE_FOUND ||
        b->alternative.state != SW_ALTERNATIVE_FOUND)
        return a->alternative.state > b->alternative.state;
    if (a->suitability != b->suitability)
        return a->suitability > b->suitability;
    if (is_cheaper(&a->alternative, &b->alternative))
        return true;
    return !is_cheaper(&b->alternative, &a->alternative) && a->ease > b->ease;
}

/* The pod would have run on any of these nodes, so the smallest replica is enough. NaN if unknown.
 */
static double least_replica_mib(const sw_candidates *shared, const char *name)
{
    double least = NAN;

    SW_EACH (candidate, *shared) {
        const struct sw_gpu_resource *resource = sw_node_resource(candidate->nodes[0], name);

        if (resource && resource->replicas > 0)
            least = fmin(least, sw_node_device_mib(candidate->nodes[0], resource->mig_profile) /
                                    (double)resource->replicas);
    }
    return least;
}

struct sw_alternative sw_alternative_find(const struct sw_policy_input *input,
                                          const struct sw_amount *request,
                                          const sw_candidates *shared)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct search search = {input, request, least_replica_mib(shared, request->resource),
                            .arena = &scratch};

    /* Prices and the catalogue may give different orders. So each orders its own pools, and the
     * catalogue decides between the two that come first. */
    struct ranked priced = {0}, unpriced = {0};

    SW_EACH (equivalent, input->cluster->equivalence->all) {
        SW_EACH (listed, equivalent->nodes.items[0]->resources) {
            const struct sw_gpu_resource *resource =
                sw_node_resource(equivalent->nodes.items[0], listed->name);
            if (!resource) /* only claims can get these GPUs */
                continue;

            const struct sw_alternative alternative = assess(&search, equivalent, resource);
            if (alternative.state == SW_ALTERNATIVE_NONE)
                continue;

            const struct ranked found = rank(&search, &alternative);
            struct ranked *best = isnan(alternative.price) ? &unpriced : &priced;
            if (is_better(&found, best))
                *best = found;
        }
    }
    return is_better(&unpriced, &priced) ? unpriced.alternative : priced.alternative;
}
