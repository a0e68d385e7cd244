/* Each statement draws at most one random number, since compilers evaluate arguments in different
 * orders. */
#include "tests/support/truth/generate.h"

#include <math.h>

#include "tests/support/truth/room.h"

#define ANY(generator, ...) \
    ((const int[]){__VA_ARGS__})[below(generator, SW_COUNT(((const int[]){__VA_ARGS__})))]

#define SHARING (WITH_TIME_SLICING | WITH_MPS)
#define RARE_TRAITS \
    (WITH_MISFIT | WITH_OVERFULL_POOL | WITH_OVERLOAD | WITH_SHORT_HISTORY | WITH_NO_HISTORY)
#define PEAK_TRAITS (WITH_BATCH | WITH_AUTOSCALING | WITH_SESSIONS)

enum {
    MAX_FAILURES = 12, /* to place a workload, after which a pool counts as full */
    MAX_POOL_UNITS =
        64, /* of GPU resources in a small fleet, which keeps the property test short */
    LARGE_PODS_PER_NODE = 30,
};

const struct true_shape true_shapes[] = {
    {"tiny-pools", WITH_TIME_SLICING | WITH_MIG, .most_pools = 5, .most_nodes = 2},
    {"one-model", WITH_ONE_MODEL, .most_pools = 2, .most_nodes = 8},
    {"anti-affinity", WITH_ANTI_AFFINITY},
    {"owned-notebooks", WITH_OWNED_NODES | WITH_SESSIONS | WITH_PENDING_PODS},
    {"partly-priced", WITH_UNPRICED_TYPE},
    {"zones", WITH_ZONES},
    {"daemons", WITH_DAEMONS | WITH_HUNGRY_PODS},
    {"pod-limits", WITH_DAEMONS | WITH_POD_LIMITS},
    {"cpu-bound", WITH_HUNGRY_PODS | WITH_MIG},
    {"caps", WITH_CAPS | WITH_TIME_SLICING},
    {"taints", WITH_TAINTS | WITH_LOOSE_SELECTORS},
    {"loose-selectors", WITH_LOOSE_SELECTORS},
    {"pinned", WITH_PINS | WITH_PLAIN_PODS},
    {"pending", WITH_PENDING_PODS},
    {"plain-pods", WITH_PLAIN_PODS | WITH_HUNGRY_PODS},
    {"time-slicing", WITH_TIME_SLICING},
    {"mps", WITH_MPS},
    {"overloaded", WITH_TIME_SLICING | WITH_OVERLOAD},
    {"mig-single", WITH_MIG | WITH_SINGLE_STRATEGY},
    {"mig-mixed", WITH_MIG},
    {"karpenter", WITH_SEVERAL_TYPES},
    {"nightly-batch", WITH_BATCH},
    {"autoscaled", WITH_AUTOSCALING},
    {"unsizable", WITH_UNSIZABLE},
    {"short-history", WITH_SHORT_HISTORY | WITH_TIME_SLICING},
    {"no-history", WITH_NO_HISTORY | WITH_TIME_SLICING},
    {"fits-nowhere", WITH_MISFIT},
    {"overfull", WITH_OVERFULL_POOL},
    {"everything", WITH_RANDOM_TRAITS, .most_pools = 4},
    {"shared-batch", WITH_BATCH | WITH_TIME_SLICING, .most_pools = 1, .most_nodes = 12},
};
const size_t true_shape_count = SW_COUNT(true_shapes);

struct generator {
    struct true_fleet *fleet;
    struct sw_arena *arena;
    struct true_random random;
    unsigned traits;
    const char *pool_key; /* NULL if no label names pools */
    const struct true_model *only_model;
};

static int below(struct generator *generator, size_t limit)
{
    return true_below(&generator->random, limit);
}

static int between(struct generator *generator, int least, int most)
{
    return least + below(generator, (size_t)most - (size_t)least + 1);
}

static bool has(const struct generator *generator, unsigned traits)
{
    return (generator->traits & traits) != 0;
}

