#include "shared/engine/advice/pool_advice.h"

struct pool {
    const struct sw_usage *usage;
    const struct sw_workload_advice *workloads;
    struct sw_pool_advice *result;
    struct sw_arena *arena;
    struct sw_recommendation layout;
    const struct sw_node_advice *neediest; /* the last node for which the layout had to grow */
    struct sw_recommendation *targets;     /* the layout, tried on each node */
};

bool sw_is_in_configured_pool(const struct sw_node_info *node)
{
    const sw_labels *labels = &node->labels;

    if (node->declared || sw_labels_get(labels, SW_LABEL_POOL) ||
        sw_labels_get(labels, "karpenter.sh/nodepool"))
        return true;
    return sw_is_set(sw_labels_first(labels, SW_TEXTS(SW_POOL_LABELS))) &&
           (sw_node_is_autoscaled(node) || sw_labels_get(labels, SW_LABEL_GKE_ACCELERATOR));
}

static bool have_same_layout(const struct sw_recommendation *a, const struct sw_recommendation *b)
{
    return a->mode == b->mode && a->mig_profile == b->mig_profile &&
           a->slices_per_gpu == b->slices_per_gpu && a->uses_mps == b->uses_mps;
}

static bool covers(const struct sw_recommendation *layout, const struct sw_recommendation *other)
{
    if (layout->mode == SW_SLICING_NONE)
        return true;
    if (layout->mode != other->mode || layout->uses_mps != other->uses_mps)
        return false;
    if (!layout->mig_profile)
        return layout->slices_per_gpu <= other->slices_per_gpu;
    return layout->mig_profile->compute_slices >= other->mig_profile->compute_slices &&
           layout->mig_profile->memory_mib >= other->mig_profile->memory_mib;
}

/* This and the other checks below record the obstacle, and return false, if they find one. */
static bool refuse_for_node(const struct pool *p, const struct sw_node_advice *node,
                            const char *why)
{
    p->result->obstacle =
        sw_arena_printf(p->arena, "It must also suit node %s. %s", node->info->meta.name, why);
    return false;
}

/* Takes the largest slices, or the fewest replicas, that any node's own workloads call for. */
static bool choose_layout(struct pool *p)
{
    SW_EACH (entry, p->result->nodes) {
        const struct sw_recommendation *own = &(*entry)->recommendation;

        if (own->mode == SW_SLICING_NO_ADVICE)
            return refuse_for_node(p, *entry, own->reason.text);
        if (own->suits_any_layout || (p->neediest && covers(&p->layout, own)))
            continue;
        if (!p->neediest || covers(own, &p->layout))
            p->layout = *own;
        else
            p->layout = (struct sw_recommendation){.mode = SW_SLICING_NONE, .slices_per_gpu = 1};
        p->neediest = *entry;
    }
    if (!p->neediest) {
        p->neediest = p->result->nodes.items[0];
        p->layout = p->neediest->recommendation;
    }

    const struct sw_hardware *hardware = &p->neediest->info->hardware;
    SW_EACH (entry, p->result->nodes) {
        const struct sw_hardware *other = &(*entry)->info->hardware;

        if (p->layout.mig_profile && (other->model != hardware->model ||
                                      other->gpus != hardware->gpus || !sw_supports_mig(other)))
            return refuse_for_node(p, *entry, "Its GPUs differ in model or number.");
        if (sw_node_is_dra((*entry)->info) != sw_node_is_dra(p->neediest->info))
            return refuse_for_node(p, *entry, "Only some of the pool's nodes use the DRA driver.");
    }
    return true;
}

/* Every node keeps as many GPUs whole as the one that needs the most. */
static void try_layout(struct pool *p)
{
    size_t count = p->result->nodes.count;

    p->targets = SW_NEW(p->arena, struct sw_recommendation, count);
    p->layout.whole_gpus = 0;
    for (int pass = 0; pass < 2; pass++) {
        int64_t whole_gpus = 0;

        for (size_t i = 0; i < count; i++) {
            p->targets[i] = sw_try_layout(p->usage, p->result->nodes.items[i], p->workloads,
                                          &p->layout, p->arena);
            whole_gpus = SW_MAX(whole_gpus, p->targets[i].whole_gpus);
        }
        if (whole_gpus == p->layout.whole_gpus)
            break;
        p->layout.whole_gpus = whole_gpus;
    }
}

/* Only a node whose overload or violation ends may send workloads away. */
static bool check_node(const struct pool *p, const struct sw_node_advice *node,
                       const struct sw_recommendation *target)
{
    if (!have_same_layout(target, &p->layout))
        return refuse_for_node(p, node, target->reason.text);
    if (target->in_place || target->benefit > SW_BENEFIT_FREES_GPUS)
        return true;
    if (target->rests_on_even_split)
        return refuse_for_node(p, node, "The memory that each of its pods needs is not known.");
    SW_EACH (displaced, target->displaced)
        if (displaced->needs_room && displaced->displacement != SW_KEEPS_WHOLE_GPUS)
            return refuse_for_node(
                p, node,
                sw_arena_printf(p->arena, "There, %s/%s would have to leave the pool: it %s.",
                                displaced->profile->namespace, displaced->profile->workload.name,
                                displaced->reason));
    return true;
}