/* True for one call in `odds`, if the fleet has the trait. */
static bool sometimes(struct generator *generator, unsigned trait, size_t odds)
{
    return has(generator, trait) && below(generator, odds) == 0;
}

static const struct true_type *any_type(struct generator *generator, const struct true_model *model,
                                        bool needs_mig)
{
    for (;;) {
        const struct true_type *type = &true_types[below(generator, true_type_count)];

        if (model ? type->model == model : !needs_mig || type->model->profiles)
            return type;
    }
}

static struct true_layout mig_layout(struct generator *generator)
{
    static const int layouts[][MIG_PROFILES] = {
        {7}, {0, 0, 3}, {0, 0, 0, 2}, {0, 4}, {2, 0, 1, 1}, {3, 0, 0, 0, 1}, {1, 0, 3},
    };
    size_t choices = generator->fleet->has_single_strategy ? 4 : SW_COUNT(layouts);
    struct true_layout layout = {.replicas = 1};

    memcpy(layout.slices, layouts[below(generator, choices)], sizeof layout.slices);
    return layout;
}

static struct true_layout shared_layout(struct generator *generator)
{
    bool is_mps = !has(generator, WITH_TIME_SLICING) || sometimes(generator, WITH_MPS, 2);
    struct true_layout layout = {is_mps ? SW_SHARING_MPS : SW_SHARING_TIME_SLICING};

    layout.replicas = ANY(generator, 2, 4, 4, 8);
    layout.is_renamed = below(generator, 4) == 0;
    return layout;
}

/* NVIDIA's name for the layout if it has one, and otherwise a name of the site's. */
static const char *mig_config_of(struct sw_arena *arena, const struct true_pool *pool)
{
    const int *slices = pool->layout.slices;

    for (int i = 0; i < MIG_PROFILES && true_layout_profiles(&pool->layout) == 1; i++)
        if (slices[i] > 0)
            return sw_arena_printf(arena, "all-%s", pool->model->profiles[i].name);
    return slices[0] == 2 ? "all-balanced" : sw_arena_printf(arena, "site-%d", slices[0]);
}

static void label_pool(struct generator *generator, struct true_pool *pool)
{
    struct sw_arena *arena = generator->arena;
    const struct true_layout *layout = &pool->layout;

    if (generator->pool_key)
        sw_labels_set(&pool->labels, arena, generator->pool_key, pool->name);
    if (true_layout_profiles(layout) > 0)
        sw_labels_set(&pool->labels, arena, "nvidia.com/mig.config", mig_config_of(arena, pool));
    if (layout->replicas > 1)
        sw_labels_set(&pool->labels, arena, "nvidia.com/device-plugin.config",
                      sw_arena_printf(arena, "site-%s-%d%s", sw_sharing_names[layout->sharing],
                                      layout->replicas, layout->is_renamed ? "-renamed" : ""));
    if (generator->pool_key)
        *SW_PUSH(arena, pool->taints) = (struct sw_taint){SW_GPU, "", "NoSchedule"};
    if (sometimes(generator, WITH_TAINTS, 2))
        *SW_PUSH(arena, pool->taints) = (struct sw_taint){"dedicated", pool->name, "NoSchedule"};
}

/* Without a label for pools, nothing tells two of one model and layout apart. */
static bool has_twin(const struct generator *generator, const struct true_pool *pool)
{
    SW_EACH (other, generator->fleet->pools)
        if ((*other)->model == pool->model && true_layouts_equal(&(*other)->layout, &pool->layout))
            return true;
    return false;
}

static true_nodes add_nodes(struct generator *generator, const struct true_pool *pool,
                            const struct true_type *type, int count)
{
    static const char *const zones[] = {"zone-a", "zone-b", "zone-c"};
    struct true_fleet *fleet = generator->fleet;
    struct true_node node = {.type = type, .pool = pool, .max_pods = 110};
    bool has_several_types = generator->pool_key && has(generator, WITH_SEVERAL_TYPES);
    true_nodes nodes = {0};

    if (has(generator, WITH_POD_LIMITS))
        node.max_pods = fleet->daemons + between(generator, 3, 12);
    for (int i = 0; i < count; i++) {
        node.name = sw_arena_printf(generator->arena, "node%zu", fleet->nodes.count);
        node.zone = zones[has(generator, WITH_ZONES) ? below(generator, SW_COUNT(zones)) : 0];
        node.forbids_removal = sometimes(generator, WITH_PINS, 12);
        if (has_several_types)
            node.type = any_type(generator, pool->model, false);
        *SW_PUSH(generator->arena, nodes) = true_add_node(fleet, &node);
    }
    return nodes;
}

static struct true_workload *new_workload(struct generator *generator, enum true_kind kind)
{
    static const char *const stems[] = {"api", "db", "train", "nightly", "profile", "bare"};
    struct true_workload *workload = SW_NEW(generator->arena, struct true_workload, 1);

    workload->kind = kind;
    workload->name =
        sw_arena_printf(generator->arena, "%s%zu", stems[kind], generator->fleet->workloads.count);
    workload->age_steps = OLD_STEPS;
    workload->others = 1;
    return workload;
}

static const struct true_namespace *any_namespace(struct generator *generator, bool may_be_prod)
{
    for (;;) {
        size_t index = (size_t)below(generator, generator->fleet->namespaces.count);
        const struct true_namespace *namespace = generator->fleet->namespaces.items[index];

        if (may_be_prod || !namespace->is_production)
            return namespace;
    }
}

static void select_pool(struct generator *generator, struct true_workload *workload,
                        const struct true_node *example)
{
    struct sw_arena *arena = generator->arena;
    struct true_request *request = &workload->request;
    const char *key = generator->pool_key ? generator->pool_key : SW_LABEL_PRODUCT;

    SW_EACH (taint, example->pool->taints)
        *SW_PUSH(arena, request->tolerations) = (struct sw_toleration){
            taint->key, sw_is_set(taint->value) ? "Equal" : "Exists", taint->value, taint->effect};
    if (sometimes(generator, WITH_LOOSE_SELECTORS, 3))
        return;
    if (sometimes(generator, WITH_LOOSE_SELECTORS, 3))
        key = SW_LABEL_PRODUCT;
    if (sometimes(generator, WITH_LOOSE_SELECTORS, 2)) {
        struct sw_requirement in_pool = {.key = key, .op = SW_OP_IN};
        sw_selector_term *term = SW_PUSH(arena, request->affinity);

        *SW_PUSH(arena, in_pool.values) = sw_labels_get(&example->labels, key);
        *SW_PUSH(arena, *term) = in_pool;
    } else {
        sw_labels_set(&request->selector, arena, key, sw_labels_get(&example->labels, key));
    }
    if (sometimes(generator, WITH_ZONES, 8)) {
        workload->zone = example->zone;
        sw_labels_set(&request->selector, arena, SW_LABEL_ZONE, example->zone);
    }
}

static void choose_use(struct generator *generator, struct true_workload *workload)
{
    const struct true_device device = workload->device;
    int most = ANY(generator, 0, 8, 8, 15, 15, 30, 60, 95);
    int percent = between(generator, most / 2, most), mib = true_device_mib(device);

    /* On a shared GPU, a few pods take more than their part. */
    if (device.replicas > 1 && !sometimes(generator, WITH_OVERLOAD, 2) && below(generator, 5) > 0)
        percent /= device.replicas;
    workload->level = percent * true_device_compute(device);
    workload->pattern = (enum true_pattern)ANY(generator, TRUE_FLAT, TRUE_DAILY, TRUE_DAILY,
                                               TRUE_DAILY, TRUE_OFFICE, TRUE_OFFICE, TRUE_SPELLS);
    workload->others = below(generator, 4) == 0 ? 0.2 : 1;

    most = ANY(generator, 6, 6, 10, 20, 40, 75);
    workload->memory_mib =
        SW_MAX(mib / device.replicas * between(generator, most / 2, most) / 100, 200);
}