/* Each node may keep within a namespace's cap although the pool does not. */
static bool check_caps(const struct pool *p)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    struct sw_map wanted_by_namespace = {0};

    SW_EACH (node, p->result->nodes) {
        SW_EACH (workload, (*node)->profile->workloads) {
            const struct sw_workload_profile *profile = workload->profile;
            if (p->layout.mode != SW_SLICING_TIME || !sw_would_take_replicas(workload))
                continue;

            int64_t *wanted = sw_map_get(&wanted_by_namespace, profile->namespace);
            if (!wanted) {
                wanted = SW_NEW(&scratch, int64_t, 1);
                sw_map_set(&wanted_by_namespace, &scratch, profile->namespace, wanted);
            }
            *wanted += workload->units;
            if (*wanted > p->workloads[profile->index].replicas_left) {
                p->result->obstacle = sw_arena_printf(
                    p->arena, "Time-slicing all of them would take namespace %s past its cap.",
                    profile->namespace);
                return false;
            }
        }
    }
    return true;
}

static void decide(struct pool *p)
{
    enum sw_benefit benefit = SW_BENEFIT_NONE;
    int64_t freed = 0, added = 0;

    if (!choose_layout(p))
        return;
    try_layout(p);
    for (size_t i = 0; i < p->result->nodes.count; i++) {
        if (!check_node(p, p->result->nodes.items[i], &p->targets[i]))
            return;
        benefit = SW_MAX(benefit, p->targets[i].benefit);
        freed += p->targets[i].gpus_freed;
        added += p->targets[i].in_place ? 0 : p->targets[i].gpus_added;
    }
    if (benefit == SW_BENEFIT_NONE || (benefit == SW_BENEFIT_FREES_GPUS && freed <= added)) {
        refuse_for_node(p, p->neediest, p->neediest->recommendation.reason.text);
    } else if (check_caps(p)) {
        p->result->benefit = benefit;
        p->result->gpus_freed = SW_MAX(freed - added, 0);
    }
}

static const char *describe_outcome(const struct sw_recommendation *own, struct sw_arena *arena)
{
    if (own->mode == SW_SLICING_NO_ADVICE)
        return own->reason.text;
    if (own->in_place)
        return "The node is set up as advised.";
    if (own->benefit == SW_BENEFIT_NONE && own->rests_on_even_split)
        return "Leave the node as it is: the memory that each of its pods needs is not known.";
    if (own->benefit == SW_BENEFIT_NONE)
        return "Leave the node as it is: a change would free no GPU and end no overload.";
    return sw_benefit_text(own->benefit, own->gpus_freed, arena);
}

/* `target` is NULL if the pool does not change. The outcome names no other node, or one pod's move
 * would have every node's annotation written again. */
static void follow_pool(struct sw_node_advice *node, const struct sw_recommendation *target,
                        struct sw_arena *arena)
{
    struct sw_recommendation *own = &node->recommendation;

    node->target = target && !target->in_place ? target : NULL;
    if (target ? have_same_layout(own, target) && own->whole_gpus == target->whole_gpus &&
                     (target->in_place || target->benefit != SW_BENEFIT_NONE)
               : own->benefit == SW_BENEFIT_NONE)
        return;

    own->is_overruled = true;
    own->gpus_freed = target ? target->gpus_freed : 0;
    if (!isnan(own->monthly_savings))
        own->monthly_savings = target ? target->monthly_savings : 0;
    if (target)
        node->outcome = sw_arena_printf(arena, "Its pool has one layout, which should be %s.",
                                        sw_layout_text(target, arena));
    else if (own->benefit == SW_BENEFIT_FREES_GPUS)
        node->outcome = "Leave the node as it is: its pool has one layout, and the other nodes "
                        "rule out a change.";
    else
        node->outcome = sw_arena_printf(
            arena,
            "%s, but the other nodes of its pool rule out a new layout. Move the workload to "
            "another pool.",
            own->benefit == SW_BENEFIT_ENDS_OVERLOAD
                ? "A workload here has too little of a GPU"
                : "A workload here shares a GPU against a rule");
}

static void advise_pool(struct pool *p, struct sw_node_advice *nodes)
{
    const struct sw_pool_advice *result = p->result;
    bool has_benefit = false;

    SW_EACH (node, result->nodes)
        has_benefit |= (*node)->recommendation.benefit != SW_BENEFIT_NONE;
    if (has_benefit)
        decide(p);
    for (size_t i = 0; i < result->nodes.count; i++) {
        struct sw_node_advice *node = &nodes[result->nodes.items[i]->profile->index];

        node->pool = result;
        follow_pool(node, result->benefit == SW_BENEFIT_NONE ? NULL : &p->targets[i], p->arena);
    }
}

void sw_advise_pools(const struct sw_usage *usage, const struct sw_workload_advice *workloads,
                     struct sw_node_advice *nodes, struct sw_arena *arena)
{
    SW_AUTO_ARENA struct sw_arena scratch = {0};
    SW_LIST(struct sw_pool_advice *) pools = {0};
    struct sw_map by_name = {0};

    for (struct sw_node_advice *node = nodes; node < nodes + usage->nodes.count; node++) {
        const struct sw_recommendation *own = &node->recommendation;
        const char *name = sw_node_pool_name(node->info);

        node->target = own->benefit == SW_BENEFIT_NONE ? NULL : own;
        node->outcome = describe_outcome(own, arena);
        if (!sw_is_in_configured_pool(node->info))
            continue;

        struct sw_pool_advice *pool = sw_map_get(&by_name, name);
        if (!pool) {
            pool = SW_NEW(arena, struct sw_pool_advice, 1);
            pool->name = name;
            sw_map_set(&by_name, &scratch, name, pool);
            *SW_PUSH(&scratch, pools) = pool;
        }
        *SW_PUSH(arena, pool->nodes) = node;
    }
    SW_EACH (pool, pools)
        if ((*pool)->nodes.count > 1)
            advise_pool(
                &(struct pool){
                    .usage = usage, .workloads = workloads, .result = *pool, .arena = arena},
                nodes);
}