static void choose_host_needs(struct generator *generator, struct true_workload *workload,
                              const struct true_node *example)
{
    int units = 0;

    SW_EACH (offer, example->offers)
        units += offer->devices * offer->device.replicas;
    workload->cpu_milli = ANY(generator, 100, 250, 500, 1000, 2000) * workload->gpus;
    workload->gib = ANY(generator, 1, 1, 2, 4) * workload->gpus;
    if (sometimes(generator, WITH_HUNGRY_PODS, 2))
        workload->cpu_milli = example->type->cpus * between(generator, 500, 2500) / (units + 1);
    else if (sometimes(generator, WITH_HUNGRY_PODS, 3))
        workload->gib = example->type->gib * between(generator, 50, 250) / 100 / (units + 1) + 1;
}

static void choose_limits(struct generator *generator, struct true_workload *workload)
{
    const struct true_fleet *fleet = generator->fleet;
    bool is_stateful = workload->kind == TRUE_STATEFUL_SET;

    if (sometimes(generator, WITH_ANTI_AFFINITY, 3)) {
        workload->avoids = workload->name;
    } else if (sometimes(generator, WITH_ANTI_AFFINITY, 4) && fleet->workloads.count > 0) {
        const struct true_workload *last = fleet->workloads.items[fleet->workloads.count - 1];

        if (last->gpus > 0 && !true_is_batch(last) && last->pool == workload->pool) {
            workload->avoids = last->name;
            workload->namespace = last->namespace;
        }
    }
    if (is_stateful && sometimes(generator, WITH_PINS, 8))
        workload->volume = TRUE_LOCAL_VOLUME;
    else if (is_stateful && has(generator, WITH_ZONES))
        workload->volume = TRUE_ZONAL_VOLUME;
    workload->forbids_disruption = sometimes(generator, WITH_PINS, 25);
    workload->refuses_sharing =
        workload->device.replicas == 1 && sometimes(generator, WITH_CAPS, 6);
    workload->is_kept = sometimes(generator, WITH_UNSIZABLE, 6);
    if (sometimes(generator, WITH_UNSIZABLE, 6))
        workload->age_steps = HOUR_STEPS * between(generator, 2, 20);
    if (workload->device.replicas == 1 && sometimes(generator, WITH_UNSIZABLE, 4)) {
        workload->reserved_fraction = 0.9;
        workload->hints_memory = below(generator, 2) == 0;
    }
}

static void add_pods(struct generator *generator, struct true_workload *workload, int count,
                     uint32_t hours, int age_steps)
{
    for (int i = 0; i < count; i++) {
        int ordinal = (int)workload->pods.count;

        *SW_PUSH(generator->arena, workload->pods) =
            (struct true_pod){workload, ordinal, hours, age_steps};
    }
}

static void shape_service(struct generator *generator, struct true_workload *workload,
                          bool may_vary)
{
    choose_limits(generator, workload);
    add_pods(generator, workload, ANY(generator, 1, 1, 1, 2, 2, 3), ALL_HOURS, workload->age_steps);
    if (workload->kind != TRUE_DEPLOYMENT || true_pins_node(workload))
        return;
    if (may_vary && workload->age_steps == OLD_STEPS && sometimes(generator, WITH_AUTOSCALING, 2)) {
        int busiest_hour = between(generator, 4, 18);

        for (int extra = between(generator, 1, 3); extra > 0; extra--)
            add_pods(generator, workload, 1, HOURS(busiest_hour, extra), OLD_STEPS);
    } else if (workload->device.replicas == 1 && sometimes(generator, WITH_PENDING_PODS, 5)) {
        workload->pods.count *= (size_t)below(generator, 2);
        add_pods(generator, workload, between(generator, 1, 2), ALL_HOURS, -1);
    }
}

/* All the places are taken at one hour, and others come and go in them before and after. */
static void shape_sessions(struct generator *generator, struct true_workload *workload, int most)
{
    add_pods(generator, workload, 1, HOURS(0, 3) | HOURS(5, 8) | HOURS(15, 5), OLD_STEPS);
    for (int count = between(generator, 1, most); count > 0; count--) {
        uint32_t hours = HOURS(16, between(generator, 1, 4));

        hours |= below(generator, 3) == 0 ? HOURS(0, 2) : 0;
        hours |= below(generator, 2) == 0 ? HOURS(6, 3) : 0;
        add_pods(generator, workload, 1, hours, OLD_STEPS);
    }
}

static void shape_batch(struct generator *generator, struct true_workload *workload)
{
    uint32_t hours = workload->kind == TRUE_JOB ? ALL_HOURS : SHIFT(below(generator, SHIFTS));

    /* With no pod to show them, a job's other requests cannot be known, so it has none. */
    workload->leaves_finished_pod = below(generator, 2) == 0;
    if (!(hours & 1) && !workload->leaves_finished_pod)
        workload->cpu_milli = workload->gib = 0;
    add_pods(generator, workload, ANY(generator, 1, 1, 2), hours, OLD_STEPS);
}

static enum true_kind choose_kind(struct generator *generator, bool may_vary, bool is_first)
{
    if (may_vary && is_first && has(generator, WITH_SESSIONS))
        return TRUE_SESSIONS;
    if (may_vary && sometimes(generator, WITH_BATCH, 4))
        return below(generator, 3) == 0 ? TRUE_JOB : TRUE_CRON_JOB;
    if (sometimes(generator, WITH_PINS, 20))
        return TRUE_BARE_POD;
    return below(generator, 3) == 0 ? TRUE_STATEFUL_SET : TRUE_DEPLOYMENT;
}

static struct true_workload *make_workload(struct generator *generator, true_nodes nodes,
                                           bool is_first)
{
    const struct true_node *example = nodes.items[below(generator, nodes.count)];
    const struct true_offer *offer =
        &example->offers.items[below(generator, example->offers.count)];
    bool is_shared = offer->device.replicas > 1;
    /* A pod that the exporter never names leaves no trace once it has gone. */
    bool may_vary = !is_shared || generator->fleet->exporter != TRUE_NAMES_ONE;
    struct true_workload *workload =
        new_workload(generator, choose_kind(generator, may_vary, is_first));
    bool may_have_several = !is_shared && !offer->device.profile && workload->kind != TRUE_SESSIONS;

    workload->namespace = any_namespace(generator, !is_shared && workload->kind != TRUE_SESSIONS);
    workload->pool = example->pool;
    workload->device = offer->device;
    workload->request.resource = offer->resource;
    workload->gpus = 1;
    if (may_have_several && below(generator, true_is_batch(workload) ? 2 : 10) == 0)
        workload->gpus = ANY(generator, 2, 2, 4, 8);
    workload->gpus = SW_MIN(workload->gpus, example->type->gpus);
    select_pool(generator, workload, example);
    choose_use(generator, workload);
    choose_host_needs(generator, workload, example);

    if (workload->kind == TRUE_SESSIONS)
        shape_sessions(generator, workload, SW_MIN((int)nodes.count * offer->devices, 24) / 2 + 1);
    else if (true_is_batch(workload))
        shape_batch(generator, workload);
    else if (workload->kind == TRUE_BARE_POD)
        add_pods(generator, workload, 1, ALL_HOURS, OLD_STEPS);
    else
        shape_service(generator, workload, may_vary);
    if (workload->zone && true_is_batch(workload) && !(workload->pods.items->hours & 1))
        workload->leaves_finished_pod = true;
    true_measure(generator->fleet, workload);
    return workload;
}

static bool place_anywhere(struct generator *generator, struct true_pod *pod, true_nodes nodes)
{
    size_t start = (size_t)below(generator, nodes.count);

    for (size_t i = 0; i < nodes.count; i++) {
        struct true_node *node = nodes.items[(start + i) % nodes.count];

        if (true_has_room(generator->fleet, pod, node)) {
            true_place(generator->fleet, pod, node);
            pod->volume_zone = pod->workload->volume == TRUE_NO_VOLUME ? NULL : node->zone;
            return true;
        }
    }
    return false;
}

/* It keeps as many of the pods as find room, and joins the fleet if any does. */
static bool admit(struct generator *generator, struct true_workload *workload, true_nodes nodes)
{
    size_t placed = 0;

    while (placed < workload->pods.count &&
           place_anywhere(generator, &workload->pods.items[placed], nodes))
        placed++;
    workload->pods.count = placed;
    if (placed > 0)
        *SW_PUSH(generator->arena, generator->fleet->workloads) = workload;
    return placed > 0;
}

/* Adds a Deployment like the pool's others, whose pods all wait and have no place. */
static struct true_workload *add_waiting(struct generator *generator, true_nodes nodes, int pods)
{
    struct true_workload *workload = new_workload(generator, TRUE_DEPLOYMENT);
    const struct true_node *example = nodes.items[0];

    workload->namespace = any_namespace(generator, false);
    workload->pool = example->pool;
    workload->device = example->offers.items->device;
    workload->request.resource = example->offers.items->resource;
    workload->gpus = 1;
    workload->memory_mib = 500;

    unsigned traits = generator->traits;
    generator->traits &= ~(unsigned)(WITH_LOOSE_SELECTORS | WITH_ZONES);
    select_pool(generator, workload, example);
    generator->traits = traits;
    add_pods(generator, workload, pods, ALL_HOURS, -1);
    *SW_PUSH(generator->arena, generator->fleet->workloads) = workload;
    return workload;
}

static int units_of(true_nodes nodes)
{
    int units = 0;

    SW_EACH (node, nodes)
        SW_EACH (offer, (*node)->offers)
            units += offer->devices * offer->device.replicas;
    return units;
}

static void fill_pool(struct generator *generator, struct true_pool *pool, true_nodes nodes)
{
    int wanted = SW_MAX(units_of(nodes) * between(generator, 25, 90) / 100, 1);
    bool is_first = true;

    for (int failures = 0; wanted > 0 && failures < MAX_FAILURES; is_first = false) {
        struct true_workload *workload = make_workload(generator, nodes, is_first);

        failures = admit(generator, workload, nodes) ? 0 : failures + 1;
        wanted -= workload->gpus * (int)workload->pods.count;
    }
    if (generator->fleet->pools.count > 1)
        return;
    if (has(generator, WITH_MISFIT)) {
        struct true_workload *misfit = add_waiting(generator, nodes, 1);

        misfit->fits_nowhere = true;
        misfit->cpu_milli = 500 * 1000;
    }
    if (has(generator, WITH_OVERFULL_POOL)) {
        pool->is_overfull = true;
        add_waiting(generator, nodes, units_of(nodes) + 1);
    }
}

static void add_pool(struct generator *generator, const struct true_type *type,
                     struct true_layout layout, int node_count)
{
    struct true_fleet *fleet = generator->fleet;
    struct true_pool *pool = SW_NEW(generator->arena, struct true_pool, 1);

    pool->name = sw_arena_printf(generator->arena, "pool%zu", fleet->pools.count);
    pool->model = type->model;
    pool->layout = layout;
    pool->is_overloaded = layout.replicas > 1 && has(generator, WITH_OVERLOAD);
    if (fleet->pools.count == 1 && sometimes(generator, WITH_SEVERAL_TYPES, 2) &&
        fleet->pools.items[0]->model != pool->model &&
        true_layouts_equal(&fleet->pools.items[0]->layout, &layout))
        pool->name = fleet->pools.items[0]->name;
    if (!generator->pool_key && has_twin(generator, pool))
        return;
    if (fleet->pools.count == 0 && has(generator, WITH_UNPRICED_TYPE))
        fleet->unpriced = type;
    label_pool(generator, pool);
    *SW_PUSH(generator->arena, fleet->pools) = pool;
    fill_pool(generator, pool, add_nodes(generator, pool, type, node_count));
}

/* The first pool shows the shape's trait, and half of the others have whole GPUs. */
static void add_any_pool(struct generator *generator, int node_count)
{
    bool is_cut = generator->fleet->pools.count == 0 || below(generator, 2) == 0;
    bool is_shared = is_cut && has(generator, SHARING) && !sometimes(generator, WITH_MIG, 2);
    bool has_mig = is_cut && !is_shared && has(generator, WITH_MIG);
    const struct true_type *type = any_type(generator, generator->only_model, has_mig);
    struct true_layout layout = {.replicas = 1};

    if (is_shared)
        layout = shared_layout(generator);
    else if (has_mig && type->model->profiles)
        layout = mig_layout(generator);

    int slices = 0;
    for (int i = 0; i < MIG_PROFILES; i++)
        slices += layout.slices[i];

    int most_nodes = MAX_POOL_UNITS / (type->gpus * layout.replicas * SW_MAX(slices, 1));
    add_pool(generator, type, layout, SW_MIN(node_count, SW_MAX(most_nodes, 2)));
}

/* They all ask for the same and select nothing, so a greedy search finds room if there is any. */
static void add_plain_pods(struct generator *generator, int count, int cpu_milli, int gib)
{
    for (int failures = 0; count > 0 && failures < MAX_FAILURES;) {
        bool is_bare = sometimes(generator, WITH_PINS, 8 + (size_t)count);
        struct true_workload *workload =
            new_workload(generator, is_bare ? TRUE_BARE_POD : TRUE_DEPLOYMENT);

        workload->namespace = any_namespace(generator, false);
        workload->cpu_milli = cpu_milli;
        workload->gib = gib;
        *SW_PUSH(generator->arena, workload->request.tolerations) =
            (struct sw_toleration){SW_GPU, "Exists", "", ""};
        add_pods(generator, workload, is_bare ? 1 : SW_MIN(count, 4), ALL_HOURS, OLD_STEPS);
        failures += !admit(generator, workload, generator->fleet->nodes);
        count -= (int)workload->pods.count;
    }
}

static struct generator begin(unsigned traits, uint64_t seed, int64_t now, int teams)
{
    struct true_fleet *fleet = true_fleet_new();
    struct generator generator = {fleet, &fleet->arena, {seed}, traits};

    for (unsigned trait = 1; has(&generator, WITH_RANDOM_TRAITS) && trait < WITH_RANDOM_TRAITS;
         trait <<= 1)
        generator.traits |= below(&generator, trait & RARE_TRAITS ? 15 : 3) == 0 ? trait : 0;
    fleet->history_steps = has(&generator, WITH_NO_HISTORY)      ? 0
                           : has(&generator, WITH_SHORT_HISTORY) ? 6 * HOUR_STEPS
                                                                 : WINDOW_STEPS;
    if (fleet->history_steps < WINDOW_STEPS)
        generator.traits &= ~(unsigned)PEAK_TRAITS;

    fleet->now = now;
    fleet->exporter = (enum true_exporter)ANY(&generator, TRUE_NAMES_ONE, TRUE_NAMES_EVERY,
                                              TRUE_MEASURES_EACH, TRUE_MEASURES_EACH);
    /* A plan may put these on shared GPUs, where a pod that is never named leaves no trace. */
    if (fleet->exporter == TRUE_NAMES_ONE && has(&generator, WITH_AUTOSCALING | WITH_SESSIONS))
        fleet->exporter = TRUE_NAMES_EVERY;
    fleet->has_single_strategy = has(&generator, WITH_SINGLE_STRATEGY) ||
                                 (!has(&generator, WITH_MIG) && below(&generator, 3) == 0);
    fleet->is_owned = has(&generator, WITH_OWNED_NODES);
    fleet->daemons = has(&generator, WITH_DAEMONS) ? between(&generator, 2, 6) : 0;
    if (!fleet->is_owned)
        generator.pool_key = has(&generator, WITH_SEVERAL_TYPES) || below(&generator, 2) == 0
                                 ? "karpenter.sh/nodepool"
                                 : "eks.amazonaws.com/nodegroup";
    if (has(&generator, WITH_ONE_MODEL))
        generator.only_model = any_type(&generator, NULL, false)->model;
    for (int i = 0; i < 3 * teams; i++) {
        struct true_namespace *namespace = SW_NEW(generator.arena, struct true_namespace, 1);

        *namespace = (struct true_namespace){
            sw_arena_printf(generator.arena, "%s%d", i % 3 == 0 ? "live" : "lab", i), i % 3 == 0,
            -1};
        *SW_PUSH(generator.arena, fleet->namespaces) = namespace;
    }
    return generator;
}

static struct true_fleet *finish(struct generator *generator)
{
    struct true_fleet *fleet = generator->fleet;

    SW_EACH (namespace, fleet->namespaces)
        if (has(generator, WITH_CAPS) && below(generator, 4) > 0)
            (*namespace)->replica_cap = true_replicas_held(fleet, *namespace) + below(generator, 3);
    true_hand_out_devices(fleet);
    return fleet;
}

const struct true_shape *true_shape_named(const char *name)
{
    for (size_t i = 0; i < true_shape_count; i++)
        if (sw_streq(true_shapes[i].name, name))
            return &true_shapes[i];
    return NULL;
}

struct true_fleet *true_generate(const struct true_shape *shape, unsigned seed, int64_t now)
{
    struct generator generator = begin(shape->traits, (uint64_t)shape->traits << 32 | seed, now, 1);
    int most_nodes = shape->most_nodes > 0 ? shape->most_nodes : 6;

    generator.fleet->description =
        sw_arena_printf(generator.arena, "shape %s, seed %u", shape->name, seed);
    for (int pools = between(&generator, 1, shape->most_pools > 0 ? shape->most_pools : 3);
         pools > 0; pools--)
        add_any_pool(&generator, between(&generator, most_nodes > 2 ? 2 : 1, most_nodes));
    if (has(&generator, WITH_PLAIN_PODS)) {
        int count = between(&generator, 1, 3 * (int)generator.fleet->nodes.count);

        add_plain_pods(&generator, count, ANY(&generator, 250, 1000, 3000), 2);
    }
    return finish(&generator);
}

struct true_fleet *true_generate_large(int nodes, unsigned seed, int64_t now)
{
    const unsigned traits = SHARING | WITH_MIG | WITH_ZONES | WITH_DAEMONS | WITH_ANTI_AFFINITY |
                            WITH_CAPS | WITH_PENDING_PODS | PEAK_TRAITS | WITH_UNSIZABLE;
    struct generator generator = begin(traits, seed, now, nodes / 75 + 1);
    struct true_fleet *fleet = generator.fleet;
    int pools = (int)true_type_count * (int)ceil(sqrt(nodes) / 25), pods = nodes * fleet->daemons;

    fleet->description = sw_arena_printf(generator.arena, "%d nodes, seed %u", nodes, seed);
    for (int i = SW_MAX(pools - nodes, 0); i < pools; i++) {
        const struct true_type *type = &true_types[(size_t)i % true_type_count];
        struct true_layout layout = {.replicas = 1};

        if (i % 3 == 1)
            layout = type->model->profiles ? mig_layout(&generator) : shared_layout(&generator);
        add_pool(&generator, type, layout, (nodes + i) / pools);
    }
    SW_EACH (workload, fleet->workloads)
        SW_EACH (pod, (*workload)->pods)
            pods += true_runs(pod, 0) || true_is_pending(pod);
    add_plain_pods(&generator, nodes * LARGE_PODS_PER_NODE - pods, 20, 0);
    return finish(&generator);
}
